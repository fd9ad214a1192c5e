// Stores that are too large for the test suite. What the daemon reads and holds must not grow with them.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { bearer, Doors } from "../e2e/harness/doors.mjs";
import { fakeAgent } from "../e2e/harness/fake_agent.mjs";
import { Thread } from "../e2e/harness/threads.mjs";
import { idleThread } from "../e2e/harness/unattended.mjs";

const MiB = 1 << 20;

function costOf(pid) {
  const field = (file, pattern) => Number(readFileSync(`/proc/${pid}/${file}`, "utf8").match(pattern)[1]);
  const read = field("io", /^rchar:\s*(\d+)/m);
  return { "KiB read": Math.round(read / 1024), "KiB at the peak": field("status", /^VmHWM:\s*(\d+)/m) };
}

/** Starts a daemon, and gives what it cost until `use` has its answer. */
async function measure(world, use) {
  const start = performance.now();
  const doors = await Doors.serve(world);
  await use(doors);
  const cost = { ...costOf(world.runtime.pid), ms: Math.round(performance.now() - start) };
  await world.t3(["stop"]);
  return cost;
}

/** Times are only reported, since they depend on the machine. */
function compare(name, small, large) {
  const described = `${name}: ${JSON.stringify({ small, large })}`;
  assert.ok(large["KiB read"] - small["KiB read"] < 4096, described);
  assert.ok(large["KiB at the peak"] - small["KiB at the peak"] < 8192, described);
  const rows = Object.keys(small).map((unit) => [`${unit}, ${name} (${small[unit]} on a small store)`, large[unit]]);
  return Object.fromEntries(rows);
}

const sql = (world, script) => world.exec("sqlite3", world.database, script);

// Copies of real rows stand in for years of use.
const copies = (count) => `WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < ${count})`;

async function millionEvents(world) {
  const [watched, noisy] = [await idleThread(world), await idleThread(world)];
  await world.t3(["stop"]);
  const resume = (afterSequence) => async (doors) => {
    const socket = await doors.socket(bearer(world.token));
    const payload = { threadId: watched.id, afterSequence, requestCompletionMarker: true };
    assert.equal((await socket.request("orchestration.subscribeThread", payload))._tag, "Chunk");
  };
  const last = Number(sql(world, "SELECT sequence FROM counters"));
  const small = await measure(world, resume(0));
  sql(world, `${copies(1_000_000)} INSERT INTO events SELECT ${last} + 8 * n, thread_id, occurred_at, record
    FROM copy, (SELECT * FROM events WHERE thread_id = '${noisy.id}' ORDER BY sequence DESC LIMIT 1);
    UPDATE counters SET sequence = (SELECT max(sequence) FROM events)`);
  assert.ok(sql(world, "SELECT count(*) FROM events") > 1_000_000);
  return compare("resuming 500,000 events behind", small, await measure(world, resume(last + 8 * 500_000)));
}

async function fiveGigabytes(world) {
  const flags = fakeAgent(world, () => ({
    "session/prompt": () => ({ error: { code: -32603, message: "x".repeat(60 << 20) } }),
  }));
  const filler = await idleThread(world);
  await world.t3(["stop"]);
  const list = () => world.call("t3_thread_list", { allProjects: true });
  const small = await measure(world, list);
  assert.equal((await (await Thread.start(world, "hello", flags)).wait(1)).failure.code, "provider_error");
  await world.t3(["stop"]);
  sql(world, `PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    ${copies(5000)} INSERT INTO items (thread_id, ordinal, is_message, is_open, record, text)
    SELECT thread_id, 100 + n, 0, 0, record, printf('%.*c', ${MiB}, 'x')
    FROM copy, (SELECT * FROM items WHERE thread_id = '${filler.id}' ORDER BY ordinal DESC LIMIT 1);
    PRAGMA journal_mode = WAL`);
  assert.ok(statSync(world.database).size > 5e9);
  return compare("starting on 5 GB", small, await measure(world, list));
}

/** Each takes a new world, and gives counts by name. */
export const largeCases = [millionEvents, fiveGigabytes];
