// Uses every door as a client would, and notes the fields of the answers. Only agents' tools publish their results'
// schemas, so the rest are known from these calls.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { bearer, newCode, newToken } from "../e2e/harness/doors.mjs";
import { until } from "../e2e/harness/processes.mjs";
import { delegating } from "../e2e/harness/tasks.mjs";
import { scripted, Thread } from "../e2e/harness/threads.mjs";
import { modes, origin } from "../e2e/protocol/app.mjs";
import { RawSocket } from "../e2e/protocol/raw_socket.mjs";
import { fieldsOfSchema, fieldsOfValue, sortedOnce } from "./fields.mjs";

const everyKindOfItem = "@@think Hm. @@todo +Read | >Write @@write notes.txt one @@shell echo two @@subagent Three. " +
  "@@plan Four. @@window 5 @@say Written.";

class Tour {
  fields = {};

  constructor(world, doors, socket) {
    Object.assign(this, { world, doors, socket });
  }

  note(name, value) {
    this.fields[name] = sortedOnce([...(this.fields[name] ?? []), ...fieldsOfValue(value)]);
    return value;
  }

  async operation(name, args) {
    return this.note(`operation ${name}`, await this.world.call(name, args));
  }

  async command(name, args = [], options = {}) {
    const { stdout } = await this.world.t3([...name.split(" "), ...args, "--json"], options);
    return this.note(`command ${name}`, JSON.parse(stdout));
  }

  async method(name, payload = {}) {
    const exit = await this.socket.call(name, payload);
    assert.equal(exit._tag, "Success", `${name}: ${JSON.stringify(exit)}`);
    return this.note(`socket method ${name}`, exit.value);
  }

  /** Notes a stream's items up to the first that `isLast` takes. */
  async stream(name, payload, isLast = () => true) {
    const items = [];
    this.socket.stream(randomUUID(), name, payload, (item) => items.push(item));
    await until(`${name} has sent enough`, () => items.some(isLast));
    this.note(`socket method ${name}`, items.slice(0, items.findIndex(isLast) + 1));
  }

  async route(name, { path = name, status = 200, body, headers } = {}) {
    const usual = { ...bearer(this.world.token), "x-t3-orchestration-protocol": "2" };
    const answer = await this.doors.send(path, headers ?? usual, body);
    assert.equal(answer.status, status, `${path}: ${answer.text}`);
    return this.note(`route ${name}${status < 300 ? "" : ` ${status}`}`, answer.body);
  }
}

/** Gives a thread with every kind of record, and one that waits for an answer. */
async function startThreads(tour) {
  const { world } = tour;
  await tour.command("project add", ["."]);
  const started = await tour.command("thread start", [".", everyKindOfItem, ...scripted, "--new-worktree", "--wait"]);
  const { threadId } = started;
  await tour.command("thread send", [threadId, delegating("@@say Done.", { title: "A task" }), "--wait"]);
  const asking = new Thread(world, (await tour.command("thread start", [".", "@@ask Which?", ...scripted])).threadId);
  await tour.command("thread wait", [asking.id], { exit: 2 });
  const [{ id: projectId }] = (await world.call("t3_project_list")).projects;
  return { threadId, asking, projectId };
}

async function readThreads(tour, { threadId, asking, projectId }) {
  const { world } = tour;
  for (const id of [threadId, asking.id]) {
    for (const name of ["thread_status", "thread_snapshot", "thread_tree", "thread_export"]) {
      await tour.operation(name, { threadId: id });
    }
    await tour.operation("thread_export", { threadId: id, format: "json" });
    await tour.operation("thread_history", { threadId: id, cursor: "3" });
    await tour.operation("run_watch", { threadId: id, withItems: true, timeoutMs: 1 });
    await tour.method("orchestration.getThreadProjection", { threadId: id });
    await tour.method("t3d.getWholeThread", { threadId: id });
    await tour.stream("orchestration.subscribeThread", { threadId: id });
    const replay = { threadId: id, afterSequence: 0, requestCompletionMarker: true };
    await tour.stream("orchestration.subscribeThread", replay, ({ kind }) => kind === "synchronized");
    for (const part of ["", "/bounded", "/history?cursor=3"]) {
      const name = `GET /api/orchestration/threads/*${part.split("?")[0]}`;
      await tour.route(name, { path: `GET /api/orchestration/threads/${id}${part}` });
    }
    await tour.command("thread show", [id]);
    await tour.command("thread tree", [id]);
  }
  const { turnItems } = await tour.method("orchestration.getThreadProjection", { threadId });
  const itemId = turnItems.find(({ type }) => type === "command_execution").id;
  await tour.method("orchestration.getTurnItem", { threadId, itemId });
  await tour.operation("inbox_list");
  await tour.operation("events_read", { limit: 1000 });
  await tour.operation("project_resolve", { path: world.repo });
  await tour.operation("file_search", { projectId, query: "read" });
  await tour.operation("conversation_list", { instanceId: "scripted" });
  for (const name of ["inbox", "thread list", "project list", "usage"]) {
    await tour.command(name);
  }
  await tour.command("thread search", ["Written"]);
  await tour.command("pr list", [threadId]);
  await tour.command("thread export", [threadId, "--format", "json"]);
}

async function changeThreads(tour, { threadId, asking, projectId }) {
  const { id } = await asking.request("question");
  await tour.operation("inbox_respond", { id, action: "answer", answers: ["Yes"] });
  await asking.wait();
  await asking.send("@@ask And?");
  const { id: requestId } = await asking.request("question");
  await tour.operation("request_respond", { threadId: asking.id, requestId, answers: { answer: "Yes" } });
  await asking.wait();
  await tour.operation("thread_set_modes", { threadId, interactionMode: "default" });
  await tour.operation("attachment_upload", { name: "a.txt", dataBase64: "YQ==" });
  await tour.command("thread fork", [asking.id]);
  for (const name of ["pin", "unpin", "stop", "settle", "unsettle", "archive"]) {
    await tour.command(`thread ${name}`, [asking.id]);
  }
  await tour.command("thread rename", [threadId, "A title"]);

  const launch = { ...modes, ...origin, commandId: randomUUID(), projectId, title: "Launched" };
  const launched = await tour.method("orchestration.launchThread", { ...launch, workspaceStrategy: { type: "root" } });
  const pin = { type: "thread.pin", commandId: randomUUID(), threadId: launched.threadId };
  await tour.method("orchestration.dispatchCommand", pin);
  await tour.operation("thread_delete", { threadId: launched.threadId });
  const rename = () => ({ type: "project.update", commandId: randomUUID(), projectId, title: "Renamed" });
  const script = { id: "s", name: "Script", command: "true", icon: "play", runOnWorktreeCreate: false };
  await tour.method("projects.mutate", { ...rename(), scripts: [script] });
  await tour.route("POST /api/projects/mutate", { body: rename() });

  for (const name of ["t3d.getProjects", "t3d.getShellSnapshot", "orchestration.getArchivedShellSnapshot"]) {
    await tour.method(name);
  }
  await tour.stream("orchestration.subscribeShell", {});
  const replay = { afterSequence: 0, requestCompletionMarker: true };
  await tour.stream("orchestration.subscribeShell", replay, ({ kind }) => kind === "synchronized");
  await tour.route("GET /api/projects");
  await tour.route("GET /api/orchestration/shell");
  await tour.route("GET /api/orchestration/threads/*", { path: "GET /api/orchestration/threads/none", status: 404 });
  await tour.route("POST /api/v1/*", { path: "POST /api/v1/no_such", status: 404, body: {} });
}

async function useFiles(tour, { threadId }) {
  const { world } = tour;
  world.exec("git", "init", "--bare", "hub.git");
  world.git(world.repo, "remote", "add", "origin", world.path("hub.git"));
  const cwd = (await world.call("t3_worktree_status", { threadId })).worktreePath;
  await tour.operation("thread_diff", { threadId });
  await tour.operation("vcs_status", { threadId });
  await tour.method("orchestration.getTurnDiff", { threadId, fromTurnCount: 0, toTurnCount: 1 });
  await tour.method("orchestration.getFullThreadDiff", { threadId, toTurnCount: 1 });
  await tour.method("vcs.listRefs", { cwd });
  await tour.method("vcs.refreshStatus", { cwd });
  await tour.stream("subscribeVcsStatus", { cwd });
  await tour.command("thread diff", [threadId]);

  await tour.operation("thread_revert", { threadId, toTurn: 0 });
  await tour.command("thread revert", [threadId, "--undo"]);
  await tour.operation("worktree_list");
  await tour.command("worktree list");
  await tour.operation("worktree_remove", { threadId });
  await tour.operation("worktree_restore", { threadId });
  await tour.command("worktree remove", [threadId]);
  await tour.command("worktree restore", [threadId]);
  await tour.operation("thread_commit", { threadId, push: true });
  await tour.operation("thread_push", { threadId });
  await tour.command("thread commit", [threadId]);
  await tour.command("thread push", [threadId]);
  await world.t3(["thread", "settle", threadId]);
  await tour.operation("worktree_prune", { dryRun: true });
  await tour.command("worktree prune", ["--dry-run"]);
}

async function useAutomations(tour) {
  const { scheduledTaskId } = await tour.command("schedule add", [".", "@@say Hi.", ...scripted, "--every", "1d"]);
  await tour.command("schedule list");
  for (const name of ["show", "pause", "resume", "history", "remove"]) {
    await tour.command(`schedule ${name}`, [scheduledTaskId]);
  }
  const hook = await tour.command("hook add", [".", "@@say Hi.", ...scripted]);
  for (const name of ["deliveries", "rotate"]) {
    await tour.command(`hook ${name}`, [hook.scheduledTaskId]);
  }
}

async function useAccess(tour, { threadId }) {
  const { world, doors } = tour;
  const code = await tour.operation("auth_pairing_create", { label: "A phone" });
  await tour.operation("auth_pairing_list");
  await tour.operation("auth_pairing_revoke", { id: code.id });
  const session = await tour.operation("auth_session_issue", { label: "A script" });
  await tour.operation("auth_session_list");
  await tour.operation("auth_session_revoke", { id: session.sessionId ?? session.id });
  for (const name of ["auth pairing create", "auth pairing list", "auth session issue", "auth session list"]) {
    await tour.command(name);
  }
  await tour.route("GET /api/auth/session", { headers: bearer(await newToken(world)) });
  await tour.route("POST /api/auth/pairing-token", { body: { label: "A phone" } });
  await tour.route("POST /api/auth/websocket-ticket");
  await tour.route("POST /api/auth/browser-session", { headers: {}, body: { credential: await newCode(world) } });
  tour.note("route POST /oauth/token", (await doors.exchange(await newCode(world))).body);
  await tour.route("GET /api/projects", { headers: {}, status: 401 });
  const client = { redirect_uris: ["http://localhost:9/"], client_name: "A client" };
  await tour.route("POST /oauth/mcp/register", { body: client, status: 201 });

  const { url } = await tour.operation("thread_share", { threadId });
  const headers = { ...bearer(new URL(url).hash.slice(1)), "t3-guest-browser": "a-browser-of-its-own" };
  await tour.route("POST /api/guest/send", { headers, body: { text: "Hello." } });
  await tour.route("POST /api/guest/read", { headers, body: {} });
  await tour.operation("thread_unshare", { threadId });
  await tour.command("thread share", [threadId]);
}

async function describeDaemon(tour) {
  await tour.operation("provider_list", { instanceId: "scripted" });
  for (const name of ["server_status", "server_metrics", "t3_environment_links"]) {
    await tour.operation(name);
  }
  await tour.operation("qr_code", { text: "a" });
  for (const name of ["server.probe", "server.getConfig", "server.refreshProviders"]) {
    await tour.method(name);
  }
  await tour.stream("subscribeServerConfig", {});
  await tour.stream("subscribeServerLifecycle", {}, ({ type }) => type === "ready");
  for (const path of ["t3/environment", "oauth-authorization-server"]) {
    await tour.route(`GET /.well-known/${path}`);
  }
  for (const path of ["oauth-protected-resource", "oauth-protected-resource/mcp"]) {
    await tour.route(`GET /.well-known/${path}`);
  }
  await tour.route("GET /healthz");
  await tour.command("status");
  await tour.command("provider list");
}

/** Maps names to their results' fields. */
export async function resultsOf(world, doors) {
  const ticket = await doors.ticket(bearer(world.token));
  const socket = await RawSocket.open(`${doors.origin}/ws?orchestrationProtocol=2&wsTicket=${ticket}`);
  const tour = new Tour(world, doors, socket);
  const threads = await startThreads(tour);
  await describeDaemon(tour);
  for (const leg of [readThreads, changeThreads, useAccess, useFiles, useAutomations]) {
    await leg(tour, threads);
  }
  socket.ws.close();

  for (const [path, { post }] of Object.entries((await doors.send("GET /api/v1/openapi.json")).body.paths)) {
    const { schema } = post.responses[200].content["application/json"];
    if (Object.keys(schema.properties ?? {}).length > 0) {
      tour.fields[`schema ${path.split("/").at(-1)}`] = fieldsOfSchema(schema);
    }
  }
  return tour.fields;
}
