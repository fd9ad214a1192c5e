// Who may do what, for every operation through every door.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { bearer, Doors, newCode, OPERATE, READ } from "./harness/doors.mjs";
import { until } from "./harness/processes.mjs";
import { scenario } from "./harness/scenario.mjs";

// The columns of the tables. Y: it is carried out. -: it is refused for want of a credential or a right.
const callers = [
  { name: "no credential" },
  { name: "read", grant: { scopes: [READ] } },
  { name: "status-only", grant: { statusOnly: true } },
  { name: "operate", grant: { scopes: [READ, OPERATE] } },
];

const modelSelection = { instanceId: "scripted", model: "default" };
const noTask = { scheduledTaskId: "none" };

// A row is [name, who may, arguments, the failure that an allowed call ends in].
const tools = [
  ["attachment_delete", "- - - Y", () => ({ attachmentId: "none" })],
  ["attachment_upload", "- - Y Y", () => ({ name: "note.txt", dataBase64: "aGk=" })],
  ["attachment_upload_url", "- - Y Y", () => ({ name: "note.txt", sizeBytes: 2 })],
  ["attachment_url", "- Y - Y", () => ({ attachmentId: "none" }), "invalid_request"],
  ["auth_pairing_create", "- - - -"],
  ["auth_pairing_list", "- - - -"],
  ["auth_pairing_revoke", "- - - -", () => ({ id: "none" })],
  ["auth_session_issue", "- - - -"],
  ["auth_session_list", "- - - -"],
  ["auth_session_revoke", "- - - -", () => ({ id: "none" })],
  ["batch_add", "- - - Y", () => ({ batchId: "none", backlog: "x" }), "task_not_found"],
  ["batch_list", "- Y - Y"],
  ["batch_pause", "- - - Y", () => ({ batchId: "none" }), "task_not_found"],
  ["batch_pick", "- - - Y", (s) => s.talked, "invalid_request"],
  ["batch_resume", "- - - Y", () => ({ batchId: "none" }), "task_not_found"],
  ["batch_retry", "- - - Y", () => ({ batchId: "none" }), "task_not_found"],
  ["batch_show", "- Y - Y", () => ({ batchId: "none" }), "task_not_found"],
  ["batch_start", "- - - Y", (s) => ({ ...s.project, backlog: "x", dryRun: true })],
  ["batch_stop", "- - - Y", () => ({ batchId: "none" }), "task_not_found"],
  ["batch_wait", "- Y - Y", () => ({ batchId: "none" }), "task_not_found"],
  ["conversation_import", "- - - Y", () => ({ instanceId: "none", nativeId: "none" }), "provider_unavailable"],
  ["conversation_list", "- - - Y", () => ({ instanceId: "scripted" })],
  ["create_threads", "- - - Y", () => ({ threads: [{ title: "New" }] }), "thread_credential_required"],
  ["delegate_task", "- - - Y", () => ({ task: "Work" }), "thread_credential_required"],
  ["delete_scheduled_task", "- - - Y", () => noTask, "task_not_found"],
  ["deletion_preview", "- Y - Y", (s) => s.talked],
  ["environment_link", "- - - Y", () => ({ urls: ["ftp://none"], pairingCode: "none" }), "invalid_request"],
  ["environment_place", "- - - Y", (s) => ({ ...s.project, place: "local" })],
  ["events_read", "- Y - Y"],
  ...["find", "grep", "list", "read", "url", "write"].map((verb) => [`file_${verb}`, "- - - -"]),
  ["file_search", "- Y - Y", (s) => ({ ...s.editing, query: "secret" })],
  ["guest_message_list", "- Y - Y", (s) => s.talked],
  ["hook_deliveries", "- Y - Y", () => noTask, "task_not_found"],
  ["hook_redeliver", "- - - Y", () => ({ deliveryId: "none" }), "task_not_found"],
  ["hook_rotate", "- - - Y", () => noTask, "task_not_found"],
  ["hook_test", "- Y - Y", () => noTask, "task_not_found"],
  ["inbox_list", "- Y - Y"],
  ["inbox_respond", "- - - Y", () => ({ id: "none", action: "approve" }), "request_not_found"],
  ["land_cancel", "- - - Y", (s) => s.talked, "invalid_request"],
  ["land_list", "- Y - Y"],
  ["land_undo", "- - - Y", (s) => s.talked, "invalid_request"],
  ["land_wait", "- Y - Y", (s) => ({ threadIds: [s.talked.threadId] })],
  // These five are for linked daemons alone.
  ["link_end", "- - - -"],
  ["link_item", "- - - -", () => ({ itemThreadId: "none" })],
  ["link_plan", "- - - -", () => ({ launch: {} })],
  ["link_probe", "- - - -", () => ({ repository: {} })],
  ["link_sync", "- - - -", () => ({ taskThreadId: "none" })],
  ["link_pull_request", "- - - Y", (s) => ({ ...s.talked, url: "none" }), "invalid_pull_request"],
  ["link_pull_requests", "- - - Y", (s) => ({ ...s.talked, urls: ["none"] })],
  ["list_scheduled_tasks", "- Y - Y"],
  ["list_scheduled_tasks", "- - - Y", () => ({ revealUrl: true })],
  ["list_thread_pull_requests", "- Y - Y", (s) => s.talked],
  ["orchestrator_capabilities", "- Y - Y"],
  ["preview_open", "- - - Y", (s) => s.talked],
  ["project_resolve", "- Y - Y", (s) => ({ path: s.world.repo })],
  ["pull_request_create", "- - - Y", (s) => s.talked, "invalid_request"],
  ["pull_request_list", "- Y - Y"],
  ["pull_request_merge", "- - - Y", (s) => s.talked, "invalid_request"],
  ["provider_commands", "- Y - Y", () => ({ provider: "scripted" })],
  ["provider_list", "- Y Y Y"],
  ["push_key", "- Y Y Y"],
  ["push_subscribe", "- Y Y Y", () => ({ endpoint: "none", p256dh: "none", auth: "none" }), "invalid_request"],
  ["push_test", "- Y Y Y"],
  ["push_unsubscribe", "- Y Y Y"],
  ["qr_code", "- Y - Y", () => ({ text: "link" })],
  ["report", "- Y - Y"],
  ["request_respond", "- - - Y", (s) => ({ ...s.asking, requestId: "none", decision: "accept" }), "request_not_found"],
  ["request_secret", "- - - Y", () => ({ label: "Key", reason: "None" }), "thread_credential_required"],
  ["run_scheduled_task_now", "- - - Y", () => ({ taskId: "none" }), "task_not_found"],
  ["run_watch", "- Y - Y", (s) => s.talked],
  ["schedule_history", "- Y - Y"],
  ["schedule_task", "- - - Y", (s) => ({ ...s.talked, prompt: "secret-prompt", schedule: { type: "webhook" } })],
  ["script_list", "- Y - Y", (s) => s.talked],
  ["script_logs", "- Y - Y", (s) => s.talked, "invalid_request"],
  ["script_run", "- - - Y", (s) => ({ ...s.talked, name: "none" }), "invalid_request"],
  ["script_stop", "- - - Y", (s) => s.talked],
  ["server_metrics", "- Y - Y"],
  ["server_restart", "- - - -"],
  ["server_status", "- Y - Y"],
  ["server_stop", "- - - -"],
  ["settings_read", "- - - -"],
  ["settings_schema", "- Y - Y"],
  ["settings_write", "- - - -", () => ({ key: "defaultVerify", value: "true" })],
  ["t3_background_wait", "- - - Y", () => ({ taskIds: ["none"] }), "thread_credential_required"],
  ["t3_environment_link", "- - - Y"],
  ["t3_environment_links", "- Y - Y"],
  ["t3_environment_preferences_update", "- - - Y"],
  ["t3_environment_read", "- Y - Y"],
  ["t3_environment_unlink", "- - - Y", () => ({ environmentId: "none" })],
  ["t3_pending_request", "- Y - Y", (s) => ({ ...s.asking, action: "list" })],
  ["t3_pending_request", "- Y - Y", (s) => ({ ...s.asking, action: "read", requestId: s.questionId })],
  ["t3_pending_request", "- - - Y", (s) => ({ ...s.talked, action: "respond", requestId: "none", answers: {} }),
    "request_not_found"],
  ["t3_project_clone", "- - - Y", (s) => ({ remoteUrl: s.world.repo, destinationPath: s.world.path(randomUUID()) })],
  ["t3_project_create", "- - - Y", (s) => ({ workspaceRoot: s.world.folder(randomUUID()) })],
  ["t3_project_delete", "- - - Y", (s) => s.spareProject()],
  ["t3_project_list", "- Y Y Y"],
  ["t3_project_read", "- Y Y Y", (s) => s.project],
  ["t3_project_update", "- - - Y", (s) => ({ ...s.project, title: randomUUID() })],
  ["t3_queue", "- Y - Y", (s) => ({ ...s.asking, action: "list" })],
  ["t3_queue", "- - - Y", (s) => ({ ...s.talked, action: "resume" })],
  ["t3_queue", "- - - Y", (s) => ({ ...s.talked, action: " cancel ", queuedRunId: "none" }), "invalid_request"],
  ["t3_render", "- - - Y", () => ({ title: "Page", html: "Hi" }), "thread_credential_required"],
  ["t3_run_outside", "- - - Y", () => ({ command: "true", reason: "None" }), "thread_credential_required"],
  ["t3_submit_output", "- - - Y", () => ({ json: "{}" }), "thread_credential_required"],
  ["t3_thread_configure", "- Y - Y", (s) => s.talked],
  ["t3_thread_configure", "- - - Y", (s) => ({ ...s.talked, modelSelection })],
  ["t3_thread_interrupt", "- - - Y", (s) => ({ ...s.talked, stop: true })],
  ["t3_thread_launch", "- - Y Y", (s) => ({ ...s.project, title: "New", modelSelection })],
  ["t3_thread_launch", "- - - Y", (s) => ({ projectPath: s.world.repo, title: "New", modelSelection })],
  ["t3_thread_launch", "- - - Y", () => ({ scratch: true, title: "New", modelSelection })],
  ["t3_thread_list", "- Y Y Y", () => ({ allProjects: true, limit: 100 })],
  ["t3_thread_organize", "- - - Y", (s) => ({ ...s.talked, action: "pin" })],
  ["t3_thread_read", "- Y - Y", (s) => ({ ...s.talked, view: "activity" })],
  ["t3_thread_search", "- Y - Y", () => ({ query: "secret" })],
  ["t3_thread_send", "- - - Y", (s) => ({ ...s.asking, message: "secret-queued", mode: "queue" })],
  ["t3_thread_transfer", "- - - Y", (s) => ({ ...s.talked, action: "fork" })],
  ["t3_thread_transfer", "- Y - Y", (s) => ({ ...s.talked, action: "status" })],
  ["t3_thread_update", "- - - Y", (s) => ({ ...s.talked, action: "rename", title: "Talked" })],
  ["t3_thread_wait", "- Y Y Y", (s) => s.failed],
  ["t3_usage", "- Y - Y"],
  ["t3_worktree_handoff", "- - - Y", (s) => s.spareThread()],
  ["t3_worktree_list", "- Y - Y", (s) => s.talked],
  ["t3_worktree_status", "- Y - Y", (s) => s.talked],
  ["task_apply", "- - - Y", () => ({ taskId: "none" }), "thread_credential_required"],
  ["task_cancel", "- - - Y", () => ({ taskId: "none" }), "thread_credential_required"],
  ["task_status", "- Y - Y", () => ({ taskId: "none" }), "thread_credential_required"],
  ["terminal_close", "- - - -"],
  ["terminal_list", "- - - -"],
  ["terminal_open", "- - - -"],
  ["terminal_read", "- - - -"],
  ["terminal_write", "- - - -"],
  ["thread_allow_host", "- - - Y", (s) => ({ ...s.talked, host: "example.invalid" }), "invalid_request"],
  ["thread_attach", "- - - -", (s) => ({ ...s.talked, lock: "0" })],
  ["thread_check", "- - - Y", (s) => s.talked, "invalid_request"],
  ["thread_comment", "- - - Y", (s) => ({ ...s.editing, path: "secret-file", line: 1, text: "Why?" })],
  ["thread_comment_list", "- Y - Y", (s) => s.editing],
  ["thread_comment_remove", "- - - Y", (s) => ({ ...s.editing, commentIds: ["none"] }), "invalid_request"],
  ["thread_comment_send", "- - - Y", (s) => s.talked, "invalid_request"],
  ["thread_commit", "- - - Y", (s) => s.editing],
  ["thread_defaults_read", "- Y - Y", (s) => s.project],
  ["thread_delete", "- - - Y", (s) => s.spareThread()],
  ["thread_diff", "- Y - Y", (s) => s.editing],
  ["thread_export", "- Y - Y", (s) => s.talked],
  ["thread_find", "- Y Y Y"],
  ["thread_follow", "- Y - Y", (s) => s.talked],
  ["thread_item", "- Y - Y", (s) => ({ ...s.talked, itemId: "none" })],
  ["thread_history", "- Y - Y", (s) => ({ ...s.talked, cursor: "9" })],
  ["thread_land", "- - - Y", (s) => ({ threadIds: [s.talked.threadId] }), "invalid_request"],
  ["thread_limit_recovery", "- - - Y", (s) => s.talked],
  ["thread_push", "- - - Y", (s) => s.editing, "invalid_request"],
  ["thread_resolve", "- Y - Y", () => ({ name: "last" })],
  ["thread_revert", "- - - Y", (s) => ({ ...s.editing, toTurn: 1 })],
  ["thread_review", "- - - Y", (s) => s.talked, "invalid_request"],
  ["thread_review_read", "- Y - Y", (s) => s.talked, "invalid_request"],
  ["thread_set_modes", "- - - Y", (s) => ({ ...s.talked, interactionMode: "default" })],
  ["thread_share", "- - - Y", (s) => s.talked],
  ["thread_snapshot", "- Y - Y", (s) => s.approving],
  ["thread_status", "- Y Y Y", (s) => s.failed],
  ["thread_tree", "- Y - Y", (s) => s.talked],
  ["thread_turn_list", "- Y - Y", (s) => s.talked],
  ["thread_unshare", "- - - Y", (s) => s.talked],
  ["unlink_pull_request", "- - - Y", (s) => ({ ...s.talked, url: "none" }), "invalid_pull_request"],
  ["unlink_pull_requests", "- - - Y", (s) => ({ ...s.talked, states: ["closed"] })],
  ["unwatch_pull_request", "- - - Y", (s) => ({ ...s.talked, url: "none" }), "invalid_pull_request"],
  ["vcs_status", "- Y - Y", (s) => s.editing],
  ["watch_pull_request", "- - - Y", (s) => ({ ...s.talked, url: "none" }), "invalid_pull_request"],
  ["worktree_list", "- Y - Y"],
  ["worktree_prune", "- - - Y"],
  ["worktree_remove", "- - - Y", (s) => s.talked, "invalid_request"],
  ["worktree_restore", "- - - Y", (s) => s.editing],
];

const launch = (s, commandId = randomUUID()) => ({
  ...s.project, commandId, title: "New", modelSelection, runtimeMode: "full-access", interactionMode: "default",
  workspaceStrategy: { type: "root" },
});
const mutation = (s) => ({ type: "project.update", commandId: randomUUID(), ...s.project, title: randomUUID() });

const noId = () => ({ id: "none" });
const newTask = (s) => ({
  ...launch(s), ...s.talked, prompt: "secret-prompt", enabled: false, schedule: { type: "webhook" },
});
const fileOfDiff = { sourceKind: "working-tree", changeType: "new", oldPath: "none", newPath: "none" };

const methods = [
  ["assets.createUrl", "- Y - Y", () => ({ resource: { _tag: "none" } }), "invalid_request"],
  ["assets.createUrl", "- - - -", (s) => ({ resource: { _tag: "workspace-file", ...s.editing, path: "README.md" } })],
  ["assets.persistChatAttachments", "- - Y Y"],
  ["attachments.createUploadUrl", "- - Y Y", () => ({ name: "note.txt", sizeBytes: 2 })],
  ["attachments.delete", "- - - Y", () => ({ attachmentId: "none" })],
  ["filesystem.browse", "- - - -"],
  ["filesystem.getMetadata", "- - - -"],
  ["git.preparePullRequestThread", "- - - -"],
  ["git.resolvePullRequest", "- - - Y", (s) => ({ cwd: s.world.repo, reference: "none" }), "invalid_pull_request"],
  ["git.runStackedAction", "- - - -"],
  ["guestShare.create", "- - - Y", (s) => s.talked],
  ["orchestration.dispatchCommand", "- - - Y", (s) => ({ type: "thread.pin", commandId: randomUUID(), ...s.talked })],
  ["orchestration.forceStopThread", "- - - Y", (s) => s.spareThread()],
  ["orchestration.getArchivedShellSnapshot", "- Y Y Y"],
  ["orchestration.getFullThreadDiff", "- Y - Y", (s) => ({ ...s.editing, toTurnCount: 1 })],
  ["orchestration.getThreadFamily", "- Y Y Y", (s) => s.failed],
  ["orchestration.getThreadProjection", "- Y - Y", (s) => s.failed],
  ["orchestration.getThreadTitles", "- Y Y Y", (s) => ({ threadIds: [s.talked.threadId] })],
  ["orchestration.getTurnDiff", "- Y - Y", (s) => ({ ...s.editing, fromTurnCount: 0, toTurnCount: 1 })],
  ["orchestration.getTurnItem", "- Y - Y", (s) => ({ ...s.talked, itemId: s.itemId })],
  ["orchestration.getWorktreeThreadIds", "- Y Y Y", () => ({ worktreePath: "none" })],
  ["orchestration.launchThread", "- - Y Y", launch],
  // Repeating a launch answers with the thread as it is now.
  ["orchestration.launchThread", "- - Y Y", (s) => launch(s, "failed")],
  ["orchestration.launchThread", "- - Y Y", (s) => launch(s, "approving")],
  ["orchestration.searchThreads", "- Y - Y", () => ({ query: "secret" })],
  ["orchestration.subscribeCommandOutput", "- Y - Y", (s) => ({ ...s.talked, itemId: "none" }), "invalid_request"],
  ["orchestration.subscribeShell", "- Y Y Y"],
  ["orchestration.subscribeShell", "- Y Y Y", () => ({ afterSequence: 0 })],
  ["orchestration.subscribeThread", "- Y - Y", (s) => s.asking],
  ["projects.createNew", "- - - Y", () => ({ name: randomUUID() })],
  ["projects.ensureScratch", "- - - Y"],
  ...["listEntries", "listIgnoredFiles", "readFile", "searchContents", "searchEntries", "writeFile"]
    .map((verb) => [`projects.${verb}`, "- - - -"]),
  ["projects.mutate", "- - - Y", mutation],
  ["review.getBranchCommits", "- Y - Y", (s) => ({ cwd: s.world.repo })],
  ["review.getDiffFileContents", "- Y - Y", (s) => ({ cwd: s.world.repo, ...fileOfDiff }), "invalid_request"],
  ["review.getDiffPreview", "- Y - Y", (s) => ({ cwd: s.world.repo })],
  ["scheduledTasks.delete", "- - - Y", noId, "task_not_found"],
  ["scheduledTasks.getWebhookDelivery", "- Y - Y", () => ({ id: "none", deliveryId: "none" }), "task_not_found"],
  ["scheduledTasks.list", "- Y - Y"],
  ["scheduledTasks.listWebhookDeliveries", "- Y - Y", noId, "task_not_found"],
  ["scheduledTasks.rotateWebhookToken", "- - - Y", noId, "task_not_found"],
  ["scheduledTasks.runNow", "- - - Y", noId, "task_not_found"],
  ["scheduledTasks.setEnabled", "- - - Y", () => ({ id: "none", enabled: true }), "task_not_found"],
  ["scheduledTasks.subscribe", "- Y - Y"],
  ["scheduledTasks.upsert", "- - - Y", newTask],
  ["secrets.answerRequest", "- - - Y", (s) => ({ ...s.talked, turnItemId: "none", answer: {} }), "invalid_request"],
  ["server.discoverSourceControl", "- Y - Y"],
  ["server.getConfig", "- Y Y Y"],
  ["server.getHostResources", "- Y - Y"],
  ["server.getProcessDiagnostics", "- Y - Y"],
  ["server.getProcessResourceHistory", "- Y - Y", () => ({ windowMs: 1, bucketMs: 1 })],
  ["server.getSettings", "- Y Y Y"],
  ["server.getTraceDiagnostics", "- Y - Y"],
  ["server.getUsageSummary", "- Y - Y", () => ({ sinceDay: "2026-01-01", untilDay: "2026-01-02" })],
  ["server.probe", "- Y Y Y"],
  ["server.refreshProviders", "- Y Y Y"],
  ["server.removeKeybinding", "- - - -"],
  ["server.reportClientActivity", "- Y Y Y"],
  ["server.updateSettings", "- - - Y", () => ({ patch: {} })],
  ["server.upsertKeybinding", "- - - -"],
  ["shell.openInEditor", "- - - -"],
  ["sourceControl.cloneRepository", "- - - Y", () => ({ destinationPath: "none" }), "invalid_request"],
  ["subscribeAuthAccess", "- - - -"],
  ["subscribeServerConfig", "- Y Y Y"],
  ["subscribeServerLifecycle", "- Y Y Y"],
  ["subscribeTerminalEvents", "- - - -"],
  ["subscribeTerminalMetadata", "- - - -"],
  ["subscribeVcsStatus", "- Y - Y", (s) => ({ cwd: s.world.repo })],
  ["t3d.getClients", "- - - -"],
  ["t3d.getPairingLinks", "- - - -"],
  ["t3d.getProjects", "- Y Y Y"],
  ["t3d.getShellSnapshot", "- Y Y Y"],
  ["t3d.getTranscript", "- Y - Y", (s) => s.talked],
  ["t3d.getWholeThread", "- Y - Y", (s) => s.talked],
  ["t3d.revokeClient", "- - - -", () => ({ sessionId: "none" })],
  ["t3d.revokeOtherClients", "- - - -"],
  ["terminal.close", "- - - Y", (s) => s.talked],
  ...["attach", "clear", "observe", "open", "resize", "restart", "write"]
    .map((name) => [`terminal.${name}`, "- - - -"]),
  ["vcs.createRef", "- - - -"],
  ["vcs.createWorktree", "- - - -"],
  ["vcs.init", "- - - -"],
  ["vcs.listRefs", "- Y - Y", (s) => ({ cwd: s.world.repo })],
  ["vcs.pull", "- - - -"],
  ["vcs.refreshStatus", "- Y - Y", (s) => ({ cwd: s.world.repo })],
  ["vcs.removeWorktree", "- - - -"],
  ["vcs.switchRef", "- - - -"],
  ["worktreeSetup.cancel", "- - - Y", (s) => s.talked],
];

const routes = [
  ["GET /.well-known/t3/environment", "Y Y Y Y"],
  ["GET /api/auth/clients", "- - - -"],
  ["GET /api/auth/pairing-links", "- - - -"],
  ["GET /api/auth/session", "Y Y Y Y"],
  ["GET /api/orchestration/shell", "- Y Y Y"],
  ["GET /api/orchestration/threads/:id", "- Y - Y"],
  ["GET /api/orchestration/threads/:id/bounded", "- Y - Y"],
  ["GET /api/orchestration/threads/:id/history?cursor=9", "- Y - Y"],
  ["GET /api/orchestration/threads/:id/transcript", "- Y - Y"],
  ["GET /api/projects", "- Y Y Y"],
  ["GET /api/v1/openapi.json", "Y Y Y Y"],
  ["GET /healthz", "Y Y Y Y"],
  ["GET /metrics", "- Y - Y"],
  ["GET /pair", "Y Y Y Y"],
  ["POST /api/auth/browser-session", "Y Y Y Y", async (s) => ({ credential: await newCode(s.world) })],
  ["POST /api/auth/clients/revoke", "- - - -", () => ({ sessionId: "none" })],
  ["POST /api/auth/clients/revoke-others", "- - - -"],
  ["POST /api/auth/pairing-links/revoke", "- - - -", noId],
  ["POST /api/auth/pairing-token", "- - - -"],
  ["POST /api/auth/websocket-ticket", "- Y Y Y"],
  ["POST /api/auth/websocket-ticket/media", "- Y Y Y"],
  ["POST /api/auth/websocket-ticket/rpc", "- Y Y Y"],
  ["POST /api/projects/mutate", "- - - Y", mutation],
];

const markers = "prompt reply command approval question error script archived queued file".split(" ");

/** A project and threads with `secret-<marker>` in all that a status-only client must not see. */
async function plantSecrets(world, owner) {
  const script = { id: "s", name: "Script", command: "echo secret-script", icon: "play", runOnWorktreeCreate: false };
  const { id: projectId } = await world.call("t3_project_create", { workspaceRoot: world.repo, scripts: [script] });
  const scene = { world, project: { projectId } };
  const start = async (title, text, explanation, more = {}) => {
    const payload = { ...launch(scene, title), title, initialMessage: { text, attachments: [] }, ...more };
    const { threadId } = (await owner.request("orchestration.launchThread", payload)).exit.value;
    const explained = async () => (await world.call("thread_status", { threadId })).explanation === explanation;
    await until(`${title} is "${explanation}"`, explained);
    scene[title] = { threadId };
  };
  await start("talked", "secret-prompt @@shell echo secret-command @@say secret-reply", "completed");
  await start("asking", "@@ask secret-question", "has a question");
  await start("approving", "@@shell echo secret-approval", "needs approval", { runtimeMode: "approval-required" });
  await start("failed", "secret-prompt", "failed", { modelSelection: { instanceId: "broken", model: "default" } });
  const workspaceStrategy = { type: "worktree", baseRef: "main" };
  await start("editing", "@@write secret-file x", "completed", { workspaceStrategy });
  await start("archived", "@@say secret-archived", "completed");
  await world.call("t3_thread_organize", { ...scene.archived, action: "archive" });
  assert.match((await world.call("t3_thread_read", scene.failed)).thread.lastError, /secret-error/);

  return {
    ...scene,
    itemId: (await world.call("t3_thread_read", scene.talked)).items[0].itemId,
    questionId: (await world.call("thread_snapshot", scene.asking)).projection.thread.pendingRuntimeRequest.id,
    spareThread: async () => ({
      threadId: (await world.call("t3_thread_launch", { projectId, title: "Spare", modelSelection })).threadId,
    }),
    spareProject: async () => ({
      projectId: (await world.call("t3_project_create", { workspaceRoot: world.folder(randomUUID()) })).id,
    }),
  };
}

const outcomes = {
  200: "done",
  401: "no credential",
  403: "no right",
  capability_denied: "no right",
};

/** A caller who paired in one way. Its calls give one of `outcomes`, or else the code of their failure. */
class Client {
  #received = [];

  static async pair(world, doors, { name, grant }, way) {
    const client = Object.assign(new Client(), { doors, name: `${name} (${way})`, headers: {} });
    client.refusal = grant ? "no right" : "no credential";
    const byCookie = way === "cookie";
    if (grant) {
      const code = await newCode(world, grant);
      client.headers = byCookie ? await doors.cookie(code) : bearer((await doors.exchange(code)).body.access_token);
    }
    const ticket = grant && !byCookie ? await doors.ticket(client.headers) : undefined;
    client.upgrade = await doors.connect(ticket ? {} : client.headers, ticket);
    return client;
  }

  async overHttp(route, body) {
    // A browser that pairs again gives up its session.
    const own = route.endsWith("/browser-session") ? {} : this.headers;
    const headers = { ...own, "x-t3-orchestration-protocol": "2" };
    const response = await this.doors.send(route, headers, route.startsWith("POST") ? body : undefined);
    this.#received.push(response.text);
    // That refusal is a 403 too, but comes only after the caller's scopes have let it in.
    const needsThread = response.body?.code === "thread_credential_required";
    return needsThread ? response.body.code : (outcomes[response.status] ?? response.body.code);
  }

  async overSocket(tag, payload) {
    if (this.upgrade.status !== 101) {
      return outcomes[this.upgrade.status];
    }
    const { exit } = await this.upgrade.socket.request(tag, payload);
    const cause = exit?.cause?.[0];
    return cause
      ? (outcomes[cause.error?._tag] ?? outcomes[cause.error?.code] ?? cause.error?.code ?? cause.defect)
      : "done";
  }

  get everythingReceived() {
    return this.#received.join("\n") + JSON.stringify(this.upgrade.socket?.frames ?? []);
  }
}

async function assertTablesAreWhole(doors) {
  const { body: api } = await doors.send("GET /api/v1/openapi.json");
  const namesIn = (table) => [...new Set(table.map(([name]) => name))].sort();
  assert.deepEqual(namesIn(tools), Object.keys(api.paths).map((path) => path.replace("/api/v1/", "")).sort());
  assert.deepEqual(namesIn(methods), api["x-t3d-socket-methods"].sort());
}

function assertSeesStatusAlone(client, scene) {
  assert.equal(client.everythingReceived.match(/.{0,200}secret-\w+/)?.[0], undefined);
  const snapshot = client.upgrade.socket.frames.findLast((frame) => frame.exit?.value?.archivedThreads).exit.value;
  const shown = ({ threadId }) => {
    const { title, status, explanation } = snapshot.threads.find((thread) => thread.id === threadId);
    return [title, status, explanation];
  };
  assert.deepEqual([scene.talked, scene.asking, scene.approving, scene.failed].map(shown), [
    ["Talked", "completed", "completed"],
    ["asking", "running", "has a question"],
    ["approving", "running", "needs approval"],
    ["failed", "failed", "failed"],
  ]);
}

scenario("each caller may do what the tables say through every door, and status-only sees no text", async (world) => {
  const broken = world.write("broken-agent", "#!/bin/sh\necho secret-error >&2\nexit 1\n", 0o755);
  const providerInstances = { broken: { driver: "acp", config: { command: [broken] } } };
  world.settings({ providerInstances, linkedEnvironmentsEnabled: true, guestSharingEnabled: true });
  const doors = await Doors.serve(world);
  await assertTablesAreWhole(doors);

  const clients = [];
  for (const [column, caller] of callers.entries()) {
    for (const way of caller.grant ? ["token", "cookie"] : ["nothing"]) {
      const client = await Client.pair(world, doors, caller, way);
      // Open from the start, so that the secrets pass it as they are made.
      await client.overSocket("orchestration.subscribeShell", {});
      clients.push(Object.assign(client, { column }));
    }
  }
  const scene = await plantSecrets(world, await doors.socket(bearer(world.token)));
  const lastSequence = async () => (await world.call("server_metrics")).eventSequence;
  const hasAgent = async ({ threadId }) =>
    (await world.call("server_status")).agents.some((agent) => agent.threadId === threadId);

  const wrong = [];
  for (const [door, table, call] of [
    ["REST", tools, (client, name, args) => client.overHttp(`POST /api/v1/${name}`, args)],
    ["t3d.*", tools, (client, name, args) => client.overSocket(`t3d.${name}`, args)],
    ["socket", methods, (client, name, args) => client.overSocket(name, args)],
    ["HTTP", routes, (client, name, args) => client.overHttp(name.replace(":id", scene.talked.threadId), args)],
  ]) {
    for (const [name, allowed, argumentsFor, ending = "done"] of table) {
      for (const client of clients) {
        const may = allowed.split(" ")[client.column] === "Y";
        const args = (await argumentsFor?.(scene)) ?? {};
        const before = !may && (await lastSequence());
        const outcome = await call(client, name, args);
        const changed = !may && (await lastSequence()) !== before;
        if (may && args.stop) {
          // Its end is an event, which must not fall into the next call.
          await until("the stopped agent has ended", async () => !(await hasAgent(args)));
        }
        if (may && name === "t3_worktree_handoff") {
          // So is the checkpoint of a new worktree, which a diff waits for.
          await world.call("thread_diff", args);
        }
        if (outcome !== (may ? ending : client.refusal) || changed) {
          wrong.push(`${client.name}, ${door}, ${name} ${JSON.stringify(args)}: ${outcome}, changed: ${changed}`);
        }
      }
    }
  }
  assert.equal(wrong.join("\n"), "");

  for (const client of clients) {
    const seen = markers.filter((marker) => client.everythingReceived.includes(`secret-${marker}`));
    assert.deepEqual(seen, ["read", "operate"].includes(callers[client.column].name) ? markers : [], client.name);
    if (callers[client.column].grant?.statusOnly) {
      assertSeesStatusAlone(client, scene);
    }
  }
});
