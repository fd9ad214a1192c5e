// The finer parts of schedules and hooks in the app.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { addProject, uiScenario } from "./app/browser.mjs";
import { deliver, Hook } from "./harness/hooks.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { Caller, inMode } from "./harness/tasks.mjs";
import { hourly, idleThread, Task, untilEqual } from "./harness/unattended.mjs";

async function save(ui) {
  await ui.press("Save");
  await ui.dialog.waitFor({ state: "detached" });
}

uiScenario("a hook gets a header of its own, a window, a sandbox, a check and a new URL", async (ui, world) => {
  await addProject(world);
  await ui.signIn("/app/automations");
  await ui.press("New hook");
  await ui.role("textbox", "Prompt").fill("Look at {{body.id}}");
  await ui.role("combobox", "Provider").selectOption("scripted");
  await ui.choose("Signature", "Another header");
  await ui.dialog.getByLabel("Signing secret").fill("shared");
  await ui.role("textbox", "Header").fill("X-Mark");
  await ui.role("textbox", "Prefix").fill("v1=");
  await ui.choose("Encoding", "Base64");
  await ui.press("Repeats and bursts");
  await ui.role("textbox", "Coalescing key").fill("{{body.id}}");
  await ui.dialog.getByLabel("Window in seconds").fill("900");
  await ui.press("Checkout, sandbox and checks");
  await ui.choose("Sandbox", "Read-only");
  await ui.role("textbox", "Check").fill("make test");
  await ui.dialog.getByLabel("Retries of the work").fill("0");
  await ui.press("Create");
  await ui.press("Show the URL");
  const [made] = (await world.call("list_scheduled_tasks", { revealUrl: true })).tasks;
  assertHas(made, { sandbox: "read-only", verify: { command: "make test", retries: 0, timeoutMs: 600_000 } });
  assert.equal(made.schedule.dedupe.coalesceWindowSeconds, 900);

  await ui.menu("Automation actions", "Replace the URL…");
  await ui.press("Replace");
  await ui.page.getByText(made.webhookUrl).waitFor({ state: "detached" });
  const body = `{"id":1}`;
  const headers = { "x-mark": `v1=${createHmac("sha256", "shared").update(body).digest("base64")}` };
  assert.equal((await deliver(made.webhookUrl, body, { headers })).status, 404);
  const url = await ui.page.getByText(/^http:/).innerText();
  assert.equal((await deliver(url, body, { headers })).status, 202);
  assert.equal((await deliver(url, body)).status, 401);
}, { ordinaryUser: true });

uiScenario("an edit keeps what it does not touch, and binds and unbinds a thread", async (ui, world) => {
  const thread = await idleThread(world);
  const task = await Task.add(world, "@@say Swept.", "--every", "90s", "--precheck", "true\ntrue\n");
  const workspaceStrategy = { type: "worktree", baseRef: "main" };
  await task.edit({ workspaceStrategy, verify: { command: "true", retries: 5, timeoutMs: 1500 } });
  await ui.signIn(`/app/automations/${task.id}`);
  await ui.press("Edit");
  const before = await task.edit({ prompt: "@@say Changed meanwhile." });
  await ui.role("textbox", "Title").fill("Renamed");
  await ui.role("textbox", "Check").fill(": other");
  await save(ui);
  const edited = await task.read();
  const verify = { ...before.verify, command: ": other" };
  assert.deepEqual(edited, { ...before, title: "Renamed", verify, updatedAt: edited.updatedAt });

  await ui.sees("Renamed");
  await ui.press("Edit");
  await ui.choose("Runs in", "One thread");
  await ui.role("combobox", "Thread").selectOption(thread.id);
  await save(ui);
  await ui.sees("Thread", ui.page.locator(".facts"));
  await ui.press("Run now");
  await thread.untilSaid("Changed meanwhile.");
  await ui.press("Edit");
  await ui.choose("Runs in", "New threads");
  await save(ui);
  assertHas(await task.read(), { boundThreadId: null, workspaceStrategy: before.workspaceStrategy, verify });
});

uiScenario("an agent's precheck is approved, and long lists have pages", async (ui, world) => {
  const caller = await Caller.start(world, { flags: inMode("auto-accept-edits"), holding: "@@sleep 600" });
  const made = { prompt: "Sweep", schedule: hourly, bindToCurrentThread: false, precheck: "echo checked" };
  const task = new Task(world, await caller.tool("schedule_task", made));
  await ui.signIn();
  await ui.sees("echo checked", ui.page.getByRole("article"));
  await ui.page.keyboard.press("o");
  await ui.sees("Its precheck waits");
  await ui.page.goBack();
  await ui.press("Approve");
  await ui.sees("Nothing needs you");
  assert.equal((await task.read()).precheckApproved, true);

  const hook = await Hook.make(world, "Hi", { filters: [{ path: "body.go", op: "exists" }] });
  await Promise.all(Array.from({ length: 23 }, () => hook.send()));
  const filler = { projectId: (await task.read()).projectId, prompt: "Filler", schedule: hourly, threadId: caller.id };
  await Promise.all(Array.from({ length: 100 }, () => world.call("schedule_task", filler)));
  for (const [path, first, second] of [["", 100, 2], [`/${hook.id}`, 20, 3]]) {
    await ui.open(`/app/automations${path}`);
    const rows = () => ui.main.getByRole("list").first().getByRole("listitem").count();
    await untilEqual(rows, first);
    await ui.press("Next");
    await untilEqual(rows, second);
    assert.ok(await ui.role("button", "Next").isDisabled());
    await ui.press("Previous");
    await untilEqual(rows, first);
  }
});

uiScenario("Esc closes the form only while nothing in it has been changed", async (ui, world) => {
  await addProject(world);
  await ui.signIn("/app/automations");
  await ui.press("New schedule");
  await ui.role("textbox", "Title").press("Escape");
  await ui.dialog.waitFor({ state: "detached" });

  await ui.press("New schedule");
  await ui.role("textbox", "Prompt").fill("Half written");
  for (let count = 0; count < 3; count++) {
    await ui.page.keyboard.press("Escape");
    assert.equal(await ui.role("textbox", "Prompt").inputValue(), "Half written");
  }
  await ui.press("Cancel");
  await ui.page.locator("dialog").waitFor({ state: "detached" });
});
