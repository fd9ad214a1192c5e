// The records, events and stream items of orchestration protocol 2, written from the protocol and not from the daemon.

import { Schema } from "effect";
import {
  all, any, bool, exactly, int, list, name, names, oneOf, pos, record, str, time, times, variants,
} from "./notation.mjs";

export const runtimeModes = ["approval-required", "auto-accept-edits", "auto", "full-access"];

const runStatuses = "preparing queued starting running waiting completed interrupted failed cancelled rolled_back";
const itemStatuses = "idle pending running waiting completed failed cancelled interrupted";
const turnStatuses = "pending running completed interrupted failed cancelled";
const approvalKinds = "command file-read file-change mcp-elicitation permission";

const requestKind = oneOf(`${approvalKinds} user_input dynamic_tool_call auth_refresh`);
const decision = oneOf("accept acceptForSession acceptAlways decline cancel");
const role = oneOf("user assistant system");
const ref = record({ ...names("driver nativeId~"), strength: oneOf("strong weak none") });
const attachments = list(record({ type: oneOf("image file"), ...names("id name mimeType"), sizeBytes: pos }));
const files = list(record({ ...names("path kind"), additions: int, deletions: int }));
export const modelSelection = record({
  ...names("instanceId model"),
  "options?": list(record({ id: name, value: Schema.Union([name, bool]) })),
});
const actor = oneOf("user agent system");
export const origin = { createdBy: actor, creationSource: oneOf("web mobile mcp provider server") };
const period = times("startedAt~ completedAt~");

const projectFields = {
  ...names("id title workspaceRoot"),
  "defaultModelSelection~": modelSelection,
  scripts: list(record({
    ...names("id name command"),
    icon: oneOf("play test lint configure build debug"),
    runOnWorktreeCreate: bool,
  })),
  ...times("createdAt updatedAt"),
};
export const Project = record({ ...projectFields, "deletedAt~": time });
const ProjectShell = record(projectFields);

const threadFields = {
  ...names("id projectId title providerInstanceId branch~ worktreePath~ activeProviderThreadId~"),
  ...origin,
  modelSelection,
  runtimeMode: Schema.Literals(runtimeModes),
  interactionMode: oneOf("default plan"),
  lineage: record({
    ...names("parentThreadId~ rootThreadId"),
    "relationshipToParent~": oneOf("fork subagent"),
    "sideChat?": bool,
  }),
  ...names("pinOrderKey? activeOrderKey?"),
  "tags?": list(name),
  "autoSettleDisabledAt?": time,
  "forkedFrom~": record({ type: exactly("run"), ...names("threadId runId") }),
  "settledOverride~": oneOf("settled active"),
  "linkOrigin?": record({ sessionId: name, label: str }),
  "guestShare?": record({ ...names("id host guestName~"), ...times("createdAt expiresAt"), messages: list(any) }),
  "limitRecovery?": record({ runId: name, resetAt: time, ...all(bool, "autoResume snooze?") }),
  ...times("createdAt updatedAt archivedAt~ deletedAt~ settledAt~ snoozedUntil? pinnedAt? lastVisitedAt?"),
};
const Thread = record(threadFields);

const ThreadShell = record({
  ...threadFields,
  status: oneOf(`idle ${runStatuses}`),
  ...names("latestRunId~ activeRunId~"),
  "pendingRuntimeRequest~": record({ id: name, kind: requestKind, createdAt: time }),
  "latestVisibleMessage~": record({ id: name, role, text: str, updatedAt: time }),
  hasActionableProposedPlan: bool,
  ...all(int, "itemCount visibleItemCount"),
  "lastError?": str,
  "pendingBackgroundTasks?": list(record({
    ...names("taskId description?"),
    "kind?": oneOf("subagent command monitor background_task"),
  })),
  ...times("latestUserMessageAt~ latestRunStartedAt? latestRunCompletedAt?"),
});

const Run = record({
  ...names("id threadId providerInstanceId providerThreadId~ userMessageId rootNodeId~ activeAttemptId~"),
  "sourcePlanRef?": record(names("threadId planId")),
  ...names("checkpointId~ contextHandoffId~"),
  ordinal: pos,
  modelSelection,
  status: oneOf(runStatuses),
  requestedAt: time,
  ...period,
  "queuePosition?": pos,
  "queueHeld?": bool,
});

const Attempt = record({
  ...names("id runId rootNodeId providerInstanceId providerThreadId providerTurnId~"),
  attemptOrdinal: pos,
  reason: oneOf("initial steering_restart retry provider_recovery"),
  status: oneOf(`${turnStatuses} superseded`),
  ...period,
});

const Node = record({
  ...names("id threadId runId~ parentNodeId~ rootNodeId providerThreadId~ providerTurnId~"),
  ...names("runtimeRequestId~ checkpointScopeId~"),
  kind: oneOf(`root_turn assistant_message reasoning plan todo_list tool_call approval_request user_input_request
               subagent hook system`),
  status: oneOf(`${itemStatuses} rolled_back`),
  countsForRun: bool,
  "nativeItemRef~": ref,
  ...period,
});

const Message = record({
  ...names("id threadId runId~ nodeId~"),
  ...origin,
  role,
  text: str,
  attachments,
  streaming: bool,
  ...times("createdAt updatedAt"),
});

const Request = record({
  ...names("id nodeId providerTurnId~"),
  "nativeRequestRef~": ref,
  kind: requestKind,
  status: oneOf("pending resolved expired cancelled"),
  responseCapability: variants("type", {
    live: { providerSessionId: name },
    message: {},
    not_resumable: { reason: str },
  }),
  ...times("createdAt resolvedAt~"),
  "decision?": decision,
  "answers?": Schema.Record(str, any),
});

const Scope = record({
  ...names("id threadId runId~ nodeId parentScopeId~ providerThreadId~ cwd"),
  kind: oneOf("root_run subagent tool provider_thread manual"),
  ordinalWithinParent: int,
  advancesAppRunCount: bool,
  createdAt: time,
});

const Checkpoint = record({
  ...names("id threadId scopeId runId~ nodeId parentCheckpointId~ ref"),
  ordinalWithinScope: int,
  "appRunOrdinal~": pos,
  status: oneOf("ready missing error stale"),
  files,
  capturedAt: time,
});

const ProviderThread = record({
  ...names("id driver providerInstanceId providerSessionId~ appThreadId~ ownerNodeId~"),
  ...all(ref, "nativeThreadRef~ nativeConversationHeadRef~"),
  status: oneOf("not_loaded idle active archived closed error"),
  ...all(pos, "firstRunOrdinal~ lastRunOrdinal~"),
  handoffIds: list(name),
  "forkedFrom~": record({ providerThreadId: name }),
  ...times("createdAt updatedAt"),
});

const ProviderTurn = record({
  ...names("id providerThreadId nodeId runAttemptId~"),
  "nativeTurnRef~": ref,
  ordinal: pos,
  status: oneOf(turnStatuses),
  ...period,
});

const flags = (keys, more) => record({ ...all(bool, keys), ...more });
const strength = oneOf("strong weak none");

const ProviderSession = record({
  ...names("id driver providerInstanceId cwd model~"),
  status: oneOf("starting ready running waiting stopped error"),
  capabilities: record({
    sessions: flags(`supportsMultipleProviderThreadsPerSession supportsModelSwitchInSession
      supportsProviderSwitchingViaHandoff supportsRuntimeModeSwitchInSession pendingRequestsSurviveRestart`),
    threads: flags(`canCreateEmptyThread canReadThreadSnapshot canRollbackThread canForkThread canForkFromTurn
      canForkFromSubagentThread exposesNativeThreadId`),
    turns: flags(`exposesNativeTurnId emitsTurnStarted emitsTurnCompleted supportsInterrupt supportsActiveSteering
      supportsSteeringByInterruptRestart supportsQueuedMessages`, { terminalStatusQuality: strength }),
    streaming: flags("streamsAssistantText streamsReasoning streamsToolOutput streamsPlanText emitsMessageCompleted"),
    tools: flags(`exposesToolItemIds emitsToolStarted emitsToolCompleted emitsToolOutput supportsMcpTools
      supportsDynamicToolCallbacks`),
    approvals: flags(`supportsCommandApproval supportsFileReadApproval supportsFileChangeApproval
      supportsApplyPatchApproval approvalsHaveNativeRequestIds approvalCallbacksAreLiveOnly
      approvalsCanOriginateFromSubagents`),
    planning: flags(`emitsPlanUpdated emitsTodoList emitsProposedPlan supportsStructuredQuestions
      planDeltasHaveItemIds`),
    subagents: flags(`supportsSubagents exposesSubagentThreadIds emitsSubagentLifecycle canWaitForSubagents
      canCloseSubagents canForkSubagentThread`),
    context: flags(`acceptsSystemContext acceptsDeveloperContext acceptsSyntheticUserContext canGenerateSummaries
      canConsumeHandoffSummaries supportsDeltaHandoff supportsFullThreadHandoff`, {
      "maxRecommendedHandoffChars~": pos,
    }),
    checkpointing: flags(`appCanCheckpointFilesystem supportsNestedCheckpointScopes providerCanRollbackConversation
      providerRollbackReturnsSnapshot providerCanReadConversationSnapshot`),
    identity: record(all(strength, "nativeThreadIds nativeTurnIds nativeItemIds nativeRequestIds")),
  }),
  ...times("createdAt updatedAt"),
  "lastError~": str,
});

const steps = list(record({ ...names("id text"), status: oneOf("pending running completed") }));

const Plan = variants("kind", { proposed_plan: { markdown: str }, todo_list: { steps } }, {
  ...names("id threadId runId~ nodeId"),
  status: oneOf("draft active completed superseded"),
});

const Subagent = record({
  ...names("id threadId runId~ parentNodeId driver providerInstanceId providerThreadId~ childThreadId~"),
  origin: oneOf("provider_native app_owned"),
  createdBy: actor,
  "nativeTaskRef~": ref,
  ...all(str, "prompt title~ model~ result~"),
  status: oneOf(itemStatuses),
  ...period,
  updatedAt: time,
});

const question = record({
  ...names("id header question"),
  options: list(record({ ...names("label description"), "value?": str })),
  "multiSelect?": bool,
});

const failure = record({
  class: oneOf("usage_limit provider_error transport_error permission_error validation_error unknown"),
  message: name.check(Schema.isMaxLength(4096)),
  "code~": name,
  "retryable~": bool,
});

export const TurnItem = variants("type", {
  user_message: {
    ...origin,
    messageId: name,
    inputIntent: oneOf("turn_start queued_turn steer promoted_queued_to_steer"),
    text: str,
    attachments,
  },
  assistant_message: { messageId: name, text: str, streaming: bool },
  reasoning: { text: str, streaming: bool },
  command_execution: { input: str, "exitCode?": Schema.Int, "output?": str, "outputOmitted?": bool },
  file_change: { fileName: name, ...all(int, "additions? deletions?") },
  file_search: { "pattern?": str },
  web_search: { "patterns?": list(str) },
  dynamic_tool: { "toolName~": name, input: any, "output?": any, "outputOmitted?": bool },
  approval_request: {
    requestId: name,
    requestKind: oneOf(approvalKinds),
    "prompt?": str,
    "options?": list(record({ decision, label: name })),
  },
  user_input_request: { requestId: name, questions: list(question) },
  proposed_plan: { planId: name, markdown: str, streaming: bool },
  todo_list: { planId: name, steps },
  checkpoint: { ...names("checkpointId scopeId"), files },
  "run_interrupt_request run_interrupt_result system_notice": { message: str },
  error: { failure },
  subagent: {
    ...names("subagentId driver providerInstanceId childThreadId~"),
    origin: oneOf("provider_native app_owned"),
    prompt: str,
    "result~": str,
  },
}, {
  ...names("id threadId runId~ nodeId~ providerThreadId~ providerTurnId~ parentItemId~"),
  "nativeItemRef~": ref,
  ordinal: int,
  status: oneOf(itemStatuses),
  "title~": str,
  ...period,
  updatedAt: time,
});

const TimelineRow = record({
  position: int,
  visibility: oneOf("local inherited synthetic"),
  ...names("sourceThreadId sourceItemId"),
  item: TurnItem,
});

/** The arrays of a projection that events change: the record of each, and the types of its events. */
export const collections = {
  runs: [Run, "run.created run.updated"],
  attempts: [Attempt, "run-attempt.created run-attempt.updated"],
  nodes: [Node, "node.updated"],
  messages: [Message, "message.updated"],
  turnItems: [TurnItem, "turn-item.updated"],
  runtimeRequests: [Request, "runtime-request.updated"],
  checkpointScopes: [Scope, "checkpoint-scope.created"],
  checkpoints: [Checkpoint, "checkpoint.captured"],
  providerThreads: [ProviderThread, "provider-thread.updated"],
  providerTurns: [ProviderTurn, "provider-turn.updated"],
  providerSessions: [ProviderSession, "provider-session.attached provider-session.updated"],
  plans: [Plan, "plan.updated"],
  subagents: [Subagent, "subagent.updated"],
};

export const Projection = record({
  thread: Thread,
  updatedAt: time,
  ...Object.fromEntries(Object.entries(collections).map(([key, [schema]]) => [key, list(schema)])),
  // A row here could not be checked against anything, so none may be sent.
  ...all(list(Schema.Never), "contextHandoffs contextTransfers"),
  visibleTurnItems: list(TimelineRow),
});

const threadEvents = `created archived unarchived deleted settled unsettled snoozed unsnoozed pinned unpinned visited
  marked-unread metadata-updated runtime-mode-updated interaction-mode-updated model-selection-updated
  provider-switched`.replace(/\S+/g, "thread.$&");

const Event = variants("type", {
  [threadEvents]: { payload: Thread },
  ...Object.fromEntries(Object.values(collections).map(([payload, types]) => [types, { payload }])),
}, { ...names("id threadId runId? nodeId?"), occurredAt: time });

const threadSnapshot = { snapshotSequence: int, projection: Projection };
export const ThreadSnapshot = record(threadSnapshot);
export const BoundedSnapshot = record({
  ...threadSnapshot,
  "historyCursor~": name,
  hasMoreHistory: bool,
  "latestLocalTurnOrdinal~": int,
});
export const Transcript = record({ ...names("threadId title"), updatedAt: time, items: list(TimelineRow) });
export const HistoryPage = record({
  snapshotSequence: int,
  items: list(TimelineRow),
  "nextCursor~": name,
  hasMoreHistory: bool,
});

const threadItems = { synchronized: {}, snapshot: threadSnapshot, event: { sequence: int, event: Event } };
export const ThreadStreamItem = variants("kind", threadItems);
export const DeltaStreamItem = variants("kind", { ...threadItems, delta: { itemId: name, offset: int, text: str } });

const shellFields = {
  schemaVersion: exactly(2),
  snapshotSequence: int,
  projects: list(ProjectShell),
  threads: list(ThreadShell),
};
export const ArchivedShellSnapshot = record({ ...shellFields, "archivedThreads?": Schema.Never });
export const ShellSnapshot = record({ ...shellFields, archivedThreads: list(ThreadShell) });

const placed = { sequence: int, location: oneOf("active archive") };
export const ShellStreamItem = variants("kind", {
  synchronized: {},
  snapshot: { snapshot: ShellSnapshot },
  "project.updated": { sequence: int, project: ProjectShell },
  "project.removed": { sequence: int, projectId: name },
  "thread.updated": { ...placed, thread: ThreadShell },
  "thread.removed": { ...placed, threadId: name },
});
