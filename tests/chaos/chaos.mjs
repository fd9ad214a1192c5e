// Kills the daemon and agents at random while there is work, then audits the work.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { environmentOf, signal } from "../e2e/harness/processes.mjs";
import { randomFrom } from "../e2e/harness/stepper.mjs";
import { audit } from "./audit.mjs";
import { Work } from "./work.mjs";

async function killDaemon(daemon) {
  signal(daemon.pid, "SIGKILL");
  assert.equal((await daemon.done).signal, "SIGKILL", `The daemon ended by itself: ${daemon}`);
}

/** Gives the thread id of each agent that it killed. */
async function storm(world, firstDaemon, { kills, random, spared, progress }) {
  const victims = [];
  const killOneOf = (agents) => {
    const agent = agents[Math.floor(random() * agents.length)];
    // It may have ended since it was listed.
    if (agent?.pid && !spared.includes(agent.threadId) && environmentOf(agent.pid).includes(`HOME=${world.home}`)) {
      victims.push(agent.threadId);
      signal(agent.pid, "SIGKILL");
    }
  };
  let daemon = firstDaemon;
  let reported = 0;
  for (let done = 1; done <= kills; ++done) {
    await sleep(random() * 350);
    const { agents } = await world.call("server_status");
    if (done % 4 === 1) {
      killOneOf(agents);
    }
    await sleep(random() * 350);
    await killDaemon(daemon);
    if (done % 4 === 3) {
      killOneOf(agents);
    }
    // Some die while they are still opening the store and adopting agents.
    while (done < kills && random() < 0.15) {
      const starting = world.launch(["serve"]);
      await sleep(random() * 60);
      await killDaemon(starting);
      ++done;
    }
    daemon = await world.serve();
    if (done >= reported + 50) {
      reported += 50;
      progress(`${reported} kills`);
    }
  }
  return victims;
}

/** Gives counts by name, and leaves no daemon. */
export async function chaos(world, { agents, kills, seed, progress = () => {} }) {
  // Children and automation get a few places, and often have to queue for them.
  world.settings({ limits: { workingAgents: agents + 5 } });
  const daemon = await world.serve();
  const work = await Work.prepare(world, agents, (actor) => randomFrom(seed, actor + 1));
  const plan = { kills, random: randomFrom(seed, 0), spared: work.files.threadIds, progress };
  const killing = storm(world, daemon, plan).finally(() => work.end());
  const [victims] = await Promise.all([killing, work.run()]);
  return {
    "kills of the daemon": kills,
    "kills of agents": victims.length,
    "requests repeated after a broken connection": work.retries,
    "changes to files": work.files.operations,
    ...(await audit(world, work, victims)),
  };
}
