import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { agentSuite } from "./agent_suite.mjs";
import { assertModel, nested } from "./conformance/stage.mjs";
import { scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

/** A command that Codex stops waiting for at once. */
function backgroundJob(cmd) {
  const args = JSON.stringify({ cmd, login: false, yield_time_ms: 250 });
  return `@@tool exec ${nested(`text(await tools.exec_command(${args}))`)}`;
}

agentSuite({
  name: "Codex",
  provider: "codex",
  cli: "codex",
  npmPackage: "@openai/codex",
  lacks: {
    cost: "It reports tokens, and no price.",
    "own-turns": "The end of a subagent or a job starts no turn; the model hears of it with the next message.",
  },
  model: "gpt-5.5",
  effort: "reasoningEffort",
  oneOff: (args, prompt) => ["exec", "--json", ...args, prompt],
  unconfined: "@@escalate",
  subagent: (message) =>
    `@@tool collaboration.spawn_agent ${nested({ task_name: "look", fork_turns: "none", message })}`,
  backgroundJob,
  // The provider stays the mock, and now wants the login that is not there.
  signOut: (world) => {
    const file = ".codex/config.toml";
    world.write(file, world.read(file).replace(/env_key.*/, "requires_openai_auth = true"));
  },
  signIn: /codex login/,
  transcripts: { usual: ".codex/sessions", moved: "sessions" },
  moveHome: (world, folder) => renameSync(world.path(".codex"), folder),
  launchArgs: { text: `--config 'model="from launchArgs"'`, verify: assertModel("from launchArgs") },
});

scenario("as root, full access is allowed, with awkward paths", async (world) => {
  await world.useModel("codex");
  const flags = ["--provider", "codex", "--runtime-mode", "full-access", "--new-worktree"];
  const thread = await Thread.start(world, "@@shell echo outside > ~/outside.txt", flags);
  await thread.wait();
  assert.equal(world.read("outside.txt"), "outside\n");
}, { name: "it's a home" });
