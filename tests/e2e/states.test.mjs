// A thread's one state, which counts its tasks, its check and whatever it waits for.

import assert from "node:assert/strict";
import { HOUR, MINUTE } from "./harness/clock.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { delegating, inMode, tasksOf } from "./harness/tasks.mjs";
import { gate, scripted, strayProcess, Thread } from "./harness/threads.mjs";
import { reboot, serveAt, Task, untilEqual } from "./harness/unattended.mjs";

const summaryOf = (thread) => thread.world.call("thread_status", { threadId: thread.id });
const reaches = (thread, ...expected) =>
  untilEqual(async () => summaryOf(thread).then(({ state, explanation }) => [state, explanation]), expected);

async function listed(thread) {
  const { stdout } = await thread.world.t3(["thread", "list"]);
  return stdout.match(new RegExp(`^${thread.id} +(\\S+)`, "m"))[1];
}

scenario("a thread works until its tasks are over, and is ready only once its check has passed", async (world) => {
  const [task, check] = [gate(world, "task"), gate(world, "check")];
  const message = `@@write a.txt x ${delegating(task.directive)}`;
  const thread = await Thread.start(world, message, [...scripted, "--verify", check.command]);
  await reaches(thread, "working", "waiting for its tasks");
  assert.deepEqual([await listed(thread), await thread.inbox()], ["working", []]);
  task.open();
  await reaches(thread, "checking", "being checked");
  check.open();
  await thread.wait();
  assert.equal(await listed(thread), "ready");
  await thread.send("@@error");
  await reaches(thread, "failed", "failed");
  await world.t3(["thread", "revert", thread.id, "--to-turn", "0"]);
  assert.equal(await listed(thread), "no_change");
  await world.t3(["thread", "settle", thread.id]);
  assert.equal(await listed(thread), "closed");
});

scenario("a thread needs a person for its question, its plan, or an approval anywhere below it", async (world) => {
  await reaches(await Thread.start(world, "@@ask Which?"), "needs_you", "has a question");
  await reaches(await Thread.start(world, "@@plan Do it.", [...scripted, "--plan"]), "needs_you", "has a plan");

  const deep = delegating(delegating("@@shell true"));
  const top = await Thread.start(world, deep, inMode("approval-required"));
  await reaches(top, "needs_you", "one of its tasks needs you");
  await top.denyAll();
  await reaches(top, "no_change", "completed");
});

scenario("a thread that waits for a person gives up its place, and one in the queue says why", async (world) => {
  world.settings({ limits: { workingAgents: 1 } });
  const asking = await Thread.start(world, "@@ask Which? @@echo");
  const question = await asking.request("question");
  const hold = gate(world);
  const working = await Thread.start(world, hold.directive);
  await hold.reached();
  const queued = await Thread.start(world, "@@say Late.");
  await world.t3(["restart"]);
  await reaches(queued, "queued", "waiting for a free place");

  await world.t3(["answer", question.id, "Yes"]);
  await asking.wait();
  assertHas(await summaryOf(queued), { state: "queued" });
  hold.open();
  await Promise.all([working.wait(), queued.wait()]);
});

scenario("queued threads wait for a limit that another has met, but a new message tries", async (world) => {
  world.settings({ limits: { workingAgents: 1 } });
  const clock = await serveAt(world);
  const hold = gate(world);
  const first = await Thread.start(world, `${hold.directive} @@limit 3600`);
  await hold.reached();
  const [patient, urged] = [await Thread.start(world, "@@say One."), await Thread.start(world, "@@say Two.")];
  hold.open();
  await reaches(first, "limited", "failed");
  await reaches(urged, "limited", "waiting for its usage limit to lift");
  await reboot(world);
  assert.equal(await urged.ask("@@say Now."), "Now.");
  assertHas(await summaryOf(patient), { state: "limited", status: "queued" });
  clock.advance(HOUR + MINUTE);
  assertHas(await patient.wait(), { reply: "One." });
});

scenario("a thread whose task waits for an answer needs a person", async (world) => {
  const thread = await Thread.start(world, delegating("@@ask Which? | This"));
  await untilEqual(() => listed(thread), "needs_you");
});

scenario("a stop says that it has ended an idle agent, and the work stays done", async (world) => {
  const thread = await Thread.start(world, `@@write a.txt x ${strayProcess}`);
  await thread.wait();
  assert.match((await world.t3(["thread", "stop", thread.id])).stdout, /Ended the idle agent/);
  assert.deepEqual((await world.call("server_status")).agents, []);
  assert.match((await world.t3(["thread", "stop", thread.id])).stdout, /Nothing was running/);
  assert.equal(await listed(thread), "ready");
});

scenario("an automation has succeeded only once its work is over", async (world) => {
  const hold = gate(world);
  const task = await Task.add(world, delegating(hold.directive), "--every", "1h");
  await world.t3(["schedule", "run", task.id]);
  await hold.reached();
  assertHas(await task.read(), { lastRunStatus: "running" });
  hold.open();
  await until("it has succeeded", async () => (await task.read()).lastRunStatus === "succeeded");
});

scenario("the tree shows that a failed task's thread has passed its check since", async (world) => {
  const verify = { command: "test -e fixed", retries: 0 };
  const parent = await Thread.start(world, delegating("@@say Done.", { verify }));
  await parent.wait();
  const [task] = await tasksOf(parent);
  assert.deepEqual([task.status, task.laterRun], ["failed", undefined]);
  await new Thread(world, task.childThreadId).ask("@@write fixed x");
  assert.match((await world.t3(["thread", "tree", parent.id])).stdout, /failed.*; since then completed, check passed/);
});

scenario("a thread that is stopped before its first turn, or in it, is not done", async (world) => {
  world.settings({ limits: { workingAgents: 1 } });
  const hold = gate(world, "hold");
  const working = await Thread.start(world, hold.directive);
  await hold.reached();
  const queued = await Thread.start(world, "@@say Never.");
  await world.call("t3_thread_interrupt", { threadId: queued.id, stop: true });
  assert.equal((await world.call("thread_status", { threadId: queued.id })).state, "failed");

  const threadId = working.id;
  const { runId } = await world.call("t3_thread_send", { threadId, message: "Later.", mode: "queue" });
  await working.stop();
  await world.call("t3_queue", { action: "cancel", threadId, queuedRunId: runId });
  assert.equal((await world.call("thread_status", { threadId })).state, "failed");
});
