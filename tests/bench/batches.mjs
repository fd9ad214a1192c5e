// What a long backlog costs while it waits, and for each item that runs.

import { setTimeout as sleep } from "node:timers/promises";
import { serveProject } from "./client.mjs";
import { costOf, rssMiB } from "./proc.mjs";
import { inTurns, millisecondsOf, repeat, report } from "./report.mjs";

export async function batch(world) {
  const { projectId } = await serveProject(world);
  const start = async (count, message, jobs) => {
    const line = (_, number) => `- [ ] Fix the flaky test number ${number}. ${message}\n`;
    const backlog = Array.from({ length: count }, line).join("");
    const setup = { modelSelection: { instanceId: "scripted" }, runtimeMode: "full-access" };
    return (await world.call("batch_start", { projectId, backlog, jobs, ...setup })).batchId;
  };
  /** Until so many of its items have started. */
  const reach = async (batchId, count) => {
    for (let shown; !(shown?.total - shown?.counts.queued >= count); ) {
      shown = await world.call("batch_wait", { batchId, changedSince: shown?.updatedAt ?? "2000-01-01T00:00:00Z" });
    }
  };
  const restart = async () => {
    await world.t3(["restart"]);
    return world.runtime.pid;
  };

  const memory = {};
  for (const count of [100, 10_000]) {
    const batchId = await start(count, "@@sleep 600", 1);
    await reach(batchId, 1);
    await sleep(1000);
    memory[count] = { running: rssMiB(world.runtime.pid), restarted: rssMiB(await restart()) };
    await world.call("batch_stop", { batchId });
  }
  for (const [name, when] of [["running", "a second after its start"], ["restarted", "after a restart"]]) {
    const against = ["with 100", [memory[100][name]]];
    report(`Memory with 10,000 items queued, ${when}`, "MiB", [memory[10_000][name]], { against, atMost: 1.1 });
  }

  const starts = await repeat(5, async () => {
    let batchId;
    const time = await millisecondsOf(async () => reach((batchId = await start(10_000, "@@sleep 600", 1)), 1));
    await world.call("batch_stop", { batchId });
    return time;
  });
  report("From a backlog of 10,000 items to its first at work", "ms", starts, { atMost: 1000 });

  const perItem = (count) => async () => {
    const batchId = await start(count, "@@say done", 4);
    await reach(batchId, 4);
    const { cpuMicroseconds } = await costOf([world.runtime.pid], () => reach(batchId, 44));
    await world.call("batch_stop", { batchId });
    return cpuMicroseconds / 1000 / 40;
  };
  const { few, many } = await inTurns(3, { few: perItem(100), many: perItem(10_000) });
  report("The daemon's CPU for an item of 10,000", "ms", many, { against: ["of 100", few], atMost: 1.25 });
}
