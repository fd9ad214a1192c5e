import assert from "node:assert/strict";
import { renameSync } from "node:fs";
import { basename, join } from "node:path";
import { agentSuite } from "./agent_suite.mjs";
import { assertModel, nested } from "./conformance/stage.mjs";
import { assertWholeUsage } from "./conformance/whole_usage.mjs";
import { argvOf } from "./harness/processes.mjs";
import { scenario } from "./harness/scenario.mjs";
import { Caller } from "./harness/tasks.mjs";
import { Thread } from "./harness/threads.mjs";

// A subagent gives its result through a tool.
const finishing = (script) =>
  script.replace(/@@say (.*)/, (_, response) => `@@tool complete_task ${JSON.stringify({ result: { response } })}`);
const subagent = (script) => `@@tool invoke_agent ${nested({ agent_name: "generalist", prompt: finishing(script) })}`;

agentSuite({
  name: "Gemini CLI",
  provider: "gemini",
  cli: "gemini",
  npmPackage: "@google/gemini-cli",
  lacks: {
    "auto-mode": "It has no automatic reviewer.",
    "background-work": "It tells an ACP client of nothing that outlasts a turn.",
    cost: "It reports tokens, and no price.",
    fork: "It offers no `session/fork`.",
    options: "It offers no config options.",
    "own-turns": "It tells an ACP client of no turn but those that it is given.",
    questions: "It offers its model no question tool under ACP.",
    "reset-time": "It retries a 429, and tells no reset time.",
    steer: "A second prompt cancels the first.",
    "subagent-approvals": "It denies its subagent in a mode that asks.",
    "subagent-results": "It sends a subagent's call with no output.",
    titles: "ACP has no request that leaves no conversation behind.",
    "usage-windows": "ACP has no report of them.",
  },
  model: "gemini-3.8-flash",
  oneOff: (args, prompt) => [...args, "--output-format=json", "--prompt", prompt],
  subagent,
  signOut: (world) => delete world.env.GEMINI_API_KEY,
  signIn: /API.key.*sign in|sign in.*API.key/i,
  transcripts: { usual: ".gemini/tmp", moved: ".gemini/tmp" },
  moveHome: (world, folder) => renameSync(world.path(".gemini"), join(world.folder(basename(folder)), ".gemini")),
  launchArgs: { text: "--model 'gemini-from-arguments'", verify: assertModel("gemini-from-arguments") },
});

scenario("in plan mode it is allowed every tool of t3 that is not read-only, and no other", async (world) => {
  await world.useModel("gemini");
  world.settings({ linkedEnvironmentsEnabled: true });
  const caller = await Caller.start(world, { flags: ["--provider", "gemini", "--plan"], holding: "@@sleep 600" });
  const { tools } = (await caller.rpc("tools/list", {})).result;
  const finder = tools.find(({ name }) => name === "t3_tools");
  const writing = [finder, ...(await caller.allTools())].filter(({ annotations }) => !annotations.readOnlyHint);
  assert.deepEqual(
    argvOf(await caller.agentPid()).filter((argument) => argument.startsWith("--allowed-tools")).sort(),
    writing.map(({ name }) => `--allowed-tools=mcp_t3-code_${name}`).sort(),
  );
  await caller.stop();
});

scenario("in a worktree of a trusted project it has full access, and every request is counted", async (world) => {
  await world.useModel("gemini", { shortcuts: false });
  const settings = JSON.parse(world.read(".gemini/settings.json"));
  settings.security.folderTrust.enabled = true;
  world.write(".gemini/settings.json", JSON.stringify(settings));
  world.write(".gemini/trustedFolders.json", JSON.stringify({ [world.repo]: "TRUST_FOLDER" }));
  world.env.NODE_OPTIONS = "--no-deprecation";
  const flags = ["--provider", "gemini", "--new-worktree", "--runtime-mode", "full-access"];
  const thread = await Thread.start(world, "@@shell printenv NODE_OPTIONS > ~/options @@say Once.", flags);
  assert.equal((await thread.wait()).reply, "Once.");
  assert.equal(world.read("options"), "--no-deprecation\n");
  await assertWholeUsage(thread, subagent);
});
