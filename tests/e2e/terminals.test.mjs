// Terminals: through the operations, the command and T3's methods.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { bearer, Doors, newCode, newToken, OPERATE, READ } from "./harness/doors.mjs";
import { argvOf, isAlive, parentOf, until, untilDead } from "./harness/processes.mjs";
import { assertHas, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { Shell } from "./harness/shells.mjs";
import { onTerminal } from "./harness/terminal.mjs";
import { scripted } from "./harness/threads.mjs";
import { WorkingThread } from "./harness/workspaces.mjs";
import { appScenario } from "./protocol/app.mjs";

const TERMINAL = "terminal:operate";
const pidOf = async (shell) => Number((await shell.run("echo pid=$$.", /pid=(\d+)\./))[1]);
const ownKib = (pid) => Number(readFileSync(`/proc/${pid}/status`, "utf8").match(/RssAnon:\s*(\d+)/)[1]);

async function assertFails(world, operation, args, pattern) {
  const { status, body } = await world.post(operation, args);
  assert.match(`${status} ${body.message}`, pattern);
}

scenario("a terminal has the thread's variables, outlives the daemon, and ends when it should", async (world) => {
  await world.serve();
  world.env.FROM_CALLER = "kept";
  const thread = await WorkingThread.start(world, "hi");
  const threadId = thread.id;
  const { firstPort } = await world.call("preview_open", { threadId });
  const shell = await Shell.open(thread, { cols: 200, rows: 40, env: { EXTRA: "more" } });
  const [, facts] = await shell.run("echo =$PWD $FROM_CALLER $EXTRA $PORT $T3_PORT_BASE $(stty size)", /=(\/.*)\r/);
  assert.equal(facts, `${thread.folder} kept more ${firstPort} ${firstPort} 40 200`);
  await shell.write({ cols: 150, rows: 30 });
  await shell.run("stty size", /30 150/);

  // A character whose bytes come apart, and keys that are no text.
  await shell.run(String.raw`stty -echo; printf '<\360\237'; read; printf '\230\200\377>'; stty echo`, /\r<$/);
  await shell.run("", /^😀\uFFFD>/);
  await shell.run("stty raw; echo ra''w; head -c 4 | od -An -tx1; stty -raw", /raw\n/);
  await shell.write({ data: "\0\x1bé" });
  await shell.sees(/00 1b c3 a9/);

  // A client that comes later must not answer an old question.
  await shell.run(String.raw`printf 'a\033[6n\033]11;?\a\033[31mb'`, /a.\[6n.*31mb/);
  assert.ok((await world.call("terminal_read", shell.name)).data.includes("a\x1b[31mb"));
  await shell.write({ clear: true });
  await until("it is cleared", async () => !(await world.call("terminal_read", shell.name)).data.includes("stty"));

  const pid = await pidOf(shell);
  world.exec("mkfifo", "go");
  await shell.write({ data: "cat ~/go; touch ~/printed\r" });
  await shell.runs("cat");
  await assertRefused(world, ["worktree", "remove", threadId], /runs cat.*t3 terminal close \S+ term-1/);
  await world.killDaemon();
  world.write("go", "while away\n");
  await until("it has printed", () => existsSync(world.path("printed")));
  await world.t3(["backup", world.path("backup")]);
  await assertRefused(world, ["restore", world.path("backup")], /a terminal/);
  assertHas((await world.json(["terminal", "list"]))[0], { terminalId: "term-1", pid, status: "running" });
  await world.serve();
  assertHas(await shell.read(), { startsOver: false });
  await shell.sees(/while away/);

  const [, job] = await shell.run("nohup sleep 600 >/dev/null 2>&1 & echo job=$!.; exit 7", /job=(\d+)\./);
  assertHas(await shell.ended(), { status: "exited", exitCode: 7 });
  assert.ok(!isAlive(Number(job)));
  await assertFails(world, "terminal_write", { ...shell.name, data: "x" }, /400 .*has exited/);
  await assertFails(world, "terminal_write", { ...shell.name, cols: 3 }, /400 cols and rows/);
  await assertFails(world, "terminal_write", { ...shell.name, data: "x".repeat(65_537) }, /413/);
  await assertFails(world, "terminal_read", { threadId, terminalId: "none" }, /404 .*no terminal "none"/);
  await assertFails(world, "terminal_open", { threadId, cwd: "/etc" }, /40\d/);
  await assertFails(world, "terminal_open", { threadId, env: { "A=B": "c" } }, /400 env/);

  const idle = await Shell.open(thread);
  assert.equal(idle.name.terminalId, "term-2");
  await idle.run("echo read''y", /ready/);
  await thread.do("worktree remove");
  assertHas(await idle.ended(), { status: "closed" });
  await assertFails(world, "terminal_open", { threadId }, /worktree restore/);

  await thread.do("worktree restore");
  const doomed = await Shell.open(thread);
  const doomedPid = await pidOf(doomed);
  await world.t3(["stop", "--keep-agents"]);
  assert.ok(isAlive(doomedPid));
  assert.ok((await world.json(["call", "deletion_preview", JSON.stringify({ threadId })])).summary
    .includes("Closed: 1 terminal (bash)."));
  await thread.do("thread delete");
  await untilDead(doomedPid);
  assert.deepEqual(await world.json(["terminal", "list"]), []);

  await world.serve();
  const other = await WorkingThread.start(world, "hi", scripted);
  const small = { threadId: other.id, env: { SHELL: "/bin/sh" } };
  for (let count = 0; count < 64; ++count) {
    await world.call("terminal_open", small);
  }
  await assertFails(world, "terminal_open", small, /64 terminals are open/);
  assert.deepEqual(await other.do("terminal close", "term-9"), { closed: ["term-9"] });
  await world.killDaemon();
  assert.match((await world.t3(["stop"])).stderr, /Closed 63 terminals/);
});

scenario("a flood is bounded, delays nobody, and stops at Ctrl-C; and who may use a terminal", async (world) => {
  const doors = await Doors.serve(world);
  const thread = await WorkingThread.start(world, "hi", scripted);
  const [flood, quiet] = [await Shell.open(thread), await Shell.open(thread)];
  const keeper = parentOf(await pidOf(flood));
  const slowCursor = flood.cursor;
  const before = ownKib(keeper);
  await flood.write({ data: `yes ${"é😀".repeat(100)}\r` });
  await until("3 MB have been printed", async () => {
    const { data, cursor } = await flood.read();
    assert.ok(!data.includes("\uFFFD") && Buffer.byteLength(data) <= 256 * 1024);
    return Number(cursor.split(":")[1]) > 3_000_000;
  }, { pauseMs: 100 });
  await quiet.run("echo $((6 * 7))", /42/);
  assert.equal(await thread.ask("@@say Still here."), "Still here.");
  assertHas(await world.call("terminal_read", { ...flood.name, cursor: slowCursor }), { startsOver: true });
  assert.ok(ownKib(keeper) - before < 2048, "The keeper has grown.");
  assert.ok(parseInt(world.exec("du", "-sk", `${world.base}/runtime/terminals`)) < 200);
  await flood.write({ data: "\x03" });
  await flood.runs("bash");
  await flood.run("echo $((6 * 7))", /42/);

  // Input that nobody reads is bounded too.
  await quiet.run("stty raw -echo; echo de''af; sleep 600", /deaf/);
  const paste = { ...quiet.name, data: "x".repeat(65_536) };
  let pasted = 0;
  while ((await world.post("terminal_write", paste)).status === 200) {
    assert.ok(++pasted < 100);
  }
  await assertFails(world, "terminal_write", paste, /not reading its input/);

  const paired = async (grant) => bearer((await doors.exchange(await newCode(world, grant))).body.access_token);
  const statuses = async (headers) => {
    const all = [];
    for (const name of ["open", "read", "write"]) {
      const args = { ...flood.name, ...(name === "write" && { data: " " }) };
      all.push((await world.post(`terminal_${name}`, args, headers)).status);
    }
    return all.join(" ");
  };
  assert.equal(await statuses(await paired({})), "200 200 200");
  assert.equal(await statuses(await paired({ scopes: [READ, OPERATE] })), "403 403 403");
  assert.equal(await statuses(await paired({ statusOnly: true, scopes: [READ, OPERATE, TERMINAL] })), "403 403 403");
  assert.equal(await statuses(bearer(await newToken(world, { access: "full-access" }))), "401 401 401");
  assert.match(await thread.ask(`@@shell ${world.binary} terminal list 2>&1`), /Only a person/);

  // A link is made from an ordinary code, which has the scope.
  world.settings({ linkedEnvironmentsEnabled: true });
  const from = { environmentId: "far", label: "Far" };
  const request = { pairingCode: await newCode(world), access: "full-access", from };
  assert.equal((await doors.send("POST /api/auth/link", {}, request)).status, 200);
  const { sessions } = await world.call("auth_session_list");
  assert.deepEqual(sessions.find(({ link }) => link).scopes, [READ, OPERATE]);

  // What a read waits for does not reach a session that has been revoked meanwhile.
  const { token, sessionId } = await world.call("auth_session_issue");
  const silent = await Shell.open(thread, { env: { SHELL: "/bin/cat" } });
  const waiting = world.post("terminal_read", { ...silent.name, cursor: silent.cursor }, bearer(token));
  await world.call("auth_session_revoke", { id: sessionId });
  await silent.write({ data: "secret" });
  assert.equal((await waiting).status, 401);
});

scenario("`t3 thread shell` joins a terminal, follows its size, and waits for a daemon that is away", async (world) => {
  await world.serve();
  const thread = await WorkingThread.start(world, "hi");
  world.write(".bashrc", "PS1='ready> '\n");
  await assertRefused(world, ["thread", "shell", thread.id], /needs a terminal/);

  const first = onTerminal(world, ["thread", "shell", thread.id]);
  await first.sees("leaves it running");
  await first.sees("ready> ");
  first.type("kept=é$((6 * 7)); echo $kept\r");
  await first.sees("é42");
  first.type(`${world.binary} thread shell\r`);
  await first.sees("that terminal already");
  const own = world.processes().find((pid) => argvOf(pid).slice(1).join(" ") === `thread shell ${thread.id}`);
  world.exec("stty", "-F", `/proc/${own}/fd/0`, "rows", "33", "cols", "99");
  first.type(`until [ "$(stty size)" = "33 99" ]; do sleep 0.05; done; sh -c 'echo re''sized; exec cat'\r`);
  await first.sees("resized");
  first.type("\x03");
  await first.sees("ready> ");

  await world.killDaemon();
  await first.sees("The daemon is away");
  await world.serve();
  first.type("echo back $kept\r");
  await first.sees("back é42");
  first.type("\x1c");
  await first.sees("--terminal term-1");
  await first.exits(0);

  // Its own terminal has the same modes afterwards.
  const script = 'cd "$1"; stty -g > ~/before; "$0" thread shell; echo "status $?"; stty -g > ~/after';
  const second = onTerminal(world, ["-c", script, world.binary, thread.folder], "", "sh");
  await second.sees("back é42");
  second.type("exit 9\r");
  await second.sees("status 9");
  await second.exits(0);
  assert.equal(world.read("after"), world.read("before"));

  const third = onTerminal(world, ["thread", "shell", thread.id, "--new"]);
  await third.sees("term-2");
  await third.sees("ready> ");
  assert.match((await world.t3(["terminal", "list"])).stdout, /term-1 {2}exited.*\n.*term-2 {2}running {2}bash/);
  await thread.do("terminal close");
  await third.sees("The terminal was closed.");
  await third.exits(1);
  assert.deepEqual(entriesOf(`${world.base}/runtime/terminals`), []);
});

appScenario("T3's methods open, follow, restart and close a terminal, also a draft's", async (app, world) => {
  const { call, stream } = app.client;
  const thread = await app.createThread();
  const name = { threadId: thread.id, terminalId: "term-1" };
  const place = { ...name, cwd: world.repo, worktreePath: null, cols: 100, rows: 30 };
  const [metadata, events] = [app.collect("subscribeTerminalMetadata"), app.collect("subscribeTerminalEvents")];
  const screen = [];
  const comes = (list, type, test = () => true) =>
    app.until(`${type} comes`, () => list.find((item) => item.type === type && test(item)));
  const shows = (list, text) =>
    app.until(`it shows ${text}`, () => list.map(({ data }) => data).join("").includes(text));
  assert.deepEqual((await comes(metadata, "snapshot")).terminals, []);
  await assert.rejects(call("terminal.write", { ...name, data: "x" }), { _tag: "TerminalSessionLookupError", ...name });
  await assert.rejects(app.client.take("terminal.attach", name, 1), { _tag: "TerminalSessionLookupError" });

  stream("terminal.attach", { ...place, env: { WORD: "given" } }, (item) => screen.push(item)).catch(() => {});
  const { snapshot } = await comes(screen, "snapshot");
  assertHas(snapshot, { ...name, cwd: world.repo, status: "running", label: "bash" });
  await comes(events, "started");
  await call("terminal.resize", { ...name, cols: 120, rows: 20 });
  await call("terminal.write", { ...name, data: "echo $WORD $(stty size); cat\r" });
  await Promise.all([screen, events].map((list) => shows(list, "given 20 120")));
  await comes(screen, "activity", ({ label, hasRunningSubprocess }) => label === "cat" && hasRunningSubprocess);
  await comes(metadata, "upsert", ({ terminal }) => terminal.hasRunningSubprocess);
  assert.match((await call("terminal.open", place)).history, /given 20 120/);
  assertHas((await app.client.take("terminal.observe", name, 1))[0].snapshot, { pid: snapshot.pid });
  await call("terminal.clear", name);
  await comes(screen, "cleared");

  await app.asOther({ scopes: [READ, OPERATE] }, async ({ client }) => {
    const refusal = { _tag: "EnvironmentAuthorizationError", requiredScope: TERMINAL };
    await assert.rejects(client.call("terminal.close", name), refusal);
    await assert.rejects(client.take("terminal.attach", place, 1), refusal);
  });

  assert.notEqual((await call("terminal.restart", place)).pid, snapshot.pid);
  await comes(screen, "restarted");
  await untilDead(snapshot.pid);
  // A client that does not keep up gets the end of a flood, and nothing is queued for it.
  const slow = await app.rawSocket();
  slow.send({ _tag: "Request", id: 0, tag: "terminal.attach", payload: name, headers: [] });
  await slow.next("Chunk", 0);
  await call("terminal.write", { ...name, data: "seq 100000; echo do''ne\r" });
  await shows(screen, "done");
  slow.ack(0);
  const [cleared, { data }] = (await slow.next("Chunk", 0)).values;
  assert.equal(cleared.type, "cleared");
  assert.ok(data.length <= 256 * 1024 && data.includes("100000\r\ndone"));

  await call("terminal.write", { ...name, data: "exit 3\r" });
  await comes(screen, "exited", ({ exitCode }) => exitCode === 3);
  await assert.rejects(call("terminal.write", { ...name, data: "x" }), { _tag: "TerminalNotRunningError" });
  const statusOf = async (fields) =>
    (await app.client.take("terminal.attach", { ...place, ...fields }, 1))[0].snapshot.status;
  assert.deepEqual([await statusOf({}), await statusOf({ restartIfNotRunning: true })], ["exited", "running"]);

  const draft = await call("terminal.open", { ...place, threadId: "draft" });
  await call("terminal.close", { threadId: "draft", deleteHistory: true });
  assert.ok(!isAlive(draft.pid));
  await thread.dispatch("thread.delete");
  await comes(screen, "closed");
  await comes(metadata, "remove", ({ threadId }) => threadId === thread.id);
});

scenario("no daemon is started from one of its own terminals, with which it would end", async (world) => {
  Object.assign(world.env, { T3_TERMINAL: "thread term-1", T3CODE_HOME: world.base });
  await assertRefused(world, ["restart"], /one of its own terminals/);
});
