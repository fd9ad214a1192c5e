// A parent hears of each task once, whatever is killed, and no message ends a turn.

import assert from "node:assert/strict";
import { request } from "node:http";
import { kill, parentOf, signal, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, delegating, mcp, resultsToldTo, tasksOf, untilEnded, wakesOf } from "./harness/tasks.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const idsOf = (tasks) => tasks.map(({ taskId }) => taskId).sort();

async function restart(world) {
  await world.killDaemon();
  await world.serve();
}

scenario("results that arrive together make one wake, with each status and summary", async (world) => {
  const parent = await Caller.start(world, { then: "@@on marker @@say Heard." });
  const scripts = [`@@say marker ${"x".repeat(3000)}`, "@@error 500", "@@crash"];
  const tasks = await Promise.all(scripts.map((script) => parent.delegate(script, { title: "Part" })));
  await Promise.all(tasks.map((task) => untilEnded(parent, task)));
  await restart(world);
  assert.equal((await parent.finish()).reply, "Heard.");
  assert.deepEqual(await resultsToldTo(parent), idsOf(tasks));
  const wakes = await wakesOf(parent);
  assert.equal(wakes.length, 1);
  for (const part of [/completed.*\n.*\nmarker x{1900,2000}[^x]/, /failed.*provider_error/, /failed.*agent_exited/]) {
    assert.match(wakes[0], part);
  }
  await restart(world);
  await parent.ask("@@say Again.");
  assert.deepEqual(await parent.statuses(), ["completed", "completed", "completed"]);
});

scenario("no wake follows a result that was read, or a cancel", async (world) => {
  const parent = await Caller.start(world);
  await parent.result("@@say Waited for.");
  await parent.ended(await parent.delegate("@@say Read."));
  const [seen, late, unread] = await Promise.all([1, 2, 3].map(() => parent.delegate("@@say Done.")));
  await Promise.all([seen, late, unread].map((task) => untilEnded(parent, task)));
  await parent.tool("t3_thread_read", { threadId: seen.childThreadId });
  await parent.tool("task_cancel", { taskId: late.taskId });
  await parent.tool("task_cancel", { taskId: (await parent.delegate("@@sleep 600")).taskId });
  await parent.finish();
  assert.deepEqual(await resultsToldTo(parent), [unread.taskId]);
});

scenario("a wait whose connection drops leaves one child, and the parent is still woken", async (world) => {
  const parent = await Caller.start(world);
  const hold = gate(world);
  const args = { task: `${hold.directive} @@say Done.`, mode: "wait", clientRequestId: "key" };
  const [url, options] = parent.requestFor("tools/call", { name: "delegate_task", arguments: args });
  const call = request(url, { ...options, agent: false }).on("error", () => {});
  call.end(options.body);
  await hold.reached();
  call.destroy();
  const task = await parent.tool("delegate_task", { ...args, timeoutMs: 1 });
  assert.equal(task.waitTimedOut, true);
  hold.open();
  await untilEnded(parent, task);
  await parent.finish();
  assert.deepEqual(idsOf(await tasksOf(parent)), [task.taskId]);
  assert.deepEqual(await resultsToldTo(parent), [task.taskId]);
});

scenario("the scripted agent repeats a call that meets a dead daemon, if it has a key", async (world) => {
  const hold = gate(world);
  const [keyless, keyed] = [delegating("@@say Lost."), delegating("@@say Once.", { clientRequestId: "one" })];
  const onWake = `@@on Once. ${mcp("task_status", { taskId: "${one.taskId}" })}`;
  const parent = await Thread.start(world, `${hold.directive} ${keyless} @@write ../tried x ${keyed} ${onWake}`);
  await hold.reached();
  await world.killDaemon();
  hold.open();
  await until("the first call has failed", () => world.read("tried"));
  await world.serve();
  await parent.wait();
  assert.deepEqual((await tasksOf(parent)).map(({ title }) => title), ["@@say Once."]);
  await world.t3(["stop"]);
  assert.match(await parent.ask("Once."), /"summary":"Once\."/);
});

scenario("a child delegates, ends its turn, later asks and finishes: the parent hears both", async (world) => {
  const script = `${delegating("@@say Below.")} @@on Below. @@ask Which? | Red | Blue @@echo`;
  const hold = gate(world);
  const onQuestion = `@@on Which? @@say Holding. ${hold.directive}`;
  const thread = await Thread.start(world, `${delegating(script, { title: "Paint" })} ${onQuestion}`);
  const parent = await Caller.of(world, thread.id);
  const [task] = await tasksOf(parent);
  assertHas(await parent.status(task), { hasPendingQuestion: true, pendingApproval: null, summary: null });
  const ask = (args) => parent.tool("t3_pending_request", { threadId: task.childThreadId, ...args });
  const [requestId] = (await ask({ action: "list" })).requestIds;
  const [question] = (await ask({ action: "read", requestId })).questions;
  await ask({ action: "respond", requestId, answers: { [question.id]: "Blue" } });
  hold.open();
  await parent.wait();
  const wakes = await wakesOf(parent);
  assert.equal(wakes.length, 2);
  assert.match(wakes[0], new RegExp(`${requestId}[^]*Which\\?`));
  assert.match(wakes[1], /completed[^]*Blue/);
});

scenario("only a person gives a child's approval, and a wait for the parent says that one is needed", async (world) => {
  const parent = await Caller.start(world);
  const task = await parent.result("@@shell echo allowed", { runtimeMode: "approval-required" });
  assertHas(task, { workState: "working", waitTimedOut: false, hasPendingQuestion: false });
  const { requestId } = task.pendingApproval;
  const about = { threadId: task.childThreadId, requestId };
  assert.deepEqual((await parent.tool("t3_pending_request", { ...about, action: "list" })).requestIds, []);
  const tools = await parent.allTools();
  for (const { name } of tools.filter((tool) => /(?<!pull_)request|approv/.test(tool.name))) {
    for (const answer of [{ decision: "accept" }, { answers: { decision: "accept" } }]) {
      const call = { name, arguments: { ...about, action: "respond", ...answer } };
      const { result, error } = await parent.rpc("tools/call", call);
      assert.ok(error || result.isError, name);
    }
  }
  assert.deepEqual((await parent.finish(2)).pendingRequests.map((each) => each.requestId), [requestId]);
  await world.t3(["approve", requestId]);
  await parent.wait();
  assert.match((await wakesOf(parent)).join(), /RESULT: allowed/);
});

scenario("a person, another thread and a child all reach a busy thread, and none ends its turn", async (world) => {
  const [busy, other] = [await Caller.start(world, { then: "@@say Undisturbed." }), await Caller.start(world)];
  await busy.send("@@say Person.", "--steer");
  await other.tool("t3_thread_send", { threadId: busy.id, message: "@@say Thread." });
  const task = await busy.delegate("@@say Child.");
  await untilEnded(busy, task);
  await busy.finish();
  await until("all four runs complete", async () => /^(completed,?){4}$/.test(await busy.statuses()));
  assert.deepEqual((await busy.said("assistant")).slice(1, 4), ["Undisturbed.", "Person.", "Thread."]);
  assert.deepEqual(await resultsToldTo(busy), [task.taskId]);
});

/** A parent whose turn is over, with three children in mid-command. */
async function withBusyChildren(world, lastStep = "") {
  const holds = ["a", "b", "c"].map((name) => gate(world, name));
  const scripts = holds.map((hold, index) => `${hold.directive} ${index === 0 ? lastStep : ""} @@say Done.`);
  const parent = await Thread.start(world, scripts.map((script) => delegating(script)).join(" "));
  await Promise.all(holds.map((hold) => hold.reached()));
  await until("the parent's turn is over", async () => (await parent.statuses())[0] === "completed");
  return { parent, holds };
}

async function assertToldOnce(parent, pattern) {
  await parent.wait();
  const tasks = await tasksOf(parent);
  tasks.forEach(({ status }) => assert.match(status, pattern));
  assert.deepEqual(await resultsToldTo(parent), idsOf(tasks));
}

scenario("three children go on through a restart, and through a kill from one's own shell", async (world) => {
  const { parent, holds } = await withBusyChildren(world, "@@shell kill -9 $(cat ~/daemon.pid)");
  await world.t3(["restart"]);
  const { pid } = world.runtime;
  world.write("daemon.pid", `${pid}`);
  holds.forEach((hold) => hold.open());
  await until("the daemon is dead", () => !world.processes().includes(pid));
  await world.serve();
  await assertToldOnce(parent, /^completed$/);
});

scenario("with continuation off, children that a stop cuts off are marked, and the parent told", async (world) => {
  world.settings({ continueThreadsAfterServerUpdate: false });
  const { parent } = await withBusyChildren(world);
  await world.t3(["stop"]);
  await assertToldOnce(parent, /^interrupted$/);
});

scenario("with continuation off, children that a reboot cuts off are marked, and the parent told", async (world) => {
  world.settings({ continueThreadsAfterServerUpdate: false });
  const { parent } = await withBusyChildren(world);
  const { agents } = await world.call("server_status");
  await world.killDaemon();
  await Promise.all(agents.map(({ pid }) => kill(parentOf(pid))));
  world.processes().forEach((pid) => signal(pid, "SIGKILL"));
  await world.serve();
  await assertToldOnce(parent, /^(interrupted|failed)$/);
});

scenario("a parent is told of a child that a person stops, archives or deletes", async (world) => {
  const { parent } = await withBusyChildren(world);
  for (const [index, { childThreadId }] of (await tasksOf(parent)).entries()) {
    await world.t3(["thread", ["stop", "archive", "delete"][index], childThreadId]);
  }
  await assertToldOnce(parent, /^(interrupted|cancelled)$/);
});

for (const action of ["archive", "delete"]) {
  scenario(`to ${action} a parent ends its children`, async (world) => {
    const { parent } = await withBusyChildren(world);
    const children = (await tasksOf(parent)).map(({ childThreadId }) => new Thread(world, childThreadId));
    await world.t3(["thread", action, parent.id]);
    for (const child of children) {
      if (action === "delete") {
        await assertRefused(world, ["thread", "show", child.id], /no thread/);
      } else {
        assert.equal((await child.wait(1)).failure.code, "stopped");
      }
    }
    await world.assertOnlyProcesses(world.runtime.pid);
  });
}

scenario("a fork has none of its source's tasks, and the source cannot be reverted under them", async (world) => {
  const { parent, holds } = await withBusyChildren(world);
  const fork = await parent.fork();
  assert.equal(await fork.ask("@@say Free."), "Free.");
  await assertRefused(world, ["thread", "revert", parent.id, "--to-turn", "0"], /working/);
  holds.forEach((hold) => hold.open());
  await assertToldOnce(parent, /^completed$/);
  assert.deepEqual(await wakesOf(fork), []);
});

scenario("after a stop of a parent with children, no turn starts until a person resumes it", async (world) => {
  const { parent } = await withBusyChildren(world);
  const other = await Caller.start(world);
  await parent.stop();
  for (const task of await tasksOf(parent)) {
    assert.equal((await untilEnded(parent, task)).status, "cancelled");
  }
  await restart(world);
  await other.refused("t3_thread_send", { threadId: parent.id, message: "hi" }, "thread_not_sendable");
  await other.refused("t3_queue", { threadId: parent.id, action: "resume" }, "thread_not_sendable");
  assert.equal((await parent.wait(1)).status, "interrupted");
  assert.equal(await parent.ask("@@say Back."), "Back.");
  assert.deepEqual(await wakesOf(parent), []);
});

scenario("a thread that keeps waking itself is paused, says why, and goes on for a person", async (world) => {
  world.settings({ limits: { automaticTurns: 2 } });
  const again = delegating("@@say Again.");
  const thread = await Thread.start(world, `${again} @@on Again. ${again}`);
  assert.equal((await thread.wait(1)).failure.code, "loop_detected");
  assert.deepEqual(await thread.statuses(), ["completed", "completed", "completed", "failed"]);
  assert.ok((await thread.inbox()).some(({ kind }) => kind === "failed"));
  assert.equal(await thread.ask("@@say Mine."), "Mine.");
});
