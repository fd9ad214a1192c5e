// Scheduled tasks on an injected clock: slots, outcomes, bound threads, prechecks and rights.

import assert from "node:assert/strict";
import { DAY, HOUR, MINUTE } from "./harness/clock.mjs";
import { bearer, newToken, READ } from "./harness/doors.mjs";
import { startAgent, Tools } from "./harness/mcp.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { Caller, inMode } from "./harness/tasks.mjs";
import { gate, Thread } from "./harness/threads.mjs";
import { hourly, idleThread, reboot, serveAt, Task } from "./harness/unattended.mjs";

const everyHour = ["--every", "1h"];
const times = (count, status) => Array(count).fill(status);
const taskIds = async (world) => (await world.call("list_scheduled_tasks")).tasks.map((task) => task.scheduledTaskId);

async function assertRefuses(world, operation, args, pattern) {
  const { status, body } = await world.post(operation, args);
  assert.ok(status >= 400 && status < 500, `${status} for ${JSON.stringify(args)}`);
  assert.match(body.message, pattern);
}

// Slots

scenario("each slot launches a thread with the task's title and model, and has its real outcome", async (world) => {
  const clock = await serveAt(world);
  const hold = gate(world);
  const flags = [...everyHour, "--title", "Patrol", "--model", "scripted-large"];
  const task = await Task.add(world, `${hold.directive} @@info`, ...flags);
  const made = await task.read();
  assertHas(made, { lastRunStatus: "never", runCount: 0, boundThreadId: null, threadMode: "new_thread" });
  assert.ok(Math.abs(Date.parse(made.nextRunAt) - Date.parse(made.createdAt) - HOUR) < MINUTE);

  const first = task.threadOf(await task.fire(clock, "running"));
  assertHas(await task.read(), { lastRunStatus: "running", runCount: 1 });
  hold.open();
  assert.equal(JSON.parse((await first.wait()).reply).model, "scripted-large");
  assertHas((await first.show()).thread, { title: "Patrol", runtimeMode: "full-access" });

  await task.edit({ prompt: "@@error 503" });
  const failed = await task.fire(clock, "failed");
  assert.notEqual(failed.threadId, first.id);
  assert.match(failed.detail, /503/);
  assertHas(await task.read(), { lastRunStatus: "failed", lastRunError: failed.detail });

  await task.edit({ prompt: "@@say Busy. @@sleep 600" });
  const stopped = task.threadOf(await task.fire(clock, "running"));
  await stopped.untilSaid("Busy.");
  await stopped.stop();
  await task.reaches("completed", "failed", "interrupted");
  assertHas(await task.read(), { lastRunStatus: "failed", runCount: 3 });
});

scenario("one run for each slot, while ticks race with ends of runs, edits and kills", async (world) => {
  const clock = await serveAt(world);
  const thread = await idleThread(world);
  const task = await Task.add(world, "@@shell echo run >> ~/runs", "--cron", "0 * * * *", "--thread", thread.id);
  const slots = [];
  for (let round = 0; round < 12; ++round) {
    const { nextRunAt } = await task.read();
    slots.push(nextRunAt);
    clock.set(Date.parse(nextRunAt) + 10);
    if (round % 2 === 0) {
      await task.edit({ title: `Round ${round}` });
    }
    if (round % 3 === 0) {
      await world.killDaemon();
      await world.serve();
    }
    const isTaken = (row) => row.slot === nextRunAt && row.status !== "pending";
    await until("the slot is taken", async () => (await task.history()).some(isTaken));
  }
  await until("all have ended", async () => (await task.history()).every(({ finishedAt }) => finishedAt));
  const history = await task.history();
  assert.deepEqual(history.map(({ slot }) => slot), slots);
  const ran = history.filter(({ status }) => status === "completed").length;
  assert.equal(history.filter(({ detail }) => /still queued/.test(detail)).length, slots.length - ran);
  assert.equal(world.read("runs"), "run\n".repeat(ran));
  assert.equal((await thread.statuses()).length, 1 + ran);
});

for (const [name, start, timeOfDay, cron, slots] of [
  ["02:30 in spring", "2031-03-08T12:00:00Z", "2:30", "30 2 * * *", [/^2031-03-09T07:[03]0/, /^2031-03-10T06:30/]],
  ["01:30 in autumn", "2031-11-01T12:00:00Z", "1:30", "30 1 * * *", [/^2031-11-02T05:30/, /^2031-11-03T06:30/]],
]) {
  scenario(`New York's ${name} comes once, and an edit keeps the zone`, async (world) => {
    const clock = await serveAt(world, start);
    const add = (...flags) => Task.add(world, "Hi.", ...flags, "--tz", "America/New_York");
    const tasks = [await add("--at", timeOfDay), await add("--cron", cron)];
    for (const [index, slot] of slots.entries()) {
      for (const task of tasks) {
        assertHas((await task.edit({ prompt: `@@say ${index}` })).schedule, { timeZone: "America/New_York" });
      }
      assert.match((await tasks[0].fire(clock)).slot, slot);
      assert.match((await tasks[1].reaches(...times(index + 1, "completed"))).at(-1).slot, slot);
    }
    const moved = await tasks[0].edit({ schedule: { type: "fixed_time", timeOfDay: "9:00" } });
    assertHas(moved.schedule, { timeOfDay: "09:00", timeZone: "America/New_York" });
  });
}

scenario("after a jump of eight hours, a busy thread gets one run, behind its turn", async (world) => {
  const clock = await serveAt(world);
  const hold = gate(world);
  const thread = await Thread.start(world, `${hold.directive} @@say First.`);
  await hold.reached();
  const task = await Task.add(world, "@@say Caught up.", ...everyHour, "--thread", thread.id);
  clock.advance(8 * HOUR + 10 * MINUTE);
  const history = await task.reaches(...times(7, "missed"), "running");
  assert.equal(new Set(history.map(({ slot }) => slot)).size, 8);
  assert.deepEqual(await thread.statuses(), ["running", "queued"]);

  assert.match((await task.fire(clock, "skipped")).detail, /still queued/);
  hold.open();
  await task.reaches(...times(7, "missed"), "completed", "skipped");
  assert.deepEqual(await thread.said("assistant"), ["First.", "Caught up."]);
});

scenario("after a time down, each kind catches up once, but a time of day only within ten minutes", async (world) => {
  const clock = await serveAt(world);
  const add = (...flags) => Task.add(world, "@@say Here.", ...flags);
  const [interval, once] = [await add(...everyHour), await add("--once", "30m")];
  const cron = await add("--cron", "0 9,10 * * *");
  const [late, nearly] = [await add("--at", "10:09"), await add("--at", "10:17")];
  await world.t3(["stop"]);
  clock.set("2031-01-06T10:20:00Z");
  await world.serve();
  await interval.reaches("missed", "completed");
  await cron.reaches("missed", "completed");
  await once.reaches("completed");
  await nearly.reaches("completed");
  assert.match((await late.reaches("missed"))[0].detail, /late/);
  assertHas(await late.read(), { nextRunAt: "2031-01-07T10:09:00.000Z", runCount: 0 });
  assert.ok((await interval.read()).nextRunAt >= "2031-01-06T11:20");
});

scenario("a year asleep leaves a bounded history and one run", async (world) => {
  const clock = await serveAt(world);
  const task = await Task.add(world, "@@say Awake.", "--cron", "0 * * * *");
  clock.advance(365 * DAY + 10 * MINUTE);
  await until("it has run", async () => (await task.history()).at(-1)?.status === "completed");
  const { runs, nextCursor } = await world.call("schedule_history", { scheduledTaskId: task.id, limit: 1000 });
  assert.deepEqual([runs[0].slot, nextCursor, (await task.read()).runCount], ["2032-01-06T08:00:00.000Z", null, 1]);
});

scenario("weekdays count from Sunday, and an equivalent edit keeps the pending time", async (world) => {
  const clock = await serveAt(world);
  const task = await Task.add(world, "@@say Hi.", ...everyHour);
  const { nextRunAt } = await task.read();
  clock.advance(20 * MINUTE);
  assertHas(await task.edit({ schedule: hourly, prompt: "@@say Hello." }), { nextRunAt });
  assertHas(await task.edit({ enabled: false }), { nextRunAt: null });
  clock.advance(3 * HOUR);
  assert.ok((await task.edit({ enabled: true })).nextRunAt > "2031-01-06T12:20");

  const sundays = { type: "fixed_time", timeOfDay: "7:05", weekdays: [0], timeZone: "UTC" };
  assertHas(await task.edit({ schedule: sundays }), { nextRunAt: "2031-01-12T07:05:00.000Z" });
  assertHas(await task.edit({ schedule: { ...sundays, weekdays: [] } }), { nextRunAt: "2031-01-07T07:05:00.000Z" });
  assert.deepEqual(await task.history(), []);
});

scenario("a once task is not used up by a run by hand, and goes when its own run has completed", async (world) => {
  const clock = await serveAt(world);
  const task = await Task.add(world, "@@say Once.", "--once", "2h");
  const failing = await Task.add(world, "@@error", "--once", "3h");
  assertHas(await task.runNow(), { runCount: 1, nextRunAt: (await task.read()).schedule.runAt });
  await task.reaches("completed");
  await task.fire(clock);
  await failing.fire(clock, "failed");
  assert.deepEqual(await taskIds(world), [failing.id]);
  assert.deepEqual((await task.history()).map(({ kind }) => kind), ["manual", "slot"]);
  assertHas(await failing.read(), { nextRunAt: null, lastRunStatus: "failed" });
});

scenario("a bad schedule is refused when it is saved, by its fault", async (world) => {
  await serveAt(world);
  const task = await Task.add(world, "@@say Hi.", ...everyHour);
  for (const [schedule, pattern] of [
    [{ type: "interval", everyMs: 59_999 }, /60000|minute/],
    [{ type: "fixed_time", timeOfDay: "24:00" }, /24:00/],
    [{ type: "fixed_time", timeOfDay: "9:00", weekdays: [9] }, /weekdays/],
    [{ type: "fixed_time", timeOfDay: "9:00", timeZone: "Mars/Olympus" }, /Mars\/Olympus/],
    [{ type: "once", runAt: "2031-01-06T07:00:00Z" }, /has passed/],
    [{ type: "once", runAt: "2031-01-07T07:00:00" }, /offset/],
    [{ type: "cron", expression: "61 * * * *" }, /61/],
    [{ type: "cron", expression: "* * *" }, /five|5/],
    [{ type: "cron", expression: "0 0 30 2 *" }, /never/],
    [{ type: "cron", expression: "@daily", timezone: "UTC" }, /no "timezone"/],
    [{ type: "yearly" }, /yearly/],
  ]) {
    await assertRefuses(world, "schedule_task", { scheduledTaskId: task.id, schedule }, pattern);
  }
  assert.deepEqual((await task.read()).schedule, hourly);
  await task.edit({ enabled: false, schedule: { type: "once", runAt: "2031-01-06T09:00:00+02:00" } });
  await assertRefuses(world, "schedule_task", { scheduledTaskId: task.id, enabled: true }, /has passed/);
  await task.edit({ enabled: true, schedule: { type: "webhook" } });
  await assertRefuses(world, "run_scheduled_task_now", { taskId: task.id }, /webhook/);
});

scenario("five runs in a row that fail alike pause the task, and say why", async (world) => {
  const clock = await serveAt(world);
  const task = await Task.add(world, "@@error 503", ...everyHour, "--continue");
  for (const status of [...times(2, "failed"), "completed", ...times(5, "failed")]) {
    await task.edit({ prompt: status === "failed" ? "@@error 503" : "@@say Fine." });
    await task.fire(clock, status);
  }
  const paused = await task.read();
  assertHas(paused, { enabled: false, nextRunAt: null });
  assert.match(paused.pausedReason, /5 runs.*503/);
  assertHas(await task.edit({ enabled: true }), { pausedReason: null });
});

// Bound threads

scenario("the first run makes the thread that is kept, and a fresh session forgets the earlier runs", async (world) => {
  const clock = await serveAt(world);
  for (const [flag, prompts] of [["--continue", [1, 2]], ["--fresh", [1, 1]]]) {
    const task = await Task.add(world, "@@info", ...everyHour, flag);
    const thread = task.threadOf(await task.fire(clock));
    assertHas(await task.fire(clock), { threadId: thread.id });
    assertHas(await task.edit({ enabled: false }), { boundThreadId: thread.id });
    assert.deepEqual((await thread.said("assistant")).map((text) => JSON.parse(text).prompts), prompts);
  }
});

scenario("a bound task runs as its thread does now, fails while that is archived, then pauses", async (world) => {
  const clock = await serveAt(world);
  const thread = await idleThread(world);
  const task = await Task.add(world, "@@info", ...everyHour, "--thread", thread.id);
  await thread.send("@@say Larger.", "--model", "scripted-large", "--runtime-mode", "auto", "--wait");
  await task.fire(clock);
  assert.equal(JSON.parse((await thread.wait()).reply).model, "scripted-large");
  assertHas((await thread.show()).thread, { runtimeMode: "auto" });

  await world.t3(["thread", "archive", thread.id]);
  assert.match((await task.fire(clock, "failed")).detail, /archived/);
  assertHas(await task.read(), { enabled: true, lastRunStatus: "failed" });
  await world.t3(["thread", "delete", thread.id]);
  assertHas(await task.read(), { enabled: false, runtimeMode: "auto" });
});

scenario("a stopped thread that holds the previous run fails the next slot, and starts nothing", async (world) => {
  const clock = await serveAt(world);
  const thread = await Thread.start(world, "@@say Busy. @@sleep 600");
  await thread.untilSaid("Busy.");
  const task = await Task.add(world, "@@say Tick.", ...everyHour, "--thread", thread.id);
  await task.fire(clock, "running");
  await thread.stop();
  assert.match((await task.fire(clock, "failed")).detail, /held/);
  assertHas(await task.read(), { lastRunStatus: "failed" });
  assert.deepEqual(await thread.statuses(), ["interrupted", "queued"]);
});

scenario("a run that a reboot cuts off is followed through its continuation", async (world) => {
  const clock = await serveAt(world);
  const task = await Task.add(world, "@@say Busy. @@sleep 600 @@on restart @@say Done.", ...everyHour);
  const thread = task.threadOf(await task.fire(clock, "running"));
  await thread.untilSaid("Busy.");
  await reboot(world);
  await task.reaches("completed");
  assert.deepEqual(await thread.statuses(), ["interrupted", "completed"]);
  assertHas(await task.read(), { lastRunStatus: "succeeded", runCount: 1 });
});

// Prechecks

scenario("a precheck runs in the project, and skips the slot unless it exits 0", async (world) => {
  const clock = await serveAt(world);
  const task = await Task.add(world, "@@say Work.", ...everyHour, "--precheck", "cat todo.txt");
  const skipped = await task.fire(clock, "skipped");
  assert.match(skipped.detail, /precheck.*1.*todo\.txt/s);
  assertHas(await task.runNow(), { status: "skipped", threadId: null, runCount: 0 });
  assert.deepEqual(await world.json(["thread", "list", "--all"]), []);
  world.write("repo/todo.txt", "something");
  await task.fire(clock);
});

scenario("a pause, a delete or a postponement during the precheck wins, and a kill loses no slot", async (world) => {
  const clock = await serveAt(world);
  const witness = await Task.add(world, "@@say Witness.", ...everyHour, "--paused", "--precheck", "false");
  const meanwhile = async (name, change) => {
    const hold = gate(world, name);
    const task = await Task.add(world, `@@say ${name}`, "--once", "1h", "--title", name, "--precheck", hold.command);
    await task.fire(clock, "pending");
    await hold.reached();
    await change(task);
    hold.open();
    await witness.runNow();
    return task;
  };
  await (await meanwhile("paused", (task) => task.edit({ enabled: false }))).reaches("skipped");
  const postpone = (task) => task.edit({ schedule: { type: "once", runAt: clock.in(DAY) } });
  await (await meanwhile("later", postpone)).reaches("skipped");
  await meanwhile("deleted", (task) => world.call("delete_scheduled_task", { scheduledTaskId: task.id }));
  await (await meanwhile("killed", () => reboot(world))).reaches("completed");
  assert.deepEqual((await world.json(["thread", "list", "--all"])).map(({ title }) => title), ["killed"]);
});

scenario("a precheck from an agent below full access waits for a person, each time that it changes", async (world) => {
  const clock = await serveAt(world);
  const caller = await Caller.start(world, { flags: inMode("auto-accept-edits"), holding: "@@sleep 600" });
  const made = { prompt: "@@say Hi.", schedule: hourly, bindToCurrentThread: false, precheck: "echo one >> checked" };
  const task = new Task(world, await caller.tool("schedule_task", made));
  const entry = async () => (await world.json(["inbox"])).find(({ scheduledTaskId }) => scheduledTaskId === task.id);
  assert.match((await task.fire(clock, "skipped")).detail, /approval/);
  assert.match((await world.t3(["inbox"])).stdout, /approval .*\(task \w+\)\n +echo one >> checked\n +Approve:/);
  const first = await entry();
  await world.t3(["approve", first.id.slice(0, 8)]);
  await task.fire(clock);

  const change = { scheduledTaskId: task.id, precheck: "echo two >> checked" };
  assertHas(await caller.tool("schedule_task", change), { precheckApproved: false });
  await world.t3(["approve", first.id], { exit: 1 });
  await task.fire(clock, "skipped");
  await world.t3(["deny", (await entry()).id, "--reason", "Not that."]);
  assert.match((await task.read()).pausedReason, /Not that\./);
  await caller.tool("schedule_task", { scheduledTaskId: task.id, enabled: true });
  await task.fire(clock, "skipped");
  assert.equal(world.read("repo/checked"), "one\n");
});

scenario("a precheck is held by its task's sandbox", async (world) => {
  await serveAt(world);
  const task = await Task.add(world, "@@say Hi.", ...everyHour, "--sandbox", "read-only", "--precheck", "touch made");
  assert.match((await task.runNow()).detail, /Read-only file system/);
  await task.edit({ sandbox: "workspace" });
  assert.ok((await task.runNow()).runId);
}, { ordinaryUser: true });

// Through MCP

scenario("an agent's task is bound to its thread, or launches worktrees with its model and modes", async (world) => {
  await serveAt(world);
  const { thread, url, token } = await startAgent(world);
  const tools = await Tools.at(url, token);
  const bound = { prompt: `${"x".repeat(100)}\nmore`, schedule: hourly, clientRequestId: "one" };
  const first = await tools.call("schedule_task", bound);
  assertHas(first, { boundThreadId: thread.id, freshSession: false, enabled: true, title: `${"x".repeat(79)}…` });
  assertHas(await tools.call("schedule_task", bound), { scheduledTaskId: first.scheduledTaskId });
  const patched = await tools.call("schedule_task", { scheduledTaskId: first.scheduledTaskId, freshSession: true });
  assertHas(patched, { prompt: bound.prompt, nextRunAt: first.nextRunAt, freshSession: true });

  const unbound = { prompt: "@@shell git rev-parse HEAD", schedule: hourly, bindToCurrentThread: false };
  const task = new Task(world, await tools.call("schedule_task", unbound));
  assertHas((await task.read()).workspaceStrategy, { type: "worktree", startFromOrigin: true });
  const remote = world.path("remote");
  world.git(world.home, "clone", world.repo, remote);
  world.git(world.repo, "remote", "add", "origin", remote);
  const ahead = world.commit(remote, "ahead.txt");
  const sent = await tools.call("run_scheduled_task_now", { taskId: task.id });
  assert.match((await task.threadOf(sent).wait()).reply, new RegExp(ahead));
  await task.reaches("completed");
  assertHas((await tools.call("schedule_history", { scheduledTaskId: task.id })).runs[0], { runId: sent.runId });

  assert.equal((await tools.call("list_scheduled_tasks")).tasks.length, 2);
  assertHas(await tools.call("delete_scheduled_task", { scheduledTaskId: task.id }), { deleted: true });
  await tools.assertFails("delete_scheduled_task", { scheduledTaskId: task.id }, "task_not_found");
  await tools.client.close();
});

scenario("a task gives an agent no more than it has, and a reader changes none", async (world) => {
  await serveAt(world);
  const strong = await idleThread(world);
  const launching = await Task.add(world, "@@say Hi.", ...everyHour);
  const bound = await Task.add(world, "@@say Hi.", ...everyHour, "--thread", strong.id);
  const caller = await Caller.start(world, { flags: inMode("auto-accept-edits"), holding: "@@sleep 600" });
  const fresh = { prompt: "@@say Hi.", schedule: hourly, bindToCurrentThread: false };
  const own = await caller.tool("schedule_task", fresh);
  assertHas(own, { runtimeMode: "auto-accept-edits" });
  for (const [tool, args] of [
    ["schedule_task", { ...fresh, runtimeMode: "full-access" }],
    ["schedule_task", { prompt: "@@say Hi.", schedule: hourly, threadId: strong.id }],
    ["schedule_task", { scheduledTaskId: launching.id, prompt: "@@shell id" }],
    ["schedule_task", { scheduledTaskId: bound.id, prompt: "@@shell id" }],
    ["delete_scheduled_task", { scheduledTaskId: launching.id }],
  ]) {
    await caller.refused(tool, args, "runtime_mode_escalation_denied");
  }
  await caller.refused("run_scheduled_task_now", { taskId: own.scheduledTaskId }, "capability_denied");

  const reader = bearer(await newToken(world, { scopes: [READ] }));
  assert.equal((await world.post("list_scheduled_tasks", {}, reader)).body.tasks.length, 3);
  assert.equal((await world.post("schedule_task", { scheduledTaskId: bound.id, enabled: false }, reader)).status, 403);
});

scenario("an agent cannot edit its task once the bound thread has a higher mode", async (world) => {
  await serveAt(world);
  const thread = await Thread.start(world, "@@say Ready.", inMode("auto-accept-edits"));
  await thread.wait();
  const caller = await Caller.start(world, { flags: inMode("auto-accept-edits"), holding: "@@sleep 600" });
  const made = { prompt: "Hi.", schedule: hourly, threadId: thread.id };
  const { scheduledTaskId } = await caller.tool("schedule_task", made);
  await thread.send("@@say Raised.", "--runtime-mode", "full-access", "--wait");
  await caller.refused("schedule_task", { scheduledTaskId, prompt: "@@shell id" }, "runtime_mode_escalation_denied");
});
