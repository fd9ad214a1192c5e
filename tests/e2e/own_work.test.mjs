// What only happens to differ between a thread's checkpoints is not its change.

import assert from "node:assert/strict";
import { mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, delegating, tasksOf, untilEnded } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";
import { commitFiles, refsIn, setUpWith, WorkingThread, writeFiles } from "./harness/workspaces.mjs";

const numbers = Array.from({ length: 20 }, (_, line) => `${line + 1}\n`).join("");
const paths = async (thread) => (await thread.do("thread diff")).files.map(({ path }) => path);
const modeOf = (...parts) => (statSync(join(...parts)).mode & 0o777).toString(8);

scenario("turns that run at the same time in one checkout keep their own files", async (world) => {
  const hold = gate(world);
  const slow = new WorkingThread(world, (await Thread.start(world, `@@write slow.txt x ${hold.directive}`)).id);
  await hold.reached();
  const quick = await WorkingThread.start(world, "@@write quick.txt x @@shell echo x > unclear.txt", scripted);
  hold.open();
  await slow.wait();
  assert.deepEqual([await paths(slow), await paths(quick)], [["slow.txt"], ["quick.txt"]]);

  const { warnings } = await slow.revertTo(0);
  assert.match(warnings[0], new RegExp(`${quick.id}.*left alone: quick.txt.*unclear.txt`));
  assert.deepEqual(Object.keys(quick.files), ["README.md", "quick.txt", "unclear.txt"]);
});

scenario("a task's edits between its parent's turns are named as the task's", async (world) => {
  const hold = gate(world);
  const parent = new WorkingThread(world, (await Thread.start(world, delegating(`${hold.directive} @@write t x`))).id);
  await untilEqual(() => parent.statuses(), ["completed"]);
  hold.open();
  await parent.wait();
  const [{ childThreadId }] = await tasksOf(parent);
  assert.match((await parent.revertTo(0)).warnings[0], new RegExp(`its tasks changed.*${childThreadId}`));
  assert.deepEqual(await paths(new WorkingThread(world, childThreadId)), ["t"]);
});

scenario("what a turn pulls or rebases onto is neither its change nor reverted", async (world) => {
  const inWorktree = await WorkingThread.start(world, "@@write w.txt x @@shell git add . && git commit -m W");
  world.git(world.home, "clone", world.repo, "colleague");
  world.commit(world.path("colleague"), "theirs.txt");
  const pulling = `@@write a.txt x @@shell git add . && git commit -m A && git pull --rebase ../colleague main`;
  const shared = await WorkingThread.start(world, pulling, scripted);
  assert.deepEqual([await paths(shared), await shared.changes("--turn", "1")], [["a.txt"], ["added a.txt +1 -0"]]);
  await shared.revertTo(0);
  assert.deepEqual(Object.keys(shared.files), ["README.md", "theirs.txt"]);

  await inWorktree.ask("@@shell git rebase main @@write later.txt x");
  await inWorktree.revertTo(1);
  assert.deepEqual(await paths(inWorktree), ["w.txt"]);
});

scenario("a change of the ignore rules adds no secret and deletes no file", async (world) => {
  commitFiles(world, world.repo, { ".gitignore": ".env\n" });
  writeFiles(world.repo, { ".env": "SECRET\n", "data.csv": "1\n", "grows": "1\n" });
  const work = "@@write .gitignore data.csv @@shell truncate -s 11M grows";
  const thread = await WorkingThread.start(world, work, scripted);
  assert.deepEqual(await paths(thread), [".gitignore"]);
  assert.deepEqual((await thread.do("thread commit")).leftOut.sort(), [".env", "grows"]);
  assert.equal(world.git(world.repo, "ls-files"), ".gitignore\nREADME.md");
  await assertRefused(world, ["thread", "diff", thread.id, "--path", "mistyped"], /has no mistyped/);
});

scenario("a revert names what it cannot bring back, and a private folder comes back private", async (world) => {
  mkdirSync(join(world.repo, "private"), 0o700);
  writeFiles(world.repo, { "private/key": "Key.\n" });
  world.exec("truncate", "-s", "11M", join(world.repo, "data.db"));
  const thread = await WorkingThread.start(world, "@@shell rm -r private; echo x > data.db", scripted);
  assert.match((await thread.revertTo(0)).warnings[0], /stay as they are now: data\.db/);
  assert.equal(modeOf(world.repo, "private"), "700");
  assert.match((await world.t3(["thread", "show", thread.id])).stdout, /\[notice\]\nReverted.*refs\/t3/);
});

scenario("a commit is refused while it would take a person's edit, or the index is locked", async (world) => {
  const thread = await WorkingThread.start(world, "@@write doc one", scripted);
  writeFiles(world.repo, { doc: "one\nPrivate.\n" });
  const commit = ["thread", "commit", thread.id];
  await assertRefused(world, commit, /Someone else has edited.*doc.*--force/);
  await thread.ask("@@write other x");
  await assertRefused(world, commit, /Someone else has edited.*doc.*--force/);
  const lock = world.write("repo/.git/index.lock", "");
  await assertRefused(world, [...commit, "--force"], /Nothing was committed.*index\.lock/);
  assert.equal(world.git(world.repo, "rev-list", "--count", "HEAD"), "1");
  rmSync(lock);
  await thread.do("thread commit", "--force");
});

scenario("the setup's line stays out of a file that the agent edits too", async (world) => {
  commitFiles(world, world.repo, { numbers });
  setUpWith(world, { Port: "sed -i 1s/.*/PORT/ numbers" });
  const thread = await WorkingThread.start(world, "@@shell echo 21 >> numbers");
  await thread.do("thread commit");
  assert.equal(world.git(thread.folder, "show", "HEAD:numbers"), `${numbers}21`);
  assert.match(thread.files.numbers, /^PORT/);
});

scenario("a push does not add to a remote's branch that only shares the name", async (world) => {
  world.git(world.repo, "branch", "fix");
  world.git(world.home, "clone", "--bare", world.repo, "hub.git");
  world.git(world.repo, "branch", "--delete", "fix");
  world.git(world.repo, "remote", "add", "origin", world.path("hub.git"));
  const thread = await WorkingThread.start(world, "@@write a.txt x @@shell git branch -m fix");
  await assertRefused(world, ["thread", "commit", thread.id, "--push"], /already has a branch.*fix.*--force/);
  await thread.do("thread push", "--force");
  await thread.ask("@@write b.txt x");
  assert.ok((await thread.do("thread commit", "--push")).pushed);
});

scenario("a task that has done more is applied again", async (world) => {
  commitFiles(world, world.repo, { numbers });
  const parent = await Caller.start(world);
  const task = await parent.delegate("@@write draft x @@shell sed -i 1s/.*/one/ numbers", { isolation: "worktree" });
  await untilEnded(parent, task);
  await parent.tool("task_apply", { taskId: task.taskId });
  await parent.child(task).ask("@@shell rm draft; sed -i 1s/.*/two/ numbers");
  await parent.tool("task_apply", { taskId: task.taskId });
  assert.deepEqual([world.read("repo/numbers").slice(0, 4), world.read("repo/draft")], ["two\n", ""]);
});

scenario("a worktree that was deleted by hand comes back to the byte, with its submodule's work", async (world) => {
  world.git(world.home, "config", "--global", "protocol.file.allow", "always");
  world.git(world.repo, "submodule", "add", world.repository("lib"), "lib");
  world.git(world.repo, "config", "filter.strip.clean", "grep -v output");
  commitFiles(world, world.repo, { ".gitattributes": "book filter=strip\n" });
  const thread = await WorkingThread.start(world, "@@write lib/committed x");
  await thread.do("thread commit");
  await thread.ask("@@write lib/loose x @@write book cell\\noutput @@shell chmod 600 book");
  const files = thread.files;
  rmSync(thread.folder, { recursive: true });
  await thread.ask("@@say Back.");
  assert.deepEqual([thread.files, modeOf(thread.folder, "book")], [files, "600"]);
});

scenario("a thread follows its worktree's move, and its refs go although its project has moved", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt x");
  world.git(world.repo, "worktree", "move", thread.folder, world.path("elsewhere"));
  await thread.ask("@@write b.txt x");
  assert.deepEqual([world.read("elsewhere/b.txt"), await paths(thread)], ["x\n", ["a.txt", "b.txt"]]);

  const shared = await WorkingThread.start(world, "@@write c.txt x", scripted);
  const before = world.repo;
  renameSync(before, (world.repo = world.path("moved")));
  await assertRefused(world, ["thread", "diff", shared.id], /t3 project move/);
  await world.t3(["thread", "delete", shared.id]);
  await world.t3(["project", "move", before, world.repo]);
  await untilEqual(() => refsIn(world, `refs/t3/threads/${shared.id}/`), []);
});
