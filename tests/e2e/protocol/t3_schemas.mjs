// T3 Code's own schemas, from its makers' package, and a client that holds all that it sends and gets to them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Effect } from "effect";
import { bearer, Doors } from "../harness/doors.mjs";
import { RawSocket } from "./raw_socket.mjs";

// It is for x86-64 Linux alone. If it is missing there, npm has written `libc` for the musl package that it bundles
// into package-lock.json again, and so skips it all. Delete that key.
const assets = new URL("../../node_modules/@t3code/t3-linux-x64/client/assets/", import.meta.url);

/** The package does not say that its files are modules, so each is loaded from its text. */
function asModule(name) {
  const text = readFileSync(new URL(name, assets), "utf8");
  const linked = text.replace(/from"\.\/([^"]+)"/g, (_, other) => `from"${asModule(other)}"`);
  return `data:text/javascript;base64,${Buffer.from(linked).toString("base64")}`;
}

const { vs: group, tp: jsonCodecOf, Lf: decoderOf } = await import(asModule("utils-DxMWyTXn.js"));

/** By method. */
export const schemas = new Map([...group.requests].map(([tag, { payloadSchema, successSchema, errorSchema }]) => [tag, {
  payload: payloadSchema,
  value: successSchema.success ?? successSchema,
  error: successSchema.success ? successSchema.error : errorSchema,
}]));

/** Some of its lists drop an entry that does not fit, and say nothing. */
function assertNothingDropped(given, decoded, path) {
  if (Array.isArray(given) && Array.isArray(decoded)) {
    assert.equal(decoded.length, given.length, `An entry of ${path} does not fit: ${JSON.stringify(given)}`);
  }
  for (const [key, value] of given && typeof given === "object" && decoded ? Object.entries(given) : []) {
    assertNothingDropped(value, decoded[key], `${path}.${key}`);
  }
}

export function decodeAs(tag, part, value) {
  let decoded;
  try {
    decoded = Effect.runSync(decoderOf(jsonCodecOf(schemas.get(tag)[part]))(value));
  } catch (error) {
    assert.fail(`T3 cannot decode this ${part} of ${tag}: ${error.message}\n${JSON.stringify(value).slice(0, 3000)}`);
  }
  assertNothingDropped(value, decoded, tag);
  return value;
}

export class T3Client {
  /** The methods that have given a value, and those that have given an error of their own. */
  static seen = { value: new Set(), error: new Set() };
  #streams = 0;
  #undecoded;

  static async connect(world, token) {
    const ticket = await new Doors(world.runtime.origin).ticket(bearer(token));
    const url = `${world.runtime.origin.replace("http", "ws")}/ws?orchestrationProtocol=2&wsTicket=${ticket}`;
    return Object.assign(new T3Client(), { socket: await RawSocket.open(url) });
  }

  /** A method that the package lacks is not checked. */
  #check(tag, part, value) {
    if (schemas.has(tag)) {
      decodeAs(tag, part, value);
      T3Client.seen[part]?.add(tag);
    }
    return value;
  }

  #failure(tag, { cause: [cause] }) {
    assert.equal(cause._tag, "Fail", `${tag}: ${JSON.stringify(cause)}`);
    return Object.assign(new Error(), this.#check(tag, "error", cause.error));
  }

  call = async (tag, payload = {}) => {
    const exit = await this.socket.call(tag, this.#check(tag, "payload", payload));
    if (exit._tag !== "Success") {
      throw this.#failure(tag, exit);
    }
    return this.#check(tag, "value", exit.value);
  };

  /** Gives a list that grows by the stream's items. Its `ended()` waits for the end. */
  stream = (tag, payload = {}) => {
    const id = `stream ${++this.#streams}`;
    const items = [];
    this.socket.stream(id, tag, this.#check(tag, "payload", payload), (item) => {
      items.push(item);
      try {
        this.#check(tag, "value", item);
      } catch (error) {
        this.#undecoded ??= error;
      }
    });
    const ended = async () => {
      const { exit } = await this.socket.next("Exit", id);
      return exit._tag === "Success" ? items : Promise.reject(this.#failure(tag, exit));
    };
    return Object.defineProperty(items, "ended", { value: ended });
  };

  /** Fails if an item of any stream did not fit. */
  assertAllDecoded() {
    assert.ifError(this.#undecoded);
  }

  close() {
    this.socket.ws.terminate();
  }
}
