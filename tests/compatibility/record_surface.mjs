// Adds what is new in the binary to the snapshots of its public surface.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { inWorld } from "../e2e/harness/world.mjs";
import { lostFields } from "./fields.mjs";
import { breaks } from "./narrowing.mjs";
import { readSnapshot, resultsFile, serveAll, snapshotFile, surfaceOf } from "./surface.mjs";
import { resultsOf } from "./tour.mjs";

/** Whatever in the source looks like a route, a method or a command. Only those that the binary knows are kept. */
function candidates() {
  const folder = new URL("../../src/", import.meta.url);
  const files = readdirSync(folder, { recursive: true }).filter((file) => /^(api|ops)\/.*\.cpp$/.test(file));
  const source = files.map((file) => readFileSync(new URL(file, folder), "utf8")).join("\n");
  const routes = [...source.matchAll(/Route\{"(\w+)", "([^"]+)"/g)].map(([, method, path]) => `${method} ${path}`);
  const words = [...source.matchAll(/"([a-z][\w-]*(?:\.[\w-]+)+|subscribe[A-Z]\w+)"/g)].map(([, word]) => word);
  return [
    ...[...routes, "GET /", "GET /pair", "GET /new", "GET /guest", "GET /app"].map((route) => `route ${route}`),
    ...words.flatMap((word) => [`socket method ${word}`, `socket command ${word}`]),
  ];
}

function write(file, old, now) {
  const lines = Object.keys(now).sort().map((name) => `${JSON.stringify(name)}: ${JSON.stringify(now[name])}`);
  writeFileSync(file, `{\n${lines.join(",\n")}\n}\n`);
  console.log(`${file.pathname} has ${lines.length} names, ${lines.length - Object.keys(old).length} of them new.`);
}

const [old, oldResults] = [readSnapshot(), readSnapshot(resultsFile)];
const now = await inWorld({}, (world) => surfaceOf(world, [...new Set([...Object.keys(old), ...candidates()])]));
const results = await inWorld({}, async (world) => resultsOf(world, await serveAll(world)));
const broken = [...breaks(old, now), ...lostFields(oldResults, results)];
if (broken.length > 0) {
  console.error(`${broken.join("\n")}\nNothing was written. To break these on purpose, edit the snapshots first.`);
  process.exit(1);
}
write(snapshotFile, old, now);
write(resultsFile, oldResults, results);
