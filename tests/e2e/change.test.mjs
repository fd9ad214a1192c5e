// A thread's change: what its diff shows is what a commit takes.

import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, untilEnded } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import {
  commitFiles, filesIn, inNewWorktree, refsIn, setUpWith, WorkingThread, writeFiles,
} from "./harness/workspaces.mjs";

const numbers = Array.from({ length: 20 }, (_, line) => `${line + 1}\n`).join("");
const committed = (world, folder) => world.git(folder, "show", "--numstat", "--format=").split("\n");
const paths = async (thread) => (await thread.do("thread diff")).files.map(({ path }) => path);

function addSubmodule(world) {
  world.git(world.home, "config", "--global", "protocol.file.allow", "always");
  world.git(world.repo, "submodule", "add", world.repository("lib"), "lib");
  world.git(world.repo, "commit", "--message", "Add lib");
}

scenario("a worktree's change has hand edits and a running turn's, and its id guards a commit", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt x");
  const hold = gate(world);
  await thread.send(`@@write b.txt x ${hold.directive}`);
  await hold.reached();
  const reviewed = await thread.do("thread diff");
  assert.deepEqual(await paths(thread), ["a.txt", "b.txt"]);
  hold.open();
  await thread.wait();

  writeFiles(thread.folder, { "by-hand.txt": "Mine.\n" });
  await assertRefused(world, ["thread", "commit", thread.id, "--expected-change", reviewed.change], /has moved/);
  const { change } = await thread.do("thread diff");
  assertHas(await thread.do("thread commit", "--expected-change", change), { change });
  assert.equal(world.git(thread.folder, "rev-parse", "HEAD^{tree}"), change);
  assert.equal(world.git(thread.folder, "status", "--porcelain"), "");

  writeFiles(thread.folder, { "later.txt": "Mine.\n" });
  await thread.do("worktree remove");
  assert.deepEqual(await paths(thread), ["a.txt", "b.txt", "by-hand.txt", "later.txt"]);
});

scenario("what a rebase or a merge brings in is no part of the change", async (world) => {
  world.git(world.home, "clone", "--bare", world.repo, "hub.git");
  world.git(world.repo, "remote", "add", "origin", world.path("hub.git"));
  world.git(world.home, "clone", "hub.git", "colleague");
  const thread = await WorkingThread.start(world, "@@write mine.txt x @@shell git add . && git commit -m Mine");

  world.commit(world.path("colleague"), "pushed.txt");
  world.git(world.path("colleague"), "push");
  const { workspace } = await thread.send("@@shell git fetch && git rebase origin/main", "--wait");
  assert.deepEqual([await paths(thread), workspace.files], [["mine.txt"], 1]);
  world.git(world.repo, "merge", "origin/main");
  world.commit(world.repo, "local.txt");
  await thread.ask("@@shell git merge --no-commit main");
  assert.deepEqual(await paths(thread), ["mine.txt"]);
  await thread.do("thread commit");
  assert.equal(world.git(thread.folder, "rev-parse", "HEAD^2"), world.git(world.repo, "rev-parse", "main"));

  world.git(world.repo, "switch", "--create", "topic");
  world.commit(world.repo, "topic.txt");
  const onTopic = await WorkingThread.start(world, "@@write own.txt x", [...scripted, "--worktree", "topic"]);
  assert.deepEqual(await paths(onTopic), ["own.txt"]);
});

scenario("what the setup makes is neither shown nor committed, also when it runs again", async (world) => {
  commitFiles(world, world.repo, { "lock": "1\n" });
  world.write("repo/.git/hooks/post-checkout", "#!/bin/sh\necho x > hooked\n", 0o755);
  setUpWith(world, { Make: 'ln -sfn "$T3CODE_PROJECT_ROOT" link; date +%N > stamp; echo 2 > lock' });
  const thread = await WorkingThread.start(world, "@@write a.txt x");
  assert.deepEqual([await paths(thread), thread.workspace.files], [["a.txt"], 1]);

  rmSync(thread.folder, { recursive: true });
  await thread.ask("@@shell echo 3 >> lock");
  assert.deepEqual(await paths(thread), ["a.txt", "lock"]);
  await thread.do("thread commit");
  assert.deepEqual(committed(world, thread.folder), ["1\t0\ta.txt", "2\t1\tlock"]);
  assert.ok(existsSync(join(thread.folder, "stamp")));
});

scenario("in a shared checkout the change is the thread's own turns, and a commit takes only that", async (world) => {
  commitFiles(world, world.repo, { numbers });
  const edit = (line, text) => world.exec("sed", "-i", `${line}s/.*/${text}/`, join(world.repo, "numbers"));
  edit(1, "mine before");
  writeFiles(world.repo, { "staged.txt": "Mine.\n" });
  world.git(world.repo, "add", "staged.txt");
  const thread = await WorkingThread.start(world, "@@shell sed -i 5s/.*/five/ numbers", scripted);
  edit(10, "mine between");
  await WorkingThread.start(world, "@@write other.txt x", scripted);
  await thread.ask("@@shell sed -i 15s/.*/fifteen/ numbers @@write a.txt x");
  edit(20, "mine after");

  assert.deepEqual(await thread.changes(), ["added a.txt +1 -0", "modified numbers +2 -2"]);
  assert.deepEqual(await thread.changes("--turn", "2"), ["added a.txt +1 -0", "modified numbers +1 -1"]);
  const { change } = await thread.do("thread diff");
  writeFiles(world.repo, { "unrelated.txt": "Mine.\n" });
  const files = filesIn(world.repo);
  await thread.do("thread commit", "--expected-change", change);
  assert.deepEqual(committed(world, world.repo), ["1\t0\ta.txt", "2\t2\tnumbers"]);
  const status = world.git(world.repo, "status", "--porcelain");
  assert.equal(status, "M numbers\nA  staged.txt\n?? other.txt\n?? unrelated.txt");
  assert.deepEqual(filesIn(world.repo), files);
  assertHas(await thread.do("thread commit"), { commit: null });

  await thread.ask("@@write a.txt y");
  await thread.do("thread commit");
  assert.equal(world.git(world.repo, "show", "HEAD:a.txt"), "y");

  const entangled = await WorkingThread.start(world, "@@shell echo more >> unrelated.txt", scripted);
  await assertRefused(world, ["thread", "commit", entangled.id], /not committed before it: unrelated\.txt.*--force/);
  await entangled.do("thread commit", "--force");
  assert.deepEqual(committed(world, world.repo), ["2\t0\tunrelated.txt"]);
});

scenario("what a person writes during a turn that uses no tool is not the thread's", async (world) => {
  const thread = new WorkingThread(world, (await Thread.start(world, "@@say Thinking. @@sleep 1")).id);
  await thread.untilSaid("Thinking.");
  writeFiles(world.repo, { "mine.txt": "Mine.\n" });
  await thread.wait();
  assert.deepEqual(await thread.changes(), []);
  await thread.revertTo(0);
  assert.equal(world.read("repo/mine.txt"), "Mine.\n");
});

scenario("edits in a submodule are shown, reverted, committed and guarded at a push", async (world) => {
  addSubmodule(world);
  world.git(world.home, "init", "--bare", "hub.git");
  const thread = await WorkingThread.start(world, "@@shell echo fix >> lib/README.md; echo new > lib/new.txt");
  assert.deepEqual(await thread.changes(), ["added lib/new.txt +1 -0", "modified lib/README.md +1 -0"]);
  const { diff } = await thread.do("thread diff", "--path", "lib/new.txt");
  assert.match(diff, /^diff --git a\/lib\/new.txt[^]*\+new\n$/);
  const edited = thread.files;
  await thread.revertTo(0);
  assert.equal(world.git(thread.folder, "status", "--porcelain"), "");
  await thread.undo();
  assert.deepEqual(thread.files, edited);

  await thread.do("thread commit", "--message", "Fix lib");
  assert.equal(world.git(join(thread.folder, "lib"), "log", "-1", "--format=%s"), "Fix lib");
  assert.equal(world.git(thread.folder, "status", "--porcelain"), "");
  assert.deepEqual(await paths(thread), ["lib", "lib/README.md", "lib/new.txt"]);
  world.git(world.repo, "remote", "add", "origin", world.path("hub.git"));
  await assertRefused(world, ["thread", "push", thread.id], /submodule/);

  const shared = await WorkingThread.start(world, "@@write lib/shared.txt x", scripted);
  await world.t3(["stop"]);
  assert.notDeepEqual(refsIn(world, "refs/t3/", join(world.repo, "lib")), []);
  await shared.do("thread delete");
  assert.deepEqual(refsIn(world, "refs/t3/", join(world.repo, "lib")), []);
});

scenario("task_apply brings a submodule's edits and what lacks a checkpoint, or says it had none", async (world) => {
  addSubmodule(world);
  world.git(world.repo, "config", "filter.moody.clean", "test ! -e ~/broken && cat");
  world.git(world.repo, "config", "filter.moody.smudge", "cat");
  world.git(world.repo, "config", "filter.moody.required", "true");
  commitFiles(world, world.repo, { ".gitattributes": "*.moody filter=moody\n" });
  setUpWith(world, { Break: "test -e ~/broke || { touch ~/broke ~/broken; echo x > made.moody; }" });
  const parent = await Caller.start(world);
  const apply = async (task) => {
    const made = await parent.delegate(task, { isolation: "worktree" });
    await untilEnded(parent, made);
    return parent.tool("task_apply", { taskId: made.taskId });
  };
  assertHas(await apply("@@shell rm ~/broken made.moody; echo work > work.txt"), { applied: true, additions: 1 });
  assert.equal(world.read("repo/work.txt"), "work\n");

  const { files } = await apply("@@shell cd lib; echo one >> README.md; git commit -am One; echo two > loose.txt");
  assert.deepEqual(files.map(({ path }) => path), ["lib/README.md", "lib/loose.txt"]);
  assert.equal(world.read("repo/lib/README.md") + world.read("repo/lib/loose.txt"), "README.md\none\ntwo\n");

  const nothing = await apply("@@say Nothing.");
  assertHas(nothing, { applied: false, files: [] });
  assert.match(nothing.warnings[0], /No file was changed/);
});

scenario("a huge file's diff hides no other, and a commit names what it leaves out", async (world) => {
  const thread = await WorkingThread.start(world, "@@shell seq 1200000 > a.txt; echo z > z.txt; truncate -s 11M data");
  const { diff, truncated } = await thread.do("thread diff");
  assert.ok(truncated && diff.length <= 8 * 2 ** 20 && diff.endsWith("+z\n"));
  assertHas(await thread.do("thread diff", "--path", "./z.txt"), { truncated: false, additions: 1 });
  await assertRefused(world, ["thread", "diff", thread.id, "--path", "../z.txt"], /leads out/);
  assert.match((await world.t3(["thread", "commit", thread.id])).stderr, /Not committed.*: data/);
});

scenario("hooks that were installed after a worktree was made guard its commit", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt x");
  world.write("repo/.hooks/pre-commit", "#!/bin/sh\necho Not today.; exit 1\n", 0o755);
  world.git(world.repo, "config", "core.hooksPath", ".hooks");
  await assertRefused(world, ["thread", "commit", thread.id], /Not today/);
  assert.deepEqual(await paths(thread), ["a.txt"]);
});

scenario("a thread whose check failed is pushed only by force", async (world) => {
  world.git(world.home, "init", "--bare", "hub.git");
  world.git(world.repo, "remote", "add", "origin", world.path("hub.git"));
  const thread = await Thread.start(world, "@@write a.txt x", [...inNewWorktree, "--verify", "false"]);
  await thread.wait(1);
  await assertRefused(world, ["thread", "commit", thread.id, "--push"], /check failed.*--force/);
  await assertRefused(world, ["thread", "push", thread.id], /check failed.*--force/);
  assert.deepEqual(refsIn(world, "refs/", world.path("hub.git")), []);
  assert.ok((await world.json(["thread", "commit", thread.id, "--push", "--force"])).pushed);
});

scenario("a turn that leaves a merge unresolved fails, and one that only looks at it does not", async (world) => {
  const thread = await WorkingThread.start(world, "@@write README.md Theirs. @@shell git commit -am Theirs");
  commitFiles(world, world.repo, { "README.md": "Ours.\n" });
  await thread.send("@@shell git merge main");
  const { failure } = await thread.wait(1);
  assert.deepEqual([failure.code, /README\.md/.test(failure.message)], ["merge_unresolved", true]);
  await thread.ask("@@shell git status");
  await thread.ask("@@write README.md Both. @@shell git add README.md");
});
