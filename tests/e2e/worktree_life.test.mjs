// Removing worktrees, bringing them back, and freeing their space.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import {
  commitFiles, filesIn, gitState, refsIn, setUpWith, WorkingThread, writeFiles,
} from "./harness/workspaces.mjs";

const idsOf = (entries) => entries.map(({ threadId }) => threadId).sort();
const ids = (...threads) => threads.map(({ id }) => id).sort();
const refusedRemoval = (thread, pattern) => assertRefused(thread.world, ["worktree", "remove", thread.id], pattern);
const committing = "@@write a.txt x @@shell git add . && git commit -qm Work";

function launchIn(world, worktreePath) {
  const workspaceStrategy = { type: "existing_worktree", worktreePath };
  const launch = { projectPath: world.repo, message: "hi", modelSelection: { instanceId: "scripted" } };
  return world.call("t3_thread_launch", { ...launch, workspaceStrategy })
    .then(({ threadId }) => new WorkingThread(world, threadId));
}

scenario("staged, unstaged, untracked, ignored and detached work all come back", async (world) => {
  commitFiles(world, world.repo, { ".gitignore": ".env\n" });
  setUpWith(world, { Count: "echo x >> ~/setups" });
  const thread = await WorkingThread.start(world, "apricot");
  const { folder } = thread;
  world.git(folder, "switch", "--detach");
  world.commit(folder, "detached.txt");
  writeFiles(folder, { "README.md": "Staged.\n" });
  world.git(folder, "add", "README.md");
  writeFiles(folder, { "README.md": "Unstaged.\n", "new/file.txt": "Untracked.\n", ".env": "Ignored.\n" });
  const state = () => [thread.files, gitState(world, folder)];
  const before = state();

  const removed = await thread.do("worktree remove");
  assertHas(removed, { path: folder, savedBranch: null, setAside: [".env"], discarded: [] });
  assert.ok(removed.freedBytes > 0 && !existsSync(folder));
  await world.assertOnlyProcesses(world.runtime.pid);
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 1);
  assertHas(await thread.listed(), { state: "removed", threadState: "active" });
  world.git(world.repo, "reflog", "expire", "--expire=now", "--all");
  world.git(world.repo, "gc", "--prune=now");

  await world.t3(["stop"]);
  assertHas(await thread.do("worktree restore"), { path: folder, branch: thread.workspace.branch });
  assert.deepEqual(state(), before);
  assert.equal((await thread.listed()).state, "ready");
  await thread.do("worktree restore");
  assert.equal(world.read("setups"), "x\n");

  await world.t3(["stop"]);
  const { stdout, stderr } = await world.t3(["worktree", "remove", thread.id.slice(0, 8)]);
  assert.match(stdout, /^Removed .*, which frees [\d.]+ KiB\.\n$/);
  assert.match(stderr, /^Set aside: \.env\n.*t3 worktree restore/);
  assert.equal(world.runtime, null);
  assert.equal(await thread.ask("@@seen apricot"), "SEEN");
  assert.deepEqual(state(), before);
});

scenario("large ignored files are given up only when asked, and the setup then runs again", async (world) => {
  commitFiles(world, world.repo, { ".gitignore": ".env\nnode_modules\n*.img\n" });
  setUpWith(world, { Install: "mkdir node_modules; truncate -s 200M node_modules/big; echo x >> ~/setups" });
  const thread = await WorkingThread.start(world, "@@write .env secret @@shell truncate -s 200M disk.img");
  await refusedRemoval(thread, /disk\.img.*--discard-ignored/);
  assert.ok(existsSync(join(thread.folder, "node_modules/big")));

  const removed = await thread.do("worktree remove", "--discard-ignored");
  assertHas(removed, { setAside: [".env"], discarded: ["disk.img", "node_modules"] });
  assert.equal(await thread.ask("@@shell cat .env; ls node_modules"), "RESULT: secret\nbig\n");
  assert.equal(world.read("setups"), "x\nx\n");
});

scenario("a worktree whose branch was taken meanwhile comes back on another, and says so", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt x");
  await thread.do("worktree remove");
  world.git(world.repo, "switch", thread.workspace.branch);
  const { branch } = await thread.do("worktree restore");
  assert.equal(branch, world.git(thread.folder, "branch", "--show-current"));
  assert.deepEqual([(await thread.show()).thread.branch, thread.files["a.txt"]], [branch, "x\n"]);
});

scenario("a removed worktree's thread still has its diff, and comes back to a revert", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt one");
  await thread.ask("@@write a.txt two");
  await thread.do("worktree remove");
  assert.deepEqual(await thread.changes("--turn", "2"), ["modified a.txt +1 -1"]);
  await assertRefused(world, ["thread", "revert", thread.id, "--to-turn", "1"], /worktree restore/);
  await assertRefused(world, ["thread", "commit", thread.id], /worktree restore/);
  await thread.do("worktree restore");
  await thread.revertTo(1);
  assert.equal(thread.files["a.txt"], "one\n");
});

scenario("a busy or shared worktree is not removed, nor one that t3d did not make", async (world) => {
  const thread = await WorkingThread.start(world, "hi");
  const hold = gate(world);
  await thread.send(hold.directive);
  await hold.reached();
  await refusedRemoval(thread, /stop/i);
  hold.open();
  await thread.wait();

  for (const sharer of [await launchIn(world, thread.folder), await thread.fork()].reverse()) {
    await sharer.wait();
    await refusedRemoval(thread, /shares/);
    await refusedRemoval(sharer, /worktree/);
    await world.t3(["thread", "delete", sharer.id]);
  }
  await thread.do("worktree remove");

  world.git(world.repo, "worktree", "add", world.path("mine"));
  const guest = await launchIn(world, world.path("mine"));
  await guest.wait();
  for (const other of [guest, await WorkingThread.start(world, "hi", scripted)]) {
    await refusedRemoval(other, /worktree/);
    await other.do("thread delete");
  }
  await world.t3(["worktree", "prune"]);
  assert.deepEqual([filesIn(world.path("mine")), filesIn(world.repo)], Array(2).fill({ "README.md": "README.md\n" }));
});

scenario("a folder that has taken a worktree's place is left alone", async (world) => {
  const thread = await WorkingThread.start(world, "hi");
  await thread.do("worktree remove");
  mkdirSync(thread.folder, { recursive: true });
  writeFiles(thread.folder, { "mine.txt": "Mine.\n" });
  await thread.send("@@write a.txt x");
  assert.ok((await thread.wait(1)).error.includes(thread.folder));
  await thread.do("thread delete");
  await world.t3(["worktree", "prune"]);
  assert.deepEqual(thread.files, { "mine.txt": "Mine.\n" });
});

scenario("removing a worktree with a link to the main checkout harms no other", async (world) => {
  const [doomed, sibling] = await Promise.all([1, 2].map(() => WorkingThread.start(world, "@@write a.txt x")));
  symlinkSync(world.repo, join(doomed.folder, "main"));
  const others = () => [filesIn(world.repo), sibling.files, gitState(world, sibling.folder)];
  const before = others();
  await doomed.do("worktree remove");
  assert.deepEqual(others(), before);
  world.git(world.repo, "fsck");
  await doomed.do("worktree restore");
  assert.equal(doomed.files.main, `-> ${world.repo}`);
});

scenario("a worktree and branch that were deleted by hand come back from the last checkpoint", async (world) => {
  const thread = await WorkingThread.start(world, `${committing} @@write b.txt x`);
  const before = [thread.files, gitState(world, thread.folder)];
  for (const alsoBranch of [false, true]) {
    rmSync(thread.folder, { recursive: true });
    assertHas(await thread.listed(), { state: "missing", bytes: 0 });
    if (alsoBranch) {
      world.git(world.repo, "worktree", "prune");
      world.git(world.repo, "branch", "--delete", "--force", thread.workspace.branch);
    }
    assert.equal(await thread.ask("@@shell pwd; cat b.txt"), `RESULT: ${thread.folder}\nx\n`);
    assert.deepEqual([thread.files, gitState(world, thread.folder)], before);
  }
  assert.equal(world.git(world.repo, "status", "--porcelain"), "");
});

scenario("archiving, deleting and pruning leave nothing, but for work, which becomes a branch", async (world) => {
  const [empty, dirty, removedFirst] = await Promise.all(
    ["hi", "@@write a.txt dirty", "@@write a.txt removed"].map((message) => WorkingThread.start(world, message)));
  await removedFirst.do("worktree remove");
  for (const thread of [empty, dirty, removedFirst]) {
    await thread.do("thread archive");
    await thread.do("thread delete");
  }
  assertHas(await dirty.listed(), { state: "ready", threadState: "deleted" });
  const pruned = await world.json(["worktree", "prune"]);
  assert.deepEqual([idsOf(pruned.removed), idsOf(pruned.kept)], [ids(empty), ids(dirty)]);

  const { savedBranch } = await dirty.do("worktree remove");
  assert.equal(world.git(world.repo, "show", `${savedBranch}:a.txt`), "dirty");
  await until("the refs are dropped", () => refsIn(world, "refs/t3/").length === 0);
  await world.t3(["stop"]);
  const work = refsIn(world, "refs/").filter((ref) => ref !== "refs/heads/main");
  assert.deepEqual(work.map((ref) => world.git(world.repo, "show", `${ref}:a.txt`)).sort(), ["dirty", "removed"]);
  assert.deepEqual(filesIn(join(world.base, "worktrees")), {});
  assert.deepEqual(await world.json(["worktree", "list"]), []);
  world.git(world.repo, "fsck");
});

scenario("list shows disk use, and prune frees what is done with", async (world) => {
  const other = world.repository("other");
  const elsewhere = await WorkingThread.start(world, "hi", undefined, other);
  const [active, settled, archived, dirty] = await Promise.all(
    ["@@shell head -c 2000000 /dev/urandom > big", committing, "hi", "@@write a.txt x"]
      .map((message) => WorkingThread.start(world, message)));
  await settled.do("thread settle");
  await archived.do("thread archive");
  await dirty.do("thread archive");
  await world.t3(["stop"]);

  const { branch, baseCommit, path } = active.workspace;
  const entry = await active.listed();
  assertHas(entry, { path, branch, baseCommit, state: "ready", threadState: "active" });
  assert.ok(entry.bytes >= 2e6 && entry.bytes < 2.2e6, `${entry.bytes} bytes`);
  assert.deepEqual(idsOf(await world.json(["worktree", "list", other])), ids(elsewhere));
  const say = async (...args) => (await world.t3(["worktree", ...args])).stdout;
  assert.match(await say("list", "."), new RegExp(`^${active.id} +ready +active +1\\.9 MiB`, "m"));

  assert.match(await say("prune", "--dry-run"), /^(Would remove .*\n){2}Would keep .*\nWould free/);
  assert.ok(existsSync(settled.folder));
  const { removed, kept, freedBytes } = await world.json(["worktree", "prune"]);
  assert.deepEqual([idsOf(removed), idsOf(kept)], [ids(settled, archived), ids(dirty)]);
  assert.equal(freedBytes, removed[0].bytes + removed[1].bytes);
  assert.deepEqual([active, settled, archived, dirty].filter(({ folder }) => existsSync(folder)), [active, dirty]);

  world.settings({ storageCleanup: { worktreeKeepWhen: "never" } });
  assert.deepEqual(idsOf((await world.json(["worktree", "prune"])).removed), ids(dirty));
  assert.equal(await say("prune"), "Nothing to remove.\n");
  assert.equal(world.runtime, null);
  await dirty.do("thread unarchive");
  for (const thread of [settled, dirty]) {
    assert.equal(await thread.ask("@@shell cat a.txt"), "RESULT: x\n");
  }
});

const untilGone = ({ folder }) => until(`${folder} is removed`, () => !existsSync(folder), { limitMs: 20_000 });

scenario("storageCleanup removes the worktree of a deleted thread, unless it has changes", async (world) => {
  world.settings({ storageCleanup: { worktreeOnDelete: true } });
  const [dirty, clean] = await Promise.all(
    ["@@write a.txt x", committing].map((text) => WorkingThread.start(world, text)));
  await dirty.do("thread delete");
  await clean.do("thread delete");
  await untilGone(clean);
  await world.t3(["stop"]);
  assert.equal(dirty.files["a.txt"], "x\n");
  assert.equal(world.git(world.repo, "show", `${clean.workspace.branch}:a.txt`), "x");
});

scenario("storageCleanup removes merged and unchanged worktrees, and old logs", async (world) => {
  const [merged, unmerged, unchanged, recent] = await Promise.all(
    [committing, committing.replace("a.txt", "b.txt"), "hi", "hi"].map((text) => WorkingThread.start(world, text)));
  world.git(world.repo, "merge", merged.workspace.branch);
  for (const thread of [merged, unmerged, unchanged]) {
    await thread.do("thread archive");
  }
  await world.t3(["stop"]);
  const [oldLog, newLog] = ["old", "new"].map((name) => world.write(`.t3d/userdata/logs/${name}.log`, "x"));
  utimesSync(oldLog, 1e9, 1e9);

  world.settings({ storageCleanup: { worktreeOnMerge: true, worktreeUnchanged: true, logsAfterDays: 7 } });
  await world.serve();
  await Promise.all([merged, unchanged, { folder: oldLog }].map(untilGone));
  await world.t3(["stop"]);
  assert.ok([unmerged.folder, recent.folder, newLog].every(existsSync));
});

scenario("storageCleanup removes an idle worktree when its days are up, and never a busy one", async (world) => {
  const hold = gate(world);
  const busy = await Thread.start(world, hold.directive, [...scripted, "--new-worktree"]);
  await hold.reached();
  const idle = await WorkingThread.start(world, committing);
  world.settings({ storageCleanup: { worktreeAfterDays: 1 / 86_400 } });
  await world.t3(["restart"]);
  await untilGone(idle);
  assert.ok(existsSync((await busy.show()).thread.worktreePath));
  world.settings({});
  assert.equal(await idle.ask("@@shell cat a.txt"), "RESULT: x\n");
});
