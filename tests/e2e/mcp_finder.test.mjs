// A thread's short list of tools, and the tool that finds and calls the rest.

import assert from "node:assert/strict";
import { bearer, Doors } from "./harness/doors.mjs";
import { rpc, startAgent, Tools } from "./harness/mcp.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { scripted } from "./harness/threads.mjs";

const namesOf = ({ tools }) => tools.map(({ name }) => name);

async function inThread(world, flags) {
  world.settings({ linkedEnvironmentsEnabled: true });
  const doors = await Doors.serve(world);
  const agent = await startAgent(world, flags);
  const [short, whole] = [await Tools.asGiven(agent.url, agent.token), await Tools.at(agent.url, agent.token)];
  return { ...agent, doors, short, whole };
}

scenario("a thread is listed at most 15 KB, in which every tool is there or is named", async (world) => {
  const { doors, token, url, short, whole } = await inThread(world);
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const headers = { ...bearer(token), "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/list" };
  const { text, body } = await doors.send("POST /mcp", headers, rpc("tools/list", { _meta }));
  assert.ok(Buffer.byteLength(text) <= 15_000, `The list has ${Buffer.byteLength(text)} bytes.`);

  const { t3_tools: finder, ...common } = short.listed;
  assert.deepEqual(namesOf(body.result), Object.keys(short.listed));
  const named = finder.description.match(/They are: (.*)\./)[1].split(", ");
  assert.deepEqual([...Object.keys(common), ...named].sort(), Object.keys(whole.listed).sort());
  assert.ok(common.delegate_task && common.t3_thread_launch && common.task_status);
  assertHas(finder.annotations, { readOnlyHint: false, destructiveHint: true });
  for (const name of named) {
    const { tools } = await short.call("t3_tools", { name });
    assert.deepEqual(tools.map(({ inputSchema }) => inputSchema), [whole.listed[name].inputSchema], name);
  }

  const outside = await Tools.asGiven(url, world.token);
  assert.ok(outside.listed.schedule_task && !outside.listed.t3_tools);
  await outside.assertBadCall("t3_tools", {});
  await whole.assertBadCall("t3_tools", {});
  assertHas(await doors.send("POST /mcp?tools=some", bearer(token), rpc("tools/list")), { status: 400 });
});

scenario("the finder finds by words, and calls only when it is given arguments", async (world) => {
  const { thread, short, whole } = await inThread(world);
  const found = await short.call("t3_tools", { query: "Watch a pull request" });
  assert.ok(namesOf(found).includes("watch_pull_request") && "link_pull_requests" in found.others);
  for (const args of [{}, { query: "zzz" }]) {
    assert.deepEqual(Object.keys((await short.call("t3_tools", args)).others), Object.keys(whole.listed));
  }

  const renaming = { name: "t3_thread_update", arguments: { action: "rename", title: "Found" } };
  for (const bad of [{ ...renaming, title: "T" }, { ...renaming, query: "q" }, { arguments: {} }, { name: 7 }]) {
    await short.assertFails("t3_tools", bad, "invalid_request");
  }
  assert.notEqual((await thread.show()).thread.title, "Found");
  assert.deepEqual(await short.call("t3_tools", renaming), { threadId: thread.id, title: "Found" });
  assertHas(await short.call("t3_tools", { name: "t3_queue_list", arguments: {} }), { items: [] });
  assertHas(await short.call("t3_thread_list"), { currentThreadId: thread.id });
});

scenario("a call through the finder has the tool's own limits and errors", async (world) => {
  const { doors, token, short } = await inThread(world, [...scripted, "--plan"]);
  const call = async (name, args, query = "") =>
    (await doors.send(`POST /mcp${query}`, bearer(token), rpc("tools/call", { name, arguments: args }))).body.result;
  for (const [name, args, code, query] of [
    ["t3_project_create", { title: "P" }, "capability_denied"],
    ["t3_thread_launch", { title: "T", interactionMode: "default" }, "interaction_mode_escalation_denied"],
    ["t3_thread_update", { action: "rename", title: "T" }, "capability_denied", "?access=read-only"],
    ["t3_thread_list", { limit: 0 }, "invalid_request"],
    ["t3_worktree_status", { threadId: 7 }, "invalid_request"],
  ]) {
    const direct = await call(name, args, query);
    assertHas(JSON.parse(direct.content[0].text), { code });
    assert.deepEqual(await call("t3_tools", { name, arguments: args }, query), direct);
  }
  for (const name of ["inbox_respond", "run_watch", "t3_tools", "nonsense"]) {
    await short.assertFails("t3_tools", { name, arguments: {} }, "invalid_request");
  }
});
