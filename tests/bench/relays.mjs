// The three programs that pass an ACP agent's text to a client. Each gives the processes to be measured, and `turn`,
// as Client.follow does.

import { get, request } from "node:http";
import { createInterface } from "node:readline";
import { text as bodyOf } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { kill, parentOf, until } from "../e2e/harness/processes.mjs";
import { Thread } from "../e2e/harness/threads.mjs";
import { openSocket, serveProject } from "./client.mjs";

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

export const peerProgram = beside("node_modules/@sandbox-agent/cli-linux-x64/bin/sandbox-agent");
export const textAgent = [process.execPath, beside("text_agent.mjs")];

const peerOrigin = "http://127.0.0.1:2468";

/** Gives the body of the answer, or nothing if there is no server. */
export function ask(url, { body, headers } = {}) {
  return new Promise((resolve) => {
    const options = { method: body ? "POST" : "GET", headers: { "content-type": "application/json", ...headers } };
    request(url, { ...options, agent: false }, (response) => resolve(bodyOf(response)))
      .on("error", () => resolve())
      .end(body && JSON.stringify(body));
  });
}

export const launchPeer = (world) =>
  world.spawn([peerProgram, "server", "--no-token", "--no-telemetry", "--host", "127.0.0.1", "--port", "2468"], {
    env: { SANDBOX_AGENT_REQUIRE_PREINSTALL: "1" },
  });

export const peerAnswers = () => ask(`${peerOrigin}/v1/health`);

/** Starts `floor`, and gives it with a socket to it. */
export async function launchFloor(world, ...args) {
  const floor = world.spawn([process.env.T3_FLOOR, ...args]);
  const port = await until("the floor listens", () => floor.stdout.match(/^(\d+)\n/)?.[1]);
  return { floor, socket: await openSocket(`ws://127.0.0.1:${port}`) };
}

/** `listen` and `send` carry JSON-RPC frames. */
async function speakAcp(world, send, listen) {
  let [lastId, onFrame] = [0];
  const call = (method, params, onUpdate) =>
    new Promise((resolve) => {
      const id = ++lastId;
      onFrame = (frame) => (frame.id === id ? resolve(frame.result) : onUpdate?.(frame.params?.update));
      send({ jsonrpc: "2.0", id, method, params }, resolve);
    });
  const started = call("initialize", { protocolVersion: 1, clientCapabilities: {} });
  await listen((line) => onFrame(JSON.parse(line)), started);
  await started;
  const { sessionId } = await call("session/new", { cwd: world.repo, mcpServers: [] });
  return async (message, onText = () => {}) => {
    const parts = [];
    await call("session/prompt", { sessionId, prompt: [{ type: "text", text: message }] }, (update) => {
      if (update?.sessionUpdate === "agent_message_chunk") {
        parts.push(update.content.text);
        onText(update.content.text);
      }
    });
    return parts.join("");
  };
}

export async function throughPeer(world, agent) {
  const folder = ".local/share/sandbox-agent/bin";
  world.write(`${folder}/agent_processes/codex-acp`, `#!/bin/sh\nexec '${agent.join("' '")}'\n`, 0o755);
  world.write(`${folder}/codex`, "#!/bin/sh\n", 0o755);
  const { pid } = launchPeer(world);
  await until("the peer answers", peerAnswers);
  const url = `${peerOrigin}/v1/acp/bench`;
  // A prompt's answer may overtake its deltas, so that one is taken from the stream.
  const send = async (body, resolve) => {
    const answer = await ask(`${url}?agent=codex`, { body });
    if (body.method !== "session/prompt") {
      resolve(JSON.parse(answer).result);
    }
  };
  const listen = async (onLine, started) => {
    await started;
    const input = await new Promise((resolve) => get(url, { headers: { accept: "text/event-stream" } }, resolve));
    createInterface({ input })
      .on("error", () => {})
      .on("line", (line) => line.startsWith("data:") && onLine(line.slice(5)));
  };
  return { pids: [pid], turn: await speakAcp(world, send, listen), close: () => kill(pid) };
}

export async function throughFloor(world, agent) {
  const { floor, socket } = await launchFloor(world, "relay", ...agent);
  const listen = (onLine) => socket.on("message", (data) => `${data}`.trimEnd().split("\n").forEach(onLine));
  const turn = await speakAcp(world, (frame) => socket.send(`${JSON.stringify(frame)}\n`), listen);
  return { pids: [floor.pid], turn, close: () => kill(floor.pid) };
}

export async function throughT3(world, agent) {
  world.settings({ providerInstances: { measured: { driver: "acp", config: { command: agent } } } });
  const { daemon, client, projectId } = await serveProject(world);
  const thread = new Thread(world, await client.createThread(projectId, "measured"));
  const turn = await client.follow(thread.id);
  await turn("@@stream 1");
  return { pids: [daemon.pid, parentOf(await thread.agentPid())], turn, thread, close: () => world.t3(["stop"]) };
}
