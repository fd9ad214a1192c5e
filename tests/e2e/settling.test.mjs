// Threads that settle by themselves after sidebarAutoSettleAfterDays.

import assert from "node:assert/strict";
import { until } from "./harness/processes.mjs";
import { scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const idleMs = 200;
const settleAfter = (world, ms) => world.settings({ sidebarAutoSettleAfterDays: ms && ms / 86_400_000 });
const statusOf = (thread) => thread.world.call("thread_status", { threadId: thread.id });
const untilSettled = (thread) => until("it has settled", async () => (await statusOf(thread)).settled);

function organize(thread, action, more = {}) {
  return thread.world.call("t3_thread_organize", { threadId: thread.id, action, ...more });
}

async function idleThread(world) {
  const launch = { projectPath: world.repo, title: "Idle", modelSelection: { instanceId: "scripted" } };
  return new Thread(world, (await world.call("t3_thread_launch", launch)).threadId);
}

scenario("an idle thread settles, and a message reverses that", async (world) => {
  settleAfter(world, idleMs);
  await world.serve();
  const thread = await Thread.start(world, "@@say done");
  await thread.wait();
  await untilSettled(thread);
  const { settledAt, updatedAt } = await statusOf(thread);
  assert.ok(Date.parse(settledAt) - Date.parse(updatedAt) >= idleMs);

  const held = gate(world);
  await thread.send(held.directive);
  await held.reached();
  assert.equal((await statusOf(thread)).settled, false);
  held.open();
  await untilSettled(thread);
});

scenario("pinned, snoozed, unsettled, working and waiting threads stay", async (world) => {
  await world.serve();
  const [pinned, snoozed, unsettled] = [await idleThread(world), await idleThread(world), await idleThread(world)];
  await organize(pinned, "pin");
  await organize(snoozed, "snooze", { snoozedUntil: new Date(Date.now() + 3_600_000).toISOString() });
  await organize(unsettled, "unsettle");
  const working = await Thread.start(world, "@@say ready @@sleep 600");
  const waiting = await Thread.start(world, "@@ask Really?");
  await working.untilSaid("ready");
  await until("it asks", async () => (await statusOf(waiting)).explanation === "has a question");

  // The longest idle settle first, so the others have been passed over once this one has settled.
  settleAfter(world, idleMs);
  const latest = await idleThread(world);
  await untilSettled(latest);
  const { threads } = await world.call("t3_thread_list", { allProjects: true, settled: true });
  assert.deepEqual(threads.map(({ threadId }) => threadId), [latest.id]);

  await organize(pinned, "unpin");
  await organize(snoozed, "unsnooze");
  await Promise.all([working.stop(), waiting.stop()]);
  await Promise.all([pinned, snoozed, working, waiting].map(untilSettled));
});

scenario("null is never, and a backlog of threads settles at the next start that has a limit", async (world) => {
  settleAfter(world, null);
  await world.serve();
  const count = async (settled) => (await world.call("t3_thread_list", { allProjects: true, settled })).total;
  for (let made = 0; made < 120; ++made) {
    await idleThread(world);
  }
  assert.equal(await count(true), 0);
  await world.t3(["stop"]);
  settleAfter(world, 1);
  await world.serve();
  await until("all have settled", async () => (await count(true)) === 120);
});
