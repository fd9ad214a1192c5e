import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { argvOf, environmentOf, until } from "../harness/processes.mjs";
import { delegating, mcp, tasksOf, viaFinder, wakesOf } from "../harness/tasks.mjs";
import { gate } from "../harness/threads.mjs";
import { filesBelow } from "./stage.mjs";

/** Calls a tool that is not marked as read-only, and says its result. */
const probing = () => `${mcp("t3_background_wait", { taskIds: [randomUUID()] })} @@echo`;
const probed = /unmatched\W+[\da-f-]{36}/;

/** A wait that meets a request ends with another exit code, so this also requires that nothing asks. */
const assertCalls = async (thread) => assert.match(await thread.ask(probing()), probed);

async function assertCallsAcrossResume(thread) {
  assert.match((await thread.wait()).reply, probed);
  const first = await thread.agentPid();
  await thread.stop();
  await assertCalls(thread);
  assert.notEqual(await thread.agentPid(), first);
}

/** Stands in for the agent's program. It keeps back the first line with a token, and copies the agent's output. */
function holdingTheToken(world, program, hold) {
  return world.write("bin/holding", `#!/bin/bash
exec ${program} "$@" > >(tee ~/output.log) < <(while IFS= read -r line; do
  if [[ $line == *Bearer* ]]; then ${hold.command}; fi
  printf '%s\\n' "$line"
done)
`, 0o755);
}

export const ownTools = {
  name: "t3's own tools",
  flags: ["--runtime-mode", "approval-required"],
  checks: [
    {
      name: "They need no approval in `approval-required`, also after a resume",
      run: async (stage) => assertCallsAcrossResume(await stage.turn(probing())),
    },
    {
      name: "The model is given their instructions, once",
      needs: "own-program",
      async run(stage) {
        await stage.completed("hello");
        assert.equal((await stage.lastRequest()).split("You run in a thread of t3").length, 2);
      },
    },
    {
      name: "A command that is named like one of them still asks",
      async run(stage) {
        const thread = await stage.turn("@@shell mcp__t3-code__task_status");
        await thread.request();
        await thread.denyAll();
      },
    },
    {
      name: "The token is in no argument, variable, log or database",
      async run(stage) {
        const { world } = stage;
        const thread = await stage.completed(probing());
        const variable = environmentOf(await thread.agentPid()).find((entry) => entry.startsWith("T3_MCP_TOKEN_FILE="));
        const secret = readFileSync(variable.slice(variable.indexOf("=") + 1), "utf8").trim().slice(-32);
        for (const pid of world.processes()) {
          assert.ok(![...argvOf(pid), ...environmentOf(pid)].join().includes(secret), argvOf(pid).join(" "));
        }
        assert.ok(!world.logs().includes(secret));
        const stored = filesBelow(join(world.base, "userdata"));
        assert.ok(stored.includes(world.database));
        assert.deepEqual(stored.filter((path) => readFileSync(path).includes(secret)), []);
      },
    },
    {
      name: "They work after the daemon was killed",
      async run(stage) {
        const thread = await stage.completed(probing());
        const agent = await thread.agentPid();
        await stage.world.killDaemon();
        await stage.world.serve();
        await assertCalls(thread);
        assert.equal(await thread.agentPid(), agent);
      },
    },
    {
      name: "A fork has them",
      run: async (stage) => assertCalls(await (await stage.completed("hello")).fork()),
    },
    {
      name: "They need no approval in plan mode, also after a resume",
      async run(stage) {
        const thread = await stage.start(probing(), "--runtime-mode", "approval-required", "--plan");
        await assertCallsAcrossResume(thread);
        assert.match(await thread.ask(`${viaFinder("t3_thread_list", { limit: 1 })} @@echo`), /currentThreadId/);
      },
    },
    {
      name: "It has them although the daemon was down as it started",
      needs: "own-program",
      fresh: true,
      async run(stage) {
        const { world, agent } = stage;
        const hold = gate(world);
        stage.configure({ config: { binaryPath: holdingTheToken(world, agent.cli, hold) } });
        const thread = await stage.turn(probing());
        await hold.reached();
        await world.killDaemon();
        const answers = () => world.read("output.log").match(/"(result|error|response)":/g)?.length ?? 0;
        const before = answers();
        hold.open();
        await until("the agent answers", () => answers() > before);
        await world.serve();
        assert.match((await thread.wait()).reply, probed);
      },
    },
  ],
};

/** The child reads the word from a file, so that it is in no prompt. */
function briefFor(world, word, before = "") {
  const task = `${before} @@shell cat ${world.write(`${randomUUID()}.txt`, word)} @@echo`;
  return delegating(task, { title: "Read a word", target: { providerInstanceId: "scripted" } });
}

async function assertHeard(stage, thread, word) {
  assert.equal((await wakesOf(thread)).filter((text) => text.includes(word)).length, 1);
  if (stage.agent.cli) {
    assert.ok((await stage.lastRequest()).includes(word));
  }
}

export const delegation = {
  name: "Delegation",
  checks: [
    {
      name: "A task's result wakes it after its turn",
      async run(stage) {
        const hold = gate(stage.world, "child");
        const thread = await stage.turn(`${briefFor(stage.world, "medlar", hold.directive)} @@say Delegated.`);
        await hold.reached();
        await until("its turn is over", async () => (await thread.statuses()).at(-1) === "completed");
        hold.open();
        await thread.wait();
        assert.deepEqual(await thread.statuses(), ["completed", "completed"]);
        await assertHeard(stage, thread, "medlar");
      },
    },
    {
      name: "A result that comes during a turn reaches it",
      async run(stage) {
        const hold = gate(stage.world, "parent");
        const thread = await stage.turn(`${briefFor(stage.world, "damson")} ${hold.directive} @@say Delegated.`);
        await hold.reached();
        const runs = (await thread.statuses()).length;
        const steers = stage.has("steer");
        await until("the result has come", async () => steers
          ? (await wakesOf(thread)).some((text) => text.includes("damson"))
          : (await tasksOf(thread)).every(({ status }) => status === "completed"));
        hold.open();
        await thread.wait();
        assert.equal((await thread.statuses()).length, runs + (steers ? 0 : 1));
        await assertHeard(stage, thread, "damson");
        return steers ? "in that turn" : "as the next turn";
      },
    },
  ],
};
