// Schedules, settings, search, access, reviews and pull requests, through Effect's RPC client.

import assert from "node:assert/strict";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { OPERATE, READ } from "./harness/doors.mjs";
import { GitHub } from "./harness/github.mjs";
import { asGitHub, deliver } from "./harness/hooks.mjs";
import { assertHas } from "./harness/scenario.mjs";
import { appScenario, modes, rejected } from "./protocol/app.mjs";
import { Clients, lacked, PairingLinks } from "./protocol/methods.mjs";

const taskError = (message) => ({ _tag: "ScheduledTaskError", message });

appScenario("scheduled tasks are made, edited, run and deleted, and the list follows", async (app, world) => {
  const call = (name, payload) => app.client.call(`scheduledTasks.${name}`, payload);
  const lists = app.collect("scheduledTasks.subscribe");
  const listShows = (what, probe) =>
    app.until(`the list shows ${what}`, () => lists.length && probe(lists.at(-1).tasks));
  await listShows("nothing", (tasks) => tasks.length === 0);

  const { projectId } = app;
  const schedule = { type: "fixed_time", timeOfDay: "09:00" };
  const definition = { title: "Nightly", prompt: "@@say Ran.", enabled: true, schedule, projectId, ...modes };
  const upsert = (more) => call("upsert", { ...definition, workspaceStrategy: { type: "root" }, ...more });
  const { task } = await upsert({ commandId: "once", threadId: null });
  assertHas(task, { ...definition, threadId: null, lastRunStatus: "never" });
  assert.equal((await upsert({ commandId: "once" })).task.id, task.id);
  assertHas((await call("setEnabled", { id: task.id, enabled: false })).task, { enabled: false, nextRunAt: null });
  await listShows("the pause", ([first]) => first?.enabled === false);

  const thread = await app.createThread();
  assertHas((await upsert({ id: task.id, threadId: thread.id })).task, { enabled: true, threadMode: "continue" });
  assert.equal((await call("runNow", { id: task.id })).task.runCount, 1);
  await thread.finished();
  assert.deepEqual(thread.replies, ["Ran."]);
  await thread.dispatch("thread.delete");
  await listShows("that its thread is gone", ([first]) => !first.enabled && first.threadId === null);

  await assert.rejects(upsert({ id: "none" }), taskError(/none/));
  await assert.rejects(upsert({ schedule: { type: "interval", everyMs: 5 } }), taskError(/./));
  const cron = { projectId, prompt: "Hi.", schedule: { type: "cron", expression: "0 0 1 1 *" } };
  const hidden = await world.call("schedule_task", { ...cron, modelSelection: modes.modelSelection });
  await assert.rejects(call("setEnabled", { id: hidden.scheduledTaskId, enabled: false }), taskError(/cron/));
  assert.deepEqual((await call("list")).tasks.map(({ id }) => id), [task.id]);
  assert.deepEqual(await call("delete", { id: task.id }), { id: task.id });
  await listShows("nothing again", (tasks) => tasks.length === 0);

  // More than one page.
  const idle = await app.createThread();
  await Promise.all(Array.from({ length: 55 }, () => upsert({ threadId: idle.id, enabled: false })));
  await listShows("them all", (tasks) => tasks.length === 55);
  assert.deepEqual(await call("list"), lists.at(-1));
});

appScenario("an edit keeps what T3 cannot say of a webhook task, and a reader gets no URL", async (app, world) => {
  const call = (name, payload) => app.client.call(`scheduledTasks.${name}`, payload);
  const schedule = { type: "webhook", signature: { scheme: "github", secret: "shared" } };
  const made = await world.call("schedule_task", { projectId: app.projectId, prompt: "Hi.", schedule, ...modes });
  const [shown] = (await call("list")).tasks;
  assert.deepEqual(shown.webhook, { path: new URL(made.webhookUrl).pathname, url: made.webhookUrl, hasSecret: true });
  assert.equal(shown.workspaceStrategy.baseRef, "(default branch)");
  assertHas((await call("upsert", { ...shown, enabled: false })).task, { enabled: false, webhook: shown.webhook });
  const [stored] = (await world.call("list_scheduled_tasks")).tasks;
  assertHas(stored, { schedule: made.schedule, workspaceStrategy: made.workspaceStrategy });
  const read = await app.asOther({ scopes: [READ] }, (reader) => reader.client.call("scheduledTasks.list"));
  assert.equal(read.tasks[0].webhook, undefined);

  await deliver(`${made.webhookUrl}?a=b%20c`, ...(await asGitHub("push", { n: 1 }, "shared")));
  const { id } = shown;
  const [{ id: deliveryId, outcome }] = (await call("listWebhookDeliveries", { id })).deliveries;
  assert.equal(outcome, "disabled");
  assertHas((await call("getWebhookDelivery", { id, deliveryId })).delivery, { query: "a=b%20c", taskId: id });
  await assert.rejects(call("getWebhookDelivery", { id: "other", deliveryId }), taskError(/another task/));
  assert.notEqual((await call("rotateWebhookToken", { id })).task.webhook.url, made.webhookUrl);
}, { followShell: false });

appScenario("settings, search and cloning work, and what t3d lacks says so in a declared error", async (app, world) => {
  const { call } = app.client;
  const config = app.collect("subscribeServerConfig");
  const { environment, keybindings } = (await app.until("the snapshot comes", () => config[0])).config;
  assert.ok(environment.capabilities.threadVisitedTracking);
  assertHas(keybindings.find(({ command }) => command === "chat.new").shortcut, { key: "n", modKey: true });

  const patch = { defaultThreadEnvMode: "worktree", newWorktreesStartFromOrigin: false };
  const refused = call("server.updateSettings", { patch: { ...patch, providerInstances: {} } });
  await assert.rejects(refused, { _tag: "ServerSettingsError", message: /cannot change providerInstances/ });
  assertHas(await call("server.getSettings"), { defaultThreadEnvMode: undefined, newWorktreesStartFromOrigin: true });
  assertHas(await call("server.updateSettings", { patch }), patch);
  const update = await app.until("the stream tells", () => config.find(({ type }) => type === "settingsUpdated"));
  assertHas(update.payload.settings, patch);

  await app.createThread({ title: "Apricot" });
  const thread = await app.launch(`@@say An apricot ${"🙂".repeat(150)}`);
  await thread.finished();
  const { matches } = await call("orchestration.searchThreads", { query: "apri" });
  assert.deepEqual(matches.map(({ threadId, source }) => [threadId, source]), [[thread.id, "assistant"]]);

  const destinationPath = world.path("copy");
  const byName = call("sourceControl.cloneRepository", { provider: "github", repository: "a/b", destinationPath });
  await assert.rejects(byName, { _tag: "SourceControlRepositoryError", detail: /URL/ });
  const { cwd } = await call("sourceControl.cloneRepository", { remoteUrl: world.repo, destinationPath });
  assert.equal(world.git(cwd, "rev-parse", "HEAD"), world.git(world.repo, "rev-parse", "HEAD"));
  await call("server.discoverSourceControl");
  await call("terminal.close", { threadId: thread.id });

  for (const [method, errors] of Object.entries(lacked)) {
    const _tag = Object.keys(errors)[0] ?? "EnvironmentAuthorizationError";
    await assert.rejects(call(method, { cwd, provider: "codex" }), { _tag, message: /^t3d .*\.$/ }, method);
  }
});

appScenario("codes and sessions are listed, followed and revoked, but never one's own", async (app, world) => {
  const scopes = [READ, OPERATE, "access:read", "access:write", "settings:write"];
  const outsider = await world.call("auth_session_issue", { access: "read-only" });
  await app.asOther({ scopes, label: "Admin" }, async (admin) => {
    const post = async (path, body) => admin.fetch(`/api/auth/${path}`, { method: "POST", body: JSON.stringify(body) });
    const snapshots = admin.collect("subscribeAuthAccess");
    const latest = () => snapshots.at(-1)?.payload;
    await admin.until("the snapshot comes", latest);
    const code = await world.call("auth_pairing_create", { label: "Phone" });
    await admin.until("the code is listed", () => latest().pairingLinks[0]?.id === code.id);
    const links = await admin.http(PairingLinks, "/api/auth/pairing-links");
    assert.deepEqual([links[0].label, JSON.stringify(links).includes(code.credential)], ["Phone", false]);
    assert.deepEqual((await post("pairing-links/revoke", { id: code.id })).body, { revoked: true });

    const clients = await admin.http(Clients, "/api/auth/clients");
    const own = clients.filter(({ current }) => current);
    assert.deepEqual([clients.length, own.length, own[0].client.label, own[0].connected], [3, 1, "Admin", true]);
    const ownRevoke = { method: "POST", body: JSON.stringify({ sessionId: own[0].sessionId }) };
    const refusal = await admin.httpError("/api/auth/clients/revoke", ownRevoke);
    assert.deepEqual(refusal, [403, "current_session_revoke_not_allowed"]);
    assert.deepEqual((await post("clients/revoke", { sessionId: outsider.sessionId })).body, { revoked: true });
    await app.disconnect();
    assert.deepEqual((await post("clients/revoke-others", {})).body, { revokedCount: 1 });
    assert.equal((await app.fetch("/api/projects")).status, 401);
    await admin.until("only its own is left", () => latest().clientSessions.length === 1);
  });
}, { followShell: false });

appScenario("a folder's diffs are read, and no file outside them", async (app, world) => {
  const cwd = world.path("tree");
  const write = (file, text) => writeFileSync(join(cwd, file), text);
  world.git(world.repo, "worktree", "add", "--quiet", "-b", "topic", cwd);
  write(".gitignore", ".env\n");
  write("note.txt", "one\n");
  world.git(cwd, "add", ".");
  world.git(cwd, "commit", "--quiet", "-m", "Add a note");
  world.commit(world.repo, "later.txt");
  write("note.txt", "one  \n");
  write(".env", "secret\n");
  const outside = world.write("outside.txt", "secret\n");
  symlinkSync(outside, join(cwd, "link"));

  const preview = async (more) => (await app.client.call("review.getDiffPreview", { cwd, ...more })).sources;
  const filesIn = ({ diff }) => [...diff.matchAll(/^\+\+\+ b\/(.*)/gm)].map(([, file]) => file);
  const sources = await preview();
  assert.deepEqual(sources.map(filesIn), [["link", "note.txt"], [".gitignore", "note.txt"]]);
  assertHas(sources[1], { kind: "branch-range", baseRef: "main", headRef: "topic" });
  assert.deepEqual((await preview({ ignoreWhitespace: true, baseRef: "HEAD" })).map(filesIn), [["link"], []]);
  const gitError = (detail) => ({ _tag: "GitCommandError", detail });
  await assert.rejects(preview({ baseRef: "--output=x" }), gitError(/./));
  await assert.rejects(preview({ cwd: world.repository("unregistered") }), gitError(/project/));

  const contents = ({ kind, baseRef, headRef }, changeType, path) =>
    app.client.call("review.getDiffFileContents", {
      cwd, sourceKind: kind, baseRef, headRef, changeType, oldPath: path, newPath: path,
    });
  assert.deepEqual(await contents(sources[0], "change", "note.txt"), { oldContents: "one\n", newContents: "one  \n" });
  assert.deepEqual(await contents(sources[1], "new", "note.txt"), { oldContents: "", newContents: "one\n" });
  assert.equal((await contents(sources[0], "new", "link")).newContents, outside);
  for (const path of [".env", "../outside.txt", ".gitignore"]) {
    await assert.rejects(contents(sources[0], "change", path), gitError(/not in that diff/));
  }
}, { followShell: false });

appScenario("a pull request is resolved, linked, watched and unlinked", async (app, world) => {
  world.git(world.repo, "remote", "add", "origin", "git@github.com:acme/shop.git");
  const { number } = world.github.open({ head: "topic" });
  const url = `https://github.com/acme/shop/pull/${number}`;
  const resolve = (reference) => app.client.call("git.resolvePullRequest", { cwd: world.repo, reference });
  for (const reference of [`#${number}`, url]) {
    assertHas((await resolve(reference)).pullRequest, { url, headBranch: "topic", baseBranch: "main", state: "open" });
  }
  await assert.rejects(resolve("99"), { _tag: "GitManagerError" });

  const { id: threadId } = await app.createThread();
  const key = { threadId, host: "github.com", repository: "acme/shop", number };
  const after = async (action, more) => {
    await app.dispatch({ type: `thread.pull-request.${action}`, ...key, ...more });
    return (await world.call("list_thread_pull_requests", { threadId })).pullRequests.map((each) => each.watching);
  };
  assert.deepEqual(await after("link", { commandId: "link" }), [false]);
  assert.deepEqual(await after("watch", { watching: true }), [true]);
  assert.deepEqual(await after("watch", { watching: false }), [false]);
  assert.deepEqual(await after("unlink"), []);
  assert.deepEqual(await after("link", { commandId: "link" }), []);
  await assert.rejects(after("link", { repository: "no name" }), rejected);
}, { prepare: async (world) => (world.github = await GitHub.start(world)) });
