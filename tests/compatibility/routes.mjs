// The arguments of the routes that read them by hand. No schema lists these, so each is tried: one is required if
// the call fails without it, and known if the call has another effect without it.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { bearer, newCode, READ } from "../e2e/harness/doors.mjs";
import { idleThread } from "../e2e/harness/unattended.mjs";

const form = { "content-type": "application/x-www-form-urlencoded" };
const encoded = (fields) => `${new URLSearchParams(fields)}`;

/** `fresh` gives all the arguments, `send` makes the call, and `effect` says what its answer shows of them. */
async function argumentsOf({ fresh, send, effect = () => null }) {
  const attempt = async (args) => {
    const answer = await send(args);
    return answer.status < 400 ? { effect: await effect(answer) } : undefined;
  };
  const all = await fresh();
  const whole = await attempt(all);
  assert.ok(whole, `The call with ${Object.keys(all)} fails.`);
  const schema = { properties: {}, required: [] };
  for (const [name, value] of Object.entries(all)) {
    const args = await fresh();
    delete args[name];
    const outcome = await attempt(args);
    schema.required.push(...(outcome ? [] : [name]));
    if (!isDeepStrictEqual(outcome, whole)) {
      schema.properties[name] = { type: Array.isArray(value) ? "array" : typeof value };
    }
  }
  return schema;
}

function signIn(world, doors) {
  const newSession = async () => {
    const sessions = JSON.parse((await world.t3(["auth", "session", "list", "--json"])).stdout);
    const { client, scopes } = sessions.toSorted((a, b) => a.issuedAt.localeCompare(b.issuedAt)).at(-1);
    return { client, scopes };
  };
  return {
    "POST /oauth/token": {
      fresh: async () => ({
        grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
        subject_token: await newCode(world),
        subject_token_type: "urn:t3:params:oauth:token-type:environment-bootstrap",
        requested_token_type: "urn:ietf:params:oauth:token-type:access_token",
        scope: READ,
        client_label: "A phone",
        client_os: "Android",
        client_device_type: "mobile",
      }),
      send: (args) => doors.send("POST /oauth/token", form, encoded(args)),
      effect: newSession,
    },
    "POST /api/auth/browser-session": {
      fresh: async () => ({ credential: await newCode(world), label: "A browser" }),
      send: (args) => doors.send("POST /api/auth/browser-session", {}, args),
      effect: newSession,
    },
    "POST /api/auth/link": {
      fresh: async () => ({ pairingCode: await newCode(world), access: "auto", from: { environmentId: "far" } }),
      send: (args) => doors.send("POST /api/auth/link", {}, args),
    },
    "POST /api/auth/pairing-token": {
      fresh: () => ({ label: "A phone", scopes: [READ] }),
      send: (args) => doors.send("POST /api/auth/pairing-token", bearer(world.token), args),
      effect: async ({ body }) => [body.label, (await doors.exchange(body.credential)).body.scope],
    },
  };
}

async function oauth(world, doors) {
  const metadata = { redirect_uris: ["http://localhost:9/"], client_name: "A client" };
  const register = (args) => doors.send("POST /oauth/mcp/register", {}, args);
  const client = { client_id: (await register(metadata)).body.client_id, redirect_uri: metadata.redirect_uris[0] };
  const verifier = "v".repeat(43);
  const challenge = createHash("sha256").update(verifier).digest("base64url");
  const request = { ...client, response_type: "code", code_challenge: challenge, code_challenge_method: "S256" };
  const consent = async () => ({ decision: "approve", access: "auto", code: await newCode(world) });
  const submit = (fields, query = request) =>
    doors.send(`POST /oauth/mcp/authorize?${encoded(query)}`, form, encoded(fields));
  const sentBack = ({ headers }) => Object.fromEntries(new URL(headers.location).searchParams);
  const proof = (code) => ({ ...client, grant_type: "authorization_code", code, code_verifier: verifier });
  const redeem = (args) => doors.send("POST /oauth/mcp/token", form, encoded(args));
  return {
    "POST /oauth/mcp/register": { fresh: () => ({ ...metadata }), send: register, effect: ({ body }) => body },
    "GET /oauth/mcp/authorize": {
      fresh: () => ({ ...request, state: "kept" }),
      send: async (query) => {
        const page = await doors.send(`GET /oauth/mcp/authorize?${encoded(query)}`);
        return page.status === 200 ? submit(await consent(), query) : page;
      },
      effect: (answer) => sentBack(answer).state,
    },
    "POST /oauth/mcp/authorize": {
      fresh: consent,
      send: submit,
      effect: async (answer) => sentBack(answer).error ?? (await redeem(proof(sentBack(answer).code))).body.scope,
    },
    "POST /oauth/mcp/token": { fresh: async () => proof(sentBack(await submit(await consent())).code), send: redeem },
  };
}

async function threads(world, doors) {
  const { id } = await idleThread(world);
  const { url } = await world.call("thread_share", { threadId: id });
  const guest = { ...bearer(new URL(url).hash.slice(1)), "t3-guest-browser": "a-browser-of-its-own" };
  const read = (args) => doors.send("POST /api/guest/read", guest, args);
  const owner = { ...bearer(world.token), "x-t3-orchestration-protocol": "2" };
  return {
    "GET /api/orchestration/threads/*/history": {
      fresh: () => ({ cursor: "1" }),
      send: (args) => doors.send(`GET /api/orchestration/threads/${id}/history?${encoded(args)}`, owner),
    },
    "POST /api/guest/read": { fresh: () => ({ fromPosition: 1 }), send: read, effect: ({ body }) => body.items },
    "POST /api/guest/send": {
      fresh: () => ({ text: "Hello.", files: [{ name: "a.txt", dataBase64: "YQ==" }] }),
      send: (args) => doors.send("POST /api/guest/send", guest, args),
      effect: async () => (await read({})).body.waiting.at(-1).attachments.length,
    },
  };
}

/** Entries for the surface. */
export async function routeArguments(world, doors) {
  const routes = { ...signIn(world, doors), ...(await oauth(world, doors)), ...(await threads(world, doors)) };
  const entries = [];
  for (const [name, route] of Object.entries(routes)) {
    entries.push([`arguments of ${name}`, await argumentsOf(route)]);
  }
  return entries;
}
