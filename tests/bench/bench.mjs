// Prints what t3d costs as a Markdown table: all benchmarks, or those named. docs/performance.md explains each.

import { cpus, release, totalmem } from "node:os";
import { World } from "../e2e/harness/world.mjs";
import { firstToken, wake } from "./agents.mjs";
import { app } from "./app.mjs";
import { batch } from "./batches.mjs";
import { landingChecks, landingTime } from "./landing.mjs";
import { header } from "./report.mjs";
import { idleSchedules, start, version } from "./rest.mjs";
import { sandboxes, sandboxLargeHome, sandboxStart } from "./sandboxes.mjs";
import { commands, list, longReplies, manyReplies, shortReplies } from "./store.mjs";
import { burst, crowd, group, paced } from "./streaming.mjs";

const benchmarks = {
  version, start, idleSchedules, burst, paced, group, crowd, commands, list, longReplies, shortReplies, manyReplies,
  wake, firstToken, sandboxStart, sandboxLargeHome, sandboxes, landingChecks, landingTime, batch, app,
};
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks);
if (!names.every((name) => name in benchmarks)) {
  console.error(`The benchmarks are: git, ${Object.keys(benchmarks).join(", ")}.`);
  process.exit(2);
}

console.log(`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Linux ${release()}\n`);
console.log(header);
for (const name of names) {
  const world = new World();
  await benchmarks[name](world);
  await world.close();
  world.destroy();
}
