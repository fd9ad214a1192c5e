// Getting, using and losing a credential.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { bearer, Doors, newCode, newToken, OPERATE, PAIRED, READ } from "./harness/doors.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";

const policyViolation = 1008;
const protocol = { "x-t3-orchestration-protocol": "2" };
const tags = {
  400: ["EnvironmentRequestInvalidError", "invalid_request"],
  401: ["EnvironmentAuthInvalidError", "auth_invalid"],
  403: ["EnvironmentScopeRequiredError", "insufficient_scope"],
  404: ["EnvironmentResourceNotFoundError", "not_found"],
  429: ["EnvironmentAuthInvalidError", "auth_invalid"],
};

function assertError(response, status, reason, more = {}) {
  assert.equal(response.status, status, response.text);
  assertHas(response.body, { _tag: tags[status][0], code: tags[status][1], reason, ...more });
  assert.match(response.body.traceId, /^\S+$/);
}

const assertInvalid = (response) => assertError(response, 401, "invalid_credential");
const statusOf = async (doors, headers) => (await doors.send("GET /api/projects", headers)).status;

scenario("a code gives one token, also to twenty who race for it", async (world) => {
  const doors = await Doors.serve(world);
  const made = await world.call("auth_pairing_create");
  assert.match(made.credential, /^[2-9A-HJ-NP-Z]{12}$/);
  assert.equal(Date.parse(made.expiresAt) - Date.parse(made.createdAt), 5 * 60_000);

  const racers = Array.from({ length: 20 }, (_, n) => new Doors(doors.origin, { localAddress: `127.0.0.${n + 2}` }));
  const answers = await Promise.all(racers.map((racer) => racer.exchange(made.credential, { client_label: "Desk" })));
  const [winner, ...losers] = answers.sort((a, b) => a.status - b.status);
  assertHas(winner.body, {
    token_type: "Bearer",
    issued_token_type: "urn:ietf:params:oauth:token-type:access_token",
    expires_in: 30 * 86_400,
    scope: PAIRED.join(" "),
  });
  assert.equal(winner.headers["cache-control"], "no-store");
  losers.forEach(assertInvalid);
  assertInvalid(await doors.send("POST /api/auth/browser-session", {}, { credential: made.credential }));
  assert.deepEqual((await world.call("auth_session_list")).sessions.map(({ client }) => client.label), ["Desk"]);

  const { body } = await doors.send("GET /api/auth/session", bearer(winner.body.access_token));
  assertHas(body, { authenticated: true, scopes: PAIRED.slice(0, 3), sessionMethod: "bearer-access-token" });
});

scenario("a code that has expired or been revoked gives nothing", async (world) => {
  const doors = await Doors.serve(world);
  const expired = await newCode(world, { ttlMs: 1 });
  const revoked = await world.call("auth_pairing_create");
  assert.deepEqual(await world.call("auth_pairing_revoke", { id: revoked.id }), { revoked: true });
  await until("no code is listed", async () => (await world.call("auth_pairing_list")).codes.length === 0);
  assertInvalid(await doors.exchange(expired));
  assertInvalid(await doors.exchange(revoked.credential));
});

scenario("a code can be narrowed and not widened, and a bad request does not spend it", async (world) => {
  const doors = await Doors.serve(world);
  const code = await newCode(world);
  assertError(await doors.exchange(code, { scope: "access:write" }), 400, "scope_not_granted");
  assertError(await doors.exchange(code, { scope: "nonsense" }), 400, "invalid_scope");
  assertError(await doors.exchange(code, { grant_type: "password" }), 400, "invalid_command");
  const { body } = await doors.exchange(code, { scope: `access:write nonsense ${READ}` });
  assert.equal(body.scope, READ);
  const mutated = await doors.send("POST /api/projects/mutate", bearer(body.access_token), {});
  assertError(mutated, 403, undefined, { requiredScope: OPERATE });

  const narrow = await doors.exchange(await newCode(world, { statusOnly: true }), { scope: READ });
  assert.equal((await doors.send("GET /metrics", bearer(narrow.body.access_token))).status, 403);
});

scenario("guessing codes is cut off at both routes, and harms nobody else", async (world) => {
  const doors = await Doors.serve(world);
  const [code, token] = [await newCode(world), await newToken(world)];
  const forCookie = (credential) => doors.send("POST /api/auth/browser-session", {}, { credential });
  for (let round = 0; round < 5; ++round) {
    assertInvalid(await doors.exchange("222222222222", {}, { "x-forwarded-for": `10.0.0.${round}` }));
    assertInvalid(await forCookie("222222222222"));
  }
  for (const response of [await doors.exchange(code), await forCookie(code)]) {
    assertError(response, 429, "invalid_credential");
    assert.equal(response.headers["retry-after"], "60");
  }
  assert.equal(await statusOf(doors, bearer(token)), 200);
  assert.equal((await new Doors(doors.origin, { localAddress: "127.0.0.2" }).exchange(code)).status, 200);
});

scenario("a ticket opens the socket unless it is for media, and is no token", async (world) => {
  const doors = await Doors.serve(world);
  const token = await newToken(world);
  for (const suffix of ["", "/rpc"]) {
    const ticket = await doors.ticket(bearer(token), suffix);
    await (await doors.socket({}, ticket)).assertServed();
    assertInvalid(await doors.send("POST /api/auth/websocket-ticket", bearer(ticket)));
    assert.equal((await doors.send(`GET /api/projects?wsTicket=${ticket}`)).status, 401);
  }
  const media = await doors.ticket(bearer(token), "/media");
  for (const ticket of [media, media.replace("media", "rpc"), token, "", "..."]) {
    assertInvalid(await doors.connect({}, ticket));
  }
  assertError(await doors.send("POST /api/auth/websocket-ticket/other", bearer(token)), 400, "invalid_command");
});

scenario("revoking a session closes its sockets and voids its tickets, and no other's", async (world) => {
  const doors = await Doors.serve(world);
  const { token, sessionId } = await world.call("auth_session_issue");
  const ticket = await doors.ticket(bearer(token));
  const sockets = [await doors.socket({}, ticket), await doors.socket(bearer(token))];
  await sockets[0].request("orchestration.subscribeShell");
  const other = await doors.socket(bearer(await newToken(world)));
  assert.deepEqual((await world.call("auth_session_list")).sessions.map(({ connected }) => connected), [true, true]);

  await world.t3(["call", "auth_session_revoke", JSON.stringify({ id: sessionId.slice(0, 13) })]);
  assert.deepEqual(await Promise.all(sockets.map(({ closed }) => closed)), [policyViolation, policyViolation]);
  assertInvalid(await doors.connect({}, ticket));
  assertInvalid(await doors.send("GET /api/projects", bearer(token)));
  await other.assertServed();
});

scenario("a call that waits gives nothing to a session that was revoked meanwhile", async (world) => {
  const doors = await Doors.serve(world);
  const { token, sessionId } = await world.call("auth_session_issue", { scopes: [READ] });
  const waiting = doors.send("POST /api/v1/events_read", bearer(token), { wait: true });
  // Requests are taken up in the order in which they connect.
  await doors.send("GET /healthz");
  await world.call("auth_session_revoke", { id: sessionId });
  await world.call("t3_project_create", { workspaceRoot: world.repo });
  assertHas((await waiting).body, { code: "auth_invalid", events: undefined });
});

scenario("a session's expiry closes its socket, though nothing is sent on it", async (world) => {
  const doors = await Doors.serve(world);
  let ttlMs = 250;
  // On a slow machine a session can end before it connects.
  const { socket, token } = await until("a short session connects", async () => {
    const short = await newToken(world, { ttlMs: (ttlMs *= 2) });
    const upgrade = await doors.connect(bearer(short));
    return upgrade.socket && { ...upgrade, token: short };
  });
  assert.equal(await socket.closed, policyViolation);
  assertInvalid(await doors.connect(bearer(token)));
});

scenario("credentials outlive a killed daemon, and none is in its files or its log", async (world) => {
  const doors = await Doors.serve(world, ["--log-level", "debug"]);
  const codes = [await newCode(world), await newCode(world), await newCode(world)];
  const token = (await doors.exchange(codes[0])).body.access_token;
  const cookie = await doors.cookie(codes[1]);
  const ticket = await doors.ticket(bearer(token));
  const revoked = await world.call("auth_session_issue");
  await (await doors.socket({}, ticket)).assertServed();
  await world.call("auth_session_revoke", { id: revoked.sessionId });
  assert.equal(await statusOf(doors, bearer(revoked.token)), 401);
  await world.killDaemon();

  const files = world.exec("find", world.base, "-type", "f").split("\n");
  const written = files.map((file) => readFileSync(file, "latin1")).join() + world.logs();
  assert.ok(written.includes(revoked.sessionId), "The search does not reach the stored sessions.");
  const secrets = [...codes, token, cookie.cookie.split("=")[1], ticket.split(".").at(-1), revoked.token];
  assert.deepEqual(secrets.filter((secret) => written.includes(secret)), []);
  assert.deepEqual(files.filter((file) => readFileSync(file).includes(world.token)), [
    join(world.base, "userdata/secrets/cli-token"),
  ]);
  assert.ok(!world.logs().includes(world.token));
  assert.equal(statSync(join(world.base, "userdata")).mode & 0o777, 0o700);

  await world.serve();
  assert.equal(await statusOf(doors, bearer(token)), 200);
  assert.equal(await statusOf(doors, cookie), 200);
  assert.equal(await statusOf(doors, bearer(revoked.token)), 401);
  await (await doors.socket({}, ticket)).assertServed();
  assertInvalid(await doors.exchange(codes[0]));
  assert.equal((await doors.exchange(codes[2])).status, 200);
});

scenario("handing out a credential needs access:write and every scope in it", async (world) => {
  const doors = await Doors.serve(world);
  const pair = (token, body) => doors.send("POST /api/auth/pairing-token", bearer(token), body);
  const scopes = [READ, "access:write"];
  for (const grant of [{ scopes: [READ, "access:read"] }, { scopes, statusOnly: true }]) {
    const refusal = await pair(await newToken(world, grant), { scopes: [READ] });
    assertError(refusal, 403, undefined, { requiredScope: "access:write" });
  }

  const admin = await newToken(world, { scopes });
  assertError(await pair(admin, {}), 400, "scope_not_granted");
  assertError(await pair(admin, { scopes: [READ, "settings:write"] }), 400, "scope_not_granted");
  assertError(await pair(admin, { scopes: ["nonsense"] }), 400, "invalid_scope");
  assertError(await pair(admin, { scopes: [] }), 400, "invalid_scope");
  const { body: code } = await pair(admin, { scopes: [READ], label: "Phone", somethingNew: 1 });
  assert.equal(code.label, "Phone");
  assert.equal((await doors.exchange(code.credential)).body.scope, READ);

  const issue = (args) => world.post("auth_session_issue", args, bearer(admin));
  assert.deepEqual((await issue({})).body.scopes, scopes);
  assert.equal((await issue({ scopes: [OPERATE] })).status, 403);
  assert.equal((await world.post("auth_session_list", {}, bearer(admin))).status, 403);
});

scenario("a misspelt limit on a credential is refused, and nothing is issued", async (world) => {
  await world.serve();
  for (const operation of ["auth_session_issue", "auth_pairing_create"]) {
    for (const args of [{ scope: [READ] }, { ttl: "1h" }, { readOnly: true }]) {
      const { status, body } = await world.post(operation, args);
      assert.equal(status, 400);
      assert.match(body.message, /There is no argument/);
    }
  }
  assert.deepEqual(await world.call("auth_session_list"), { sessions: [] });
  assert.deepEqual(await world.call("auth_pairing_list"), { codes: [] });
});

scenario("the protocol's routes fail in the protocol's form", async (world) => {
  const doors = await Doors.serve(world);
  const owner = { ...bearer(world.token), ...protocol };
  assertError(await doors.send("GET /api/projects"), 401, "missing_credential");
  assertError(await doors.connect(), 401, "missing_credential");
  for (const authorization of ["Bearer wrong", "Bearer", "Basic d3Jvbmc=", world.token]) {
    assertInvalid(await doors.send("GET /api/projects", { authorization }));
    assertInvalid(await doors.connect({ authorization }));
    assert.equal((await doors.send("GET /api/auth/session", { authorization })).body.authenticated, false);
  }
  for (const body of ["", "{", "[]", '{"credential": 7}']) {
    assertError(await doors.send("POST /api/auth/browser-session", {}, body), 400, "invalid_command");
    assertError(await doors.send("POST /oauth/token", {}, body), 400, "invalid_command");
    assertError(await doors.send("POST /api/projects/mutate", owner, body), 400, "invalid_command");
  }
  assertError(await doors.send("GET /api/orchestration/threads/none", owner), 404, "thread_not_found");

  const launch = { projectPath: world.repo, title: "Idle", modelSelection: { instanceId: "scripted" } };
  const { threadId, projectId } = await world.call("t3_thread_launch", launch);
  const history = await doors.send(`GET /api/orchestration/threads/${threadId}/history?cursor=x`, owner);
  assertError(history, 400, "invalid_history_cursor");
  const removal = { type: "project.delete", commandId: "c", projectId };
  assertError(await doors.send("POST /api/projects/mutate", owner, removal), 400, "project_not_empty");

  for (const path of ["/ws", "/ws?orchestrationProtocol=1", "/api/orchestration/shell"]) {
    const { status, body } = await doors.send(`GET ${path}`);
    assert.equal(status, 426);
    assertHas(body, { code: "orchestration_protocol_incompatible", orchestrationProtocolVersion: 2 });
  }
});
