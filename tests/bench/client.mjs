// As little of a WebSocket client as the benchmarks need, so that its own cost hides nothing.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import WebSocket from "ws";

export async function openSocket(url, headers) {
  const socket = new WebSocket(url, { headers, maxPayload: 0, skipUTF8Validation: true });
  await once(socket, "open");
  return socket.on("error", () => {});
}

export class Client {
  #handlers = new Map();
  #lastId = 0;

  static async open(world) {
    const client = new Client();
    const url = `${world.runtime.origin}/ws?orchestrationProtocol=2`;
    client.socket = await openSocket(url, { authorization: `Bearer ${world.token}` });
    client.socket.on("message", (data) => client.#receive(JSON.parse(data)));
    return client;
  }

  #receive({ _tag, requestId, values, exit }) {
    const handle = this.#handlers.get(requestId);
    if (_tag === "Chunk") {
      this.socket.send(JSON.stringify({ _tag: "Ack", requestId }));
      values.forEach(handle);
    } else {
      assert.equal(exit._tag, "Success", JSON.stringify(exit.cause));
      this.#handlers.delete(requestId);
      handle(exit.value);
    }
  }

  request(tag, payload, handle) {
    this.#handlers.set(++this.#lastId, handle);
    this.socket.send(JSON.stringify({ _tag: "Request", id: this.#lastId, tag, payload, headers: [] }));
  }

  call(tag, payload) {
    return new Promise((resolve) => this.request(tag, payload, resolve));
  }

  dispatch(command) {
    return this.call("orchestration.dispatchCommand", { commandId: randomUUID(), ...command });
  }

  async createThread(projectId, instanceId = "scripted") {
    const threadId = randomUUID();
    await this.dispatch({
      type: "thread.create", threadId, projectId, title: `Fix the test of ${threadId.slice(0, 8)}`,
      modelSelection: { instanceId, model: "default" }, runtimeMode: "auto-accept-edits", interactionMode: "default",
      createdBy: "user", creationSource: "web", branch: null, worktreePath: null,
    });
    return threadId;
  }

  createThreads(projectId, count, inFlight) {
    let left = count;
    return Promise.all(Array.from({ length: inFlight }, async () => {
      while (left-- > 0) {
        await this.createThread(projectId);
      }
    }));
  }

  /** Follows a thread's deltas. Gives a function that has a turn, shows `onText` its text, and gives all of that. */
  async follow(threadId) {
    let turn;
    const hear = (offset, text) => {
      const news = text.slice(turn.length - offset);
      turn.length += news.length;
      turn.parts.push(news);
      turn.onText(news);
    };
    await new Promise((resolve) =>
      this.request("orchestration.subscribeThread", { threadId, t3dDeltas: true }, ({ kind, offset, text, event }) => {
        if (!turn) {
          resolve();
        } else if (kind === "delta") {
          hear(offset, text);
        } else if (event?.type === "turn-item.updated" && event.payload.type === "assistant_message") {
          hear(0, event.payload.text);
        } else if (event?.type === "run.updated" && event.payload.completedAt) {
          assert.equal(event.payload.status, "completed");
          turn.end(turn.parts.join(""));
          turn = undefined;
        }
      }));
    return (message, onText = () => {}) =>
      new Promise((end) => {
        turn = { length: 0, parts: [], onText, end };
        this.call("t3d.t3_thread_send", { threadId, message });
      });
  }
}

/** Starts the daemon, with a project in `folder`. */
export async function serveProject(world, folder = world.repo) {
  const daemon = await world.serve();
  const { id: projectId } = await world.call("t3_project_create", { workspaceRoot: folder });
  return { daemon, projectId, client: await Client.open(world) };
}
