// Each limit, at its default, just under and far over, with the daemon's memory capped.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { request } from "node:http";
import { Readable } from "node:stream";
import WebSocket from "ws";
import { Clock, DAY } from "./harness/clock.mjs";
import { bearer, Doors, newToken } from "./harness/doors.mjs";
import { fakeAgent } from "./harness/fake_agent.mjs";
import { environmentOf, isAlive, parentOf, until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { Caller, delegating, flatten, mcp, tasksOf } from "./harness/tasks.mjs";
import { gate, Thread } from "./harness/threads.mjs";
import { idleThread, untilEqual } from "./harness/unattended.mjs";

const KiB = 1 << 10;
const MiB = 1 << 20;

/** Past 512 MiB more than it starts with, its allocations fail. Every scenario has a cap on time. */
async function serveCapped(world) {
  const doors = await Doors.serve(world);
  const { pid } = world.runtime;
  const now = readFileSync(`/proc/${pid}/status`, "utf8").match(/^VmData:\s*(\d+)/m)[1] * KiB;
  // AddressSanitizer maps terabytes, which this limit cannot allow for. scripts/test gives it a cap of its own.
  if (now < MiB * MiB) {
    world.exec("prlimit", "--pid", pid, `--data=${now + 512 * MiB}:`);
  }
  return doors;
}

async function assertTooLarge(world, operation, args, pattern) {
  const { status, body } = await world.post(operation, args);
  assert.deepEqual([status, body.code], [413, "too_large"], body.message);
  assert.match(body.message, pattern);
}

/** Sends a gibibyte, or as much as the daemon takes before it answers. */
async function flood(world, headers) {
  const url = `${world.runtime.origin}/api/v1/t3_project_list`;
  const sent = request(url, { method: "POST", agent: false, headers: { ...bearer(world.token), ...headers } });
  const source = Readable.from(Array(1024).fill(Buffer.alloc(MiB, " ")));
  source.pipe(sent);
  const [response] = await once(sent, "response");
  sent.on("error", () => {});
  source.unpipe(sent);
  const { message } = JSON.parse(Buffer.concat(await response.toArray()));
  sent.destroy();
  return `${response.statusCode} ${message}`;
}

scenario("an HTTP body may have 16 MiB, and a gibibyte is refused, declared or not", async (world) => {
  await serveCapped(world);
  await world.call("t3_project_list", "{}".padEnd(16 * MiB));
  assert.match(await flood(world, { "content-length": 1024 * MiB }), /^413 .*16 MiB/);
  assert.match(await flood(world, { "transfer-encoding": "chunked" }), /^413 .*16 MiB/);
  await world.call("t3_project_list");
});

scenario("JSON may nest 128 deep, and 8 million levels are refused", async (world) => {
  await serveCapped(world);
  const nested = (depth) => `{"deep":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`;
  await world.call("t3_project_list", nested(128));
  await assertTooLarge(world, "t3_project_list", nested(129), /128/);
  await assertTooLarge(world, "t3_project_list", nested(8_000_000), /128/);
});

scenario("a prompt may have 120,000 characters, and a longer one is refused wherever it is given", async (world) => {
  await serveCapped(world);
  const caller = await Caller.start(world);
  const { projectId } = (await caller.read()).thread;
  const agent = { projectId, modelSelection: { instanceId: "scripted" } };
  const places = (text) => [
    ["t3_thread_launch", { ...agent, message: text }],
    ["t3_thread_send", { threadId: caller.id, message: text, mode: "queue" }],
    ["schedule_task", { ...agent, prompt: text, schedule: { type: "interval", everyMs: DAY } }],
  ];
  for (const text of ["x".repeat(120_001), "x".repeat(4_000_000)]) {
    for (const [operation, args] of places(text)) {
      await assertTooLarge(world, operation, args, /120,000/);
    }
    assert.match((await caller.rpc("tools/call", { name: "delegate_task", arguments: { task: text } }))
      .result.content[0].text, /120,000/);
  }
  assert.equal((await world.json(["thread", "list"])).length, 1);
  for (const [operation, args] of places("😀".repeat(120_000))) {
    await world.call(operation, args);
  }
  await caller.delegate("😀".repeat(120_000));
});

scenario("an agent's line may have 64 MiB, and one of 600 MiB is skipped with an error", async (world) => {
  const flags = fakeAgent(world, (agent) => ({
    "session/prompt": async ({ prompt }) => {
      const write = (bytes) => new Promise((resolve) => process.stdout.write(bytes, resolve));
      const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Long. " } };
      const params = { sessionId: agent.sessionId, update };
      await write(JSON.stringify({ jsonrpc: "2.0", method: "session/update", params }).padEnd(1 << 20));
      const spaces = Buffer.alloc(1 << 20, " ");
      for (let left = prompt.at(-1).text.match(/(\d+) MiB$/)[1] - 1; left > 0; --left) {
        await write(spaces);
      }
      await write("\n");
      return agent.say("Short.");
    },
  }));
  await serveCapped(world);
  const thread = await Thread.start(world, "64 MiB", flags);
  const errors = async () => (await thread.items()).filter(({ type }) => type === "error").map(({ text }) => text);
  assert.equal((await thread.wait()).reply, "Long. Short.");
  assert.deepEqual(await errors(), []);
  assert.equal(await thread.ask("600 MiB"), "Short.");
  assert.match((await errors()).join("\n"), /^[^\n]*64 MiB[^\n]*$/);
});

/** Requires that this is the head and the tail of a longer text, with a mark between them. */
function assertCut(text, limit) {
  assert.ok(text.length > limit * 0.9 && text.length < limit + 200, `It has ${text.length} bytes.`);
  assert.match(text.replace(/x+/g, "x"), /^HEADx\s.*\d.*\sxTAIL$/s);
}

scenario("a message of 8 MiB is stored whole, and one of 24 MiB keeps its head and tail", async (world) => {
  const flags = fakeAgent(world, (agent) => ({
    "session/prompt": ({ prompt }) => {
      const text = `HEAD${"x".repeat((prompt.at(-1).text.match(/(\d+) MiB$/)[1] << 20) - 8)}TAIL`;
      for (let start = 0; start < text.length; start += 1 << 20) {
        agent.say(text.slice(start, start + (1 << 20)));
      }
      return { stopReason: "end_turn" };
    },
  }));
  await serveCapped(world);
  const thread = await Thread.start(world, "8 MiB", flags);
  assert.ok((await thread.wait()).reply === `HEAD${"x".repeat(8 * MiB - 8)}TAIL`, "It is not whole.");
  assertCut(await thread.ask("24 MiB"), 8 * MiB);
});

scenario("tool output of 256 KiB is stored whole, and 8 MiB keep their head and tail", async (world) => {
  const doors = await serveCapped(world);
  const socket = await doors.socket(bearer(world.token));
  const stored = async (bytes) => {
    const print = `printf HEAD; head -c ${bytes - 8} /dev/zero | tr '\\0' x; printf TAIL`;
    const thread = await idleThread(world, `@@shell ${print} @@say Done.`);
    const { itemId } = (await thread.read()).items.find(({ type }) => type === "command_execution");
    return (await socket.request("orchestration.getTurnItem", { threadId: thread.id, itemId })).exit.value.item.output;
  };
  assert.ok((await stored(256 * KiB)) === `HEAD${"x".repeat(256 * KiB - 8)}TAIL`, "It is not whole.");
  assertCut(await stored(8 * MiB), 256 * KiB);
});

scenario("32 agents work at once, and the other 68 wait their turn", async (world) => {
  await serveCapped(world);
  const launch = (message) =>
    world.call("t3_thread_launch", { projectPath: world.repo, message, modelSelection: { instanceId: "scripted" } });
  const count = async (status) => (await world.call("t3_thread_list", { allProjects: true, statuses: [status] })).total;
  const counts = async () => [await count("running"), await count("queued"), await count("completed")];
  const holders = [];
  while (holders.length < 32) {
    holders.push(await launch("@@sleep 600"));
  }
  await untilEqual(counts, [32, 0, 0]);
  await Promise.all(Array.from({ length: 68 }, () => launch("@@say Done.")));
  assert.deepEqual(await counts(), [32, 68, 0]);
  assert.equal((await world.call("server_status")).agents.length, 32);
  await new Thread(world, holders[0].threadId).stop();
  await until("all have had a turn", async () => (await count("completed")) === 68, { limitMs: 90_000, pauseMs: 200 });
});

scenario("a thread may have 64 open children, of 300 that are asked for at once", async (world) => {
  world.settings({ limits: { workingAgents: 2 } });
  await serveCapped(world);
  const caller = await Caller.start(world);
  const ask = () => caller.rpc("tools/call", { name: "delegate_task", arguments: { task: "@@sleep 600" } });
  const results = (await Promise.all(Array.from({ length: 300 }, ask))).map(({ result }) => result);
  const refused = results.filter(({ isError }) => isError);
  assert.deepEqual([refused.length, (await tasksOf(caller)).length], [236, 64]);
  refused.forEach(({ content }) => assert.match(content[0].text, /\b64\b/));
});

scenario("delegation that would go 12 deep ends at 4", async (world) => {
  await serveCapped(world);
  const script = (depth) => (depth === 0 ? "@@say Bottom." : `${delegating(script(depth - 1))} @@echo`);
  const root = await idleThread(world, script(12));
  const tasks = flatten(await tasksOf(root));
  assert.deepEqual(tasks.map(({ status }) => status), Array(4).fill("completed"));
  assert.match((await new Thread(world, tasks.at(-1).childThreadId).said("assistant"))[0], /nested 4 deep/);
});

scenario("a thread that would wake itself for ever gets 100 automatic turns", async (world) => {
  await serveCapped(world);
  const thread = await idleThread(world);
  const again = mcp("t3_thread_send", { threadId: thread.id, message: "Again.", mode: "queue" });
  await thread.send(`${again} @@on Again. ${again}`);
  const state = () => world.call("t3_thread_read", { threadId: thread.id, limit: 1, runLimit: 1 });
  await until("it pauses", async () => (await state()).thread.status === "failed", { limitMs: 120_000, pauseMs: 250 });
  const { failure, error } = await thread.wait(1);
  // Two are the person's, and the last is the one that was refused.
  assert.deepEqual([failure.code, (await state()).thread.runCount], ["loop_detected", 2 + 100 + 1]);
  assert.match(error, /\b100\b/);
});

scenario("an agent with background work outlasts the idle limit", async (world) => {
  // The test clock does not move this timer.
  world.settings({ limits: { agentIdleMs: 100 } });
  await serveCapped(world);
  const working = await Thread.start(world, "@@background 600 Late. @@say Started.");
  await until("its turn ends", async () => (await working.statuses())[0] === "completed");
  const agent = await working.agentPid();
  await idleThread(world);
  await world.assertOnlyProcesses(world.runtime.pid, agent, parentOf(agent));
  assert.ok(isAlive(agent));
});

// Growth

scenario("a megabyte in 100,000 deltas takes under two, and deleting its thread gives them back", async (world) => {
  const flags = fakeAgent(world, (agent) => ({
    "session/prompt": () => Array.from({ length: 100_000 }, (_, n) => agent.say(`${n % 1000}`.padEnd(10))).at(-1),
  }));
  const size = async () => {
    await world.t3(["stop"]);
    const log = statSync(`${world.database}-wal`, { throwIfNoEntry: false });
    return statSync(world.database).size + (log?.size ?? 0);
  };
  await serveCapped(world);
  const empty = await size();
  await serveCapped(world);
  const thread = await Thread.start(world, "hello", flags);
  assert.equal((await thread.wait()).reply.trimEnd().length, 999_993);
  const full = await size();
  assert.ok(full - empty > 900_000 && full - empty < 2_000_000, `The store grew by ${full - empty} bytes.`);
  await serveCapped(world);
  await world.call("thread_delete", { threadId: thread.id });
  const after = await size();
  assert.ok(after - empty < 200_000, `${after - empty} bytes are left.`);
});

scenario("a 50 MB thread opens in small frames for a slow reader, and pages to its start", async (world) => {
  const flags = fakeAgent(world, (agent) => ({
    "session/prompt": () => {
      for (let n = 0; n < 500; ++n) {
        agent.update({ sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "x".repeat(100_000) } });
        agent.say(`${n}`);
      }
      return { stopReason: "end_turn" };
    },
  }));
  const doors = await serveCapped(world);
  const thread = await Thread.start(world, "hello", flags);
  await thread.wait();

  const headers = { ...bearer(world.token), "x-t3-orchestration-protocol": "2" };
  const socket = new WebSocket(`${doors.origin}/ws?orchestrationProtocol=2`, { headers });
  const frames = [];
  socket.on("message", (data) => frames.push({ bytes: data.length, ...JSON.parse(data) }));
  await once(socket, "open");
  socket.pause();
  const payload = { threadId: thread.id };
  socket.send(JSON.stringify({ _tag: "Request", id: 0, tag: "orchestration.subscribeThread", payload, headers: [] }));
  socket.send(JSON.stringify({ _tag: "Ping" }));

  const get = async (route) => {
    const { status, text, body } = await doors.send(`GET /api/orchestration/threads/${thread.id}/${route}`, headers);
    assert.ok(status === 200 && text.length < 2 * MiB, `${route} gave ${status}, with ${text.length} bytes.`);
    return body;
  };
  const latest = await get("bounded");
  let items = latest.projection.visibleTurnItems.length;
  for (let cursor = latest.historyCursor; cursor; ) {
    const page = await get(`history?cursor=${encodeURIComponent(cursor)}`);
    [items, cursor] = [items + page.items.length, page.nextCursor];
  }
  assert.equal(items, 1001);

  socket.resume();
  const hasGot = (tag) => frames.some(({ _tag }) => _tag === tag);
  await until("it gets a snapshot and a pong", () => hasGot("Chunk") && hasGot("Pong"));
  socket.close();
  assert.deepEqual(frames.map(({ bytes }) => bytes).filter((bytes) => bytes > 2 * MiB), []);
});

// The store, the environment and credentials

scenario("a garbage row flags its own thread, and no other", async (world) => {
  const threads = [await idleThread(world), await idleThread(world), await idleThread(world)];
  const [damaged, inRun, sound] = threads;
  const hold = gate(world);
  await inRun.send(hold.directive);
  await hold.reached();
  await world.killDaemon();
  world.exec("sqlite3", world.database, `UPDATE threads SET record = x'ff00' WHERE id = '${damaged.id}';
    UPDATE runs SET record = '{"status": 7' WHERE thread_id = '${inRun.id}'`);
  await serveCapped(world);

  assert.equal(await sound.ask("@@say Well."), "Well.");
  assert.equal((await world.json(["thread", "list"])).length, 3);
  await world.json(["inbox"]);
  for (const { id } of [damaged, inRun]) {
    const { status, body } = await world.post("t3_thread_send", { threadId: id, message: "hello" });
    assert.notEqual(status, 200);
    assert.match(body.message, /damaged/);
  }
});

scenario("a store whose making was cut off is made again", async (world) => {
  world.write(".t3d/userdata/statev2.sqlite.new", "SQLite format 3\0 torn");
  world.write(".t3d/userdata/statev2.sqlite-wal", "torn");
  await serveCapped(world);
  assert.equal((await (await idleThread(world)).wait()).reply, "Ready.");
});

scenario("an agent gets none of the daemon's secrets, and none of its descriptors", async (world) => {
  const flags = ["--provider", "plain", "--sandbox", "none"];
  const command = ["sh", "-c", "exec sleep 600"];
  world.settings({ providerInstances: { plain: { driver: "acp", config: { command } } } });
  const env = { T3_MCP_TOKEN: "a-parent's-token", SOME_API_KEY: "the-user's-key" };
  world.env.SOME_API_KEY = env.SOME_API_KEY;
  // Descriptor 7 is one that whoever started the daemon leaked to it.
  const daemon = world.spawn(["sh", "-c", 'exec "$0" serve 7</dev/null', world.binary], { env });
  await until("the daemon serves", () => world.runtime?.pid === daemon.pid);
  await new Doors(world.runtime.origin).socket(bearer(world.token));
  const agent = await (await Thread.start(world, "hello", flags)).agentPid();
  await until("it runs its program", () => readlinkSync(`/proc/${agent}/exe`).endsWith("/sleep"));

  await untilEqual(() => readdirSync(`/proc/${agent}/fd`), ["0", "1", "2"]);
  const variables = environmentOf(agent);
  assert.ok(variables.includes(`SOME_API_KEY=${env.SOME_API_KEY}`));
  assert.deepEqual(variables.filter((entry) => entry.includes(world.token) || entry.includes(env.T3_MCP_TOKEN)), []);
});

scenario("after 40 days a live agent and an active client still work, and an idle client does not", async (world) => {
  const clock = new Clock(world);
  const doors = await serveCapped(world);
  const caller = await Caller.start(world);
  const [active, idle, listening] = [await newToken(world), await newToken(world), await newToken(world)];
  const socket = await doors.socket(bearer(listening));
  const statusOf = async (token) => (await world.post("t3_project_list", {}, bearer(token))).status;
  for (let days = 0; days < 40; days += 10) {
    clock.advance(10 * DAY);
    assert.equal(await statusOf(active), 200);
    await socket.assertServed();
  }
  assert.deepEqual([await statusOf(listening), await statusOf(idle)], [200, 401]);
  assertHas(await caller.result("@@say Done."), { status: "completed" });
  await caller.finish();
});
