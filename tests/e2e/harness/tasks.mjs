// Delegation, from the side of the thread that delegates.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { fetchJson } from "./http.mjs";
import { environmentOf, until } from "./processes.mjs";
import { gate, scripted, Thread } from "./threads.mjs";

/** A directive that calls a tool. Directives inside its arguments are for whoever gets them. */
export const mcp = (tool, args) => `@@mcp t3-code ${tool} ${JSON.stringify(args).replaceAll("@", "\\u0040")}`;

/** The same for one that is not listed to a thread, and that a real agent therefore cannot call by itself. */
export const viaFinder = (name, args) => mcp("t3_tools", { name, arguments: args });

export const delegating = (task, args = {}) => mcp("delegate_task", { task, ...args });

export const inMode = (mode) => ["--provider", "scripted", "--runtime-mode", mode];

/** The messages that told a thread of its tasks. */
export async function wakesOf(thread) {
  return (await thread.said("user")).filter((text) => text.includes("task_status gives"));
}

/** The ids of the tasks whose results a thread was told, with repeats. */
export async function resultsToldTo(thread) {
  const text = (await wakesOf(thread)).join("\n");
  return [...text.matchAll(/^Task (\S+) \(.*\): \w+\./gm)].map(([, id]) => id).sort();
}

export const tasksOf = async (thread) => (await thread.world.call("thread_tree", { threadId: thread.id })).tasks;

export const flatten = (tasks) => tasks.flatMap((task) => [task, ...flatten(task.tasks)]);

/** Waits for a task's end without reading it as its parent, which would take the wake away. */
export function untilEnded(parent, { taskId }) {
  const hasEnded = (task) => task.taskId === taskId && task.workState === "result_available";
  return until("the task ends", async () => flatten(await tasksOf(parent)).find(hasEnded));
}

/** A thread in mid-turn, in whose name the test calls tools. */
export class Caller extends Thread {
  /** Its turn lasts until `endTurn`. In a mode that forbids the shell, pass `holding: "@@sleep 600"`. */
  static async start(world, { flags = scripted, holding, then = "" } = {}) {
    const hold = gate(world, randomUUID());
    const thread = await Thread.start(world, `@@say Holding. ${holding ?? hold.directive} ${then}`, flags);
    return Object.assign(await Caller.of(world, thread.id), { endTurn: hold.open });
  }

  /** For a thread whose script says "Holding." and then waits. */
  static async of(world, id) {
    const caller = new Caller(world, id);
    await caller.untilSaid("Holding.");
    const variable = environmentOf(await caller.agentPid()).find((entry) => entry.startsWith("T3_MCP_TOKEN_FILE="));
    caller.token = readFileSync(variable.slice(variable.indexOf("=") + 1), "utf8").trim();
    return caller;
  }

  /** What `fetchJson` or `fetch` takes to make a request. */
  requestFor(method, params, query = "") {
    const headers = {
      authorization: `Bearer ${this.token}`,
      accept: "application/json, text/event-stream",
      "content-type": "application/json",
      "mcp-protocol-version": "2025-06-18",
    };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    return [`${this.world.runtime.origin}/mcp${query}`, { method: "POST", headers, body }];
  }

  async rpc(method, params) {
    const { status, body } = await fetchJson(...this.requestFor(method, params));
    assert.equal(status, 200, JSON.stringify(body));
    return body;
  }

  async allTools() {
    return (await fetchJson(...this.requestFor("tools/list", {}, "?tools=all"))).body.result.tools;
  }

  async tool(name, args = {}) {
    const answer = await this.rpc("tools/call", { name, arguments: args });
    assert.ok(answer.result && !answer.result.isError, `${name} failed: ${JSON.stringify(answer)}`);
    return answer.result.structuredContent;
  }

  /** Requires that the tool fails with this code, and gives the message. */
  async refused(name, args, code) {
    const answer = await this.rpc("tools/call", { name, arguments: args });
    assert.ok(answer.result?.isError, `Expected ${code} from ${name}: ${JSON.stringify(answer)}`);
    const failure = JSON.parse(answer.result.content[0].text);
    assert.equal(failure.code, code, failure.message);
    return failure.message;
  }

  delegate(task, args = {}) {
    return this.tool("delegate_task", { task, ...args });
  }

  /** Delegates, and gives what the wait returns. */
  result(task, args = {}) {
    return this.delegate(task, { mode: "wait", timeoutMs: 45_000, ...args });
  }

  status({ taskId }) {
    return this.tool("task_status", { taskId });
  }

  async ended(task) {
    await untilEnded(this, task);
    return this.status(task);
  }

  child({ childThreadId }) {
    return new Thread(this.world, childThreadId);
  }

  /** Ends its turn, and waits for all that follows. */
  finish(exit = 0) {
    this.endTurn();
    return this.wait(exit);
  }
}
