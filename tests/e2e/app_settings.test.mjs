// The forms of Settings, and what New thread makes of them.

import assert from "node:assert/strict";
import { inspect, inspectBothWidths, uiSuite } from "./app/browser.mjs";
import { bearer, newToken } from "./harness/doors.mjs";
import { untilEqual } from "./harness/unattended.mjs";

const stored = (world) => JSON.parse(world.read(".t3d/userdata/settings.json") || "{}");
const row = (ui, name) => ui.role("group", name);
const untilShows = (ui, name, value) => untilEqual(() => ui.role("combobox", name).inputValue(), value);

async function save(ui, name, text) {
  await ui.role("textbox", name).fill(text);
  await ui.role("textbox", name).evaluate((field) => field.form.requestSubmit());
  await ui.role("button", "Save").waitFor({ state: "detached" });
}

uiSuite("settings", (it) => {
  it("t3.json and the settings beat what the browser remembers, at once and in every tab", async (ui, world) => {
    const remembered = { checkout: "root", runtimeMode: "auto", modelSelection: { instanceId: "codex", model: "x" } };
    await ui.page.evaluate((text) => (globalThis.localStorage["t3d.launch"] = text), JSON.stringify(remembered));
    world.write("repo/t3.json", '{"defaultThreadEnvMode": "worktree"}');
    const other = Object.assign(Object.create(ui), { page: await ui.context.newPage() });
    await other.open("/app/new");
    await untilShows(other, "Checkout", "worktree");
    await untilShows(other, "Runtime mode", "auto");

    await ui.go("/app/settings");
    await ui.role("link", /^Defaults/).click();
    await ui.choose("Checkout", "Project folder");
    await ui.choose("Runtime mode", "Ask first");
    await ui.press("Set", row(ui, "Model"));
    await ui.role("combobox", "Provider").selectOption("scripted");
    await ui.role("combobox", "Model").selectOption("scripted-large");
    await ui.press("Save");
    await untilShows(other, "Checkout", "root");
    await untilShows(other, "Model", "scripted-large");
    await other.sees("Default: Ask first");
    await other.page.close();

    await world.t3(["config", "set", "defaultRuntimeMode", "auto"]);
    await untilShows(ui, "Runtime mode", "auto");
    await inspectBothWidths(ui, "settings-defaults");
  });

  it("a project gets its own check, setup and sandbox, and a refused value stays to be mended", async (ui, world) => {
    await world.t3(["config", "set", "sandbox.hosts", "all.example.com"]);
    await ui.go("/app/settings");
    await ui.role("link", "Settings of repo").click();
    await save(ui, "Check", "make test");
    await ui.press("Add", row(ui, "Setup and other scripts"));
    await ui.role("textbox", "Command").fill("npm ci");
    await inspect(ui, "settings-script", ["light"]);
    await ui.press("Save");
    await ui.dialog.waitFor({ state: "detached" });
    await ui.role("textbox", "Hosts").fill("not a host");
    await ui.press("Save", row(ui, "Hosts"));
    await ui.sees("a host like example.com", row(ui, "Hosts"));
    await ui.page.goBack();
    await ui.role("link", "Settings of repo").click();
    assert.equal(await ui.role("textbox", "Hosts").inputValue(), "not a host");
    await save(ui, "Hosts", "a.example.com\nb.example.com");
    assert.deepEqual(stored(world).projectSettingsOverrides[world.projectId], {
      defaultVerify: "make test",
      defaultProjectScripts: [{ command: "npm ci", runOnWorktreeCreate: true }],
      sandbox: { hosts: ["a.example.com", "b.example.com"] },
    });
    await save(ui, "Check", "");
    assert.equal(stored(world).projectSettingsOverrides[world.projectId].defaultVerify, undefined);
  });

  it("presets, providers and hosts are added by name, and removed", async (ui, world) => {
    const add = async (name, ...button) => {
      await ui.press(...button);
      await ui.role("textbox", "Name").fill(name);
      await ui.press("Continue");
      await ui.role("heading", name).waitFor();
    };
    await ui.go("/app/settings/presets");
    await add("fix", "Add");
    await save(ui, "Budget in dollars", "2.5");
    assert.deepEqual(stored(world).presets, { fix: { budget: 2.5 } });
    await ui.press("Remove these settings…");
    await ui.press("Remove", ui.dialog);
    await untilEqual(() => stored(world).presets, undefined);

    await add("work", "Add a provider");
    await save(ui, "Driver", "scripted");
    await save(ui, "Name", "At work");
    await ui.shoot("settings-provider");
    await ui.go("/app/settings");
    await ui.sees("At work", ui.role("region", "Providers"));

    await world.t3(["config", "set", "gitea.git.example.com.token", "hush-token"]);
    await ui.go("/app/settings/hosts");
    await ui.role("link", "git.example.com").click();
    await ui.page.getByPlaceholder("Set, and hidden").waitFor();
  });

  it("a notification's secrets are never sent to the page, and outlast an edit", async (ui, world) => {
    const targets = ["a", "b"].map((name) => ({ url: `http://127.0.0.1:9/hush-${name}`, secret: `hush-${name}` }));
    await world.t3(["config", "set", "notifications", JSON.stringify(targets)]);
    let received = "";
    ui.page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => (received += payload)));
    await ui.open("/app/settings/notifications");
    await ui.click(ui.role("button", "Edit").last());
    await ui.role("checkbox", "Run failed").check();
    await ui.press("Save");
    await ui.sees("Events: Run failed");
    await ui.click(ui.role("button", "Remove").first());
    await ui.press("Remove", ui.dialog);
    await untilEqual(() => stored(world).notifications, [{ ...targets[1], events: ["run_failed"] }]);
    assert.match(received, /\(hidden\)/);
    assert.doesNotMatch(received, /hush/);

    const refusal = async (args) => (await world.post("settings_write", args)).body.message;
    assert.match(await refusal({ key: "notifications", entry: 1, unset: true }), /has no entry 1/);
    assert.match(await refusal({ key: "notifications", entry: 1, value: '{"url": "(hidden)"}' }), /none can be kept/);
    assert.match(await refusal({ key: "notifications", value: '[{"url": "(hidden)"}]' }), /stands for a secret/);
    assert.match(await refusal({ key: "defaultVerify", entry: 0, value: "x" }), /is no list/);
  });

  it("what is as strong as a shell needs the terminal's scope, and the app says how to get more", async (ui, world) => {
    const headers = bearer(await newToken(world, { scopes: ["orchestration:read", "settings:write"] }));
    const statusOf = async (key, value) => (await world.post("settings_write", { key, value }, headers)).status;
    const own = `projectSettingsOverrides.${world.projectId}`;
    for (const key of ["branchNamePrefix", `${own}.branchNamePrefix`]) {
      assert.equal(await statusOf(key, "mine"), 200, key);
    }
    const strong = {
      "providerInstances.codex.config.binaryPath": "/bin/sh",
      "sandbox.write": "/",
      [`${own}.defaultVerify`]: "true",
      [own]: "{}",
    };
    for (const [key, value] of Object.entries(strong)) {
      assert.equal(await statusOf(key, value), 403, key);
    }

    await ui.signIn("/app/settings/defaults", ["orchestration:read", "orchestration:operate"]);
    await ui.sees("This browser may not change settings.");
  });
});
