// Every thread command, through Effect's RPC client.

import assert from "node:assert/strict";
import { assertHas } from "./harness/scenario.mjs";
import { gate } from "./harness/threads.mjs";
import { appScenario, modelOf, origin, rejected } from "./protocol/app.mjs";

const later = "2999-01-01T00:00:00.000Z";

/** A thread whose first run waits at a gate. */
async function busyThread(app) {
  const hold = gate(app.world);
  const thread = await app.createThread();
  const run = await thread.send(`${hold.directive} @@say first`, { type: "start_immediately" });
  await hold.reached();
  await app.until("the run is running", () => thread.runs[0].status === "running");
  return { thread, run, hold };
}

appScenario("each command of a thread's life sends its event, and the shell follows", async (app, world) => {
  const thread = await app.createThread({ createdBy: "agent", creationSource: "mobile" });
  assertHas(thread.state.thread, { createdBy: "user", creationSource: "mobile" });
  await thread.send("@@say Done.");
  await thread.finished();
  const visitedAt = new Date().toISOString();
  const place = { branch: "main", worktreePath: world.repo };
  const model = { modelSelection: modelOf("scripted", "scripted-large") };

  // The last column is what the thread then has, where that is not the command's own fields.
  const steps = [
    ["thread.metadata.update", { title: "Renamed 🙂", ...place }, "metadata-updated"],
    ["thread.metadata.update", { title: "Again" }, "metadata-updated", { title: "Again", ...place }],
    ["thread.metadata.update", { branch: null, worktreePath: null }, "metadata-updated"],
    ["thread.runtime-mode.set", { runtimeMode: "auto" }, "runtime-mode-updated"],
    ["thread.interaction-mode.set", { interactionMode: "plan" }, "interaction-mode-updated"],
    ["thread.model-selection.set", model, "model-selection-updated"],
    ["provider.switch", { modelSelection: modelOf("codex") }, "provider-switched", { providerInstanceId: "codex" }],
    ["thread.pin", {}, "pinned", (now) => now.pinnedAt],
    ["thread.unpin", {}, "unpinned", { pinnedAt: undefined }],
    ["thread.snooze", { snoozedUntil: later }, "snoozed"],
    ["thread.unsnooze", { reason: "user" }, "unsnoozed", { snoozedUntil: undefined }],
    ["thread.settle", {}, "settled", (now) => now.settledOverride === "settled" && now.settledAt],
    ["thread.unsettle", { reason: "user" }, "unsettled", { settledOverride: "active", settledAt: null }],
    ["thread.visit", { visitedAt }, "visited", { lastVisitedAt: visitedAt }],
    ["thread.mark-unread", {}, "marked-unread", (now) => !(now.lastVisitedAt >= thread.runs[0].completedAt)],
    ["thread.archive", {}, "archived", (now) => now.archivedAt],
    ["thread.unarchive", {}, "unarchived", { archivedAt: null }],
  ];
  for (const [type, fields, event, expected = fields] of steps) {
    const seen = thread.eventTypes.length;
    await thread.dispatch(type, fields);
    assert.ok(thread.eventTypes.slice(seen).includes(`thread.${event}`), `${type}: ${thread.eventTypes.slice(seen)}`);
    if (typeof expected === "function") {
      assert.ok(expected(thread.state.thread), `${type}: ${JSON.stringify(thread.state.thread)}`);
    } else {
      assertHas(thread.state.thread, expected);
    }
    await app.assertAllCurrent();
    const archived = await app.client.call("orchestration.getArchivedShellSnapshot");
    assert.equal(archived.threads.length, type === "thread.archive" ? 1 : 0);
    assert.equal(app.shell.state.active.size, 1 - archived.threads.length);
  }

  await thread.dispatch("thread.delete");
  assert.equal(thread.eventTypes.at(-1), "thread.deleted");
  await app.assertCurrent(app.shell);
  assert.equal(app.shell.state.active.size, 0);
});

appScenario("a message wakes a settled or snoozed thread", async (app) => {
  const thread = await app.createThread();
  for (const [type, fields] of [["thread.settle", {}], ["thread.snooze", { snoozedUntil: later }]]) {
    await thread.dispatch(type, fields);
    await thread.send("@@say Awake.");
    await thread.finished();
    assertHas(thread.state.thread, { settledAt: null, snoozedUntil: undefined });
  }
});

appScenario("queued messages are edited, reordered and cancelled", async (app) => {
  const { thread, hold } = await busyThread(app);
  const a = await thread.send("@@say a", { type: "start_immediately" });
  const [b, c, d] = [await thread.send("@@say b"), await thread.send("@@say c"), await thread.send("@@say d")];
  assert.deepEqual([a, b, c, d].map((run) => run.status === "queued" && run.queuePosition), [1, 2, 3, 4]);

  await thread.dispatch("queued-run.edit", { runId: b.id, text: "@@say edited" });
  assert.equal(thread.state.messages.get(b.userMessageId).text, "@@say edited");
  await thread.dispatch("queued-run.reorder", { runId: d.id, beforeRunId: b.id });
  await thread.dispatch("queued-run.reorder", { runId: a.id, beforeRunId: null });
  await thread.dispatch("queued-run.cancel", { runId: c.id });
  await app.assertAllCurrent();
  const queue = thread.runs.filter((run) => run.status === "queued").sort((x, y) => x.queuePosition - y.queuePosition);
  assert.deepEqual(queue.map((run) => run.id), [d.id, b.id, a.id]);

  hold.open();
  assert.deepEqual(await thread.finished(), ["completed", "completed", "completed", "cancelled", "completed"]);
  assert.deepEqual(thread.replies, ["first", "d", "edited", "a"]);
  await assert.rejects(thread.dispatch("queued-run.edit", { runId: b.id, text: "Too late." }), rejected);
});

appScenario("an interrupt can hold the queue, which is then started or resumed", async (app) => {
  const { thread, run } = await busyThread(app);
  await thread.send("@@say a");
  const b = await thread.send("@@say b");
  await thread.dispatch("run.interrupt", { runId: run.id, reason: "", holdQueue: true });
  await app.until("the run is interrupted", () => thread.runs[0].status === "interrupted");
  await app.assertAllCurrent();
  assert.deepEqual(thread.runs.slice(1).map((each) => each.queueHeld), [true, true]);

  await thread.dispatch("queued-run.start", { runId: b.id });
  await app.until("it has run", () => thread.runs[2].status === "completed");
  await app.dispatch({ type: "queue.resume", threadId: thread.id });
  assert.deepEqual(await thread.finished(), ["interrupted", "completed", "completed"]);
  assert.deepEqual(thread.replies, ["b", "a"]);
});

appScenario("an interrupt lets the queue go on, and a stop ends a run with its request", async (app) => {
  const { thread, run } = await busyThread(app);
  await thread.send("@@ask Go on?");
  await thread.dispatch("run.interrupt", { runId: run.id });
  const { request } = await thread.asked();
  await thread.dispatch("thread.stop", { reason: "Enough." });
  assert.deepEqual(await thread.finished(), ["interrupted", "interrupted"]);
  assert.equal(thread.items("run_interrupt_result").length, 2);
  assert.match(thread.state.runtimeRequests.get(request.id).status, /cancelled|expired/);
});

appScenario("a restart is a new attempt of the same run, and needs a busy thread", async (app) => {
  const { thread, run } = await busyThread(app);
  const restart = { type: "restart_active", targetRunId: run.id };
  await thread.send("@@say restarted", restart);
  assert.deepEqual(await thread.finished(), ["completed"]);
  assert.deepEqual(thread.replies, ["restarted"]);
  const attempt = thread.state.attempts.get(thread.runs[0].activeAttemptId);
  assertHas(attempt, { attemptOrdinal: 2, reason: "steering_restart" });

  await assert.rejects(thread.send("@@say No.", restart), rejected);
  await assert.rejects(thread.send("@@say No.", { type: "steer_active", targetRunId: "no-such-run" }), rejected);
});

appScenario("with a provider that cannot steer, an automatic delivery is queued", async (app) => {
  const { thread, hold } = await busyThread(app);
  const run = await thread.send("@@say second", { type: "start_immediately" }, { deliveryIntent: "auto" });
  assert.equal(run.status, "queued");
  hold.open();
  await thread.finished();
  assert.deepEqual(thread.replies, ["first", "second"]);
});

appScenario("a command id acts once, stays rejected, and belongs to one thread", async (app, world) => {
  const [thread, other] = [await app.createThread(), await app.createThread()];
  const pin = { type: "thread.pin", commandId: "pin", threadId: thread.id };
  const pinned = await app.dispatch(pin);
  await thread.dispatch("thread.unpin");
  assert.deepEqual(await app.dispatch(pin), pinned);
  await assert.rejects(app.dispatch({ ...pin, threadId: other.id }), { ...rejected, commandId: "pin" });

  const fields = { ...origin, messageId: "m", text: "@@say Once.", attachments: [] };
  const dispatchMode = { type: "start_immediately" };
  const message = { type: "message.dispatch", threadId: thread.id, dispatchMode, ...fields };
  const sendOnce = () => app.dispatch({ ...message, commandId: "send" });
  const [sent, again] = await Promise.all([sendOnce(), sendOnce()]);
  assert.deepEqual(again, sent);
  await thread.finished();

  await other.dispatch("thread.archive");
  const early = { ...message, commandId: "early", threadId: other.id, messageId: "n" };
  await assert.rejects(app.dispatch(early), rejected);
  await other.dispatch("thread.unarchive");
  await assert.rejects(app.dispatch(early), rejected);
  await app.assertAllCurrent();
  assert.deepEqual([thread.state.thread.pinnedAt, thread.replies, other.runs], [undefined, ["Once."], []]);

  await app.disconnect();
  await world.killDaemon();
  await world.serve();
  await app.connect();
  assert.deepEqual(await sendOnce(), sent);
  await assert.rejects(app.dispatch(early), rejected);
});

appScenario("merging back, and checkpoints and diffs that do not exist, give their declared errors", async (app) => {
  const { id: threadId } = await app.createThread();
  const pair = { ...origin, sourceThreadId: threadId, targetThreadId: "new", sourcePoint: { type: "latest_stable" } };
  for (const command of [
    { type: "checkpoint.rollback", threadId, scopeId: "scope", checkpointId: "checkpoint" },
    { type: "thread.merge_back", ...pair },
  ]) {
    await assert.rejects(app.dispatch(command), { ...rejected, commandType: command.type });
  }
  for (const method of ["TurnDiff", "FullThreadDiff"]) {
    const diff = app.client.call(`orchestration.get${method}`, { threadId, fromTurnCount: 0, toTurnCount: 1 });
    await assert.rejects(diff, { _tag: `OrchestrationGet${method}Error` });
  }
});

appScenario("a fork has the history up to its run, and leaves the source alone", async (app) => {
  const source = await app.createThread();
  const first = await source.send("apricot @@say one");
  await source.send("banana @@say two");
  await source.finished();

  const fork = (targetThreadId, sourcePoint) =>
    app.dispatch({ type: "thread.fork", ...origin, sourceThreadId: source.id, targetThreadId, sourcePoint });
  await assert.rejects(fork("never", { type: "run", runId: "none" }), rejected);
  await fork("copy", { type: "run", runId: first.id });
  const copy = await app.followThread("copy");
  assertHas(copy.state.thread, { forkedFrom: { type: "run", threadId: source.id, runId: first.id } });
  assert.deepEqual(copy.replies, ["one"]);

  await copy.send("@@say three");
  await copy.finished();
  assert.deepEqual(copy.replies, ["one", "three"]);
  assert.deepEqual(source.replies, ["one", "two"]);
});

appScenario("attachments, subagents and a turn that the agent starts are decoded", async (app, world) => {
  const attachment = await world.call("attachment_upload", { name: "../note.txt", dataBase64: "aGk=" });
  assertHas(attachment, { type: "file", name: "note.txt", sizeBytes: 2 });
  const thread = await app.createThread();
  const queued = { type: "queue_after_active" };
  await assert.rejects(thread.send("Hi.", queued, { attachments: [{ ...attachment, id: "../x" }] }), rejected);

  await thread.send("@@subagent Found. @@background 0 Late. @@say Early.\n", queued, { attachments: [attachment] });
  await app.until("the agent's own turn ends", () => thread.runs[1]?.status === "completed");
  assert.deepEqual(thread.replies, ["Early.", "Late."]);
  assert.deepEqual(thread.items()[0].attachments, [attachment]);
  assertHas(thread.items().find((item) => item.type === "subagent"), { status: "completed", result: "Found." });
});

appScenario("a deliveryIntent of restart restarts a running turn, and starts an idle thread", async (app) => {
  const { thread } = await busyThread(app);
  const restart = (text) => thread.send(text, { type: "start_immediately" }, { deliveryIntent: "restart" });
  await restart("@@say second");
  assert.deepEqual(await thread.finished(), ["completed"]);
  await restart("@@say third");
  assert.deepEqual(await thread.finished(), ["completed", "completed"]);
  assert.deepEqual(thread.replies, ["second", "third"]);
});
