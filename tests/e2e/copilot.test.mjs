import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { partOfSuite } from "./agent_suite.mjs";
import { conversation } from "./conformance/conversation.mjs";
import { lifetime } from "./conformance/lifetime.mjs";
import { modes, planning } from "./conformance/modes.mjs";
import { ownTools } from "./conformance/own_tools.mjs";
import { background, requests } from "./conformance/requests.mjs";
import { nested } from "./conformance/stage.mjs";
import { usage } from "./conformance/usage.mjs";
import { assertWholeUsage } from "./conformance/whole_usage.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

// It takes seconds to unpack itself into its cache, so the worlds share one.
const environment = { XDG_CACHE_HOME: mkdtempSync(join(tmpdir(), "t3-copilot-")) };
after(() => rmSync(environment.XDG_CACHE_HOME, { recursive: true }));

const subagent = (prompt) =>
  `@@tool task ${nested({ description: "Look", name: "look", agent_type: "general-purpose", prompt })}`;

// The other groups need a choice of models, which it has only with an account.
partOfSuite({
  provider: "copilot",
  cli: "copilot",
  environment,
  needsInstance: true,
  lacks: {
    "background-work": "It tells an ACP client of nothing that outlasts a turn.",
    "context-fill": "It gives its own estimate, and not the model's count.",
    cost: "It reports tokens, and no price.",
    "own-turns": "It tells an ACP client of no turn but those that it is given.",
    questions: "It offers its model no question tool under ACP.",
    "reset-time": "It tells only the provider's words.",
    steer: "ACP has no message that joins a turn.",
    "turn-after-denial": "It ends its turn when a request is denied.",
    "usage-windows": "ACP has no report of them.",
  },
  subagent,
}, [conversation, modes, planning, requests, background, usage, ownTools, lifetime]);

scenario("every request is counted once, also after a resume, and no option lifts the mode", async (world) => {
  await world.useModel("copilot");
  Object.assign(world.env, environment);
  world.settings({ providerInstances: { copilot: { driver: "copilot" } } });
  const flags = ["--provider", "copilot", "--runtime-mode", "full-access"];
  const thread = await Thread.start(world, "hello", flags);
  await assertWholeUsage(thread, subagent);
  await thread.send("@@shell exit 3 @@say Resumed.");
  assertHas((await thread.wait()).usage, { inputTokens: 200, outputTokens: 20 });

  const lifted = await Thread.start(world, "hello", [...flags, "--option", "allow_all=on"]);
  assert.equal((await lifted.wait(1)).failure.code, "mode_refused");
});
