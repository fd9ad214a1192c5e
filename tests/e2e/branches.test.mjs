// Worktrees on branches, pull requests and checkouts that exist.

import assert from "node:assert/strict";
import { GitHub } from "./harness/github.mjs";
import { addOrigin, land, statuses, tipOf } from "./harness/landing.mjs";
import { addHostedOrigin } from "./harness/pull_requests.mjs";
import { callAs, inOwnWorktree } from "./harness/sandboxes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { scripted } from "./harness/threads.mjs";
import { WorkingThread } from "./harness/workspaces.mjs";

const start = (world, message, ...flags) => WorkingThread.start(world, message, [...scripted, ...flags]);
const refused = (world, pattern, ...flags) =>
  assertRefused(world, ["thread", "start", ".", "hi", ...scripted, ...flags], pattern);

/** Makes a branch with one new file, and gives its commit. */
function branchWith(world, branch, file, from = "main") {
  world.git(world.repo, "switch", "--quiet", "--create", branch, from);
  const commit = world.commit(world.repo, file);
  world.git(world.repo, "switch", "--quiet", "main");
  return commit;
}

scenario("--branch opens a local branch, which outlasts cleanup and landing; --in joins it", async (world) => {
  const tip = branchWith(world, "pay", "pay.txt");
  await world.serve();
  await refused(world, /"pay" already exists/, "--worktree", "main", "--branch", "pay");
  const idle = await start(world, "hi", "--branch", "pay");
  assertHas(idle.workspace, { branch: "pay", baseCommit: tip, baseRef: "main", opensBranch: true });
  await refused(world, /checked out in .*--in/, "--new-worktree", "--branch", "pay");

  for (const place of [idle.id, idle.folder]) {
    const joined = await start(world, "hi", "--in", place);
    assertHas(joined.workspace, { path: idle.folder, branch: "pay" });
    await joined.do("thread delete");
  }
  await refused(world, /neither a folder nor a thread/, "--in", "nowhere");
  await refused(world, /not a worktree of the project/, "--in", world.repository("other"));
  await refused(world, /--in and --new-worktree/, "--in", idle.id, "--new-worktree");
  await idle.do("thread delete");
  await idle.do("worktree remove");
  assert.equal(tipOf(world, world.repo, "pay"), tip);

  // A sandbox writes its worktree's branch, so it must not choose which.
  const confined = await WorkingThread.start(world, "hi", inOwnWorktree);
  const asked = { title: "Mine", workspaceStrategy: { type: "worktree", branch: "pay" } };
  assert.match((await callAs(confined, "t3_thread_launch", asked)).message, /already exists/);
  assert.match((await callAs(confined, "t3_thread_launch", { title: "Mine", pullRequest: 1 })).message, /full access/);

  const thread = await start(world, "@@write more.txt x", "--worktree", "pay", "--branch", "pay");
  assert.deepEqual(await thread.changes(), ["added more.txt +1 -0", "added pay.txt +1 -0"]);
  assert.match((await world.t3(["land", "--all"])).stderr, /all of the branch pay would land/);
  assert.deepEqual(statuses(await land(world, [thread])), ["landed"]);
  assert.equal(world.git(world.repo, "ls-files"), "README.md\nmore.txt\npay.txt");
  assert.equal(tipOf(world, world.repo, "pay"), tip);

  world.git(world.repo, "worktree", "add", "--quiet", "-b", "lost", world.path("lost"));
  world.exec("rm", "-r", world.path("lost"));
  await refused(world, /"lost" is held by .*git worktree prune/, "--branch", "lost");
  world.git(world.repo, "switch", "--quiet", "--create", "side");
  await refused(world, /work lands on.*--worktree main/, "--branch", "main");
});

scenario("--pr opens a pull request's own branch, or a copy of a fork's", async (world) => {
  const github = await GitHub.start(world);
  branchWith(world, "release", "release.txt");
  const first = branchWith(world, "fix", "fix.txt", "release");
  const head = branchWith(world, "later", "later.txt", "fix");
  const forked = branchWith(world, "theirs", "theirs.txt");
  const bare = addHostedOrigin(world, "git@github.com:acme/shop.git");
  const own = github.open({ head: "fix", base: "release" });
  const foreign = github.open({ head: "main" });
  world.git(bare, "update-ref", "refs/heads/fix", head);
  world.git(bare, "update-ref", `refs/pull/${own.number}/head`, head);
  world.git(bare, "update-ref", `refs/pull/${foreign.number}/head`, forked);
  assert.equal(tipOf(world, world.repo, "fix"), first);

  const thread = await start(world, "@@write more.txt x", "--pr", `${own.number}`);
  assertHas(thread.workspace, { branch: "fix", baseCommit: head, baseRef: "origin/release" });
  assert.deepEqual((await thread.do("pr list")).map(({ number }) => number), [own.number]);
  const { commit } = await thread.do("thread commit", "--push");
  assert.equal(tipOf(world, bare, "fix"), commit);

  const copy = await start(world, "hi", "--pr", `${foreign.number}`);
  assertHas(copy.workspace, { branch: `pr/${foreign.number}`, baseCommit: forked });
  await refused(world, /release is a branch that work lands on/, "--pr", `${own.number}`, "--branch", "release");
  await refused(world, /no pull request 99/, "--pr", "99");
  await refused(world, /later and the pull request have diverged/, "--pr", `${foreign.number}`, "--branch", "later");
});

scenario("in a fork a worktree starts from what trunk tracks, and --pr needs only git", async (world) => {
  addOrigin(world);
  const upstream = world.path("upstream");
  world.git(world.home, "clone", "--quiet", world.repo, upstream);
  world.git(world.repo, "remote", "add", "--fetch", "upstream", upstream);
  world.git(world.repo, "branch", "--quiet", "--set-upstream-to", "upstream/main");
  world.git(world.repo, "branch", "--move", "trunk");
  const latest = world.commit(upstream, "new.txt");
  const thread = await start(world, "@@write a.txt a", "--new-worktree");
  assertHas(thread.workspace, { baseRef: "upstream/main", baseCommit: latest, fetched: true });
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0"]);

  world.git(upstream, "switch", "--quiet", "--detach");
  const head = world.commit(upstream, "theirs.txt");
  world.git(upstream, "update-ref", "refs/merge-requests/7/head", head);
  const opened = await start(world, "hi", "--pr", "7");
  assertHas(opened.workspace, { branch: "pr/7", baseCommit: head, baseRef: "upstream/main" });
  assert.deepEqual(await opened.changes(), ["added theirs.txt +1 -0"]);
  await refused(world, /trunk is a branch that work lands on/, "--pr", "7", "--branch", "trunk");

  assert.deepEqual(statuses(await land(world, [thread], { flags: ["--push"] })), ["landed"]);
  assert.equal(world.git(upstream, "ls-tree", "--name-only", "main"), "README.md\na.txt\nnew.txt");
  assert.equal(tipOf(world, world.repo, "trunk"), tipOf(world, upstream, "main"));
});
