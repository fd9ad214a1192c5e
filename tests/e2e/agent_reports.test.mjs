// What Claude Code and Codex report besides replies: tokens, hooks, MCP servers and commands.

import assert from "node:assert/strict";
import { nested } from "./conformance/stage.mjs";
import { kill, until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const asUser = { ordinaryUser: true };
const claude = ["--provider", "claudeAgent"];
const codex = ["--provider", "codex"];

const subagents = {
  claude: (prompt) => `@@tool Agent ${nested({ description: "Look", prompt })}`,
  codex: (message) => `@@tool collaboration.spawn_agent ${nested({ task_name: "look", fork_turns: "none", message })}`,
};

// Codex tells of a request only once its calls have returned, so its turn goes on with retries that use nothing.
const unawaited = (cmd) => `text(await tools.exec_command(${JSON.stringify({ cmd, yield_time_ms: 250 })}))`;
const lastingCommands = {
  claude: (command) => `@@shell ${command}`,
  codex: (command) => `@@tool exec ${nested(unawaited(command))} @@error 500`,
};

const sumOf = (pairs) => pairs.reduce(([a, b], [input, output]) => [a + input, b + output], [0, 0]);
const tokensOf = (usage) => [usage?.inputTokens ?? 0, usage?.outputTokens ?? 0];
const textsOf = async (thread, wanted) =>
  (await thread.read()).items.filter(({ type }) => type === wanted).map(({ text }) => text);

for (const [cli, flags] of [["claude", claude], ["codex", codex]]) {
  scenario(`${cli}: tokens are all that the model served, with subagents, failures and stops`, async (world) => {
    await world.useModel(cli);
    world.settings({ sandbox: { write: [world.folder("gates")] } });
    const subagent = subagents[cli]("@@usage 7000 70 @@sleep 0.5 @@shell true @@usage 9000 90 @@say Inner.");
    const thread = await Thread.start(world, `@@usage 1000 11 ${subagent} @@say Outer.`, flags);
    await thread.wait();
    await thread.send("@@usage 2000 22 @@shell true @@error 400");
    await thread.wait(1);
    for (const name of ["stop", "kill"]) {
      const hold = gate(world, `gates/${name}`);
      await thread.send(`@@usage 3000 33 ${lastingCommands[cli](hold.command)}`);
      await hold.reached();
      const isCounted = (run) => run.status === "running" && run.usage?.outputTokens === 33;
      await until("the request is counted", async () => (await thread.read()).recentRuns.some(isCounted));
      await (name === "stop" ? thread.stop() : kill(await thread.agentPid()));
      await thread.wait(1);
    }

    const requests = (await world.modelRequests()).filter(({ status, scripted }) => status === 200 && scripted);
    const served = sumOf(requests.map(({ usage }) => usage));
    assert.ok(served[0] >= 25_000, "The subagent has worked.");
    const { recentRuns } = await thread.read();
    assert.deepEqual(sumOf(recentRuns.map(({ usage }) => tokensOf(usage))), served);
    const total = (await world.json(["usage"])).providers.find((each) => each.providerInstanceId === flags[1]);
    assert.deepEqual([total.runs, ...tokensOf(total.usage)], [recentRuns.length, ...served]);
  }, asUser);
}

scenario("claude: /compact and /clear complete, and a cleared conversation stays so", async (world) => {
  await world.useModel("claude");
  const thread = await Thread.start(world, "Mind the medlar.", claude);
  await thread.wait();
  await thread.ask("/compact");
  assert.match(`${await textsOf(thread, "system_notice")}`, /compacted/);
  await thread.ask("Mind the guava.");
  await thread.ask("/clear");
  await thread.stop();
  assert.equal(await thread.ask("@@seen guava"), "UNSEEN");
  assert.match((await world.t3(["thread", "show", thread.id])).stdout, / claudeAgent\/claude-/);
}, asUser);

scenario("claude: a message that a hook blocks fails with the hook's reason", async (world) => {
  await world.useModel("claude");
  const command = "if grep -q medlar; then echo No fruit here. >&2; exit 2; fi";
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] };
  world.write(".claude/settings.json", JSON.stringify({ hooks }));
  const thread = await Thread.start(world, "Mind the medlar.", claude);
  const { failure } = await thread.wait(1);
  assert.equal(failure.code, "prompt_blocked");
  assert.match(failure.message, /No fruit here/);
  assert.equal(await thread.ask("@@say On."), "On.");
  assert.deepEqual((await thread.show()).messages.map(({ status }) => status), ["failed", "completed", "completed"]);
}, asUser);

/** An MCP server whose tool `ask` has the user fill in a form, and gives back the answer. */
const askingServer = `
import { createInterface } from "node:readline";
const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
const requestedSchema = { type: "object", properties: { age: { type: "integer" } }, required: ["age"] };
let call;
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params, result } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "asker", version: "1" };
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  } else if (method === "tools/list") {
    send({ id, result: { tools: [{ name: "ask", description: "Asks", inputSchema: { type: "object" } }] } });
  } else if (method === "tools/call") {
    call = id;
    send({ id: "form", method: "elicitation/create", params: { message: "How old?", requestedSchema } });
  } else if (id === "form") {
    send({ id: call, result: { content: [{ type: "text", text: JSON.stringify(result) }] } });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "No such method" } });
  }
}`;

scenario("claude: an MCP server's form is asked of the person", async (world) => {
  await world.useModel("claude");
  const asker = { command: "node", args: [world.write("asker.mjs", askingServer)], alwaysLoad: true };
  const launchArgs = `--mcp-config ${world.write("mcp.json", JSON.stringify({ mcpServers: { asker } }))}`;
  world.settings({ providerInstances: { claudeAgent: { driver: "claudeAgent", config: { launchArgs } } } });
  const thread = await Thread.start(world, "@@mcp asker ask {} @@echo", claude);
  const { id } = await thread.request("question");
  await world.t3(["answer", id, "7"]);
  assertHas(JSON.parse((await thread.wait()).reply), { action: "accept", content: { age: 7 } });
}, asUser);

scenario("codex: a failed MCP server gives a notice, and a command's output shows as it comes", async (world) => {
  await world.useModel("codex");
  world.write(".codex/config.toml", `${world.read(".codex/config.toml")}\n[mcp_servers.broken]\ncommand = "false"\n`);
  const hold = gate(world);
  const thread = await Thread.start(world, `@@shell sleep 0.3; expr 6000 + 42; ${hold.command}; exit 3`, codex);
  await until("the output shows", async () => `${await textsOf(thread, "command_execution")}`.includes("6042"));
  hold.open();
  const { stdout, stderr } = await world.t3(["thread", "watch", thread.id]);
  assert.match(stdout + stderr, /^\[exit 3\] /m);
  assert.equal((await textsOf(thread, "system_notice")).filter((text) => text.includes("MCP server broken")).length, 1);

  await thread.send("@@say Other.", "--provider", "scripted", "--wait");
  assert.match((await world.t3(["thread", "show", thread.id])).stdout, /\[assistant, now scripted\S+ after codex\/gpt/);
}, asUser);
