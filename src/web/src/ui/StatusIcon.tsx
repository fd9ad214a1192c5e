import {
  CircleAlert,
  CircleCheck,
  CirclePause,
  GitMerge,
  Hourglass,
  ListChecks,
  type LucideIcon,
  MessageCircleQuestionMark,
  ShieldAlert,
  UserRound,
} from "lucide-preact";
import type { EntryKind } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { attentionLabels, attentionOf, isHeld, isLanding, isUnread, isWorking } from "../state/attention";
import { failedTasksOf } from "../state/tasks";
import { Spinner, type Tone } from "./parts";

const looks: Record<EntryKind, [LucideIcon, Tone]> = {
  approval: [ShieldAlert, "amber"],
  question: [MessageCircleQuestionMark, "amber"],
  plan: [ListChecks, "accent"],
  held: [CirclePause, "amber"],
  failed: [CircleAlert, "red"],
  limited: [Hourglass, "amber"],
  review: [CircleCheck, "green"],
  guest: [UserRound, "accent"],
};

export function AttentionIcon({ attention }: { attention: EntryKind }) {
  const [Icon, tone] = looks[attention];
  const label = attentionLabels[attention];
  return (
    <span class={`status ${tone}`} role="img" aria-label={label} title={label}>
      <Icon />
    </span>
  );
}

export function StatusIcon({ thread }: { thread: Thread }) {
  const attention = attentionOf(thread);
  if (attention && attention !== "review") {
    return <AttentionIcon attention={attention} />;
  }
  if (isWorking(thread) || isLanding(thread)) {
    return (
      <span class="status accent" role="img" aria-label={isLanding(thread) ? "Landing" : "Working"}>
        <Spinner />
      </span>
    );
  }
  if (isHeld(thread)) {
    return <AttentionIcon attention="held" />;
  }
  if (thread.state === "landed") {
    return (
      <span class="status green" role="img" aria-label="Landed" title="Landed">
        <GitMerge />
      </span>
    );
  }
  if (attention && failedTasksOf(thread).length > 0) {
    return (
      <span class="status amber" role="img" aria-label="A task failed" title="Finished, but a task failed">
        <CircleAlert />
      </span>
    );
  }
  if (isUnread(thread) && !thread.archivedAt) {
    return (
      <span class="status accent" role="img" aria-label="Unread">
        <span class="dot" />
      </span>
    );
  }
  return thread.lastError ? (
    <span class="status red" role="img" aria-label="Failed">
      <span class="dot hollow" />
    </span>
  ) : (
    <span class="status faint">
      <span class="dot hollow" />
    </span>
  );
}
