// The methods that t3d shares with T3 Code, held to the schemas in its makers' package. One daemon serves all steps.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { bearer, Doors, newCode, newToken, OPERATE, READ } from "./harness/doors.mjs";
import { GitHub } from "./harness/github.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { inWorld } from "./harness/world.mjs";
import { gitSteps } from "./protocol/t3_git.mjs";
import { schemas, T3Client } from "./protocol/t3_schemas.mjs";
import { methodsPage } from "./protocol/t3_table.mjs";
import { workbenchSteps } from "./protocol/t3_workbench.mjs";

const page = new URL("../../docs/t3-methods.md", import.meta.url);

/** The package has protocol 1 under these names. The other tests of the protocol cover them. */
const ofProtocol1 = ["dispatchCommand", "getArchivedShellSnapshot", "subscribeShell", "subscribeThread"]
  .map((name) => `orchestration.${name}`);

/** Only a missing scope or a fault of the machine makes these fail. */
const neverRefused = `attachments.delete orchestration.searchThreads server.discoverSourceControl server.getConfig
  server.getHostResources server.getProcessDiagnostics server.getProcessResourceHistory server.getSettings
  server.getTraceDiagnostics server.probe server.refreshProviders server.reportClientActivity subscribeAuthAccess
  subscribeServerConfig subscribeServerLifecycle subscribeTerminalEvents subscribeTerminalMetadata
  terminal.close worktreeSetup.cancel`.split(/\s+/);

async function setUp(world) {
  const github = await GitHub.start(world, { settings: { guestSharingEnabled: true } });
  github.holdRepository(world);
  world.write("bin/code", `#!/bin/sh\necho "$@" >>${world.path("opened")}\n`, 0o755);
  const doors = await Doors.serve(world);
  const { id: projectId } = await world.call("t3_project_create", { workspaceRoot: world.repo });
  // As T3's clients of before the finer scopes ask.
  const scope = `${READ} ${OPERATE} terminal:operate review:write relay:read`;
  const { access_token: token } = (await doors.exchange(await newCode(world), { scope })).body;
  const client = await T3Client.connect(world, token);
  const reaches = (thread, explanation) =>
    until(`the thread is "${explanation}"`, async () =>
      (await world.call("thread_status", thread)).explanation === explanation);
  const launch = async (message, { until: explanation = "completed", ...more } = {}) => {
    const modelSelection = { instanceId: "scripted", model: "default" };
    const usual = { projectId, title: "A task", modelSelection, runtimeMode: "full-access", sandbox: "none" };
    const place = { workspaceStrategy: { type: "root" } };
    const { threadId } = await world.call("t3_thread_launch", { ...usual, ...place, message, ...more });
    await reaches({ threadId }, explanation);
    return { threadId };
  };
  const dispatch = async (type, fields) => {
    const command = { type, commandId: randomUUID(), ...fields };
    const exit = await client.socket.call("orchestration.dispatchCommand", command);
    assert.equal(exit._tag, "Success", JSON.stringify(exit));
  };
  const asOther = async (otherToken, body) => {
    const other = await T3Client.connect(world, otherToken);
    await body(other).finally(() => other.close());
    other.assertAllDecoded();
  };
  return { world, github, doors, token, client, reaches, launch, dispatch, asOther };
}

const steps = {
  async "settings change all or not at all, and the stream tells"({ world, client: { call, stream }, asOther }) {
    const updates = stream("subscribeServerConfig");
    const lifecycle = stream("subscribeServerLifecycle");
    await until("both streams begin", () => updates[0] && lifecycle[1]);
    await call("server.probe");
    const activity = { clientId: "c", clientKind: "web", visible: true, focused: true, recentlyInteracted: true };
    await call("server.reportClientActivity", { ...activity, scopes: [], observedAt: new Date().toISOString() });
    await call("server.refreshProviders", { instanceId: "scripted" });

    const patch = { addProjectBaseDirectory: "~/code", sidebarAutoSettleAfterDays: null, defaultRuntimeMode: "auto" };
    const refused = (message) => ({ _tag: "ServerSettingsError", message });
    const unlike = { patch: { ...patch, enableProviderUpdateChecks: true } };
    await assert.rejects(call("server.updateSettings", unlike), refused(/cannot change enableProviderUpdateChecks/));
    await asOther(await newToken(world, { scopes: [READ, OPERATE] }), async (older) => {
      await assert.rejects(older.call("server.updateSettings", { patch }), refused(/settings:write/));
      await older.call("server.updateSettings", { patch: { newWorktreesStartFromOrigin: false } });
      const needs = { requiredScope: OPERATE, requiredPermission: "source-control:write" };
      await assert.rejects(older.call("vcs.pull", { cwd: world.repo }), needs);
    });
    assertHas(await call("server.getSettings"), { addProjectBaseDirectory: "", sidebarAutoSettleAfterDays: 7 });
    assertHas(await call("server.updateSettings", { patch }), patch);
    await until("the stream tells", () => updates.find(({ payload }) => payload?.settings?.defaultRuntimeMode));

    const rule = { key: "Mod+Shift++", command: "script.test.run", when: "!(terminalFocus || a) && b" };
    const rulesOf = ({ keybindings }, name) => keybindings.filter(({ command }) => command === name);
    const [added] = rulesOf(await call("server.upsertKeybinding", rule), rule.command);
    assertHas(added.shortcut, { key: "+", modKey: true, shiftKey: true, altKey: false });
    assertHas(added.whenAst, { type: "and", right: { type: "identifier", name: "b" } });
    assert.equal(added.whenAst.left.node.type, "or");
    await until("the stream tells", () => updates.find(({ type }) => type === "keybindingsUpdated"));
    const replace = { key: "mod+n", command: "chat.new", when: "!terminalFocus" };
    const moved = await call("server.upsertKeybinding", { key: "alt+t", command: "chat.new", replace });
    assert.deepEqual(rulesOf(moved, "chat.new").map(({ shortcut }) => shortcut.key), ["o", "t"]);
    assert.deepEqual(rulesOf(await call("server.removeKeybinding", rule), rule.command), []);
    for (const wrong of [{ key: "a+b" }, { key: "mod+shift" }, { when: "a &&" }, { when: "(a" }, { when: "a b" }]) {
      await assert.rejects(call("server.upsertKeybinding", { ...rule, ...wrong }), { detail: /must be/ });
    }
    const file = ".t3d/userdata/keybindings.json";
    world.write(file, JSON.stringify([rule, { key: "", command: "chat.new" }]));
    assertHas((await call("server.getConfig")).issues[0], { kind: "keybindings.invalid-entry", index: 1 });
    world.write(file, "[oops");
    await assert.rejects(call("server.removeKeybinding", rule), { _tag: "KeybindingsConfigParseError" });
    assert.deepEqual([world.read(file), (await call("server.getConfig")).issues.length], ["[oops", 1]);
  },

  async "an editor opens a project's files for a client on this machine"({ world, doors, client: { call }, asOther }) {
    assert.deepEqual((await call("server.getConfig")).availableEditors, ["vscode"]);
    const open = { cwd: `${world.repo}/README.md:3:1`, editor: "vscode" };
    await assert.rejects(call("shell.openInEditor", { ...open, cwd: world.home }), { message: /no project/ });
    await assert.rejects(call("shell.openInEditor", { ...open, editor: "zed" }), { message: /zed/ });
    const { body } = await doors.exchange(await newCode(world), {}, { "x-forwarded-for": "192.0.2.1" });
    await asOther(body.access_token, async (remote) => {
      assert.deepEqual((await remote.call("server.getConfig")).availableEditors, []);
      await assert.rejects(remote.call("shell.openInEditor", open), { message: /not offered/ });
    });
    await call("shell.openInEditor", open);
    assert.equal(await until("it starts", () => world.read("opened")), `--goto ${world.repo}/README.md:3\n`);
  },

  async "a code that an older client makes has the scopes that it means, as far as its maker has them"(scene) {
    const { world, doors, asOther } = scene;
    const scopes = [READ, OPERATE, "review:write"];
    const admin = await newToken(world, { scopes: [...scopes, "access:read", "access:write", "filesystem:read"] });
    await asOther(admin, async ({ stream }) => {
      const snapshots = stream("subscribeAuthAccess");
      const { credential } = (await doors.send("POST /api/auth/pairing-token", bearer(admin), { scopes })).body;
      await until("it is listed", () => snapshots.at(-1)?.payload.pairingLinks.length);
      assert.equal((await doors.exchange(credential)).body.scope, `${scopes.join(" ")} filesystem:read`);
    });
    const narrow = await doors.exchange(await newCode(world), { scope: `${READ} ${OPERATE}` });
    assert.equal(narrow.body.scope, `${READ} ${OPERATE}`);
  },

  async "threads are searched, compared, looked up and shared, and their processes and usage shown"(scene) {
    const { world, client: { call, stream }, launch, dispatch } = scene;
    const inWorktree = { workspaceStrategy: { type: "worktree" } };
    const thread = await launch("@@write fruit.txt x @@shell echo peeled @@say An apricot", inWorktree);
    assertHas((await call("orchestration.searchThreads", { query: "apricot" })).matches[0], thread);
    for (const name of ["orchestration.getTurnDiff", "orchestration.getFullThreadDiff"]) {
      assert.match((await call(name, { ...thread, fromTurnCount: 0, toTurnCount: 1 })).diff, /fruit.txt/);
      await assert.rejects(call(name, { ...thread, fromTurnCount: 0, toTurnCount: 9 }));
    }
    const itemOf = async (which, type) =>
      (await call("orchestration.getThreadProjection", which)).turnItems.find((item) => item.type === type).id;
    const command = { ...thread, itemId: await itemOf(thread, "command_execution") };
    const [frame] = await stream("orchestration.subscribeCommandOutput", command).ended();
    assertHas(frame, { kind: "replace", running: false, text: "peeled\n" });

    const fork = { sourceThreadId: thread.threadId, targetThreadId: "side", sourcePoint: { type: "latest_stable" } };
    await dispatch("thread.fork", { ...fork, sideChat: true });
    const { threads } = await call("orchestration.getThreadFamily", { threadId: "side" });
    assert.deepEqual(threads.map(({ lineage }) => lineage.sideChat), [undefined, true]);
    const titles = await call("orchestration.getThreadTitles", { threadIds: [thread.threadId, "none"] });
    assert.deepEqual(titles, { [thread.threadId]: "A task" });
    assertHas((await call("guestShare.create", thread)).share, { host: "127.0.0.1", messages: [] });
    assert.deepEqual(await call("worktreeSetup.cancel", thread), { cancelled: false });

    const wish = JSON.stringify({ label: "Key", reason: "To deploy.", delivery: "file" });
    const asking = await launch(`@@mcp t3-code request_secret ${wish} @@echo`, { until: "has a question" });
    const { processes } = await call("server.getProcessDiagnostics");
    assert.ok(processes.length > 0 && processes.every(({ rssBytes }) => rssBytes > 0));
    const turnItemId = await itemOf(asking, "user_input_request");
    await call("secrets.answerRequest", { ...asking, turnItemId, answer: { type: "save", secret: "hunter2" } });
    await scene.reaches(asking, "completed");
    assert.match(JSON.stringify(await world.call("t3_thread_read", asking)), /saved/);

    await call("server.getTraceDiagnostics");
    await call("server.getProcessResourceHistory", { windowMs: 60_000, bucketMs: 1000 });
    assert.ok((await call("server.getHostResources")).availableMemoryBytes > 0);
    const days = { sinceDay: "2020-01-01", untilDay: "2999-01-01", timeZone: "UTC" };
    assert.deepEqual((await call("server.getUsageSummary", days)).buckets, []);
    await assert.rejects(call("server.getUsageSummary", { ...days, resolution: "hour" }), { _tag: "UsageReadError" });
  },

  async "projects are made from nothing, and a setup is cancelled"({ world, client: { call }, launch, reaches }) {
    assert.deepEqual(await call("projects.ensureScratch"), await call("projects.ensureScratch"));
    const { projectId } = await call("projects.createNew", { name: "Fresh" });
    const scripts = [{ id: "s", name: "Slow", command: "sleep 600", runOnWorktreeCreate: true }];
    await world.call("t3_project_update", { projectId, scripts });
    const thread = await launch("Hi", { projectId, workspaceStrategy: { type: "worktree" }, until: "working" });
    assert.deepEqual(await call("worktreeSetup.cancel", thread), { cancelled: true });
    await reaches(thread, "interrupted");
  },

  ...gitSteps,
  ...workbenchSteps,

  async "each method has its row in the manual, and each that is shared has been tried"({ world, doors, asOther }) {
    const served = (await doors.send("GET /api/v1/openapi.json")).body["x-t3d-socket-methods"];
    await asOther(await newToken(world, { scopes: ["relay:read"] }), async ({ socket }) => {
      const text = await methodsPage(socket, served);
      if (process.env.T3_UPDATE_TABLE) {
        writeFileSync(page, text);
      }
      assert.equal(readFileSync(page, "utf8"), text, "Write it again with T3_UPDATE_TABLE=1 tests/run protocol_t3.");
    });
    const shared = served.filter((tag) => schemas.has(tag) && !ofProtocol1.includes(tag));
    assert.deepEqual(shared.filter((tag) => !T3Client.seen.value.has(tag)), []);
    assert.deepEqual(shared.filter((tag) => !T3Client.seen.error.has(tag) && !neverRefused.includes(tag)), []);
  },
};

test("T3's own schemas decode what t3d answers", (context) => inWorld({}, async (world) => {
  const scene = await setUp(world);
  for (const [name, step] of Object.entries(steps)) {
    await context.test(name, async () => {
      await step(scene);
      scene.client.assertAllDecoded();
    });
  }
  scene.client.close();
}));
