// `t3 pair`, `t3 auth` and `t3 events`.

import assert from "node:assert/strict";
import { PAIRED } from "./harness/doors.mjs";
import jsQR from "jsqr";
import { fetchJson } from "./harness/http.mjs";
import { signal, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const bearer = (token) => ({ authorization: `Bearer ${token}` });
const keysOf = (value) => Object.keys(value).sort().join(" ");
const field = (output, label) => output.match(new RegExp(`^${label}: +(.+?)\\r?$`, "m"))[1];

/** Runs `t3 auth` with --json, and requires an indent of two. */
async function auth(world, ...args) {
  const { stdout } = await world.t3(["auth", ...args, "--json"]);
  const value = JSON.parse(stdout);
  assert.equal(stdout, `${JSON.stringify(value, null, 2)}\n`);
  return value;
}

function exchange(world, code) {
  const form = new URLSearchParams({
    grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
    subject_token: code,
    subject_token_type: "urn:t3:params:oauth:token-type:environment-bootstrap",
    requested_token_type: "urn:ietf:params:oauth:token-type:access_token",
  });
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  return fetchJson(`${world.runtime.origin}/oauth/token`, { method: "POST", headers, body: form.toString() });
}

/** The grey levels that a terminal shows, two rows for each line of text. */
function paint(output, theme) {
  const greys = { 16: 0, 231: 255 };
  let { ink, paper } = theme;
  return output.split(/\r?\n/).flatMap((line) => {
    const rows = [[], []];
    for (const [token, colours] of line.replaceAll("\x1b", "␛").matchAll(/␛\[([\d;]*)m|./gu)) {
      if (colours === undefined) {
        rows[0].push("█▀".includes(token) ? ink : paper);
        rows[1].push("█▄".includes(token) ? ink : paper);
      } else {
        ink = greys[colours.match(/38;5;(\d+)/)?.[1]] ?? theme.ink;
        paper = greys[colours.match(/48;5;(\d+)/)?.[1]] ?? theme.paper;
      }
    }
    return rows;
  });
}

/** What a camera that knows only dark on light reads from that terminal. */
function scan(output, theme) {
  const rows = paint(output, theme);
  const [scale, margin, size] = [4, 5, 400];
  const pixels = Uint8ClampedArray.from({ length: size * size * 4 }, (_, index) => {
    const [x, y] = [(index / 4) % size, index / 4 / size].map((at) => Math.floor(at / scale) - margin);
    return index % 4 === 3 ? 255 : (rows[y]?.[x] ?? theme.paper);
  });
  return jsQR(pixels, size, size, { inversionAttempts: "dontInvert" })?.data;
}

scenario("pair prints a QR code that scans on light and dark terminals, and a code that works once", async (world) => {
  await world.serve();
  const inTerminal = ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", world.binary, "pair"];
  for (const { stdout, stderr } of [await world.t3(["pair"]), await world.spawn(inTerminal).done]) {
    const code = field(stdout, "Code");
    const link = `${world.runtime.origin}/pair#token=${code}`;
    assert.equal(field(stdout, "Link"), link);
    assert.equal(scan(stdout, { ink: 0, paper: 255 }), link);
    assert.equal(scan(stdout, { ink: 230, paper: 20 }), link);
    assert.match(stdout + stderr, /Warning: .*loopback.*--lan/);

    const { id, createdAt, expiresAt } = (await auth(world, "pairing", "list"))[0];
    assert.deepEqual([field(stdout, "Id"), field(stdout, "Expires")], [id, expiresAt]);
    assert.equal(Date.parse(expiresAt) - Date.parse(createdAt), 5 * 60_000);
    assert.equal((await exchange(world, code)).body.scope, PAIRED.join(" "));
    assert.equal((await exchange(world, code)).status, 401);
    assert.ok(!world.logs().includes(code));
  }
});

scenario("pair takes scopes, a life, a label and --status-only, and links to the public address", async (world) => {
  world.settings({ publicUrl: "https://t3.example.invalid/" });
  await world.serve();
  const flags = ["--scope", "orchestration:read", "--ttl=2h", "--label", "Tracker", "--status-only"];
  const { stdout, stderr } = await world.t3(["pair", ...flags, "--json"]);
  const code = JSON.parse(stdout);
  assert.equal(stderr, "");
  assertHas(code, { label: "Tracker", scopes: ["orchestration:read"], statusOnly: true });
  assert.equal(code.pairUrl, `https://t3.example.invalid/pair#token=${code.credential}`);
  const [listed] = await auth(world, "pairing", "list");
  assert.equal(Date.parse(listed.expiresAt) - Date.parse(listed.createdAt), 2 * 3_600_000);

  const { id: threadId } = await Thread.start(world, "hello");
  const headers = bearer((await exchange(world, code.credential)).body.access_token);
  assert.equal((await world.post("thread_status", { threadId }, headers)).status, 200);
  assert.equal((await world.post("t3_thread_read", { threadId }, headers)).status, 403);
  assert.match((await world.t3(["auth", "session", "list"])).stdout, /^\S+ {2}Tracker .*\(status only\)\n$/);
});

scenario("pair links to https when the daemon serves it", async (world) => {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t3.invalid";
  world.exec("openssl", ...request.split(" "), "-keyout", "key.pem", "-out", "cert.pem");
  await world.serve(["--tls-cert", world.path("cert.pem"), "--tls-key", world.path("key.pem")]);
  assert.match((await world.json(["pair"])).pairUrl, /^https:\/\/127\.0\.0\.1:\d+\/pair#token=/);
});

scenario("pairing codes are made, listed and revoked with no daemon", async (world) => {
  const plain = await auth(world, "pairing", "create");
  assert.equal(keysOf(plain), "credential expiresAt id scopes");
  assert.deepEqual(plain.scopes, PAIRED);
  const linked = await auth(world, "pairing", "create", "--label", "Phone", "--base-url", "https://t3.invalid:8443/");
  assert.equal(keysOf(linked), "credential expiresAt id label pairUrl scopes");
  assert.equal(linked.pairUrl, `https://t3.invalid:8443/pair#token=${linked.credential}`);
  const listed = await auth(world, "pairing", "list");
  assert.deepEqual(listed.map(keysOf).sort(), ["createdAt expiresAt id label scopes", "createdAt expiresAt id scopes"]);

  assert.match((await world.t3(["auth", "pairing", "revoke", plain.id.slice(0, 8)])).stdout, /^Revoked pairing code/);
  assert.match((await world.t3(["auth", "pairing", "revoke", plain.id])).stdout, /nothing was revoked/);
  assert.deepEqual(await auth(world, "session", "revoke", linked.id), { revoked: false });
  assert.equal(
    (await world.t3(["auth", "pairing", "list"])).stdout,
    `${linked.id}  Phone  expires ${linked.expiresAt}  ${PAIRED.join(" ")}\n`,
  );
  const typed = field((await world.t3(["auth", "pairing", "create", "--status-only"])).stdout, "Code");
  assert.equal(world.runtime, null);

  await world.serve();
  assert.equal((await exchange(world, plain.credential)).status, 401);
  assert.equal((await exchange(world, linked.credential)).status, 200);
  assert.equal((await exchange(world, typed)).status, 200);
});

scenario("sessions are issued with no daemon, and revoked through one", async (world) => {
  const flags = ["--scope", "orchestration:read", "--ttl", "1 day", "--label", "CI", "--subject", "builder"];
  const reader = await auth(world, "session", "issue", ...flags);
  assert.equal(keysOf(reader), "client expiresAt method scopes sessionId subject token");
  assertHas(reader, { scopes: ["orchestration:read"], subject: "builder" });
  assert.equal(reader.client.label, "CI");
  const listed = await auth(world, "session", "list");
  assert.deepEqual(listed.map(keysOf), [
    "client connected expiresAt issuedAt lastConnectedAt method scopes sessionId subject",
  ]);
  assert.equal(Date.parse(listed[0].expiresAt) - Date.parse(listed[0].issuedAt), 24 * 3_600_000);
  const full = (await world.t3(["auth", "session", "issue", "--token-only"])).stdout;
  assert.match(full, /^\S+\n$/);
  const limited = field((await world.t3(["auth", "session", "issue", "--status-only"])).stdout, "Token");
  assert.equal(world.runtime, null);

  await world.serve();
  const callers = [reader.token, full.trim(), limited].map(bearer);
  const statuses = (operation) =>
    Promise.all(callers.map(async (headers) => (await world.post(operation, {}, headers)).status));
  assert.deepEqual(await statuses("events_read"), [200, 200, 403]);
  assert.deepEqual(await statuses("auth_session_list"), [403, 200, 403]);
  assert.deepEqual(await auth(world, "session", "revoke", reader.sessionId), { revoked: true });
  assert.deepEqual(await statuses("provider_list"), [401, 200, 200]);
  assert.match((await world.t3(["auth", "session", "revoke", reader.sessionId])).stdout, /nothing was revoked/);
});

scenario("bad input to pair and auth is refused, and makes no credential", async (world) => {
  for (const [args, pattern] of [
    [["pair"], /No daemon is running.*t3 serve/],
    [["pair", "--tailscale"], /tailscale serve.*publicUrl/],
    [["pair", "--tailscale-serve-port=443"], /tailscale serve/],
    [["auth"], /one of: pairing, session\./],
    [["auth", "session"], /one of: issue, list, revoke\./],
    [["auth", "pairing", "issue"], /one of: create, list, revoke\./],
    [["auth", "connect-device", "approve", "1234"], /t3d has no `t3 auth connect-device`/],
    [["auth", "pairing", "create", "--scope", "everything"], /--scope.*orchestration:read/],
    [["auth", "pairing", "create", "--ttl", "soon"], /not a duration/],
    [["auth", "pairing", "create", "--ttl", "0s"], /--ttl/],
    [["auth", "pairing", "create", "--base-url", "t3.invalid"], /--base-url/],
    [["auth", "session", "issue", "--token-only", "--json"], /Keep one/],
    [["auth", "session", "issue", "--label", "x".repeat(300)], /label/],
  ]) {
    await assertRefused(world, args, pattern);
  }
  const { sessionId } = await auth(world, "session", "issue");
  await assertRefused(world, ["auth", "session", "revoke", ""], /\bid\b/);
  assert.deepEqual(await auth(world, "pairing", "list"), []);
  assert.deepEqual((await auth(world, "session", "list")).map((session) => session.sessionId), [sessionId]);
  assert.match((await world.t3(["auth", "session", "--help"])).stdout, /auth session issue/);
  assert.match((await world.t3(["auth", "session", "issue", "--help"])).stdout, /--token-only/);
});

const eventsIn = (output) => output.split("\n").slice(0, -1).map((line) => JSON.parse(line));
const sequencesIn = (output) => eventsIn(output).map((event) => event.sequence);

scenario("events prints more than a page, from --since, with or without a daemon", async (world) => {
  const thread = await Thread.start(world, "hello");
  await thread.wait();
  const pin = () => world.call("t3_thread_organize", { threadId: thread.id, action: "pin" });
  for (let round = 0; round < 11; ++round) {
    await Promise.all(Array.from({ length: 50 }, pin));
  }
  const live = await world.t3(["events"]);
  const sequences = sequencesIn(live.stdout);
  assert.equal(live.stderr, "");
  assert.equal(eventsIn(live.stdout).filter((event) => event.type === "thread.pinned").length, 550);
  assert.deepEqual(sequences, [...new Set(sequences)].sort((a, b) => a - b));

  await world.t3(["stop"]);
  const stored = await world.t3(["events", "--since", String(sequences[9])]);
  assert.deepEqual(sequencesIn(stored.stdout).slice(0, sequences.length - 10), sequences.slice(10));
  assert.equal(world.runtime, null);
  await assertRefused(world, ["events", "--since", "yesterday"], /--since/);
});

scenario("events says when the log does not reach the sequence", async (world) => {
  await (await Thread.start(world, "hello")).wait();
  await world.t3(["stop"]);
  const sequences = sequencesIn((await world.t3(["events"])).stdout);
  // What the store does to a log that has grown long.
  const prune = `DELETE FROM events WHERE sequence <= ${sequences[3]}; UPDATE counters SET log_floor = ${sequences[3]}`;
  const runSql = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])";
  world.exec("python3", "-c", runSql, world.database, prune);

  const late = await world.t3(["events", "--since", String(sequences[0])]);
  assert.match(late.stderr, /^The log no longer reaches back[^\n]+\n$/);
  assert.deepEqual(sequencesIn(late.stdout), sequences.slice(4));
  assert.equal((await world.t3(["events", "--since", String(sequences[3])])).stderr, "");
  const early = await world.t3(["events", "--since", "5000000000"]);
  assert.equal(early.stdout, "");
  assert.match(early.stderr, /The log ends at sequence \d+, before 5000000000/);
});

scenario("events --follow has no gap or repeat across a restart, a kill and a stop", async (world) => {
  const follower = world.launch(["events", "--follow"]);
  await until("it waits for a daemon", () => follower.stderr.includes("Waiting"));
  assert.equal(world.runtime, null);
  const hold = gate(world);
  const thread = await Thread.start(world, `@@say before ${hold.directive} @@say after`);
  await hold.reached();
  await until("it shows the new thread", () => follower.stdout.includes(thread.id));
  await world.t3(["restart"]);
  await world.t3(["thread", "pin", thread.id]);
  await world.killDaemon();
  hold.open();
  await thread.wait();
  await world.t3(["stop"]);
  await world.t3(["thread", "rename", thread.id, "While away"]);
  await world.serve();
  await world.t3(["thread", "rename", thread.id, "The last title"]);

  await until("it shows the last event", () => /The last title.*\n/.test(follower.stdout));
  assert.deepEqual(sequencesIn(follower.stdout), sequencesIn((await world.t3(["events"])).stdout));
  assert.equal(follower.stderr, "No daemon is running. Waiting for one.\n");
  signal(follower.pid, "SIGINT");
});

scenario("events ends quietly when its reader leaves, though no event follows", async (world) => {
  await world.serve();
  await world.t3(["project", "add", "."]);
  const pipe = (script) => world.spawn(["bash", "-o", "pipefail", "-c", script, world.binary]).done;
  const first = await pipe('"$0" events --follow | head -n 1');
  assertHas(first, { code: 0, stderr: "" });
  assert.equal(eventsIn(first.stdout).length, 1);
  assertHas(await pipe('"$0" events --follow | true'), { code: 0, stderr: "" });

  const full = await pipe('"$0" events --follow >/dev/full');
  assert.equal(full.code, 1);
  assert.match(full.stderr, /could not be written/);
});
