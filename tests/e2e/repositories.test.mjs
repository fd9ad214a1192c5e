// A thread's whole life in repositories and folders that are out of the ordinary, and sharing its work.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { scripted } from "./harness/threads.mjs";
import { commitFiles, filesIn, inNewWorktree, refsIn, setUpWith, WorkingThread } from "./harness/workspaces.mjs";

function clone(world, ...flags) {
  world.git(world.repo, "config", "uploadpack.allowFilter", "true");
  world.git(world.home, "clone", ...flags, `file://${world.repo}`, "clone");
  return world.path("clone");
}

/** Each prepares the world's repository, and gives the project's folder if that is another. */
const kinds = {
  "Git LFS": (world) => {
    world.git(world.repo, "lfs", "install");
    world.git(world.repo, "lfs", "track", "*.dat");
  },
  "git-crypt": (world) => {
    world.git(world.repo, "crypt", "init");
    commitFiles(world, world.repo, { ".gitattributes": "*.dat filter=git-crypt diff=git-crypt\n" });
  },
  "a sparse checkout": (world) => {
    commitFiles(world, world.repo, { "far/away.txt": "x\n" });
    world.git(world.repo, "sparse-checkout", "set", "near");
  },
  "a shallow clone": (world) => clone(world, "--depth=1"),
  "a partial clone": (world) => clone(world, "--filter=blob:none"),
  "SHA-256": (world) => {
    world.git(world.home, "init", "--object-format=sha256", "--initial-branch=main", "long");
    return world.path("long");
  },
};

for (const [kind, prepare] of Object.entries(kinds)) {
  scenario(`${kind}: create, diff, revert, remove and restore`, async (world) => {
    const project = prepare(world) ?? world.repo;
    commitFiles(world, project, { "a.dat": "committed\n" });
    const flags = [...scripted, "--worktree", "HEAD"];
    const thread = await WorkingThread.start(world, "@@shell sed -i s/committed/first/ a.dat", flags, project);
    const first = { ...filesIn(project), "a.dat": "first\n" };
    assert.deepEqual(thread.files, first);
    await thread.ask("@@write a.dat second @@write b.dat new");
    assert.deepEqual((await thread.do("thread diff")).files.map(({ path }) => path), ["a.dat", "b.dat"]);

    await thread.revertTo(1);
    assert.deepEqual(thread.files, first);
    await thread.do("worktree remove");
    await thread.do("worktree restore");
    assert.deepEqual([thread.files, world.git(thread.folder, "status", "--porcelain")], [first, "M a.dat"]);
    world.git(project, "fsck");
  });
}

scenario("a folder that is no repository has threads, and says what it lacks", async (world) => {
  const folder = world.folder("plain");
  const thread = await WorkingThread.start(world, "@@write a.txt x", scripted, folder);
  await thread.ask("banana");
  assert.ok((await thread.read()).items.every(({ type }) => type !== "system_notice"));
  for (const command of ["thread diff", "thread commit", "thread push", "worktree handoff"]) {
    await assertRefused(world, [...command.split(" "), thread.id], /git repository/);
  }
  await assertRefused(world, ["thread", "revert", thread.id, "--to-turn", "1"], /--keep-files/);
  await thread.revertTo(1, "--keep-files");
  await thread.ask("hello");
  assert.equal(await thread.ask("@@seen banana"), "UNSEEN");
  assert.deepEqual([thread.files, existsSync(join(folder, ".git"))], [{ "a.txt": "x\n" }, false]);
});

scenario("a repository with no commit has checkpoints, and no worktrees", async (world) => {
  world.git(world.home, "init", "unborn");
  const folder = world.path("unborn");
  const thread = await WorkingThread.start(world, "@@write a.txt x", scripted, folder);
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0"]);
  await thread.revertTo(0);
  assert.deepEqual([thread.files, refsIn(world, "refs/heads/", folder)], [{}, []]);
  await assertRefused(world, ["thread", "start", folder, "hi", ...inNewWorktree], /commit/);
});

scenario("a bare root has worktrees", async (world) => {
  world.git(world.home, "clone", "--bare", world.repo, "root/.bare");
  const root = join(world.write("root/.git", "gitdir: ./.bare\n"), "..");
  await world.t3(["project", "add", root]);
  const thread = await WorkingThread.start(world, "@@write a.txt x", inNewWorktree, root);
  assert.ok(thread.folder.startsWith(join(world.base, "worktrees/root/")), thread.folder);
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0"]);
  await thread.do("worktree remove");
  assert.equal(await thread.ask("@@shell cat README.md a.txt"), "RESULT: README.md\nx\n");
  assert.equal(await (await WorkingThread.start(world, "hi", scripted, root)).ask("@@shell pwd"), `RESULT: ${root}\n`);
});

scenario("a project in a subdirectory is set up and worked in there", async (world) => {
  commitFiles(world, world.repo, { "apps/web/index.html": "x\n" });
  setUpWith(world, { Install: "pwd > ~/setup" });
  const { id } = await world.json(["project", "add", "apps/web"]);
  const thread = await WorkingThread.start(world, "@@write a.txt x @@write ../b.txt x", inNewWorktree, id);
  assert.equal(world.read("setup"), `${thread.folder}/apps/web\n`);
  assert.deepEqual(await thread.changes(), ["added apps/b.txt +1 -0", "added apps/web/a.txt +1 -0"]);
  await thread.do("worktree remove");
  assert.equal(await thread.ask("@@shell ls"), "RESULT: a.txt\nindex.html\n");
});

scenario("a project is cloned, worked on, committed and pushed from the command line", async (world) => {
  world.git(world.home, "clone", "--bare", world.repo, "remotes/app.git");
  const remote = world.path("remotes/app.git");
  const project = await world.json(["project", "clone", "../remotes/app.git/"], { cwd: world.folder("code") });
  assertHas(project, { title: "app", workspaceRoot: world.path("code/app") });
  await assertRefused(world, ["project", "clone", remote, project.workspaceRoot], /exists/);
  await assertRefused(world, ["project", "clone", `file://${world.home}/nowhere`, "../lost"], /nowhere/);
  assert.deepEqual([existsSync(world.path("lost")), world.runtime], [false, null]);

  const flags = [...inNewWorktree, "--branch", "work", "--title", "Add a file"];
  const thread = await WorkingThread.start(world, "@@write a.txt x", flags, project.id);
  await world.t3(["stop"]);
  const say = async (...args) => (await world.t3(["thread", args[0], thread.id, ...args.slice(1)])).stdout;
  assert.match(await say("commit"), /^Committed \w{10} on work\.\n$/);
  assert.equal(await say("commit"), "There is nothing to commit.\n");
  assert.match(await say("push"), /^Pushed work to origin, at \w{10}\.\n$/);
  await thread.ask("@@write b.txt x");
  const { commit, pushed } = await thread.do("thread commit", "-m", "$(Another) file", "--push");
  assert.deepEqual(pushed, { remote: "origin", branch: "work", commit });
  assert.equal(world.git(remote, "log", "--format=%s", "main..work"), "$(Another) file\nAdd a file");
  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0", "added b.txt +1 -0"]);
});
