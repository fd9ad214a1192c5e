// A full disk, an I/O error and too many open files: clear refusals, no loss, and recovery without a restart.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { Clock, HOUR, MINUTE } from "./harness/clock.mjs";
import { bearer, Doors } from "./harness/doors.mjs";
import { Hook } from "./harness/hooks.mjs";
import { until } from "./harness/processes.mjs";
import { assertRefused, scenario } from "./harness/scenario.mjs";
import { counted, gate, scripted, Thread } from "./harness/threads.mjs";
import { idleThread } from "./harness/unattended.mjs";
import { inWorld } from "./harness/world.mjs";

/** Sets a soft limit of the daemon, and gives what puts it back. */
function limit(world, resource, value) {
  const prlimit = (...args) => world.exec("prlimit", "--pid", world.runtime.pid, ...args);
  const before = prlimit(`--${resource}`, "--noheadings", "--raw", "--output=SOFT");
  prlimit(`--${resource}=${value}:`);
  return () => prlimit(`--${resource}=${before}:`);
}

/** Only the data directory is on the small disk, so that agents can go on working. */
function onSmallDisk(name, body) {
  test(name, () =>
    inWorld({}, async (world) => {
      world.exec("mount", "-t", "tmpfs", "-o", "size=48m,mode=700", "tmpfs", world.folder(".t3d"));
      try {
        await body(world);
        await world.close();
      } finally {
        world.exec("umount", "--lazy", world.base);
      }
    }));
}

function fillDisk(world) {
  const ballast = join(world.base, "ballast");
  assert.throws(() => writeFileSync(ballast, Buffer.alloc(49 << 20)), { code: "ENOSPC" });
  return () => rmSync(ballast);
}

const faults = [
  { name: "a full disk", play: onSmallDisk, impose: fillDisk, cause: /disk is full|no space/i },
  // The kernel fails each write past the first byte of any file, which SQLite reports as an I/O error.
  { name: "an I/O error", play: scenario, impose: (world) => limit(world, "fsize", 1), cause: /I\/O error|too large/i },
];

/** A thread whose agent will stream once `start` is opened, and end its turn once `end` is. */
async function streamer(world, deltas) {
  const [start, end] = [gate(world, "start"), gate(world, "end")];
  const thread = await Thread.start(world, `${start.directive} @@stream ${deltas} ${end.directive} @@say Over.`);
  await start.reached();
  const assertWhole = async () => {
    end.open();
    await thread.wait();
    assert.ok((await thread.said("assistant")).join("") === `${counted(deltas)}Over.`, "The reply is not whole.");
    assert.deepEqual(await thread.statuses(), ["completed"]);
  };
  return { thread, start, end, assertWhole };
}

const untilCommitFails = (daemon) =>
  until("a commit fails", () => {
    assert.ok(!daemon.ended, `The daemon ended: ${daemon}`);
    return /commit failed/.test(daemon.stderr);
  });

async function assertRecovered(world, daemon) {
  assert.equal((await (await idleThread(world, "@@say Again.")).wait()).reply, "Again.");
  assert.deepEqual([daemon.ended, world.runtime.pid], [false, daemon.pid]);
  await world.t3(["stop"]);
  assert.equal(world.exec("sqlite3", world.database, "PRAGMA integrity_check"), "ok");
}

for (const { name, play, impose, cause } of faults) {
  play(`with ${name} commands are refused and leave nothing, and reading and streaming go on`, async (world) => {
    const daemon = await world.serve();
    const other = await idleThread(world);
    const hook = await Hook.make(world, "@@say Hooked.");
    const { start, end, assertWhole } = await streamer(world, 300);
    const lift = impose(world);
    start.open();
    await untilCommitFails(daemon);
    await end.reached();

    const send = ["thread", "send", other.id, "@@shell echo once >> ~/ledger", "--key", "once"];
    await assertRefused(world, send, cause);
    await assertRefused(world, ["thread", "start", ".", "@@say No.", ...scripted], cause);
    await assertRefused(world, ["thread", "rename", other.id, "Refused"], cause);
    await assertRefused(world, ["project", "add", world.folder("other")], cause);
    await assertRefused(world, ["schedule", "add", ".", "@@say No.", "--every", "1h", ...scripted], cause);
    // A sender repeats what got a 5xx.
    assert.match(`${(await hook.send()).status}`, /^5/);
    assert.deepEqual(await other.said("assistant"), ["Ready."]);
    assert.equal(world.read("ledger"), "");

    lift();
    await assertWhole();
    const titles = (await world.json(["thread", "list", "--all"])).map(({ title }) => title);
    assert.deepEqual([titles.length, titles.includes("Refused")], [2, false]);
    assert.equal((await world.json(["project", "list"])).length, 1);
    assert.equal((await world.json(["schedule", "list"])).length, 1);
    assert.deepEqual(await hook.history(), []);
    await world.t3([...send, "--wait"]);
    assert.equal(world.read("ledger"), "once\n");
    assert.equal(await hook.outcome(), "accepted");
    await hook.reaches("completed");
    await assertRecovered(world, daemon);
  });

  play(`a schedule that is due during ${name} runs once afterwards`, async (world) => {
    const clock = new Clock(world);
    const daemon = await world.serve();
    const thread = await idleThread(world);
    const schedule = { type: "once", runAt: clock.in(HOUR) };
    const { projectId } = (await thread.read()).thread;
    await world.call("schedule_task", { projectId, threadId: thread.id, prompt: "@@say Due.", schedule });
    const lift = impose(world);
    clock.advance(HOUR);
    await until("it is put off", () => /is tried again shortly/.test(daemon.stderr));
    lift();
    clock.advance(MINUTE);
    await thread.untilSaid("Due.");
    await thread.wait();
    assert.deepEqual(await thread.said("assistant"), ["Ready.", "Due."]);
    await assertRecovered(world, daemon);
  });
}

onSmallDisk("output that the keeper cannot spill to a full disk is not lost", async (world) => {
  const daemon = await world.serve();
  const { thread, start, assertWhole } = await streamer(world, 40_000);
  const agent = await thread.agentPid();
  const lift = fillDisk(world);
  start.open();
  await untilCommitFails(daemon);
  const isHeld = () => /pipe_write/.test(world.exec("sh", "-c", `cat /proc/${agent}/task/*/wchan`));
  await until("the agent waits, or has said it all", () => isHeld() || world.read("end.reached"));
  lift();
  await assertWhole();
  await assertRecovered(world, daemon);
});

onSmallDisk("an agent that exits while the disk is full loses neither its text nor its exit code", async (world) => {
  const daemon = await world.serve();
  const start = gate(world);
  const thread = await Thread.start(world, `${start.directive} @@stream 300 @@crash 7`);
  await start.reached();
  const agent = await thread.agentPid();
  const lift = fillDisk(world);
  start.open();
  await untilCommitFails(daemon);
  await until("the agent exits", () => !world.processes().includes(agent));
  lift();
  const { failure, error } = await thread.wait(1);
  assert.equal(failure.code, "agent_exited");
  assert.match(error, /\b7\b/);
  assert.deepEqual(await thread.said("assistant"), [counted(300)]);
  await assertRecovered(world, daemon);
});

/** Leaves the daemon a few descriptors, and takes them with idle connections. Gives what closes those. */
async function takeAllDescriptors(world) {
  const { pid, port } = world.runtime;
  const open = () => readdirSync(`/proc/${pid}/fd`).map(Number);
  const most = Math.max(...open()) + 40;
  limit(world, "nofile", most);
  const connections = [];
  while (connections.length < most) {
    connections.push(connect(port, "127.0.0.1").on("error", () => {}));
    await once(connections.at(-1), "connect");
  }
  await until("the daemon has no descriptor left", () => open().length >= most - 1);
  return async () => {
    connections.forEach((connection) => connection.destroy());
    await until("the daemon has closed them", () => open().length < most - 30);
  };
}

const tooMany = /too many (open files|connections)/i;

scenario("with too many open files new work fails with that cause, and work under way goes on", async (world) => {
  const daemon = await world.serve();
  const socket = await new Doors(world.runtime.origin).socket(bearer(world.token));
  const { thread, start, end, assertWhole } = await streamer(world, 2000);
  const [{ id: projectId }] = await world.json(["project", "list"]);
  const release = await takeAllDescriptors(world);
  start.open();
  await end.reached();

  const call = async (operation, args) => {
    const { exit } = await socket.request(`t3d.${operation}`, args);
    assert.ok(exit._tag === "Success" || tooMany.test(JSON.stringify(exit)), `${operation}: ${JSON.stringify(exit)}`);
    return exit.value;
  };
  await call("t3_thread_read", { threadId: thread.id });
  const modelSelection = { instanceId: "scripted" };
  const launched = await call("t3_thread_launch", { projectId, message: "@@say No.", modelSelection });
  if (launched) {
    await call("t3_thread_wait", { threadId: launched.threadId });
  }

  await release();
  if (launched) {
    assert.match((await new Thread(world, launched.threadId).wait(1)).error, tooMany);
  }
  await assertWhole();
  await assertRecovered(world, daemon);
});

scenario("with too many open files a new client is told so, and does not hang", async (world) => {
  const daemon = await world.serve();
  const thread = await idleThread(world);
  const release = await takeAllDescriptors(world);
  const command = world.launch(["thread", "send", thread.id, "@@say No."]);
  await until("the command ends", () => command.ended);
  assert.equal(command.code, 1, `${command}`);
  assert.match(command.stderr, tooMany);

  await release();
  assert.deepEqual(await thread.said("user"), ["@@say Ready."]);
  await assertRecovered(world, daemon);
});
