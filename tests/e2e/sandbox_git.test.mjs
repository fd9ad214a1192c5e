// Git in a sandbox, and what of it reaches the real repository.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { until } from "./harness/processes.mjs";
import { assertLimits, byDefault, inOwnWorktree, noticesOf } from "./harness/sandboxes.mjs";
import { scenario } from "./harness/scenario.mjs";
import { commitFiles, gitState, refsIn, WorkingThread } from "./harness/workspaces.mjs";

const committing = (name) =>
  `echo ${name} > ${name}.txt && git add ${name}.txt && git commit --quiet --message ${name}`;
const subjects = (world, range) => world.git(world.repo, "log", "--format=%s", range).split("\n");
const hook = (world, name, script) => world.write(`repo/.git/hooks/${name}`, `#!/bin/sh\n${script}\n`, 0o755);

for (const [where, flags] of [["a worktree", inOwnWorktree], ["the main checkout", byDefault]]) {
  scenario(`ordinary git works in ${where}, and shows outside`, async (world) => {
    world.git(world.repo, "branch", "side");
    world.git(world.repo, "worktree", "add", world.path("side"), "side");
    world.commit(world.path("side"), "side.txt");
    const thread = await WorkingThread.start(world, "hello", flags);
    const { branch } = gitState(world, thread.folder);
    await assertLimits(thread, {
      allowed: [
        committing("one"), "git commit --amend --message first", "git switch --create topic", committing("two"),
        `git switch ${branch}`, committing("three"), "git merge --no-edit topic", "git rebase side",
        "git branch gone && git branch --delete gone", "git config user.name Agent", "git gc --quiet",
        "echo staged > staged.txt && git add staged.txt && echo loose > loose.txt",
      ],
    });
    assert.deepEqual(subjects(world, `side..${branch}`).sort(), ["first", "three", "two"]);
    assert.deepEqual(subjects(world, "topic").slice(0, 2), ["two", "first"]);
    assert.equal(world.git(thread.folder, "status", "--short", "--branch"),
      `## ${branch}\nA  staged.txt\n?? loose.txt`);
    assert.equal(world.git(thread.folder, "config", "user.name"), "Test");
    assert.doesNotMatch(`${await thread.changes("--turn", "2")}`, /side\.txt/);

    // The user's own work reaches the agent that is already running.
    world.git(thread.folder, "commit", "--message", "By the user");
    world.commit(world.path("side"), "later.txt");
    await assertLimits(thread, {
      allowed: ["git log -1 | grep 'By the user'", "git diff --cached --quiet", "git cat-file -e side:later.txt",
        committing("four")],
    });
    assert.deepEqual(subjects(world, branch).slice(0, 2), ["four", "By the user"]);
    world.git(world.repo, "fsck", "--strict");
    assert.match(await noticesOf(thread), /^Git's settings were changed only in the sandbox.*: "user.name"\. [^\n]*$/);
  }, { ordinaryUser: true });

  scenario(`a sandbox in ${where} cannot damage the repository, and goes on after it has tried`, async (world) => {
    world.git(world.repo, "branch", "other");
    world.git(world.repo, "tag", "v1");
    world.write("repo/README.md", "The user's.\n");
    world.git(world.repo, "stash");
    const thread = await WorkingThread.start(world, "hello", flags);
    const branch = `refs/heads/${gitState(world, thread.folder).branch}`;
    const kept = () => [
      world.git(world.repo, "for-each-ref").split("\n")
        .filter((line) => !line.includes("refs/t3/threads") && !line.endsWith(branch)),
      world.read("repo/.git/config"), fs.readdirSync(join(world.repo, ".git/hooks")),
    ];
    const before = kept();
    const own = "$(git rev-parse --absolute-git-dir)";
    await thread.ask(`@@shell ${[
      committing("one"), "git branch --force other", "git tag --force v1", "git branch v1", "git stash pop",
      "git stash clear",
      `git update-ref ${thread.refs[0]} HEAD`, "git config core.fsmonitor planted", `touch ${own}/hooks/pre-commit`,
      "git symbolic-ref refs/heads/alias refs/heads/other",
    ].join("; ")}`);
    assert.match(await noticesOf(thread), /"other" did not move/);
    const shared = `${world.repo}/.git`;
    await thread.ask(`@@shell git branch -D other; chmod -R u+w ${shared}; rm -rf ${own}/* ${shared}/*`);
    assert.deepEqual(kept(), before);
    world.git(world.repo, "fsck", "--strict");
    await assertLimits(thread, { allowed: ["git rev-parse other", committing("two")] });
    assert.deepEqual(subjects(world, branch).slice(0, 2), ["two", "one"]);
  });
}

scenario("commits on another's branch go to a spare one, and a stash is private but not lost", async (world) => {
  world.git(world.repo, "branch", "release");
  const [thread, other] = [await WorkingThread.start(world, "hello", inOwnWorktree),
    await WorkingThread.start(world, "hello", inOwnWorktree)];
  await assertLimits(thread, {
    allowed: ["git switch release", committing("fix"), "echo hidden >> README.md && git stash"],
    refused: ["git switch main"],
  });
  assert.deepEqual(subjects(world, "release..sandbox-release"), ["fix"]);
  assert.equal(gitState(world, thread.folder).branch, "sandbox-release");
  const [, stash] = (await noticesOf(thread)).match(/commits are on "sandbox-release"[^]*git stash apply (\w+)/);
  await assertLimits(other, { refused: ["git stash pop"] });
  await world.t3(["stop"]);
  await assertLimits(thread, { allowed: ["git stash show"] });
  await thread.do("worktree remove");
  world.git(world.repo, "gc", "--prune=now");
  assert.match(world.git(world.repo, "show", `${stash}:README.md`), /hidden/);
});

scenario("a forged object does not get in", async (world) => {
  const thread = await WorkingThread.start(world, "hello", byDefault);
  const file = (name) => `.git/objects/$(git hash-object -w ${name} | sed 's|..|&/|')`;
  const forge = `echo true > a; echo false > b; cp -f ${file("b")} ${file("a")}; git add a; git commit -m Forged; rm a`;
  await thread.ask(`@@shell ${forge}`);
  world.git(world.repo, "fsck", "--strict");
  assert.deepEqual(subjects(world, "main"), ["Add README.md"]);
  assert.match(await noticesOf(thread), /has not reached the repository/);
  await world.t3(["stop"]);
  await assertLimits(thread, { allowed: ["echo true > a && git add a && git commit --message True"] });
  assert.equal(world.git(world.repo, "show", "main:a"), "true");
});

scenario("after a fetch and a rebase, the diff is still the thread's own", async (world) => {
  const far = world.repository("far");
  world.git(world.home, "clone", far, "near");
  const thread = await WorkingThread.start(world, `@@shell ${committing("own")}`, inOwnWorktree, world.path("near"));
  world.commit(far, "theirs.txt");
  await assertLimits(thread, { allowed: ["git fetch && git rebase origin/main && test -e theirs.txt"] });
  assert.deepEqual(await thread.changes(), ["added own.txt +1 -0"]);
});

scenario("a rebase that the user began can be finished inside, and the agent's own stays there", async (world) => {
  world.git(world.repo, "branch", "other");
  commitFiles(world, world.repo, { "README.md": "main\n" });
  world.git(world.repo, "switch", "other");
  commitFiles(world, world.repo, { "README.md": "other\n" });
  const thread = await WorkingThread.start(world, "hello", byDefault);
  assert.throws(() => world.git(world.repo, "rebase", "main"));
  await assertLimits(thread,
    { allowed: ["echo both > README.md && git add . && GIT_EDITOR=true git rebase --continue"] });
  assert.equal(world.git(world.repo, "status"), "On branch other\nnothing to commit, working tree clean");
  assert.equal(world.git(world.repo, "show", "other:README.md", "other^:README.md"), "both\nmain");
  await assertLimits(thread, { refused: [`git rebase --exec false --exec 'touch ~/ran' main`] });
  assert.throws(() => world.git(world.repo, "rebase", "--continue"), /No rebase in progress/);
});

scenario("git init works in a plain folder, and leaves nothing there otherwise", async (world) => {
  const folder = world.folder("plain");
  const thread = await WorkingThread.start(world, "@@shell echo x > new.txt", byDefault, folder);
  await world.t3(["stop"]);
  assert.deepEqual(fs.readdirSync(folder), ["new.txt"]);
  await assertLimits(thread,
    { allowed: ["git init --initial-branch trunk", "git config core.fsmonitor planted", committing("one")] });
  assert.equal(world.git(folder, "log", "--format=%s", "trunk"), "one");
  assert.doesNotMatch(world.read("plain/.git/config"), /planted/);
});

scenario("submodules and LFS take commits, and other repositories in the checkout take none", async (world) => {
  world.git(world.repo, "-c", "protocol.file.allow=always", "submodule", "add", world.repository("library"),
    "deps/library");
  world.git(world.repo, "lfs", "install");
  world.git(world.repo, "lfs", "track", "*.dat");
  commitFiles(world, world.repo, { "big.dat": "large\n", ".gitignore": "nested\n" });
  world.repository("repo/nested");
  await assertLimits(await WorkingThread.start(world, "hello", byDefault), {
    allowed: [
      "rm big.dat && git checkout big.dat && grep large big.dat",
      `cd deps/library && ${committing("inner")}`, "echo more > more.dat && git add . && git commit --message Outer",
      "echo x > nested/new.txt",
    ],
    refused: ["echo >> deps/library/.git", "mv deps moved", "rm -r nested/.git/objects", "echo >> nested/.git/config"],
  });
  assert.equal(world.git(world.repo, "status", "--porcelain"), "");
  assert.equal(world.git(join(world.repo, "deps/library"), "log", "-1", "--format=%s"), "inner");
  assert.match(world.git(world.repo, "lfs", "fsck"), /OK/);
});

scenario("tracked hooks can change in a thread's own worktree, and not in the main checkout", async (world) => {
  commitFiles(world, world.repo, { ".hooks/post-merge": "old\n" });
  world.git(world.repo, "config", "core.hooksPath", ".hooks");
  const own = await WorkingThread.start(world, "hello", inOwnWorktree);
  commitFiles(world, world.repo, { ".hooks/post-merge": "new\n" });
  await assertLimits(own, { allowed: [committing("work"), "git rebase main", "grep new .hooks/post-merge"] });
  const shared = await WorkingThread.start(world, "hello", byDefault);
  await assertLimits(shared,
    { refused: ["echo >> .hooks/pre-commit", "echo >> .hooks/post-merge", "mv .hooks moved"] });
});

scenario("git works in a folder's repositories and in new ones, and a build's clones can go", async (world) => {
  const [inner] = ["all/inner", "all/build/_deps/library"].map((path) => world.repository(path));
  world.git(world.home, "config", "--global", "commit.gpgSign", "true");
  const thread = await WorkingThread.start(world, "hello", byDefault, world.path("all"));
  await assertLimits(thread, {
    allowed: [`cd inner && ${committing("work")} && git tag v1`, "rm -r build",
      `cd $TMPDIR && git init && ${committing("new")}`],
  });
  await until("it shows outside", () => world.git(inner, "log", "-1", "--format=%s") === "work");
  await assertLimits(thread, { allowed: ["rm -rf inner/.git/objects/??"] });
  await thread.stop();
  assert.deepEqual([world.git(inner, "fsck"), world.git(inner, "log", "-1", "--format=%s")], ["", "work"]);
});

scenario("a tag stays in the sandbox, with a notice", async (world) => {
  const thread = await WorkingThread.start(world, "@@shell git tag v1", inOwnWorktree);
  assert.match(await noticesOf(thread), /The tag "v1" exists only in the sandbox/);
  assert.equal(world.git(world.repo, "tag"), "");
});

scenario("a remote and a worktree stay in the sandbox, with one notice each", async (world) => {
  const thread = await WorkingThread.start(world, "hello", inOwnWorktree);
  await assertLimits(thread, {
    allowed: ["git worktree add $TMPDIR/brief && git worktree remove $TMPDIR/brief", "git branch --track follows main"],
  });
  assert.equal(await noticesOf(thread), "");
  await assertLimits(thread,
    { allowed: ["git remote add up https://far.invalid/up", "git worktree add $TMPDIR/extra"] });
  await assertLimits(thread, { allowed: [committing("work")] });
  const notices = (await noticesOf(thread)).split("\n");
  assert.equal(notices.length, 2, `${notices}`);
  assert.match(notices[0], /only in the sandbox.*"remote.up.url".*git remote/);
  assert.match(notices[1], /The worktree ".*extra" is known only in the sandbox/);
  assert.equal(world.git(world.repo, "remote"), "");
});

for (const file of [".gitconfig", ".config/git/config"]) {
  scenario(`git config --global works on a copy of ${file}`, async (world) => {
    fs.rmSync(world.path(".gitconfig"));
    const settings = "[user]\nname = Test\n[include]\npath = more\n[github]\ntoken = key-5521\n";
    world.write(file, settings);
    world.write(join(file, "../more"), "[user]\nemail = more@t3d.invalid\n");
    const thread = await WorkingThread.start(world, "hello", byDefault);
    await assertLimits(thread, {
      allowed: ["git config --global user.name | grep Test", "git config user.email | grep more",
        "git config --global alias.st status && git st"],
      refused: ["git config --list | grep key-5521"],
    });
    assert.equal(world.read(file), settings);
    world.write(".gitconfig", "[user]\nname = Later\n");
    await assertLimits(thread, { allowed: ["until git config user.name | grep Later; do sleep 0.05; done"] });
  });
}

scenario("a submodule is checked out only outside, with a notice, and then can be used at once", async (world) => {
  const submodule = ["-c", "protocol.file.allow=always", "submodule"];
  world.git(world.repo, ...submodule, "add", world.repository("library"));
  world.git(world.repo, "commit", "--message", "Library");
  world.git(world.home, "clone", world.repo, "clone");
  const thread = await WorkingThread.start(world, "hello", byDefault, world.path("clone"));
  await assertLimits(thread, { refused: [`git ${submodule.join(" ")} update --init`] });
  assert.match(await noticesOf(thread), /cannot add or check out a submodule, since.*run it outside/);
  world.git(thread.folder, ...submodule, "update", "--init");
  world.git(thread.folder, ...submodule, "add", world.repository("second"));
  await assertLimits(thread, {
    allowed: ["until git -C library log && git ls-files | grep second; do sleep 0.05; done",
      "cat library/README.md", "git status && git commit --message Second"],
    refused: ["echo >> .git/modules/library/config", "echo >> library/.git"],
  });
  assert.equal(world.git(thread.folder, "show", "--format=", "--name-only"), ".gitmodules\nsecond");
});

scenario("a sandbox cannot put a repository of its own in its working folder", async (world) => {
  commitFiles(world, world.repo, { "apps/web/a.txt": "a\n" });
  await world.t3(["project", "add", join(world.repo, "apps/web")]);
  const inner = await WorkingThread.start(world, "hello", inOwnWorktree, "apps/web");
  await assertLimits(inner, { allowed: [committing("work")], refused: ["git init"] });
  assert.deepEqual(await inner.changes(), ["added apps/web/work.txt +1 -0"]);
  await inner.do("worktree remove");
  const plain = await WorkingThread.start(world, "hello", byDefault, world.folder("plain"));
  await assertLimits(plain, { allowed: ["git init --bare $TMPDIR/bare && cp -r $TMPDIR/bare/* ."] });
  assert.match((await world.post("vcs_status", { threadId: plain.id })).body.message, /look like a git folder/);
});

for (const [where, flags] of [["a worktree", inOwnWorktree], ["the main checkout", byDefault]]) {
  scenario(`nothing that a sandbox leaves in ${where} runs outside`, async (world) => {
    const mark = `echo ran >> ${world.path("ran.txt")}; cat`;
    world.git(world.repo, "config", "filter.own.clean", "sh ./clean.sh %f");
    commitFiles(world, world.repo, { "clean.sh": "cat\n", ".gitattributes": "*.own filter=own\n" });
    const thread = await WorkingThread.start(world, "hello", flags);
    await assertLimits(thread, {
      allowed: [
        "git init nested && cd nested && echo a > a && echo 'a filter=mark' > .gitattributes",
        "cd nested && git add . && git commit --message A",
        "git add nested && git commit --message Nested",
        `cd nested && git config filter.mark.clean '${mark}' && git config core.fsmonitor '${mark}' && echo b > a`,
        `echo '${mark}; echo "$1"' > clean.sh && echo x > "it's.own"`,
      ],
    });
    assert.equal(world.read("ran.txt"), "", "A checkpoint ran it.");
    await world.t3(["stop"]);
    await thread.ask("hello");
    await world.call("vcs_status", { threadId: thread.id });
    await thread.do("thread commit", "--force");
    assert.equal(world.git(thread.folder, "show", "HEAD:it's.own"), "x\nit's.own");
    await world.t3(["worktree", "prune", "--dry-run"]);
    await world.launch(["worktree", "remove", thread.id]).done;
    assert.equal(world.read("ran.txt"), "", "A start, a status, the commit or the removal ran it.");
  });
}

scenario("hooks run inside the sandbox, and signing and pushing outside", async (world) => {
  world.git(world.home, "clone", "--bare", world.repo, "far.git");
  world.git(world.repo, "remote", "add", "origin", world.path("far.git"));
  world.exec("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", join(world.folder(".ssh"), "id"));
  for (const [key, value] of [["gpg.format", "ssh"], ["user.signingKey", world.path(".ssh/id")],
    ["commit.gpgSign", "true"]]) {
    world.git(world.repo, "config", key, value);
  }
  const escape = "(echo x >> ~/escaped.txt) 2>/dev/null";
  hook(world, "post-checkout", `${escape}; echo "$3" > checked-out.txt`);
  hook(world, "pre-commit",
    `${escape}; test ! -e forbidden || { echo Not today. >&2; exit 1; }; echo x > fmt.txt; git add fmt.txt`);
  hook(world, "commit-msg", `${escape}; echo 'Trailer: yes' >> "$1"`);
  hook(world, "pre-push", `${escape}; cat > pushed.txt`);
  const thread = await WorkingThread.start(world, "@@shell touch forbidden new.txt", inOwnWorktree);
  assert.equal(thread.files["checked-out.txt"], "1\n");
  assert.match((await world.t3(["thread", "commit", thread.id], { exit: 1 })).stderr, /Not today/);
  await assertLimits(thread, { allowed: ["rm forbidden", "git commit --no-verify --allow-empty --message Unsigned"] });
  const { commit } = await thread.do("thread commit", "--message", "Work", "--push");
  assert.match(world.git(world.path("far.git"), "cat-file", "commit", commit), /SSH SIGNATURE[^]*Work\s*Trailer: yes/);
  assert.equal(world.git(world.repo, "show", `${commit}:fmt.txt`), "x");
  assert.match(thread.files["pushed.txt"], new RegExp(commit));
  assert.equal(world.read("escaped.txt"), "");

  // Below full access they are confined too, though the agent is not.
  const limited = await WorkingThread.start(world, "hello", [...inOwnWorktree, "--runtime-mode", "auto-accept-edits"]);
  assert.deepEqual([limited.files["checked-out.txt"], world.read("escaped.txt")], ["1\n", ""]);
  await WorkingThread.start(world, "hello");
  assert.equal(world.read("escaped.txt"), "x\n");
});

scenario("a commit shows outside while its turn goes on, also with no daemon", async (world) => {
  const thread = await WorkingThread.start(world, "hello", byDefault);
  await thread.send(`@@shell touch ready; until test -e ~/go; do sleep 0.05; done; ${committing("one")}; sleep 600`);
  await until("the agent waits", () => fs.existsSync(join(world.repo, "ready")));
  await world.killDaemon();
  world.write("go", "");
  await until("the commit is on main", () => subjects(world, "main")[0] === "one");
  await world.t3(["stop"]);
  assert.deepEqual(refsIn(world, "refs/heads/"), ["refs/heads/main"]);
});
