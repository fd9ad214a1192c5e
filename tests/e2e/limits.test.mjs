// Usage limits on an injected clock: snoozing, resuming at the reset, and moving to another provider.

import assert from "node:assert/strict";
import { DAY, HOUR, MINUTE } from "./harness/clock.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller } from "./harness/tasks.mjs";
import { scripted, Thread } from "./harness/threads.mjs";
import { idleThread, reboot, serveAt, Task, untilEqual } from "./harness/unattended.mjs";

const limitedOnce = (seconds = 3600) => `@@limit ${seconds} @@on has lifted @@say Resumed.`;
const resuming = { autoResumeLimitedThreads: true };

const summaryOf = (thread) => thread.world.call("thread_status", { threadId: thread.id });
const shellOf = async (thread) => (await thread.show()).thread;
const reaches = (thread, ...statuses) => untilEqual(() => thread.statuses(), statuses);
const choose = (thread, ...flags) => thread.world.json(["thread", "limit", thread.id.slice(0, 8), ...flags]);

async function limited(world, script = limitedOnce()) {
  const thread = await Thread.start(world, script);
  await thread.wait(1);
  return thread;
}

/** Resumes go in the order of their times, so after this one all that were due have had theirs. */
async function passResets(world, clock, milliseconds = 2 * HOUR) {
  const last = await limited(world, limitedOnce(milliseconds / 1000));
  await choose(last, "--resume");
  clock.advance(milliseconds + MINUTE);
  await reaches(last, "failed", "completed");
}

scenario("a limit fails the run with its reset, and nothing is automatic until someone says so", async (world) => {
  const clock = await serveAt(world);
  const waited = await world.t3(["thread", "start", ".", limitedOnce(), ...scripted, "--wait", "--json"], { exit: 1 });
  const { threadId, runId, failure } = JSON.parse(waited.stdout);
  const thread = new Thread(world, threadId);
  assertHas(failure, { class: "usage_limit", code: "usage_limit" });
  const hint = /resets at 2031-01-06T09:0\S+ It does not resume by itself\.\n +Resume: +t3 thread limit \w+ --resume/;
  assert.match(waited.stderr, hint);
  assert.match((await world.t3(["inbox"])).stdout, hint);
  assertHas(await choose(thread), { limitRecovery: null });
  await passResets(world, clock);
  assert.deepEqual(await thread.statuses(), ["failed"]);

  const { resetAt } = (await thread.inbox())[0];
  assertHas(await choose(thread, "--resume"), { limitRecovery: { runId, resetAt, autoResume: true, snooze: false } });
  await reaches(thread, "failed", "completed");
  const message = (await thread.read()).items.findLast(({ type }) => type === "user_message");
  assertHas(message, { creationSource: "server" });
  assertHas(await summaryOf(thread), { limitRecovery: null });
  await assertRefused(world, ["thread", "limit", thread.id, "--resume"], /did not end at a usage limit/);
});

scenario("one resume, across restarts before and after the reset", async (world) => {
  world.settings(resuming);
  const clock = await serveAt(world);
  const thread = await limited(world, "@@say Apple. @@limit @@on has lifted @@seen Apple");
  assert.match((await world.t3(["inbox"])).stdout, /It resumes then\.\n +Cancel: +t3 thread limit \w+ --no-resume/);
  await reboot(world);
  await world.t3(["stop"]);
  clock.advance(HOUR + MINUTE);
  await world.serve();
  await reaches(thread, "failed", "completed");
  await reboot(world);
  await passResets(world, clock);
  assert.deepEqual(await thread.said("assistant"), ["Apple.", "SEEN"]);
});

scenario("a resume is cancelled by saying so, or by a stop, a message, archiving or settling", async (world) => {
  world.settings(resuming);
  const clock = await serveAt(world);
  const cases = [];
  for (const [words, statuses] of [
    [["limit", "--no-resume"], ["failed"]],
    [["stop"], ["failed"]],
    [["archive"], ["failed"]],
    [["settle"], ["failed"]],
    [["send", "@@say Mine.", "--wait"], ["failed", "completed"]],
  ]) {
    const thread = await limited(world);
    await world.t3(["thread", words[0], thread.id, ...words.slice(1)]);
    cases.push([words[0], thread, statuses]);
  }
  await reboot(world);
  await passResets(world, clock);
  for (const [name, thread, statuses] of cases) {
    assert.deepEqual(await thread.statuses(), statuses, name);
  }
});

scenario("threads with one reset resume apart", async (world) => {
  world.settings(resuming);
  const clock = await serveAt(world);
  const threads = [await limited(world), await limited(world), await limited(world)];
  clock.advance(2 * HOUR);
  const starts = [];
  for (const thread of threads) {
    await reaches(thread, "failed", "completed");
    starts.push(Math.max(...(await thread.read()).recentRuns.map(({ requestedAt }) => Date.parse(requestedAt))));
  }
  assert.ok(Math.max(...starts) - Math.min(...starts) >= 2000, `${starts}`);
});

scenario("a snooze hides the thread until the reset, and a longer one puts the resume off", async (world) => {
  world.settings({ snoozeLimitedThreads: true });
  const clock = await serveAt(world);
  const [hidden, woken, later] = [await limited(world), await limited(world), await limited(world)];
  const { limitRecovery } = await summaryOf(hidden);
  assertHas(limitRecovery, { snooze: true, autoResume: false });
  assert.deepEqual(await world.json(["inbox"]), []);
  await choose(woken, "--no-snooze");
  assert.equal((await woken.inbox()).length, 1);
  await choose(later, "--resume");
  await world.t3(["thread", "snooze", later.id, "5h"]);

  await passResets(world, clock);
  assertHas((await hidden.inbox())[0], { kind: "limited" });
  assert.deepEqual([await hidden.statuses(), await later.statuses()], [["failed"], ["failed"]]);
  clock.advance(3 * HOUR);
  await reaches(later, "failed", "completed");
});

scenario("work goes on in a snoozed thread, and a request, an error or a message ends the snooze", async (world) => {
  await serveAt(world);
  for (const [then, exit, stays] of [["@@say Done.", 0, true], ["@@ask Which?", 2], ["@@error", 1]]) {
    const caller = await Caller.start(world, { then });
    await world.t3(["thread", "snooze", caller.id, "5h"]);
    await caller.finish(exit);
    assert.equal((await caller.inbox()).length, stays ? 0 : 1, then);
    if (stays) {
      await caller.ask("@@say Again.");
      assert.equal((await caller.inbox()).length, 1);
    }
  }
});

scenario("a reset that is not after the failure, or is over a day old, arms nothing", async (world) => {
  const clock = await serveAt(world);
  const stale = await limited(world);
  await world.t3(["stop"]);
  clock.advance(DAY + 2 * HOUR);
  world.settings(resuming);
  await world.serve();
  const looping = await limited(world, limitedOnce(0));
  await passResets(world, clock);
  for (const thread of [stale, looping]) {
    assert.deepEqual(await thread.statuses(), ["failed"]);
    await assertRefused(world, ["thread", "limit", thread.id, "--resume"], /Send it a message/);
  }
});

scenario("the setting also arms a thread that was limited before it was on", async (world) => {
  const clock = await serveAt(world);
  const thread = await limited(world);
  world.settings(resuming);
  await until("it is armed", async () => (await summaryOf(thread)).limitRecovery?.autoResume);
  clock.advance(2 * HOUR);
  await reaches(thread, "failed", "completed");
});

scenario("five resumes in a row that meet the limit at once are the last, and the thread says why", async (world) => {
  world.settings(resuming);
  const clock = await serveAt(world);
  const thread = await limited(world, "@@limit @@on has lifted @@limit");
  for (let runs = 2; runs <= 6; ++runs) {
    clock.advance(2 * HOUR);
    await reaches(thread, ...Array(runs).fill("failed"));
  }
  await passResets(world, clock);
  assert.equal((await thread.statuses()).length, 6);
  assert.ok((await thread.items()).some(({ text }) => /after each of 5 resumes/.test(text)));
});

scenario("--resume starts a daemon, since nothing resumes without one", async (world) => {
  const clock = await serveAt(world);
  const thread = await limited(world);
  await world.t3(["stop"]);
  await choose(thread, "--snooze");
  assert.equal(world.runtime, null);
  await choose(thread, "--resume");
  clock.advance(2 * HOUR);
  await reaches(thread, "failed", "completed");
});

scenario("a delegated task and a scheduled run stay open until their thread has resumed", async (world) => {
  world.settings(resuming);
  const clock = await serveAt(world);
  const parent = await Caller.start(world);
  const delegated = await parent.delegate(limitedOnce());
  const task = await Task.add(world, limitedOnce(), "--every", "7d");
  await reaches(task.threadOf(await task.runNow()), "failed");
  await reaches(parent.child(delegated), "failed");
  assert.notEqual((await parent.status(delegated)).workState, "result_available");
  await task.reaches("running");

  clock.advance(2 * HOUR);
  assertHas(await parent.ended(delegated), { status: "completed", summary: "Resumed." });
  await task.reaches("completed");
  await parent.finish();
});

scenario("cancelling the resume of a delegated task gives its parent the failure", async (world) => {
  world.settings(resuming);
  await serveAt(world);
  const parent = await Caller.start(world);
  const delegated = await parent.delegate(limitedOnce());
  await reaches(parent.child(delegated), "failed");
  await parent.tool("thread_limit_recovery", { threadId: delegated.childThreadId, autoResume: false });
  assertHas((await parent.ended(delegated)).failure, { code: "usage_limit" });
  await parent.finish();
});

function withSpares(...ids) {
  return {
    providerInstances: Object.fromEntries(ids.map((id) => [id, { driver: "scripted" }])),
    limitFallbacks: ids.map((instanceId) => ({ instanceId, model: "scripted-large" })),
  };
}

scenario("limitFallbacks moves the run to the next provider with allowance, with a visible handoff", async (world) => {
  world.settings(withSpares("spent", "spare"));
  await serveAt(world);
  await (await Thread.start(world, "@@window 100", ["--provider", "spent"])).wait();
  const thread = await idleThread(world, "@@say Apple.");
  const { status } = await thread.send("@@limit", "--wait");
  assert.equal(status, "completed");
  assert.deepEqual(await thread.statuses(), ["completed", "completed"]);
  assertHas(await shellOf(thread), { providerInstanceId: "spare", model: "scripted-large" });
  assert.ok((await thread.items()).some(({ text }) => /scripted has reached .*moves to spare/.test(text)));
  await thread.assertHandoff(true);
  assert.equal(await thread.ask("@@seen Apple"), "SEEN");
});

scenario("with every fallback spent, the run fails as limited", async (world) => {
  world.settings(withSpares("spare"));
  await serveAt(world);
  await (await Thread.start(world, "@@limit", ["--provider", "spare"])).wait(1);
  const thread = await limited(world);
  assertHas(await shellOf(thread), { providerInstanceId: "scripted" });
  assertHas((await thread.inbox())[0], { kind: "limited" });
});
