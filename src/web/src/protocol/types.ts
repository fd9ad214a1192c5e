// The parts of the protocol's records that the app reads.

export type RuntimeMode = "approval-required" | "auto-accept-edits" | "auto" | "full-access";
export type RunStatus =
  | "preparing"
  | "queued"
  | "starting"
  | "running"
  | "waiting"
  | "completed"
  | "interrupted"
  | "failed"
  | "cancelled"
  | "rolled_back";

export interface ModelSelection {
  instanceId: string;
  model: string;
  options?: { id: string; value: string | boolean }[];
}

export interface Modes {
  modelSelection: ModelSelection;
  runtimeMode: RuntimeMode;
  interactionMode: "default" | "plan";
}

export type Sandbox = "none" | "workspace" | "read-only";
export type Network = "open" | "listed" | "none";

/** What is missing is left to the daemon. */
export interface ChosenModes extends Omit<Modes, "runtimeMode"> {
  runtimeMode?: RuntimeMode;
  sandbox?: Sandbox;
}

export interface Project {
  id: string;
  title: string;
  workspaceRoot: string;
  defaultModelSelection: ModelSelection | null;
}

/** The settings for new threads. One that is not set is missing. */
interface ThreadDefaults {
  defaultModelSelection?: Omit<ModelSelection, "model"> & { model?: string };
  defaultRuntimeMode?: RuntimeMode;
  defaultThreadEnvMode?: "local" | "worktree";
}

export interface Settings extends ThreadDefaults {
  projectSettingsOverrides?: Record<string, ThreadDefaults>;
}

export interface RemoteChild {
  environmentId: string;
  threadId: string;
  label: string;
  problem?: string;
}

export interface Thread extends Modes {
  id: string;
  projectId: string;
  title: string;
  sandbox: Sandbox;
  network: Network;
  branch: string | null;
  worktreePath: string | null;
  lineage: { parentThreadId: string | null; rootThreadId: string; relationshipToParent: "fork" | "subagent" | null };
  status: RunStatus | "idle";
  latestRunId: string | null;
  activeRunId: string | null;
  pendingRuntimeRequest: { id: string; kind: string } | null;
  hasActionableProposedPlan: boolean;
  pendingTaskCount: number;
  state: "queued" | "working" | "checking" | "needs_you" | "limited" | "failed" | "ready" | "no_change" | "closed";
  waitsFor?: "place" | "allowance" | "checkout" | "dependencies" | "tasks" | "task_request" | "background_work";
  runCount: number;
  contextWindow?: { usedTokens: number; maxTokens: number };
  lastError?: string;
  lastErrorClass?: string;
  usageLimitResetAt?: string;
  limitRecovery?: { autoResume: boolean };
  linkedPullRequests?: { awaitedCount: number };
  /** It stands in for this one, on another machine. */
  remoteChild?: RemoteChild;
  delegatedFrom?: { environmentId: string };
  guestShare?: { expiresAt: string; opened: boolean; waitingMessages: number };
  awaitsAllocation?: boolean;
  createdAt: string;
  updatedAt: string;
  archivedAt: string | null;
  settledAt: string | null;
  snoozedUntil?: string;
  pinnedAt?: string;
  lastVisitedAt?: string;
  latestRunStartedAt?: string;
  latestRunCompletedAt?: string;
}

export interface Usage {
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
  costUsd?: number;
}

export interface Verification {
  status: string;
  attempts: number;
  outputTail: string;
  edits: { path: string; kind: string }[];
}

export interface Failure {
  class: string;
  code: string | null;
  message: string;
}

export interface Run {
  id: string;
  ordinal: number;
  status: RunStatus;
  userMessageId: string;
  queuePosition?: number;
  queueHeld?: boolean;
  verification?: Verification;
}

export interface Attachment {
  id: string;
  type: "image" | "file";
  name: string;
  mimeType: string;
  sizeBytes: number;
  /** A small copy of an image, as a data URL. Only a draft has it. */
  preview?: string;
}

export interface Message {
  id: string;
  role: string;
  text: string;
  attachments: Attachment[];
}

export interface FileStat {
  path: string;
  kind: string;
  additions: number;
  deletions: number;
}

export interface Checkpoint {
  id: string;
  appRunOrdinal: number | null;
  status: string;
  files: FileStat[];
}

export interface Request {
  id: string;
  status: "pending" | "resolved" | "expired" | "cancelled";
  decision?: string;
  answers?: Record<string, string | string[]>;
}

export interface Question {
  id: string;
  header: string;
  question: string;
  options: { label: string; description?: string }[];
  multiSelect?: boolean;
}

export interface SecretPrompt {
  label: string;
  reason: string;
  fields: string[];
  url?: string;
  placeholder?: string;
  suggested?: string;
}

type Detail =
  | { type: "user_message"; text: string; attachments: Attachment[]; inputIntent: string; createdBy: string }
  | { type: "assistant_message"; text: string }
  | { type: "reasoning"; text: string }
  | { type: "proposed_plan"; markdown: string }
  | { type: "command_execution"; input: string; exitCode?: number }
  | { type: "file_change"; fileName: string; additions?: number; deletions?: number }
  | { type: "file_search"; pattern?: string }
  | { type: "web_search"; patterns?: string[] }
  | { type: "dynamic_tool"; toolName: string; input: unknown }
  | { type: "subagent"; prompt: string; result: string | null; childThreadId: string | null }
  | { type: "todo_list"; steps: { id: string; text: string; status: "pending" | "running" | "completed" }[] }
  | { type: "approval_request"; requestId: string; prompt?: string }
  | { type: "user_input_request"; requestId: string; questions: Question[]; secret?: SecretPrompt }
  | { type: "checkpoint"; checkpointId: string; files: FileStat[] }
  | { type: "system_notice" | "run_interrupt_result"; message: string }
  | { type: "error"; failure: Failure };

export type Item = Detail & {
  id: string;
  threadId: string;
  runId: string | null;
  ordinal: number;
  status: string;
  title: string | null;
  updatedAt: string;
  outputOmitted?: boolean;
};
export type ItemOf<Type extends Item["type"]> = Extract<Item, { type: Type }>;

export interface Model {
  slug: string;
  name: string;
  isDefault?: boolean;
  capabilities: {
    optionDescriptors?: { id: string; label: string; options?: { id: string; isDefault: boolean }[] }[];
  } | null;
}

export interface Provider {
  instanceId: string;
  driver: string;
  displayName: string;
  enabled: boolean;
  installed: boolean;
  version: string | null;
  status: "ready" | "warning" | "error" | "disabled";
  auth: { status: "authenticated" | "unauthenticated" | "unknown" };
  message?: string;
  models: Model[];
  supportedRuntimeModes?: RuntimeMode[];
}

export interface InboxEntry {
  id: string;
  kind: "approval" | "question" | "plan" | "failed" | "limited" | "review" | "guest";
  threadId: string | null;
  projectId: string;
  title: string;
  text: string;
  createdAt: string;
  scheduledTaskId?: string;
  remoteChild?: RemoteChild;
  questions?: Question[];
  secret?: SecretPrompt;
}
