// The daemon's doors as a stranger meets them: bare requests and sockets, with only the headers that a test gives.

import assert from "node:assert/strict";
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import WebSocket from "ws";
import { until } from "./processes.mjs";

export const READ = "orchestration:read";
export const OPERATE = "orchestration:operate";
/** What a pairing code grants by default. */
export const PAIRED = [
  READ, OPERATE, "terminal:operate", "settings:write", "source-control:write", "filesystem:read", "filesystem:write",
];

export const bearer = (token) => ({ authorization: `Bearer ${token}` });

async function readResponse(response) {
  const text = Buffer.concat(await response.toArray()).toString();
  const isJson = response.headers["content-type"] === "application/json";
  return { status: response.statusCode, headers: response.headers, text, body: isJson ? JSON.parse(text) : null };
}

/** A socket that keeps every frame, and acknowledges every chunk. */
class Socket {
  frames = [];
  #socket;
  #requests = 0;

  constructor(socket) {
    this.#socket = socket;
    /** Resolves to the close code. */
    this.closed = new Promise((resolve) => socket.on("close", resolve));
    socket.on("message", (data) => {
      const frame = JSON.parse(data);
      this.frames.push(frame);
      if (frame._tag === "Chunk") {
        socket.send(JSON.stringify({ _tag: "Ack", requestId: frame.requestId }));
      }
    });
  }

  /** Gives the request's first frame. A stream stays open. */
  request(tag, payload = {}) {
    const id = this.#requests++;
    this.#socket.send(JSON.stringify({ _tag: "Request", id, tag, payload, headers: [] }));
    return until(`${tag} is answered`, () => this.frames.find((frame) => frame.requestId === id), { pauseMs: 1 });
  }

  async assertServed() {
    assert.equal((await this.request("server.probe")).exit._tag, "Success");
  }
}

export class Doors {
  /** `options` are those of Node's HTTP client, such as `ca` or `localAddress`. */
  constructor(origin, options = {}) {
    this.origin = origin;
    this.options = { agent: false, ...options };
  }

  /** Starts the world's daemon. */
  static async serve(world, args) {
    await world.serve(args);
    return new Doors(world.runtime.origin);
  }

  /** `route` is like "GET /healthz". Gives `{status, headers, text, body}`. */
  async send(route, headers = {}, body = undefined) {
    const [method, path] = route.split(" ");
    const client = this.origin.startsWith("https:") ? https : http;
    const request = client.request(this.origin + path, { method, headers, ...this.options });
    request.end(typeof body === "object" ? JSON.stringify(body) : body);
    return readResponse((await once(request, "response"))[0]);
  }

  /** Gives `{status: 101, socket}`, or the response that refused it. */
  connect(headers = {}, ticket = undefined) {
    const query = new URLSearchParams({ orchestrationProtocol: 2, ...(ticket !== undefined && { wsTicket: ticket }) });
    const raw = new WebSocket(`${this.origin.replace("http", "ws")}/ws?${query}`, { headers, ...this.options });
    const socket = new Socket(raw);
    return new Promise((resolve, reject) => {
      raw.on("open", () => resolve({ status: 101, socket })).on("error", reject);
      raw.on("unexpected-response", (_, response) => resolve(readResponse(response)));
    });
  }

  /** The same, and requires that it opens. */
  async socket(headers, ticket) {
    const { status, text, socket } = await this.connect(headers, ticket);
    assert.equal(status, 101, text);
    return socket;
  }

  /** Trades a pairing code for a token. */
  exchange(code, fields = {}, headers = {}) {
    const form = new URLSearchParams({
      grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
      subject_token: code,
      subject_token_type: "urn:t3:params:oauth:token-type:environment-bootstrap",
      requested_token_type: "urn:ietf:params:oauth:token-type:access_token",
      ...fields,
    });
    const type = { "content-type": "application/x-www-form-urlencoded" };
    return this.send("POST /oauth/token", { ...type, ...headers }, form.toString());
  }

  /** Trades a pairing code for a cookie, and gives the header that sends it back. */
  async cookie(code) {
    const { status, text, headers } = await this.send("POST /api/auth/browser-session", {}, { credential: code });
    assert.equal(status, 200, text);
    return { cookie: headers["set-cookie"][0].split(";")[0] };
  }

  async ticket(headers, suffix = "") {
    const { status, text, body } = await this.send(`POST /api/auth/websocket-ticket${suffix}`, headers);
    assert.equal(status, 200, text);
    return body.ticket;
  }
}

export const newCode = async (world, grant = {}) => (await world.call("auth_pairing_create", grant)).credential;
export const newToken = async (world, grant = {}) => (await world.call("auth_session_issue", grant)).token;
