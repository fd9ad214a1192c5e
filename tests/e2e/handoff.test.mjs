// Moving a thread into a worktree.

import assert from "node:assert/strict";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, scripted } from "./harness/threads.mjs";
import { filesIn, refsIn, setUpWith, WorkingThread } from "./harness/workspaces.mjs";

const statusOf = (thread) => thread.world.call("t3_worktree_status", { threadId: thread.id });

scenario("an idle thread moves with its conversation, and uncommitted edits stay behind", async (world) => {
  setUpWith(world, { Install: "pwd >> ~/setups" });
  world.git(world.repo, "switch", "--create", "topic");
  world.commit(world.repo, "topic.txt");
  const thread = await WorkingThread.start(world, "apricot @@write left.txt x", scripted);
  assertHas(await statusOf(thread), { attached: false, worktreePath: null, projectWorkspaceRoot: world.repo });
  await world.t3(["stop"]);

  const moved = await thread.do("worktree handoff", "--branch", "moved", "--message", "@@write a.txt x @@seen apricot");
  assertHas(moved, { branch: "moved", baseRef: "topic", startedFromOrigin: false });
  assert.deepEqual([moved.setupScript.status, moved.continuation.status], ["started", "scheduled"]);
  const { reply, workspace } = await thread.wait();
  assert.deepEqual([reply, workspace.path], ["SEEN", moved.worktreePath]);
  assert.equal(world.read("setups"), `${moved.worktreePath}\n`);
  assertHas(await statusOf(thread), { attached: true, worktreePath: moved.worktreePath, branch: "moved" });
  assert.deepEqual(Object.keys(filesIn(moved.worktreePath)), ["README.md", "a.txt", "topic.txt"]);
  assert.equal(world.git(world.repo, "status", "--porcelain", "--branch"), "## topic\n?? left.txt");
  assert.deepEqual(await thread.changes("--turn", "2"), ["added a.txt +1 -0"]);
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0"]);

  const again = await world.post("t3_worktree_handoff", { threadId: thread.id, branch: "again" });
  assert.equal(again.body.code, "already_in_worktree");
  await world.launch(["thread", "revert", thread.id, "--to-turn", "0"]).done;
  assert.equal(world.read("repo/left.txt"), "x\n");
});

scenario("a running turn is interrupted, and goes on in the worktree before what was queued", async (world) => {
  setUpWith(world, { Install: "exit 1" });
  const thread = await WorkingThread.start(world, "hi", scripted);
  const hold = gate(world);
  await thread.send(`apricot ${hold.directive} @@write late.txt x`);
  await hold.reached();
  await thread.send("@@write queued.txt x @@seen apricot");

  const { stdout } = await world.t3(["worktree", "handoff", thread.id, "--no-setup"]);
  const [, folder] = stdout.match(/^Moved to worktree (.*) on branch t3\/\S+, from main\.\n$/);
  const isOver = (status) => ["completed", "interrupted", "failed"].includes(status);
  await until("every run has ended", async () => (await thread.statuses()).every(isOver));
  assert.equal((await thread.said("assistant")).at(-1), "SEEN");
  assert.deepEqual(Object.keys(filesIn(folder)), ["README.md", "queued.txt"]);
  assert.equal(world.git(world.repo, "status", "--porcelain"), "");
});

scenario("a handoff with no message makes the worktree, and starts no turn", async (world) => {
  const first = world.git(world.repo, "rev-parse", "HEAD");
  world.commit(world.repo, "second.txt");
  const thread = await WorkingThread.start(world, "hi", scripted);
  const { worktreePath, setupScript, continuation } = await thread.do("worktree handoff", "--base", first);
  assert.deepEqual([setupScript.status, continuation.status], ["no-script", "skipped"]);
  await until("the worktree is ready", async () => (await thread.listed()).state === "ready");
  assert.equal(world.git(worktreePath, "rev-parse", "HEAD"), first);
  assert.deepEqual(await thread.statuses(), ["completed"]);
  assert.equal(await thread.ask("@@shell pwd"), `RESULT: ${worktreePath}\n`);
});

scenario("a bad ref or a taken branch makes nothing, and leaves the turn running", async (world) => {
  const thread = await WorkingThread.start(world, "hi", scripted);
  const hold = gate(world);
  await thread.send(`${hold.directive} @@shell pwd`);
  await hold.reached();
  for (const [flags, pattern] of [
    [["--base", "nowhere"], /nowhere/], [["--branch", "main"], /main.*exists/], [["--branch", "a..b"], /a\.\.b/],
  ]) {
    await assertRefused(world, ["worktree", "handoff", thread.id, ...flags], pattern);
  }
  assert.deepEqual([refsIn(world, "refs/heads/"), await world.json(["worktree", "list"])], [["refs/heads/main"], []]);
  hold.open();
  assert.equal((await thread.wait()).reply, `RESULT: ${world.repo}\n`);
});
