// What a process has cost so far, from /proc.

import { readdirSync, readFileSync } from "node:fs";

const read = (path) => readFileSync(`/proc/${path}`, "utf8");
const field = (text, name) => Number(text.match(new RegExp(`^${name}:\\s+(\\d+)`, "m"))[1]);

export const rssMiB = (pid) => field(read(`${pid}/smaps_rollup`), "Rss") / 1024;
export const pssMiB = (pid) => field(read(`${pid}/smaps_rollup`), "Pss") / 1024;
export const peakMiB = (pid) => field(read(`${pid}/status`), "VmHWM") / 1024;

/** Nanoseconds on a CPU, and the number of times on one, by thread. */
function sample(pids) {
  const tasks = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((task) => `${pid}/task/${task}`));
  return new Map(tasks.map((task) => [task, read(`${task}/schedstat`).split(" ").map(Number)]));
}

/** What these processes spend while `work` runs. A thread that ends meanwhile takes its counters with it. */
export async function costOf(pids, work) {
  const start = performance.now();
  const before = sample(pids);
  await work();
  const elapsedMs = performance.now() - start;
  const after = sample(pids);
  const growth = (column) =>
    [...after].reduce((sum, [task, counters]) => sum + counters[column] - (before.get(task)?.[column] ?? 0), 0);
  return { cpuMicroseconds: growth(0) / 1000, cores: growth(0) / 1e6 / elapsedMs, wakeUps: growth(2) };
}
