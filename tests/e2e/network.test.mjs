// Which pages, names and machines the daemon answers, and what it tells those who watch it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash, X509Certificate } from "node:crypto";
import { statSync } from "node:fs";
import { Validator } from "@seriousme/openapi-schema-validator";
import { bearer, Doors, newCode, newToken, READ } from "./harness/doors.mjs";
import { linksOn, startMachine, withWorlds } from "./harness/machines.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

const privateAddress = "10.77.0.1";
const publicAddress = "203.0.113.1";

/** Puts these on the loopback device of the test's own network, which a world has checked that it is in. */
function addAddresses(world) {
  const env = { PATH: `${world.env.PATH}:/usr/sbin:/sbin` };
  for (const address of [privateAddress, publicAddress]) {
    execFileSync("ip", ["address", "replace", `${address}/32`, "dev", "lo"], { env });
  }
}

/** The statuses that REST, one of the protocol's routes and the socket give for these headers. */
async function statuses(doors, headers) {
  const rest = await doors.send("POST /api/v1/t3_project_list", headers);
  return [rest.status, (await doors.send("GET /api/projects", headers)).status, (await doors.connect(headers)).status];
}

const served = [200, 200, 101];

scenario("a cookie counts only from the daemon's own origin, port included", async (world) => {
  const doors = await Doors.serve(world);
  const { origin, port } = world.runtime;
  const credential = await newCode(world);
  const signIn = (headers) => doors.send("POST /api/auth/browser-session", headers, { credential });
  const foreignPages = [
    { origin: "https://elsewhere.test" },
    { origin: `http://127.0.0.1:${port + 1}` },
    { origin: `${origin}0` },
    { origin: "http://127.0.0.1" },
    { origin: `http://localhost:${port}` },
    { origin: `${origin}.elsewhere.test` },
    { origin: "null" },
    { origin: "https://elsewhere.test", referer: `${origin}/` },
    { referer: `http://127.0.0.1:${port + 1}/page` },
    { "sec-fetch-site": "same-site" },
    { "sec-fetch-site": "cross-site" },
  ];
  for (const page of foreignPages) {
    const { status, headers } = await signIn(page);
    assert.deepEqual([status, headers["set-cookie"]], [401, undefined], JSON.stringify(page));
  }

  const { headers, body, text } = await signIn({ origin });
  const [pair, ...attributes] = headers["set-cookie"][0].split("; ");
  const [name, value] = pair.split("=");
  assert.deepEqual(attributes.sort(), ["HttpOnly", "Max-Age=34560000", "Path=/", "SameSite=Lax"]);
  assertHas(body, { authenticated: true, sessionMethod: "browser-session-cookie" });
  assert.ok(!text.includes(value));
  assert.equal(name, `t3_session_${port}`);
  assert.equal((await doors.send("GET /api/auth/session")).body.auth.sessionCookieName, name);

  const cookie = `a=1; ${pair}; b=2`;
  for (const page of [{}, { origin }, { referer: `${origin}/page`, "sec-fetch-site": "same-origin" }]) {
    assert.deepEqual(await statuses(doors, { cookie, ...page }), served, JSON.stringify(page));
  }
  for (const page of foreignPages) {
    assert.deepEqual(await statuses(doors, { cookie, ...page }), [401, 401, 401], JSON.stringify(page));
    assert.equal((await doors.send("POST /api/auth/websocket-ticket", { cookie, ...page })).status, 401);
    assert.equal((await doors.send("GET /api/auth/session", { cookie, ...page })).body.authenticated, false);
  }
});

scenario("a token or a ticket works from any origin, with CORS", async (world) => {
  const doors = await Doors.serve(world);
  const page = { origin: "https://elsewhere.test", "sec-fetch-site": "cross-site" };
  const preflight = await doors.send("OPTIONS /api/orchestration/shell", page);
  assert.equal(preflight.status, 204);
  assertHas(preflight.headers, {
    "access-control-allow-methods": "GET, POST, OPTIONS",
    "access-control-allow-headers": "authorization, content-type, dpop, b3, traceparent, x-t3-orchestration-protocol",
  });

  const exchanged = await doors.exchange(await newCode(world), {}, page);
  const headers = { ...page, ...bearer(exchanged.body.access_token) };
  assert.deepEqual(await statuses(doors, headers), served);
  await (await doors.socket(page, await doors.ticket(headers))).assertServed();

  const shell = await doors.send("GET /api/orchestration/shell", { ...headers, "x-t3-orchestration-protocol": "2" });
  for (const response of [preflight, exchanged, shell, await doors.send("GET /api/projects", page)]) {
    assertHas(response.headers, { "access-control-allow-origin": "*", "access-control-allow-credentials": undefined });
  }
});

scenario("a foreign Host is refused until the settings name it", async (world) => {
  const doors = await Doors.serve(world);
  const { port } = world.runtime;
  const as = (host) => statuses(doors, { host, ...bearer(world.token) });
  const code = await newCode(world);
  for (const host of [`localhost:${port}`, `[::1]:${port}`, "LOCALHOST.", "127.0.0.9:8080"]) {
    assert.deepEqual(await as(host), served, host);
  }
  for (const host of [`box.test:${port}`, "localhost.box.test", "127.0.0.1.box.test", "10.9.9.9"]) {
    assert.deepEqual(await as(host), [403, 403, 403], host);
    assert.equal((await doors.exchange(code, {}, { host })).body.code, "host_not_allowed");
    assert.match((await doors.send("GET /healthz", { host })).body.message, /allowedHosts/);
  }

  world.settings({ allowedHosts: ["Box.test"], publicUrl: "https://public.test/", agentOrigin: "http://far.test:1" });
  for (const host of [`box.test:${port}`, "public.test", "far.test:1"]) {
    assert.deepEqual(await as(host), served, host);
  }
  assert.deepEqual(await as("sub.box.test"), [403, 403, 403]);
  assert.equal((await world.call("auth_pairing_create")).origin, "https://public.test");

  const proxied = { host: "public.test", origin: "https://public.test" };
  const { headers } = await doors.send("POST /api/auth/browser-session", proxied, { credential: code });
  const [cookie] = headers["set-cookie"];
  assert.match(cookie, /; Secure/);
  assert.deepEqual(await statuses(doors, { ...proxied, cookie: cookie.split(";")[0] }), served);
});

for (const [flags, reached] of [
  [[], ["127.0.0.1"]],
  [["--lan", "--no-tls"], ["127.0.0.1", privateAddress]],
  [["--host", privateAddress], [privateAddress]],
  [["--host", "0.0.0.0"], ["127.0.0.1", privateAddress, publicAddress]],
]) {
  scenario(`serve ${flags.join(" ") || "by default"} answers at ${reached.join(", ")}`, async (world) => {
    addAddresses(world);
    await world.serve(flags);
    const { port } = world.runtime;
    for (const address of ["127.0.0.1", privateAddress, publicAddress]) {
      const doors = new Doors(`http://${address}:${port}`, { localAddress: address });
      if (reached.includes(address)) {
        assert.deepEqual(await statuses(doors, {}), [401, 401, 401]);
        assert.deepEqual(await statuses(doors, bearer(world.token)), served);
        const { auth } = (await doors.send("GET /api/auth/session")).body;
        assert.equal(auth.policy, flags.length > 0 ? "remote-reachable" : "loopback-browser");
      } else {
        await assert.rejects(doors.send("GET /healthz"), { code: /^(ECONNREFUSED|ECONNRESET|EPIPE)$/ });
      }
    }
    const { origin } = await world.json(["call", "auth_pairing_create"]);
    assert.equal(origin, `http://${flags.length > 0 ? privateAddress : "127.0.0.1"}:${port}`);
  });
}

withWorlds("--lan serves TLS, and its pairing code pins the key", ["laptop", "station"], async (laptop, station) => {
  addAddresses(station);
  await startMachine(laptop);
  station.settings(linksOn);
  await station.serve(["--lan"]);
  const { origin, port } = station.runtime;
  const address = `${privateAddress}:${port}`;
  const ca = station.read(".t3d/runtime/certificate.pem");
  const key = new X509Certificate(ca).publicKey.export({ type: "spki", format: "der" });
  const { credential, pairUrl } = await station.json(["pair"]);
  const [code, fingerprint] = credential.split(".");
  assert.equal(fingerprint, createHash("sha256").update(key).digest("hex"));
  assert.equal(pairUrl, `https://${address}/pair#token=${credential}`);
  assert.doesNotMatch(ca, /PRIVATE/);
  assert.equal(statSync(`${station.base}/userdata/secrets/lan.pem`).mode & 0o777, 0o600);

  const owner = bearer(station.token);
  const secure = new Doors(`https://${address}`, { ca, localAddress: privateAddress });
  const plain = new Doors(`http://${address}`, { localAddress: privateAddress });
  assert.deepEqual(await statuses(secure, owner), served);
  assert.deepEqual(await statuses(new Doors(origin), owner), served);
  assert.deepEqual(await statuses(plain, owner), [400, 400, 400]);
  assert.equal((await plain.send("GET /", { accept: "text/html" })).headers.location, `https://${address}/`);
  await assert.rejects(new Doors(`https://${publicAddress}:${port}`, { ca }).send("GET /healthz"));
  assert.equal((await secure.exchange(await newCode(station))).status, 200);

  const link = (url, given) => ["environment", "link", url, "--pairing-code", given];
  await assertRefused(laptop, link(`http://${address}`, code), /only https/);
  await assertRefused(laptop, link(address, `${code}.${"0".repeat(64)}`), /certificate .* is refused/);
  await assertRefused(laptop, link(address, credential.slice(0, -1)), /fingerprint .* damaged/);
  await laptop.t3(["environment", "link", pairUrl]);
  await laptop.t3(link(address, await newCode(station)));

  // A certificate that does not name the address is made anew, for the same key.
  await station.t3(["stop"]);
  const file = `${station.base}/userdata/secrets/lan.pem`;
  const pem = station.exec("openssl", "pkey", "-in", file);
  const stale = station.exec("openssl", "req", "-x509", "-key", file, "-subj", "/CN=old", "-days", "800");
  station.write(".t3d/userdata/secrets/lan.pem", `${stale}\n${pem}\n`);
  await station.serve(["--lan"]);
  const renewed = station.read(".t3d/runtime/certificate.pem");
  assert.ok(new X509Certificate(renewed).checkIP(privateAddress));
  assertHas((await laptop.json(["environment", "list"]))[0], { status: "reachable", urls: [`https://${address}`] });
  await station.t3(["restart"]);
  assert.equal(station.read(".t3d/runtime/certificate.pem"), renewed);
});

scenario("the service's variables choose TLS too", async (world) => {
  addAddresses(world);
  for (const [variables, scheme] of [["", "https"], ["T3CODE_NO_TLS=true", "http"]]) {
    world.write(".t3d/service.env", `T3CODE_LAN=true\n${variables}\n`);
    const service = world.launch(["service", "run"]);
    const paired = () => world.launch(["pair", "--json"]).done.then(({ code, stdout }) => code === 0 && stdout);
    assert.ok(JSON.parse(await until("it serves", paired)).pairUrl.startsWith(`${scheme}://${privateAddress}:`));
    await world.t3(["stop"]);
    await service.done;
  }
});

function makeCertificate(world, name) {
  const [certificate, key] = [world.path(`${name}.crt`), world.path(`${name}.key`)];
  world.exec("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
    `/CN=${name}`, "-addext", `subjectAltName=DNS:${name}`, "-out", certificate, "-keyout", key);
  return { certificate, key };
}

scenario("with a certificate it serves https and wss, and t3 commands go on working", async (world) => {
  makeCertificate(world, "box.test");
  const both = world.write("both.pem", world.read("box.test.key") + world.read("box.test.crt"));
  await world.serve(["--tls-cert", both, "--tls-key", both]);
  const { origin, port } = world.runtime;
  assert.equal(origin, `https://127.0.0.1:${port}`);
  assert.equal(world.read(".t3d/runtime/certificate.pem"), world.read("box.test.crt"));

  const doors = new Doors(origin, { ca: world.read("box.test.crt"), servername: "box.test" });
  const { credential } = await world.json(["call", "auth_pairing_create"]);
  const [cookie] = (await doors.send("POST /api/auth/browser-session", {}, { credential })).headers["set-cookie"];
  assert.match(cookie, /; Secure/);
  const headers = { cookie: cookie.split(";")[0] };
  await (await doors.socket({ ...headers, origin })).assertServed();
  assert.deepEqual(await statuses(doors, { ...headers, origin: `http://127.0.0.1:${port}` }), [401, 401, 401]);
  await assert.rejects(new Doors(`http://127.0.0.1:${port}`).send("GET /healthz"));

  const thread = await Thread.start(world, "@@say over TLS");
  assert.equal((await thread.wait()).reply, "over TLS");
  await world.t3(["restart"]);
  assert.equal(await thread.ask("@@say still"), "still");
  assert.deepEqual(await statuses(doors, headers), served);
});

scenario("a certificate that cannot be served is refused in one line", async (world) => {
  const [one, other] = [makeCertificate(world, "one.test"), makeCertificate(world, "other.test")];
  await assertRefused(world, ["serve", "--tls-cert", one.certificate], /go together/);
  await assertRefused(world, ["serve", "--tls-cert", one.certificate, "--tls-key", one.key, "--no-tls"], /Keep one/);
  await assertRefused(world, ["serve", "--tls-cert", world.path("none.crt"), "--tls-key", one.key], /none\.crt/);
  await assertRefused(world, ["serve", "--tls-cert", one.certificate, "--tls-key", other.key], /other\.test\.key/);
});

scenario("/healthz answers anyone, and /metrics counts in Prometheus text", async (world) => {
  const doors = await Doors.serve(world);
  assertHas(await doors.send("GET /healthz"), { status: 200, body: { status: "ok" } });
  const reader = bearer(await newToken(world, { scopes: [READ] }));
  await doors.socket(reader);
  await (await Thread.start(world, "@@say ready @@sleep 600")).untilSaid("ready");

  const { headers, text } = await doors.send("GET /metrics", reader);
  assert.match(headers["content-type"], /^text\/plain; version=0\.0\.4/);
  assert.match(text, /^(# TYPE (t3d_[a-z_]+) gauge\n\2 \d+\n)+$/);
  const figures = Object.fromEntries(text.split("\n").map((line) => line.split(" ")));
  assertHas(figures, { t3d_active_runs: "1", t3d_agent_processes: "1", t3d_sockets: "1", t3d_queued_runs: "0" });
});

scenario("openapi.json is valid OpenAPI 3.1", async (world) => {
  const { body } = await (await Doors.serve(world)).send("GET /api/v1/openapi.json");
  const validator = new Validator();
  assert.deepEqual(await validator.validate(body), { valid: true });
  assert.equal(validator.version, "3.1");
});
