// Answering agents in the app.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { addProject, atBothWidths, uiScenario } from "./app/browser.mjs";
import { until } from "./harness/processes.mjs";
import { inMode, mcp } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";

const start = (world, title, script, flags = inMode("approval-required")) =>
  Thread.start(world, script, [...flags, "--title", title]);

atBothWidths("Claude Code is approved, steered and denied", async (ui, world) => {
  await addProject(world);
  await ui.signIn("/app/new");
  await ui.role("combobox", "Provider").selectOption("claudeAgent");
  await ui.choose("Runtime mode", "Ask first");
  const command = `python3 -c 'open("approved", "w")'`;
  await ui.send(`@@shell ${command} @@say Unsteered.`, "Start");
  const asking = ui.role("region", "Needs approval");
  await ui.sees(command, asking);
  assert.ok(!existsSync(world.path("repo/approved")));
  await ui.send(`@@write ${world.repo}/denied.txt Unwanted line`, "Steer");
  await ui.sees("Steered");
  await ui.press("Approve", asking);
  await ui.sees("denied.txt", asking);
  assert.ok(existsSync(world.path("repo/approved")));

  await ui.role("link", /^Needs you/, await ui.sidebar()).click();
  await ui.sees("+Unwanted line", ui.page.locator(".entry .added"));
  await ui.shoot(`claude-${ui.page.viewportSize().width}`);
  await ui.press("Deny…");
  await ui.role("textbox", "Reason").fill("Leave that file alone");
  await ui.press("Deny");
  await ui.sees("Finished");
  assert.ok(!existsSync(world.path("repo/denied.txt")));
  assert.match(JSON.stringify(await world.modelRequests()), /Leave that file alone/);
}, { prepare: (world) => world.useModel("claude") });

uiScenario("several are approved, and one is denied with a reason, by keyboard", async (ui, world) => {
  const threads = {};
  const padding = "x".repeat(3000);
  for (const name of ["a", "b", "c"]) {
    threads[name] = await start(world, name, `@@shell : ${padding}; touch ${name} @@echo`);
  }
  await until("all ask", async () => (await world.call("inbox_list")).items.length === 3);
  await ui.signIn();
  const cards = ui.page.getByRole("article");
  await cards.nth(2).waitFor();
  const [first, second, third] = await cards.getByRole("heading").allInnerTexts();
  assert.ok((await cards.first().innerText()).includes(`${padding}; touch ${first}`));

  for (const key of ["x", "j", "j", "x", "a"]) {
    await ui.page.keyboard.press(key);
  }
  await untilEqual(() => cards.filter({ hasText: "Finished" }).count(), 2);
  await Promise.all([threads[first].wait(), threads[third].wait()]);
  await ui.sees("Needs approval", ui.page.locator(".entry.current"));
  await ui.page.keyboard.press("d");
  await ui.role("textbox", "Reason").waitFor();
  await ui.page.keyboard.type("Ask again later\n");
  assert.match((await threads[second].wait()).reply, /Ask again later/);
  assert.deepEqual([first, second, third].map((name) => existsSync(world.path("repo", name))), [true, false, true]);

  await untilEqual(() => cards.filter({ hasText: "Finished" }).count(), 3);
  await ui.page.keyboard.press("Shift+X");
  await ui.page.keyboard.press("e");
  await ui.sees("Nothing needs you");
  assert.deepEqual((await world.call("inbox_list")).items, []);
});

uiScenario("an approval for the session covers the same command again", async (ui, world) => {
  const thread = await start(world, "Twice", "@@shell echo x >> twice @@shell echo x >> twice @@shell touch other");
  await ui.signIn(`/app/thread/${thread.id}`);
  await ui.press("Approve for session");
  await ui.sees("touch other", ui.role("region", "Needs approval"));
  assert.equal(world.read("repo/twice"), "x\nx\n");
});

atBothWidths("a question, a secret, a plan and a usage limit are settled", async (ui, world) => {
  await ui.signIn();
  const card = (title) => ui.role("article", title);
  const secret = mcp("request_secret", { label: "Deploy key", reason: "To deploy.", delivery: "file" });
  const [question, asker, plan, limited] = [
    await start(world, "Question", "@@ask Which colour? | Red | Blue @@echo"),
    await start(world, "Secret", secret, scripted),
    await start(world, "Plan", "@@plan Paint it **blue**.", [...scripted, "--plan"]),
    await start(world, "Limited", "@@limit 3600"),
  ];

  await ui.role("radio", "Blue", card("Question")).check();
  await ui.press("Answer", card("Question"));
  assert.equal((await question.wait()).reply, "Blue");

  await card("Secret").getByLabel("Deploy key").fill("hunter2");
  await ui.press("Answer", card("Secret"));
  const { file } = JSON.parse((await asker.wait()).reply.replace("RESULT: ", ""));
  assert.ok(file);
  assert.doesNotMatch(JSON.stringify(await asker.read()), /hunter2/);

  await ui.sees("blue", card("Plan").locator("strong"));
  await ui.press("Approve and build", card("Plan"));
  await until("the plan is carried out", async () => /approved/.test((await plan.said("user")).at(-1)));

  await ui.press(/^Resume at/, card("Limited"));
  await ui.role("button", /^Do not resume/).waitFor();
  assert.ok((await world.call("thread_limit_recovery", { threadId: limited.id })).limitRecovery.autoResume);
});

uiScenario("a thread that comes to need a person makes a notification", async (ui, world) => {
  const hold = gate(world);
  await start(world, "Deploy", `${hold.directive} @@ask Now?`, scripted);
  await ui.signIn("/app/settings");
  await ui.press("Turn on");
  await ui.role("button", "Turn off").waitFor();
  // A headless page always has the focus.
  await ui.page.evaluate("void (document.hasFocus = () => false)");
  hold.open();
  const shown = `navigator.serviceWorker.ready.then((worker) => worker.getNotifications())
    .then((all) => all.map(({ title, body }) => [title, body]))`;
  await untilEqual(() => ui.page.evaluate(shown), [["Deploy", "Has a question"]]);
  await untilEqual(() => ui.page.title(), "(1) Settings · t3d");
}, { context: { permissions: ["notifications"] } });
