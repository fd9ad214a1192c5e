// A socket that sends the frames that it is told to, and nothing else.

import { once } from "node:events";
import WebSocket from "ws";
import { until } from "../harness/processes.mjs";

export const request = (id, tag, payload = {}) => ({ _tag: "Request", id, tag, payload, headers: [] });

export class RawSocket {
  /** What has arrived and has not been taken. */
  frames = [];
  closeCode;
  #onChunk = new Map();
  #calls = 0;

  static async open(url) {
    const socket = new RawSocket(new WebSocket(url));
    await once(socket.ws, "open");
    return socket;
  }

  constructor(ws) {
    this.ws = ws;
    ws.on("message", (data) => [JSON.parse(data)].flat().forEach((frame) => this.#receive(frame)));
    ws.on("close", (code) => (this.closeCode = code));
    // A reset is followed by "close", which is what tests look at.
    ws.on("error", () => {});
  }

  #receive(frame) {
    const onChunk = frame._tag === "Chunk" && this.#onChunk.get(frame.requestId);
    if (onChunk) {
      onChunk(frame.values);
      this.ack(frame.requestId);
    } else {
      this.frames.push(frame);
    }
  }

  send(frame) {
    this.ws.send(typeof frame === "string" ? frame : JSON.stringify(frame));
  }

  ack(requestId) {
    this.send({ _tag: "Ack", requestId });
  }

  /** Takes the first frame of this kind for this request. */
  next(tag, requestId) {
    return until(`a ${tag} arrives for ${requestId}`, () => {
      const index = this.frames.findIndex((frame) => frame._tag === tag && frame.requestId === requestId);
      return index >= 0 && this.frames.splice(index, 1)[0];
    }, { pauseMs: 2 });
  }

  ping() {
    this.send({ _tag: "Ping" });
    return this.next("Pong");
  }

  /** Gives the `exit` of a request. */
  async call(tag, payload) {
    const id = `call ${++this.#calls}`;
    this.send(request(id, tag, payload));
    return (await this.next("Exit", id)).exit;
  }

  /** Opens a stream whose chunks are acknowledged. */
  stream(id, tag, payload, onItem) {
    this.#onChunk.set(id, (values) => values.forEach(onItem));
    this.send(request(id, tag, payload));
  }

  closed() {
    return until("the socket closes", () => this.closeCode, { pauseMs: 2 });
  }
}
