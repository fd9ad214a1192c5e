// The daemon can be stopped and started whatever has happened to it or to its files.

import assert from "node:assert/strict";
import { copyFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isAlive, parentOf, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

/** A thread in the middle of its turn. */
async function working(world) {
  const hold = gate(world);
  const thread = await Thread.start(world, `${hold.directive} @@say Done.`);
  await hold.reached();
  return { hold, thread, agent: await thread.agentPid() };
}

const remove = (world, path) => rmSync(join(world.base, path), { recursive: true });

scenario("no command hangs on a suspended daemon, and restart and stop wake it", async (world) => {
  const { thread, agent } = await working(world);
  const { pid } = world.runtime;
  process.kill(pid, "SIGSTOP");
  const status = await world.json(["status"], { exit: 1 });
  assertHas(status, { running: true, pid });
  assert.match(status.problem, /suspended/);
  await assertRefused(world, ["thread", "list"], /suspended/);
  await world.t3(["thread", "wait", thread.id, "--timeout", "100ms"], { exit: 3 });

  assertHas(await world.json(["restart"]), { pid });
  assert.equal(await thread.agentPid(), agent);
  process.kill(pid, "SIGSTOP");
  assert.deepEqual(await world.json(["stop"]), { stopped: true, pid });
  await world.assertOnlyProcesses();
});

// It holds the lock, takes connections and ignores signals, as a daemon in a deadlock does.
const stuckDaemon = `
import fcntl, json, os, signal, socket, sys
for each in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
    signal.signal(each, signal.SIG_IGN)
lock = open(sys.argv[1] + "/server.lock", "r+")
fcntl.lockf(lock, fcntl.LOCK_EX, 2)
port = socket.create_server(("127.0.0.1", 0))
runtime = {"pid": os.getpid(), "origin": "http://127.0.0.1:%d" % port.getsockname()[1], "ownerId": "stuck"}
with open(sys.argv[1] + "/server-runtime.json", "w") as file:
    json.dump(runtime, file)
print("ready", flush=True)
signal.pause()
`;

scenario("a daemon that reacts to nothing is killed, and its agents are ended", async (world) => {
  const { thread } = await working(world);
  await world.t3(["stop", "--keep-agents"]);
  const stuck = world.spawn(["python3", "-c", stuckDaemon, join(world.base, "userdata")]);
  await until("it holds the lock", () => stuck.stdout);
  const [stopped] = await Promise.all([
    world.t3(["stop"]),
    world.t3(["thread", "wait", thread.id, "--timeout", "1ms"], { exit: 3 }),
  ]);
  assert.match(stopped.stderr, /does not react/);
  assert.equal((await stuck.done).signal, "SIGKILL");
  await world.assertOnlyProcesses();
});

scenario("commands work in the moment after a kill", async (world) => {
  for (const command of ["restart", "status", "project list", "serve", "stop"]) {
    await world.t3(["restart"]);
    await Thread.start(world, "@@sleep 600");
    const { pid } = world.runtime;
    const child = world.spawn(["sh", "-c", `kill -9 ${pid}; exec "$0" ${command}`, world.binary]);
    if (command === "serve") {
      await until("it serves", () => child.ended || world.runtime?.pid === child.pid);
      assert.ok(!child.ended, `${child}`);
    } else {
      assert.equal((await child.done).code, 0, `${child}`);
    }
  }
  await world.assertOnlyProcesses();
});

scenario("restart runs the t3 that it is called with, when the old one is gone", async (world) => {
  const [old, next] = ["old", "next"].map((folder) => join(world.folder(folder), "t3"));
  [old, next].forEach((path) => copyFileSync(world.binary, path));
  world.binary = old;
  await world.serve(["--port", "4100"]);
  const { hold, thread, agent } = await working(world);
  const { pid, origin } = world.runtime;
  rmSync(old);
  world.binary = next;
  assert.match((await world.post("server_restart")).body.message, /is gone/);

  assertHas(await world.json(["restart"]), { pid, origin });
  assert.equal(readlinkSync(`/proc/${pid}/exe`), next);
  assert.equal(await thread.agentPid(), agent);
  hold.open();
  assert.equal((await (await Thread.start(world, "@@say New.")).wait()).reply, "New.");
});

for (const folder of ["runtime", "runtime/agents"]) {
  scenario(`with ${folder} deleted, the next daemon ends the old agent before it serves`, async (world) => {
    const { agent } = await working(world);
    const keeper = parentOf(agent);
    remove(world, folder);
    await world.t3(["restart"]);
    assert.deepEqual([isAlive(agent), isAlive(keeper)], [false, false]);
  });
}

for (const path of ["userdata/server.lock", "userdata/server-runtime.json"]) {
  scenario(`with ${path} deleted, commands find the daemon, and no second one starts`, async (world) => {
    await working(world);
    const { pid } = world.runtime;
    remove(world, path);
    assertHas(await world.json(["status"]), { running: true, pid });
    await world.t3(["serve"], { exit: 78 });
    assert.deepEqual(await world.json(["stop"]), { stopped: true, pid });
    await world.assertOnlyProcesses();
  });
}

scenario("with the data directory deleted, stop ends the daemon and its agents", async (world) => {
  await working(world);
  remove(world, ".");
  await world.t3(["stop"]);
  await world.assertOnlyProcesses();
});

scenario("with runtime deleted and no daemon, stop ends the agents", async (world) => {
  await working(world);
  await world.killDaemon();
  remove(world, "runtime");
  await world.t3(["stop"]);
  await world.assertOnlyProcesses();
});

scenario("stop ends the agents even if no daemon can start", async (world) => {
  await working(world);
  await world.killDaemon();
  world.settings("{ broken");
  assert.match((await world.t3(["stop"])).stderr, /ended without it/);
  await world.assertOnlyProcesses();
});

scenario("a deleted token is replaced by the next command, which ends the old one", async (world) => {
  await world.serve();
  const { pid } = world.runtime;
  for (const command of ["status", "restart"]) {
    const old = world.token;
    remove(world, "userdata/secrets/cli-token");
    assertHas(await world.json([command]), { running: true, pid });
    assert.equal((await world.post("server_status", {}, { authorization: `Bearer ${old}` })).status, 401);
    await world.call("server_status");
  }
  remove(world, "userdata/secrets/cli-token");
  assert.deepEqual(await world.json(["stop"]), { stopped: true, pid });
});

scenario("a daemon whose certificate's copy is deleted is restarted in place", async (world) => {
  const [cert, key] = [world.path("cert.pem"), world.path("key.pem")];
  world.exec("openssl", ..."req -x509 -newkey ed25519 -nodes -subj /CN=test".split(" "), "-out", cert, "-keyout", key);
  await world.serve(["--tls-cert", cert, "--tls-key", key]);
  const { pid, origin } = world.runtime;
  remove(world, "runtime");
  await assertRefused(world, ["thread", "list"], /t3 restart/);
  assertHas(await world.json(["restart"]), { pid, origin });
});
