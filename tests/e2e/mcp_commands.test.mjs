// `t3 mcp`, `t3` in an agent's shell, and the port by which agents reach the daemon.

import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join, relative } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { bearer, Doors } from "./harness/doors.mjs";
import { rpc, startAgent, stayInTurn, Tools } from "./harness/mcp.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

async function overStdio(world, flags, mode, use) {
  const server = { command: world.binary, args: ["mcp", ...flags], env: world.env, cwd: world.repo, stderr: "ignore" };
  const tools = await Tools.over(new StdioClientTransport(server), mode);
  await use(tools).finally(() => tools.client.close());
}

scenario("t3 mcp starts a daemon, runs calls side by side, and outlives a restart and a kill", async (world) => {
  await overStdio(world, [], "auto", async (tools) => {
    const held = gate(world);
    const launch = { projectPath: world.repo, modelSelection: { instanceId: "scripted" }, runtimeMode: "full-access" };
    const { threadId } = await tools.call("t3_thread_launch", { ...launch, message: held.directive });
    const waiting = tools.call("t3_thread_wait", { threadId, timeoutMs: 45_000 });
    await held.reached();
    assert.equal((await tools.call("t3_project_list")).projects.length, 1);
    await world.t3(["restart"]);
    await tools.call("t3_project_list");
    await world.killDaemon();
    held.open();
    assertHas(await waiting, { status: "completed" });
  });
  await overStdio(world, ["--read-only"], "legacy", async (tools) => {
    await tools.call("t3_project_list");
    await tools.assertFails("t3_project_create", { title: "P" }, "capability_denied");
  });
  const { stdout } = await world.t3(["mcp"], { input: `{\n\n${JSON.stringify(rpc("ping"))}` });
  assert.deepEqual(stdout.trim().split("\n").map((line) => JSON.parse(line).error?.code), [-32700, undefined]);
});

scenario("in an agent's shell t3 has the thread's credential, and needs no other file", async (world) => {
  await world.serve();
  const { thread, env: own } = await startAgent(world);
  // All that a sandbox shows of the data directory.
  const visible = world.path("visible");
  const tokenFile = join(visible, relative(world.base, own.T3_MCP_TOKEN_FILE));
  mkdirSync(dirname(tokenFile), { recursive: true });
  cpSync(own.T3_MCP_TOKEN_FILE, tokenFile);
  const env = { ...own, T3CODE_HOME: visible, T3_MCP_TOKEN_FILE: tokenFile };

  const start = ["thread", "start", ".", "@@write a.txt hi @@say one", "--wait"];
  const { threadId, reply } = await world.json(start, { env });
  assert.equal(reply, "one");
  assertHas(await world.call("thread_status", { threadId }), { createdBy: "agent" });
  await world.json(["thread", "send", threadId, "@@say two"], { env });
  assertHas(await world.json(["thread", "wait", threadId], { env }), { reply: "two" });
  assert.equal((await world.json(["thread", "list"], { env })).length, 2);
  assert.match((await world.t3(["thread", "show", threadId], { env })).stdout, /two/);
  assert.match((await world.t3(["thread", "diff", threadId], { env })).stdout, /a\.txt/);
  const call = (tool, input, exit) => world.json(["acp-mcp-call", tool, "-"], { env, input, exit });
  assertHas(await call("t3_thread_list", "{}"), { currentThreadId: thread.id });
  assertHas(await call("t3_tools", '{"name":"t3_queue","arguments":{"action":"list"}}'), { items: [] });
  assertHas(await call("task_status", '{"taskId":"x"}', 1), { code: "task_not_found" });
  await assertRefused(world, ["acp-mcp-call", "inbox_list"], /no tool/, { env });
  assert.deepEqual(entriesOf(visible), ["runtime"]);

  for (const command of ["approve x", "deny x", "inbox", "pair", "auth session issue", "stop", "restart", "serve"]) {
    await assertRefused(world, command.split(" "), /Only a person/, { env: own });
  }
  assertHas(await world.json(["status", "--base-dir", world.path("other")], { env: own }), { running: false });
  await world.t3(["stop", "--keep-agents"]);
  for (const command of ["project list", "thread start . hi", "stop"]) {
    await world.t3(command.split(" "), { env: own, exit: 1 });
  }
  assert.equal(world.runtime, null);
  await world.serve();
});

function tlsFlags(world) {
  const both = world.path("both.pem");
  world.write("both.pem", world.exec("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
    "-nodes", "-subj", "/CN=box.test", "-keyout", "-"));
  return ["--tls-cert", both, "--tls-key", both];
}

for (const [name, flagsFor] of [["TLS", tlsFlags], ["another address", () => ["--host", "127.0.0.2"]]]) {
  scenario(`with ${name} agents have a plain port of their own, across restarts`, async (world) => {
    await world.serve(flagsFor(world));
    await Thread.start(world, `@@shell echo "$T3_MCP_URL $(cat "$T3_MCP_TOKEN_FILE")" > ~/door ${stayInTurn}`);
    const [url, token] = (await until("the agent tells", () => world.read("door"))).trim().split(" ");
    assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
    await world.t3(["restart"]);
    await (await Tools.at(url, token)).call("t3_thread_read");
    const doors = new Doors(new URL(url).origin);
    assertHas(await doors.send("POST /mcp", bearer(world.token), rpc("ping")), { status: 403 });
    await world.killDaemon();
    await world.serve();
    assertHas(await doors.send("POST /mcp", bearer(token), rpc("ping")), { status: 200 });
  });
}

scenario("a daemon does not start quietly without the port that live agents use", async (world) => {
  await world.serve();
  const { port } = world.runtime;
  await startAgent(world);
  await world.killDaemon();
  await once(createServer().unref().listen(port, "127.0.0.1"), "listening");
  const refused = await world.t3(["serve"], { exit: 1 });
  assert.match(refused.stderr, new RegExp(`Port ${port}, by which running agents reach their tools, is taken`));
  await world.serve(["--port", "0"]);
  assert.match(world.logs(), /running agents cannot reach their tools/);
});
