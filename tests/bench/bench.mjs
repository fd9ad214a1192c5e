// Prints what t3d costs as a Markdown table. docs/performance.md explains each method.

import assert from "node:assert/strict";
import { cpus, release, totalmem } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parentOf, until } from "../e2e/harness/processes.mjs";
import { counted, Thread } from "../e2e/harness/threads.mjs";
import { inWorld } from "../e2e/harness/world.mjs";
import { costOf, pssMiB, rssMiB } from "./proc.mjs";

const settleMs = 1000;
const idleMs = 5000;

async function repeat(count, measure) {
  const samples = [];
  while (samples.length < count) {
    samples.push(await measure());
  }
  return samples;
}

function report(name, unit, samples, method) {
  const sorted = samples.map((value) => Number(value.toPrecision(3))).sort((a, b) => a - b);
  const median = sorted[Math.floor(sorted.length / 2)];
  console.log(`| ${name} | ${median} ${unit} | ${sorted[0]} to ${sorted.at(-1)} | ${sorted.length} | ${method} |`);
}

async function commandStart(world) {
  const runs = 200;
  // A shell starts them, since Node's own cost of starting a program would hide the program's.
  const loop = `start=$EPOCHREALTIME; for ((n = 0; n < ${runs}; ++n)); do "$@" >/dev/null || exit; done
                echo "$start" "$EPOCHREALTIME"`;
  const time = (...argv) => {
    const [start, end] = world.exec("bash", "-c", loop, "bash", ...argv).split(" ");
    return ((end - start) * 1000) / runs;
  };
  report("`--version`", "ms", await repeat(5, () => time(world.binary, "--version")), `Mean of ${runs} runs`);
  report("`/bin/true`, for scale", "ms", await repeat(5, () => time("/bin/true")), `Mean of ${runs} runs`);
}

async function daemonStart(world) {
  await world.t3(["project", "add", "."]);
  const answers = () => world.runtime && world.call("t3_project_list");
  const samples = await repeat(21, async () => {
    const start = performance.now();
    const daemon = world.launch(["serve"]);
    await until("the daemon answers", answers, { pauseMs: 1 });
    const elapsed = performance.now() - start;
    await world.t3(["stop"]);
    await daemon.done;
    return elapsed;
  });
  report("Start to first answer", "ms", samples, "From the spawn to an answered `t3_project_list`");
}

async function idleDaemon(world) {
  const samples = await repeat(3, async () => {
    const { pid } = await world.serve();
    await world.call("t3_project_list");
    await sleep(settleMs);
    const { wakeUps } = await costOf([pid], () => sleep(idleMs));
    const sample = { wakeUps, rss: rssMiB(pid) };
    await world.t3(["stop"]);
    return sample;
  });
  report("Idle memory", "MiB", samples.map(({ rss }) => rss), "RSS of the daemon, after one request");
  report("Idle wake-ups", `in ${idleMs / 1000} s`, samples.map(({ wakeUps }) => wakeUps), "All threads of the daemon");
}

async function idleSchedules(world) {
  const count = 10_000;
  const { pid } = await world.serve();
  const { id: projectId } = await world.call("t3_project_create", { workspaceRoot: world.repo });
  const add = (schedule) =>
    world.call("schedule_task", {
      projectId, schedule, prompt: "@@say Due.", modelSelection: { instanceId: "scripted" },
      workspaceStrategy: { type: "root" },
    });
  const later = (n) =>
    n % 2 ? { type: "interval", everyMs: 3_600_000 + n } : { type: "cron", expression: `${n % 60} 3 29 2 *` };
  for (let made = 0; made < count; made += 50) {
    await Promise.all(Array.from({ length: 50 }, (_, n) => add(later(made + n))));
  }
  // It shows that the daemon was asleep, and not deaf.
  const dueAt = Date.now() + 2 * settleMs + 3 * idleMs;
  const { scheduledTaskId } = await add({ type: "once", runAt: new Date(dueAt).toISOString() });
  await sleep(settleMs);
  const samples = await repeat(3, async () => (await costOf([pid], () => sleep(idleMs))).wakeUps);
  await sleep(dueAt - Date.now());
  const started = async () => (await world.call("schedule_history", { scheduledTaskId })).runs[0]?.startedAt;
  const lateMs = Date.parse(await until("the task that is due runs", started)) - dueAt;
  report("Idle wake-ups, 10,000 schedules", `in ${idleMs / 1000} s`, samples, "Until just before one is due");
  report("That one's delay", "ms", [lateMs], "From its slot until its message is sent");
}

/** A thread whose agent has had one turn, so that no start-up cost is left. */
async function warmThread(world) {
  const thread = await Thread.start(world, "@@say Ready.");
  await thread.wait();
  return { thread, keeper: parentOf(await thread.agentPid()) };
}

async function keeperMemory(world) {
  await world.serve();
  const threads = await repeat(21, () => warmThread(world));
  report("Keeper memory", "MiB", threads.map(({ keeper }) => pssMiB(keeper)), "PSS of each, all alive at once");
}

async function streaming(world, name, deltas, pauseMs) {
  const daemon = await world.serve();
  const { thread, keeper } = await warmThread(world);
  const samples = await repeat(3, async () => {
    const { cpuMicroseconds } = await costOf([daemon.pid, keeper], async () => {
      const message = `@@stream ${deltas} ${pauseMs}`;
      const { runId } = await world.call("t3_thread_send", { threadId: thread.id, message });
      const wait = () => world.call("t3_thread_wait", { threadId: thread.id, runId });
      await until("the run ends", async () => !(await wait()).timedOut);
    });
    assert.ok((await thread.wait()).reply === counted(deltas), "The stored reply is not what was streamed.");
    return cpuMicroseconds / deltas;
  });
  const pace = pauseMs === 0 ? "at once" : `${pauseMs} ms apart`;
  report(`CPU per delta, ${name}`, "µs", samples, `Daemon and keeper; ${deltas} deltas ${pace}, stored whole`);
}

console.log(`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Linux ${release()}\n`);
console.log("| Measure | Median | Range | Samples | Method |\n|---|---|---|---|---|");
const benchmarks = [
  commandStart,
  daemonStart,
  idleDaemon,
  idleSchedules,
  keeperMemory,
  (world) => streaming(world, "burst", 100_000, 0),
  (world) => streaming(world, "paced", 500, 20),
];
for (const benchmark of benchmarks) {
  await inWorld({}, benchmark);
}
