// An ACP agent whose behaviour is a few lines of a test.

import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

/**
 * Makes the instance `fake`, and gives the flags that select it. `behave(agent)` gives handlers by method,
 * which replace the usual ones. It runs in the agent's process, so it can use nothing from around it.
 */
export function fakeAgent(world, behave, settings = {}) {
  const program = `import { serve } from ${JSON.stringify(import.meta.url)};\nserve(${behave});\n`;
  const file = world.write("fake.mjs", program);
  const providerInstances = { fake: { driver: "acp", config: { command: ["node", file] } } };
  // With no sandbox, since it notes its frames in the home folder.
  world.settings({ defaultRuntimeMode: "auto-accept-edits", providerInstances, ...settings });
  return ["--provider", "fake"];
}

/** The frames that its processes have read, each with the reader's `pid`. */
export const framesOf = (world) =>
  world.read("frames.jsonl").split("\n").filter(Boolean).map((line) => JSON.parse(line));

class Agent {
  sessionId = `session-${process.pid}`;
  answers = new Map();
  /** Added to every frame, and to its parameters or result. */
  extra = {};

  send({ params, result, ...frame }) {
    const widen = (value) => value && { ...this.extra, ...value };
    const whole = { jsonrpc: "2.0", ...this.extra, ...frame, params: widen(params), result: widen(result) };
    process.stdout.write(`${JSON.stringify(whole)}\n`);
  }

  update(update, sessionId = this.sessionId) {
    this.send({ method: "session/update", params: { sessionId, update: { ...this.extra, ...update } } });
  }

  /** Says this, and gives the result that ends a turn. */
  say(text) {
    this.update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
    return { stopReason: "end_turn" };
  }

  /** Gives the whole frame of the answer. */
  request(method, params) {
    const id = `request-${this.answers.size}`;
    this.send({ id, method, params: { sessionId: this.sessionId, ...params } });
    return new Promise((resolve) => this.answers.set(id, resolve));
  }

  /** Offers options of these kinds, and gives the kind that was chosen, or "cancelled". */
  async permission(toolCall, kinds = ["allow_once", "reject_once"], params = {}) {
    const options = kinds.map((kind) => ({ optionId: kind, kind, name: kind }));
    const call = { toolCallId: `call-${this.answers.size}`, ...toolCall };
    const { result } = await this.request("session/request_permission", { toolCall: call, options, ...params });
    return result.outcome.optionId ?? result.outcome.outcome;
  }
}

export function serve(behave) {
  const agent = new Agent();
  const handlers = {
    initialize: () => ({ protocolVersion: 1, agentCapabilities: { sessionCapabilities: { resume: {} } } }),
    "session/new": () => ({ sessionId: agent.sessionId }),
    "session/resume": ({ sessionId }) => {
      agent.sessionId = sessionId;
      return {};
    },
    "session/prompt": () => agent.say("OK"),
    ...behave(agent),
  };
  agent.input = createInterface({ input: process.stdin }).on("line", async (line) => {
    const frame = JSON.parse(line);
    appendFileSync(`${process.env.HOME}/frames.jsonl`, `${JSON.stringify({ pid: process.pid, ...frame })}\n`);
    if (!frame.method) {
      agent.answers.get(frame.id)?.(frame);
    } else if (frame.id !== undefined) {
      const unknown = () => ({ error: { code: -32601, message: "Method not found" } });
      const result = await (handlers[frame.method] ?? unknown)(frame.params);
      agent.send({ id: frame.id, ...(result.error ? result : { result }) });
    }
  });
}
