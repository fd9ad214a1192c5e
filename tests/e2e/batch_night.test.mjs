// A night's backlog, through kills of the daemon. At full size it takes a few minutes:
// T3_BATCH_ITEMS=200 T3_BATCH_KILLS=100 T3_WAIT_MS=200000 tests/run batch_night

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Batch, filesOn } from "./harness/batches.mjs";
import { scenario } from "./harness/scenario.mjs";

const size = Number(process.env.T3_BATCH_ITEMS ?? 20);
const kills = Number(process.env.T3_BATCH_KILLS ?? 10);
const jobs = 8;
// What the scripted agent charges for an item's first turn, and for any other.
const [itemCost, turnCost] = [0.1, 0.0002];
const check = "test ! -e broken && ! grep -qs '^<<<<<<<' shared-*";

/** By the last digit of its number. Each says how it must end, and the fewest and most turns that it pays for. */
function itemNumbered(number) {
  const key = `item-${number}`;
  const shared = `shared-${Math.floor(number / 10)}`;
  const fix = `@@on Landing failed: conflict @@write ${shared} both`;
  const conflicting = { does: `@@write ${shared} ${key} ${fix}`, moreTurns: [0, 1] };
  const next = `item-${number + 1}`;
  const kinds = {
    1: { does: "@@ask Which?", state: "needs_you", paid: false },
    2: conflicting,
    3: conflicting,
    // Every other limit has lifted by the time that the daemon hears of it.
    4: { does: `@@limit ${number % 20 === 4 ? 1 : 0}`, paid: false, moreTurns: [1, 1] },
    5: { does: "@@write broken x", state: "failed", moreTurns: [2, 2] },
    6: { does: `@@shell cp ${next} ${key}`, after: [next], verify: `grep -q ${next} ${key}` },
    8: { does: "", after: [`item-${number - 3}`], state: "queued", paid: false },
  };
  const kind = { does: "", state: "landed", paid: true, moreTurns: [0, 0], ...kinds[number % 10] };
  const message = `@@shell echo ${key} >> ~/began @@usage 100000 0 @@write ${key} ${key} ${kind.does}`;
  return { key, ...kind, message };
}

scenario(`${size} items end in the right state once, through ${kills} kills, and main is green`, async (world) => {
  const plan = Array.from({ length: size }, (_, number) => itemNumbered(number));
  const budget = (size / 4) * itemCost;
  await world.serve();
  const items = plan.map(({ key, message, after, verify }) => ({ key, title: key, message, after, verify }));
  const flags = ["--jobs", `${jobs}`, "--land", "--verify", check, "--budget", `${budget}`];
  const batch = await Batch.start(world, items, flags);

  let [spentAtStop, keptAtStop] = [];
  for (let killed = 0, shown; killed < kills || !shown.outcome || !spentAtStop; ) {
    shown = await world.call("batch_wait", { batchId: batch.id, changedSince: shown?.updatedAt, timeoutMs: 500 });
    if (shown.outcome && !spentAtStop) {
      assert.ok(shown.isOverBudget, JSON.stringify(shown));
      spentAtStop = shown.costUsd;
      // For the items that wait for an answer.
      keptAtStop = shown.counts.needs_you * (itemCost + 2 * turnCost);
      shown = await world.call("batch_resume", { batchId: batch.id, budgetUsd: 1000 });
    }
    // The kills are spread over the work, and the pause varies where in a step each one falls.
    const progress = (size - shown.counts.queued + shown.counts.landed) / (1.5 * size);
    if (killed < kills && (killed < progress * kills || shown.outcome)) {
      await sleep((killed++ * 37) % 200);
      await world.killDaemon();
      await world.serve();
    }
  }
  const most = budget + jobs * (itemCost + 2 * turnCost);
  assert.ok(spentAtStop + keptAtStop >= budget && spentAtStop <= most, `It spent ${spentAtStop}.`);

  const shown = await batch.ends(2);
  assert.deepEqual(shown.items.map(({ key }) => key), plan.map(({ key }) => key));
  assert.deepEqual(shown.items.filter(({ state }, at) => state !== plan[at].state), []);
  const keysOf = (holds) => plan.filter(holds).map(({ key }) => key).sort();
  const landed = keysOf(({ state }) => state === "landed");
  assert.deepEqual(world.read("began").trim().split("\n").sort(), keysOf(({ state }) => state !== "queued"));
  assert.deepEqual(world.git(world.repo, "log", "--format=%s", "main").split("\n").slice(0, -1).sort(), landed);
  assert.deepEqual(filesOn(world, world.repo).filter((name) => name.startsWith("item-")), landed);
  assert.equal(world.git(world.repo, "status", "--short"), "");
  assert.equal(world.git(world.repo, "log", "--format=%s", "-G^<<<<<<<|^x$", "main"), "", "Main has been red.");

  const near = (one, other) => Math.abs(one - other) < 1e-6;
  for (const [at, { key, paid, moreTurns }] of plan.entries()) {
    const { costUsd } = shown.items[at];
    const fits = (turns) => near(costUsd, (paid ? itemCost : 0) + turns * turnCost);
    assert.ok(moreTurns.some(fits), `${key} cost ${costUsd}.`);
  }
  const report = await world.json(["report", "--batch", batch.id]);
  assert.deepEqual(report.counts, shown.counts);
  const spent = shown.items.reduce((sum, item) => sum + item.costUsd, 0);
  assert.ok(near(shown.costUsd, spent) && near(report.costUsd, spent), `${spent}, ${shown.costUsd}, ${report.costUsd}`);
});
