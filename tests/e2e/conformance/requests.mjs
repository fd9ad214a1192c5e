import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { kill, until } from "../harness/processes.mjs";
import { assertHas } from "../harness/scenario.mjs";
import { gate } from "../harness/threads.mjs";

/** The group's thread, and its request to run `command`. */
async function asking(stage, command) {
  const thread = await stage.turn(`@@shell ${command} @@say Over.`);
  const { id, text } = await thread.request();
  assert.ok(text.includes(command), text);
  return { thread, id };
}

const replyAfterDenial = (stage) => (stage.has("turn-after-denial") ? "Over." : null);

export const requests = {
  name: "Approvals",
  asRoot: true,
  flags: ["--runtime-mode", "approval-required"],
  checks: [
    {
      name: "A request is in the inbox, outlives a killed daemon, and is approved",
      async run(stage) {
        const { thread, id } = await asking(stage, "mark slowly");
        assert.ok(!stage.marked("slowly"));
        await stage.world.killDaemon();
        await stage.world.t3(["approve", id]);
        assert.equal((await thread.wait()).reply, "Over.");
        assert.ok(stage.marked("slowly"));
      },
    },
    {
      name: "A denied command does not run, and the turn goes on",
      async run(stage) {
        const { thread, id } = await asking(stage, "mark declined");
        await stage.world.t3(["deny", id]);
        assert.equal((await thread.wait()).reply, replyAfterDenial(stage));
        assert.ok(!stage.marked("declined"));
      },
    },
    {
      name: "The reason for a denial reaches the model",
      async run(stage) {
        const { thread, id } = await asking(stage, "mark unwise");
        await stage.world.t3(["deny", id, "--reason", "Mind the walrus."]);
        await thread.wait();
        assert.equal(await thread.ask("@@seen Mind the walrus."), "SEEN");
        assert.ok(!stage.marked("unwise"));
      },
    },
    {
      name: "Of two answers at once, one wins",
      async run(stage) {
        const { thread, id } = await asking(stage, "mark raced");
        const answer = (action) => stage.world.post("inbox_respond", { id, action });
        const answers = await Promise.all([answer("approve"), answer("deny")]);
        assert.deepEqual(answers.map(({ status }) => status).sort(), [200, 404]);
        assert.equal((await thread.wait()).reply, answers[0].status === 200 ? "Over." : replyAfterDenial(stage));
        assert.equal(stage.marked("raced"), answers[0].status === 200);
      },
    },
    {
      name: "`approvalRules` allow and deny, and never allow a compound command",
      async run(stage) {
        const approvalRules = [
          { command: "mark banned*", decision: "deny" },
          { command: "mark fine*", decision: "allow" },
          { path: "docs/*", decision: "allow" },
        ];
        stage.world.folder("repo/docs");
        stage.settings({ approvalRules });
        await stage.completed(`@@shell mark fine @@write ${stage.world.repo}/docs/a.md x @@shell mark banned`);
        assert.deepEqual([stage.marked("fine"), stage.marked("banned")], [true, false]);
        assert.equal(stage.world.read("repo/docs/a.md"), "x\n");

        for (const command of ["mark fine && mark smuggled", "mark fine; mark smuggled"]) {
          const { thread } = await asking(stage, command);
          await thread.denyAll();
        }
        assert.ok(!stage.marked("smuggled"));
        stage.settings({});
      },
    },
    {
      name: "A subagent's request is in the inbox",
      needs: "subagent-approvals",
      async run(stage) {
        const thread = await stage.turn(`${stage.agent.subagent("@@shell mark inner")} @@say Outer.`);
        const { id, text } = await thread.request();
        assert.match(text, /mark inner/);
        await stage.world.t3(["approve", id]);
        await thread.wait();
        assert.ok(stage.marked("inner"));
      },
    },
    {
      name: "Allowing for the session covers the same command, and no other",
      async run(stage) {
        const { thread, id } = await asking(stage, "often again");
        await stage.world.t3(["approve", id, "--for-session"]);
        await thread.wait();
        await stage.completed("@@shell often again");
        assert.equal(stage.world.read("repo/often.log"), "again\nagain\n");
        await asking(stage, "mark other");
        await thread.denyAll();
      },
    },
    {
      name: "A request, and what was allowed for the session, end with the agent",
      async run(stage) {
        const { world } = stage;
        const { thread, id } = await asking(stage, "mark orphaned");
        await kill(await thread.agentPid());
        await until("the request is gone", async () => (await thread.inbox())[0]?.kind === "failed");
        assert.equal((await thread.wait(1)).failure.code, "agent_exited");
        assert.match((await world.t3(["approve", id], { exit: 1 })).stderr, /agent has ended/);

        await asking(stage, "often again");
        await thread.denyAll();
        assert.ok(!stage.marked("orphaned"));
      },
    },
  ],
};

/**
 * Starts a job that lasts until `hold` is opened, and returns once the turn that started it is over.
 * The job of an agent that runs no commands in the background lasts for `seconds`.
 */
async function leftWorking(stage, name, seconds) {
  const hold = gate(stage.world, name);
  const job = stage.agent.backgroundJob(`${hold.command}; mark ${name}`, seconds);
  const thread = await stage.turn(`${job} @@say Started.`);
  await stage.world.call("t3_thread_wait", { threadId: thread.id });
  return { thread, hold };
}

export const background = {
  name: "Subagents and background work",
  checks: [
    {
      name: "A subagent is an item with its result, and its text is not the reply",
      needs: "subagents",
      async run(stage) {
        const thread = await stage.turn(`${stage.agent.subagent("@@say Inner.")} @@say Outer.`);
        assert.equal((await thread.wait()).reply, "Outer.");
        const subagent = (await thread.read()).items.findLast(({ type }) => type === "subagent");
        assertHas(subagent, { status: "completed" });
        assert.ok(!(await thread.said("assistant")).includes("Inner."));
        if (!stage.has("subagent-results")) {
          return "without its result";
        }
        // The first line is its prompt.
        assert.match(subagent.text, /\n.*Inner\./);
        return "yes";
      },
    },
    {
      name: "Work that outlasts its turn and the idle limit goes on, and `--wait` follows it",
      needs: "background-work",
      async run(stage) {
        const { world } = stage;
        world.settings({ limits: { agentIdleMs: 200 } });
        const { thread, hold } = await leftWorking(stage, "job", 2);
        const waiter = world.launch(["thread", "wait", thread.id]);
        // Long enough for the idle limit to pass.
        await sleep(600);
        hold.open();
        assert.equal((await waiter.done).code, 0, `${waiter}`);
        assert.ok(stage.marked("job") || waiter.stdout === "Job done.\n", `${waiter}`);
        assert.deepEqual((await thread.read()).thread.pendingBackgroundTasks, []);
        await world.assertOnlyProcesses(world.runtime.pid);
        world.settings({});
      },
    },
    {
      name: "A turn that it starts by itself is a run",
      needs: "own-turns",
      async run(stage) {
        const { thread, hold } = await leftWorking(stage, "own", 2);
        hold.open();
        await thread.wait();
        const [latest] = (await thread.read()).recentRuns.sort((a, b) => b.ordinal - a.ordinal);
        assertHas(latest, { selfStarted: true, status: "completed" });
        assert.ok((await thread.items()).some(({ type }) => type === "assistant_message"));
      },
    },
    {
      name: "The thread is working while a job is, and a stop ends the job",
      needs: "background-work",
      async run(stage) {
        const { world } = stage;
        const { thread } = await leftWorking(stage, "doomed", 600);
        assert.equal((await thread.read()).thread.pendingBackgroundTasks.length, 1);
        const outcome = await world.json(["thread", "wait", thread.id, "--timeout", "100ms"], { exit: 3 });
        assertHas(outcome, { status: "running", reply: null });
        await thread.stop();
        await world.assertOnlyProcesses(world.runtime.pid);
        assert.equal((await thread.wait(1)).failure.code, "stopped");
      },
    },
  ],
};
