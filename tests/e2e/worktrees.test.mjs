import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { scripted } from "./harness/threads.mjs";

/** Runs a turn that makes a file, and gives its workspace and what the command said on stderr. */
async function work(world, flags, options) {
  const args = ["thread", "start", ".", "@@write made.txt hello", ...scripted, ...flags, "--wait", "--json"];
  const { stdout, stderr } = await world.t3(args, options);
  return { ...JSON.parse(stdout).workspace, stderr };
}

/** Gives the repository a remote that is three commits ahead of what it last fetched. */
function addRemote(world) {
  const folder = world.path("remote");
  world.git(world.home, "clone", world.repo, folder);
  world.git(world.repo, "remote", "add", "origin", folder);
  world.git(world.repo, "fetch", "origin");
  const known = world.git(world.repo, "rev-parse", "HEAD");
  return { folder, known, latest: ["a", "b", "c"].map((file) => world.commit(folder, file)).at(-1) };
}

scenario("a worktree starts from a branch, tag or commit, and the main checkout is left alone", async (world) => {
  const first = world.git(world.repo, "rev-parse", "HEAD");
  world.git(world.repo, "tag", "--annotate", "--message", "First", "v1");
  const second = world.commit(world.repo, "second.txt");
  world.write("repo/README.md", "Not committed.\n");

  for (const [ref, commit, branch] of [["main", second, "a"], ["v1", first, "b"], [first.slice(0, 10), first, "c/d"]]) {
    const workspace = await work(world, ["--worktree", ref, "--branch", branch]);
    assertHas(workspace, { branch, baseCommit: commit });
    assert.ok(workspace.path.startsWith(join(world.base, "worktrees/repo/")));
    assert.equal(world.git(workspace.path, "rev-parse", "HEAD"), commit);
    assert.equal(world.git(workspace.path, "branch", "--show-current"), branch);
    assert.equal(world.git(workspace.path, "status", "--porcelain"), "?? made.txt");
  }
  assert.equal(world.git(world.repo, "status", "--porcelain", "--branch"), "## main\n M README.md");
  world.git(world.repo, "fsck");
}, { name: "it's a home" });

scenario("--new-worktree fetches a remote that is ahead; --worktree only when asked", async (world) => {
  const { folder, known, latest } = addRemote(world);
  assert.equal((await work(world, ["--worktree", "main"])).baseCommit, known);
  assert.equal(world.git(world.repo, "rev-parse", "origin/main"), known);

  const workspace = await work(world, ["--new-worktree"]);
  assertHas(workspace, { baseRef: "origin/main", baseCommit: latest, fetched: true });
  assert.match(workspace.stderr, new RegExp(`origin/main at ${latest.slice(0, 10)}, just fetched`));
  assert.ok(existsSync(join(workspace.path, "c")));

  const later = world.commit(folder, "d");
  assert.equal((await work(world, ["--worktree", "main", "--from-origin"])).baseCommit, later);
  assert.equal(world.git(world.repo, "rev-parse", "main"), known);
});

scenario("--new-worktree with an unreachable remote warns, and uses what was last fetched", async (world) => {
  const { folder, known } = addRemote(world);
  rmSync(folder, { recursive: true });
  const { baseCommit, stderr } = await work(world, ["--new-worktree"]);
  assert.equal(baseCommit, known);
  assert.match(stderr, /Warning: Fetching from origin failed.*out of date/);
  assert.match(stderr, new RegExp(`at ${known.slice(0, 10)}, not fetched`));
});

scenario("a repository that libgit2 would check out wrongly gets git's checkout", async (world) => {
  world.git(world.repo, "config", "filter.rot13.clean", "tr a-z n-za-m");
  world.git(world.repo, "config", "filter.rot13.smudge", "tr a-z n-za-m");
  world.write("repo/.gitattributes", "*.secret filter=rot13\n");
  world.git(world.repo, "add", ".gitattributes");
  world.commit(world.repo, "plain.secret");
  const { path } = await work(world, ["--new-worktree"]);
  assert.equal(readFileSync(join(path, "plain.secret"), "utf8"), "plain.secret\n");
});

scenario("settings make worktrees the default, and say where they go", async (world) => {
  world.settings({ defaultThreadEnvMode: "worktree", worktreesDirectory: "~/trees", branchNamePrefix: "bot" });
  const { path, branch } = await work(world, []);
  assert.ok(path.startsWith(world.path("trees/")), path);
  assert.match(branch, /^bot\//);
});

scenario("parallel starts in a new repository share one daemon and one project", async (world) => {
  const workspaces = await Promise.all(Array.from({ length: 8 }, () => work(world, ["--new-worktree"])));
  assert.equal(new Set(workspaces.map(({ path }) => path)).size, 8);
  assert.ok(workspaces.every(({ path }) => existsSync(join(path, "made.txt"))));
  assert.equal(workspaces.filter(({ stderr }) => stderr.includes("Registered project")).length, 1);
  assert.equal(workspaces.filter(({ stderr }) => stderr.includes("Started the t3 daemon")).length, 1);
  assert.equal((await world.json(["project", "list"])).length, 1);
  assert.equal((await world.json(["thread", "list"])).length, 8);
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 9);
});
