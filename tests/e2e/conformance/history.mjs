import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { assertHas } from "../harness/scenario.mjs";
import { Thread } from "../harness/threads.mjs";

const nativeIdOf = async (thread) => (await thread.read()).thread.nativeId;

/** Sends a message with another model, and gives what the model says of its request. */
const switchTo = async (thread, ...flags) => JSON.parse((await thread.send("@@info", ...flags, "--wait")).reply);

export const switching = {
  name: "Switching and forking",
  checks: [
    {
      name: "A fork has the history, and leaves its source as it was",
      async run(stage) {
        const native = stage.has("fork");
        const source = await stage.completed("Remember damson. @@say Noted.");
        const before = await source.show();
        const fork = await source.fork();
        assert.deepEqual(await fork.said("assistant"), await source.said("assistant"));

        assert.equal(await fork.ask("Remember porridge. @@say Forked."), "Forked.");
        await fork.assertHandoff(!native);
        assert.equal(await fork.ask("@@seen damson"), "SEEN");
        assert.notEqual(await nativeIdOf(fork), before.thread.nativeId);
        await fork.stop();

        assert.deepEqual((await source.show()).messages, before.messages);
        await source.stop();
        assert.equal(await source.ask("@@seen porridge"), "UNSEEN");
        assert.equal(await nativeIdOf(source), before.thread.nativeId);
        return native ? "yes" : "with a handoff";
      },
    },
    {
      name: "The model changes in mid-thread, in the same conversation",
      async run(stage) {
        const thread = await stage.completed("Remember medlar.");
        const nativeId = await nativeIdOf(thread);
        const { model } = stage.agent;
        assert.ok(model.endsWith((await switchTo(thread, "--model", model)).model));
        await thread.assertHandoff(false);
        assert.equal(await thread.ask("@@seen medlar"), "SEEN");
        assertHas((await thread.read()).thread, { model, nativeId });
      },
    },
    {
      name: "An option reaches the model",
      needs: "options",
      async run(stage) {
        const { model, effort } = stage.agent;
        const thread = await stage.completed("hello");
        assert.equal((await switchTo(thread, "--model", model, "--option", `${effort}=low`)).effort, "low");
      },
    },
    {
      name: "A conversation that it has lost is handed over, visibly",
      async run(stage) {
        const thread = await stage.completed("Remember sloe.");
        const nativeId = await nativeIdOf(thread);
        await thread.stop();
        await stage.world.assertOnlyProcesses(stage.world.runtime.pid);
        rmSync(stage.world.path(stage.agent.transcripts.usual), { recursive: true });

        assert.equal(await thread.ask("@@say Again."), "Again.");
        await thread.assertHandoff(true);
        assert.equal(await thread.ask("@@seen sloe"), "SEEN");
        assert.notEqual(await nativeIdOf(thread), nativeId);
      },
    },
  ],
};

/** Runs one turn of the CLI itself, and gives its output. OpenCode quotes the prompt, so its ends should not matter. */
async function runDirectly({ world, agent }, [program, ...args], prompt, env = {}) {
  const child = await world.spawn([program, ...agent.oneOff(args, prompt)], { env: { PWD: world.repo, ...env } }).done;
  assert.equal(child.code, 0, `${child}`);
  return child.stdout;
}

async function beginOutside(stage) {
  const prompt = "Remember greengage. @@say Begun outside.\n";
  const output = await (stage.agent.converse?.(stage.world, prompt) ?? runDirectly(stage, [stage.agent.cli], prompt));
  return output.match(/"(?:session_id|sessionI[dD]|thread_id)":\s*"([^"]+)"/)[1];
}

export const outside = {
  name: "Outside t3d",
  checks: [
    {
      name: "A conversation begun in its CLI is listed",
      needs: "import",
      async run(stage) {
        const { world, flags } = stage;
        stage.begunOutside ??= await beginOutside(stage);
        const conversations = await world.json(["thread", "import", ...flags]);
        assert.equal(conversations.length, 1);
        assertHas(conversations[0], { nativeId: stage.begunOutside, cwd: world.repo, threadId: null });
      },
    },
    {
      name: "It is imported once, with its history, and continued",
      needs: "import",
      async run(stage) {
        const { world, flags } = stage;
        const nativeId = (stage.begunOutside ??= await beginOutside(stage));
        const adopt = async () => (await world.json(["thread", "import", nativeId, ...flags])).threadId;
        const thread = new Thread(world, await adopt());
        assert.deepEqual((await thread.show()).messages.map(({ role }) => role), ["user", "assistant"]);
        assert.match((await thread.said("user"))[0], /^"?Remember greengage\./);
        assert.deepEqual(await thread.said("assistant"), ["Begun outside."]);
        assert.equal(await adopt(), thread.id);

        assert.equal(await thread.ask("@@seen greengage"), "SEEN");
        await thread.assertHandoff(false);
        assert.equal(await nativeIdOf(thread), nativeId);
        await thread.stop();
      },
    },
    {
      name: "`thread show` prints a command that resumes the conversation",
      needs: "own-program",
      async run(stage) {
        const thread = await stage.completed("Remember bullace.");
        await thread.stop();
        const { argv, environment } = (await thread.read()).thread.resumeCommand;
        assert.ok((await stage.world.t3(["thread", "show", thread.id])).stdout.includes(argv.join(" ")));
        assert.match(await runDirectly(stage, argv, "Tell me. @@seen bullace\n", environment), /"SEEN"/);
      },
    },
  ],
};
