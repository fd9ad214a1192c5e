// The caps of launches, and deadlines that pass while no daemon runs.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { HOUR } from "./harness/clock.mjs";
import { argvOf, signal, until } from "./harness/processes.mjs";
import { assertHas, assertRefused, entriesOf, scenario } from "./harness/scenario.mjs";
import { delegating, mcp, tasksOf } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";
import { serveAt } from "./harness/unattended.mjs";

const capped = (world, message, ...flags) => Thread.start(world, message, [...scripted, ...flags]);

async function assertStopped(thread, code) {
  assert.equal((await thread.wait(1)).failure.code, code);
  assertHas(await thread.world.call("thread_status", { threadId: thread.id }), { state: "failed" });
}

/** Until only agents and their keepers are left, all asleep. It looks twice, as one may wake another. */
function untilKeepersHaveAll(world) {
  const statsOf = (pid) => entriesOf(`/proc/${pid}/task`).map((task) => readFileSync(`/proc/${pid}/task/${task}/stat`));
  const sleeps = (pid) => statsOf(pid).every((stat) => stat.includes(") S "));
  const isStill = () => {
    const all = world.processes();
    const [agents, keepers] = ["agent", "keep"].map((name) => all.filter((pid) => argvOf(pid)[1] === name));
    return agents.length === keepers.length && all.length === 2 * agents.length && all.every(sleeps);
  };
  return until("all work has ended", () => isStill() && isStill());
}

scenario("a launch's tokens are capped across its runs and its tasks, until a person goes on", async (world) => {
  const thread = await capped(world, "@@usage 400 0 @@say One.", "--max-tokens", "1000");
  await thread.wait();
  const hold = gate(world);
  await thread.send(`${delegating(hold.directive)} ${delegating("@@usage 900 0 @@say Costly.")} ${hold.directive}`);
  await assertStopped(thread, "budget_exceeded");
  await until("its tasks have ended", async () => (await tasksOf(thread)).every(({ completedAt }) => completedAt));
  assert.equal(await thread.ask("@@usage 5000 0 @@say On."), "On.");

  await assertStopped(await capped(world, "@@usage 900 200 @@say All.", "--max-tokens", "1000"), "budget_exceeded");
  await assertRefused(world, ["thread", "start", ".", "x", "--max-tokens", "0"], /--max-tokens/);
});

scenario("a launch's deadline stops a turn, a wait for tasks and a wait for a place", async (world) => {
  world.settings({ limits: { workingAgents: 2 } });
  const hold = gate(world);
  const waiting = await capped(world, delegating(hold.directive), "--deadline", "3s");
  const working = await capped(world, hold.directive, "--deadline", "3s");
  await assertStopped(waiting, "deadline_exceeded");
  await assertStopped(working, "deadline_exceeded");

  await Promise.all([Thread.start(world, hold.directive), Thread.start(world, hold.directive)]);
  await assertStopped(await capped(world, "@@say Never.", "--deadline", "1s"), "deadline_exceeded");
});

scenario("a thread that a capped one launches has the same cap", async (world) => {
  const launch = mcp("t3_thread_launch", { title: "Spender", message: "@@usage 50000 10 @@say Spent." });
  const parent = await capped(world, launch, "--max-tokens", "1000");
  await parent.wait();
  const { threadId } = (await world.json(["thread", "list"])).find(({ title }) => title === "Spender");
  await assertStopped(new Thread(world, threadId), "budget_exceeded");
});

scenario("under a budget in dollars an agent starts no thread or batch, which that would not count", async (world) => {
  const calls = [mcp("t3_thread_launch", { message: "Spend." }), mcp("batch_start", { backlog: "- Spend." })];
  const parent = await capped(world, calls.map((call) => `${call} @@echo`).join(" "), "--budget", "5");
  await parent.wait();
  assert.equal((await parent.said("assistant")).join().match(/Use delegate_task/g).length, 2);
  assert.deepEqual([(await world.json(["thread", "list"])).length, await world.json(["batch", "list"])], [1, []]);
});

scenario("a deadline lapses once the launch's work is over", async (world) => {
  const clock = await serveAt(world);
  const thread = await capped(world, "@@say In time.", "--deadline", "30m");
  await thread.wait();
  clock.advance(HOUR);
  assert.equal(await thread.ask("@@say Later."), "Later.");
});

for (const isLate of [false, true]) {
  scenario(`work that ends ${isLate ? "late" : "in time"} with no daemon is judged by that time`, async (world) => {
    const clock = await serveAt(world);
    const [check, task] = [gate(world, "check"), gate(world, "task")];
    const { threadId } = await world.call("t3_thread_launch", {
      projectPath: world.repo, message: "@@say Done.", modelSelection: { instanceId: "scripted" },
      runtimeMode: "full-access",
      verify: { command: check.command, timeoutMs: HOUR / 2, retries: 0 },
    });
    const brief = delegating(`${task.directive} @@say Mark.`, { deadlineMs: HOUR / 2, verify: { command: "true" } });
    const parent = await capped(world, brief, "--deadline", "40m");
    await Promise.all([check.reached(), task.reached()]);
    await until("the parent waits", async () => (await parent.statuses())[0] === "completed");

    const { pid } = world.runtime;
    signal(pid, "SIGKILL");
    await until("the daemon has ended", () => !world.processes().includes(pid));
    clock.advance(isLate ? HOUR : 0);
    check.open();
    task.open();
    await untilKeepersHaveAll(world);
    clock.advance(HOUR);
    await world.serve();

    const checked = await new Thread(world, threadId).wait(isLate ? 1 : 0);
    assert.match(checked.error ?? "passed", isLate ? /ran out of time/ : /passed/);
    assert.equal((await parent.wait(isLate ? 1 : 0)).failure?.code, isLate ? "deadline_exceeded" : undefined);
    await until("the task has ended", async () => (await tasksOf(parent))[0].completedAt);
    assert.equal((await tasksOf(parent))[0].failure?.code, isLate ? "deadline_exceeded" : undefined);
  });
}
