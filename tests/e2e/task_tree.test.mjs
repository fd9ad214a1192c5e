// A large tree of tasks under failures, cancels and kills. T3_SEED picks another one.

import assert from "node:assert/strict";
import { until } from "./harness/processes.mjs";
import { scenario } from "./harness/scenario.mjs";
import { delegating, flatten, mcp, resultsToldTo, tasksOf } from "./harness/tasks.mjs";
import { scripted, Thread } from "./harness/threads.mjs";

const seed = Number(process.env.T3_SEED ?? 1);
/** 8 + 32 + 160 tasks. */
const fanOut = [8, 4, 5];
const kills = 5;

function randomFrom(state) {
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** A node's script, which `plan` gets too. Only the lowest parents cancel or fail, so that every task is made. */
function scriptOf(name, depth, random, plan) {
  const steps = [];
  for (let index = 0; index < (fanOut[depth] ?? 0); ++index) {
    const title = `${name}.${index}`;
    steps.push(delegating(scriptOf(title, depth + 1, random, plan), { title, clientRequestId: title }));
    if (depth === fanOut.length - 1 && random() < 0.15) {
      plan.cancelled.add(title);
      steps.push(mcp("task_cancel", { taskId: `\${${title}.taskId}`, clientRequestId: `cancel ${title}` }));
    }
  }
  const fails = depth >= fanOut.length - 1 && random() < 0.15;
  if (fails) {
    plan.failing.add(name);
  }
  const ending = fails ? ["@@error", "@@crash"][Math.floor(random() * 2)] : "@@say Done.";
  return [...steps, `@@sleep ${(random() / 5).toFixed(2)}`, ending].join(" ");
}

scenario(`200 tasks, 3 deep, all end, and every parent is told once (seed ${seed})`, async (world) => {
  const random = randomFrom(seed);
  const plan = { cancelled: new Set(), failing: new Set() };
  world.settings({ limits: { workingAgents: 8 } });
  await world.serve();
  const input = scriptOf("task", 0, random, plan);
  const root = new Thread(world, (await world.json(["thread", "start", ".", "-", ...scripted], { input })).threadId);
  const marks = Array.from({ length: kills }, () => 1 + random() * 350).sort((a, b) => a - b);
  const all = async () => flatten(await tasksOf(root));
  for (const mark of marks) {
    const progress = async () => (await all()).reduce((sum, task) => sum + (task.completedAt ? 2 : 1), 0);
    await until("the tree has grown", async () => (await progress()) >= mark, { limitMs: 150_000, pauseMs: 200 });
    await world.killDaemon();
    await world.serve();
  }
  await root.wait();
  await until("every task has ended", async () => (await all()).every((task) => task.completedAt));
  const top = { title: "task", childThreadId: root.id, tasks: await tasksOf(root) };
  assert.equal(flatten(top.tasks).length, 200);

  for (const { title, childThreadId, tasks } of flatten([top]).filter((task) => task.tasks.length > 0)) {
    const told = await resultsToldTo(new Thread(world, childThreadId));
    assert.equal(new Set(told).size, told.length, `${title} was told twice`);
    // A parent that fails takes its open tasks with it.
    for (const task of plan.failing.has(title) ? [] : tasks) {
      const cancelled = plan.cancelled.has(task.title);
      const expected = [plan.failing.has(task.title) ? "failed" : "completed", ...(cancelled ? ["cancelled"] : [])];
      assert.ok(expected.includes(task.status), JSON.stringify(task));
      assert.equal(told.includes(task.taskId), !cancelled, `${title} and ${task.title}`);
    }
  }
});
