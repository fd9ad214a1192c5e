// The command line of scripts/chaos.

import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { World } from "../e2e/harness/world.mjs";
import { chaos } from "./chaos.mjs";
import { landingChaos } from "./landing.mjs";
import { largeCases } from "./large.mjs";

function readOptions() {
  const text = { type: "string" };
  const options = { agents: text, changes: text, kills: text, seed: text, large: { type: "boolean" } };
  const { values } = parseArgs({ options });
  const number = (name, usual) => {
    if (!/^[1-9]\d{0,8}$/.test(values[name] ?? usual)) {
      throw new Error(`--${name} takes a number from 1 to 999999999.`);
    }
    return Number(values[name] ?? usual);
  };
  const seed = number("seed", randomInt(1, 1e9));
  const changes = values.changes && number("changes");
  return { agents: number("agents", 50), changes, kills: number("kills", changes ?? 500), seed, large: values.large };
}

/** Not `inWorld`, whose cap on time suits only tests. */
async function play(body) {
  const world = new World();
  try {
    const counts = await body(world);
    await world.close();
    world.destroy();
    Object.entries(counts).forEach(([name, count]) => console.log(`${String(count).padStart(8)}  ${name}`));
  } catch (error) {
    const complaints = world.logs().split("\n").filter((line) => /warn|error/i.test(line));
    console.error(complaints.slice(-40).join("\n"), "\n", error);
    // The senders may still be retrying.
    process.exit(1);
  }
}

let options;
try {
  options = readOptions();
} catch (error) {
  console.error(
    `${error.message}\nUsage: scripts/chaos [--agents 50 | --changes N] [--kills 500] [--seed N] | --large`);
  process.exit(2);
}
if (options.large) {
  for (const body of largeCases) {
    await play(body);
  }
} else {
  const work = options.changes ? `${options.changes} changes` : `${options.agents} agents`;
  console.log(`Seed ${options.seed}: ${work}, ${options.kills} kills of the daemon.`);
  process.on("exit", (code) => code === 0 || console.error(`Failed with --seed ${options.seed}.`));
  await play((world) => (options.changes ? landingChaos : chaos)(world, { ...options, progress: console.error }));
  console.log("Nothing was lost, doubled, stuck or unowned, and the store is whole.");
}
