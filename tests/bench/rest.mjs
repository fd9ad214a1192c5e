// What t3d costs to start, and at rest.

import { setTimeout as sleep } from "node:timers/promises";
import { kill, until } from "../e2e/harness/processes.mjs";
import { serveProject } from "./client.mjs";
import { costOf, rssMiB } from "./proc.mjs";
import { ask, launchPeer, peerAnswers, peerProgram } from "./relays.mjs";
import { inTurns, millisecondsOf, repeat, report } from "./report.mjs";

const settleMs = 1000;
const idleMs = 5000;

export async function version(world) {
  const runs = 200;
  // A shell starts them, since Node's own cost of starting a program would hide the program's.
  const loop = `start=$EPOCHREALTIME; for ((n = 0; n < ${runs}; ++n)); do "$@" >/dev/null || exit; done
                echo "$start" "$EPOCHREALTIME"`;
  const time = (program) => () => {
    const [began, ended] = world.exec("bash", "-c", loop, "bash", program, "--version").split(" ");
    return ((ended - began) * 1000) / runs;
  };
  const { own, peer } = await inTurns(5, { own: time(world.binary), peer: time(peerProgram) });
  report("`--version`", "ms", own, { against: ["sandbox-agent", peer], atMost: 1 });
}

/** A server on a store of so many threads. */
async function serverWith(world, name, threads) {
  const { client, projectId } = await serveProject(world);
  await client.createThreads(projectId, threads, 256);
  const [{ origin }, headers] = [world.runtime, { authorization: `Bearer ${world.token}` }];
  await world.t3(["stop"]);
  world.exec("mv", ".t3d", name);
  const base = ["--base-dir", world.path(name)];
  return {
    launch: () => world.launch(["serve", "--port", new URL(origin).port, ...base]),
    answers: () => ask(`${origin}/api/v1/t3_project_list`, { body: {}, headers }),
    stop: (child) => world.t3(["stop", ...base]).then(() => child.done),
  };
}

export async function start(world) {
  const servers = {
    few: await serverWith(world, "few", 100),
    many: await serverWith(world, "many", 100_000),
    peer: { launch: () => launchPeer(world), answers: peerAnswers, stop: ({ pid }) => kill(pid) },
  };
  const each = (count, measure) =>
    inTurns(count, Object.fromEntries(Object.entries(servers).map(([name, server]) => [name, async () => {
      let child;
      const startMs = await millisecondsOf(async () => {
        child = server.launch();
        await until("it answers", server.answers, { pauseMs: 1 });
      });
      const sample = await measure(startMs, child.pid);
      await server.stop(child);
      return sample;
    }])));

  const times = await each(21, (startMs) => startMs);
  report("Start to first answer", "ms", times.few, { against: ["sandbox-agent", times.peer], atMost: 0.25 });
  report("The same at 100,000 threads", "ms", times.many, { against: ["100 threads", times.few], atMost: 1.2 });

  const idle = await each(3, async (_, pid) => {
    await sleep(settleMs);
    return { ...(await costOf([pid], () => sleep(idleMs))), rss: rssMiB(pid) };
  });
  const memory = (name) => idle[name].map(({ rss }) => rss);
  const target = { against: ["sandbox-agent", memory("peer")], atMost: 1 };
  report("Idle memory", "MiB", memory("few"), target);
  report("The same at 100,000 threads", "MiB", memory("many"), target);
  const wakeUps = [...idle.few, ...idle.many].map((sample) => sample.wakeUps);
  report("Idle wake-ups", `in ${idleMs / 1000} s`, wakeUps, { atMost: 0 });
}

export async function idleSchedules(world) {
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
  report("Idle wake-ups, 10,000 schedules", `in ${idleMs / 1000} s`, samples, { atMost: 0 });
  report("Delay of the one that is due", "ms", [lateMs]);
}
