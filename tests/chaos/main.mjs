// The command line of scripts/chaos.

import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { World } from "../e2e/harness/world.mjs";
import { chaos } from "./chaos.mjs";

function refuse(problem) {
  console.error(`${problem}\nUsage: scripts/chaos [--agents 50] [--kills 500] [--seed N]`);
  process.exit(2);
}

function readOptions() {
  const options = { agents: { type: "string" }, kills: { type: "string" }, seed: { type: "string" } };
  const given = { agents: "50", kills: "500", seed: `${randomInt(1, 1e9)}`, ...parseArgs({ options }).values };
  const number = (name) =>
    /^[1-9]\d{0,8}$/.test(given[name]) ? Number(given[name]) : refuse(`--${name} takes a number from 1 to 999999999.`);
  return { agents: number("agents"), kills: number("kills"), seed: number("seed") };
}

let options;
try {
  options = readOptions();
} catch (error) {
  refuse(error.message);
}
console.log(`Seed ${options.seed}: ${options.agents} agents, ${options.kills} kills of the daemon.`);
const world = new World();
try {
  const counts = await chaos(world, { ...options, progress: console.error });
  await world.close();
  Object.entries(counts).forEach(([name, count]) => console.log(`${String(count).padStart(8)}  ${name}`));
  console.log("Nothing was lost, doubled, stuck or unowned, and the store is whole.");
} catch (error) {
  const complaints = world.logs().split("\n").filter((line) => /warn|error/i.test(line));
  console.error(complaints.slice(-40).join("\n"), "\n", error, `\nFailed with --seed ${options.seed}.`);
  // The senders may still be retrying.
  process.exit(1);
}
