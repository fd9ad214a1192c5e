import assert from "node:assert/strict";
import { argvOf, isAlive, kill, until } from "../harness/processes.mjs";
import { assertHas } from "../harness/scenario.mjs";
import { counted, gate, strayProcess, Thread } from "../harness/threads.mjs";

/** Requires that the agent itself resumes, which a new conversation that is told the history would not show. */
async function assertResumesAfter(stage, word, interruption) {
  const thread = await stage.completed(`@@shell echo ${word[0]}''${word.slice(1)} @@say Noted.`);
  const { nativeId } = (await thread.show()).thread;
  const agent = await thread.agentPid();

  await interruption(thread, agent);
  assert.equal(await thread.ask(`@@seen ${word}`), "SEEN");
  await thread.assertHandoff(false);
  assert.ok(!isAlive(agent));
  assert.equal((await thread.show()).thread.nativeId, nativeId);
}

async function holdInCommand(thread, name, before = "") {
  const hold = gate(thread.world, name);
  await thread.send(`${before} ${hold.directive}`);
  await hold.reached();
}

export const lifetime = {
  name: "Stopping and resuming",
  // They would leave out a process that has to end too.
  shortcuts: false,
  checks: [
    {
      name: "A stop in mid-command leaves no process, and it resumes",
      run: (stage) =>
        assertResumesAfter(stage, "marmalade", async (thread) => {
          const { world } = stage;
          await holdInCommand(thread, "stop", strayProcess);
          const tools = world.processes().filter((pid) => /sleep 600|stop\.open/.test(argvOf(pid).join(" ")));
          assert.ok(tools.length >= 2, "The command and the process that left its session are running.");

          assert.equal((await thread.stop()).status, "interrupted");
          assert.deepEqual(tools.filter(isAlive), []);
          await world.assertOnlyProcesses(world.runtime.pid);
          assert.equal((await thread.wait(1)).failure.code, "stopped");
        }),
    },
    {
      name: "Killed, it fails its run, and resumes",
      run: (stage) =>
        assertResumesAfter(stage, "chutney", async (thread, agent) => {
          await holdInCommand(thread, "kill");
          await kill(agent);
          const { status, failure } = await thread.wait(1);
          assert.deepEqual([status, failure.code], ["failed", "agent_exited"]);
          await stage.world.assertOnlyProcesses(stage.world.runtime.pid);
        }),
    },
    {
      name: "`t3 stop` ends it, and it resumes",
      run: (stage) =>
        assertResumesAfter(stage, "pickle", async (thread) => {
          await holdInCommand(thread, "shutdown");
          await stage.world.t3(["stop"]);
          await stage.world.assertOnlyProcesses();
          const { status, failure } = await thread.wait(1);
          assert.deepEqual([status, failure.code], ["interrupted", "daemon_stopped"]);
          await stage.world.t3(["restart"]);
          assert.equal((await thread.wait()).status, "completed");
        }),
    },
    {
      name: "Idle, it is ended, and resumes",
      run: (stage) =>
        assertResumesAfter(stage, "relish", async (thread) => {
          stage.settings({ limits: { agentIdleMs: 100 } });
          assert.equal(await thread.ask("@@say Resting."), "Resting.");
          await stage.world.assertOnlyProcesses(stage.world.runtime.pid);
          assert.equal((await thread.wait()).status, "completed");
        }),
    },
  ],
};

export const streaming = {
  name: "Outliving the daemon",
  shortcuts: false,
  checks: [
    {
      name: "A streaming reply is one run of one process through three kills and a restart",
      async run({ world, flags, agent: { cli } }) {
        const deltas = 1000;
        await world.serve();
        const follower = world.launch(["thread", "start", ".", `@@stream ${deltas} 10`, "--follow", ...flags]);
        const id = await until("it starts", () => follower.stderr.match(/^Thread (\S+)\n/m)?.[1]);
        const thread = new Thread(world, id);
        const agent = await thread.agentPid();
        const moreText = async () => {
          const shown = follower.stdout.length;
          await until("the follower shows more text", () => follower.stdout.length > shown + 40 || follower.ended);
          assert.ok(!follower.ended, `The reply is over too soon: ${follower}`);
        };

        for (let kills = 0; kills < 3; ++kills) {
          await moreText();
          await world.killDaemon();
          await world.serve();
        }
        await moreText();
        await world.t3(["restart"]);
        await moreText();

        assertHas(await follower.done, { code: 0, stdout: `${counted(deltas)}\n` });
        assert.deepEqual(await thread.said("assistant"), [counted(deltas)]);
        assert.deepEqual(await thread.statuses(), ["completed"]);
        assert.equal(await thread.agentPid(), agent);
        if (cli) {
          assert.equal((await world.modelRequests()).filter(({ scripted }) => scripted).length, 1);
        }
        assert.equal(await thread.ask("@@say Still here."), "Still here.");
      },
    },
  ],
};
