// What the real agents do, as Effect's RPC client decodes it.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { gate } from "./harness/threads.mjs";
import { appScenario, modelOf } from "./protocol/app.mjs";

const agents = [
  {
    cli: "claude",
    provider: "claudeAgent",
    enableTodos: (world) => (world.env.CLAUDE_CODE_ENABLE_TODO_TOOLS = "1"),
    todo: '@@tool TaskCreate {"subject":"Test","description":"All of it"}',
    otherTools: `@@tool Agent {"description":"Look","prompt":"Look around."} @@tool Read {"file_path":"/no/such/file"}
                 @@tool Grep {"pattern":"hello"} @@tool WebSearch {"query":"hello"}`,
    otherTypes: ["dynamic_tool", "file_search", "web_search"],
  },
  {
    cli: "codex",
    provider: "codex",
    enableTodos: (world) =>
      world.write(".codex/config.toml", `tools.update_plan.enabled = true\n${world.read(".codex/config.toml")}`),
    todo: '@@tool update_plan {"plan":[{"step":"Test","status":"in_progress"}]}',
    otherTools: "@@shell exit 3",
    otherTypes: [],
  },
];

for (const { cli, provider, enableTodos, todo, otherTools, otherTypes } of agents) {
  const prepare = (world) => world.useModel(cli).then(() => enableTodos(world));
  const agentScenario = (name, fields, body, options = { ordinaryUser: true }) =>
    appScenario(`${cli}: ${name}`, async (app, world) => {
      await body(await app.createThread({ modelSelection: modelOf(provider), ...fields }), app, world);
    }, { prepare, ...options });

  agentScenario("reasoning, tools, to-dos and steers", {}, async (thread, app, world) => {
    const write = `@@write ${world.repo}/note.txt hello`;
    await thread.send(`@@think Pondering. @@shell echo $((6 * 7)) ${write} ${todo} @@stream 20 5`);
    assert.deepEqual(await thread.finished(), ["completed"]);
    assert.equal(thread.items("reasoning")[0].text, "Pondering.");
    assert.match(thread.items("file_change")[0].fileName, /note\.txt$/);
    assert.equal(thread.items("todo_list").at(-1).steps[0].text, "Test");
    const [session] = thread.state.providerSessions.values();
    assert.deepEqual([session.driver, session.capabilities.turns.supportsActiveSteering], [provider, true]);
    const getItem = async ({ id }) =>
      (await app.client.call("orchestration.getTurnItem", { threadId: thread.id, itemId: id })).item;
    assert.match((await getItem(thread.items("command_execution")[0])).output, /42/);

    const ways = {
      steer: (run, text) => thread.send(text, { type: "steer_active", targetRunId: run.id }),
      auto: (_, text) => thread.send(text, { type: "start_immediately" }, { deliveryIntent: "auto" }),
      promoted: async (run, text) => {
        const queuedRunId = (await thread.send(text)).id;
        await thread.dispatch("queued-message.promote-to-steer", { queuedRunId, targetRunId: run.id });
      },
    };
    for (const [way, steer] of Object.entries(ways)) {
      const hold = gate(world, way);
      const run = await thread.send(`${hold.directive} @@say unsteered`);
      await hold.reached();
      await steer(run, `Change of plan.\n@@say ${way}\n`);
      hold.open();
      await thread.finished();
      const { text, runId } = thread.items("assistant_message").at(-1);
      assert.deepEqual([text, runId], [way, run.id]);
    }
    const intents = thread.items("user_message").map((item) => item.inputIntent);
    const steers = intents.filter((intent) => intent !== "turn_start");
    assert.deepEqual(steers, ["steer", "steer", "promoted_queued_to_steer"]);

    await thread.send(`${otherTools} @@say Over.`);
    await thread.finished();
    assert.ok(thread.items().some((item) => item.status === "failed"));
    await thread.send("@@say Handed over.", undefined, { modelSelection: modelOf("scripted") });
    await thread.finished();
    assert.deepEqual([...otherTypes, "system_notice"].filter((type) => thread.items(type).length === 0), []);
    await Promise.all(thread.items().map(getItem));
  });

  agentScenario("a question and a plan", { interactionMode: "plan" }, async (thread, app) => {
    await thread.send("@@ask Which colour? | Red | Blue @@plan Paint it.");
    const [question] = (await thread.asked()).item.questions;
    await thread.respond({ answers: { [question.id]: "Blue" } });
    assert.deepEqual(await thread.finished(), ["completed"]);
    assert.match(thread.items("proposed_plan")[0].markdown, /Paint it\./);
    await app.assertAllCurrent();
    assert.ok(thread.shell.hasActionableProposedPlan);

    await thread.dispatch("thread.interaction-mode.set", { interactionMode: "default" });
    await thread.send("@@say Painted.");
    await thread.finished();
    await app.assertAllCurrent();
    assert.ok(!thread.shell.hasActionableProposedPlan);
  });

  agentScenario("approvals", { runtimeMode: "approval-required" }, async (thread, _, world) => {
    await thread.send(`@@shell python3 -c 'open("accepted", "w")' @@write ${world.repo}/declined no @@say Over.`);
    assert.equal((await thread.respond({ decision: "accept" })).requestKind, "command");
    assert.equal((await thread.respond({ decision: "decline" })).requestKind, "file-change");
    assert.deepEqual(await thread.finished(), ["completed"]);
    assert.deepEqual(["accepted", "declined"].map((file) => existsSync(join(world.repo, file))), [true, false]);
  }, {});
}
