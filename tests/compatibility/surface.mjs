// What a binary offers in public, as a map from names to JSON Schemas of arguments.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import WebSocket from "ws";
import { bearer, Doors, newToken } from "../e2e/harness/doors.mjs";
import { startAgent, Tools } from "../e2e/harness/mcp.mjs";
import { until } from "../e2e/harness/processes.mjs";
import { routeArguments } from "./routes.mjs";

export const snapshotFile = new URL("../fixtures/surface.json", import.meta.url);
export const resultsFile = new URL("../fixtures/results.json", import.meta.url);
export const readSnapshot = (file = snapshotFile) => JSON.parse(readFileSync(file, "utf8"));

/** Starts a daemon with every door open. */
export function serveAll(world) {
  world.settings({ guestSharingEnabled: true, linkedEnvironmentsEnabled: true });
  return Doors.serve(world);
}

/** Prose may change. An argument that is named `description` is an object, and stays. */
const withoutProse = (schema) =>
  JSON.parse(JSON.stringify(schema, (key, value) =>
    (["description", "title"].includes(key) && typeof value === "string" ? undefined : value)));

async function operations(doors) {
  const api = (await doors.send("GET /api/v1/openapi.json")).body;
  const named = (kind, schemas) => Object.entries(schemas).map(([name, schema]) => [`${kind} ${name}`, schema]);
  return [
    ...Object.entries(api.paths).map(([path, { post }]) =>
      [`operation ${path.split("/").at(-1)}`, post.requestBody.content["application/json"].schema]),
    ...named("arguments of method", api["x-t3d-socket-arguments"]),
    ...named("arguments of command", api["x-t3d-socket-commands"]),
  ].map(([name, schema]) => [name, withoutProse(schema)]);
}

async function tools(world) {
  const { url, token } = await startAgent(world);
  const entries = [];
  const outsider = await newToken(world, { access: "full-access" });
  for (const [caller, credential] of [["thread", token], ["outsider", outsider]]) {
    const { listed, client } = await Tools.at(url, credential);
    await client.close();
    for (const { name, inputSchema } of Object.values(listed)) {
      entries.push([`${caller}'s tool ${name}`, withoutProse(inputSchema)]);
    }
  }
  return entries;
}

/** Positional arguments are named by their place, and a flag without a value is a boolean. */
function schemaOfHelp(help) {
  const schema = { properties: {}, required: [] };
  const add = (name, type, notes) => {
    schema.properties[name] = { type, ...(!notes.includes("...") && { maxItems: 1 }) };
    schema.required.push(...(notes.includes("REQUIRED") ? [name] : []));
  };
  const positionals = help.match(/^Positionals:\n(.*?)\n\n/ms)?.[1] ?? "";
  [...positionals.matchAll(/^ {2}\S+((?: \S+)*)/gm)].forEach(([, notes], at) => add(`${at + 1}`, "string", notes));
  for (const [, names, notes] of help.matchAll(/^ {2}(-\S+)((?: \S+)*)/gm)) {
    const takesValue = /^ (?!REQUIRED)[A-Z]/.test(notes);
    names.split(",").forEach((name) => add(name, takesValue ? "string" : "boolean", notes));
  }
  return schema;
}

async function commands(world) {
  const entries = [];
  for (const [, name] of (await world.t3(["--help"])).stdout.matchAll(/^ {2}([a-z-]+(?: [a-z-]+)*) {2}/gm)) {
    entries.push([`command ${name}`, schemaOfHelp((await world.t3([...name.split(" "), "--help"])).stdout)]);
  }
  return entries;
}

/** Those of the names that the socket knows. Their payloads are invalid, so nothing is carried out. */
async function socketNames(world, names) {
  const url = `${world.runtime.origin}/ws?orchestrationProtocol=2`;
  const socket = new WebSocket(url, { headers: bearer(world.token) });
  const answers = new Map();
  socket.on("message", (data) => answers.set(JSON.parse(data).requestId, `${data}`));
  await once(socket, "open");
  const send = (id, tag, payload) => socket.send(JSON.stringify({ _tag: "Request", id, tag, payload, headers: [] }));
  const named = (kind) => names.filter((name) => name.startsWith(kind)).map((name) => [name, name.slice(kind.length)]);
  const [methods, types] = [named("socket method "), named("socket command ")];
  methods.forEach(([name, tag]) => send(name, tag, []));
  types.forEach(([name, type]) => send(name, "orchestration.dispatchCommand", { type, commandId: name }));
  // Some streams stay silent, but an unknown method is refused before a later request is answered.
  send("last", "server.probe", {});
  await until("the socket answers", () => ["last", ...types.map(([name]) => name)].every((id) => answers.has(id)));
  socket.close();
  const isKnown = (name) => !/Unknown request tag|"type must be one of/.test(answers.get(name) ?? "");
  return [...methods, ...types].map(([name]) => name).filter(isKnown);
}

async function routeNames(doors, names) {
  const served = [];
  for (const name of names.filter((each) => each.startsWith("route "))) {
    const { status, text } = await doors.send(name.slice("route ".length).replace("*", "any"));
    served.push(...(status === 405 || text.includes("There is nothing here") ? [] : [name]));
  }
  return served;
}

/** A daemon cannot list its routes and socket methods, so it is asked for each of those among `names`. */
export async function surfaceOf(world, names) {
  const doors = await serveAll(world);
  const probed = [...(await socketNames(world, names)), ...(await routeNames(doors, names))].map((name) => [name, {}]);
  const listed = [...(await operations(doors)), ...(await tools(world)), ...(await commands(world))];
  return Object.fromEntries([...probed, ...listed, ...(await routeArguments(world, doors))]);
}
