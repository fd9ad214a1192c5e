import type { Modes } from "../protocol/types";

export interface Filter {
  path: string;
  op: "equals" | "notEquals" | "startsWith" | "in" | "exists";
  value?: string | string[];
}

export interface Webhook {
  type: "webhook";
  signature?: { scheme?: string; header?: string; encoding?: string; prefix?: string; secret?: string } | null;
  filters?: Filter[];
  dedupe?: { replayKey?: string; coalesceKey?: string; coalesceWindowSeconds?: number };
  maxDeliveryAgeMinutes?: number | null;
}

export type Trigger =
  | { type: "interval"; everyMs: number }
  | { type: "fixed_time"; timeOfDay: string; weekdays: number[]; timeZone: string }
  | { type: "once"; runAt: string }
  | { type: "cron"; expression: string; timeZone: string }
  | Webhook;

export interface Automation extends Modes {
  scheduledTaskId: string;
  title: string;
  prompt: string;
  enabled: boolean;
  projectId: string;
  boundThreadId: string | null;
  threadMode: "new_thread" | "continue" | "fresh_session";
  schedule: Trigger;
  description: string;
  workspaceStrategy: { type: string };
  sandbox: "none" | "workspace" | "read-only";
  verify: { command: string; retries: number; timeoutMs: number } | null;
  precheck: string | null;
  precheckApproved: boolean;
  pausedReason: string | null;
  nextRunAt: string | null;
  lastRunStatus: string;
  lastRunError: string | null;
  runCount: number;
  webhookUrl?: string;
  blockedByPolicy?: boolean;
}
