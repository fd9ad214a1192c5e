// What it costs to pass an agent's text on.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { parentOf, until } from "../e2e/harness/processes.mjs";
import { counted, Thread } from "../e2e/harness/threads.mjs";
import { Client, serveProject } from "./client.mjs";
import { costOf, pssMiB } from "./proc.mjs";
import { textAgent, throughFloor, throughPeer, throughT3 } from "./relays.mjs";
import { inTurns, median, millisecondsOf, percentile, repeat, report } from "./report.mjs";

async function compare(world, agent, count, measure) {
  const [own, peer, floor] = [
    await throughT3(world, agent),
    await throughPeer(world, agent),
    await throughFloor(world, agent),
  ];
  const samples = await inTurns(count, {
    own: () => measure(own),
    peer: () => measure(peer),
    floor: () => measure(floor),
  });
  await Promise.all([peer.close(), floor.close()]);
  return { ...samples, relay: own };
}

const burstOf = (deltas) => async ({ pids, turn, thread }) => {
  let text;
  const { cpuMicroseconds } = await costOf(pids, async () => (text = await turn(`@@stream ${deltas}`)));
  if (thread) {
    assert.ok(text === counted(deltas), "The client did not get what was streamed.");
    assert.ok((await thread.wait()).reply === text, "The stored reply is not what was streamed.");
  }
  return cpuMicroseconds / deltas;
};

export async function burst(world) {
  const { own, peer, floor, relay } = await compare(world, [world.binary, "agent"], 5, burstOf(100_000));
  const best = [Math.min(...peer)];
  report("CPU per delta, in a burst", "µs", own, { against: ["sandbox-agent's best", best], atMost: 0.25 });
  report("The same", "µs", own, { against: ["bare relay", floor] });
  const tenfold = await repeat(3, () => burstOf(1_000_000)(relay));
  report("The same, in one of 1,000,000", "µs", tenfold, { against: ["100,000", own] });
}

export async function paced(world) {
  const deltas = 500;
  const samples = await compare(world, textAgent, 5, async ({ pids, turn }) => {
    const delays = [];
    const { cpuMicroseconds } = await costOf(pids, () =>
      turn(`stamps ${deltas} 20`, (text) => {
        const now = process.hrtime.bigint();
        delays.push(...(text.match(/\d+/g) ?? []).map((stamp) => Number(now - BigInt(stamp)) / 1e6));
      }));
    assert.equal(delays.length, deltas);
    return { cpu: cpuMicroseconds / deltas, p50: median(delays), p99: percentile(delays, 0.99) };
  });
  const rows = (name, unit, key, atMost) => {
    const of = (who) => samples[who].map((sample) => sample[key]);
    report(name, unit, of("own"), { against: ["sandbox-agent", of("peer")], atMost });
    report("The same", unit, of("own"), { against: ["bare relay", of("floor")] });
  };
  rows("Agent to client, p99, at 50 deltas/s", "ms", "p99", 1);
  rows("Agent to client, median", "ms", "p50");
  rows("CPU per delta, at 50 deltas/s", "µs", "cpu");
}

/** The p99 of a command's time, with one every 10 ms. */
async function commandP99(client, threadId, count) {
  const times = await repeat(count, async () => {
    await sleep(10);
    return millisecondsOf(() =>
      client.dispatch({ type: "thread.metadata.update", threadId, title: `${Math.random()}` }),
    );
  });
  return percentile(times, 0.99);
}

async function crowdOf(world, agents, targets) {
  const [clients, pauseMs, deltas] = [agents / 10, 50, 1200];
  world.settings({ limits: { workingAgents: agents } });
  const { daemon, client, projectId } = await serveProject(world, world.folder("plain"));
  const bystander = await client.createThread(projectId);
  const idleP99 = await repeat(3, () => commandP99(client, bystander, 400));

  const threads = await repeat(agents, async () => new Thread(world, await client.createThread(projectId)));
  const message = `@@stream ${deltas} ${pauseMs}`;
  const followed = [];
  for (const [index, { id: threadId }] of threads.entries()) {
    if (index < clients) {
      followed.push((await (await Client.open(world)).follow(threadId))(message));
    } else {
      await client.call("t3d.t3_thread_send", { threadId, message });
    }
  }
  await threads.at(-1).untilSaid("20 ");
  const keepers = (await world.call("server_status")).agents.map(({ pid }) => parentOf(pid));
  assert.equal(keepers.length, agents);

  const coresOf = async (pids) => (await costOf(pids, () => sleep(3000))).cores;
  const cores = await repeat(3, () => coresOf([daemon.pid, ...keepers]));
  const daemonCores = await coresOf([daemon.pid]);
  const busyP99 = await repeat(3, () => commandP99(client, bystander, 400));
  const memory = { daemon: [pssMiB(daemon.pid)], keepers: keepers.map(pssMiB) };
  const working = async () => (await world.call("t3_thread_list", { projectId, statuses: ["running"] })).total;
  assert.equal(await working(), agents, "Some agents ended before the measurement did.");

  assert.ok((await Promise.all(followed)).every((text) => text === counted(deltas)), "A client missed text.");
  await until("the agents end", async () => (await working()) === 0, { pauseMs: 500 });
  for (const { id: threadId } of threads) {
    assert.ok((await world.call("run_watch", { threadId })).reply === counted(deltas), "Text was not stored.");
  }
  report(`${agents} agents at 20 deltas/s, ${clients} clients`, "cores", cores, { atMost: targets.cores });
  report("Of that, the daemon", "cores", [daemonCores]);
  report("The daemon's memory", "MiB", memory.daemon, { atMost: targets.daemonMiB });
  report("Each keeper's memory", "MiB", memory.keepers, { atMost: targets.keeperMiB });
  report("A command's p99", "ms", busyP99, { against: ["idle", idleP99], atMost: targets.slowdown });
}

export const group = (world) => crowdOf(world, 50, {});
export const crowd = (world) => crowdOf(world, 500, { cores: 0.5, daemonMiB: 100, keeperMiB: 0.5, slowdown: 5 });
