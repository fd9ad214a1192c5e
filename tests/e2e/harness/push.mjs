// A push service on loopback. It checks signatures with `jose`, and decrypts as a browser does with `http_ece`.

import assert from "node:assert/strict";
import { createECDH, createPublicKey, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:https";
import { after } from "node:test";
import ece from "http_ece";
import { jwtVerify } from "jose";
import { bearer, newToken } from "./doors.mjs";
import { until } from "./processes.mjs";

const servers = [];
after(() => servers.forEach((server) => server.close().closeAllConnections()));

function keyOf(publicKey) {
  const point = Buffer.from(publicKey, "base64url");
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((part) => part.toString("base64url"));
  return createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
}

/** What a browser has at a push service. */
class Device {
  posts = [];
  /** The statuses of the next answers. After them it is 201. */
  answers = [];
  #keys = createECDH("prime256v1");

  constructor(origin) {
    const [p256dh, auth] = [this.#keys.generateKeys(), randomBytes(16)].map((bytes) => bytes.toString("base64url"));
    this.origin = origin;
    this.subscription = { endpoint: `${origin}/private-${randomUUID()}`, p256dh, auth };
  }

  /** Waits for so many posts, requires that each is as the RFCs say, and gives their messages. */
  async messages(count) {
    await until(`${count} push messages have come`, () => this.posts.length >= count);
    return Promise.all(this.posts.map((post) => this.#open(post)));
  }

  async #open({ headers, body }) {
    const [, token, key] = headers.authorization.match(/^vapid t=(\S+), k=(\S+)$/);
    assert.equal(key, this.publicKey);
    const expected = { audience: this.origin, algorithms: ["ES256"], requiredClaims: ["exp", "sub"] };
    const { payload } = await jwtVerify(token, keyOf(key), expected);
    assert.ok(payload.exp < Date.now() / 1000 + 86_400);
    assert.match(payload.sub, /^(mailto|https):/);
    assert.deepEqual([headers["content-encoding"], headers.ttl, headers.urgency], ["aes128gcm", "86400", "high"]);
    assert.ok(body.length <= 4096);
    const secrets = { version: "aes128gcm", privateKey: this.#keys, authSecret: this.subscription.auth };
    return JSON.parse(ece.decrypt(body, secrets));
  }
}

export class PushService {
  #devices = [];
  connections = 0;

  /** Start it before the daemon, which then trusts its certificate, and knows it unless it is not `listed`. */
  static async start(world, { listed = true } = {}) {
    if (!world.env.SSL_CERT_FILE) {
      const names = "-subj /CN=push -addext subjectAltName=IP:127.0.0.1,DNS:localhost";
      const key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout push.key";
      world.exec("openssl", ...`req -x509 ${key} ${names} -out push.pem`.split(" "));
      world.env.SSL_CERT_FILE = world.path("push.pem");
    }
    const service = Object.assign(new PushService(), { world });
    const server = createServer({ cert: world.read("push.pem"), key: world.read("push.key") }, service.#take);
    servers.push(server.on("connection", () => service.connections++));
    await once(server.listen(0, "127.0.0.1"), "listening");
    service.origin = `https://127.0.0.1:${server.address().port}`;
    Object.assign(world.env, listed && { T3_PUSH_ORIGINS: service.origin });
    return service;
  }

  #take = async (request, response) => {
    const device = this.#devices.find(({ subscription }) => subscription.endpoint === this.origin + request.url);
    device.posts.push({ headers: request.headers, body: Buffer.concat(await request.toArray()) });
    const status = await (device.answers.shift() ?? 201);
    response.writeHead(status, { location: device.redirect ?? "/message" }).end();
  };

  /** The sessions for which the daemon keeps a subscription. */
  sessions() {
    return readdirSync(`${this.world.base}/userdata/secrets/push`).filter((name) => !name.includes("."));
  }

  device() {
    return this.#devices[this.#devices.push(new Device(this.origin)) - 1];
  }

  /** A device of a new session, for which `post` and `call` act. It has not subscribed. */
  async paired(grant) {
    const headers = bearer(await newToken(this.world, grant));
    const post = (operation, args) => this.world.post(operation, args, headers);
    const call = async (operation, args) => {
      const { status, body } = await post(operation, args);
      assert.equal(status, 200, JSON.stringify(body));
      return body;
    };
    return Object.assign(this.device(), { post, call });
  }

  async subscribed(grant) {
    const device = await this.paired(grant);
    device.publicKey = (await device.call("push_key")).publicKey;
    await device.call("push_subscribe", device.subscription);
    return device;
  }
}
