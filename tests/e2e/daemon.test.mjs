// Starting and stopping the daemon, its files, its settings and its REST door.

import assert from "node:assert/strict";
import { copyFileSync, existsSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { isAlive, until } from "./harness/processes.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";

const start = ["thread", "start", ".", "@@say Hello.", ...scripted];

scenario("serve describes itself in server-runtime.json and status, and stop ends it", async (world) => {
  assertHas(await world.json(["status"]), { running: false, pid: null, agents: [] });
  assert.deepEqual(await world.json(["stop"]), { stopped: false, pid: null });

  const daemon = await world.serve(["--port", "4100", world.path("made")], { env: { T3CODE_PORT: "4200" } });
  const origin = "http://127.0.0.1:4100";
  const version = (await world.t3(["--version"])).stdout.trim().replace("t3 v", "");
  assertHas(world.runtime, { version: 1, pid: daemon.pid, port: 4100, origin, serverVersion: version });
  assert.ok(Date.parse(world.runtime.startedAt) > 0);
  assertHas(await world.json(["status"]), { running: true, pid: daemon.pid, origin, version, agents: [] });
  assert.ok(existsSync(world.path("made")));
  assert.deepEqual(await world.json(["project", "list"]), []);
  assert.equal(statSync(join(world.base, "userdata")).mode & 0o777, 0o700);
  assert.equal(statSync(join(world.base, "userdata/secrets/cli-token")).mode & 0o777, 0o600);

  const thread = await Thread.start(world, "hello");
  await thread.wait();
  const [agent] = (await world.json(["status"])).agents;
  assert.ok(agent.threadId === thread.id && isAlive(agent.pid) && agent.rssBytes > 0);

  assert.deepEqual(await world.json(["stop"]), { stopped: true, pid: daemon.pid });
  assert.equal((await daemon.done).code, 0);
  assert.equal(world.runtime, null);
  assert.ok(!isAlive(agent.pid));
});

scenario("bare t3 starts the daemon and gives a browser a pairing link, which is in no argv", async (world) => {
  const BROWSER = world.write("bin/browser", '#!/bin/sh\necho "$@" > ~/argv; cat "$1" > ~/page\n', 0o755);
  const link = (await world.t3([], { env: { BROWSER } })).stdout.trim();
  assert.match(link, new RegExp(`^${world.runtime.origin}/pair#token=\\w+$`));
  assert.ok((await until("the browser has the page", () => world.read("page"))).includes(link));
  assert.ok(!world.read("argv").includes(link.split("=")[1]));
  assertHas(await world.json(["open"]), { origin: world.runtime.origin, opened: false });
});

scenario("t3 with a folder serves and registers it", async (world) => {
  world.launch(["."]);
  await until("it serves", () => world.runtime);
  assertHas((await world.json(["project", "list"]))[0], { workspaceRoot: world.repo });
});

scenario("start and send bring up a daemon and say so, unless --no-start", async (world) => {
  await assertRefused(world, [...start, "--no-start"], /t3 serve/);
  await assertNothingMade(world);

  const first = await world.t3([...start, "--wait", "--json"]);
  assert.match(first.stderr, new RegExp(`Started.*${world.runtime.pid}`));
  assert.doesNotMatch((await world.t3([...start, "--no-start"])).stderr, /Started/);

  const send = ["thread", "send", JSON.parse(first.stdout).threadId, "@@say Again.", "--wait"];
  await world.t3(["stop"]);
  await assertRefused(world, [...send, "--no-start"], /t3 serve/);
  const again = await world.t3(send);
  assert.equal(again.stdout, "Again.\n");
  assert.match(again.stderr, /Started/);
});

scenario("only work that must go on starts a daemon, and not with --no-start", async (world) => {
  const { id: projectId } = await world.json(["project", "add", "."]);
  const task = JSON.stringify({ projectId, prompt: "Hi.", schedule: { type: "interval", everyMs: 3_600_000 } });
  const launch = JSON.stringify({ projectId, prompt: "Hi." });
  for (const call of [["schedule_task", task], ["t3_thread_start", launch], ["server_status"]]) {
    assert.match((await world.t3(["call", ...call, "--no-start"], { exit: 1 })).stdout, /No daemon is running/);
  }
  assert.deepEqual(await world.json(["schedule", "list"]), []);
  assert.deepEqual(await world.json(["auth", "session", "list"]), []);
  assert.equal(world.runtime, null);

  const scheduled = JSON.stringify({ ...JSON.parse(task), modelSelection: { instanceId: "scripted" } });
  assert.match((await world.t3(["call", "schedule_task", scheduled])).stderr, /Started the t3 daemon/);
  const [{ scheduledTaskId }] = (await world.call("list_scheduled_tasks")).tasks;

  // A daemon would send what is due before it heard of the pause.
  await world.t3(["stop"]);
  assert.equal((await world.t3(["schedule", "pause", scheduledTaskId])).stderr, "");
  assert.equal(world.runtime, null);
});

scenario("a killed daemon's runtime file misleads no one", async (world) => {
  await world.serve();
  const { pid, port } = world.runtime;
  await world.killDaemon();
  assert.equal((await world.json(["status"])).running, false);
  await world.t3(["project", "add", ".", "--no-start"]);
  assertHas(await world.json(["restart"]), { running: true, origin: `http://127.0.0.1:${port}` });
  assert.notEqual(world.runtime.pid, pid);
});

for (const name of ["SIGTERM", "SIGINT"]) {
  scenario(`${name} ends the agents, and their runs say why`, async (world) => {
    const daemon = await world.serve();
    const hold = gate(world);
    const thread = await Thread.start(world, hold.directive);
    await hold.reached();
    process.kill(daemon.pid, name);
    assert.equal((await daemon.done).code, 0);
    await world.assertOnlyProcesses();
    const { status, failure } = await thread.wait(1);
    assert.deepEqual([status, failure.code, world.runtime], ["interrupted", "daemon_stopped", null]);
  });
}

scenario("stop --keep-agents leaves the turn to the next daemon", async (world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, `${hold.directive} @@say Kept.`);
  await hold.reached();
  const agent = await thread.agentPid();
  await world.t3(["stop", "--keep-agents"]);
  hold.open();
  assert.equal((await thread.wait()).reply, "Kept.");
  assert.equal(await thread.agentPid(), agent);
});

scenario("stop ends the agents that outlived a killed daemon", async (world) => {
  const hold = gate(world);
  const thread = await Thread.start(world, hold.directive);
  await hold.reached();
  await world.killDaemon();
  await world.t3(["stop"]);
  await world.assertOnlyProcesses();
  assert.equal((await thread.wait(1)).failure.code, "daemon_stopped");
});

scenario("restart runs the binary now on disk, with the same pid, port and agent", async (world) => {
  const built = world.binary;
  const install = () => {
    copyFileSync(built, world.path("t3.new"));
    renameSync(world.path("t3.new"), world.path("bin/t3"));
  };
  install();
  world.binary = world.path("bin/t3");
  await world.serve();
  const hold = gate(world);
  const thread = await Thread.start(world, `${hold.directive} @@say Upgraded.`);
  await hold.reached();
  const { pid, origin, agents } = await world.json(["status"]);

  install();
  assertHas(await world.json(["restart"]), { pid, origin });
  assert.equal(statSync(`/proc/${pid}/exe`).ino, statSync(world.binary).ino);
  hold.open();
  assert.equal((await thread.wait()).reply, "Upgraded.");
  assert.equal(await thread.agentPid(), agents[0].pid);
});

scenario("settings are reloaded, and the last good ones outlast a broken file", async (world) => {
  const daemon = await world.serve();
  const modeOfNewThread = async () => (await (await Thread.start(world, "hello", [])).read()).thread.runtimeMode;
  const settings = (mode) =>
    `\uFEFF{ // mine\r\n"providerInstances": {"mine": {"driver": "scripted"}},\r\n` +
    `"defaultModelSelection": {"instanceId": "mine"}, "defaultRuntimeMode": "${mode}",}`;
  world.settings(settings("auto"));
  assert.equal(await modeOfNewThread(), "auto");

  world.settings("");
  assert.equal(await modeOfNewThread(), "auto");
  assert.match((await world.t3(start)).stderr, /settings\.json is empty/);

  world.settings("{ broken");
  assert.equal(await modeOfNewThread(), "auto");
  assert.match((await world.t3(start)).stderr, /settings\.json.*line 1/);
  assert.match((await world.json(["status"])).settingsProblem, /line 1/);
  await assertRefused(world, ["restart"], /line 1.*left running/);
  assert.ok(isAlive(daemon.pid));

  world.settings(settings("approval-required"));
  assert.equal(await modeOfNewThread(), "approval-required");
  assert.equal((await world.json(["status"])).settingsProblem, null);
});

scenario("REST needs the credential, on loopback too", async (world) => {
  await world.serve();
  const wrong = ["Bearer", "Bearer wrong", `Bearer ${world.token}x`, `Bearer ${world.token.slice(0, -1)}`, world.token];
  for (const headers of [{}, ...wrong.map((authorization) => ({ authorization }))]) {
    for (const operation of ["t3_project_create", "server_stop", "no_such_thing"]) {
      const { status, body } = await world.post(operation, { workspaceRoot: world.repo }, headers);
      assert.deepEqual([status, body.code], [401, "auth_invalid"]);
    }
  }
  await assertNothingMade(world);
  assert.equal((await world.call("t3_project_create", { workspaceRoot: world.repo })).title, "repo");
  assert.ok(!world.logs().includes(world.token));
});

scenario("REST answers a bad request with a code and a fitting status", async (world) => {
  await world.serve();
  const launch = { projectPath: world.repo, message: "hello", modelSelection: { instanceId: "scripted" } };
  const cases = [
    ["no_such_thing", {}, 404, "unknown_operation"],
    ["t3_project_list", "{", 400, "invalid_request"],
    ["t3_project_list", "[]", 400, "invalid_request"],
    ["t3_project_list", "[".repeat(100_000), 413, "too_large"],
    ["t3_thread_read", { threadId: 7 }, 400, "invalid_request"],
    ["t3_thread_read", { threadId: "nope" }, 404, "thread_not_found"],
    ["t3_thread_launch", { message: "hello" }, 400, "target_required"],
    ["t3_thread_launch", { ...launch, message: " " }, 400, "invalid_request"],
    ["t3_thread_launch", { ...launch, modelSelection: { instanceId: "nobody" } }, 422, "provider_unavailable"],
  ];
  for (const [operation, args, ...expected] of cases) {
    const { status, body } = await world.post(operation, args);
    assert.deepEqual([status, body.code], expected, body.message);
  }
  await assertNothingMade(world);
});
