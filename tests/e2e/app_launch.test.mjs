// What New thread and New schedule start from: the settings, a draft link, and what was chosen last.

import assert from "node:assert/strict";
import { addProject, inspect, serve, uiScenario } from "./app/browser.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { scripted, Thread } from "./harness/threads.mjs";
import { untilEqual } from "./harness/unattended.mjs";

function shows(ui, wanted) {
  const valueOf = async (name) => [name, await ui.role("combobox", name).inputValue()];
  return untilEqual(async () => Object.fromEntries(await Promise.all(Object.keys(wanted).map(valueOf))), wanted);
}

uiScenario("the settings are preselected, and a project's own come first", async (ui, world) => {
  const [repo, zoo] = [await addProject(world), await addProject(world, world.repository("zoo"))];
  const settings = {
    defaultModelSelection: { instanceId: "scripted", model: "scripted-large" },
    defaultRuntimeMode: "auto-accept-edits",
    defaultThreadEnvMode: "worktree",
    projectSettingsOverrides: { [zoo.id]: { defaultRuntimeMode: "auto", defaultThreadEnvMode: "local" } },
  };
  await ui.signIn("/app/new");
  await shows(ui, { Project: repo.id, Provider: "claudeAgent", "Runtime mode": "", Checkout: "root" });
  await world.t3(["stop"]);
  world.settings(settings);
  await serve(world);
  await ui.open("/app/automations");
  await ui.press("New schedule");
  await ui.press("Checkout, sandbox and checks");
  await shows(ui, { Model: "scripted-large", "Runtime mode": "", Checkout: "" });
  await ui.sees("Default: Accept edits");
  await ui.choose("Project", "zoo");
  await ui.role("textbox", "Prompt").fill("Sweep");
  await ui.press("Create");
  await ui.dialog.waitFor({ state: "detached" });
  const [task] = (await world.call("list_scheduled_tasks", {})).tasks;
  assertHas(task, { runtimeMode: "auto", workspaceStrategy: { type: "root" } });
  assert.equal(task.modelSelection.model, "scripted-large");

  await ui.open("/app/new");
  await shows(ui, { Model: "scripted-large", "Runtime mode": "", Checkout: "worktree" });
  await ui.sees("Default: Accept edits");
  await ui.choose("Project", "zoo");
  await shows(ui, { Model: "scripted-large", "Runtime mode": "", Checkout: "root" });
  await ui.sees("Default: Auto");
  await ui.choose("Runtime mode", "Ask first");
  await ui.message.fill("A draft keeps its choices");
  await ui.page.reload();
  await shows(ui, { "Runtime mode": "approval-required" });
  await ui.message.fill("");
  await ui.page.reload();
  await shows(ui, { "Runtime mode": "" });
});

uiScenario("no mode is named unless one is chosen, and full access is not remembered", async (ui, world) => {
  await addProject(world);
  const requests = ui.recordRequests();
  const named = (tag) => requests.filter((each) => each.tag === tag)
    .map(({ payload }) => [payload.runtimeMode, payload.sandbox].filter(Boolean).join());
  await ui.signIn("/app/new");
  const remembered = { runtimeMode: "full-access", modelSelection: { instanceId: "scripted", model: "default" } };
  await ui.page.evaluate((choices) => (globalThis.localStorage["t3d.launch"] = choices), JSON.stringify(remembered));
  await ui.page.reload();
  for (const choice of [undefined, "Full access, no sandbox", undefined]) {
    await ui.sees("Default: sandbox if possible");
    await (choice && ui.choose("Runtime mode", choice));
    await ui.send("@@say Started.", "Start");
    await ui.seesReply("Started.");
    await (choice && ui.sees(choice, ui.page.locator(".picker")));
    await ui.role("link", "New thread", await ui.sidebar()).click();
  }
  assert.deepEqual(named("orchestration.launchThread"), ["", "full-access", ""]);

  await ui.open("/app/automations");
  await ui.press("New schedule");
  await ui.role("textbox", "Prompt").fill("Sweep");
  await ui.press("Create");
  await ui.dialog.waitFor({ state: "detached" });
  assert.deepEqual(named("t3d.schedule_task"), [""]);

  const confined = await Thread.start(world, "@@say Inside.", [...scripted, "--sandbox", "workspace"]);
  await ui.open(`/app/thread/${confined.id}`);
  await ui.sees("Full access, sandboxed", ui.page.locator(".picker"));
  await ui.sees("Writes only its checkout", ui.role("region", "About"));
  assert.doesNotMatch(await ui.role("combobox", "Runtime mode").innerHTML(), /no sandbox/);
});

uiScenario("a link's choices last only for its draft", async (ui, world) => {
  const [repo, zoo] = [await addProject(world), await addProject(world, world.repository("zoo"))];
  const fields = { project: zoo.id, provider: "scripted", runtimeMode: "full-access", plan: 1, worktree: 1 };
  const linked = { Project: zoo.id, Provider: "scripted", "Runtime mode": "full-access", Checkout: "worktree" };
  const assertUsual = async () => {
    await ui.open("/app/new");
    await shows(ui, { Project: repo.id, Provider: "claudeAgent", "Runtime mode": "auto", Checkout: "root" });
    assert.equal(await ui.role("button", "Plan").getAttribute("aria-pressed"), "false");
  };
  await ui.signIn("/app/new");
  await ui.choose("Runtime mode", "Auto");

  await ui.open(`/new#${new URLSearchParams({ ...fields, message: "other" })}`);
  await shows(ui, linked);
  await ui.page.reload();
  await ui.message.fill("");
  await shows(ui, linked);
  await ui.send("@@say Linked.", "Start");
  await ui.seesReply("Linked.");
  await shows(ui, { "Runtime mode": "full-access" });
  assert.equal(await ui.page.evaluate("localStorage['t3d.choices']"), undefined);
  await assertUsual();

  await ui.open(`/new#${new URLSearchParams(fields)}`);
  await shows(ui, linked);
  await assertUsual();
});

uiScenario("a deleted base branch is not remembered, and a worktree that was not made says so", async (ui, world) => {
  await addProject(world);
  world.git(world.repo, "branch", "gone");
  await ui.signIn("/app/new");
  await ui.role("combobox", "Provider").selectOption("scripted");
  await ui.choose("Checkout", "New worktree");
  await ui.choose("Base branch", "gone");
  await ui.message.fill("A draft");
  await ui.page.reload();
  await shows(ui, { "Base branch": "gone" });
  world.git(world.repo, "branch", "--delete", "gone");
  await ui.send("@@say Never.", "Start");
  await ui.sees("Worktree, not made", ui.role("region", "About"));

  await ui.open("/app/new");
  await shows(ui, { "Base branch": "" });
  await ui.send("@@say Made.", "Start");
  await ui.seesReply("Made.");

  world.git(world.repo, "tag", "v1");
  await ui.open("/new#message=Hi&worktree=true&baseRef=v1");
  await shows(ui, { "Base branch": "v1" });
});

uiScenario("the composer says when only the scripted agent is there", async (ui, world) => {
  await addProject(world);
  await ui.signIn("/app/new");
  await ui.role("combobox", "Provider").selectOption("scripted");
  await shows(ui, { Provider: "scripted" });
  assert.equal(await ui.page.getByText("No coding agent was found").count(), 0);

  const { providers } = await world.call("provider_list", {});
  const missing = providers.filter((each) => each.installed && each.instanceId !== "scripted")
    .map(({ instanceId }) => [instanceId, { config: { binaryPath: world.path("missing") } }]);
  await world.t3(["stop"]);
  world.settings({ providerInstances: Object.fromEntries(missing) });
  await serve(world);
  await ui.open("/app/new");
  await ui.sees("No coding agent was found");
  await inspect(ui, "no-agent");
});
