// What tests do to land changes.

import assert from "node:assert/strict";
import { inOwnWorktree } from "./sandboxes.mjs";
import { WorkingThread } from "./workspaces.mjs";

/** A finished thread in a worktree of its own, in the default sandbox. */
export const change = (world, title, script, ...flags) =>
  WorkingThread.start(world, script, [...inOwnWorktree, "--title", title, ...flags]);

/** A directive that keeps both sides of each conflict in a file. */
export const keepBothSides = (file) => `@@on Landing failed: conflict @@shell sed -i '/^[<=>]\\{7\\}/d' ${file}`;

/** Runs `t3 land`, and gives its results. */
export function land(world, threads, { flags = [], exit = 0 } = {}) {
  return world.json(["land", ...threads.map(({ id }) => id), ...flags], { exit });
}

export const statuses = (landings) => landings.map(({ status }) => status);

/** Gives the repository a bare remote that logs its tips, and returns its folder. */
export function addOrigin(world) {
  const origin = world.path("origin.git");
  world.git(world.repo, "clone", "--quiet", "--bare", ".", origin);
  world.git(origin, "config", "core.logAllRefUpdates", "true");
  world.git(world.repo, "remote", "add", "origin", "../origin.git");
  world.git(world.repo, "fetch", "--quiet");
  world.git(world.repo, "branch", "--quiet", "--set-upstream-to", "origin/main");
  return origin;
}

/** Pushes a new file to the remote's main from another clone. */
export function pushFromElsewhere(world, file) {
  const clone = world.path(`clone-${file}`);
  world.git(world.home, "clone", "--quiet", "origin.git", clone);
  const commit = world.commit(clone, file);
  world.git(clone, "push", "--quiet");
  return commit;
}

export const tipOf = (world, repository = world.repo, branch = "main") => world.git(repository, "rev-parse", branch);

/** The subjects of a branch's commits, oldest first, less the first. */
export const subjects = (world, branch = "main", repository = world.repo) =>
  world.git(repository, "log", "--reverse", "--topo-order", "--format=%s", branch).split("\n").slice(1);

export const stateOf = async (thread) => (await thread.world.call("thread_status", { threadId: thread.id })).state;

/** What git's plumbing calls modified, with no refresh of the index. An ordinary user's `t3` sees other owners. */
export const modifiedIn = (world, folder = world.repo) =>
  world.git(folder, "-c", "core.checkStat=minimal", "diff-index", "--name-only", "HEAD");

export function assertClean(world, folder = world.repo) {
  assert.equal(modifiedIn(world, folder), "");
  assert.equal(world.git(folder, "status", "--porcelain", "--ignored"), "");
}
