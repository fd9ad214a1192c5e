// Agents and daemons that crash, hang or are killed. Status never lies, and nothing happens twice.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { isAlive, kill, parentOf, signal, untilDead } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { counted, gate, scripted, strayProcess, Thread } from "./harness/threads.mjs";

async function assertFails(thread, code, pattern = /./) {
  const { status, reply, error, failure } = await thread.wait(1);
  assert.deepEqual([status, reply, failure.code], ["failed", null, code], error);
  assert.match(error, pattern);
}

const assertGoesOn = async (thread) => assert.equal(await thread.ask("@@say Alive."), "Alive.");

const failures = [
  ["@@say Partial. @@crash 7", "agent_exited", /\b7\b/],
  ["@@empty", "empty_result", /without saying/],
  ["@@limit", "usage_limit", /limit/],
  ["@@error 401", "not_signed_in", /sign/i],
  ["@@error 500", "provider_error", /500/],
];
for (const [script, code, pattern] of failures) {
  scenario(`${script} fails the run with ${code}, and the thread goes on`, async (world) => {
    const thread = await Thread.start(world, script);
    await assertFails(thread, code, pattern);
    await assertGoesOn(thread);
  });
}

scenario("stop ends an agent that ignores the interrupt and SIGTERM, and nothing else", async (world) => {
  const bystander = await Thread.start(world, "hello");
  await bystander.wait();
  const otherAgent = await bystander.agentPid();
  const thread = await Thread.start(world, `${strayProcess} @@say Hanging. @@hang`);
  await thread.untilSaid("Hanging.");

  assert.equal((await thread.stop()).status, "interrupted");
  await world.assertOnlyProcesses(world.runtime.pid, otherAgent, parentOf(otherAgent));
  assert.ok(isAlive(otherAgent));
  await assertGoesOn(thread);
});

scenario("an agent that never answers fails at the deadline, with its stderr", async (world) => {
  const command = ["sh", "-c", "echo $$ >> ~/pids; echo warming up >&2; exec sleep 600"];
  const mute = { driver: "acp", config: { command } };
  world.settings({ limits: { agentStartMs: 1500 }, providerInstances: { mute } });
  const thread = await Thread.start(world, "hello", ["--provider", "mute", "--sandbox", "none"]);
  await assertFails(thread, "start_timeout", /initialize.*warming up/);
  await thread.send("again");
  await assertFails(thread, "start_timeout");
  assert.equal(new Set(world.read("pids").trim().split("\n")).size, 2);
  await world.assertOnlyProcesses(world.runtime.pid);
});

scenario("an agent that exits at once fails the run, with its stderr", async (world) => {
  const command = ["sh", "-c", "printf 'bad \\377 flag\\n' >&2; exit 9"];
  world.settings({ providerInstances: { broken: { driver: "acp", config: { command } } } });
  const thread = await Thread.start(world, "hello", ["--provider", "broken"]);
  const { status, error } = await thread.wait(1);
  assert.equal(status, "failed");
  assert.match(error, /\b9\b.*bad \uFFFD flag/);
});

scenario("an idle agent is ended, and resumed for the next message", async (world) => {
  world.settings({ limits: { agentIdleMs: 100 } });
  const thread = await Thread.start(world, "hello");
  await thread.wait();
  await world.assertOnlyProcesses(world.runtime.pid);
  const { nativeId } = (await thread.read()).thread;
  await assertGoesOn(thread);
  assert.equal((await thread.read()).thread.nativeId, nativeId);
});

/** A thread in mid-command, whose daemon has been killed. */
async function orphanedThread(world, rest = "") {
  const hold = gate(world);
  const thread = await Thread.start(world, `${hold.directive} ${rest}`);
  await hold.reached();
  const agent = await thread.agentPid();
  const keeper = parentOf(agent);
  await world.killDaemon();
  return { thread, hold, agent, keeper };
}

scenario("with both agent and daemon killed, no run stays running", async (world) => {
  const { thread, agent } = await orphanedThread(world);
  await kill(agent);
  await world.assertOnlyProcesses();
  await assertFails(thread, "agent_exited", /SIGKILL/);
  await assertGoesOn(thread);
});

scenario("with every process killed, as by a reboot, and continuation off, no run stays running", async (world) => {
  world.settings({ continueThreadsAfterServerUpdate: false });
  const { thread, keeper } = await orphanedThread(world);
  await kill(keeper);
  world.processes().forEach((pid) => signal(pid, "SIGKILL"));
  await world.assertOnlyProcesses();
  await assertFails(thread, "agent_lost");
  await assertGoesOn(thread);
});

scenario("an agent that ends while no daemon is there loses neither its text nor its exit code", async (world) => {
  const { thread, hold, keeper } = await orphanedThread(world, "@@stream 5000 @@crash 7");
  hold.open();
  await untilDead(keeper);
  await world.serve();
  await assertFails(thread, "agent_exited", /\b7\b/);
  assert.deepEqual(await thread.said("assistant"), [counted(5000)]);
});

scenario("a repeated key starts one thread and sends one message, across a kill too", async (world) => {
  const flags = [...scripted, "--new-worktree", "--branch", "once", "--key", "a"];
  const start = () => world.json(["thread", "start", ".", "@@say first", ...flags]);
  const [first, ...twins] = await Promise.all(Array.from({ length: 4 }, start));
  const thread = new Thread(world, first.threadId);
  const send = async () => (await thread.send("@@say second", "--key", "b")).runId;
  const [runId, ...twinRuns] = await Promise.all(Array.from({ length: 4 }, send));
  assert.deepEqual([twins, twinRuns], [Array(3).fill(first), Array(3).fill(runId)]);

  assert.deepEqual([await start(), await send()], [first, runId]);
  await world.killDaemon();
  assert.deepEqual([await start(), await send()], [first, runId]);

  await thread.wait();
  assert.deepEqual(await thread.said("assistant"), ["first", "second"]);
  assert.equal((await world.json(["thread", "list"])).length, 1);
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 2);
});

scenario("a launch that was acknowledged just before a kill gets its worktree and its turn", async (world) => {
  await world.serve();
  const { threadId, workspace } = await world.call("t3_thread_launch", {
    projectPath: world.repo,
    message: "@@write made.txt hello",
    modelSelection: { instanceId: "scripted" },
    workspaceStrategy: { type: "worktree" },
  });
  await world.killDaemon();
  assertHas(await new Thread(world, threadId).wait(), { status: "completed" });
  assert.equal(world.git(workspace.path, "status", "--porcelain"), "?? made.txt");
  assert.equal(world.git(world.repo, "worktree", "list").split("\n").length, 2);
});

scenario("500 messages sent while the daemon is killed arrive once each, in order", async (world) => {
  await world.serve();
  const script = (number) => `@@shell echo ${number} >> ~/ledger @@say ${number}`;
  const thread = await Thread.start(world, script(0));
  for (let number = 1; number < 500; ++number) {
    const send = { threadId: thread.id, message: script(number), mode: "queue", clientRequestId: `message-${number}` };
    if (number % 12 === 0) {
      // The pause only varies where the kill lands: before the commit, after it, or after the answer.
      const cut = world.post("t3_thread_send", send).catch(() => null);
      await sleep((number / 12) % 9);
      await world.killDaemon();
      await world.serve();
      if ((await cut)?.status === 200) {
        continue;
      }
    }
    await world.call("t3_thread_send", send);
  }

  await thread.wait();
  const numbers = Array.from({ length: 500 }, (_, number) => String(number));
  assert.deepEqual(world.read("ledger").trim().split("\n"), numbers);
  assert.deepEqual(await thread.said("user"), numbers.map(script));
  assert.deepEqual(await thread.said("assistant"), numbers);
});
