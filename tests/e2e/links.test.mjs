// Making links, and calling tools over them.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { Clock, DAY } from "./harness/clock.mjs";
import { bearer, Doors, newCode, newToken, READ } from "./harness/doors.mjs";
import { link, linkedPair, linksOn, startMachine, threadsOf, withWorlds } from "./harness/machines.mjs";
import { rpc, Tools } from "./harness/mcp.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Caller, mcp } from "./harness/tasks.mjs";
import { Thread } from "./harness/threads.mjs";

const modelSelection = { instanceId: "scripted" };
const linking = (url, code, ...flags) => ["environment", "link", url, "--pairing-code", code, ...flags];
const pair = (title, body) =>
  withWorlds(title, ["laptop", "station"], async (laptop, station) => {
    station.clock = new Clock(station);
    await Promise.all([startMachine(laptop), startMachine(station)]);
    await body(laptop, station);
  });

/** A server that answers everything with this descriptor, and keeps what it is sent. */
async function impostor(descriptor, port = 0) {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push(`${request.url} ${JSON.stringify(request.headers)} ${Buffer.concat(await request.toArray())}`);
    response.end(JSON.stringify(descriptor));
  });
  await once(server.listen(port, "127.0.0.1").unref(), "listening");
  return { received, origin: `http://127.0.0.1:${server.address().port}`, close: () => server.close() };
}

pair("a link is made, listed and ended from either side", async (laptop, station) => {
  const { pairUrl } = await station.json(["pair"]);
  const made = await laptop.json(["environment", "link", pairUrl, "--url", "127.0.0.1:9"]);
  assertHas(made, { environmentId: station.id, access: "approval-required" });
  const [listed] = await laptop.json(["environment", "list"]);
  assertHas(listed, { environmentId: station.id, status: "reachable", lastError: null });
  assert.deepEqual(await station.json(["environment", "list"]), []);
  assert.equal(statSync(laptop.path(".t3d/userdata/secrets/links.json")).mode & 0o777, 0o600);

  // Linking again replaces the session there.
  await link(laptop, station);
  const sessions = (await station.call("auth_session_list")).sessions;
  assert.deepEqual(
    sessions.map((session) => [session.access, session.link.environmentId]),
    [["full-access", laptop.id]],
  );
  await laptop.t3(["stop"]);
  assertHas(await laptop.json(["environment", "unlink", "station"]), { removed: true, endedThere: true });
  assert.deepEqual((await station.call("auth_session_list")).sessions, []);
  await assertRefused(laptop, ["environment", "unlink", "station"], /No linked environment/);

  await link(laptop, station);
  for (const [days, status] of [[29, "reachable"], [29, "reachable"], [31, "expired"]]) {
    station.clock.advance(days * DAY);
    assert.equal((await laptop.json(["environment", "list"]))[0].status, status);
  }
  await assertRefused(laptop, ["project", "list", "--environment", "station"], /has expired.*Link again/);
});

pair("what is wrong with a link is said, and nothing is kept", async (laptop, station) => {
  const { origin } = station.runtime;
  const code = await newCode(station);
  await assertRefused(laptop, linking(origin, "WRONGWRONG22"), /^(?!.*WRONGWRONG).*does not know that pairing code/);
  await assertRefused(laptop, linking("http://127.0.0.1:9", code), /Check the address/);
  await assertRefused(laptop, linking("ftp://x", code), /http/);
  await assertRefused(laptop, linking(laptop.runtime.origin, code), /this machine itself/);
  await assertRefused(laptop, linking(origin, code, "--url", laptop.runtime.origin), /different environments/);
  await assertRefused(laptop, linking(origin, code, "--access", "all"), /access/);
  await assertRefused(laptop, linking(origin, await newCode(station, { scopes: [READ] })), /lack the scope/);
  await assertRefused(laptop, linking(origin, await newCode(station, { statusOnly: true })), /status-only/);
  const old = await impostor({ environmentId: "old", serverVersion: "0.0.33", orchestrationProtocolVersion: 1 });
  await assertRefused(laptop, linking(old.origin, code), /is version 0\.0\.33/);
  assert.ok(!old.received.join().includes(code));
  for (const world of [station, laptop]) {
    world.settings({});
    await assertRefused(laptop, linking(origin, code), /linkedEnvironmentsEnabled/);
    world.settings(linksOn);
  }
  assert.deepEqual(await laptop.json(["environment", "list"]), []);
  await laptop.t3(linking(origin, code));
});

linkedPair("the credential goes to no other environment at the link's address", async (laptop, station) => {
  const { origin, port } = station.runtime;
  await link(laptop, station, "full-access", "--url", `http://127.0.0.1:${port + 1}`);
  const descriptor = (await new Doors(origin).send("GET /.well-known/t3/environment")).body;
  await station.t3(["stop"]);
  const other = await impostor({ ...descriptor, environmentId: "other" }, port);
  assert.match((await laptop.json(["environment", "list"]))[0].lastError, /Another environment is at/);
  await station.serve(["--port", `${port + 1}`]);
  assert.equal((await laptop.json(["environment", "list"]))[0].status, "reachable");
  assert.ok(other.received.length > 0 && other.received.every((line) => !line.includes("authorization")));
  other.close();
});

withWorlds("a certificate must be trusted or pinned", ["laptop", "station"], async (laptop, station) => {
  const certify = (name) => {
    const [key, certificate] = [station.path(`${name}.key`), station.path(`${name}.pem`)];
    const request = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=station"];
    station.exec("openssl", "req", ...request, "-keyout", key, "-out", certificate);
    return { certificate, flags: ["--tls-cert", certificate, "--tls-key", key] };
  };
  const [own, other] = [certify("own"), certify("other")];
  await startMachine(laptop);
  station.settings(linksOn);
  await station.serve(own.flags);
  const order = linking(station.runtime.origin, (await station.json(["pair"])).credential);
  await assertRefused(laptop, order, /certificate .* is refused/);
  await assertRefused(laptop, [...order, "--certificate", other.certificate], /certificate .* is refused/);
  await laptop.t3([...order, "--certificate", own.certificate]);
  assert.equal((await laptop.json(["environment", "list"]))[0].status, "reachable");
  await station.t3(["stop"]);
  await station.serve(other.flags);
  assert.match((await laptop.json(["environment", "list"]))[0].lastError, /certificate .* is refused/);
});

pair("--from links each line of a file as people save it, and echoes no code", async (laptop, station) => {
  const [code, spare] = [await newCode(station), await newCode(station)];
  const text = `\uFEFF# machines\r\n\r\n${station.runtime.origin}/\t${code.toLowerCase()}  # the big one\r\n`;
  await laptop.t3(["environment", "link", "--from", laptop.write("machines.txt", Buffer.from(text, "utf16le"))]);
  const address = station.runtime.origin;
  const input = `${address} ${spare}\n${spare}\n${spare} ${address}\n127.0.0.1:9 ${spare}\n`;
  const again = await laptop.t3(["environment", "link", "--from", "-"], { input, exit: 1 });
  assert.match(again.stdout, /^Already linked/);
  assert.match(again.stderr, /Line 2: .*\nLine 3: .*\nLine 4: /);
  assert.ok(!`${again.stdout}${again.stderr}`.toUpperCase().includes(spare));
  assert.equal((await station.call("auth_pairing_list")).codes.length, 1);
});

linkedPair("tools are forwarded, and each caller has keys of its own", async (laptop, station) => {
  const environmentId = station.id;
  const [one, other] = [await Caller.start(laptop), await Caller.start(laptop)];
  const launch = { environmentId, message: "@@say there", modelSelection, clientRequestId: "same" };
  const { threadId, projectId } = await one.tool("t3_thread_launch", launch);
  assert.equal(projectId, station.projectId);
  assert.equal((await one.tool("t3_thread_launch", launch)).threadId, threadId);
  assert.notEqual((await other.tool("t3_thread_launch", launch)).threadId, threadId);
  assert.equal((await one.tool("t3_thread_wait", { environmentId, threadId })).status, "completed");
  assert.equal((await one.tool("t3_thread_read", { environmentId, threadId })).items.at(-1).text, "there");
  assert.equal((await one.tool("t3_environment_read", { environmentId })).environmentId, environmentId);
  await one.refused("t3_thread_read", { threadId }, "thread_not_found");
  await one.refused("t3_thread_read", { environmentId }, "target_required");

  const there = ["--environment", "station"];
  assert.equal((await laptop.json(["thread", "send", threadId, "@@say again", "--wait", ...there])).reply, "again");
  assert.equal((await laptop.json(["thread", "list", "--all", ...there])).length, 2);
  assertHas(await laptop.json(["thread", "pin", threadId, ...there]), { threadId, pinned: true });
  await assertRefused(laptop, ["thread", "delete", threadId, ...there], /Unknown flag --environment/);
  const post = async (grant, name, args) =>
    (await laptop.post(name, { environmentId, ...args }, bearer(await newToken(laptop, grant)))).status;
  assert.equal(await post({ scopes: [READ] }, "t3_thread_read", { threadId }), 200);
  assert.equal(await post({ scopes: [READ] }, "t3_thread_send", { threadId, message: "x" }), 403);
  assert.equal(await post({ statusOnly: true }, "t3_project_list"), 403);
  assert.equal(await post({}, "thread_delete", { threadId }), 400);
});

linkedPair("below full access, linked work changes only what came over the link", async (laptop, station) => {
  const environmentId = station.id;
  const script = { id: "s", name: "Setup", command: "touch ~/set-up || true", runOnWorktreeCreate: true };
  await station.call("t3_project_update", { projectId: station.projectId, scripts: [script] });
  const own = await Thread.start(station, "@@say mine", [
    "--provider",
    "scripted",
    "--runtime-mode",
    "approval-required",
  ]);
  const caller = await Caller.start(laptop);
  const denied = (name, args) => caller.refused(name, { environmentId, ...args }, "capability_denied");
  await denied("t3_thread_send", { threadId: own.id, message: "x" });
  await denied("t3_project_create", { workspaceRoot: station.folder("new") });
  await denied("t3_environment_preferences_update", { defaultThreadEnvMode: "worktree" });
  await denied("schedule_task", { projectId: station.projectId, prompt: "x", schedule: { type: "webhook" } });

  const message = mcp("t3_thread_send", { threadId: own.id, message: "x" });
  const workspaceStrategy = { type: "worktree", baseRef: "main" };
  const { threadId } = await caller.tool("t3_thread_launch", {
    environmentId,
    message,
    modelSelection,
    workspaceStrategy,
    sandbox: "none",
  });
  assert.match((await new Thread(station, threadId).wait()).reply, /only the threads that came over it/);
  assert.ok(!existsSync(station.path("set-up")));
  await caller.tool("t3_thread_send", { environmentId, threadId, message: "@@say more" });

  await link(laptop, station, "read-only");
  await denied("t3_thread_send", { threadId, message: "x" });
  await caller.refused("delegate_task", { task: "x", target: { environmentId } }, "capability_denied");
  assert.equal((await caller.tool("t3_thread_list", { environmentId, allProjects: true })).total, 2);
}, "auto");

scenario("T3-Mode-Limit lowers an outside client, and needs the feature", async (world) => {
  await startMachine(world);
  const token = await newToken(world, { access: "full-access" });
  const send = (limit, name = "orchestrator_capabilities") =>
    new Doors(world.runtime.origin).send(
      "POST /mcp",
      { ...bearer(token), "T3-Mode-Limit": limit },
      rpc("tools/call", { name }),
    );
  assertHas((await send("auto/plan")).body.result.structuredContent, { runtimeMode: "auto", interactionMode: "plan" });
  assert.equal((await send("auto/plan", "link_end")).body.error.code, -32602);
  for (const malformed of ["auto", "auto/plan/plan", "plan/auto", "/"]) {
    const { status, body } = await send(malformed);
    assert.deepEqual([status, body.error], [400, "invalid_mode_limit"]);
  }
  world.settings({});
  const { status, body } = await send("auto/plan");
  assert.deepEqual([status, body.error], [403, "linked_environments_off"]);
});

pair("an agent asks for a link, and hears the answer as a message", async (laptop, station) => {
  const caller = await Caller.start(laptop);
  const tools = await Tools.at(`${laptop.runtime.origin}/mcp`, caller.token);
  const entry = async () => (await caller.inbox()).find(({ secret }) => secret);
  const vague = { hint: "the big one", clientRequestId: "vague" };
  await tools.call("t3_environment_link", vague);
  await laptop.t3(["deny", (await entry()).id]);
  assert.equal((await tools.call("t3_environment_link", vague)).status, "declined");

  const wish = { url: station.runtime.origin, requestedAccess: "auto", clientRequestId: "one" };
  const asked = await tools.call("t3_environment_link", wish);
  assert.deepEqual([asked.status, await tools.call("t3_environment_link", wish)], ["pending", asked]);
  caller.endTurn();
  await laptop.t3(["restart"]);
  const code = await newCode(station);
  const { id } = await entry();
  await laptop.t3(["answer", id], { input: "WRONGWRONG22", exit: 1 });
  await laptop.t3(["answer", id], { input: `${code}\n` });
  await until("the agent is told", async () =>
    (await caller.said("user")).join().includes(`environmentId ${station.id}`),
  );
  assert.ok(!(await laptop.t3(["thread", "export", caller.id])).stdout.includes(code));

  await caller.wait();
  await caller.send("@@say again @@sleep 600");
  await caller.untilSaid("again");
  assertHas(await tools.call("t3_environment_link", wish), {
    status: "linked",
    environmentId: station.id,
    access: "auto",
  });
  assert.equal((await tools.call("t3_environment_links")).links[0].status, "reachable");
  assertHas(await tools.call("t3_environment_unlink", { environmentId: station.id }), {
    removed: true,
    endedThere: true,
  });
  laptop.settings({});
  await tools.assertBadCall("t3_environment_links", {});
  assert.ok(!(await caller.allTools()).some(({ name }) => /^t3_environment_(un)?link/.test(name)));
  assert.doesNotMatch(JSON.stringify(await caller.tool("t3_tools")), /t3_environment_(un)?link/);
  await caller.refused("t3_tools", { name: "t3_environment_links", arguments: {} }, "invalid_request");
  await tools.client.close();
  assert.deepEqual(await threadsOf(station), []);
});

scenario("preferences are written into settings.json, whose comments stay", async (world) => {
  const text =
    '// mine\n{\n  "defaultThreadEnvMode": "local", // why\n  "limits": {"newWorktreesStartFromOrigin": 1},\n}\n';
  world.settings(text);
  await world.serve();
  const changes = { defaultThreadEnvMode: "worktree", newWorktreesStartFromOrigin: false };
  assertHas(await world.call("t3_environment_preferences_update", changes), changes);
  const expected = text.replace('"local"', '"worktree"').replace("1},", '1},\n  "newWorktreesStartFromOrigin": false,');
  assert.equal(world.read(".t3d/userdata/settings.json"), expected);

  assertHas((await world.call("t3_environment_read")).preferences, changes);
  world.settings("{ broken");
  assert.match((await world.post("t3_environment_preferences_update", changes)).body.message, /^Fix /);
  assert.equal(world.read(".t3d/userdata/settings.json"), "{ broken");
});
