// Services, teardowns, ports and `t3 script`.

import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { land, stateOf, statuses } from "./harness/landing.mjs";
import { isAlive, until, untilDead } from "./harness/processes.mjs";
import { assertLimits, inOwnWorktree, noticesOf } from "./harness/sandboxes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";
import { commitFiles, inNewWorktree, WorkingThread, writeFiles } from "./harness/workspaces.mjs";

const setup = (name, command, more) => ({ name, command, runOnWorktreeCreate: true, ...more });
const teardown = (name, command) => ({ name, command, runOnSettle: true });
const withScripts = (world, ...scripts) => commitFiles(world, world.repo, { "t3.json": JSON.stringify({ scripts }) });
const pidIn = (world, file) => until(`${file} is written`, () => Number(world.read(file)));

const statesOf = async (thread) =>
  Object.fromEntries((await thread.do("script list")).map(({ name, state }) => [name, state]));
const untilState = (thread, name, state) => until(`${name} is ${state}`, async () => {
  const { scripts } = await thread.world.call("script_list", { threadId: thread.id });
  return scripts.find((script) => script.name === name).state === state;
});
const untilLogged = (thread, name, text) => until(`${name} prints ${text}`, async () =>
  (await thread.world.call("script_logs", { threadId: thread.id, name })).output.includes(text));

scenario("services live through a kill until the teardown, which runs once for each setup", async (world) => {
  const hold = gate(world);
  withScripts(
    world,
    setup("Watch", "echo $$ > ~/watch; exec sleep 600", { async: true }),
    setup("Database", `[[ -n $BASH_VERSION ]] && echo up >> ~/log; echo early
      (${hold.command}; echo late; exec sleep 600) & echo $! > ~/database`),
    teardown("Down", "kill -0 $(cat ~/database) && echo down >> ~/log"),
  );
  const thread = await WorkingThread.start(world, "hi");
  const pids = [await pidIn(world, "watch"), await pidIn(world, "database")];
  await world.killDaemon();
  hold.open();
  await world.serve();
  await untilLogged(thread, "Database", "late");
  assert.equal((await world.t3(["script", "logs", thread.id, "database"])).stdout, "late\n");
  assert.deepEqual(await statesOf(thread), { Watch: "running", Database: "running", Down: "idle" });

  // The worktree is in use for as long as a fork works there.
  const fork = await thread.fork();
  await thread.do("thread settle");
  assertHas(await world.json(["script", "run", fork.id, "Watch"]), { alreadyRunning: true, role: "setup" });
  assert.equal((await world.t3(["script", "logs", fork.id, "database"])).stdout, "late\n");
  assert.equal((await statesOf(thread)).Down, "idle");
  assert.ok(pids.every(isAlive));
  await world.t3(["thread", "settle", fork.id]);
  await Promise.all(pids.map(untilDead));
  assert.equal(world.read("log"), "up\ndown\n");

  assert.equal(await fork.ask("@@shell kill -0 $(cat ~/database) && echo alive"), "RESULT: alive\n");
  assertHas(await world.call("script_stop", { threadId: fork.id, name: "Watch" }), { stopped: ["Watch"] });
  await untilState(thread, "Watch", "stopped");
  await world.t3(["thread", "delete", fork.id]);
  await thread.do("worktree remove");
  assert.equal(world.read("log"), "up\ndown\nup\ndown\n");
  await world.assertOnlyProcesses(world.runtime.pid);
});

scenario("the script that a setup waits for shows as running, and is not started twice", async (world) => {
  const hold = gate(world);
  withScripts(world, setup("Install", hold.command));
  const { id: threadId } = await Thread.start(world, "hi", inNewWorktree);
  await hold.reached();
  assertHas((await world.call("script_list", { threadId })).scripts[0], { state: "running", role: "setup" });
  assertHas(await world.call("script_run", { threadId, name: "Install" }), { alreadyRunning: true });
  await assertRefused(world, ["script", "stop", threadId], /waiting for "Install".*t3 thread stop/);
  hold.open();
});

scenario("a teardown that fails or hangs keeps nothing from its end, with or without a daemon", async (world) => {
  const hold = gate(world);
  withScripts(
    world,
    setup("Database", "echo up >> ~/log; setsid -f sleep 600"),
    teardown("Fails", "echo last > last.txt; echo no stack; exit 3"),
    teardown("Hangs", `echo hangs >> ~/log; ${hold.command}`),
  );
  const thread = await WorkingThread.start(world, "@@write work.txt mine");
  await world.t3(["stop"]);
  await world.assertOnlyProcesses();
  await assertRefused(world, ["worktree", "remove", thread.id, "--no-start"], /scripts.*no daemon/);

  const removal = world.launch(["worktree", "remove", thread.id]);
  await hold.reached();
  await world.killDaemon();
  await removal.done;
  await world.serve();
  assertHas(await thread.do("script stop"), { stopped: ["Hangs"] });
  await thread.do("worktree remove");
  assert.ok(!existsSync(thread.folder));
  assert.equal(world.read("log"), "up\nhangs\n");
  assert.match(await noticesOf(thread), /teardown script "Fails" exited with code 3.*no stack/);

  assert.equal(await thread.ask("@@shell cat work.txt last.txt"), "RESULT: mine\nlast\n");
  assert.equal(world.read("log"), "up\nhangs\nup\n");
});

scenario("a person runs, reads and stops scripts, on ports that are the worktree's alone", async (world) => {
  withScripts(
    world,
    setup("Note", "echo $T3_PORT_BASE $PORT > ports"),
    { name: "Dev", command: "echo on $PORT; sleep 600 &", stopOnSettle: true, previewUrl: "http://localhost:3000" },
    { name: "Docs", command: "yes | head -c 3000000; echo end; exec sleep 600" },
    { name: "Lint", command: "true" },
    { name: "Lint", id: "strict", command: "echo bad; exit 2" },
  );
  const flags = [...inNewWorktree, "--verify", 'test "$(cat ports)" = "$T3_PORT_BASE $PORT"'];
  const [thread, other] = await Promise.all([1, 2].map(() => WorkingThread.start(world, "hi", flags)));
  const [port, otherPort] = [thread, other].map(({ files }) => parseInt(files.ports));
  assert.ok(Math.abs(port - otherPort) >= 10, `${port} and ${otherPort}`);
  assert.equal(await thread.ask("@@shell echo $T3_PORT_BASE-$PORT"), `RESULT: ${port}-\n`);

  assert.equal((await world.t3(["script", "run", thread.id, "Dev"])).stdout, `http://localhost:${port}\n`);
  const again = await thread.do("script run", "dev");
  assertHas(again, { alreadyRunning: true, port });
  assert.match(again.warnings.join(), /previewUrl is not used/);
  await assertRefused(world, ["script", "run", thread.id, "Nope"], /no script "Nope".*Note, Dev, Docs, Lint/);
  await thread.do("script run", "Docs");
  // On a busy machine it may outlast the wait for an early failure.
  const failed = await until("the start fails", async () => {
    const child = await world.launch(["script", "run", thread.id, "strict"]).done;
    return child.code === 1 && child;
  });
  assert.match(failed.stderr, /exited with code 2/);
  await untilLogged(thread, "Dev", `on ${port}`);
  await untilLogged(thread, "Docs", "end");
  assert.ok((await thread.do("script logs", "Docs")).output.length <= 128 * 1024);
  await untilState(thread, "Lint (strict)", "failed");
  assertHas(await thread.do("script logs"), { name: "Lint (strict)", exitCode: 2, output: "bad\n" });

  await thread.do("thread settle");
  await untilState(thread, "Dev", "stopped");
  assert.equal((await statesOf(thread)).Docs, "running");
  await thread.do("worktree remove");
  assert.equal((await statesOf(thread)).Docs, "stopped");
  await assertRefused(world, ["script", "run", thread.id, "Dev"], /worktree restore/);
  assert.equal(await thread.ask("@@shell echo $T3_PORT_BASE"), `RESULT: ${port}\n`);
});

scenario("on a listed network the setup, the agent, the check and the user meet on those ports", async (world) => {
  const server = (port) => `python3 -S -c "import socket, sys
listener = socket.create_server(('127.0.0.1', ${port}))
while True:
  with listener.accept()[0] as peer:
    peer.recv(9999)
    peer.sendall(b'HTTP/1.0 200 OK\\r\\n\\r\\n' + sys.argv[1].encode())" $PWD`;
  const reaches = (port) => `until curl --silent http://localhost:${port}/; do sleep 0.1; done`;
  withScripts(world, setup("Server", `${server("$PORT")} &`), { name: "Edited", command: "sh edited.sh" },
    teardown("Down", "sh edited.sh"));
  const flags = [...inOwnWorktree, "--network", "listed", "--verify", `test "$(${reaches("$PORT")})" = $PWD`];
  const thread = await WorkingThread.start(world, `@@shell ${reaches("$T3_PORT_BASE")} > seen.txt`, flags);
  assert.equal(thread.files["seen.txt"], thread.folder);
  const [{ port }] = await thread.do("script list");
  const textAt = (at) => fetch(`http://127.0.0.1:${at}`).then((response) => response.text(), () => "");
  assert.equal(await until("the server answers", () => textAt(port)), thread.folder);

  // The other nine stay free for the agent's own servers, and the next worktree's are out of reach.
  const own = "$((T3_PORT_BASE + 9))";
  await assertLimits(thread, {
    allowed: [`${server(own)} > /dev/null 2>&1 & ${reaches(own)}`],
    refused: [`${world.binary} script run ${thread.id} Edited`],
  });
  assert.equal(await until("the agent's server answers", () => textAt(port + 9)), thread.folder);

  writeFiles(thread.folder, { "edited.sh": `echo ran >> ran.txt; touch ${world.path("repo/escaped")}` });
  await world.call("script_run", { threadId: thread.id, name: "Edited" });
  await untilState(thread, "Edited", "failed");
  await thread.do("thread settle");
  await untilState(thread, "Server", "stopped");
  assert.equal(thread.files["ran.txt"], "ran\nran\n");
  assert.ok(!existsSync(world.path("repo/escaped")));
}, { ordinaryUser: true });

scenario("a landing's candidate has its own ports, services and teardown", async (world) => {
  const note = (what) => `echo ${what} $PORT >> ~/log`;
  withScripts(
    world,
    setup("Watch", "exec sleep 600", { async: true }),
    setup("Install", "touch ~/installed-$PORT", { async: true }),
    setup("Database", `${note("up")}; sleep 600 & echo $! > ~/database-$PORT`),
    teardown("Down", note("down")),
  );
  const thread = await WorkingThread.start(world, "@@write a.txt a");
  await untilState(thread, "Install", "completed");
  const check = `${note("check")}; test -e ~/installed-$PORT && kill -0 $(cat ~/database-$PORT)`;
  assert.deepEqual(statuses(await land(world, [thread], { flags: ["--verify", check] })), ["landed"]);
  await world.assertOnlyProcesses(world.runtime.pid);

  const lines = world.read("log").trim().split("\n").map((line) => line.split(" "));
  const stepsAt = (port) => lines.filter((line) => line[1] === port).map(([step]) => step).join(" ");
  assert.deepEqual([...new Set(lines.map((line) => line[1]))].map(stepsAt), ["up down", "up check down"]);
  assert.ok(!existsSync(thread.folder));
});

scenario("what teardowns and services write does not land; a refused removal tears nothing down", async (world) => {
  const hold = gate(world);
  withScripts(
    world,
    setup("Keys", `${hold.command}; echo secret > .env`, { async: true }),
    teardown("Down", "rm -f README.md; echo down | tee down.log >> ~/log"),
  );
  const thread = await WorkingThread.start(world, "@@write a.txt x");
  hold.open();
  await untilState(thread, "Keys", "completed");
  writeFiles(thread.folder, { ".a.txt.swp": "unsaved" });
  await assertRefused(world, ["land", thread.id], /not the agent's work: \.a\.txt\.swp, \.env/);
  [".env", ".a.txt.swp"].forEach((name) => rmSync(`${thread.folder}/${name}`));

  world.git(thread.folder, "bisect", "start");
  await assertRefused(world, ["worktree", "remove", thread.id], /bisect is in progress/);
  assert.ok(!existsSync(world.path("log")));
  world.git(thread.folder, "bisect", "reset");
  assert.deepEqual(statuses(await land(world, [thread])), ["landed"]);
  assert.equal(world.git(world.repo, "ls-files"), "README.md\na.txt\nt3.json");
  assert.equal(await stateOf(thread), "landed");

  const gone = await WorkingThread.start(world, "hi");
  await untilState(gone, "Keys", "completed");
  rmSync(gone.folder, { recursive: true });
  await gone.do("worktree remove");
  assert.deepEqual([world.read("log"), existsSync(gone.folder)], ["down\ndown\n", false]);
});

scenario("a check that fails while an async script still installs is run again, also in a landing", async (world) => {
  const command = "until test -e ~/tried-$PORT; do sleep 0.1; done; touch ~/installed-$PORT; exec sleep 600";
  withScripts(world, setup("Dev", command, { async: true }));
  const check = "test -e ~/installed-$PORT || { touch ~/tried-$PORT; false; }";
  const thread = await WorkingThread.start(world, "@@write a.txt a", [...inNewWorktree, "--verify", check]);
  assert.match((await world.t3(["thread", "show", thread.id])).stdout, /passed on attempt 1/);
  assertHas((await land(world, [thread]))[0], { status: "landed", attempts: 1 });
});
