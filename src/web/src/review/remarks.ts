// What is said of a change's lines: a person's comments that are not sent yet, and a reviewer's findings.

import { createContext } from "preact";
import { useState } from "preact/hooks";
import type { Thread } from "../protocol/records";
import { threads } from "../state/shell";
import { useQuery } from "../ui/hooks";

export interface Spot {
  path: string;
  line: number;
  /** The line is one of the file as it was. */
  isOld?: boolean;
}

export const keyOf = ({ path, line, isOld }: Spot) => `${path}:${line}${isOld ? " old" : ""}`;

/** What is typed outlives a fold, a new patch and the screen. Only its own field is drawn again for each key. */
const draftsByThread = new Map<string, Map<string, string>>();

/** `change` is the id of the one that is shown. */
export function useRemarks(thread: Thread, change?: string) {
  const threadId = thread.id;
  const listed = useQuery("t3d.thread_comment_list", { threadId }, { version: thread.runCount, everyMs: 10_000 });
  const reviewers = threads.value.filter((each) => each.reviewOf === threadId);
  const { data: review } = useQuery("t3d.thread_review_read", reviewers.length > 0 ? { threadId } : null, {
    version: reviewers.map((each) => each.state).join(),
  });
  const drafts = draftsByThread.get(threadId) ?? new Map<string, string>();
  draftsByThread.set(threadId, drafts);
  const [, redraw] = useState({});
  return {
    threadId,
    comments: listed.data?.comments ?? [],
    reload: listed.reload,
    review,
    /** Those of an earlier change may be of other lines. */
    findings: review?.change === change ? (review?.findings ?? []) : [],
    drafts,
    open: (spot: Spot) => (drafts.set(keyOf(spot), drafts.get(keyOf(spot)) ?? ""), redraw({})),
    close: (spot: Spot) => (drafts.delete(keyOf(spot)), redraw({})),
  };
}

export type Remarks = ReturnType<typeof useRemarks>;

/** Empty where the lines are not those of the thread's whole change. */
export const RemarksContext = createContext<Remarks | undefined>(undefined);
