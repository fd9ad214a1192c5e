// What the screens say is so, and leads on.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { addProject, threadPath, uiSuite } from "./app/browser.mjs";
import { Hook } from "./harness/hooks.mjs";
import { until } from "./harness/processes.mjs";
import { Caller } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { idleThread, Task, untilEqual } from "./harness/unattended.mjs";

const titled = (world, title, script, ...flags) =>
  Thread.start(world, script, [...scripted, "--title", title, ...flags]);

async function search(ui, text, option) {
  await ui.page.keyboard.press("Control+k");
  await ui.role("combobox", "Search threads and commands").fill(text);
  await ui.role("option", option).waitFor();
  await ui.page.keyboard.press("Enter");
}

uiSuite("the screens", (it) => {
  it("Markdown keeps tildes, a late link and a Copy button in a list", async (ui, world) => {
    const thread = await idleThread(world);
    await ui.go(threadPath(thread));
    await ui.seesReply("Ready.");
    await thread.send("@@say HEAD~1..HEAD~2 ~~gone~~ [docs][1]\\n\\n- Run:\\n  ```sh\\n  make\\n  ```\\n\\n " +
      "@@sleep 0.4 @@say \\n\\n[1]: https://a.invalid/");
    await ui.role("link", "docs", ui.replies).waitFor();
    assert.deepEqual(await ui.replies.locator("del").allInnerTexts(), ["gone"]);
    await ui.role("button", "Copy code", ui.replies.getByRole("listitem")).waitFor();
  });

  it("a long thread lists its turns truly, and a search hit opens at its message", async (ui, world) => {
    const thread = await titled(world, "Archive old logs", "@@write a.txt 1 @@say A walrus.", "--new-worktree");
    await thread.wait();
    await thread.ask("@@write b.txt 2");
    await world.call("thread_revert", { threadId: thread.id, toTurn: 1 });
    await thread.ask("@@write c.txt 3");
    await thread.ask(Array.from({ length: 110 }, (_, number) => `@@think Hm. @@say Step ${number}.`).join(" "));
    await search(ui, "archive", /^Archive old logs/);
    await ui.seesReply("Step 109.");
    assert.equal(ui.path, threadPath(thread));
    await ui.go("/app/inbox");
    await search(ui, "walrus", /^Archive old logs .*walrus/);
    const found = ui.page.locator(".found + *", { hasText: "walrus" });
    await until("it is in view", async () => Math.abs((await found.boundingBox()).y - 300) < 300);

    await ui.role("link", "Changes").click();
    const turns = ui.role("combobox", "Turn").locator("option");
    const starts = async () => (await turns.allTextContents()).map((label) => label.slice(0, 17));
    await untilEqual(starts, ["All turns", "Turn 1: @@write a", "Turn 3: @@write c", "Turn 4: @@think H"]);
    await ui.role("combobox", "Turn").selectOption("3");
    await ui.press("Revert…");
    await ui.sees("after turn 1", ui.dialog);
    await ui.sees("c.txt", ui.dialog);
    await ui.press("Revert");
    await ui.press("Undo revert…");
    await ui.sees("c.txt", ui.dialog);
    await ui.press("Cancel");
    await untilEqual(starts, ["All turns", "Turn 1: @@write a"]);
  });

  it("Changes names hidden whitespace, a new mode, and what a push leaves behind", async (ui, world) => {
    world.git(world.folder("remote.git"), "init", "--bare");
    world.git(world.repo, "remote", "add", "origin", world.path("remote.git"));
    const thread = await titled(world, "Indent", "@@shell sed -i 's/^/  /' README.md", "--worktree", "main");
    await thread.wait();
    await thread.ask("@@shell chmod +x README.md");
    await ui.go(`${threadPath(thread)}/changes?turn=2`);
    await ui.sees("Made executable");
    assert.equal(await ui.page.getByText("+0").count(), 0);
    await ui.role("combobox", "Turn").selectOption("1");
    await ui.role("checkbox", "Hide whitespace").check();
    await ui.sees("Whitespace is hidden, and nothing else has changed.");

    await ui.press("Push");
    await ui.sees("1 uncommitted file will stay behind", ui.dialog);
    await ui.press("Cancel");
    assert.equal(world.git(world.path("remote.git"), "branch"), "");
    await ui.press("Commit…");
    await ui.press("Commit");
    await ui.sees("All committed, not pushed");
    await ui.press("Push");
    await ui.sees("All committed and pushed");
    await world.t3(["land", thread.id, "--keep", "--verify", "true"]);
    await ui.sees("All committed and landed");
  });

  it("a thread says that it waits for a place, and a removed message hides no check", async (ui, world) => {
    const hold = gate(world, "place");
    const first = await titled(world, "Checked", hold.directive, "--verify", "true");
    await hold.reached();
    await world.call("settings_write", { key: "limits.workingAgents", value: "1" });
    await ui.go(threadPath(await titled(world, "Waits", "@@say Placed.")));
    await ui.sees("Waiting for a free place");
    await world.call("settings_write", { key: "limits.workingAgents", unset: true });
    await first.send("@@say Never.");
    await ui.go(threadPath(first));
    await ui.press("Plan");
    await ui.sees("Build", ui.role("region", "Queue"));
    await ui.press("Remove");
    await ui.role("region", "Queue").waitFor({ state: "detached" });
    hold.open();
    await ui.role("button", "Check Passed").waitFor();
  });

  it("a schedule keeps its days and zone, says when it is over, and a hook shows its terms", async (ui, world) => {
    await ui.go("/app/automations");
    await ui.press("New schedule");
    await ui.role("textbox", "Prompt").fill("@@say Swept.");
    await ui.role("textbox", "Time zone").fill("Asia/Tokyo");
    for (const kind of ["At an interval", "On set days"]) {
      await ui.choose("When", kind);
    }
    for (const day of ["Mon", "Tue", "Wed", "Thu", "Fri"]) {
      await ui.role("button", day).dispatchEvent("click");
    }
    await ui.press("Create");
    await ui.sees("Choose at least one day.");
    await ui.role("button", "Sat").dispatchEvent("click");
    await ui.press("Create");
    await ui.dialog.waitFor({ state: "detached" });
    const [{ schedule }] = (await world.call("list_scheduled_tasks")).tasks;
    assert.deepEqual([schedule.weekdays, schedule.timeZone], [[6], "Asia/Tokyo"]);

    // A busy machine may take longer than that to make it.
    const once = await until("it is made", () => Task.add(world, "@@say Once.", "--once", "1s").catch(() => {}));
    await once.reaches("completed");
    await ui.go(`/app/automations/${once.id}`);
    await ui.sees("This automation is over.");
    await ui.role("link", "Open thread").waitFor();

    const hook = await Hook.make(world, "Hi", { filters: [{ path: "body.action", op: "in", value: ["a", "b"] }] });
    await ui.go(`/app/automations/${hook.id}`);
    await ui.sees("body.action is one of a, b");
    await ui.sees(/Scripted.* · (default|scripted-small) · /);
    await ui.sees("GitHub and other services cannot");
  });

  it("a task names its parent, a parent its failed task, and a guest sees no wake", async (ui, world) => {
    const parent = await Caller.start(world, { flags: [...scripted, "--title", "Parent"] });
    const asking = await parent.delegate("@@shell true", { title: "Asks", runtimeMode: "approval-required" });
    await ui.go("/app/inbox");
    await ui.role("link", "Parent", ui.role("article", "Asks")).waitFor();
    await parent.tool("task_cancel", { taskId: asking.taskId });
    await parent.delegate("@@error 503", { title: "Breaks" });
    parent.endTurn();
    await ui.sees("Finished, but 1 task failed", ui.role("article", "Parent"));
    await ui.sees(/Breaks failed: .*503/, ui.role("article", "Parent"));
    await ui.role("link", /^A task failed Parent/).click();
    await ui.sees("503", ui.role("region", "Delegated tasks"));

    await ui.press("Share");
    await ui.press("Make a link");
    await ui.sees("Guest links are off.");
    await ui.role("button", "Open Sharing and links").waitFor();
    assert.doesNotMatch(await ui.dialog.innerText(), /json/);
    await ui.press("Open Sharing and links");
    await ui.choose("Guest links", "On");
    await untilEqual(() => ui.role("combobox", "Guest links").inputValue(), "true");
    const { url } = await world.call("thread_share", { threadId: parent.id });
    const headers = { authorization: `Bearer ${url.split("#")[1]}`, "t3-guest-browser": "b".repeat(16) };
    const asGuest = async (action, body) =>
      (await fetch(`${ui.origin}/api/guest/${action}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
    const { items } = await asGuest("read", {});
    assert.equal(items.filter(({ type }) => type === "user_message").length, 1);
    assert.ok(items.some(({ text }) => text === "t3d sent the agent an update."));

    await asGuest("send", { text: "Look", files: [{ name: "trace.txt", dataBase64: btoa("traced") }] });
    await ui.go(threadPath(parent));
    await ui.sees("Shared with a guest until");
    await ui.press("Share");
    await ui.press("Make a new link");
    await ui.sees("1 waiting message will be deleted.");
    await ui.press("Cancel");
    await ui.press("Close");
    await ui.go("/app/inbox");
    const [download] = await Promise.all([ui.page.waitForEvent("download"), ui.press("Save trace.txt")]);
    assert.equal(readFileSync(await download.path(), "utf8"), "traced");
  });

  it("an error has a title where the daemon has an id, and a button where it names a command", async (ui, world) => {
    const thread = await titled(world, "Removed", "@@write a.txt a", "--worktree", "main");
    const { workspace } = await thread.wait();
    await world.call("worktree_remove", { threadId: thread.id });
    await ui.go(`${threadPath(thread)}/changes`);
    await ui.press("Revert…");
    const restore = ui.role("button", "Restore the worktree", ui.dialog);
    await restore.waitFor();
    assert.doesNotMatch(await ui.dialog.innerText(), /t3 worktree/);
    await ui.click(restore);
    await ui.sees("Done. You can try again.");
    assert.equal(readFileSync(`${workspace.path}/a.txt`, "utf8"), "a\n");
    await ui.press("Cancel");

    const busy = await titled(world, "Busy", "@@sleep 600", "--in", thread.id);
    await ui.press("Revert…");
    await ui.press("Revert");
    await ui.sees("“Busy” is working in that checkout. Wait, or stop it.", ui.dialog);
    await ui.press("Open that thread");
    await ui.role("heading", "Busy").waitFor();
    await busy.stop();
  });

  it("clients and projects of one name differ, a code says that it is used, and usage is exact", async (ui, world) => {
    await addProject(world, world.repository("other/repo"));
    await ui.go("/app/settings");
    await ui.sees("repo (other/repo)", await ui.sidebar());
    await ui.sees("This browser", ui.role("region", "Paired clients"));
    await ui.page.evaluate("navigator.clipboard.writeText = async () => {}");
    const redeem = async (credential) => (await fetch(`${ui.origin}/api/auth/browser-session`, {
      method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ credential }),
    })).status;
    const makeCode = () => ui.press("Pair a phone").then(() => ui.page.locator(".pairing-code").innerText());
    const copied = await makeCode();
    await ui.press("Copy link");
    await ui.sees("Copied");
    await ui.press("Close");
    assert.equal(await redeem(await makeCode()), 200);
    await ui.sees("The code has been used.");
    await ui.press("Close");
    assert.equal(await redeem(copied), 200);

    await idleThread(world, "@@usage 1234567 0");
    const total = (await world.call("t3_usage")).days
      .reduce((sum, { usage }) => sum + usage.inputTokens + usage.cachedInputTokens + usage.outputTokens, 0);
    await ui.go("/app/usage");
    await ui.sees(total.toLocaleString("en"));
  });

  // Last, since the limit holds back the provider's later threads.
  it("an error gives a time as the browser would", async (ui, world) => {
    const limited = await titled(world, "Limited", "@@limit 7200");
    await limited.wait(1);
    assert.match((await limited.read()).thread.lastError, /\dT\d\d:.*Z/);
    await ui.go(threadPath(limited));
    await ui.sees(/\d+ \w+, \d+:\d\d/, ui.page.locator(".notice", { hasText: "Usage limit reached" }));
  });
});
