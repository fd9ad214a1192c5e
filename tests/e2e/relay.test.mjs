// `t3 relay`, between senders and a daemon that comes and goes.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Clock, HOUR, MINUTE } from "./harness/clock.mjs";
import { asGitHub, deliver, Hook, unmarked } from "./harness/hooks.mjs";
import { kill, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { untilEqual } from "./harness/unattended.mjs";

const url = "https://127.0.0.1:3774";

function makeCertificate(world, name) {
  world.exec(
    "openssl",
    "req",
    "-x509",
    "-newkey",
    "ec",
    "-pkeyopt",
    "ec_paramgen_curve:P-256",
    "-nodes",
    "-subj",
    "/CN=relay",
    "-addext",
    "subjectAltName=IP:127.0.0.1",
    "-out",
    `${name}.crt`,
    "-keyout",
    `${name}.key`,
  );
  return world.path(`${name}.crt`);
}

const relayCommand = (world) => [
  "relay",
  "--base-dir",
  world.path("far"),
  "--tls-cert",
  world.path("relay.crt"),
  "--tls-key",
  world.path("relay.key"),
];

async function startRelay(world) {
  const relay = world.launch([...relayCommand(world), "--host", "127.0.0.1"]);
  await until("the relay listens", () => relay.ended || relay.stdout.includes("listens"));
  assert.ok(!relay.ended, `${relay}`);
  return relay;
}

/** A scenario with a relay, and a daemon that uses it. */
function withRelay(name, body) {
  scenario(name, async (world) => {
    const clock = new Clock(world);
    const certificate = makeCertificate(world, "relay");
    const relay = { process: await startRelay(world) };
    const settings = { url, certificate, token: world.read("far/relay/token").trim() };
    world.settings({ relay: settings });
    await world.serve();
    await body(world, { clock, relay, settings, tls: { ca: readFileSync(certificate) } });
    process.kill(relay.process.pid, "SIGTERM");
    assert.equal((await relay.process.done).code, 0);
  });
}

const held = (world) => entriesOf(world.path("far/relay/held")).length;
const relayStatus = async (world) => (await world.call("server_status")).relay;

withRelay(
  "1,000 deliveries to a relay that is killed reach the daemon once each, and in order",
  async (world, { clock, relay, tls }) => {
    const hook = await Hook.make(world, "{{body.n}}");
    assert.match(hook.url, /^https:\/\/127.0.0.1:3774\/v1\/hooks\/[0-9a-f]{16}\/[^/]+\/[^/]+$/);
    await world.t3(["stop"]);
    const ids = [];
    for (let n = 0; n < 1000; n++) {
      const { status, outcome, body } = await hook.send({ n }, tls);
      assert.deepEqual([status, outcome], [202, "held"]);
      ids.push(body.deliveryId);
      if (n === 499) {
        await kill(relay.process.pid);
        relay.process = await startRelay(world);
      }
    }

    await world.serve();
    // A task takes 60 runs a minute, and the rest stay held.
    const count = (where) =>
      Number(
        world.exec("sqlite3", "-cmd", ".timeout 5000", world.database, `SELECT count(*) FROM firings WHERE ${where}`),
      );
    for (let round = 0, done = 0; done < 1000; round++) {
      await until(
        "more have run",
        () => count("true") >= Math.min(done + 20, 1000) && count("status != 'completed'") === 0,
        { pauseMs: 200 },
      );
      done = count("true");
      clock.advance(MINUTE);
      if (round === 3) {
        await world.killDaemon();
        await world.serve();
      }
    }
    await untilEqual(() => held(world), 0);
    assert.deepEqual(
      (await hook.history()).map(({ deliveryId }) => deliveryId),
      ids,
    );
    const { boundThreadId } = await hook.read();
    const exported = (await world.t3(["thread", "export", boundThreadId])).stdout;
    assert.deepEqual(
      [...exported.matchAll(/>(\d+)<\/webhook/g)].map((match) => Number(match[1])),
      ids.map((_, n) => n),
    );
  },
);

withRelay(
  "a held request keeps its bytes and its time, and is dropped after a day",
  async (world, { clock, relay, tls }) => {
    const secret = "dummy-signing-secret";
    const hook = await Hook.make(world, "{{body.n}} {{query.q}}", {
      signature: { scheme: "github", secret },
      maxDeliveryAgeMinutes: 30,
    });
    const send = async (n, key = secret) => {
      const [body, options] = await asGitHub("push", { n }, key);
      return (await deliver(`${hook.url}?q=a%20b`, body, { ...options, ...tls })).status;
    };
    assert.deepEqual([await send("é"), await send("forged", "wrong")], [202, 202]);
    await hook.reaches("completed");
    assert.deepEqual((await hook.prompts()).map(unmarked), ["[é] [a b]"]);
    await untilEqual(() => held(world), 0);
    assert.match((await world.t3(["status"])).stdout, /Relay https:\S+: connected, 0 held/);

    await world.t3(["stop"]);
    await send("dropped");
    clock.advance(23 * HOUR);
    await send("stale");
    clock.advance(HOUR);
    process.kill(relay.process.pid, "SIGUSR2");
    await untilEqual(() => held(world), 1);
    await world.serve();
    await untilEqual(
      async () => (await hook.log()).map(({ outcome }) => outcome),
      ["accepted", "rejected_signature", "expired"],
    );
  },
);

withRelay("a task at its limit does not hold up another", async (world, { tls }) => {
  const full = await Hook.make(world, "@@sleep 600");
  const other = await Hook.make(world, "Hi.");
  for (let n = 0; n < 130; n++) {
    await full.send({ n }, tls);
  }
  await other.send({}, tls);
  await other.reaches("completed");
  await untilEqual(() => held(world), 109);
});

withRelay(
  "the relay takes only hooks, and gives them only to the daemon with its token",
  async (world, { settings, tls }) => {
    const hook = await Hook.make(world, "Hi.");
    const owner = { ...tls, headers: { authorization: `Bearer ${world.token}` } };
    for (const path of [
      "/",
      "/mcp",
      "/ws",
      "/api/v1/server_status",
      new URL(hook.url).pathname.replace(/[0-9a-f]{16}/, "0".repeat(16)),
    ]) {
      assert.equal((await deliver(url + path, "{}", owner)).status, 404, path);
    }
    assert.equal((await deliver(`${url}/v1/drain`, "{}", owner)).status, 401);
    assert.equal((await hook.send("x".repeat((1 << 20) + 1), tls)).status, 413);
    assert.equal((await hook.send("", { ...tls, method: "DELETE" })).status, 405);

    await world.t3(["stop"]);
    await hook.send({}, tls);
    for (const [wrong, pattern] of [
      [{ token: "another-token-altogether" }, /refused the token/],
      [{ certificate: makeCertificate(world, "other") }, /certificate/],
      [{ certificate: undefined }, /certificate/],
    ]) {
      world.settings({ relay: { ...settings, ...wrong } });
      const daemon = await world.serve();
      assert.match(await until("it says why", async () => (await relayStatus(world)).problem), pattern);
      await world.t3(["stop"]);
      assert.ok(!daemon.stderr.includes(settings.token));
    }
    assert.equal(held(world), 1);
    await world.serve();
    world.settings({ relay: settings });
    await hook.reaches("completed");
    assertHas(await relayStatus(world), { connected: true, problem: null });

    await assertRefused(world, relayCommand(world), /already uses/, { exit: 78 });
    await assertRefused(world, ["relay"], /--tls-cert.*--behind-proxy/);
  },
);

withRelay("the relay answers Slack's challenge while the daemon is away", async (world, { tls }) => {
  const hook = await Hook.make(world, "{{body}}");
  await world.t3(["stop"]);
  const answer = await hook.send({ type: "url_verification", challenge: "abc123" }, tls);
  assertHas(answer, { status: 200, body: { challenge: "abc123" } });
  await world.serve();
  await untilEqual(async () => (await hook.log()).map(({ outcome }) => outcome), ["filtered"]);
});
