// T3's own records, as far as the app reads them. The types of the operations are generated.

import type {
  Attachment,
  BatchPlace,
  Conflicts,
  ContextFill,
  DiffStat,
  FileStat,
  InteractionMode,
  LandingDigest,
  LimitRecovery,
  Network,
  Question,
  RemoteChild,
  RunStatus,
  RuntimeMode,
  Sandbox,
  SecretPrompt,
  ThreadEnvMode,
  Usage,
  Verdict,
  Verification,
  WholeModelChoice,
  WorkState,
} from "./operations";

export interface Modes {
  modelSelection: WholeModelChoice;
  runtimeMode: RuntimeMode;
  interactionMode: InteractionMode;
}

/** What is missing is left to the daemon. */
export interface ChosenModes extends Omit<Modes, "runtimeMode"> {
  runtimeMode?: RuntimeMode;
  sandbox?: Sandbox;
}

/** The settings for new threads. One that is not set is missing. */
interface ThreadDefaults {
  defaultModelSelection?: Omit<WholeModelChoice, "model"> & { model?: string };
  defaultRuntimeMode?: RuntimeMode;
  defaultThreadEnvMode?: ThreadEnvMode;
}

export interface Settings extends ThreadDefaults {
  projectSettingsOverrides?: Record<string, ThreadDefaults>;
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
  state: WorkState;
  waitsFor?: "place" | "allowance" | "checkout" | "dependencies" | "tasks" | "task_request" | "background_work";
  runCount: number;
  contextWindow?: ContextFill;
  lastError?: string;
  lastErrorClass?: string;
  usageLimitResetAt?: string;
  limitRecovery?: LimitRecovery;
  linkedPullRequests?: { awaitedCount: number };
  /** It stands in for this one, on another machine. */
  remoteChild?: RemoteChild;
  /** It is a linked machine's, and the link may not change it. */
  isReadOnly?: boolean;
  delegatedFrom?: { environmentId: string };
  t3dGuestShare?: { expiresAt: string; opened: boolean; waitingMessages: number };
  awaitsAllocation?: boolean;
  /** The size of its change at its last checkpoint. */
  changed?: DiffStat;
  checkVerdict?: Verdict;
  usage?: Usage;
  landing?: LandingDigest;
  conflicts?: Conflicts;
  batch?: BatchPlace;
  /** The thread whose change it reviews. */
  reviewOf?: string;
  /** The worktrees of its other projects. `place` is like "../api". */
  companions?: { threadId: string; projectId: string; place: string }[];
  /** It only holds a worktree for that thread. */
  companionOf?: string;
  /** Since when its conversation is open in someone's terminal. */
  attachedAt?: string;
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

interface Failure {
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
  /** The mode in which its message was queued. */
  t3dInteractionMode?: InteractionMode;
  startedAt: string | null;
  completedAt: string | null;
  verification?: Verification;
}

export interface Session {
  /** Those of the turn that is running. */
  t3dModes?: Omit<Modes, "modelSelection">;
}

export interface Message {
  id: string;
  role: string;
  text: string;
  attachments: Attachment[];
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
  | { type: "system_notice"; message: string; refusedHost?: string; render?: Attachment & { title: string } }
  | { type: "run_interrupt_result"; message: string }
  | { type: "error"; failure: Failure };

export type Item = Detail & {
  id: string;
  threadId: string;
  runId: string | null;
  ordinal: number;
  status: string;
  title: string | null;
  startedAt: string;
  updatedAt: string;
  outputOmitted?: boolean;
  senderThreadId?: string;
};
export type ItemOf<Type extends Item["type"]> = Extract<Item, { type: Type }>;

/** The results that the contract leaves open, since they are these records. */
export interface RecordResults {
  "orchestration.getThreadProjection": { runs: Run[]; messages: Message[] };
  "orchestration.getTurnItem": { item: { output?: unknown } | null };
  "t3d.thread_history": { items: { item: Item }[]; nextCursor: string | null };
  "t3d.getClients": { clientSessions: { sessionId: string; current: boolean }[] };
}
