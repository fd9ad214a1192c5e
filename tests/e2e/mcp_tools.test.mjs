// Every tool, through the official SDK's client, against T3 Code's names and its own declared schemas.

import assert from "node:assert/strict";
import { GitHub } from "./harness/github.mjs";
import { agentOf, startAgent, stayInTurn, Tools } from "./harness/mcp.mjs";
import { until } from "./harness/processes.mjs";
import { assertHas, scenario } from "./harness/scenario.mjs";
import { mcp } from "./harness/tasks.mjs";
import { gate, scripted, Thread } from "./harness/threads.mjs";

const task = `taskId childNodeId childThreadId childRunId link status workState summary resultContextTransferId
  hasPendingChildRuns latestTerminalRunId latestTerminalStatus latestTerminalSummary
  latestTerminalResultContextTransferId providerInstanceId model options executedModel hasPendingQuestion
  pendingApproval{requestId,kind,runId} waitTimedOut next verification{status,attempts,exitCode,outputTail,edits}
  failure{class,code,message} usage workspace{path,branch,baseCommit,files,additions,deletions}`;
const summary = `threadId,projectId,title,link,createdBy,creationSource,status,latestRunId,providerInstanceId,model,\
runtimeMode,interactionMode,linkedPullRequest,pullRequests,pullRequestCount,openPullRequestCount,settled,settledAt,\
snoozed,snoozedUntil,pinned,blockedOnThreadWait,pendingBackgroundTasks,parentThreadId,relationshipToParent,itemCount,\
createdAt,updatedAt`;
const project = "id title workspaceRoot defaultModelSelection scripts";
const scheduled = `scheduledTaskId,title,prompt,enabled,projectId,boundThreadId,freshSession,schedule,nextRunAt,\
lastRunStatus,webhookUrl,webhookSignature`;
const pull = "threadId url repository number host";
const identity = "host repository number url";
const landing = "threadId status=landed,held,empty,queued commit reason attempts";
const landings = "landings{threadId,status,commit,reason,attempts}";
const review = "threadId reviewerId status summary findings{path,line,severity,text}";
const batch = "batchId title state outcome counts costUsd";
const modes = "runtimeMode=approval-required,auto-accept-edits,auto,full-access interactionMode=plan,default";

/** Arguments, then result. `a{b,c}` has members, `a=b,c` has choices, and `key` is clientRequestId. */
const contract = {
  orchestrator_capabilities: ["search", `parentThreadId inheritedProviderInstanceId inheritedModel inheritedOptions
    ${modes} providers{providerInstanceId,driverKind,displayName,models,omittedModels,runtimeModes,canRunChildTask}
    providers{canRunCrossProviderChildTask,constraints} features{appOwnedSubagents,asyncPolling,cancellation}
    features{batchThreadCreation,threadManagement,incrementalThreadRead,scheduledTasks,maxBatchThreads}`],
  delegate_task: [`task target{providerInstanceId,driverKind,model,options} title key isolation=shared,worktree
    role=implementation,research,review,design,test,general mode=async,wait timeoutMs ${modes} runtimeMode=inherit
    verify{command,retries,timeoutMs} sandbox=none,workspace,read-only after deadlineMs maxTokens outputSchema`, task],
  task_status: ["taskId", task],
  task_cancel: ["taskId reason key", "taskId status"],
  task_apply: ["taskId", "files"],
  t3_background_wait: ["taskIds waiting", "matched unmatched"],
  t3_usage: ["days", "providers{windows}"],
  t3_thread_launch: [`title message projectId scratch generateTitle modelSelection{instanceId,model,options} ${modes}
    workspaceStrategy{type,branch,baseRef,startFromOrigin,worktreePath} attachments outputSchema key verify sandbox`,
  "threadId link projectId modelSelection runId status"],
  create_threads: ["threads{prompt,title,target,runtimeMode,interactionMode} key",
    "threads{threadId,link,runId,status,title,createdBy,creationSource,providerInstanceId,model}"],
  t3_thread_list: ["projectId allProjects statuses titleContains settled snoozed includeSubagents cursor limit",
    `projectId currentThreadId threads{${summary}} nextCursor total`],
  t3_thread_read: [`threadId view=messages,activity afterPosition beforePosition limit runLimit maxCharsPerItem itemId
    textOffset`, `thread{${summary}} thread{activeRunId,branch,worktreePath,runCount,pendingRequestCount,archived}
    thread{titleRegeneration} recentRuns{runId,ordinal,status,providerInstanceId,model,executedModel,requestedAt}
    recentRuns{startedAt,completedAt} items{position,visibility,sourceThreadId,itemId,subagentId,runId,messageId}
    items{createdBy,creationSource,senderThreadId,type,status,title,text,textTruncated,nextTextOffset,updatedAt}
    nextPosition hasMore earlierPosition`],
  t3_thread_send: ["threadId message mode=auto,queue,steer,restart freshContext outputSchema key",
    "threadId link messageId runId taskId status delivery"],
  t3_thread_wait: ["threadId runId timeoutMs untilDelegatedWorkSettled untilOutput",
    "threadId runId status timedOut next resultRun{runId,status} output"],
  t3_thread_interrupt: ["threadId runId reason stop key", "threadId runId status"],
  t3_thread_update: ["threadId action=rename,regenerate_title title", "title"],
  t3_thread_organize: ["threadId action=pin,unpin,snooze,unsnooze,archive,unarchive,mark_unread snoozedUntil",
    "sequence"],
  t3_thread_configure: ["threadId modelSelection", `threadId modelSelection ${modes} sequence`],
  t3_thread_search: ["query limit projectId",
    "currentThreadId matches{threadId,projectId,title,link,source,snippet,messageCreatedAt}"],
  t3_thread_transfer: [`action=fork,merge_back,status threadId sourcePoint{type,runId,checkpointId} targetThreadId
    title`, "sequence targetThreadId transfers{id,sourceThreadId,targetThreadId,status}"],
  t3_queue: [`action=list,read,edit,cancel,reorder,promote_to_steer threadId queuedRunId text beforeRunId targetRunId
    cursor limit`, "items{queuedRunId,text,truncated} nextCursor sequence"],
  t3_pending_request: ["action=list,read,respond threadId requestId answers",
    "requestIds requestId questions{id,header,question,options,multiSelect} sequence"],
  t3_submit_output: ["json", "runId"],
  t3_project_list: ["cursor limit", `projects{${project.replaceAll(" ", ",")}} nextCursor`],
  t3_project_read: ["projectId", project],
  t3_project_create: ["title workspaceRoot createWorkspaceRootIfMissing", `${project} commitError`],
  t3_project_update: ["projectId title workspaceRoot defaultModelSelection scripts", project],
  t3_project_delete: ["projectId force", "id"],
  t3_project_clone: ["destinationPath remoteUrl", "cwd"],
  t3_worktree_status: ["threadId", "attached worktreePath branch projectWorkspaceRoot defaultStartFromOrigin"],
  t3_worktree_list: ["threadId query cursor limit refKind includeMatchingRemoteRefs", "refs{name,worktreePath}"],
  t3_worktree_handoff: ["branch baseRef startFromOrigin runSetupScript continuationPrompt",
    "worktreePath branch baseRef startedFromOrigin setupScript{status} continuation{status} note"],
  t3_environment_read: ["", "environmentId label serverVersion platform preferences"],
  t3_environment_preferences_update: ["defaultThreadEnvMode=local,worktree newWorktreesStartFromOrigin", ""],
  schedule_task: [`prompt schedule title projectId enabled bindToCurrentThread freshSession key scheduledTaskId
    precheck`, scheduled.replaceAll(",", " ")],
  list_scheduled_tasks: ["projectId scheduledTaskId", `tasks{${scheduled}}`],
  delete_scheduled_task: ["scheduledTaskId", "scheduledTaskId deleted"],
  run_scheduled_task_now: ["taskId", "taskId threadId link lastRunStatus lastRunError runCount nextRunAt"],
  schedule_history: ["scheduledTaskId", "runs"],
  thread_find: ["states since batchId labels", "threads nextCursor"],
  report: ["since batchId", "counts costUsd needsYou"],
  hook_deliveries: ["scheduledTaskId deliveryId", "deliveries delivery"],
  hook_test: ["scheduledTaskId body headers", "outcome filters renderedPrompt"],
  hook_redeliver: ["deliveryId", "deliveryId outcome"],
  hook_rotate: ["scheduledTaskId", "webhookUrl"],
  thread_limit_recovery: ["threadId autoResume snooze", "limitRecovery"],
  request_secret: ["label reason url placeholder delivery=secretRef,file fields value timeoutMs key",
    "status=saved,declined,cancelled,timed_out secretRef file files"],
  t3_render: ["title html path key", "sequence"],
  t3_run_outside: ["command reason timeoutMs key", "status exitCode output note"],
  link_pull_request: [pull, `${identity} alreadyLinked next`],
  link_pull_requests: ["threadId urls", "linked{host,repository,numbers} alreadyLinked linkedCount invalidUrls"],
  unlink_pull_request: [pull, "host repository number wasLinked"],
  unlink_pull_requests: ["threadId states", "unlinked unlinkedCount remaining"],
  list_thread_pull_requests: ["threadId states cursor", `chains{kind,numbers} nextCursor
    pullRequests{host,repository,number,url,source,watching,state,title,headBranch,baseBranch,isDraft,stack}`],
  watch_pull_request: [`${pull} until=checks,merged`, `${identity} watching wasWatching state checksState next`],
  unwatch_pull_request: [pull, `${identity} watching wasWatching`],
  pull_request_create: ["threadId draft title body into expectedChange", `${identity} created headCommit`],
  pull_request_merge: ["threadId url strategy=squash,rebase,merge headCommit", `${identity} merged mergeCommit`],
  pull_request_list: ["projectId cursor", "pullRequests{threadId,url,state,checksState} nextCursor"],
  thread_land: ["threadIds all into push pullRequest strategy verify reviewer keep force expectedChange key", landings],
  land_list: ["projectId", landings],
  land_wait: ["threadIds timeoutMs", `${landings} finished`],
  land_cancel: ["threadId", landing],
  land_undo: ["threadId verify key", landing],
  thread_review: ["threadId modelSelection focus sendBack key", review],
  thread_review_read: ["threadId timeoutMs", review],
  thread_check: ["threadId verify key", "threadId runId status"],
  batch_start: ["projectId backlog items issues alternatives jobs budgetUsd eachUsd land push key", "batchId added"],
  batch_add: ["batchId backlog items issues", "batchId added"],
  batch_list: ["projectId cursor limit", "batches{batchId,title,counts,costUsd} nextCursor"],
  batch_show: ["batchId cursor limit", `${batch} items{key,threadId,state,costUsd}`],
  batch_wait: ["batchId timeoutMs", batch],
  batch_pause: ["batchId", batch],
  batch_resume: ["batchId jobs budgetUsd eachUsd", batch],
  batch_retry: ["batchId keys", `${batch} retried`],
  batch_stop: ["batchId", batch],
  batch_pick: ["threadId land push", `${batch} threadId`],
};
const threadOnly = ["delegate_task", "task_status", "task_cancel", "task_apply", "t3_background_wait",
  "t3_submit_output", "create_threads", "t3_worktree_status", "t3_worktree_handoff", "request_secret",
  "t3_run_outside", "t3_render"];

function assertDeclares(tool, schema, notation) {
  assert.equal(schema.type, "object");
  for (const word of notation.match(/\S+/g) ?? []) {
    const [, name, sign, list] = word.match(/^(\w+)([{=]?)([^}]*)/);
    const property = schema.properties[name === "key" ? "clientRequestId" : name];
    assert.ok(property, `${tool} lacks ${name}.`);
    const declared = sign === "=" ? property.enum : Object.keys((property.items ?? property).properties ?? {});
    assert.deepEqual(list.split(",").filter((one) => one && !declared.includes(one)), [], `${tool} lacks ${word}.`);
  }
}

async function inThread(world, flags) {
  const agent = await startAgent(world, flags);
  return { ...agent, tools: await Tools.at(agent.url, agent.token) };
}

scenario("the tools have T3 Code's names, arguments and results, and outsiders see no thread's tool", async (world) => {
  const { tools, url } = await inThread(world);
  assert.deepEqual(Object.keys(tools.listed).sort(), Object.keys(contract).sort());
  const { paths } = await (await fetch(new URL("/api/v1/openapi.json", url))).json();
  for (const [name, [input, output]] of Object.entries(contract)) {
    const { inputSchema, outputSchema, description } = tools.listed[name];
    assertDeclares(name, inputSchema, input);
    assertDeclares(name, outputSchema, output);
    assert.ok(description);
    assert.deepEqual(paths[`/api/v1/${name}`].post.responses[200].content["application/json"].schema, outputSchema);
  }
  assertHas(tools.listed.task_status.annotations, { readOnlyHint: true, destructiveHint: false });
  assertHas(tools.listed.t3_queue.annotations, { readOnlyHint: false });
  assertHas(tools.listed.t3_project_delete.annotations, { readOnlyHint: false, destructiveHint: true });

  const outside = await Tools.at(url, world.token);
  assert.deepEqual(Object.keys(contract).filter((name) => !outside.listed[name]).sort(), threadOnly.toSorted());
  await outside.assertFails("delegate_task", { task: "x" }, "thread_credential_required");
  await outside.assertFails("t3_worktree_status", {}, "thread_credential_required", "WorktreeMcpFailure");
  await outside.assertFails("t3_thread_read", {}, "target_required");
  await outside.assertFails("t3_thread_list", {}, "target_required");
  assertHas(await outside.call("orchestrator_capabilities"), { parentThreadId: null, inheritedModel: null });
  for (const hidden of ["request_respond", "auth_session_issue", "run_watch", "nonsense"]) {
    await tools.assertBadCall(hidden, {});
    await outside.assertBadCall(hidden, {});
  }
  await tools.assertFails("t3_thread_list", { limit: 0 }, "invalid_request");
  await tools.assertFails("delegate_task", {}, "invalid_request");
  await tools.call("t3_thread_list", { limit: 5000 });
  await tools.assertFails("task_status", { taskId: "none" }, "task_not_found");
});

async function useTaskTools(world, tools) {
  assertHas(await tools.call("orchestrator_capabilities"), { inheritedProviderInstanceId: "scripted" });
  const target = JSON.stringify({ model: "scripted-large", options: { effort: "high" } });
  const verify = { command: "test -f made.txt" };
  const brief = { task: "@@write made.txt hi @@window 40", isolation: "worktree", verify };
  const { taskId, childThreadId } = await tools.call("delegate_task", { ...brief, target, mode: "wait" });
  const result = await until("the task ends", async () => {
    const view = await tools.call("task_status", { taskId });
    return view.workState === "result_available" && view;
  });
  assertHas(result, { status: "completed", model: "scripted-large", options: [{ id: "effort", value: "high" }] });
  await tools.call("task_apply", { taskId });
  assert.equal(world.read("repo/made.txt"), "hi\n");
  const again = await tools.call("t3_thread_send", { threadId: childThreadId, message: "@@limit" });
  await tools.call("t3_thread_wait", { threadId: childThreadId });
  await tools.call("task_status", { taskId: again.taskId });

  const asking = { task: "@@shell true", runtimeMode: "approval-required", mode: "wait" };
  const blocked = await tools.call("delegate_task", asking);
  assertHas(blocked.pendingApproval, { kind: "command" });
  assertHas(await tools.call("task_cancel", { taskId: blocked.taskId }), { status: "cancel_requested" });
  assert.deepEqual(await tools.call("t3_background_wait", { taskIds: ["a"] }), { matched: [], unmatched: ["a"] });
  await tools.call("t3_usage");
  await tools.call("t3_thread_read", { view: "activity" });
}

async function useThreadTools(world, tools) {
  const workspaceStrategy = { type: "worktree", baseRef: "main" };
  const { threadId } = await tools.call("t3_thread_launch", { message: "@@ask Colour?", workspaceStrategy });
  const on = (name, args) => tools.call(name, { threadId, ...args });
  const requestId = await until("it asks", async () =>
    (await on("t3_pending_request", { action: "list" })).requestIds[0]);
  const { questions } = await on("t3_pending_request", { action: "read", requestId });
  const { runId: queuedRunId } = await on("t3_thread_send", { message: "later", mode: "queue" });
  assertHas((await on("t3_queue", { action: "list" })).items[0], { queuedRunId });
  assertHas(await on("t3_queue", { action: "read", queuedRunId }), { text: "later" });
  await on("t3_queue", { action: "cancel", queuedRunId });
  await on("t3_pending_request", { action: "respond", requestId, answers: { [questions[0].id]: "Yes" } });
  await until("it ends", async () => !(await on("t3_thread_read", { view: "activity" })).thread.activeRunId);
  assertHas(await on("t3_thread_interrupt"), { status: "no_active_run" });
  await on("t3_thread_update", { action: "rename", title: "Colour" });
  await on("t3_thread_organize", { action: "snooze", snoozedUntil: "2099-01-01T00:00:00Z" });
  await on("t3_thread_configure", { modelSelection: (await on("t3_thread_configure")).modelSelection });
  await on("t3_thread_transfer", { action: "fork" });
  assert.ok((await tools.call("t3_thread_search", { query: "colour" })).matches.length > 0);
  const { threads } = await tools.call("create_threads", { threads: [{ title: "Idle" }, { prompt: "@@say hi" }] });
  assertHas(await tools.call("t3_thread_wait", { threadId: threads[0].threadId }), { status: "idle", runId: null });
  assertHas(await tools.call("t3_thread_launch", { title: "Scratch", scratch: true }), { runId: null, status: null });
  await tools.call("t3_thread_list", { allProjects: true, limit: 100 });

  const outputSchema = { type: "object", required: ["n"] };
  const launched = await tools.call("t3_thread_launch", { message: stayInTurn, outputSchema });
  const { url, token } = await agentOf(new Thread(world, launched.threadId));
  const own = await Tools.at(url, token, "legacy");
  await own.assertFails("t3_submit_output", { json: "{}" }, "invalid_request");
  await own.call("t3_submit_output", { json: '{"n":1}' });
  own.called.forEach((name) => tools.called.add(name));
  const waited = await tools.call("t3_thread_wait", { threadId: launched.threadId, untilOutput: true });
  assertHas(waited, { output: { n: 1 } });
}

async function useProjectTools(world, tools) {
  const { cwd } = await tools.call("t3_project_clone", { remoteUrl: world.repo, destinationPath: world.path("copy") });
  const { id: projectId } = await tools.call("t3_project_create", { title: "Copy", workspaceRoot: cwd });
  const scripts = [{ id: "t", name: "Test", command: "true" }];
  const defaultModelSelection = { instanceId: "scripted", model: "scripted-small" };
  await tools.call("t3_project_update", { projectId, scripts, defaultModelSelection });
  assertHas(await tools.call("t3_project_read", { projectId }), { title: "Copy" });
  await tools.call("t3_project_list");
  await tools.call("t3_worktree_list", { projectId, includeMatchingRemoteRefs: true });
  await tools.call("t3_project_delete", { projectId });
  const preferences = { newWorktreesStartFromOrigin: false };
  await tools.call("t3_environment_preferences_update", preferences);
  assertHas((await tools.call("t3_environment_read")).preferences, preferences);
  assertHas(await tools.call("t3_worktree_status"), { attached: false });
  await tools.assertFails("t3_worktree_handoff", { branch: "main" }, "invalid_request", "WorktreeMcpFailure");
  assertHas(await tools.call("t3_worktree_handoff", { branch: "moved" }), { branch: "moved" });
}

async function useAutomationTools(world, tools) {
  const schedule = { type: "cron", expression: "0 9 * * *" };
  const timed = { prompt: "@@say Due.", schedule, bindToCurrentThread: false };
  const { scheduledTaskId: taskId } = await tools.call("schedule_task", { ...timed, verify: { command: "true" } });
  assertHas(await tools.call("run_scheduled_task_now", { taskId }), { lastRunStatus: "running", runCount: 1 });
  assert.equal((await tools.call("schedule_history", { scheduledTaskId: taskId })).runs.length, 1);
  await tools.call("delete_scheduled_task", { scheduledTaskId: taskId });

  const hook = { ...timed, prompt: "{{body.text}}", schedule: { type: "webhook" } };
  const { scheduledTaskId } = await tools.call("schedule_task", hook);
  const { webhookUrl } = await tools.call("hook_rotate", { scheduledTaskId });
  const { deliveryId } = await (await fetch(webhookUrl, { method: "POST", body: "{}" })).json();
  assertHas(await tools.call("hook_test", { scheduledTaskId, body: "{}" }), { missingFields: ["body.text"] });
  assertHas(await tools.call("hook_redeliver", { deliveryId }), { outcome: "accepted" });
  assert.equal((await tools.call("hook_deliveries", { scheduledTaskId })).deliveries.length, 2);
  await tools.call("hook_deliveries", { deliveryId });
  assert.equal((await tools.call("list_scheduled_tasks")).tasks.length, 1);
  assertHas(await tools.call("thread_limit_recovery"), { limitRecovery: null });
  const secret = { label: "Key", reason: "To test", timeoutMs: 1000 };
  assertHas(await tools.call("request_secret", secret), { status: "timed_out" });

  const github = await GitHub.start(world);
  const { url } = github.open();
  await tools.call("link_pull_request", { url });
  await tools.call("link_pull_requests", { urls: [url, "nonsense"] });
  await tools.call("watch_pull_request", { url });
  await tools.call("list_thread_pull_requests");
  await tools.call("unwatch_pull_request", { url });
  await tools.call("unlink_pull_request", { url });
  await tools.call("unlink_pull_requests", { states: ["closed"] });
}

async function useBatchTools(tools) {
  const { batchId } = await tools.call("batch_start", { backlog: "- @@crash", title: "Backlog" });
  const on = (name, args) => tools.call(name, { batchId, ...args });
  assert.equal((await on("batch_wait")).counts.failed, 1);
  assertHas(await on("batch_pause"), { state: "paused" });
  assertHas(await on("batch_add", { items: [{ key: "more", message: "@@say More." }] }), { added: 1, total: 2 });
  await on("batch_resume", { jobs: 1 });
  assertHas(await on("batch_retry"), { retried: 1 });
  assertHas(await on("batch_stop"), { state: "stopped" });

  const alternatives = [{ instanceId: "scripted" }, { instanceId: "scripted" }];
  const tries = { batchId: (await tools.call("batch_start", { message: "@@write try.txt x", alternatives })).batchId };
  await on("batch_wait", tries);
  const [{ threadId, key }] = (await on("batch_show", tries)).items;
  assertHas(await tools.call("batch_pick", { threadId }), { picked: key });
  assert.equal((await tools.call("batch_list")).batches.length, 2);
  assert.equal((await tools.call("report", tries)).counts.ready, 1);
  assert.equal((await tools.call("thread_find", { ...tries, states: ["ready"] })).threads.length, 1);
  return threadId;
}

async function useLandingTools(world, tools, threadId) {
  const on = (name, args) => tools.call(name, { threadId, ...args });
  const outcome = async () => (await tools.call("land_wait", { threadIds: [threadId] })).landings[0];
  await on("thread_check", { verify: { command: "test -f try.txt" } });
  await on("t3_thread_wait");
  await on("thread_review", { focus: mcp("t3_submit_output", { json: '{"summary":"Fine.","findings":[]}' }) });
  assertHas(await on("thread_review_read", { timeoutMs: 60_000 }), { status: "passed" });
  await tools.call("thread_land", { threadIds: [threadId] });
  assertHas(await outcome(), { status: "landed" });
  await on("land_undo");
  assertHas(await outcome(), { status: "held", isUndo: true });
  assert.equal((await tools.call("land_list")).landings.length, 1);
  assertHas(await on("land_cancel"), { stage: "cancelled" });

  (await GitHub.start(world)).holdRepository(world);
  const workspaceStrategy = { type: "worktree", baseRef: "main" };
  const launched = await tools.call("t3_thread_launch", { message: "@@write pull.txt x", workspaceStrategy });
  const other = { threadId: launched.threadId };
  await on("t3_thread_wait", other);
  const { url } = await on("pull_request_create", other);
  assert.deepEqual((await tools.call("pull_request_list")).pullRequests.map((each) => each.url), [url]);
  assertHas(await on("pull_request_merge", other), { merged: true });
}

scenario("every tool's result fits its schema", async (world) => {
  const { tools } = await inThread(world);
  await useAutomationTools(world, tools);
  const granted = (await inThread(world, [...scripted, "--grant", "push"])).tools;
  await useLandingTools(world, granted, await useBatchTools(granted));
  granted.called.forEach((name) => tools.called.add(name));
  await useTaskTools(world, tools);
  await useThreadTools(world, tools);
  await useProjectTools(world, tools);
  world.settings({ approvalRules: [{ tool: "t3_run_outside", decision: "allow" }] });
  const sandboxed = (await inThread(world, [...scripted, "--sandbox", "workspace"])).tools;
  assertHas(await sandboxed.call("t3_run_outside", { command: "echo out", reason: "To test" }), { output: "out\n" });
  await sandboxed.call("t3_render", { title: "Page", html: "<p>Hi</p>" });
  assert.deepEqual([...tools.called, ...sandboxed.called].sort(), Object.keys(contract).sort());
});

scenario("the retired names still work", async (world) => {
  const { tools } = await inThread(world);
  const { threadId } = await tools.call("t3_thread_start", { prompt: "@@ask Sure?" });
  const on = (name, args) => tools.call(name, { threadId, ...args });
  const requestId = await until("it asks", async () => (await on("t3_pending_request_list")).requestIds[0]);
  const { questions } = await on("t3_pending_request_read", { requestId });
  const queue = async (message) => (await on("t3_thread_send", { message, mode: "queue" })).runId;
  const [first, second] = [await queue("one"), await queue("two")];
  await on("t3_queue_edit", { queuedRunId: first, text: "edited" });
  assertHas(await on("t3_queue_read", { queuedRunId: first }), { text: "edited" });
  await on("t3_queue_reorder", { queuedRunId: first, beforeRunId: null });
  assert.deepEqual((await on("t3_queue_list")).items.map((item) => item.queuedRunId), [second, first]);
  await on("t3_queue_cancel", { queuedRunId: first });
  await tools.assertFails("t3_queue_promote_to_steer", { threadId, queuedRunId: first }, "run_not_found");
  await on("t3_pending_request_respond", { requestId, answers: { [questions[0].id]: "Yes" } });
  await on("t3_thread_wait", { runId: second });
  assertHas(await on("t3_thread_configuration"), { runtimeMode: "full-access" });

  const fork = { threadId: (await on("t3_thread_fork")).targetThreadId };
  await on("t3_thread_send", { ...fork, message: "@@say more" });
  await on("t3_thread_wait", fork);
  assertHas(await on("t3_thread_merge_back", fork), { targetThreadId: threadId });
  assert.equal((await on("t3_thread_transfers", fork)).transfers.length, 2);
  assert.equal((await tools.call("t3_thread_transfer", { ...fork, action: "status" })).transfers.length, 2);
});

for (const [mode, how] of [["auto", "hangs up"], ["legacy", "cancels"], ["auto", "stays"]]) {
  scenario(`a result wakes the parent unless its wait is answered: the client ${how}`, async (world) => {
    const [parentGate, childGate] = [gate(world, "parent"), gate(world, "child")];
    const thread = await Thread.start(world, `@@say ready ${parentGate.directive}`);
    const { url, token } = await agentOf(thread);
    const tools = await Tools.at(url, token, mode);
    const giveUp = new AbortController();
    const waiting = tools.call("delegate_task", { task: childGate.directive, mode: "wait" }, { signal: giveUp.signal });
    await childGate.reached();
    if (how !== "stays") {
      giveUp.abort();
      await assert.rejects(waiting);
      await tools.call("t3_project_list");
    }
    childGate.open();
    await until("the task ends", async () =>
      (await world.call("thread_tree", { threadId: thread.id })).tasks[0].status === "completed");
    await Promise.allSettled([waiting]);
    parentGate.open();
    await thread.wait();
    const turns = (await thread.statuses()).filter((status) => status === "completed");
    assert.equal(turns.length, how === "stays" ? 1 : 2);
  });
}
