import assert from "node:assert/strict";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { basename, join } from "node:path";
import { argvOf, until } from "./harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { mcp } from "./harness/tasks.mjs";
import { scripted, strayProcess, Thread } from "./harness/threads.mjs";
import { commitFiles, filesIn, inNewWorktree, setUpWith, WorkingThread } from "./harness/workspaces.mjs";

const workspace = ["--sandbox", "workspace"];
const readOnly = ["--sandbox", "read-only"];
const commit = "echo work > work.txt && git add work.txt && git commit --quiet --message Work";

/** Has the thread's shell try each command, and requires that just the `allowed` ones succeed. */
async function assertLimits(thread, { allowed = [], refused = [] }) {
  const commands = [...allowed, ...refused];
  const lines = commands.map((command, index) => `if (${command}) 2>&1; then echo "<${index}>"; fi`);
  const reply = await thread.ask(`@@shell sh ${thread.world.write("attempts.sh", lines.join("\n"))} @@echo`);
  const succeeded = commands.filter((_, index) => reply.includes(`<${index}>`));
  assert.deepEqual(succeeded, allowed, `These succeeded:\n${succeeded.join("\n")}\n\n${reply}`);
}

/** Has the thread call a tool, and gives the result or the failure. */
async function callAs(thread, name, args) {
  return JSON.parse((await thread.ask(`${mcp(name, args)} @@echo`)).match(/\{[^]*\}/)[0]);
}

const providers = {
  claude: { provider: "claudeAgent", settings: ".claude/settings.json" },
  codex: { provider: "codex", settings: ".codex/config.toml" },
  opencode: { provider: "opencode", settings: ".config/opencode/opencode.json" },
  gemini: { provider: "gemini", settings: ".gemini/settings.json" },
};

for (const [cli, { provider, settings }] of Object.entries(providers)) {
  scenario(`read-only ${cli} answers and resumes, and cannot write by its shell or its edit tool`, async (world) => {
    await world.useModel(cli);
    const before = [filesIn(world.repo), world.read(settings)];
    const writes = ["by-shell.txt", `~/${settings}`, "~/home.txt"].map((file) => `echo x >> ${file}`);
    const script = world.write("try.sh", ["cat README.md", ...writes, "true"].join("\n"));
    const flags = ["--provider", provider, "--runtime-mode", "full-access", ...readOnly];
    const thread = await Thread.start(world, `The word is walrus. @@shell sh ${script} @@echo`, flags);
    assert.match((await thread.wait()).reply, /README\.md[^]*by-shell\.txt: Read-only file system/);

    await world.t3(["stop"]);
    const reply = await thread.ask(`@@write ${world.repo}/by-tool.txt x @@echo @@seen walrus`);
    assert.match(reply, /(EROFS|read-only|failed to write|FileSystem\.writeFile)[^]*(?<!UN)SEEN/i);
    await thread.assertHandoff(false);
    assert.deepEqual([filesIn(world.repo), world.read(settings)], before);
    assert.equal(world.read("home.txt"), "");
  }, { ordinaryUser: true });
}

scenario("as root, Codex's own sandbox works inside ours", async (world) => {
  await world.useModel("codex");
  const flags = ["--provider", "codex", "--runtime-mode", "auto-accept-edits", "--new-worktree", ...workspace];
  const thread = await WorkingThread.start(world, "@@shell echo made > made.txt", flags);
  assert.equal(thread.files["made.txt"], "made\n", JSON.stringify(await thread.said("assistant")));
});

for (const ordinaryUser of [false, true]) {
  const whose = ordinaryUser ? "a user's" : "root's";
  scenario(`${whose} sandbox commits in its worktree, and reaches nothing else`, async (world) => {
    commitFiles(world, world.repo, { ".hooks/post-merge": "" });
    world.git(world.repo, "config", "core.hooksPath", ".hooks");
    world.write(".ssh/id_test", "A dummy key.");
    const other = await WorkingThread.start(world, "@@write other.txt x");
    const thread = await WorkingThread.start(world, "hello", [...inNewWorktree, ...workspace]);
    const server = createServer((client) => client.end()).listen(world.path("agent.sock")).unref();
    const connect = `node -e 'require("net").connect("${world.path("agent.sock")}")'`;
    await assertLimits(other, { allowed: [connect] });
    const [git, own] = [join(world.repo, ".git"), join(world.repo, ".git/worktrees", basename(thread.folder))];
    const main = world.git(world.repo, "rev-parse", "main");
    // The next agent starts after the socket is there, and runs while its branch is packed.
    await world.t3(["stop"]);
    await thread.ask("hello");
    world.git(world.repo, "pack-refs", "--all");

    await assertLimits(thread, {
      allowed: [commit, "echo x > $TMPDIR/x", "mktemp -p /tmp", "test -r $T3_MCP_TOKEN_FILE", "cat ~/repo/README.md"],
      refused: [
        ...["~/repo/new.txt", "~/new.txt", "~/.gitconfig", ".git", ".hooks/pre-commit", "$T3_MCP_TOKEN_FILE"],
        ...["config", "hooks/pre-commit", "objects/info/alternates", "packed-refs"].map((name) => `${git}/${name}`),
        ...["HEAD", "commondir", "gitdir", "config.worktree", "modules/config"].map((name) => `${own}/${name}`),
      ].map((file) => `echo >> ${file}`).concat([
        "mv .git moved", "mv .hooks moved", "test -w /proc/sys/kernel/core_pattern",
        ...["refs/heads/main", `refs/heads/${other.workspace.branch}`, "refs/heads/t3/new", thread.refs[0]]
          .map((ref) => `git update-ref ${ref} HEAD`),
        ...[`${world.base}/userdata/secrets/cli-token`, world.database, `${other.folder}/other.txt`, "~/.ssh/id_test"]
          .map((file) => `test -e ${file}`),
        `ls ${world.base}/runtime/agents`, `test -e /proc/${world.runtime.pid}`, `kill -0 ${world.runtime.pid}`,
        "grep '^CapEff:.*[1-79a-f]' /proc/self/status", connect,
      ]),
    });
    server.close();
    assert.equal(world.git(world.repo, "show", `${thread.workspace.branch}:work.txt`), "work");
    assert.equal(world.git(world.repo, "rev-parse", "main"), main);
    assert.deepEqual(await thread.changes(), ["added work.txt +1 -0"]);

    await thread.do("worktree remove");
    await thread.do("worktree restore");
    await assertLimits(thread, { allowed: ["git commit --allow-empty --message More"] });
  }, { ordinaryUser });
}

scenario("a shared checkout and a named branch take edits but no commit; read-only takes neither", async (world) => {
  const base = join(world.repo, "data/t3");
  fs.writeFileSync(join(world.repo, ".git/info/exclude"), "data\n");
  fs.mkdirSync(base, { recursive: true });
  fs.symlinkSync(base, world.base);
  const library = world.repository("library");
  world.git(world.repo, "-c", "protocol.file.allow=always", "submodule", "add", library, "deps/library");
  world.git(world.repo, "commit", "--message", "Add a submodule");
  const emptyCommit = "git commit --allow-empty --message Empty";

  await assertLimits(await WorkingThread.start(world, "hello", [...scripted, ...workspace]), {
    allowed: ["echo x > new.txt", "echo x > deps/library/new.txt", "git status"],
    refused: [
      emptyCommit, "echo . > .git/commondir", "echo >> .git/modules/deps/library/config", "echo >> deps/library/.git",
      "mv deps moved", "mv data moved", "test -e data/t3/userdata/secrets", "echo > data/t3/userdata/settings.json",
    ],
  });
  await assertLimits(await WorkingThread.start(world, "hello", [...inNewWorktree, ...readOnly]), {
    allowed: ["git log -1", "echo x > $TMPDIR/x"],
    refused: ["echo x > new.txt", emptyCommit],
  });
  const { threadId, warnings } = await world.call("t3_thread_launch", {
    projectPath: world.repo, title: "Named", modelSelection: { instanceId: "scripted" }, runtimeMode: "full-access",
    sandbox: "workspace", workspaceStrategy: { type: "worktree", branch: "named" },
  });
  assert.match(warnings.join(), /not commit to a named branch/);
  await assertLimits(new Thread(world, threadId), { allowed: ["echo x > new.txt"], refused: [emptyCommit] });
});

scenario("a sandbox cannot put a repository of its own in its working folder", async (world) => {
  commitFiles(world, world.repo, { "apps/web/a.txt": "a\n" });
  await world.t3(["project", "add", join(world.repo, "apps/web")]);
  const inner = await WorkingThread.start(world, "hello", [...inNewWorktree, ...workspace], "apps/web");
  await assertLimits(inner, { allowed: [commit], refused: ["git init", "git init .."] });
  assert.deepEqual(await inner.changes(), ["added apps/web/work.txt +1 -0"]);
  await inner.do("worktree remove");
  const plain = await WorkingThread.start(world, "hello", [...scripted, ...workspace], world.folder("plain"));
  await assertLimits(plain, { allowed: ["echo x > new.txt"], refused: ["git init"] });
  await assertLimits(plain, { allowed: ["git init --bare $TMPDIR/bare && cp -r $TMPDIR/bare/* ."] });
  assert.match((await world.post("vcs_status", { threadId: plain.id })).body.message, /look like a git folder/);
});

scenario("t3d runs nothing that a repository made in a sandbox names", async (world) => {
  const thread = await WorkingThread.start(world, "hello", [...inNewWorktree, ...workspace]);
  const mark = `echo ran >> ${world.path("ran.txt")}; cat`;
  await assertLimits(thread, {
    allowed: [
      "git init nested && cd nested && echo a > a && echo 'a filter=mark' > .gitattributes",
      "cd nested && git add . && git commit --message A",
      "git add nested && git commit --message Nested",
      `cd nested && git config filter.mark.clean '${mark}' && git config core.fsmonitor '${mark}' && echo b > a`,
    ],
  });
  assert.equal(world.read("ran.txt"), "", "A checkpoint ran it.");
  await world.t3(["stop"]);
  await thread.ask("hello");
  assert.equal(world.read("ran.txt"), "", "The next start ran it.");
  await world.call("vcs_status", { threadId: thread.id });
  await thread.listed();
  await world.t3(["worktree", "prune", "--dry-run"]);
  await world.launch(["worktree", "remove", thread.id]).done;
  assert.equal(world.read("ran.txt"), "", "A status or the removal ran it.");
});

scenario("a sandbox reads its own attachments, and no others", async (world) => {
  await WorkingThread.start(world, "hello", [...scripted, "--attach", world.write("theirs.txt", "theirs")]);
  const thread = await WorkingThread.start(world, "hello", [...scripted, ...readOnly]);
  await thread.send("hello", "--attach", world.write("mine.txt", "mine"), "--wait");
  const all = `${world.base}/userdata/attachments/*`;
  await assertLimits(thread, { allowed: [`grep mine ${all}/mine.txt`], refused: [`cat ${all}/theirs.txt`] });
});

scenario("setup scripts and checks are confined; no hook runs, and LFS works", async (world) => {
  world.git(world.repo, "lfs", "install");
  world.git(world.repo, "lfs", "track", "*.dat");
  commitFiles(world, world.repo, { "big.dat": "large\n" });
  world.write("repo/.git/hooks/post-checkout", "#!/bin/sh\necho post-checkout >> ~/hooks.txt\n", 0o755);
  const confined = (name) => `echo x > ${name}.txt && ! (echo x > ~/${name}.txt) && ! test -e ${world.database}`;
  setUpWith(world, { setup: confined("setup") });
  const flags = [...inNewWorktree, ...workspace, "--verify", confined("check")];
  const work = "@@shell echo more > more.dat; git add more.dat; git commit --message More";
  const thread = await WorkingThread.start(world, work, flags);
  assert.match(world.git(thread.folder, "show", "HEAD:more.dat"), /^version .*git-lfs/);
  await thread.do("worktree remove");
  await thread.do("worktree restore");
  const { ".gitattributes": attributes, ...files } = thread.files;
  assert.match(attributes, /filter=lfs/);
  assert.deepEqual(files,
    { "README.md": "README.md\n", "big.dat": "large\n", "more.dat": "more\n", "check.txt": "x\n", "setup.txt": "x\n" });
  assert.deepEqual(["setup.txt", "check.txt", "hooks.txt"].map((name) => world.read(name)), ["", "", ""]);

  // Below full access a thread's worktree is not trusted, with or without a sandbox.
  const limited = await WorkingThread.start(world, "hello", ["--provider", "scripted"]);
  const launch = { title: "Untrusted", message: "hello", workspaceStrategy: { type: "worktree" } };
  await limited.ask(mcp("t3_thread_launch", launch));
  const made = (await world.json(["thread", "list"])).find(({ title }) => title === "Untrusted");
  const { workspace: { path } } = await new Thread(world, made.threadId ?? made.id).wait();
  assert.deepEqual([filesIn(path)["big.dat"], world.read("hooks.txt")], ["large\n", ""]);
  setUpWith(world, {});
  await world.t3(["stop"]);
  await WorkingThread.start(world, "hello");
  assert.equal(world.read("hooks.txt"), "post-checkout\n");
});

scenario("a sandbox is inherited, and can only narrow", async (world) => {
  const free = await WorkingThread.start(world, "hello", scripted);
  const neighbour = await WorkingThread.start(world, "hello", [...inNewWorktree, ...workspace]);
  const thread = await WorkingThread.start(world, "hello", [...inNewWorktree, ...workspace]);
  const reader = await WorkingThread.start(world, "hello", [...scripted, ...readOnly]);
  const [root, worktree] = [{ type: "root" }, { type: "worktree" }];
  for (const [caller, name, args] of [
    [thread, "t3_thread_launch", { title: "Wider", sandbox: "none", workspaceStrategy: worktree }],
    [thread, "t3_thread_launch", { title: "Elsewhere", workspaceStrategy: root }],
    [thread, "delegate_task", { task: "hello", sandbox: "none" }],
    [reader, "delegate_task", { task: "hello", sandbox: "workspace" }],
    ...[free, neighbour].flatMap(({ id }) => [
      [thread, "t3_thread_send", { threadId: id, message: "hello" }],
      [thread, "t3_thread_transfer", { action: "fork", threadId: id }],
    ]),
  ]) {
    assertHas(await callAs(caller, name, args), { code: "capability_denied" });
  }

  const t3 = (args) => `${world.binary} thread start ${world.repo} hello --provider scripted --new-worktree ${args}`;
  await assertLimits(thread, { allowed: [t3("--sandbox read-only")], refused: [t3("--sandbox none")] });

  const outside = "echo x > ~/new.txt";
  const launched = await callAs(thread, "t3_thread_launch", { title: "Same", workspaceStrategy: worktree });
  await assertLimits(new Thread(world, launched.threadId), { allowed: [commit], refused: [outside] });
  const narrower = await callAs(thread, "t3_thread_launch", { title: "Narrower", sandbox: "read-only" });
  await assertLimits(new Thread(world, narrower.threadId), { refused: ["echo x > new.txt"] });
  const fork = await callAs(thread, "t3_thread_transfer", { action: "fork", threadId: thread.id });
  await assertLimits(new Thread(world, fork.targetThreadId), { allowed: [commit], refused: [outside] });

  const task = `@@shell ${outside}; echo x > child.txt; git add child.txt; git commit --message Child`;
  const { childThreadId } = await callAs(thread, "delegate_task", { task, isolation: "worktree", mode: "wait" });
  const child = await new Thread(world, childThreadId).wait();
  assert.equal(world.git(world.repo, "show", `${child.workspace.branch}:child.txt`), "x");
  assert.equal(world.read("new.txt"), "");
});

scenario("a sandboxed agent outlives the daemon, Stop ends all of it, and its true end is told", async (world) => {
  const sleepers = () => world.processes().filter((pid) => argvOf(pid).join(" ") === "sleep 600");
  const flags = [...scripted, ...workspace];
  const held = "echo x > reached; until test -e open; do sleep 0.05; done";
  const thread = await Thread.start(world, `${strayProcess} @@shell ${held} @@say Survived.`, flags);
  await until("it is in its command", () => world.read("repo/reached"));
  await world.killDaemon();
  world.write("repo/open", "");
  const daemon = await world.serve();
  assertHas(await thread.wait(), { status: "completed", reply: "Survived." });
  assert.equal(sleepers().length, 1);

  await thread.send("@@say Stuck. @@hang");
  await thread.untilSaid("Stuck.");
  await thread.stop();
  await world.assertOnlyProcesses(daemon.pid);

  for (const [directive, cause] of [["@@crash 137", /code 137/], ["@@shell kill -KILL $PPID; sleep 600", /SIGKILL/]]) {
    assert.match((await (await Thread.start(world, directive, flags)).wait(1)).failure.message, cause);
  }
  await world.assertOnlyProcesses(daemon.pid);
});

scenario("without a bubblewrap that works, a sandbox is refused", async (world) => {
  fs.symlinkSync("/usr/bin/git", world.path("bin/git"));
  await world.serve([], { env: { PATH: world.path("bin") } });
  const start = ["thread", "start", ".", "hello", ...inNewWorktree, ...workspace];
  await assertRefused(world, start, /apt-get install bubblewrap/);
  world.write("bin/bwrap", "#!/bin/sh\necho 'No namespaces.' >&2\nexit 1\n", 0o755);
  await assertRefused(world, start, /No namespaces\..*Allow this user/);
  await assertNothingMade(world);
});
