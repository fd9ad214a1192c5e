// What the merge queue costs: runs of the check, and t3d's own time.

import assert from "node:assert/strict";
import { until } from "../e2e/harness/processes.mjs";
import { commitFiles, writeFiles } from "../e2e/harness/workspaces.mjs";
import { inTurns, millisecondsOf, report } from "./report.mjs";

async function readyThread(world, projectId, message) {
  const { threadId } = await world.call("t3_thread_launch", {
    projectId, message, modelSelection: { instanceId: "scripted" }, workspaceStrategy: { type: "worktree" },
  });
  await until("it is ready", async () => (await world.call("thread_status", { threadId })).state === "ready");
  return threadId;
}

async function waitUntil(world, threadIds, holds, untilChange = false) {
  while (!holds(await world.call("land_wait", { threadIds, untilChange }))) {
    // Each call waits.
  }
}

async function openProject(world) {
  await world.serve();
  return (await world.call("t3_project_create", { workspaceRoot: world.repo })).id;
}

export async function landingChecks(world) {
  const projectId = await openProject(world);
  const log = world.write("runs/log", "");
  world.settings({ sandbox: { write: [world.path("runs")] } });
  let made = 0;
  const runsFor = async (count, badAt) => {
    const threadIds = [];
    while (threadIds.length < count) {
      const fix = "@@on Landing failed @@sleep 600";
      const message = threadIds.length === badAt ? `@@write bad x ${fix}` : `@@write good-${++made} x`;
      threadIds.push(await readyThread(world, projectId, message));
    }
    world.write("runs/log", "");
    await world.call("thread_land", { threadIds, verify: `echo >> ${log}; test ! -e bad` });
    const [bad] = badAt === undefined ? [] : threadIds.splice(badAt, 1);
    await waitUntil(world, threadIds, ({ finished }) => finished);
    assert.ok((await world.call("land_wait", { threadIds })).landings.every(({ status }) => status === "landed"));
    if (bad) {
      await until("it is sent back", async () =>
        (await world.call("thread_status", { threadId: bad })).landing.attempts > 1);
      await world.call("t3_thread_interrupt", { threadId: bad, stop: true });
    }
    return world.read("runs/log").length;
  };
  report("Runs of the check for 20 good changes", "", [await runsFor(20)], { atMost: 3 });
  const runs = [await runsFor(16, 0), await runsFor(16, 6), await runsFor(16, 15)];
  report("Runs of the check for one bad change among 16, at most", "", [Math.max(...runs)], { atMost: 10 });
}

export async function landingTime(world) {
  const names = Array.from({ length: 20_000 }, (_, number) => `${number % 200}/${number}.txt`);
  commitFiles(world, world.repo, Object.fromEntries(names.map((name) => [name, `${name}\n`.repeat(50)])));
  world.git(world.repo, "config", "gc.auto", "0");
  const projectId = await openProject(world);
  const side = world.path("side");
  world.git(world.repo, "worktree", "add", "--quiet", "--detach", side);
  let round = 0;
  const [reading, committing] = [[], []];
  const moveMainOn = () => {
    commitFiles(world, world.repo, { [names[++round]]: "later\n" });
    world.exec("sync");
  };
  const samples = await inTurns(5, {
    async t3d() {
      const threadIds = [await readyThread(world, projectId, `@@write ${names[++round]} changed`)];
      moveMainOn();
      reading.push(await millisecondsOf(() => world.call("thread_land", { threadIds })));
      const time = await millisecondsOf(() =>
        waitUntil(world, threadIds, ({ landings }) => landings[0].status === "landed", true));
      await waitUntil(world, threadIds, ({ finished }) => finished);
      return time;
    },
    async git() {
      world.git(side, "checkout", "--quiet", "--detach", "main");
      writeFiles(side, { [names[++round]]: "changed\n" });
      committing.push(await millisecondsOf(() =>
        world.exec("sh", "-ec", "cd side; git add -A; git commit -qm Change")));
      const commit = world.git(side, "rev-parse", "HEAD");
      moveMainOn();
      return millisecondsOf(() =>
        world.exec("sh", "-ec", `cd repo; git merge -q --squash ${commit}; git commit -qm Change`));
    },
  });
  const merging = ["`git merge --squash` and `git commit`", samples.git];
  const whole = samples.t3d.map((time, at) => time + reading[at]);
  report("Landing one change among 20,000 files", "ms", whole, { against: merging, atMost: 1 });
  report("Of that, from the queue to main", "ms", samples.t3d, { against: merging });
  report("Of that, reading the worktree", "ms", reading, { against: ["`git add -A` and `git commit`", committing] });
}
