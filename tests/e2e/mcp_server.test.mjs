// The transport of /mcp, and who may use it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { fileURLToPath } from "node:url";
import { auth, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { bearer, Doors, newCode, newToken, READ } from "./harness/doors.mjs";
import { rpc, startAgent, Tools } from "./harness/mcp.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const modelSelection = { instanceId: "scripted" };
const form = { "content-type": "application/x-www-form-urlencoded" };

scenario("a foreign Host, any Origin, a cookie and no token are refused", async (world) => {
  const doors = await Doors.serve(world);
  const owner = bearer(world.token);
  const ping = (headers) => doors.send("POST /mcp", headers, rpc("ping"));
  assertHas(await ping(owner), { status: 200, body: { jsonrpc: "2.0", id: 1, result: {} } });
  assertHas(await ping({ ...owner, host: "other.test" }), { status: 403 });
  assertHas(await ping({ ...owner, origin: doors.origin }), { status: 403 });
  assertHas(await ping({ origin: "https://other.test" }), { status: 403 });
  const challenge = `Bearer resource_metadata="${doors.origin}/.well-known/oauth-protected-resource/mcp"`;
  for (const headers of [{}, bearer("wrong"), await doors.cookie(await newCode(world))]) {
    const refused = await ping(headers);
    assert.deepEqual([refused.status, refused.body.error], [401, "invalid_mcp_credential"]);
    assert.equal(refused.headers["www-authenticate"], challenge);
  }
  assert.equal((await ping(bearer("t3thread_wrong"))).headers["www-authenticate"], "Bearer");
  assertHas(await doors.send("GET /mcp", owner), { status: 405 });
});

scenario("it speaks three versions, and refuses what is malformed", async (world) => {
  const doors = await Doors.serve(world);
  const send = (body, headers) => doors.send("POST /mcp", { ...bearer(world.token), ...headers }, body);
  const fault = async (...args) => send(...args).then(({ status, body }) => [status, body.error?.code]);
  for (const [protocolVersion, agreed] of [["2025-11-25"], ["2025-06-18"], ["2024-11-05", "2025-06-18"]]) {
    const { body, headers } = await send(rpc("initialize", { protocolVersion }));
    assert.deepEqual([body.result.protocolVersion, headers["mcp-session-id"]], [agreed ?? protocolVersion, undefined]);
  }
  assertHas(await send({ jsonrpc: "2.0", method: "notifications/initialized" }), { status: 202, text: "" });
  assert.deepEqual(await fault("{"), [400, -32700]);
  assert.deepEqual(await fault([rpc("ping")]), [400, -32600]);
  assert.deepEqual(await fault(rpc("ping", {}, null)), [400, -32600]);
  assert.deepEqual(await fault(rpc("prompts/list")), [200, -32601]);
  assert.deepEqual(await fault(rpc("tools/call", { name: "t3_usage", arguments: [] })), [200, -32602]);
  assert.deepEqual(await fault(rpc("ping"), { "mcp-protocol-version": "2099-01-01" }), [400, -32022]);

  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const named = (method, more) => ({ "mcp-protocol-version": "2026-07-28", "mcp-method": method, ...more });
  const { result } = (await send(rpc("server/discover", { _meta }), named("server/discover"))).body;
  assertHas(result, { resultType: "complete", supportedVersions: ["2026-07-28", "2025-11-25", "2025-06-18"] });
  const call = rpc("tools/call", { name: "t3_usage", _meta });
  assert.deepEqual(await fault(call, named("tools/call", { "mcp-name": "t3_usage" })), [200, undefined]);
  assert.deepEqual(await fault(call, named("tools/call", { "mcp-name": "t3_queue" })), [400, -32020]);
  assert.deepEqual(await fault(call, named("tools/call")), [400, -32020]);
  assert.deepEqual(await fault(rpc("tools/list"), named("tools/list")), [400, -32602]);
  assert.deepEqual(await fault(rpc("ping", { _meta }), named("ping")), [404, -32601]);
  const { client } = await Tools.at(`${doors.origin}/mcp`, world.token);
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
});

scenario("the conformance suite's server scenarios pass", async (world) => {
  await world.serve();
  // The suite cannot send a token, so this adds one.
  const proxy = createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, ...bearer(world.token) }, agent: false };
    const answer = (response) => response.pipe(outgoing.writeHead(response.statusCode, response.headers));
    incoming.pipe(request(`${world.runtime.origin}/mcp`, options, answer));
  }).unref();
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const suite = here("../node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const command = ["node", "--import", here("harness/newer_fs.mjs"), suite, "server"];
  const url = `http://127.0.0.1:${proxy.address().port}/mcp`;
  for (const name of ["server-initialize", "ping", "tools-list"]) {
    const run = await world.spawn([...command, "--url", url, "--scenario", name]).done;
    assert.equal(run.code, 0, `${run}`);
    assert.match(run.stdout, /Passed: (\d)\/\1, 0 failed/);
  }
});

async function assertOpensNoOtherDoor(doors, token) {
  const routes = ["POST /api/auth/websocket-ticket", "POST /api/auth/pairing-token", "GET /api/projects",
    "POST /api/projects/mutate", "GET /api/orchestration/shell", "GET /metrics"];
  const headers = { ...bearer(token), "x-t3-orchestration-protocol": "2" };
  for (const route of routes) {
    assert.equal((await doors.send(route, headers)).status, 401, route);
  }
  assertHas(await doors.connect(bearer(token)), { status: 401 });
}

scenario("a thread's credential is good for agents' operations only, while its agent lives", async (world) => {
  const doors = await Doors.serve(world);
  const { thread, token } = await startAgent(world);
  await assertOpensNoOtherDoor(doors, token);
  assert.equal((await world.post("t3_thread_list", {}, bearer(token))).body.currentThreadId, thread.id);
  for (const operation of ["auth_session_issue", "inbox_respond", "request_respond", "server_stop"]) {
    assertHas((await world.post(operation, {}, bearer(token))).body, { code: "capability_denied" });
  }
  await thread.stop();
  await until("it is refused", async () => (await doors.send("POST /mcp", bearer(token), rpc("ping"))).status === 401);
});

scenario("an outside token has its ceiling", async (world) => {
  const doors = await Doors.serve(world);
  const url = `${doors.origin}/mcp`;
  const launch = { projectId: (await world.json(["project", "add", "."])).id, title: "T", modelSelection };
  const issued = await world.t3(["auth", "session", "issue", "--access", "auto", "--json"]);
  const { token, access } = JSON.parse(issued.stdout);
  assert.equal(access, "auto");
  await assertOpensNoOtherDoor(doors, token);
  assertHas(await world.post("t3_project_list", {}, bearer(token)), { status: 401 });
  await world.t3(["restart"]);
  const limited = await Tools.at(url, token);
  const { threadId } = await limited.call("t3_thread_launch", { ...launch, runtimeMode: "auto" });
  const freer = { ...launch, runtimeMode: "full-access" };
  await limited.assertFails("t3_thread_launch", freer, "runtime_mode_escalation_denied");
  await limited.assertFails("t3_project_create", { title: "P" }, "capability_denied");

  for (const grant of [{ access: "read-only" }, { scopes: [READ] }]) {
    const reader = await Tools.at(url, await newToken(world, grant));
    assertHas((await reader.call("t3_thread_read", { threadId })).thread, { createdBy: "agent" });
    await reader.assertFails("t3_thread_launch", launch, "capability_denied");
    await reader.assertFails("t3_thread_transfer", { threadId, action: "fork" }, "capability_denied");
  }
  const tracker = await Tools.at(url, await newToken(world, { statusOnly: true }));
  await tracker.assertFails("t3_thread_read", { threadId }, "capability_denied");
  const verify = { command: "true" };
  const checked = await tracker.call("t3_thread_launch", { ...launch, message: "@@say hi", verify });
  const waited = await world.json(["thread", "wait", checked.threadId], { exit: 2 });
  assert.equal(waited.pendingRequests.length, 1);
});

/** What the SDK keeps between the steps of OAuth. */
function oauthProvider(redirectUrl) {
  const kept = {};
  return {
    kept,
    redirectUrl,
    clientMetadata: { client_name: "<b>Editor</b>", redirect_uris: [redirectUrl] },
    state: () => "a b&c",
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization: (url) => void (kept.page = url.pathname + url.search),
  };
}

async function beginOAuth(world, redirectUrl = "http://localhost:9/back") {
  const doors = await Doors.serve(world);
  const provider = oauthProvider(redirectUrl);
  assert.equal(await auth(provider, { serverUrl: `${doors.origin}/mcp` }), "REDIRECT");
  const submit = (fields, headers) => doors.send(`POST ${provider.kept.page}`,
    { ...form, origin: doors.origin, ...headers }, `${new URLSearchParams({ decision: "approve", ...fields })}`);
  return { doors, provider, submit };
}

const answerOf = (response) => new URL(response.headers.location).searchParams;

scenario("the SDK signs in with OAuth, and its token is listed and revoked", async (world) => {
  const { doors, provider, submit } = await beginOAuth(world);
  const page = await doors.send(`GET ${provider.kept.page}`);
  assert.match(page.text, /localhost:9/);
  assert.doesNotMatch(page.text, /<b>Editor/);
  assert.match(page.headers["content-security-policy"], /frame-ancestors 'none'/);
  const code = await newCode(world);
  const answer = answerOf(await submit({ code, access: "auto" }));
  assert.equal(answer.get("state"), "a b&c");
  assertHas(await submit({ code, access: "auto" }), { status: 403 });

  const connect = () => new StreamableHTTPClientTransport(new URL("/mcp", doors.origin), { authProvider: provider });
  await connect().finishAuth(answer);
  assertHas(await (await Tools.over(connect())).call("orchestrator_capabilities"), { runtimeMode: "auto" });
  const token = provider.kept.tokens.access_token;
  await assertOpensNoOtherDoor(doors, token);
  const [session] = JSON.parse((await world.t3(["auth", "session", "list", "--json"])).stdout);
  assertHas(session, { method: "mcp-access-token", access: "auto" });
  assert.equal(Date.parse(session.expiresAt) - Date.parse(session.issuedAt), 30 * 86_400_000);
  await world.t3(["auth", "session", "revoke", session.sessionId]);
  assertHas(await doors.send("POST /mcp", bearer(token), rpc("ping")), { status: 401 });
});

scenario("an editor signs in through its own scheme, and a system's scheme is refused", async (world) => {
  const redirectUrl = "cursor://anysphere.cursor-mcp/oauth/callback";
  const { doors, provider, submit } = await beginOAuth(world, redirectUrl);
  const { page } = provider.kept;
  assert.ok((await doors.send(`GET ${page}`)).text.includes(redirectUrl));
  for (const [from, to] of [["anysphere", "other"], ["cursor%3A", "http%3A"]]) {
    assertHas(await doors.send(`GET ${page.replace(from, to)}`), { status: 400 });
  }
  const approved = await submit({ code: await newCode(world) });
  assert.ok(approved.headers.location.startsWith(`${redirectUrl}?`));
  const transport = new StreamableHTTPClientTransport(new URL("/mcp", doors.origin), { authProvider: provider });
  await transport.finishAuth(answerOf(approved));
  assertHas(await doors.send("POST /mcp", bearer(provider.kept.tokens.access_token), rpc("ping")), { status: 200 });

  const register = async (uri) => (await doors.send("POST /oauth/mcp/register", {}, { redirect_uris: [uri] })).status;
  assert.equal(await register("com.example.app:/back"), 201);
  for (const uri of ["file:///a", "javascript://a.b/", "ms-msdt:/a", "cursor://a/\r\nb: c", "cursor://a#b", "a.b"]) {
    assert.equal(await register(uri), 400, uri);
  }
});

scenario("OAuth grants no more than its approver has, once, and only to who asked", async (world) => {
  const { doors, provider, submit } = await beginOAuth(world);
  const reader = await doors.cookie(await newCode(world, { scopes: [READ] }));
  const narrowCode = await newCode(world, { scopes: [READ] });
  assertHas(await submit({}), { status: 403 });
  assertHas(await submit({}, bearer(world.token)), { status: 403 });
  assertHas(await submit({ access: "auto" }, reader), { status: 403 });
  assertHas(await submit({ access: "auto", code: narrowCode }), { status: 403 });
  assertHas(await submit({ code: narrowCode }), { status: 303 });
  assertHas(await submit({}, { ...reader, origin: "https://other.test" }), { status: 400 });
  assert.equal(answerOf(await submit({ decision: "deny" })).get("error"), "access_denied");

  const { client, verifier, page } = provider.kept;
  const proof = { grant_type: "authorization_code", client_id: client.client_id, code_verifier: verifier,
    redirect_uri: provider.redirectUrl };
  const redeem = async (fields) =>
    (await doors.send("POST /oauth/mcp/token", form, `${new URLSearchParams({ ...proof, ...fields })}`)).body;
  const approved = async () => answerOf(await submit({}, reader)).get("code");
  for (const wrong of [{ code_verifier: "x".repeat(43) }, { redirect_uri: "http://localhost/" }, { client_id: "x" }]) {
    assertHas(await redeem({ code: await approved(), ...wrong }), { error: "invalid_grant" });
  }
  const code = await approved();
  assertHas(await redeem({ code }), { scope: READ });
  assertHas(await redeem({ code }), { error: "invalid_grant" });

  for (const [from, to] of [["localhost%3A9", "other.test"], ["S256", "plain"], ["client_id=", "client_id=x"]]) {
    assertHas(await doors.send(`GET ${page.replace(from, to)}`), { status: 400 });
  }
  assertHas(await doors.send(`GET ${page.replace("localhost%3A9", "localhost%3A10")}`), { status: 200 });
  const unsafe = ["http://a.test/", "javascript:1", "https://a.test#", "https://a\\.test/", "http://localhost@a.test"];
  for (const uri of unsafe) {
    const { body } = await doors.send("POST /oauth/mcp/register", {}, { redirect_uris: [uri] });
    assertHas(body, { error: "invalid_redirect_uri" });
  }
});
