// Checkpoints, diffs, reverts and setup, as a client of the protocol sees them.

import assert from "node:assert/strict";
import { assertHas } from "./harness/scenario.mjs";
import { gate } from "./harness/threads.mjs";
import { setUpWith } from "./harness/workspaces.mjs";
import { appScenario, origin, rejected } from "./protocol/app.mjs";

const checkpointOf = (thread, turn) =>
  [...thread.state.checkpoints.values()].find(({ appRunOrdinal }) => appRunOrdinal === turn);

async function twoTurns(app) {
  const thread = await app.createThread();
  await thread.send("@@write a.txt one @@say one");
  await thread.send("@@write b.txt two @@say two");
  await thread.finished();
  return thread;
}

appScenario("a run ends with its checkpoint, and the diffs go by turn count", async (app, world) => {
  const thread = await twoTurns(app);
  const checkpoint = checkpointOf(thread, 2);
  const files = [{ path: "b.txt", kind: "added", additions: 1, deletions: 0 }];
  assertHas(checkpoint, { id: thread.runs[1].checkpointId, runId: thread.runs[1].id, status: "ready", files });
  assertHas(thread.state.checkpointScopes.get(checkpoint.scopeId), { cwd: world.repo });
  assertHas(thread.items("checkpoint")[1], { checkpointId: checkpoint.id, scopeId: checkpoint.scopeId, files });
  assert.equal(world.git(world.repo, "show", `${checkpoint.ref}:b.txt`), "two");

  const diff = (method, turns) => app.client.call(`orchestration.${method}`, { threadId: thread.id, ...turns });
  const added = async (...args) => (await diff(...args)).diff.match(/^\+\w+/gm) ?? [];
  assert.deepEqual(await added("getTurnDiff", { fromTurnCount: 1, toTurnCount: 2 }), ["+two"]);
  assert.deepEqual(await added("getTurnDiff", { fromTurnCount: 0, toTurnCount: 2 }), ["+one", "+two"]);
  assert.deepEqual(await added("getTurnDiff", { fromTurnCount: 1, toTurnCount: 1 }), []);
  assert.deepEqual(await added("getFullThreadDiff", { toTurnCount: 1 }), ["+one"]);
  assertHas(await diff("getFullThreadDiff", { toTurnCount: 2 }), { fromTurnCount: 0, toTurnCount: 2 });
  for (const [fromTurnCount, toTurnCount] of [[2, 1], [0, 3]]) {
    const refused = diff("getTurnDiff", { fromTurnCount, toTurnCount });
    await assert.rejects(refused, { _tag: "OrchestrationGetTurnDiffError" });
  }
});

appScenario("a rollback and its undo reach those who follow, and those who come back", async (app, world) => {
  const thread = await twoTurns(app);
  const { id: checkpointId, scopeId } = checkpointOf(thread, 1);
  const afterSequence = thread.cursor;
  await assert.rejects(thread.dispatch("checkpoint.rollback", { scopeId, checkpointId: "none" }), rejected);
  await thread.dispatch("checkpoint.rollback", { scopeId, checkpointId });
  await app.assertAllCurrent();
  assert.deepEqual(thread.runs.map(({ status }) => status), ["completed", "rolled_back"]);
  assert.deepEqual([thread.replies, thread.shell.latestVisibleMessage.text], [["one"], "one"]);
  assert.equal(world.git(world.repo, "status", "--porcelain"), "?? a.txt");
  const [resumed] = await app.client.take(thread.method, { threadId: thread.id, afterSequence }, 1);
  assert.equal(resumed.kind, "snapshot");

  await world.t3(["thread", "revert", thread.id, "--undo"]);
  await app.assertAllCurrent();
  assert.deepEqual(thread.replies, ["one", "two"]);

  await thread.dispatch("checkpoint.rollback", { scopeId, checkpointId, restoreFiles: false });
  await thread.send("@@say three");
  assert.deepEqual(await thread.finished(), ["completed", "rolled_back", "completed"]);
  assert.deepEqual([thread.replies, world.read("repo/b.txt")], [["one", "three"], "two\n"]);
});

appScenario("a fork can start from a checkpoint", async (app) => {
  const source = await twoTurns(app);
  const sourcePoint = { type: "checkpoint", checkpointId: checkpointOf(source, 1).id };
  const pair = { sourceThreadId: source.id, targetThreadId: "copy" };
  await app.dispatch({ type: "thread.fork", ...origin, ...pair, sourcePoint });
  assert.deepEqual((await app.followThread("copy")).replies, ["one"]);
});

appScenario("a setup is an item of a preparing run, and a failed one is retried", async (app, world) => {
  const hold = gate(world);
  setUpWith(world, { Install: `echo working; ${hold.command}; test -e ~/fixed` });
  const thread = await app.launch("@@say Ready.", { workspaceStrategy: { type: "worktree", baseRef: "main" } });
  const item = await app.until("the setup is shown", () => thread.items("command_execution")[0]);
  assertHas(item, { title: "Setup: Install", status: "running", runId: thread.runs[0].id });
  assert.equal(thread.runs[0].status, "preparing");
  hold.open();
  assert.deepEqual(await thread.finished(), ["failed"]);
  assert.equal(thread.items("error")[0].failure.code, "workspace_preparation_failed");
  const whole = await app.client.call("orchestration.getTurnItem", { threadId: thread.id, itemId: item.id });
  assertHas(whole.item, { output: "working\n", exitCode: 1 });

  world.write("fixed", "");
  await thread.dispatch("prepared-run.retry", { runId: thread.runs[0].id });
  assert.deepEqual([await thread.finished(), thread.replies], [["failed", "completed"], ["Ready."]]);
});
