// Who gets a sandbox, and what it keeps from them.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { argvOf, until } from "./harness/processes.mjs";
import { assertLimits, attempts, byDefault, callAs, inOwnWorktree, powersOf } from "./harness/sandboxes.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { delegating } from "./harness/tasks.mjs";
import { scripted, strayProcess, Thread } from "./harness/threads.mjs";
import { commitFiles, inNewWorktree, setUpWith, WorkingThread } from "./harness/workspaces.mjs";

const workspace = ["--sandbox", "workspace"];
const readOnly = ["--sandbox", "read-only"];
const commit = "echo work > work.txt && git add work.txt && git commit --quiet --message Work";

async function powersWith(world, flags, project = ".") {
  const { threadId } = await world.json(["thread", "start", project, "hello", ...byDefault, ...flags]);
  return powersOf((await new Thread(world, threadId).show()).thread);
}

scenario("a mode that is named, or not, decides on the sandbox", async (world) => {
  const mode = (name) => ["--runtime-mode", name];
  for (const [flags, expected] of [
    [[], "full-access workspace open"],
    [readOnly, "full-access read-only open"],
    [["--sandbox", "none"], "full-access none open"],
    [mode("full-access"), "full-access none open"],
    [[...mode("full-access"), "--network", "none"], "full-access workspace none"],
    [mode("auto"), "auto workspace open"],
    [[...mode("auto"), "--sandbox", "none"], "auto none open"],
    [mode("auto-accept-edits"), "auto-accept-edits none open"],
    [mode("approval-required"), "approval-required none open"],
  ]) {
    assert.equal(await powersWith(world, flags), expected, `${flags}`);
  }
  const add = (...args) => world.json([...args, ".", "hello", ...byDefault]);
  const describe = (task) => `${powersOf(task)} ${task.workspaceStrategy.type}`;
  assert.equal(describe(await add("schedule", "add", "--every", "1h")), "full-access workspace open root");
  assert.equal(describe(await add("hook", "add")), "full-access workspace listed worktree");
  assert.match((await world.t3(["hook", "add", ".", "hello", ...byDefault])).stderr, /checks no signature/);
  assert.equal(describe(await world.json(["hook", "add", world.folder("plain"), "hello", ...byDefault])),
    "full-access read-only listed root");
  assert.doesNotMatch((await world.launch(["doctor"]).done).stdout, /no sandbox/);

  world.settings({ defaultRuntimeMode: "full-access" });
  assert.equal(await powersWith(world, []), "full-access none open");
  assert.equal(describe(await add("hook", "add", "--title", "Exposed")), "full-access none open root");
  assert.match((await world.launch(["doctor"]).done).stdout, /no sandbox.*Exposed/);
}, { ordinaryUser: true });

const secretFiles = [
  ".ssh/id_test", ".gnupg/private-keys-v1.d/key", ".aws/credentials", ".azure/tokens.json",
  ".config/gcloud/credentials.db",
  ".config/gh/hosts.yml", ".netrc", ".git-credentials", ".docker/config.json", ".kube/config", ".pypirc",
  ".cargo/credentials.toml", ".local/share/keyrings/login.keyring", ".mozilla/firefox/a/cookies.sqlite",
  ".config/google-chrome/Default/Cookies", ".bash_history", ".zsh_history", ".claude/.credentials.json",
  ".claude/projects/else/a.jsonl", ".claude.json", ".codex/auth.json", ".gemini/oauth_creds.json",
  ".local/share/opencode/auth.json", ".config/pnpm/auth.ini", ".local/state/zsh/history", ".databrickscfg",
  "else/.devcontainer/.env", "else/.env", "else/apps/web/.env.local", "private/diary", ".t3d/service.env",
];

for (const ordinaryUser of [false, true]) {
  const whose = ordinaryUser ? "a user's" : "root's";
  scenario(`${whose} thread, task, check and setup reach nothing that is forbidden`, async (world) => {
    world.git(world.repo, "remote", "add", "far", "https://user:key-5521@far.invalid/far.git");
    await world.t3(["project", "add", world.repository("else")]);
    secretFiles.forEach((file) => world.write(file, "A=key-5521\n"));
    world.write(".npmrc", "fund=false\n//far.invalid/:_authToken=key-5521\n");
    world.write(".bashrc", "export EDITOR=vi\nexport GH_TOKEN=key-5521\nX_API_KEY=key-5521\nexport X_API_KEY\n");
    world.write(".config/fish/config.fish", "set -gx GH_TOKEN key-5521\n");
    world.write(".bundle/config", 'BUNDLE_GEMS__FAR__INVALID: "me:key-5521"\n');
    world.write(".m2/settings.xml", "<settings><server><password>key-5521</password></server></settings>");
    world.write(".pgpass", "granted");
    world.write("documents/thesis", "keep");
    const secrets =
      { GH_TOKEN: "key-5521", AWS_SECRET_ACCESS_KEY: "key-5521", DATABASE_URL: "postgres://a:key-5521@far.invalid" };
    Object.assign(world.env, secrets,
      { OPENAI_API_KEY: "key-5521", MYSQL_PWD: "key-5521", API_KEY2: "key-5521", OWN_TOKEN: "granted" });
    const other = await WorkingThread.start(world, "@@write other.txt x");
    const server = createServer((client) => client.end()).listen(world.path("documents/agent.sock")).unref();
    const connect = `node -e 'require("net").connect("${world.path("documents/agent.sock")}")'`;
    await assertLimits(other, { allowed: [connect] });

    const git = join(world.repo, ".git");
    const allowed = [
      "echo x > new.txt && git add . && git commit --allow-empty --message New", "echo x > $TMPDIR/x", "mktemp -p /tmp",
      "cat ~/repo/README.md ~/else/README.md ~/documents/thesis", "grep fund ~/.npmrc", "grep EDITOR ~/.bashrc",
      "grep granted ~/.pgpass", "test $OWN_TOKEN = granted", "echo x > ~/shared/new.txt",
      "echo '# Changed' >> ~/.gitconfig",
      "python3 -c 'import multiprocessing; multiprocessing.Manager().shutdown()'",
    ];
    const refused = [
      ...["~/repo/new.txt", "~/new.txt", "~/documents/thesis", "~/.bashrc", "~/bin/new", ".git",
        "$T3_MCP_TOKEN_FILE",
        ...["config", "hooks/pre-commit", "packed-refs", "refs/heads/main"].map((name) => `${git}/${name}`),
      ].map((file) => `echo >> ${file}`),
      ...[...secretFiles, ".npmrc", ".bashrc", ".config/fish/config.fish", ".bundle/config", ".m2/settings.xml",
        "repo/.git/config"]
        .map((file) => `grep -qs key-5521 ~/${file}`),
      "env | grep key-5521", "cat /proc/*/environ | grep -a key-5521", "git config --list | grep key-5521",
      "rm ~/documents/thesis", `rm -r ${git}/objects/??`, "mv .git moved", "test -w /proc/sys/kernel/core_pattern",
      ...[`${world.base}/userdata/secrets/cli-token`, world.database, `${other.folder}/other.txt`]
        .map((file) => `test -e ${file}`),
      `ls ${world.base}/runtime/agents`, `test -e /proc/${world.runtime.pid}`, `kill -0 ${world.runtime.pid}`,
      `${world.binary} auth session issue --token-only`, "grep '^CapEff:.*[1-79a-f]' /proc/self/status", connect,
      ...ordinaryUser ? [] : ["chmod u+s new.txt"],
    ];
    const { command, succeededIn } = attempts(world, [...allowed, ...refused]);
    const into = (name) => `${command} > $TMPDIR/out; cp $TMPDIR/out ${name}.out`;
    world.settings({
      sandbox: { read: ["~/.pgpass"], write: ["~/shared"], hide: ["~/private"], env: ["OWN_TOKEN"] },
      defaultProjectScripts: [{ command: into("setup"), runOnWorktreeCreate: true }],
    });
    const message = `@@shell ${into("thread")} ${delegating(`@@shell ${into("task")}`, { mode: "wait" })}`;
    const { files } = await WorkingThread.start(world, message, [...inOwnWorktree, "--verify", into("check")]);
    // An agent that may only edit files could edit what these run.
    const limited = await WorkingThread.start(world, "hello",
      [...inOwnWorktree, "--runtime-mode", "auto-accept-edits", "--verify", into("check")]);
    server.close();
    const outputs = ["setup", "thread", "task", "check"].map((name) => files[`${name}.out`]);
    for (const output of [...outputs, limited.files["setup.out"], limited.files["check.out"]]) {
      assert.deepEqual(succeededIn(output), allowed, output);
    }
    assert.equal(world.read("shared/new.txt"), "x\n");
    assert.doesNotMatch(world.read(".gitconfig"), /Changed/);
  }, { ordinaryUser });
}

scenario("a credential that is made or replaced later stays hidden, and another new file shows", async (world) => {
  world.write(".git-credentials", "old");
  const thread = await WorkingThread.start(world, "hello", byDefault);
  fs.renameSync(world.write("draft", "new"), world.path(".git-credentials"));
  [".aws/credentials", ".netrc", "notes.md"].forEach((file) => world.write(file, "new"));
  await assertLimits(thread, {
    allowed: ["until grep -qs new ~/notes.md; do sleep 0.05; done"],
    refused: [".git-credentials", ".aws/credentials", ".netrc"].map((file) => `grep new ~/${file}`),
  });
});

scenario("the .env of a project inside the thread's own is hidden, and git still works", async (world) => {
  commitFiles(world, world.repo, { "web/.env.development": "A=public\n", ".gitignore": "nested\n" });
  for (const project of [world.repository("repo/nested"), join(world.repo, "web")]) {
    await world.t3(["project", "add", project]);
  }
  const others = ["nested/.env", "web/.env"];
  [...others, ".env"].forEach((file) => world.write(`repo/${file}`, "A=key-5521\n"));
  fs.symlinkSync("../.env", join(world.repo, "nested/.env.local"));
  const refused = others.map((file) => `grep key-5521 ~/repo/${file}`);
  const own = "grep key-5521 ~/repo/.env";
  await assertLimits(await WorkingThread.start(world, "hello", inOwnWorktree), { allowed: [own], refused });
  await assertLimits(await WorkingThread.start(world, "hello", byDefault, "web"),
    { allowed: ["grep key-5521 .env"], refused: [own, refused[0]] });
  const thread = await WorkingThread.start(world, "hello", byDefault);
  await assertLimits(thread, {
    allowed: [own, "grep public web/.env.development", "git add . && git commit --message All", "chmod 600 nested"],
    refused: [...refused, "mv nested moved"],
  });
  assert.equal(world.git(world.repo, "show", "--format=", "--name-only"), ".env");
  await world.t3(["stop"]);
  await assertLimits(thread, { refused: [`chmod 700 nested; ${refused[0]}`] });
}, { ordinaryUser: true });

// As a kernel before 5.12, which has no mount_setattr.
const withOldKernel = `
import ctypes, os, struct, sys
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 442), (6, 0, 0, 0x50000 | 38), (6, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])`;

for (const [maker, prefix] of [["t3d", []], ["bubblewrap", ["python3", "-c", withOldKernel]]]) {
  scenario(`the limits hold where ${maker} makes the mounts`, async (world) => {
    world.runBehind(...prefix);
    [".config/gh/hosts.yml", "documents/thesis"].forEach((file) => world.write(file, "text"));
    world.write("bin/bwrap", `#!/bin/sh\necho "$@" >> ${world.path("calls")}\nexec /usr/bin/bwrap "$@"\n`, 0o755);
    await assertLimits(await WorkingThread.start(world, "hello", inOwnWorktree), {
      allowed: [commit, "cat ~/documents/thesis"],
      refused: ["echo >> ~/documents/thesis", "touch ~/new", "grep text ~/.config/gh/hosts.yml",
        `grep -qs text /proc/[12]/root/$HOME/.config/gh/hosts.yml /proc/[12]/cwd/$HOME/.config/gh/hosts.yml`,
        "unshare --user --map-root-user --mount sh -c 'umount ~/.config/gh; grep text ~/.config/gh/hosts.yml'"],
    });
    assert.equal(world.read("calls").includes("/documents"), maker === "bubblewrap");
  });
}

scenario("tools install among the caches, and the user's toolchains and artifacts can be read", async (world) => {
  ["go", "cargo"].forEach((name) => world.write(`bin/${name}`, "#!/bin/sh\necho users\n", 0o755));
  [".rustup/settings.toml", ".rustup/toolchains/stable/rustc", ".m2/repository/own.jar", ".npm/own", "go/bin/own"]
    .forEach((file) => world.write(file, "users"));
  world.settings({ sandbox: { read: ["~/.npm"] } });
  const install = (file) => `mkdir -p $(dirname ${file}) && echo 'echo new' > ${file} && chmod +x ${file}`;
  const tail = "$(echo $MAVEN_OPTS | sed 's/.*-Dmaven.repo.local.tail=//')";
  const users = ["$RUSTUP_HOME/toolchains/stable/rustc", `${tail}/own.jar`, "~/.npm/own", "~/go/bin/own"];
  await assertLimits(await WorkingThread.start(world, "hello", byDefault), {
    allowed: [
      ...[...users, "$RUSTUP_HOME/settings.toml"].map((file) => `grep users ${file}`),
      ...["$GOBIN/one", "$GOBIN/go", "$CARGO_INSTALL_ROOT/bin/two", "$RUSTUP_HOME/toolchains/beta/rustc"].map(install),
    ],
    refused: users.map((file) => `echo >> ${file}`),
  });
  await assertLimits(await WorkingThread.start(world, "hello", inOwnWorktree),
    { allowed: ["one && two", "go | grep users", "$RUSTUP_HOME/toolchains/beta/rustc"] });
  assert.deepEqual([".rustup/toolchains", "go/bin"].map((folder) => fs.readdirSync(world.path(folder))),
    [["stable"], ["own"]]);
  world.settings({ sandbox: { hide: ["~/.m2"] } });
  await assertLimits(await WorkingThread.start(world, "hello", byDefault), { refused: ["grep -r users /run/maven"] });
}, { ordinaryUser: true });

scenario("a data directory in the checkout stays hidden, and read-only writes nothing", async (world) => {
  const base = join(world.repo, "data/t3");
  fs.writeFileSync(join(world.repo, ".git/info/exclude"), "data\n");
  fs.mkdirSync(base, { recursive: true });
  fs.symlinkSync(base, world.base);
  await assertLimits(await WorkingThread.start(world, "hello", byDefault), {
    allowed: [commit],
    refused: ["mv data moved", "test -e data/t3/userdata/secrets", "echo > data/t3/userdata/settings.json"],
  });
  await assertLimits(await WorkingThread.start(world, "hello", [...inOwnWorktree, ...readOnly]), {
    allowed: ["git log -1", "echo x > $TMPDIR/x"],
    refused: ["echo x > new.txt", "git commit --allow-empty --message Empty"],
  });
});

scenario("a setup that fails on the sandbox says so, and t3.json cannot widen that", async (world) => {
  world.folder("tools");
  setUpWith(world, { install: "touch ~/tools/new" });
  const { error } = await (await Thread.start(world, "hello", inOwnWorktree)).wait(1);
  assert.match(error, /ran in a sandbox.*sandbox\.write/);
  commitFiles(world, world.repo, { "t3.json": JSON.stringify({ sandbox: { write: ["~/tools"] } }) });
  await assertRefused(world, ["thread", "start", ".", "hello", ...inOwnWorktree], /no setting sandbox/);
});

scenario("a sandbox reads its own attachments, and no others", async (world) => {
  await WorkingThread.start(world, "hello", [...scripted, "--attach", world.write("theirs.txt", "theirs")]);
  const thread = await WorkingThread.start(world, "hello", [...scripted, ...readOnly]);
  await thread.send("hello", "--attach", world.write("mine.txt", "mine"), "--wait");
  const all = `${world.base}/userdata/attachments/*`;
  await assertLimits(thread, { allowed: [`grep mine ${all}/mine.txt`], refused: [`cat ${all}/theirs.txt`] });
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

scenario("where no sandbox can be made, the default asks first, and a named one is refused", async (world) => {
  const assertAsks = async (project, pattern) => {
    const { stdout, stderr } =
      await world.t3(["thread", "start", project, "hello", ...byDefault, "--verify", "touch ~/checked"]);
    assert.match(stderr, pattern);
    const thread = new Thread(world, stdout.trim());
    assert.equal(powersOf((await thread.show()).thread), "auto-accept-edits none open");
    return thread;
  };
  for (const name of ["git", "touch", "unshare"]) {
    fs.symlinkSync(`/usr/bin/${name}`, world.path("bin", name));
  }
  world.env.PATH = dirname(world.path("bin/git"));
  const start = ["thread", "start", ".", "hello", ...inNewWorktree, ...workspace];
  await world.serve();
  await assertRefused(world, start, /apt-get install bubblewrap/);
  world.write("bin/bwrap", "#!/bin/sh\necho 'No namespaces.' >&2\nexit 1\n", 0o755);
  await assertRefused(world, start, /No namespaces\..*AppArmor/);
  await assertNothingMade(world);
  await (await assertAsks(".", /auto-accept-edits, with no sandbox.*No namespaces/)).wait();
  assert.ok(fs.existsSync(world.path("checked")));
  await assertAsks(world.home, /holds your home folder/);
}, { ordinaryUser: true });
