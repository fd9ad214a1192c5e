// The protocol's methods with their results and declared errors, and the bodies of its HTTP routes.

import { Schema } from "effect";
import { Rpc, RpcGroup } from "effect/rpc";
import {
  all, any, bool, exactly, int, list, name, names, oneOf, pos, record, str, time, times, variants,
} from "./notation.mjs";
import * as records from "./records.mjs";

const slug = str.check(Schema.isPattern(/^[a-zA-Z][a-zA-Z0-9_-]*$/));
const scope = oneOf(`orchestration:read orchestration:operate terminal:operate review:write access:read access:write
                     relay:read relay:write`);
const sessionMethod = oneOf("browser-session-cookie bearer-access-token dpop-access-token");

export const Descriptor = record({
  ...names("environmentId label serverVersion"),
  platform: record({ os: oneOf("darwin linux windows unknown"), arch: oneOf("arm64 x64 other") }),
  orchestrationProtocolVersion: exactly(2),
  capabilities: Schema.Record(str, Schema.Union([bool, record({ maxUploadBytes: int })])),
});

const AuthInfo = record({
  policy: oneOf("desktop-managed-local loopback-browser remote-reachable unsafe-no-auth"),
  bootstrapMethods: list(oneOf("desktop-bootstrap one-time-token")),
  sessionMethods: list(sessionMethod),
  sessionCookieName: name,
});

export const Session = record({
  authenticated: bool,
  auth: AuthInfo,
  "scopes?": list(scope),
  "permissions?": list(name),
  "sessionMethod?": sessionMethod,
  "expiresAt?": time,
});

export const Token = record({
  ...names("access_token scope"),
  issued_token_type: exactly("urn:ietf:params:oauth:token-type:access_token"),
  token_type: exactly("Bearer"),
  expires_in: Schema.Finite,
});

export const Ticket = record({ ticket: name, expiresAt: time });
export const Projects = record({ projects: list(records.Project), updatedAt: time });

export const HttpError = variants("_tag", {
  EnvironmentRequestInvalidError: {
    code: exactly("invalid_request"),
    reason: oneOf("invalid_scope scope_not_granted invalid_command project_not_empty invalid_history_cursor"),
  },
  EnvironmentResourceNotFoundError: { code: exactly("not_found"), reason: exactly("thread_not_found") },
  EnvironmentOperationForbiddenError: {
    code: exactly("operation_forbidden"),
    reason: exactly("current_session_revoke_not_allowed"),
  },
}, { traceId: name });

export const PairingLinks = list(record({
  ...names("id credential subject label?"),
  scopes: list(scope),
  ...times("createdAt expiresAt"),
}));

export const Clients = list(record({
  ...names("sessionId subject"),
  scopes: list(scope),
  method: sessionMethod,
  client: record({ ...names("label? os?"), deviceType: oneOf("desktop mobile tablet bot unknown") }),
  ...times("issuedAt expiresAt lastConnectedAt~"),
  ...all(bool, "connected current"),
}));

const AccessItem = record({
  version: exactly(1),
  revision: int,
  type: exactly("snapshot"),
  payload: record({ pairingLinks: PairingLinks, clientSessions: Clients }),
});

const providers = list(record({
  ...all(slug, "instanceId driver"),
  ...names("displayName? version~ message?"),
  ...all(bool, "enabled installed"),
  status: oneOf("ready warning error disabled"),
  auth: record({ status: oneOf("authenticated unauthenticated unknown") }),
  checkedAt: time,
  models: list(record({ ...names("slug name"), ...all(bool, "isCustom isDefault?"), "capabilities~": record({}) })),
  "supportedRuntimeModes?": list(Schema.Literals(records.runtimeModes)),
  slashCommands: list(record({ ...names("name description?"), "input?": record(names("hint")) })),
  skills: list(record({ ...names("name description? path"), enabled: bool })),
}));

const config = record({
  environment: Descriptor,
  auth: AuthInfo,
  ...names("cwd keybindingsConfigPath"),
  keybindings: list(record({
    command: name,
    shortcut: record({ key: name, ...all(bool, "metaKey ctrlKey shiftKey altKey modKey") }),
    "whenAst?": Schema.JsonObject,
  })),
  ...all(list(any), "issues availableEditors"),
  providers,
  observability: record({
    logsDirectoryPath: name,
    ...all(bool, "localTracingEnabled otlpTracesEnabled otlpMetricsEnabled"),
  }),
  settings: Schema.JsonObject,
  ...all(bool, "shellResumeCompletionMarker? threadResumeCompletionMarker?"),
});

const ConfigItem = variants("type", {
  snapshot: { config },
  providerStatuses: { payload: record({ providers }) },
  settingsUpdated: { payload: record({ settings: Schema.JsonObject }) },
}, { version: exactly(1) });

const LifecycleItem = variants("type", {
  welcome: { payload: record({ environment: Descriptor, ...names("cwd projectName") }) },
  ready: { payload: record({ environment: Descriptor, at: time }) },
}, { version: exactly(1), sequence: int });

const Launched = record({ threadId: name, projection: records.Projection, resumed: bool, "sequence?": int });
const Diff = record({ threadId: name, ...all(int, "fromTurnCount toTurnCount"), diff: str });

const task = record({
  ...names("id title prompt projectId threadId~"),
  enabled: bool,
  schedule: variants("type", {
    interval: { everyMs: pos },
    fixed_time: { timeOfDay: name, "weekdays?": list(int) },
    once: { runAt: time },
    webhook: { "signature~": record({ header: name, encoding: oneOf("hex base64"), prefix: str }) },
  }),
  "threadMode?": oneOf("new_thread continue fresh_session"),
  workspaceStrategy: variants("type", {
    root: {},
    existing_worktree: names("worktreePath"),
    worktree: { baseRef: name, "startFromOrigin?": bool },
  }, names("branch?")),
  modelSelection: records.modelSelection,
  runtimeMode: Schema.Literals(records.runtimeModes),
  interactionMode: oneOf("default plan"),
  ...records.origin,
  ...times("createdAt updatedAt nextRunAt~ lastRunAt~"),
  lastRunStatus: oneOf("never running succeeded failed"),
  ...all(str, "lastRunError~ blockedByPolicy?"),
  runCount: int,
  "webhook?": record({ ...names("path url~"), hasSecret: bool }),
});
const Tasks = record({ tasks: list(task), "timeZone?": name });

const deliveryFields = {
  ...names("id taskId method outcome"),
  receivedAt: time,
  ...all(str, "contentType~ error~"),
  bodyBytes: int,
  signatureVerified: bool,
  missingFields: list(str),
};
const delivery = record({
  ...deliveryFields,
  ...all(str, "query body renderedPrompt~"),
  headers: Schema.Record(str, str),
  bodyTruncated: bool,
});

const DiffPreview = record({
  cwd: name,
  generatedAt: time,
  sources: list(record({
    ...names("id title baseRef~ headRef~ diffHash"),
    kind: oneOf("working-tree branch-range"),
    diff: str,
    truncated: bool,
  })),
});

const Cloned = record({ ...names("cwd remoteUrl"), repository: Schema.Null });

const pullRequest = record({
  number: pos,
  ...names("title url baseBranch headBranch"),
  state: oneOf("open closed merged"),
});

const matches = list(record({
  ...names("threadId projectId"),
  source: oneOf("user assistant"),
  snippet: str.check(Schema.isMaxLength(240)),
  "messageCreatedAt~": time,
}));

const taskError = { ScheduledTaskError: {} };
const gitError = { GitCommandError: all(str, "operation command cwd detail") };
const managerError = { GitManagerError: all(str, "operation cwd detail") };
const repositoryError = {
  SourceControlRepositoryError: { provider: oneOf("github gitlab unknown"), ...names("operation detail") },
};
const settingsError = { ServerSettingsError: { settingsPath: str, operation: exactly("write-file"), cause: any } };
const threadError = { OrchestrationV2GetThreadProjectionError: names("threadId") };
const shellError = { OrchestrationV2GetShellSnapshotError: {} };

/** Payloads are not checked on their way out, so that tests can send bad ones. */
function method(tag, success, errors = {}, stream = false) {
  const declared = { EnvironmentAuthorizationError: names("requiredScope"), ...errors };
  return Rpc.make(tag, { payload: any, success, error: variants("_tag", declared, names("message")), stream });
}
const streamed = (tag, item, errors) => method(tag, item, errors, true);

const terminalName = names("threadId terminalId");
const terminalErrors = { TerminalSessionLookupError: terminalName, TerminalNotRunningError: terminalName };
const terminalEnd = all(int, "exitCode~ exitSignal~");
const terminalFields = {
  ...terminalName,
  ...terminalEnd,
  ...names("cwd worktreePath~ label"),
  status: oneOf("starting running exited error"),
  "pid~": pos,
  updatedAt: time,
};
const TerminalSnapshot = record({ ...terminalFields, history: str });
const TerminalSummary = record({ ...terminalFields, hasRunningSubprocess: bool });
const terminalEvents = {
  output: { ...terminalName, data: str },
  exited: { ...terminalName, ...terminalEnd },
  "closed cleared": terminalName,
  restarted: { ...terminalName, snapshot: TerminalSnapshot },
  activity: { ...terminalName, hasRunningSubprocess: bool, label: str },
};
const terminalMethods = [
  ...["open", "restart"].map((each) => method(`terminal.${each}`, TerminalSnapshot, terminalErrors)),
  ...["write", "resize", "clear", "close"].map((each) => method(`terminal.${each}`, Schema.Void, terminalErrors)),
  ...["attach", "observe"].map((each) => streamed(
    `terminal.${each}`,
    variants("type", { ...terminalEvents, snapshot: { snapshot: TerminalSnapshot } }),
    terminalErrors,
  )),
  streamed("subscribeTerminalEvents", variants("type", { ...terminalEvents, started: terminalEvents.restarted })),
  streamed("subscribeTerminalMetadata", variants("type", {
    snapshot: { terminals: list(TerminalSummary) },
    upsert: { terminal: TerminalSummary },
    remove: terminalName,
  })),
];

/** Some of those that t3d lacks, each with the error that it should give. */
export const lacked = {
  "pullRequests.list": {},
  "server.updateProvider": { ServerProviderUpdateError: { provider: slug, reason: name } },
  "server.updateServer": { ServerSelfUpdateError: names("reason") },
  "sourceControl.lookupRepository": repositoryError,
};

export const methods = RpcGroup.make(
  method("server.probe", Schema.JsonObject),
  method("server.getConfig", config),
  method("server.refreshProviders", record({ providers })),
  method("server.reportClientActivity", Schema.Void),
  streamed("subscribeServerConfig", ConfigItem),
  streamed("subscribeServerLifecycle", LifecycleItem),
  method("projects.mutate", records.Project, { ProjectMutationError: names("commandId") }),
  method("orchestration.launchThread", Launched, { OrchestrationV2ThreadLaunchError: names("commandId projectId") }),
  method("orchestration.dispatchCommand", record({ sequence: int }), {
    OrchestrationV2DispatchCommandError: names("commandId commandType detail?"),
  }),
  streamed("orchestration.subscribeShell", records.ShellStreamItem, shellError),
  streamed("orchestration.subscribeThread", records.ThreadStreamItem, threadError),
  method("orchestration.getThreadProjection", records.Projection, threadError),
  method("orchestration.getTurnItem", record({ "item~": records.TurnItem }), threadError),
  method("orchestration.getArchivedShellSnapshot", records.ArchivedShellSnapshot, shellError),
  method("orchestration.getTurnDiff", Diff, { OrchestrationGetTurnDiffError: {} }),
  method("orchestration.getFullThreadDiff", Diff, { OrchestrationGetFullThreadDiffError: {} }),
  method("orchestration.searchThreads", record({ matches }), { OrchestrationSearchThreadsError: {} }),
  method("scheduledTasks.list", Tasks, taskError),
  streamed("scheduledTasks.subscribe", Tasks, taskError),
  ...["upsert", "setEnabled", "runNow", "rotateWebhookToken"].map((each) =>
    method(`scheduledTasks.${each}`, record({ task }), taskError)),
  method("scheduledTasks.delete", record({ id: name }), taskError),
  method("scheduledTasks.listWebhookDeliveries", record({ deliveries: list(record(deliveryFields)) }), taskError),
  method("scheduledTasks.getWebhookDelivery", record({ delivery }), taskError),
  method("server.getSettings", Schema.JsonObject, settingsError),
  method("server.updateSettings", Schema.JsonObject, settingsError),
  method("server.discoverSourceControl", record(all(list(any), "versionControlSystems sourceControlProviders"))),
  method("sourceControl.cloneRepository", Cloned, repositoryError),
  streamed("subscribeAuthAccess", AccessItem, { AuthAccessStreamError: {} }),
  method("review.getDiffPreview", DiffPreview, gitError),
  method("review.getDiffFileContents", record(all(str, "oldContents newContents")), gitError),
  method("git.resolvePullRequest", record({ pullRequest }), managerError),
  ...terminalMethods,
  ...Object.entries(lacked).map(([tag, errors]) => method(tag, Schema.Never, errors)),
);
