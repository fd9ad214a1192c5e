// The protocol's methods with their results and declared errors, and the bodies of its HTTP routes.

import { Schema } from "effect";
import { Rpc, RpcGroup } from "effect/rpc";
import { all, any, bool, exactly, int, list, name, names, oneOf, record, str, time, variants } from "./notation.mjs";
import * as records from "./records.mjs";

const slug = str.check(Schema.isPattern(/^[a-zA-Z][a-zA-Z0-9_-]*$/));
const scope = oneOf(`orchestration:read orchestration:operate terminal:operate review:write access:read access:write
                     relay:read relay:write`);
const sessionMethod = oneOf("browser-session-cookie bearer-access-token dpop-access-token");

export const Descriptor = record({
  ...names("environmentId label serverVersion"),
  platform: record({ os: oneOf("darwin linux windows unknown"), arch: oneOf("arm64 x64 other") }),
  orchestrationProtocolVersion: exactly(2),
  capabilities: Schema.Record(str, bool),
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
}, { traceId: name });

const providers = list(record({
  ...all(slug, "instanceId driver"),
  ...names("displayName? version~ message?"),
  ...all(bool, "enabled installed"),
  status: oneOf("ready warning error disabled"),
  auth: record({ status: oneOf("authenticated unauthenticated unknown") }),
  checkedAt: time,
  models: list(record({ ...names("slug name"), ...all(bool, "isCustom isDefault?"), "capabilities~": record({}) })),
  "supportedRuntimeModes?": list(Schema.Literals(records.runtimeModes)),
}));

const config = record({
  environment: Descriptor,
  auth: AuthInfo,
  ...names("cwd keybindingsConfigPath"),
  ...all(list(any), "keybindings issues availableEditors"),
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
}, { version: exactly(1) });

const LifecycleItem = variants("type", {
  welcome: { payload: record({ environment: Descriptor, ...names("cwd projectName") }) },
  ready: { payload: record({ environment: Descriptor, at: time }) },
}, { version: exactly(1), sequence: int });

const Launched = record({ threadId: name, projection: records.Projection, resumed: bool, "sequence?": int });
const Diff = record({ threadId: name, ...all(int, "fromTurnCount toTurnCount"), diff: str });

const threadError = { OrchestrationV2GetThreadProjectionError: names("threadId") };
const shellError = { OrchestrationV2GetShellSnapshotError: {} };

/** Payloads are not checked on their way out, so that tests can send bad ones. */
function method(tag, success, errors = {}, stream = false) {
  const declared = { EnvironmentAuthorizationError: names("requiredScope"), ...errors };
  return Rpc.make(tag, { payload: any, success, error: variants("_tag", declared, names("message")), stream });
}
const streamed = (tag, item, errors) => method(tag, item, errors, true);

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
);
