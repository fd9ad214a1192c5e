// What a thread's record means for a person.

import type { EntryKind, LandingStage } from "../protocol/operations";
import type { Thread } from "../protocol/records";

export const attentionLabels: Record<EntryKind, string> = {
  approval: "Needs approval",
  question: "Has a question",
  plan: "Plan ready",
  held: "Not landed",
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
/** Its guest link, while that lasts. */
export const shareOf = ({ t3dGuestShare: share }: Thread, time: number) =>
  share && Date.parse(share.expiresAt) > time ? share : undefined;

const stagesAtRest: LandingStage[] = ["waiting", "cleaning", "landed", "undone", "empty", "held", "cancelled"];

/** Its work is done, and its change is on the way to its target. */
export const isLanding = ({ landing }: Thread) => landing !== undefined && !stagesAtRest.includes(landing.stage);
export const isHeld = (thread: Thread) => thread.landing?.stage === "held";
export const asksToLand = (thread: Thread | undefined, requestId: string) =>
  thread?.landing?.stage === "approval" && thread.pendingRuntimeRequest?.id === requestId;

/** The time of the last thing that a person should see: the end of its run, or the hold of its landing. */
export const latestNewsAt = (thread: Thread) => (isHeld(thread) ? thread.landing?.since : thread.latestRunCompletedAt);
export const isUnread = (thread: Thread) => (latestNewsAt(thread) ?? "") > (thread.lastVisitedAt ?? "");

export const isSnoozed = (thread: Thread, time: number) =>
  Boolean(thread.snoozedUntil) && Date.parse(thread.snoozedUntil ?? "") > time;

/** The daemon's rule for its inbox, applied to the shell so that the sidebar needs no further call. */
export function attentionOf(thread: Thread): EntryKind | undefined {
  if (thread.pendingRuntimeRequest) {
    return thread.pendingRuntimeRequest.kind === "user_input" ? "question" : "approval";
  }
  if (thread.t3dGuestShare?.waitingMessages) {
    return "guest";
  }
  const isAtWork = thread.activeRunId || thread.status === "queued" || thread.waitsFor === "background_work";
  const isForAnother = isDelegated(thread) || thread.delegatedFrom || thread.reviewOf;
  if (isAtWork || thread.archivedAt || thread.settledAt || isForAnother || isLanding(thread)) {
    return undefined;
  }
  if (isHeld(thread)) {
    return isUnread(thread) ? "held" : undefined;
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
