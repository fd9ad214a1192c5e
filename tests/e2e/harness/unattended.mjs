// Scheduled tasks, and what happens to a machine that nobody attends.

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { Clock, HOUR } from "./clock.mjs";
import { signal, until, untilDead } from "./processes.mjs";
import { scripted, Thread } from "./threads.mjs";

/** A Monday. */
export const morning = "2031-01-06T08:00:00.000Z";

export const hourly = { type: "interval", everyMs: HOUR };

/** Starts the daemon on a clock of its own, and gives that clock. */
export async function serveAt(world, start = morning) {
  const clock = new Clock(world, start);
  await world.serve();
  return clock;
}

/** Waits until `probe` gives `expected`, and shows the difference if it never does. */
export async function untilEqual(probe, expected) {
  let last;
  await until("it is equal", async () => isDeepStrictEqual((last = await probe()), expected)).catch((error) => {
    assert.deepEqual(last, expected, last === undefined ? error : undefined);
  });
}

/** Ends the daemon, keepers and agents at one instant, so that none sees another end. */
export async function cutPower(world, ...spared) {
  const running = () => world.processes().filter((pid) => !spared.includes(pid));
  for (let pids = running(); pids.length > 0; pids = running()) {
    pids.forEach((pid) => signal(pid, "SIGSTOP"));
    pids.forEach((pid) => signal(pid, "SIGKILL"));
    await Promise.all(pids.map(untilDead));
  }
}

export async function reboot(world, ...spared) {
  await cutPower(world, ...spared);
  await world.serve();
}

/** A thread of the scripted agent whose first run has ended. */
export async function idleThread(world, message = "@@say Ready.") {
  const thread = await Thread.start(world, message);
  await thread.wait();
  return thread;
}

export class Task {
  constructor(world, { scheduledTaskId }) {
    this.world = world;
    this.id = scheduledTaskId;
  }

  /** By `t3 schedule add`. Without --thread, it launches the scripted agent. */
  static async add(world, prompt, ...flags) {
    const provider = flags.includes("--thread") ? [] : scripted;
    return new Task(world, await world.json(["schedule", "add", ".", prompt, ...provider, ...flags]));
  }

  async read() {
    return (await this.world.call("list_scheduled_tasks", { scheduledTaskId: this.id })).tasks[0];
  }

  edit(changes) {
    return this.world.call("schedule_task", { scheduledTaskId: this.id, ...changes });
  }

  runNow() {
    return this.world.call("run_scheduled_task_now", { taskId: this.id });
  }

  /** Oldest first. */
  async history() {
    return (await this.world.call("schedule_history", { scheduledTaskId: this.id, limit: 1000 })).runs.reverse();
  }

  /** Waits until its history has exactly these statuses, and gives it. */
  async reaches(...statuses) {
    await untilEqual(async () => (await this.history()).map(({ status }) => status), statuses);
    return this.history();
  }

  /** Moves the clock to its next slot, and gives that slot's row once it has `status`. */
  async fire(clock, status = "completed") {
    const { nextRunAt } = await this.read();
    clock.set(Date.parse(nextRunAt) + 10);
    const row = async () => (await this.history()).find(({ slot }) => slot === nextRunAt);
    await untilEqual(async () => (await row())?.status, status);
    return row();
  }

  threadOf({ threadId }) {
    return new Thread(this.world, threadId);
  }
}
