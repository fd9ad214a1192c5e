// An agent's memory is its own trouble.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { parentOf, untilDead } from "./harness/processes.mjs";
import { assertHas, assertRefused, scenario } from "./harness/scenario.mjs";
import { gate, Thread } from "./harness/threads.mjs";
import { idleThread } from "./harness/unattended.mjs";

const scoreOf = (pid) => Number(readFileSync(`/proc/${pid}/oom_score_adj`, "utf8"));
const holding = (mebibytes, seconds) =>
  `@@shell python3 -c 'import time; held = b"x" * (${mebibytes} << 20); time.sleep(${seconds})'`;
const capped = { providerInstances: { scripted: { memoryMax: "300M" } } };

scenario("the kernel is to end agents before their keepers and the daemon", async (world) => {
  const agent = await (await idleThread(world)).agentPid();
  assert.deepEqual([agent, parentOf(agent), world.runtime.pid].map(scoreOf), [800, scoreOf("self"), scoreOf("self")]);
});

scenario("past memoryMax only that turn fails, with the cause, also while no daemon runs", async (world) => {
  world.settings(capped);
  const [hold, other] = [gate(world), gate(world, "other")];
  const modest = await Thread.start(world, `${holding(50, 1)} ${other.directive} @@say Fine.`);
  const greedy = await Thread.start(world, `${hold.directive} ${holding(400, 600)}`);
  await Promise.all([hold.reached(), other.reached()]);
  const doomed = await greedy.agentPid();
  await world.killDaemon();
  hold.open();
  await untilDead(doomed);
  await world.serve();
  const { failure } = await greedy.wait(1);
  assert.equal(failure.code, "out_of_memory");
  assert.match(failure.message, /300 MiB.*memoryMax/);
  other.open();
  assertHas(await modest.wait(), { reply: "Fine." });
  assert.equal(await greedy.ask("@@say Back."), "Back.");
});

scenario("memory that forked processes share counts once", async (world) => {
  world.settings(capped);
  const forking = `import os, time; held = b"x" * (100 << 20); os.fork(); os.fork(); time.sleep(1)`;
  await idleThread(world, `@@shell python3 -c '${forking}'`);
});

scenario("manageAgentMemory false leaves both to the system, and a bad size is named", async (world) => {
  world.settings({ providerInstances: { scripted: { memoryMax: "lots" } } });
  await assertRefused(world, ["serve"], /scripted.memoryMax must be a size/);
  world.settings({ ...capped, manageAgentMemory: false });
  const thread = await idleThread(world, `${holding(400, 1)} @@say Fine.`);
  assert.equal(scoreOf(await thread.agentPid()), scoreOf("self"));
});

scenario("where the user has a systemd, the limit is also a scope's", async (world) => {
  world.settings(capped);
  world.write("run/systemd/private", "");
  world.write(
    "bin/systemd-run",
    '#!/bin/sh\necho "$*" > ~/scope\nwhile test "$1" != --; do shift; done\nshift\nexec "$@"\n',
    0o755,
  );
  await world.serve([], { env: { XDG_RUNTIME_DIR: world.path("run") } });
  await idleThread(world);
  assert.match(
    world.read("scope"),
    /^--user --scope .*--slice=app-t3code-agents-[0-9a-f]{12}.slice --property=MemoryMax=314572800 /,
  );
});
