// Checkpoints, and the diffs between them.

import assert from "node:assert/strict";
import { readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, scripted } from "./harness/threads.mjs";
import { commitFiles, filesIn, gitState, refsIn, WorkingThread, writeFiles } from "./harness/workspaces.mjs";

scenario("each turn has its own diff, and the whole one is a patch that git applies", async (world) => {
  commitFiles(world, world.repo, { "old name.txt": "1\n2\n3\n4\n", "gone.txt": "bye\n", "dos.txt": "a\r\nb\r\n" });
  const thread = await WorkingThread.start(world, "@@write a.txt one\\ntwo");
  assertHas(thread.workspace, { baseRef: "main", fetched: false, files: 1, additions: 2, deletions: 0 });
  await thread.ask("@@shell mv 'old name.txt' 'né.txt'; rm gone.txt; printf 'a\\r\\nc' > dos.txt; chmod +x a.txt");
  await thread.ask("@@say Nothing.");
  const { workspace } = await thread.send("@@shell touch empty; ln -s a.txt link", "--wait");

  assert.deepEqual(await thread.changes("--turn", "1"), ["added a.txt +2 -0"]);
  assert.deepEqual(await thread.changes("--turn", "2"), [
    "deleted gone.txt +0 -1", "modified a.txt +0 -0", "modified dos.txt +1 -1", "renamed né.txt +0 -0",
  ]);
  assert.deepEqual(await thread.changes("--turn", "3"), []);
  const whole = await thread.do("thread diff");
  assertHas(whole, { threadId: thread.id, turn: null, truncated: false, additions: 4, deletions: 2, leftOut: [] });
  assertHas(workspace, { files: 6, additions: 4, deletions: 2 });
  const { stdout: table } = await world.t3(["thread", "diff", thread.id.slice(0, 8), "--stat"]);
  assert.match(table, /^added +\+2 -0 +a\.txt\n(.*\n)*6 files changed, \+4 -2\n$/);

  await world.t3(["stop"]);
  const { stdout, stderr } = await world.t3(["thread", "diff", thread.id]);
  assert.deepEqual([stdout, stderr, world.runtime], [whole.diff, "", null]);
  world.git(world.repo, "apply", world.write("whole.patch", stdout));
  assert.deepEqual(filesIn(world.repo), thread.files);
  assertHas(await world.t3(["thread", "diff", thread.id, "--turn", "3"]), { stdout: "" });
  await assertRefused(world, ["thread", "diff", thread.id, "--turn", "5"], /turn 5/i);
  await assertRefused(world, ["thread", "diff", thread.id, "--turn", "last"], /whole number/);
});

scenario("a diff can ignore white space, is safe on a terminal, and says if it is inexact", async (world) => {
  const command = "echo '  README.md' > README.md; printf '\\033[2J\\n' > wipe";
  const thread = await WorkingThread.start(world, `@@shell ${command}`);
  assert.deepEqual(await thread.changes(), ["added wipe +1 -0", "modified README.md +1 -1"]);
  assert.doesNotMatch((await thread.do("thread diff", "--ignore-whitespace")).diff, /^\+ {2}README/m);

  const inTerminal = ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", world.binary];
  const { stdout } = await world.spawn([...inTerminal, "thread", "diff", thread.id]).done;
  assert.ok(stdout.includes("+\\u001b[2J") && !stdout.includes("\x1b"), stdout);
  assert.ok((await world.t3(["thread", "diff", thread.id])).stdout.includes("+\x1b[2J\n"));

  await thread.ask("@@shell printf 'caf\\351\\n' > latin1.txt; printf '\\0\\1' > blob");
  const inexact = await world.t3(["thread", "diff", thread.id]);
  assert.match(inexact.stdout, /^Binary files .*blob differ$/m);
  assert.match(inexact.stderr, /not UTF-8/);
});

scenario("checkpoints leave the index, HEAD and stash alone, and earlier edits are no turn's", async (world) => {
  commitFiles(world, world.repo, { ".gitignore": "*.log\n", "same.txt": "aaaa\n" });
  writeFiles(world.repo, { "README.md": "Stashed.\n" });
  world.git(world.repo, "stash");
  writeFiles(world.repo, { "README.md": "Staged.\n" });
  world.git(world.repo, "add", "README.md");
  writeFiles(world.repo, { "README.md": "Unstaged.\n", "mine.txt": "Untracked.\n" });
  const [before, index] = [gitState(world, world.repo), readFileSync(join(world.repo, ".git/index"))];

  const sameSizeAndTime = "cp -p same.txt ~/time; echo bbbb > same.txt; touch -r ~/time same.txt";
  const thread = await WorkingThread.start(world, `@@write build.log x @@shell ${sameSizeAndTime}`, scripted);
  assert.deepEqual(await thread.changes(), ["modified same.txt +1 -1"]);
  assert.deepEqual([gitState(world, world.repo), readFileSync(join(world.repo, ".git/index"))], [before, index]);
  assert.deepEqual(refsIn(world, "refs/"), ["refs/heads/main", "refs/stash", ...thread.refs]);

  world.git(world.repo, "gc", "--prune=now");
  assert.deepEqual(await thread.changes("--turn", "1"), ["modified same.txt +1 -1"]);
  await world.t3(["stop"]);
  await thread.do("thread delete");
  assert.deepEqual(refsIn(world, "refs/t3/"), []);
  world.git(world.repo, "fsck");
});

scenario("a turn that fails, is stopped or outlives its daemon has a checkpoint too", async (world) => {
  const thread = await WorkingThread.start(world, "hello");
  await thread.send("@@write failed.txt x @@error 500");
  await thread.wait(1);

  const [first, second] = [gate(world, "first"), gate(world, "second")];
  await thread.send(`@@write stopped.txt x ${first.directive}`);
  await first.reached();
  await thread.stop();

  await thread.send(`${second.directive} @@write adopted.txt x`);
  await second.reached();
  await world.killDaemon();
  second.open();
  await thread.wait();
  for (const [turn, name] of [["2", "failed"], ["3", "stopped"], ["4", "adopted"]]) {
    assert.deepEqual(await thread.changes("--turn", turn), [`added ${name}.txt +1 -0`]);
  }
});

scenario("queued turns do not share a checkpoint, and only a change makes an item", async (world) => {
  const thread = await WorkingThread.start(world, "@@say Nothing.");
  const hold = gate(world);
  await thread.send(`${hold.directive} @@write 2.txt x`);
  await thread.send("@@write 3.txt x");
  await thread.send("@@write 4.txt x");
  hold.open();
  await thread.wait();
  for (const turn of ["2", "3", "4"]) {
    assert.deepEqual(await thread.changes("--turn", turn), [`added ${turn}.txt +1 -0`]);
  }
  assert.equal((await thread.read()).items.filter(({ type }) => type === "checkpoint").length, 3);
});

scenario("a huge untracked file and a nested repository are left out, and reported", async (world) => {
  const thread = await WorkingThread.start(world, "@@shell git init -q nested; touch huge.bin");
  truncateSync(join(thread.folder, "huge.bin"), 2 ** 31);
  await thread.ask("@@write small.txt x");
  const { files, leftOut } = await thread.do("thread diff");
  assert.deepEqual(files.map(({ path }) => path), ["small.txt"]);
  assert.deepEqual(leftOut.map((path) => path.replace(/\/$/, "")).sort(), ["huge.bin", "nested"]);
  assert.match((await world.t3(["thread", "diff", thread.id])).stderr, /^Left out.*huge\.bin/);

  await thread.revertTo(0);
  assert.equal(statSync(join(thread.folder, "huge.bin")).size, 2 ** 31);
});

scenario("a checkpoint that fails does not fail its run, and the next one works", async (world) => {
  const filter = (command) => world.git(world.repo, "config", "filter.moody.clean", command);
  world.git(world.repo, "config", "filter.moody.required", "true");
  world.git(world.repo, "config", "filter.moody.smudge", "cat");
  filter("cat");
  commitFiles(world, world.repo, { ".gitattributes": "*.moody filter=moody\n" });
  const thread = await WorkingThread.start(world, "hello", scripted);

  filter("false");
  const sent = await world.t3(["thread", "send", thread.id, "@@write a.moody x @@say Done.", "--wait"]);
  assert.equal(sent.stdout, "Done.\n");
  assert.match(sent.stderr, /checkpoint.*moody/is);
  assert.match((await thread.items()).findLast(({ type }) => type === "system_notice").text, /checkpoint/i);
  await assertRefused(world, ["thread", "diff", thread.id, "--turn", "2"], /checkpoint/i);
  await assertRefused(world, ["thread", "revert", thread.id, "--to-turn", "1"], /checkpoint of turn 2 is missing/);
  await assertRefused(world, ["thread", "revert", thread.id, "--to-turn", "1", "--force"], /moody/);
  assert.equal(world.read("repo/a.moody"), "x\n");

  filter("cat");
  await thread.ask("@@write b.txt x");
  assert.deepEqual(await thread.changes(), ["added a.moody +1 -0", "added b.txt +1 -0"]);
});

scenario("a checkpoint ref that a crash left empty does not stop the next", async (world) => {
  const thread = await WorkingThread.start(world, "@@write a.txt x", scripted);
  await thread.ask("@@write b.txt x");
  const earlier = thread.refs;
  earlier.forEach((ref) => writeFileSync(join(world.repo, ".git", ref), ""));
  await thread.ask("@@write c.txt x");
  assert.deepEqual(await thread.changes("--turn", "3"), ["added c.txt +1 -0"]);
  world.git(world.repo, "fsck");
});

scenario("an idle daemon runs no git", async (world) => {
  world.write("bin/git", `#!/bin/sh\necho "$*" >> ~/git.log\nexec /usr/bin/git "$@"\n`, 0o755);
  world.write("repo/.git/hooks/post-checkout", "#!/bin/sh\n", 0o755);
  const thread = await WorkingThread.start(world, "@@write a.txt x");
  await thread.stop();
  const calls = world.read("git.log");
  assert.match(calls, /worktree/);
  await world.t3(["restart"]);
  await world.call("run_watch", { threadId: thread.id, afterSequence: 1e9, timeoutMs: 1000 });
  await world.t3(["stop"]);
  assert.equal(world.read("git.log"), calls);
});
