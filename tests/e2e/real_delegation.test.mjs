// Real agents delegate to each other, with the mock model behind all of them.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { filesBelow, modelGate, nested } from "./conformance/stage.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { Caller, delegating, resultsToldTo, tasksOf, wakesOf } from "./harness/tasks.mjs";
import { Thread } from "./harness/threads.mjs";

const mockModel = fileURLToPath(new URL("../tools/mock_model.py", import.meta.url));
const ordinaryUser = { ordinaryUser: true };

const claude = {
  name: "Claude Code",
  cli: "claude",
  provider: "claudeAgent",
  transcripts: ".claude/projects",
  turnEnd: '"end_turn"',
  job: (command) => `@@tool Bash ${nested({ command, description: "A job", run_in_background: true })}`,
};
const codex = {
  name: "Codex",
  cli: "codex",
  provider: "codex",
  transcripts: ".codex/sessions",
  turnEnd: '"task_complete"',
  job: (cmd) => `@@tool exec ${nested(`text(await tools.exec_command(${nested({ cmd, yield_time_ms: 250 })}))`)}`,
};
const openCode = { name: "OpenCode", cli: "opencode", provider: "opencode" };

const on = ({ provider }) => ({ target: { providerInstanceId: provider } });

async function useOneModel(world, parent, child) {
  await world.useModel(parent.cli);
  const { port } = new URL(world.modelUrl);
  const setup = world.exec("python3", mockModel, "--setup", child.cli, "--port", port, "--home", world.home);
  world.env = { ...Object.fromEntries(setup.split("\n").map((line) => line.split(/=(.*)/, 2))), ...world.env };
}

/** By its own transcript, which it writes with or without a daemon, and which leaves its sandbox a moment later. */
const hasEndedTurn = (world, { transcripts, turnEnd }) =>
  existsSync(world.path(transcripts)) &&
  filesBelow(world.path(transcripts)).some((path) => world.read(relative(world.home, path))?.includes(turnEnd));

async function delegate(world, parent, child, withKills) {
  await useOneModel(world, parent, child);
  await world.serve();
  const [call, retry, work, end, wake] = ["call", "retry", "work", "end", "wake"].map((name) => modelGate(world, name));
  /** Lets an agent through a gate. With kills, the daemon is dead from before that until `meanwhile` is over. */
  const pass = async (gate, meanwhile = () => {}) => {
    await gate.reached();
    if (withKills) {
      await world.killDaemon();
    }
    gate.open();
    if (withKills) {
      await meanwhile();
      await world.serve();
    }
  };

  const brief = `${work.directive} @@shell cat marker.txt ${end.directive} @@echo`;
  const delegation = delegating(brief, { ...on(child), isolation: "worktree", clientRequestId: "once" });
  const script = `${call.directive} ${delegation} ${retry.directive} ${delegation} @@say Delegated.`;
  const reaction = `@@on task_status ${wake.directive} @@say Heard.`;
  const thread = await Thread.start(world, `${script} ${reaction}`, ["--provider", parent.provider]);

  await pass(call, retry.reached);
  await retry.reached();
  assert.equal((await tasksOf(thread)).length, withKills ? 0 : 1);
  retry.open();
  await until("the parent's turn is over", async () => (await thread.statuses())[0] === "completed");
  const [task, ...others] = await tasksOf(thread);
  assert.deepEqual([task?.providerInstanceId, others], [child.provider, []]);

  await work.reached();
  const childThread = new Thread(world, task.childThreadId);
  const { worktreePath } = (await childThread.show()).thread;
  assert.equal(world.git(worktreePath, "rev-parse", "--git-common-dir"), join(world.repo, ".git"));
  const marker = randomUUID();
  writeFileSync(join(worktreePath, "marker.txt"), marker);
  await pass(work, end.reached);
  await pass(end, () => until("the child has ended its turn", () => hasEndedTurn(world, child)));
  await pass(wake);

  assertHas(await thread.wait(), { status: "completed", reply: "Heard." });
  assert.deepEqual(await resultsToldTo(thread), [task.taskId]);
  assert.ok((await wakesOf(thread))[0].includes(marker));
  const { body } = (await world.modelRequests()).findLast(({ scripted }) => scripted);
  assert.match(JSON.stringify(body), new RegExp(`Task ${task.taskId}.*${marker}`));
  assert.deepEqual(await thread.statuses(), ["completed", "completed"]);
  assert.deepEqual(await childThread.statuses(), ["completed"]);
}

for (const [parent, child] of [[claude, codex], [codex, claude], [openCode, codex]]) {
  const name = `${parent.name} delegates to ${child.name} in a worktree, and hears what only the child could read`;
  scenario(name, (world) => delegate(world, parent, child, false), ordinaryUser);
  scenario(`${name}, with a kill at each step`, (world) => delegate(world, parent, child, true), ordinaryUser);
}

for (const child of [claude, codex]) {
  scenario(`maxTokens stops ${child.name} in mid-turn`, async (world) => {
    await world.useModel(child.cli);
    const parent = await Caller.start(world);
    const brief = `@@usage 5000 10 @@shell true ${modelGate(world, "never").directive}`;
    const { failure, usage } = await parent.ended(await parent.delegate(brief, { ...on(child), maxTokens: 1000 }));
    assert.equal(failure.code, "budget_exceeded");
    assert.ok(usage.inputTokens >= 5000, JSON.stringify(usage));
    await parent.finish();
  }, ordinaryUser);

  scenario(`a shell job of ${child.name} holds its task open, named by the id that the model saw`, async (world) => {
    await world.useModel(child.cli);
    const parent = await Caller.start(world);
    const [job, turn] = [modelGate(world, "job"), modelGate(world, "turn")];
    const task = await parent.delegate(`${child.job(job.command)} @@say Holding. ${turn.directive}`, on(child));
    await turn.reached();
    const worker = await Caller.of(world, task.childThreadId);
    const [, id] = JSON.stringify((await world.modelRequests()).at(-1).body).match(/(?:with ID: |session_id\\":)(\w+)/);
    assertHas(await worker.tool("t3_background_wait", { taskIds: [id] }), { matched: [id] });

    turn.open();
    await until("the child's turn is over", async () => (await worker.statuses())[0] === "completed");
    assertHas(await parent.status(task), { workState: "waiting_for_children" });
    job.open();
    assertHas(await parent.ended(task), { status: "completed" });
    await parent.finish();
  }, ordinaryUser);
}
