import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inWorld } from "./world.mjs";

/** A test with a world of its own. */
export function scenario(name, body, worldOptions = {}) {
  return test(name, () => inWorld(worldOptions, body));
}

export const entriesOf = (folder) => (existsSync(folder) ? readdirSync(folder) : []);

/** Requires that `t3` refuses, with nothing on stdout and one line on stderr that matches. */
export async function assertRefused(world, args, pattern, options = {}) {
  const child = await world.t3(args, { exit: 1, ...options });
  assert.equal(child.stdout, "", `Expected no output: ${child}`);
  assert.match(child.stderr, /^[^\n]+\n$/, `Expected one line: ${child}`);
  assert.match(child.stderr, pattern);
}

/** Requires that there is no project, thread, branch, worktree or agent. */
export async function assertNothingMade(world) {
  assert.deepEqual(await world.json(["project", "list"]), []);
  assert.deepEqual(await world.json(["thread", "list", "--all"]), []);
  assert.equal(world.git(world.repo, "for-each-ref", "--format=%(refname)"), "refs/heads/main");
  assert.deepEqual(entriesOf(join(world.repo, ".git/worktrees")), []);
  assert.deepEqual(entriesOf(join(world.base, "worktrees")), []);
  assert.deepEqual(entriesOf(join(world.base, "runtime/agents")), []);
}

/** Requires that `actual` has these properties; it may have more. */
export function assertHas(actual, expected) {
  const picked = Object.fromEntries(Object.keys(expected).map((key) => [key, actual?.[key]]));
  assert.deepEqual(picked, expected, `Expected ${JSON.stringify(expected)} in ${JSON.stringify(actual)}`);
}
