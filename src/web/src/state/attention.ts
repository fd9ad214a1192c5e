// What a thread's record means for a person.

import type { EntryKind } from "../protocol/operations";
import type { Thread } from "../protocol/records";

export const attentionLabels: Record<EntryKind, string> = {
  approval: "Needs approval",
  question: "Has a question",
  plan: "Plan ready",
  failed: "Failed",
  limited: "Usage limit",
  review: "Finished",
  guest: "From a guest",
};

const busyStatuses = new Set(["preparing", "starting", "running", "waiting"]);

export const isBusy = (thread: Thread) => thread.activeRunId !== null || busyStatuses.has(thread.status);
/** Its work goes on, or will by itself. A server that its agent has left running does not count. */
export const isWorking = (thread: Thread) =>
  thread.activeRunId !== null || Boolean(thread.waitsFor) || Boolean(thread.linkedPullRequests?.awaitedCount);
export const isDelegated = (thread: Thread) => thread.lineage.relationshipToParent === "subagent";
export const isUnread = (thread: Thread) => (thread.latestRunCompletedAt ?? "") > (thread.lastVisitedAt ?? "");

export const isSnoozed = (thread: Thread, time: number) =>
  Boolean(thread.snoozedUntil) && Date.parse(thread.snoozedUntil ?? "") > time;

/** The daemon's rule for its inbox, applied to the shell so that the sidebar needs no further call. */
export function attentionOf(thread: Thread): EntryKind | undefined {
  if (thread.pendingRuntimeRequest) {
    return thread.pendingRuntimeRequest.kind === "user_input" ? "question" : "approval";
  }
  if (thread.guestShare?.waitingMessages) {
    return "guest";
  }
  const isAtWork = thread.activeRunId || thread.status === "queued" || thread.waitsFor === "background_work";
  if (isAtWork || thread.archivedAt || thread.settledAt || isDelegated(thread) || thread.delegatedFrom) {
    return undefined;
  }
  if (thread.hasActionableProposedPlan) {
    return "plan";
  }
  if (!isUnread(thread)) {
    return undefined;
  }
  if (thread.lastError) {
    return thread.lastErrorClass === "usage_limit" ? "limited" : "failed";
  }
  return ["completed", "running"].includes(thread.status) && !isWorking(thread) ? "review" : undefined;
}
