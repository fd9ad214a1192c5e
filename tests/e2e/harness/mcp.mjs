// /mcp as the official SDK's client meets it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { bearer } from "./doors.mjs";
import { environmentOf } from "./processes.mjs";
import { scripted, Thread } from "./threads.mjs";

/** The client checks what a schema declares; this requires that it declares everything. */
function assertDeclared(schema, value, path) {
  if (Array.isArray(value) && schema.items) {
    value.forEach((element) => assertDeclared(schema.items, element, `${path}[]`));
  } else if (value !== null && schema.properties) {
    for (const [name, member] of Object.entries(value)) {
      assert.ok(name in schema.properties, `${path}.${name} is not declared.`);
      assertDeclared(schema.properties[name], member, `${path}.${name}`);
    }
  }
}

export class Tools {
  /** The names of the tools that have succeeded. */
  called = new Set();

  /** `mode` is "legacy" for the handshake, or "auto" for the newest version. */
  static async over(transport, mode = "auto") {
    const tools = new Tools();
    tools.client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
    await tools.client.connect(transport);
    tools.listed = Object.fromEntries((await tools.client.listTools()).tools.map((tool) => [tool.name, tool]));
    return tools;
  }

  /** With every tool listed, also to a thread. */
  static at(url, token, mode) {
    const whole = new URL(url);
    whole.searchParams.set("tools", "all");
    return Tools.asGiven(whole, token, mode);
  }

  static asGiven(url, token, mode) {
    const requestInit = { headers: bearer(token) };
    return Tools.over(new StreamableHTTPClientTransport(new URL(url), { requestInit }), mode);
  }

  /** Requires success, with a result that fits the tool's schema and is repeated as text. */
  async call(name, args = {}, options = {}) {
    const toolDefinition = this.listed[name];
    const result = await this.client.callTool({ name, arguments: args }, { toolDefinition, ...options });
    assert.ok(!result.isError, `${name} failed: ${result.content[0].text}`);
    assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
    assertDeclared(toolDefinition?.outputSchema ?? {}, result.structuredContent, name);
    this.called.add(name);
    return result.structuredContent;
  }

  async assertFails(name, args, code, tag = "OrchestratorMcpFailure") {
    const { isError, content } = await this.client.callTool({ name, arguments: args });
    const failure = JSON.parse(content[0].text);
    assert.deepEqual([isError, failure._tag, failure.code], [true, tag, code], `${name}: ${content[0].text}`);
    assert.ok(failure.message);
  }

  assertBadCall(name, args) {
    return assert.rejects(this.client.callTool({ name, arguments: args }), { code: -32602 });
  }
}

/** The agent of a thread that is in a turn: its variables, and its credential. */
export async function agentOf(thread) {
  await thread.untilSaid("ready");
  const variables = environmentOf(await thread.agentPid()).map((line) => line.split(/=(.*)/, 2));
  const env = Object.fromEntries(variables.filter(([name]) => name.startsWith("T3")));
  return { thread, env, url: env.T3_MCP_URL, token: readFileSync(env.T3_MCP_TOKEN_FILE, "utf8") };
}

export const stayInTurn = "@@say ready @@sleep 600";

export const startAgent = async (world, flags = scripted) => agentOf(await Thread.start(world, stayInTurn, flags));

export const rpc = (method, params, id = 1) => ({ jsonrpc: "2.0", id, method, params });
