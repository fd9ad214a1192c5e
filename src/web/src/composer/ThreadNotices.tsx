// What someone who writes to a thread should know first.

import type { Session, Thread } from "../protocol/records";
import { shareOf } from "../state/attention";
import type { Conversation } from "../state/conversation";
import { now } from "../state/device";
import { dateTime } from "../ui/format";
import { Notice } from "../ui/parts";
import { interactionModeLabels, runtimeModeLabels } from "./modeLabels";

/** The modes of the running turn that the pickers no longer show. */
function keptModes(thread: Thread, { runtimeMode, interactionMode }: NonNullable<Session["t3dModes"]>) {
  return [
    runtimeMode !== thread.runtimeMode && runtimeModeLabels[runtimeMode],
    interactionMode !== thread.interactionMode && interactionModeLabels[interactionMode],
  ].filter(Boolean);
}

export function ThreadNotices({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const modes = conversation.session.value?.t3dModes;
  const kept = modes && thread.activeRunId ? keptModes(thread, modes) : [];
  const share = shareOf(thread, now.value);
  return (
    <>
      {thread.attachedAt && (
        <Notice tone="amber">This thread is open in a terminal. What you send waits until it is closed there.</Notice>
      )}
      {kept.length > 0 && (
        <Notice tone="amber">This turn stays in {kept.join(" and ")}. Your choice applies to later messages.</Notice>
      )}
      {share && <p class="small muted">Shared with a guest until {dateTime(share.expiresAt)}.</p>}
    </>
  );
}
