// Threads follow a project that moves, a branch that is switched, and a worktree that they share.

import assert from "node:assert/strict";
import { existsSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { scripted } from "./harness/threads.mjs";
import { filesIn, inNewWorktree, refsIn, WorkingThread } from "./harness/workspaces.mjs";
import { appScenario, rejected } from "./protocol/app.mjs";

const rootsOf = async (world) => (await world.json(["project", "list"])).map(({ workspaceRoot }) => workspaceRoot);

function moveRepository(world) {
  const old = world.repo;
  world.repo = world.path("moved");
  renameSync(old, world.repo);
  return old;
}

const waysToFollow = {
  "project move": (world, old) => world.t3(["project", "move", old, "."]),
  "project add": (world) => world.t3(["project", "add", "."]),
  "a launch in the new folder": (world) => WorkingThread.start(world, "hi"),
  "a link at the old place": (world, old) => symlinkSync(world.repo, old),
};

for (const [way, follow] of Object.entries(waysToFollow)) {
  scenario(`after ${way}, a moved project's threads have their git, diffs and reverts`, async (world) => {
    const inRoot = await WorkingThread.start(world, "@@write root.txt x", scripted);
    const own = await WorkingThread.start(world, "@@write a.txt x");
    const old = moveRepository(world);
    await own.send("hi");
    assert.match((await own.wait(1)).error, /t3 project move/);

    await follow(world, old);
    assert.equal(await own.ask("@@shell git status --short"), "RESULT: ?? a.txt\n");
    assert.deepEqual(await rootsOf(world), [world.repo]);
    assert.deepEqual(await own.changes("--turn", "1"), ["added a.txt +1 -0"]);
    rmSync(old, { force: true });
    await own.do("worktree remove");
    await own.do("worktree restore");
    assert.equal(own.files["a.txt"], "x\n");

    await inRoot.ask("@@write later.txt x");
    assert.deepEqual(await inRoot.changes(), ["added later.txt +1 -0", "added root.txt +1 -0"]);
    await inRoot.revertTo(0);
    assert.deepEqual(Object.keys(filesIn(world.repo)), ["README.md"]);
    await inRoot.do("thread delete");
    await until("its refs are dropped", () => inRoot.refs.length === 0);
  });
}

scenario("a project that is pointed at a copy leaves its worktrees with the original", async (world) => {
  const thread = await WorkingThread.start(world, "hi");
  world.exec("cp", "-a", world.repo, "copy");
  await world.t3(["project", "move", ".", world.path("copy")]);
  assert.equal(world.git(thread.folder, "rev-parse", "--git-common-dir"), join(world.repo, ".git"));
});

scenario("a switched or renamed branch is followed, and a branch of the user's is never deleted", async (world) => {
  world.git(world.repo, "branch", "mine");
  const thread = await WorkingThread.start(world, "@@shell git switch -qc first");
  const shown = async () => [(await thread.listed()).branch, (await thread.show()).thread.branch];
  assert.deepEqual([thread.workspace.branch, ...(await shown())], ["first", "first", "first"]);

  await thread.ask("@@shell git branch -m second");
  rmSync(thread.folder, { recursive: true });
  assert.equal(await thread.ask("@@shell git branch --show-current"), "RESULT: second\n");

  world.git(thread.folder, "switch", "mine");
  assert.deepEqual(await shown(), ["mine", "mine"]);
  assertHas(await thread.do("worktree remove"), { branch: "mine" });
  assert.deepEqual(await shown(), ["mine", "mine"]);
  await thread.do("thread delete");
  await until("its refs are dropped", () => thread.refs.length === 0);
  assert.deepEqual(refsIn(world, "refs/heads/"), ["main", "mine", "second"].map((name) => `refs/heads/${name}`));
});

scenario("a fork brings its worktree back with the latest work, also once its source is deleted", async (world) => {
  const source = await WorkingThread.start(world, "@@write a.txt x");
  const fork = new WorkingThread(world, (await source.fork()).id);
  await fork.ask("@@write b.txt x");
  rmSync(source.folder, { recursive: true });
  const all = "RESULT: a.txt\nb.txt\n";
  assert.equal(await source.ask("@@shell ls *.txt"), all);
  assert.equal(await fork.ask("@@shell ls *.txt"), all);

  const removeUnder = async () => {
    await fork.do("thread archive");
    await source.do("worktree remove");
  };
  await removeUnder();
  await fork.do("thread unarchive");
  assertHas(await fork.do("worktree restore"), { path: source.folder });

  await removeUnder();
  await source.do("thread delete");
  await fork.do("thread unarchive");
  assert.equal(await fork.ask("@@shell ls *.txt"), all);

  await removeUnder();
  await fork.do("thread delete");
  await until("the refs are dropped", () => refsIn(world, "refs/t3/").length === 0);
  assert.equal(world.git(world.repo, "show", `${source.workspace.branch}-saved:b.txt`), "x");
});

scenario("a thread that is started in a worktree works there, and HEAD is that worktree's", async (world) => {
  await world.t3(["project", "add", "."]);
  for (const folder of [world.path("beside"), join(world.repo, ".trees/inside")]) {
    world.git(world.repo, "worktree", "add", folder);
    const head = world.commit(folder, "ahead.txt");
    await WorkingThread.start(world, "@@write made.txt x", scripted, folder);
    assert.deepEqual([folder, world.repo].map((top) => existsSync(join(top, "made.txt"))), [true, false]);
    const fresh = await WorkingThread.start(world, "hi", [...scripted, "--worktree", "HEAD"], folder);
    assert.equal(fresh.workspace.baseCommit, head);
  }
  assert.deepEqual(await rootsOf(world), [world.repo]);
});

appScenario("a branch that the remote has is not made again unasked", async (app, world) => {
  world.git(world.home, "clone", "--bare", world.repo, "remote.git");
  world.git(world.repo, "remote", "add", "origin", world.path("remote.git"));
  world.git(world.path("remote.git"), "branch", "theirs");
  const named = ["--branch", "theirs"];
  await assertRefused(world, ["thread", "start", ".", "hi", ...inNewWorktree, ...named], /origin already has/);
  const later = await app.launch("hi", { workspaceStrategy: { type: "worktree", baseRef: "main", branch: "theirs" } });
  assert.deepEqual(await later.finished(), ["failed"]);
  await WorkingThread.start(world, "hi", [...scripted, "--worktree", "origin/theirs", ...named]);
});

appScenario("a worktree thread has its branch from the start, and a stale update does not move it", async (app) => {
  const workspaceStrategy = { type: "worktree", baseRef: "main", branch: "work" };
  const { threadId, projection } = await app.launchOnly("hi", { workspaceStrategy });
  assert.equal(projection.thread.branch, "work");
  const thread = await app.followThread(threadId);
  await thread.finished();
  for (const expected of [{ expectedBranch: null }, { expectedWorktreePath: null }, { expectedEmpty: true }]) {
    const reset = { branch: "main", worktreePath: null, ...expected };
    await assert.rejects(thread.dispatch("thread.metadata.update", reset), rejected);
  }
});
