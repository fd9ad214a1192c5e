// The ways on from a run that failed.

import { RotateCcw } from "lucide-preact";
import { sendMessage } from "../protocol/commands";
import type { Thread } from "../protocol/records";
import { call, read } from "../protocol/socket";
import { now } from "../state/device";
import { Button } from "../ui/Button";
import { dateTime } from "../ui/format";

/** Sends the failed run's message again. That also repeats a workspace's setup if it was what failed. */
async function retry({ id: threadId }: Thread) {
  const { runs, messages } = await read("orchestration.getThreadProjection", {
    threadId,
  });
  const failed = runs.findLast((run) => run.status === "failed");
  const message = messages.find(({ id }) => id === failed?.userMessageId);
  // A turn so long that its message is out of the window has done much that should not be done twice.
  await sendMessage(threadId, { text: message?.text ?? "Continue.", attachments: message?.attachments });
}

export function Recovery({ thread }: { thread: Thread }) {
  const resetAt = thread.lastErrorClass === "usage_limit" ? thread.usageLimitResetAt : undefined;
  const resumes = thread.limitRecovery?.autoResume ?? false;
  const toggle = () => call("t3d.thread_limit_recovery", { threadId: thread.id, autoResume: !resumes });
  return (
    <>
      <Button guarded icon={RotateCcw} onClick={() => retry(thread)}>
        Retry
      </Button>
      {resetAt && Date.parse(resetAt) > now.value && (
        <Button guarded onClick={toggle}>
          {resumes ? "Do not resume" : "Resume"} at {dateTime(resetAt)}
        </Button>
      )}
    </>
  );
}
