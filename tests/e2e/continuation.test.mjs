// Turns that a reboot or a stop cuts off, and the runs that go on with them.

import assert from "node:assert/strict";
import { isAlive, kill, parentOf, until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { Caller, delegating, inMode, mcp, resultsToldTo, tasksOf, wakesOf } from "./harness/tasks.mjs";
import { gate, scripted, strayProcess, Thread } from "./harness/threads.mjs";
import { cutPower, idleThread, reboot, untilEqual } from "./harness/unattended.mjs";

const cutOff = (then = "@@say Done.") => `@@say Busy. @@sleep 600 @@on restart ${then}`;
const reaches = (thread, ...statuses) => untilEqual(() => thread.statuses(), statuses);

async function busy(world, script = cutOff()) {
  const thread = await Thread.start(world, script);
  await thread.untilSaid("Busy.");
  return thread;
}

/** `thread start --follow`, once its agent is at work. */
async function following(world, script = cutOff()) {
  const waiter = world.launch(["thread", "start", ".", script, ...scripted, "--follow", "--json"]);
  await until("the turn shows", () => waiter.stderr.includes("Busy."));
  return waiter;
}

scenario("after a reboot a new run resumes the session, ahead of the queue, with a new token", async (world) => {
  await world.serve();
  const caller = await Caller.start(world, { holding: "@@sleep 600", then: "@@on restart @@seen Holding" });
  await caller.send("@@say Queued.");
  await reboot(world);
  await reaches(caller, "interrupted", "completed", "completed");
  assert.deepEqual(await caller.said("assistant"), ["Holding.", "SEEN", "Queued."]);
  const { items } = await caller.read();
  assertHas(items.find(({ text }) => /restart cut off/.test(text)), { type: "user_message", creationSource: "server" });
  assert.ok(!items.some(({ text }) => /is given the latest messages/.test(text)));
  assert.equal((await fetch(...caller.requestFor("tools/list", {}))).status, 401);

  await reboot(world);
  await caller.ask("@@say Later.");
  assert.equal((await caller.statuses()).length, 4);
});

scenario("an agent that has lost only its keeper is gone before the next one starts", async (world) => {
  await world.serve();
  const hold = gate(world);
  const thread = await busy(world, `${strayProcess} ${cutOff(hold.directive)}`);
  const agent = await thread.agentPid();
  await world.killDaemon();
  await kill(parentOf(agent));
  await world.serve();
  await hold.reached();
  assert.ok(!isAlive(agent));
  hold.open();
  await thread.wait();
});

for (const [name, restart] of [
  ["a reboot", (world, waiter) => reboot(world, waiter.pid)],
  ["a stop and a start", (world) => world.t3(["stop"]).then(() => world.serve())],
]) {
  scenario(`a waiting command follows its run through ${name}`, async (world) => {
    await world.serve();
    const waiter = await following(world);
    await restart(world, waiter);
    assert.equal((await waiter.done).code, 0, `${waiter}`);
    assertHas(JSON.parse(waiter.stdout), { status: "completed", reply: "Done." });
    assert.deepEqual(waiter.stderr.match(/Busy\.|Done\./g), ["Busy.", "Done."]);
  });
}

scenario("a waiting command does not undo a stop, and says how to go on", async (world) => {
  await world.serve();
  const waiter = await following(world);
  await world.t3(["stop"]);
  assert.equal((await waiter.done).code, 1, `${waiter}`);
  assert.match(waiter.stderr, /The daemon was stopped\. The turn goes on when it starts again/);
  assert.equal(world.runtime, null);
  const { threadId, status } = JSON.parse(waiter.stdout);
  assert.equal(status, "interrupted");
  await world.serve();
  assertHas(await new Thread(world, threadId).wait(), { status: "completed", reply: "Done." });
});

scenario("one turn is continued three times in a row, and then needs a message", async (world) => {
  await world.serve();
  const again = "@@shell echo >> ~/begun @@say Busy. @@sleep 600";
  const thread = await Thread.start(world, `${again} @@on restart ${again}`);
  const rebootAt = async (turns) => {
    await until("it is at work", async () => (await thread.said("assistant")).length === turns);
    await reboot(world);
  };
  for (const turns of [1, 2, 3, 4]) {
    await rebootAt(turns);
  }
  assert.match((await thread.wait(1)).error, /3 times.*Send a message/);
  assert.deepEqual(await thread.statuses(), ["interrupted", "interrupted", "interrupted", "failed"]);
  assertHas((await thread.inbox())[0], { kind: "failed" });

  await thread.send(cutOff());
  await rebootAt(5);
  assertHas(await thread.wait(), { reply: "Done." });
});

scenario("threads that are snoozed, stopped or waiting for a person are left alone", async (world) => {
  await world.serve();
  const snoozed = await busy(world);
  await world.t3(["thread", "snooze", snoozed.id, "5h"]);
  const stopped = await busy(world);
  await stopped.stop();
  const waiting = [];
  for (const script of ["@@shell true", "@@ask Which?", mcp("request_secret", { label: "Key", reason: "To sign." })]) {
    waiting.push(await Thread.start(world, `${script} @@on restart @@say Done.`, inMode("approval-required")));
    await waiting.at(-1).wait(2);
  }
  const witness = await busy(world);
  await reboot(world);
  await reaches(witness, "interrupted", "completed");
  for (const thread of [snoozed, stopped, ...waiting]) {
    await thread.wait(1);
    assert.equal((await thread.statuses()).length, 1);
  }
  assert.deepEqual((await world.json(["inbox"])).filter(({ kind }) => ["approval", "question"].includes(kind)), []);
});

scenario("a thread that is stopped or archived while no daemon runs is not continued by the next", async (world) => {
  await world.serve();
  const [stopped, archived, witness] = [await busy(world), await busy(world), await busy(world)];
  await world.t3(["stop"]);
  await world.t3(["thread", "stop", stopped.id, "--no-start"]);
  await world.t3(["thread", "archive", archived.id, "--no-start"]);
  await world.serve();
  await reaches(witness, "interrupted", "completed");
  assert.deepEqual([await stopped.statuses(), await archived.statuses()], [["interrupted"], ["interrupted"]]);
});

scenario("with the setting off, the run ends with its cause", async (world) => {
  world.settings({ continueThreadsAfterServerUpdate: false });
  await world.serve();
  const thread = await busy(world);
  await reboot(world);
  assertHas((await thread.wait(1)).failure, { code: "agent_lost" });
  assert.equal(await thread.ask("@@say Again."), "Again.");
  assert.equal((await thread.statuses()).length, 2);
});

scenario("a thread that waited for its background work is woken, and told that it was lost", async (world) => {
  await world.serve();
  const thread = await Thread.start(world, "@@background 600 Never. @@say Waiting. @@on lost @@say Heard.");
  await reaches(thread, "completed");
  await reboot(world);
  await thread.untilSaid("Heard.");
  assertHas(await thread.wait(), { reply: "Heard." });
});

scenario("three children in mid-turn go on, and their parent hears only the final results", async (world) => {
  await world.serve();
  const briefs = ["A", "B", "C"].map((name) => delegating(cutOff(`@@say Result ${name}.`), { title: name }));
  const parent = await Thread.start(world, `${briefs.join(" ")} @@say Delegated.`);
  await reaches(parent, "completed");
  const tasks = await tasksOf(parent);
  for (const { childThreadId } of tasks) {
    await new Thread(world, childThreadId).untilSaid("Busy.");
  }
  await reboot(world);
  await parent.wait();
  assert.deepEqual(await resultsToldTo(parent), tasks.map(({ taskId }) => taskId).sort());
  const told = (await wakesOf(parent)).join().match(/Result \w|interrupted|vanished/g);
  assert.deepEqual(told.sort(), ["Result A", "Result B", "Result C"]);
});

scenario("a message whose fate a reboot hid is not sent again", async (world) => {
  await world.serve();
  const thread = await idleThread(world);
  // The keeper cannot pass it on, so nobody knows whether the agent had it.
  process.kill(parentOf(await thread.agentPid()), "SIGSTOP");
  await thread.send("@@shell echo >> ~/ran");
  await reaches(thread, "completed", "running");
  await cutPower(world);
  await world.serve();
  assertHas((await thread.wait(1)).failure, { code: "delivery_uncertain" });
  assert.equal(world.read("ran"), "");
});
