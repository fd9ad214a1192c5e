import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { agentSuite } from "./agent_suite.mjs";
import { scenario } from "./harness/scenario.mjs";
import { Thread } from "./harness/threads.mjs";

agentSuite({
  cli: "codex",
  provider: "codex",
  transcripts: "sessions",
  effort: "reasoningEffort",
  launchArgs: `--config 'model="from launchArgs"'`,
  // The provider stays the mock, and now wants the login that is not there.
  signOut: (world) => {
    const file = ".codex/config.toml";
    world.write(file, world.read(file).replace(/env_key.*/, "requires_openai_auth = true"));
  },
  moveHome: (world, folder) => renameSync(world.path(".codex"), folder),
});

scenario("as root, full access is allowed, with awkward paths", async (world) => {
  await world.useModel("codex");
  const flags = ["--provider", "codex", "--runtime-mode", "full-access", "--new-worktree"];
  const thread = await Thread.start(world, "@@shell echo outside > ~/outside.txt", flags);
  await thread.wait();
  assert.equal(world.read("outside.txt"), "outside\n");
}, { name: "it's a home" });
