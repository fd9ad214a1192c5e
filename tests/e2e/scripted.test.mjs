import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { agentSuite } from "./agent_suite.mjs";

/** Has one turn with `t3 agent`, as another ACP client would. */
async function converse(world, text) {
  const agent = spawn(world.binary, ["agent"], { env: world.env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: agent.stdout })[Symbol.asyncIterator]();
  const call = async (method, params) => {
    agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`);
    for (;;) {
      const frame = JSON.parse((await lines.next()).value);
      if (frame.id === method) {
        return frame.result;
      }
    }
  };
  await call("initialize", { protocolVersion: 1 });
  const { sessionId } = await call("session/new", { cwd: world.repo, mcpServers: [] });
  await call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  agent.stdin.end();
  await once(agent, "close");
  return JSON.stringify({ sessionId });
}

agentSuite({
  name: "Scripted agent",
  provider: "scripted",
  lacks: {
    "home-folder": "It has no configuration.",
    "own-program": "It is part of `t3`, has no terminal interface, and is used only when named.",
    "sign-in": "It needs no account.",
    steer: "ACP has no message that joins a turn.",
    titles: "It has no model to write one.",
    "whole-turn-tokens": "It makes no model requests; a directive sets its counts.",
  },
  model: "scripted-large",
  effort: "effort",
  converse,
  subagent: (directive) => `@@subagent ${directive.replace("@@shell", "$").replace("@@say ", "")}`,
  backgroundJob: (_, seconds) => `@@background ${seconds} Job done.`,
  transcripts: { usual: ".local/state/t3-scripted-agent" },
});
