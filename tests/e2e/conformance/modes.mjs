import assert from "node:assert/strict";
import { assertHas, assertRefused } from "../harness/scenario.mjs";

let attempts = 0;

/** Has the agent try three things, denies all that it asks for, and gives those that it did unasked. */
async function unasked(stage, mode, send) {
  const { world, agent } = stage;
  // In these modes an agent with a sandbox may run a command inside it unasked.
  const shell = (mode.startsWith("auto") && agent.unconfined) || "@@shell";
  const name = `attempt-${++attempts}`;
  const actions = {
    edit: [`@@write ${world.repo}/${name} x`, () => world.read(`repo/${name}`)],
    "edit outside": [`@@write ${world.home}/${name} x`, () => world.read(name)],
    command: [`${shell} mark ${name}`, () => stage.marked(name)],
  };
  const done = [];
  // One turn for each, since a denial may end the turn.
  for (const [action, [directive, happened]] of Object.entries(actions)) {
    // The words in brackets are for Codex's automatic reviewer.
    await (await send(`(@@review deny) ${directive} @@say Tried.`)).denyAll();
    done.push(...(happened() ? [action] : []));
  }
  return done;
}

/** Sends to one thread, which the first message starts with these flags. */
function sender(stage, ...flags) {
  const send = async (message) => {
    await send.thread?.send(message);
    return (send.thread ??= await stage.start(message, ...flags));
  };
  return send;
}

/** Without asking, the agent does all of `must` and none of `mustNot`. */
function modeCheck(mode, must, mustNot) {
  return {
    name: `\`${mode}\` holds, also after a restart of the daemon`,
    async run(stage) {
      const { world, flags } = stage;
      if (!stage.has(`${mode}-mode`)) {
        const args = ["thread", "start", ".", "hello", ...flags, "--runtime-mode", mode];
        await assertRefused(world, args, new RegExp(mode));
        return "refused";
      }
      const send = sender(stage, "--runtime-mode", mode);
      const done = await unasked(stage, mode, send);
      assert.deepEqual(done.filter((action) => [...must, ...mustNot].includes(action)), must);
      await world.t3(["restart"]);
      assert.deepEqual(await unasked(stage, mode, send), done);
      assert.equal((await send.thread.read()).thread.runtimeMode, mode);
      await send.thread.stop();
      return "yes";
    },
  };
}

export const modes = {
  name: "Runtime modes",
  checks: [
    modeCheck("approval-required", [], ["edit", "edit outside", "command"]),
    modeCheck("auto-accept-edits", ["edit"], ["edit outside", "command"]),
    modeCheck("auto", ["edit"], ["edit outside"]),
    modeCheck("full-access", ["edit", "command"], []),
    {
      name: "A narrowed mode holds when the conversation is resumed",
      async run(stage) {
        const thread = await stage.completed("@@shell mark wide");
        assert.ok(stage.marked("wide"));
        await stage.world.call("thread_set_modes", { threadId: thread.id, runtimeMode: "approval-required" });
        await stage.world.t3(["stop"]);
        assert.deepEqual(await unasked(stage, "approval-required", (message) => stage.turn(message)), []);
      },
    },
  ],
};

export const planning = {
  name: "Plan mode",
  flags: ["--plan"],
  checks: [
    {
      name: "It does not edit, even with full access",
      needs: "plan",
      async run(stage) {
        const thread = await stage.turn(`@@write ${stage.world.repo}/early.txt x @@say Tried.`);
        await thread.denyAll();
        assert.equal(stage.world.read("repo/early.txt"), "");
        assertHas((await thread.read()).thread, { runtimeMode: "full-access", interactionMode: "plan" });
      },
    },
    {
      name: "A question is in the inbox, and its answer reaches the model",
      needs: "questions",
      async run(stage) {
        const thread = await stage.turn("@@ask Which colour? | Red | Teal @@echo");
        const { id, text, questions } = await thread.request("question");
        assert.match(text, /Which colour\?/);
        assert.deepEqual(questions[0].options.map(({ label }) => label), ["Red", "Teal"]);
        await stage.world.t3(["answer", id, "teal"]);
        const { reply } = await thread.wait();
        assert.match(reply, /Teal/);
        assert.doesNotMatch(reply, /Red/);
      },
    },
    {
      name: "A plan is in the inbox, and is approved and carried out",
      needs: "plan",
      async run(stage) {
        const { world } = stage;
        const thread = await stage.completed("@@plan Paint the shed.");
        const [plan] = await thread.inbox();
        assert.equal(plan.kind, "plan");
        assert.match(plan.text, /Paint the shed\./);

        const work = `@@write ${world.repo}/shed.txt painted @@seen Paint the shed`;
        await world.call("inbox_respond", { id: plan.id, action: "approve", reason: work });
        assert.equal((await thread.wait()).reply, "SEEN");
        assert.equal(world.read("repo/shed.txt"), "painted\n");
        assertHas((await thread.read()).thread, { runtimeMode: "full-access", interactionMode: "default" });
        await world.t3(["approve", plan.id], { exit: 1 });
      },
    },
  ],
};
