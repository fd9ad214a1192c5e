// Three daemons in network namespaces of their own, through a partition and a kill on each side.

import assert from "node:assert/strict";
import { link, Network, startMachine, threadsOf, withWorlds } from "./harness/machines.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { Caller, resultsToldTo, tasksOf, untilEnded } from "./harness/tasks.mjs";
import { gate, Thread } from "./harness/threads.mjs";

const hostOf = (world) => ["--host", world.address];

async function bounce(world) {
  await world.killDaemon();
  await world.serve(hostOf(world));
}

withWorlds("no task is lost or run twice", ["laptop", "north", "south"], async (laptop, north, south) => {
  const network = await Network.of(laptop, north, south);
  try {
    await Promise.all([laptop, north, south].map((world) => startMachine(world, hostOf(world))));
    await link(laptop, north);
    await link(laptop, south);
    const parent = await Caller.start(laptop);
    const delegate = async (world, name, args = {}) => {
      const hold = gate(world, name);
      const brief = `@@shell echo ${name} >> ~/runs ${hold.directive} @@say ${name} done`;
      return { ...hold, ...(await parent.delegate(brief, { target: { environmentId: world.id }, ...args })) };
    };
    const endsUnseen = await delegate(north, "unseen");
    const cancelled = await delegate(north, "cancelled");
    const throughKills = await delegate(south, "killed");
    const quick = await delegate(south, "quick");
    // Its start is first due during the partition.
    const late = await delegate(north, "late", { after: [quick.taskId] });
    late.open();
    await Promise.all([endsUnseen, cancelled, throughKills, quick].map((task) => task.reached()));

    network.cut(laptop, north);
    endsUnseen.open();
    await new Thread(north, endsUnseen.remoteChild.threadId).wait();
    await parent.tool("task_cancel", { taskId: cancelled.taskId });
    quick.open();
    await untilEnded(parent, quick);

    // The dead peer is reported, and holds up nothing else.
    const links = await laptop.json(["environment", "list"]);
    assert.deepEqual(
      links.map(({ label, status }) => [label, status]),
      [
        ["north", "unreachable"],
        ["south", "reachable"],
      ],
    );
    assert.equal((await parent.result("@@say local")).summary, "local");
    const target = { environmentId: north.id };
    assert.match(
      await parent.refused("delegate_task", { task: "x", target }, "unavailable"),
      /north cannot be reached/,
    );

    await bounce(south);
    await bounce(laptop);
    await bounce(north);
    const status = () => parent.status(endsUnseen);
    await until("the task shows that its machine is away", async () => (await status()).remoteChild.problem);
    assertHas(await status(), { status: "waiting", workState: "working" });
    await laptop.killDaemon();
    throughKills.open();
    await new Thread(south, throughKills.remoteChild.threadId).wait();
    await bounce(south);
    await laptop.serve(hostOf(laptop));
    const stopped = new Thread(north, cancelled.remoteChild.threadId);
    assert.deepEqual(await stopped.statuses(), ["running"]);

    network.heal(laptop, north);
    await parent.finish();
    const results = [endsUnseen, throughKills, quick, late].map(({ taskId }) => taskId);
    assert.deepEqual(await resultsToldTo(parent), results.sort());
    const statuses = (await tasksOf(parent)).map((task) => task.status);
    assert.deepEqual(statuses, ["completed", "cancelled", "completed", "completed", "completed", "completed"]);
    assert.equal((await stopped.wait(1)).status, "interrupted");
    assert.deepEqual(north.read("runs").split("\n").sort(), ["", "cancelled", "late", "unseen"]);
    assert.deepEqual(south.read("runs").split("\n").sort(), ["", "killed", "quick"]);
    assert.deepEqual([(await threadsOf(north)).length, (await threadsOf(south)).length], [3, 2]);
    // A daemon is stopped from inside its network.
    await Promise.all([laptop, north, south].map((world) => world.t3(["stop"])));
  } finally {
    await network.close();
  }
});
