// `--place` and `environmentId: "auto"`. The score itself is tested in tests/core, since a test's machine is busy.

import assert from "node:assert/strict";
import { link, linksOn, startMachine, threadsOf, withWorlds } from "./harness/machines.mjs";
import { assertHas, assertRefused } from "./harness/scenario.mjs";
import { Caller } from "./harness/tasks.mjs";
import { scripted, Thread } from "./harness/threads.mjs";

const start = (place, ...flags) => ["thread", "start", ".", "@@shell pwd", ...scripted, "--place", place, ...flags];
const weigh = (world, loadBalancingWeights) => world.settings({ ...linksOn, loadBalancingWeights });
const trio = (title, body) =>
  withWorlds(title, ["laptop", "north", "south"], async (laptop, north, south) => {
    await Promise.all([laptop, north, south].map((world) => startMachine(world)));
    await link(laptop, north);
    await link(laptop, south);
    await body(laptop, north, south);
  });

trio("work goes to a machine that has the project, the provider and allowance", async (laptop, north, south) => {
  weigh(laptop, { local: "manual-only", south: 0 });
  const waited = await laptop.t3(start("auto", "--wait", "--key", "once", "--attach", laptop.write("note.txt", "hi")));
  assert.ok(waited.stdout.includes(north.repo));
  assert.match(waited.stderr, /Placed on north\. .*north has the highest score.* idle.* memory.* disk.* allowance/);
  assert.match(waited.stderr, /Skipped south: Its weight is 0/);

  // The same key stays with its machine.
  weigh(laptop, { local: 0, north: 0 });
  assert.equal((await laptop.json(start("auto", "--key", "once"))).environmentId, north.id);
  assert.equal((await laptop.json(start("north"))).environmentId, north.id);
  assert.deepEqual([(await threadsOf(north)).length, await threadsOf(south), await threadsOf(laptop)], [2, [], []]);

  weigh(laptop, { local: 0 });
  await (await Thread.start(north, "@@window 100")).wait();
  const parent = await Caller.start(laptop);
  const task = await parent.result("@@shell pwd", { target: { environmentId: "auto" } });
  assert.ok(task.summary.includes(south.repo));
  assertHas(task.placement, { environmentId: south.id });
  assert.match(task.placement.reason, /Skipped north: The provider is at its usage limit/);

  south.settings({ ...linksOn, providerInstances: { scripted: { enabled: false } } });
  await assertRefused(laptop, start("auto"), /No machine can take the work.*south: .*scripted is disabled/);
  south.settings(linksOn);
  await south.t3(["project", "remove", south.projectId, "--force"]);
  await assertRefused(laptop, start("auto"), /south: .*no project with this repository/);
  await assertRefused(laptop, start("west"), /No linked environment is "west"/);
});

trio("when no machine answers the work runs here, unless this one's weight is 0", async (laptop, north, south) => {
  await Promise.all([north.t3(["stop"]), south.killDaemon()]);
  const { environmentId, placement } = await laptop.json(start("auto"));
  assert.equal(environmentId, laptop.id);
  assert.match(placement.reason, /Skipped north: north cannot be reached.*Skipped south: south cannot be reached/);
  const parent = await Caller.start(laptop);
  const task = await parent.result("@@say here", { target: { environmentId: "auto" } });
  assert.ok(task.childThreadId && task.summary === "here");

  weigh(laptop, { [laptop.id]: 0 });
  await assertRefused(laptop, start("auto"), /No machine can take the work/);
  await parent.refused("delegate_task", { task: "x", target: { environmentId: "auto" } }, "provider_unavailable");
  assert.equal((await threadsOf(laptop)).length, 3);
});

trio("a machine that would refuse the mode or lacks the base branch is skipped", async (laptop, north, south) => {
  weigh(laptop, { local: 0, north: 100, south: 1 });
  south.git(south.repo, "branch", "only-south");
  const based = await laptop.json(start("auto", "--worktree", "only-south"));
  assert.equal(based.environmentId, south.id);
  assert.match(based.placement.reason, /Skipped north: .*only-south/);

  await link(laptop, north, "approval-required");
  assert.match((await laptop.json(start("auto"))).placement.reason, /Skipped north: .*above approval-required/);
});
