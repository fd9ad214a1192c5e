// The short form of scripts/chaos. T3_SEED picks other choices.

import { chaos } from "../chaos/chaos.mjs";
import { scenario } from "./harness/scenario.mjs";

const seed = Number(process.env.T3_SEED ?? 1);

scenario(`6 busy agents lose and double nothing through 25 kills of the daemon (seed ${seed})`, async (world) => {
  console.log(await chaos(world, { agents: 6, kills: 25, seed }));
});
