// A paired client with one project, which follows the shell and every thread that it makes.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { Doors } from "../harness/doors.mjs";
import { fetchJson } from "../harness/http.mjs";
import { until } from "../harness/processes.mjs";
import { scenario } from "../harness/scenario.mjs";
import { connectEffectClient } from "./effect_client.mjs";
import { HttpError, Ticket, Token } from "./methods.mjs";
import { ShellMirror, ThreadMirror } from "./mirrors.mjs";
import { decode } from "./notation.mjs";
import { RawSocket } from "./raw_socket.mjs";
import { ShellSnapshot, ThreadSnapshot } from "./records.mjs";

export const origin = { createdBy: "user", creationSource: "web" };
export const modelOf = (instanceId, model = "default") => ({ instanceId, model, options: [] });
export const modes = { modelSelection: modelOf("scripted"), runtimeMode: "full-access", interactionMode: "default" };
export const rejected = { _tag: "OrchestrationV2DispatchCommandError" };

const hasEnded = (run) => ["completed", "interrupted", "failed", "cancelled", "rolled_back"].includes(run?.status);

/** A thread that Effect's client follows, and the commands for it. */
class FollowedThread extends ThreadMirror {
  constructor(app, id) {
    super(id);
    this.app = app;
  }

  get shell() {
    return this.app.shell.state.active.get(this.id);
  }

  /** Returns once the command's events have arrived. */
  async dispatch(type, fields = {}) {
    const result = await this.app.dispatch({ type, threadId: this.id, ...fields });
    await this.app.until(`the events of ${type} arrive`, () => this.cursor >= result.sequence);
    return result;
  }

  /** Gives the message's own run, if it has one. */
  async send(text, dispatchMode = { type: "queue_after_active" }, fields = {}) {
    const message = { ...origin, messageId: randomUUID(), text, attachments: [], dispatchMode, ...fields };
    await this.dispatch("message.dispatch", message);
    return this.runs.find((run) => run.userMessageId === message.messageId);
  }

  /** Gives the statuses of its runs, once all have ended. */
  async finished() {
    await this.app.until("the runs end", () => this.runs.length > 0 && this.runs.every(hasEnded));
    return this.runs.map((run) => run.status);
  }

  /** Gives the pending request and its item, once the shell shows it too. */
  asked() {
    return this.app.until("the agent asks", () => {
      const request = this.state.runtimeRequests.get(this.shell?.pendingRuntimeRequest?.id);
      const item = request?.status === "pending" && this.items().find((each) => each.requestId === request.id);
      return item && { request, item };
    });
  }

  async respond(fields) {
    const { request, item } = await this.asked();
    await this.dispatch("runtime-request.respond", { requestId: request.id, ...fields });
    return item;
  }
}

class App {
  projectId = randomUUID();
  shell = new ShellMirror();
  #mirrors = [];
  #sockets = [];
  #streamFailure;
  #origin;

  constructor(world) {
    this.world = world;
  }

  /** The address stays, but the file that gives it is away while a daemon starts. */
  get origin() {
    return (this.#origin = this.world.runtime?.origin ?? this.#origin);
  }

  // HTTP

  fetch(path, { headers, ...options } = {}) {
    const usual = { authorization: `Bearer ${this.token}`, "x-t3-orchestration-protocol": "2" };
    return fetchJson(this.origin + path, { ...options, headers: headers ?? usual });
  }

  async http(schema, path, options) {
    const { status, body } = await this.fetch(path, options);
    assert.equal(status, 200, `${path} failed: ${JSON.stringify(body)}`);
    return decode(schema, body);
  }

  /** Gives the status and the reason of a refusal. */
  async httpError(path, options) {
    const { status, body } = await this.fetch(path, options);
    return [status, decode(HttpError, body).reason];
  }

  async pair(grant = {}) {
    const { credential } = await this.world.call("auth_pairing_create", grant);
    const { body } = await new Doors(this.world.runtime.origin).exchange(credential);
    this.token = decode(Token, body).access_token;
  }

  // Sockets

  async socketUrl() {
    const { ticket } = await this.http(Ticket, "/api/auth/websocket-ticket", { method: "POST" });
    return `${this.origin.replace("http", "ws")}/ws?orchestrationProtocol=2&wsTicket=${ticket}`;
  }

  async connect() {
    this.client = await connectEffectClient(await this.socketUrl());
  }

  async rawSocket() {
    const socket = await RawSocket.open(await this.socketUrl());
    this.#sockets.push(socket);
    return socket;
  }

  /** Runs `body` with a second client of the same project, which has this grant. */
  async asOther(grant, body) {
    const other = Object.assign(new App(this.world), { projectId: this.projectId });
    try {
      await other.pair(grant);
      await other.connect();
      return await body(other);
    } finally {
      await other.disconnect();
    }
  }

  /** Closes every socket, and forgets what was followed. */
  async disconnect() {
    this.#sockets.splice(0).forEach((socket) => socket.ws.terminate());
    this.#mirrors = [];
    await this.client?.close();
  }

  // Calls

  mutateProject(type, fields) {
    return this.client.call("projects.mutate", { type, commandId: randomUUID(), projectId: this.projectId, ...fields });
  }

  dispatch(command) {
    return this.client.call("orchestration.dispatchCommand", { commandId: randomUUID(), ...command });
  }

  launchPayload(text, fields = {}) {
    const place = { projectId: this.projectId, workspaceStrategy: { type: "root" } };
    const initialMessage = { text, attachments: [] };
    return { commandId: randomUUID(), title: "A task", ...place, ...modes, initialMessage, ...fields };
  }

  /** Gives the result, and follows nothing. */
  launchOnly(text, fields) {
    return this.client.call("orchestration.launchThread", this.launchPayload(text, fields));
  }

  async launch(text, fields) {
    return this.followThread((await this.launchOnly(text, fields)).threadId);
  }

  /** Makes an empty thread, so that every event of its first run is seen. */
  async createThread(fields = {}) {
    const thread = { threadId: randomUUID(), projectId: this.projectId, title: "A task", ...origin, ...modes };
    await this.dispatch({ type: "thread.create", ...thread, branch: null, worktreePath: null, ...fields });
    return this.followThread(thread.threadId);
  }

  // Subscriptions

  /** Like `until`, but fails as soon as a followed stream does. */
  until(what, probe, options) {
    return until(what, () => (this.#streamFailure ? Promise.reject(this.#streamFailure) : probe()), options);
  }

  async follow(mirror) {
    this.#mirrors.push(mirror);
    this.client.stream(mirror.method, mirror.subscription(), (item) => mirror.apply(item)).catch((error) => {
      if (this.#mirrors.includes(mirror)) {
        this.#streamFailure ??= error;
      }
    });
    await this.until("the stream is synchronized", () => mirror.kinds.includes("synchronized"), { pauseMs: 2 });
    return mirror;
  }

  /** Gives a list that grows by the items of a stream. */
  collect(method) {
    const items = [];
    this.client.stream(method, {}, (item) => items.push(item)).catch((error) => (this.#streamFailure ??= error));
    return items;
  }

  followThread(threadId) {
    return this.follow(new FollowedThread(this, threadId));
  }

  /** Requires that the mirror comes to equal a fresh snapshot. */
  async assertCurrent(mirror) {
    const [schema, path] = mirror.id ? [ThreadSnapshot, `threads/${mirror.id}`] : [ShellSnapshot, "shell"];
    let stored;
    const isCurrent = async () => {
      stored = mirror.stateOf(await this.http(schema, `/api/orchestration/${path}`));
      return isDeepStrictEqual(mirror.state, stored);
    };
    await this.until("the mirror is current", isCurrent, { limitMs: 10_000, pauseMs: 100 }).catch((error) => {
      assert.ifError(this.#streamFailure);
      assert.deepEqual(mirror.state, stored ?? assert.ifError(error));
    });
  }

  async assertAllCurrent() {
    for (const mirror of this.#mirrors.filter((each) => !each.state.thread?.deletedAt)) {
      await this.assertCurrent(mirror);
    }
  }
}

/**
 * A test with a daemon and an `App`. At its end, all that was followed must equal a fresh snapshot.
 * `prepare(world)` runs before the daemon starts. The shell is followed unless `followShell` is false.
 */
export function appScenario(name, body, { prepare, followShell = true, ...worldOptions } = {}) {
  return scenario(name, async (world) => {
    await prepare?.(world);
    await world.serve();
    const app = new App(world);
    try {
      await app.pair();
      await app.connect();
      if (followShell) {
        await app.follow(app.shell);
      }
      await app.mutateProject("project.create", { title: "Repo", workspaceRoot: world.repo });
      await body(app, world);
      await app.assertAllCurrent();
    } finally {
      await app.disconnect();
    }
  }, worldOptions);
}
