// From pairing to a finished thread, through Effect's RPC client.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { assertHas } from "./harness/scenario.mjs";
import { counted } from "./harness/threads.mjs";
import { appScenario, modelOf, rejected } from "./protocol/app.mjs";
import { Descriptor, Projects, Session } from "./protocol/methods.mjs";
import { BoundedSnapshot, Project, runtimeModes } from "./protocol/records.mjs";

const inWorktree = { workspaceStrategy: { type: "worktree", baseRef: "main" } };

appScenario("the descriptor, session, config and lifecycle describe one environment", async (app, world) => {
  const describe = () => app.http(Descriptor, "/.well-known/t3/environment", { headers: {} });
  const descriptor = await describe();
  assertHas(await app.http(Session, "/api/auth/session", { headers: {} }), { authenticated: false });
  const session = await app.http(Session, "/api/auth/session");
  assertHas(session, { authenticated: true, sessionMethod: "bearer-access-token" });
  assert.deepEqual(await app.client.call("server.probe"), {});
  await app.client.call("server.reportClientActivity");

  const config = await app.client.call("server.getConfig");
  assert.deepEqual(config.environment, descriptor);
  const { providers } = await app.client.call("server.refreshProviders");
  for (const each of [config.providers, providers]) {
    const instances = each.map((provider) => provider.instanceId).sort();
    assert.deepEqual(instances, ["claudeAgent", "codex", "gemini", "opencode", "scripted"]);
    assert.ok(each.every((provider) => provider.installed && provider.models.length > 0));
  }
  const codex = providers.find((provider) => provider.instanceId === "codex");
  assert.deepEqual(codex.slashCommands.map((command) => command.name), ["compact", "init", "review"]);
  assert.ok(codex.skills.some((skill) => skill.name === "skill-creator"));
  const [snapshot] = await app.client.take("subscribeServerConfig", { someFlag: true }, 1);
  assert.deepEqual(snapshot.config.environment, descriptor);
  const lifecycle = await app.client.take("subscribeServerLifecycle", {}, 2);
  assert.deepEqual(lifecycle.map((item) => item.type), ["welcome", "ready"]);
  assert.ok(lifecycle[0].sequence < lifecycle[1].sequence);

  await world.killDaemon();
  await world.serve();
  assert.equal((await describe()).environmentId, descriptor.environmentId);
}, { followShell: false });

appScenario("projects are created, updated and deleted, over the socket and HTTP", async (app, world) => {
  const script = { id: "test", name: "Test", command: "make test", icon: "test", runOnWorktreeCreate: false };
  const change = { title: "Renamed", scripts: [script], defaultModelSelection: modelOf("scripted") };
  assertHas(await app.mutateProject("project.update", change), { id: app.projectId, ...change });
  assertHas(await app.mutateProject("project.update", { title: "Kept" }), { ...change, title: "Kept" });
  const cleared = { defaultModelSelection: null };
  assertHas(await app.mutateProject("project.update", cleared), cleared);

  const other = { commandId: "create", projectId: "other", title: "Other", workspaceRoot: world.path("new") };
  const failure = { _tag: "ProjectMutationError", commandId: "missing" };
  await assert.rejects(app.mutateProject("project.create", { ...other, commandId: "missing" }), failure);
  const post = (mutation) => ({ method: "POST", body: JSON.stringify(mutation) });
  const create = post({ type: "project.create", ...other, createWorkspaceRootIfMissing: true });
  const created = await app.http(Project, "/api/projects/mutate", create);
  assert.deepEqual(await app.http(Project, "/api/projects/mutate", create), created);
  assert.ok(existsSync(other.workspaceRoot));
  assert.equal((await app.http(Projects, "/api/projects")).projects.length, 2);
  await app.assertCurrent(app.shell);

  await app.launchOnly("@@say Done.");
  await assert.rejects(app.mutateProject("project.delete"), { _tag: "ProjectMutationError" });
  const remove = post({ type: "project.delete", commandId: "delete", projectId: app.projectId });
  assert.deepEqual(await app.httpError("/api/projects/mutate", remove), [400, "project_not_empty"]);
  assert.ok((await app.mutateProject("project.delete", { force: true })).deletedAt);
  await app.assertCurrent(app.shell);
  assert.deepEqual([...app.shell.state.projects.keys(), ...app.shell.state.active.keys()], ["other"]);
});

appScenario("a launch in a worktree is followed to its reply, and tool output is fetched", async (app, world) => {
  const script = "@@think Hm. @@write made.txt hi @@shell echo $((6 * 7)) @@stream 50 2";
  const { threadId, projection, resumed } = await app.launchOnly(script, inWorktree);
  assert.deepEqual([resumed, projection.runs[0].status], [false, "preparing"]);
  const thread = await app.followThread(threadId);
  assert.deepEqual(await thread.finished(), ["completed"]);
  assert.deepEqual(thread.kinds.slice(0, 2), ["snapshot", "synchronized"]);

  const { worktreePath, branch } = thread.state.thread;
  assert.equal(readFileSync(join(worktreePath, "made.txt"), "utf8"), "hi\n");
  assert.equal(world.git(worktreePath, "branch", "--show-current"), branch);
  assert.equal(world.git(world.repo, "status", "--porcelain"), "");
  const types = ["user_message", "reasoning", "file_change", "command_execution", "assistant_message", "checkpoint"];
  assert.deepEqual(thread.items().map((item) => item.type), types);
  assert.deepEqual([...thread.state.messages.values()].map((message) => message.text), [script, counted(50)]);

  const [command] = thread.items("command_execution");
  assertHas(command, { output: undefined, outputOmitted: true });
  const getItem = async (itemId) => (await app.client.call("orchestration.getTurnItem", { threadId, itemId })).item;
  assert.match((await getItem(command.id)).output, /42/);
  assert.equal(await getItem("no-such-item"), null);

  const whole = await app.client.call("orchestration.getThreadProjection", { threadId });
  assert.deepEqual(whole.visibleTurnItems.map((row) => row.item), thread.items());
  const bounded = await app.http(BoundedSnapshot, `/api/orchestration/threads/${threadId}/bounded`);
  assertHas(bounded, { historyCursor: null, hasMoreHistory: false });
  assert.deepEqual(bounded.projection.visibleTurnItems, whole.visibleTurnItems);
  await app.assertCurrent(app.shell);
  assertHas(thread.shell, { status: "completed", activeRunId: null, latestRunId: thread.runs[0].id, itemCount: 6 });
  assertHas(thread.shell.latestVisibleMessage, { role: "assistant", text: counted(50).trim() });

  const second = await app.launch("@@shell cat made.txt", {
    workspaceStrategy: { type: "existing_worktree", worktreePath, branch },
  });
  await second.finished();
  assert.match(second.replies[0], /hi/);
});

appScenario("Build and Plan obey each runtime mode in the project's folder", async (app, world) => {
  const asks = { "approval-required": ["file-change", "command"], "auto-accept-edits": ["command"] };
  for (const runtimeMode of runtimeModes) {
    const script = `@@write ${runtimeMode}.txt hi @@shell true @@say Over.`;
    const planned = await app.launch(script, { runtimeMode, interactionMode: "plan" });
    assert.deepEqual(await planned.finished(), ["completed"]);
    assert.equal(world.read(`repo/${runtimeMode}.txt`), "");

    const built = await app.launch(script, { runtimeMode });
    for (const kind of asks[runtimeMode] ?? []) {
      assert.equal((await built.respond({ decision: "accept" })).requestKind, kind);
    }
    assert.deepEqual(await built.finished(), ["completed"]);
    assertHas(built.state.thread, { runtimeMode, interactionMode: "default", worktreePath: null });
    assert.equal(world.read(`repo/${runtimeMode}.txt`), "hi\n");
  }
});

appScenario("approvals are decided once, and questions are answered or dismissed", async (app, world) => {
  const thread = await app.createThread({ runtimeMode: "approval-required" });
  for (const decision of ["accept", "acceptForSession", "acceptAlways", "decline", "cancel"]) {
    await thread.send(`@@shell touch ${decision}`);
    const { request, item } = await thread.asked();
    assert.match(item.prompt, new RegExp(`touch ${decision}`));
    assert.deepEqual([thread.shell.status, request.responseCapability.type], ["running", "live"]);
    await thread.respond({ decision, feedback: "" });
    await thread.finished();
    assert.equal(thread.state.runtimeRequests.get(request.id).decision, decision);
    assert.equal(existsSync(join(world.repo, decision)), decision.startsWith("accept"));
    await assert.rejects(thread.dispatch("runtime-request.respond", { requestId: request.id, decision }), rejected);
  }

  await thread.send("@@ask Which colour? | Red | Blue @@echo");
  const [question] = (await thread.asked()).item.questions;
  assert.equal(question.question, "Which colour?");
  assert.deepEqual(question.options.map((option) => option.label), ["Red", "Blue"]);
  await thread.respond({ answers: { [question.id]: "Blue" } });
  await thread.finished();
  assert.match(thread.replies.at(-1), /Blue/);

  await thread.send("@@ask Go on? @@say Over.");
  await thread.dispatch("thread.user-input.dismiss", { requestId: (await thread.asked()).request.id });
  await thread.finished();
  await app.assertCurrent(app.shell);
  assert.equal(thread.shell.pendingRuntimeRequest, null);
});

appScenario("failed runs carry a typed failure, and a failed worktree can be retried", async (app, world) => {
  const thread = await app.createThread();
  for (const script of ["@@limit", "@@error 401", "@@crash", "@@empty"]) {
    await thread.send(script);
    assert.equal((await thread.finished()).at(-1), "failed");
  }
  const codes = ["usage_limit", "not_signed_in", "agent_exited", "empty_result"];
  assert.deepEqual(thread.items("error").map((item) => item.failure.code), codes);
  await app.assertCurrent(app.shell);
  assert.ok(thread.shell.lastError);

  world.write("repo/.git/hooks/post-checkout", "#!/bin/sh\ntest -e ~/fixed\n", 0o755);
  const broken = await app.launch("@@say Done.", inWorktree);
  assert.deepEqual(await broken.finished(), ["failed"]);
  assert.equal(broken.items("error")[0].failure.code, "workspace_preparation_failed");
  world.write("fixed", "");
  await broken.dispatch("prepared-run.retry", { runId: broken.runs[0].id });
  assert.equal((await broken.finished()).at(-1), "completed");
  assert.deepEqual(broken.replies, ["Done."]);
  assert.ok(broken.state.thread.worktreePath);
});

appScenario("a launch is checked, happens once, and can fill an empty thread", async (app) => {
  const launchError = { _tag: "OrchestrationV2ThreadLaunchError" };
  for (const bad of [{ projectId: "none" }, { modelSelection: modelOf("none") }]) {
    const commandId = randomUUID();
    await assert.rejects(app.launchOnly("@@say No.", { commandId, ...bad }), { ...launchError, commandId });
  }

  const initialMessage = { text: "@@say Once.", attachments: [], messageId: "my message" };
  const fields = { commandId: "launch", threadId: "my-thread", initialMessage, ...inWorktree };
  const results = await Promise.all([app.launchOnly("", fields), app.launchOnly("", fields)]);
  results.push(await app.launchOnly("", fields));
  assert.deepEqual(results.map((result) => result.threadId), Array(3).fill("my-thread"));
  assert.deepEqual(results.map((result) => result.resumed).sort(), [false, true, true]);
  const thread = await app.followThread("my-thread");
  assert.deepEqual(await thread.finished(), ["completed"]);
  assert.equal(thread.runs[0].userMessageId, "my message");
  await assert.rejects(app.launchOnly("@@say No.", { threadId: thread.id }), launchError);

  const empty = await app.createThread();
  const reuse = { threadId: empty.id, reuseExistingThread: true };
  await app.launchOnly("@@say Reused.", { ...reuse, ...inWorktree });
  assert.deepEqual(await empty.finished(), ["completed"]);
  assert.ok(empty.state.thread.worktreePath);
  await assert.rejects(app.launchOnly("@@say No.", reuse), launchError);
  await app.assertCurrent(app.shell);
  assert.equal(app.shell.state.active.size, 2);
});

appScenario("a missing thread gives each method's declared error", async (app) => {
  const threadId = "no-such-thread";
  const missing = { _tag: "OrchestrationV2GetThreadProjectionError", threadId };
  await assert.rejects(app.client.take("orchestration.subscribeThread", { threadId }, 1), missing);
  await assert.rejects(app.client.call("orchestration.getThreadProjection", { threadId }), missing);
  await assert.rejects(app.client.call("orchestration.getTurnItem", { threadId, itemId: "item" }), missing);
  await assert.rejects(app.dispatch({ type: "thread.pin", threadId }), { ...rejected, commandType: "thread.pin" });
  for (const route of ["", "/bounded"]) {
    assert.deepEqual(await app.httpError(`/api/orchestration/threads/${threadId}${route}`), [404, "thread_not_found"]);
  }
});
