// No key, argument or flag that a user gives is passed over in silence.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startAgent, Tools } from "./harness/mcp.mjs";
import { assertHas, assertNothingMade, assertRefused, scenario } from "./harness/scenario.mjs";
import { scripted, Thread } from "./harness/threads.mjs";

const start = ["thread", "start", ".", "@@say ok", ...scripted];

scenario("a misspelt setting is reported, and one about rights starts no turn", async (world) => {
  const settings = { branchNamePrefx: "me", defaultTheme: "dark", projectSettingsOverrides: { shop: {} } };
  const off = Object.fromEntries(["claude", "codex", "opencode", "gemini"].map((id) => [id, { enabled: false }]));
  world.settings({ ...settings, providerInstances: off });
  const projectFile = (content) => writeFileSync(join(world.repo, "t3.json"), JSON.stringify(content));
  projectFile({ iconPath: "a.svg", scripts: [{ command: "true", runOnWorktreeCreat: true }] });
  const reports = [
    /settings.json: .*branchNamePrefx\. Did you mean branchNamePrefix\?/,
    /projectSettingsOverrides.shop is not used/,
    /t3.json: .*Did you mean scripts.0.runOnWorktreeCreate\?/,
  ];
  const started = await world.t3([...start, "--wait", "--json"]);
  const { stdout: doctor } = await world.t3(["doctor"]);
  reports.forEach((report) => [started.stderr, doctor].forEach((text) => assert.match(text, report)));
  assert.doesNotMatch(started.stderr, /defaultTheme|iconPath/);
  assert.match(doctor, /^ok .*T3 Code's own.*defaultTheme[^]*^ok .*T3 Code's own.*iconPath/m);

  projectFile({ defaultThreadEnvMod: "worktree" });
  await assertRefused(world, start, /t3.json.*defaultThreadEnvMode\?/);
  projectFile({});
  world.settings({ defaultRuntimeMod: "approval-required", providerInstances: off });
  await assertRefused(world, start, /settings.json.*defaultRuntimeMode\?/);
  assert.match((await world.t3(["doctor"], { exit: 1 })).stdout, /^problem .*defaultRuntimeMode\?/m);
  const thread = new Thread(world, JSON.parse(started.stdout).threadId);
  const sent = await world.t3(["thread", "send", thread.id, "@@say More.", "--wait"], { exit: 1 });
  assert.match(sent.stderr, /defaultRuntimeMode\?/);
  world.settings({ defaultRuntimeMode: "approval-required" });
  assert.equal(await thread.ask("@@say Fixed."), "Fixed.");
});

scenario("an unknown argument gives a warning, or is refused if it looks like a cap or a right", async (world) => {
  await world.serve();
  const launch = { projectPath: world.repo, title: "One", modelSelection: { instanceId: "scripted" } };
  const refusal = async (operation, args) =>
    (await world.json(["call", operation, JSON.stringify(args)], { exit: 1 })).message;
  for (const [more, pattern] of [
    [{ maxTurns: 1 }, /maxTurns.*cap or a right/],
    [{ runtimMode: "auto" }, /Did you mean runtimeMode\?/],
    [{ sandbx: "workspace" }, /Did you mean sandbox\?/],
    [{ allowedTools: [] }, /allowedTools/],
    [{ mode: "plan" }, /cap or a right/],
    [{ verify: { command: "true", timeout: 5 } }, /verify.timeout.*verify.timeoutMs\?/],
    [{ workspaceStrategy: { tpye: "root" } }, /type is missing.*workspaceStrategy.tpye/],
  ]) {
    assert.match(await refusal("t3_thread_launch", { ...launch, ...more }), pattern);
  }
  await assertNothingMade(world);
  const modelSelection = { instanceId: "scripted", modle: "x" };
  const { warnings } = await world.call("t3_thread_launch", { ...launch, modelSelection, colour: 1, gone: null });
  assert.deepEqual(warnings, [
    "There is no argument colour, so it was ignored. Leave it out.",
    "There is no argument modelSelection.modle, so it was ignored. Did you mean modelSelection.model?",
  ]);
  assert.equal((await world.call("t3_project_list")).warnings, undefined);
  assert.match((await world.call("server_status", { limit: 5 })).warnings[0], /limit/);

  const update = "t3_environment_preferences_update";
  const changes = { newWorktreesStartFromOrigin: false, branchNamePrefix: "a" };
  assert.match(await refusal(update, changes), /branchNamePrefix/);
  const preferences = await world.call(update, { enableProviderUpdateChecks: true });
  assertHas(preferences, { newWorktreesStartFromOrigin: true });
  assert.match(preferences.warnings[0], /enableProviderUpdateChecks.*does nothing/);

  const agent = await startAgent(world);
  const tools = await Tools.at(agent.url, agent.token);
  assert.match((await tools.call("t3_thread_list", { setled: true })).warnings[0], /settled\?/);
  await tools.assertFails("create_threads", { threads: [{ prompt: "a", budget: 1 }] }, "invalid_request");
});

scenario("a flag that is misspelt or given twice is named", async (world) => {
  await assertRefused(world, [...start, "--new-worktre"], /Did you mean --new-worktree\?/);
  await assertRefused(world, [...start, "--runtime-mode", "auto", "--runtime-mode=full-access"], /mode.*twice/);
  const { stderr } = await world.t3(["thread", "start", ".", "a", "--provider", "nobody", ...scripted, ...scripted]);
  assert.match(stderr, /Warning: --provider is given twice/);
  assert.doesNotMatch((await world.t3([...start, ...scripted])).stderr, /twice/);
});

scenario("a provider answers to its plain name, and is stored by its id", async (world) => {
  const off = (names) => Object.fromEntries(names.map((id) => [id, { enabled: false }]));
  world.settings({ providerInstances: off(["claudeAgent", "gemini", "copilot"]) });
  await world.serve();
  const ids = { claude: "claudeAgent", "Gemini CLI": "gemini", "github-copilot": "copilot" };
  for (const [name, id] of Object.entries(ids)) {
    await assertRefused(world, ["thread", "start", ".", "a", "--provider", name], new RegExp(`${id} is disabled`));
    await assertRefused(world, ["provider", "list", name], new RegExp(`${id} is disabled`));
  }
  const agent = await startAgent(world, ["--provider", "Scripted agent"]);
  const { projectId, providerInstanceId } = (await agent.thread.read()).thread;
  assert.equal(providerInstanceId, "scripted");
  const defaultModelSelection = { instanceId: "Scripted", model: "default" };
  const project = await world.call("t3_project_update", { projectId, defaultModelSelection });
  assertHas(project.defaultModelSelection, { instanceId: "scripted" });
  const tools = await Tools.at(agent.url, agent.token);
  const target = { providerInstanceId: "Scripted", driverKind: "scripted-agent" };
  const { threads } = await tools.call("create_threads", { threads: [{ title: "Two", target }] });
  assertHas(threads[0], { providerInstanceId: "scripted" });
});
