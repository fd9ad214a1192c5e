// What a process has cost so far, from /proc.

import { readdirSync, readFileSync } from "node:fs";

const read = (path) => readFileSync(`/proc/${path}`, "utf8");
const field = (text, name) => Number(text.match(new RegExp(`^${name}:\\s+(\\d+)`, "m"))[1]);

export const rssMiB = (pid) => field(read(`${pid}/smaps_rollup`), "Rss") / 1024;
export const pssMiB = (pid) => field(read(`${pid}/smaps_rollup`), "Pss") / 1024;

/** CPU time and the number of times on a CPU, by thread. */
function sample(pids) {
  const tasks = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((task) => `${pid}/task/${task}`));
  return new Map(tasks.map((task) => [task, read(`${task}/schedstat`).split(" ").map(Number)]));
}

/** What these processes spend, over all their threads, while `work` runs. */
export async function costOf(pids, work) {
  const before = sample(pids);
  await work();
  const after = sample(pids);
  if ([...before.keys()].some((task) => !after.has(task))) {
    throw new Error("A thread ended during the measurement, and took its counters with it.");
  }
  const growth = (column) =>
    [...after].reduce((sum, [task, counters]) => sum + counters[column] - (before.get(task)?.[column] ?? 0), 0);
  return { cpuMicroseconds: growth(0) / 1000, wakeUps: growth(2) };
}
