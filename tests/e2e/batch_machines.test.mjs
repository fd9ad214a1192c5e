// One batch on several machines, which lands on one main.

import assert from "node:assert/strict";
import { Batch, filesOn } from "./harness/batches.mjs";
import { startSlurm } from "./harness/clusters.mjs";
import { link, linksOn, threadsOf, withWorlds } from "./harness/machines.mjs";
import { scenario } from "./harness/scenario.mjs";
import { gate } from "./harness/threads.mjs";

const writing = (...keys) => keys.map((key) => ({ key, message: `@@write ${key} ${key}` }));
const last = { key: "last", message: "@@shell cat a b > last", after: ["a", "b"], verify: "grep -q b last" };

const pair = ["laptop", "station"];

withWorlds("a batch runs on two linked daemons through kills, onto one main", pair, async (laptop, station) => {
  const origin = laptop.path("origin.git");
  laptop.exec("git", "clone", "--bare", laptop.repo, origin);
  laptop.git(laptop.repo, "remote", "add", "origin", origin);
  laptop.git(laptop.repo, "fetch");
  station.repo = station.path("clone");
  station.exec("git", "clone", origin, station.repo);
  for (const world of [laptop, station]) {
    world.settings(linksOn);
    await world.serve();
    await world.call("t3_project_create", { workspaceRoot: world.repo });
  }
  await link(laptop, station);
  const port = new URL(station.runtime.origin).port;

  // Load cannot be controlled, so the weights decide. Each machine gets an item before either is done.
  const weigh = (loadBalancingWeights) => laptop.settings({ ...linksOn, loadBalancingWeights });
  const flags = ["--place", "auto", "--push", "--verify", "true", "--key", "spread", "--budget", "5"];
  const held = [gate(station), gate(laptop)];
  const [a, b, c] = writing("a", "b", "c");
  const items = [a, b].map((item, at) => ({ ...item, message: `${held[at].directive} ${item.message}` }));
  weigh({ local: 0 });
  const batch = await Batch.start(laptop, items.slice(0, 1), flags);
  await held[0].reached();
  weigh({ station: 0 });
  await Batch.start(laptop, items, flags);
  await held[1].reached();
  weigh({});
  await Batch.start(laptop, [...items, c, last, { key: "bad", message: "@@error" }], flags);
  await Promise.all([laptop.killDaemon(), station.killDaemon()]);
  held.forEach(({ open }) => open());
  await station.serve(["--port", port]);
  await laptop.serve();

  const shown = await batch.ends(1, { landed: 4, failed: 1 });
  assert.deepEqual(shown.items.slice(0, 2).map((item) => item.environmentLabel), ["station", null]);
  assert.ok(shown.items.slice(0, 4).every((item) => item.costUsd > 0 && item.commit));
  assert.deepEqual(filesOn(laptop, origin), ["README.md", "a", "b", "c", "last"]);
  assert.equal(laptop.git(origin, "rev-list", "--count", "main"), "5");
  assert.equal((await threadsOf(laptop)).length + (await threadsOf(station)).length, 5);

  const stuck = gate(station, "stuck");
  const stopped = await Batch.start(laptop, stuck.directive, ["--place", "station"]);
  await stuck.reached();
  await stopped.run("stop");
  assert.match((await stopped.ends(1, { failed: 1 })).items[0].reason, /stopped/);
});

scenario("a batch runs through Slurm, and lands here", async (world) => {
  const { config, close } = await startSlurm(world);
  try {
    world.settings({ providerInstances: { far: { driver: "scripted", config } } });
    await world.serve();
    const items = [...writing("a"), { key: "b", message: "@@shell echo b $SLURM_JOB_ID > b" }, last];
    const far = ["--provider", "far", "--runtime-mode", "full-access"];
    const batch = await Batch.start(world, items, ["--land", "--verify", "true"], far);
    await batch.ends(0, { landed: 3 });
    assert.match(world.read("repo/last"), /^a\s*b \d+\n$/);
  } finally {
    await world.t3(["stop"]);
    await close();
  }
});
