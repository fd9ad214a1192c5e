// The thread and project commands: their text, their JSON and their exit codes.

import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { counted, gate, scripted, Thread } from "./harness/threads.mjs";

const start = (message, ...flags) => ["thread", "start", ".", message, ...scripted, ...flags];

scenario("--version and --help touch nothing", async (world) => {
  assert.match((await world.t3(["--version"])).stdout, /^t3 v\d+\.\d+\.\d+\n$/);
  const { stdout } = await world.t3(["--help"]);
  assert.match(stdout, /t3d/);
  const commands = [...stdout.matchAll(/^ {2}([a-z]+(?: [a-z]+)?) {2,}\S/gm)].map((match) => match[1]);
  assert.ok(commands.includes("thread start") && commands.includes("call"));
  for (const command of commands) {
    assert.ok((await world.t3([...command.split(" "), "--help"])).stdout.includes(`t3 ${command}`));
  }
  assert.ok(!existsSync(world.base));
});

scenario("projects are added, listed, renamed and removed, with no daemon", async (world) => {
  const added = await world.t3(["project", "add", "."]);
  const [project] = await world.json(["project", "list"]);
  assertHas(project, { title: "repo", workspaceRoot: world.repo });
  assert.equal(added.stdout, `Added project ${project.id} (repo) at ${world.repo}.\n`);
  await assertRefused(world, ["project", "add", world.repo], /already/);

  assert.equal((await world.json(["project", "rename", project.id.slice(0, 8), "It's mine"])).title, "It's mine");
  assert.equal((await world.t3(["project", "list"])).stdout, `${project.id}  It's mine  ${world.repo}\n`);
  const removed = await world.t3(["project", "remove", world.repo]);
  assert.equal(removed.stdout, `Removed project ${project.id} (It's mine).\n`);
  assert.deepEqual(await world.json(["project", "list"]), []);
  assert.equal((await world.json(["project", "add", ".", "--title", "Again"])).title, "Again");
  assert.equal(world.runtime, null);
});

scenario("removing a project with threads takes --force, ends its agents and keeps its files", async (world) => {
  const hold = gate(world);
  await Thread.start(world, hold.directive);
  await hold.reached();
  await assertRefused(world, ["project", "remove", "."], /--force/);
  await world.t3(["project", "remove", ".", "--force"]);
  assert.deepEqual(await world.json(["thread", "list", "--all"]), []);
  await world.assertOnlyProcesses(world.runtime.pid);
  assert.equal(world.read("repo/README.md"), "README.md\n");
});

scenario("start prints the id, and finds the project by id, subfolder, link or worktree", async (world) => {
  const first = await world.t3(start("hello"), { cwd: world.folder("repo/deep/inside") });
  assert.match(first.stdout, /^[\w-]+\n$/);
  assert.ok(first.stderr.includes("Registered project") && first.stderr.includes(`at ${world.repo}.`), first.stderr);

  const [{ id }] = await world.json(["project", "list"]);
  symlinkSync(world.repo, world.path("link"));
  world.git(world.repo, "worktree", "add", world.path("sibling"));
  for (const project of [id, id.slice(0, 8), "deep", world.path("link"), world.path("sibling")]) {
    const started = await world.json(["thread", "start", project, "hello", ...scripted]);
    assert.deepEqual(Object.keys(started).sort(), ["projectId", "runId", "threadId"]);
    assert.equal(started.projectId, id);
  }
});

scenario("--wait prints the reply alone, or the outcome", async (world) => {
  const text = await world.t3(start("@@say Early. @@shell true @@say Two\\nlines ✓", "--wait"));
  assert.equal(text.stdout, "Two\nlines ✓\n");
  assert.match(text.stderr, /^Thread \S+$/m);

  const outcome = await world.json(start("-", "--wait"), { input: "@@usage 7 3\n@@say Piped." });
  assertHas(outcome, { status: "completed", reply: "Piped.", error: null, failure: null, verification: null });
  assertHas(outcome.usage, { inputTokens: 7, outputTokens: 3 });
  assert.equal(outcome.workspace.path, world.repo);
  assert.deepEqual(await new Thread(world, outcome.threadId).wait(), outcome);
});

scenario("--wait shows progress on a terminal", async (world) => {
  const hold = gate(world);
  const command = `"$T3" thread start . "$TASK" ${scripted.join(" ")} --wait`;
  const env = { T3: world.binary, TASK: `${hold.directive} @@say Finished.` };
  const terminal = world.spawn(["script", "--quiet", "--return", "--command", command, "/dev/null"], { env });
  await until("the progress line names the command", () => terminal.stdout.includes("running: [run] echo here"));
  hold.open();
  assert.equal((await terminal.done).code, 0);
  assert.match(terminal.stdout, /Finished\.\r\n$/);
});

scenario("--follow and watch show the turn as it happens", async (world) => {
  const hold = gate(world);
  const follower = world.launch(start(`@@say Before. ${hold.directive} @@stream 3`, "--follow"));
  await until("the follower shows the command", () => follower.stdout.includes("[run] echo here"));
  const id = follower.stderr.match(/^Thread (\S+)$/m)[1];
  const watcher = world.launch(["thread", "watch", id]);
  await until("the watcher has caught up", () => watcher.stdout.includes("[run] echo here"));
  hold.open();

  assert.equal((await follower.done).code, 0);
  assert.match(follower.stdout, /^Before\.\n\[run\] [^\n]+\n0 1 2 \n$/);
  assertHas(await watcher.done, { code: 0, stdout: follower.stdout });
  const { stdout, stderr } = await world.t3(["thread", "send", id, "@@say Again.", "--follow", "--json"]);
  assert.deepEqual([JSON.parse(stdout).reply, stderr], ["Again.", "Again.\n"]);
});

scenario("send says whether it queued, and --wait answers for its own run", async (world) => {
  const thread = await Thread.start(world, "@@say zero");
  await thread.wait();
  const hold = gate(world);
  assert.equal((await world.t3(["thread", "send", thread.id, hold.directive])).stdout, "Sent.\n");
  const mine = thread.ask("@@say mine");
  await until("it is queued", async () => (await thread.statuses()).length === 3);
  assert.equal((await world.t3(["thread", "send", thread.id.slice(0, 8), "@@say theirs"])).stdout, "Queued.\n");
  hold.open();
  assert.equal(await mine, "mine");
  assert.equal((await thread.wait()).reply, "theirs");
});

scenario("--timeout exits 3, and the work goes on", async (world) => {
  const hold = gate(world);
  const outcome = await world.json(start(`${hold.directive} @@say Late.`, "--wait", "--timeout", "200ms"), { exit: 3 });
  assert.equal(outcome.reply, null);
  await world.t3(["thread", "watch", outcome.threadId, "--timeout", "200ms"], { exit: 3 });
  hold.open();
  assert.equal((await new Thread(world, outcome.threadId).wait()).reply, "Late.");
});

scenario("a question exits 2, with a command that answers it", async (world) => {
  const { stderr } = await world.t3(start("@@ask Which colour? | Red | Blue @@echo", "--wait"), { exit: 2 });
  assert.match(stderr, /Which colour\?/);
  symlinkSync(world.binary, world.path("bin/t3"));
  world.exec("sh", "-c", stderr.match(/^ +Answer: +(t3 answer .*)$/m)[1]);
  assert.equal((await new Thread(world, stderr.match(/^Thread (\S+)$/m)[1]).wait()).reply, "Red");
});

scenario("stop holds the queue until it is resumed", async (world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, hold.directive);
  await hold.reached();
  await thread.send("@@say held");
  assertHas(await thread.stop(), { threadId: thread.id, status: "interrupted" });
  assert.equal((await thread.wait(2)).status, "waiting");
  assert.deepEqual(await thread.statuses(), ["interrupted", "queued"]);

  await world.t3(["call", "t3_queue", JSON.stringify({ threadId: thread.id, action: "resume" })]);
  assert.equal((await thread.wait()).reply, "held");
  assert.match((await world.t3(["thread", "stop", thread.id])).stdout, /^No turn was running\. Ended the idle agent/);
  assert.equal((await world.t3(["thread", "stop", thread.id])).stdout, "Nothing was running.\n");
});

scenario("show, list and wait give whole texts, the same with and without a daemon", async (world) => {
  const long = await Thread.start(world, `${"é".repeat(100)}\n@@stream 10000`);
  await long.wait();
  const failed = await Thread.start(world, "@@error 500", [...scripted, "--title", "Doomed"]);
  await failed.wait(1);

  const views = async () => ({
    long: await long.show(),
    reply: (await long.wait()).reply,
    failed: await failed.show(),
    last: (await world.t3(["thread", "show", long.id, "--messages", "1"])).stdout,
    list: await world.json(["thread", "list"]),
    listText: (await world.t3(["thread", "list", "--project", world.repo], { cwd: world.home })).stdout,
  });
  const seen = await views();
  const title = `${"é".repeat(79)}…`;
  assert.deepEqual(seen.long.messages.map((message) => message.role), ["user", "assistant"]);
  assert.equal(seen.long.messages[1].text, counted(10000));
  assert.equal(seen.reply, counted(10000));
  assert.equal(seen.long.error, null);
  assert.match(seen.failed.error, /500/);
  assert.ok(seen.last.startsWith(`${title}\n${long.id}  completed  scripted/`));
  assert.ok(seen.last.endsWith(`\n[assistant]\n${counted(10000)}\n`) && !seen.last.includes("[user]"));
  assert.deepEqual(seen.list.map((thread) => thread.threadId), [failed.id, long.id]);
  assert.equal(seen.listText, `${failed.id}  failed       Doomed\n${long.id}  no_change    ${title}\n`);

  await world.t3(["stop"]);
  assert.deepEqual(await views(), seen);
  assert.equal(world.runtime, null);
});

scenario("a message of the largest size arrives whole", async (world) => {
  const message = "@@say Read.\n".padEnd(120_000, "ü");
  const { threadId, reply } = await world.json(start("-", "--wait"), { input: message });
  assert.equal(reply, "Read.");
  assert.deepEqual(await new Thread(world, threadId).said("user"), [message]);
});

scenario("call prints the result, or the failure with exit 1", async (world) => {
  const call = async (args, options) => JSON.parse((await world.t3(["call", ...args], options)).stdout);
  const project = await call(["t3_project_create", "-"], { input: JSON.stringify({ workspaceRoot: world.repo }) });
  assertHas(await call(["t3_project_list"]), { projects: [project], nextCursor: null });

  assert.equal((await call(["no_such_thing"], { exit: 1 })).code, "unknown_operation");
  assert.equal((await call(["t3_project_list", "{"], { exit: 1 })).code, "invalid_request");
  assert.equal((await call(["t3_project_list", '{"limit":0}'], { exit: 1 })).code, "invalid_request");
  assert.equal((await call(["t3_thread_read", '{"threadId":"nope"}'], { exit: 1 })).code, "thread_not_found");
});

scenario("--base-dir beats T3CODE_HOME, which beats the default", async (world) => {
  const env = { T3CODE_HOME: world.path("variable") };
  await world.t3(["project", "add", ".", "--title", "variable"], { env });
  await world.t3(["--base-dir", "~/flag", "project", "add", ".", "--title", "flag"], { env });
  for (const name of ["variable", "flag"]) {
    assert.equal((await world.json(["project", "list", "--base-dir", world.path(name)]))[0].title, name);
  }
  assert.ok(!existsSync(world.base));
});

scenario("the demo passes its checks and leaves nothing", async (world) => {
  const { stdout } = await world.t3(["demo"]);
  assert.match(stdout,
    /SIGKILL[^]*Checked: the same agent process[^]*landed as \w+[^]*Farewell failed its check, fixed/);
  assert.deepEqual(entriesOf(world.env.TMPDIR), []);
  assert.ok(!existsSync(world.base));
});

scenario("an interrupted demo leaves nothing", async (world) => {
  const demo = world.launch(["demo"]);
  await until("the reply streams", () => demo.stdout.includes("0 1 "));
  process.kill(-demo.pid, "SIGINT");
  assert.equal((await demo.done).code, 1);
  assert.deepEqual(entriesOf(world.env.TMPDIR), []);
});

scenario("what t3d leaves out of T3 Code's commands says what to do instead", async (world) => {
  for (const name of ["up", "update", "install", "uninstall", "trace", "app", "connect", "theme", "policy settings",
    "policy templates", "auth connect-device"]) {
    await assertRefused(world, name.split(" "), new RegExp(`t3d has no \`t3 ${name}\`\\. \\w`));
  }
  for (const line of ["serve --tailscale-serve", "serve --dev-url x", "project add . --track x"]) {
    await assertRefused(world, line.split(" "), /t3d/);
  }
});
