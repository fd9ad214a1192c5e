// Feeds the thread's screen from a linked machine, with a long poll in place of the subscription.

import { signal } from "@preact/signals";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { FollowCursor } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { connection, isAway, read, type Refusal } from "../protocol/socket";
import { Conversation } from "../state/conversation";
import { idOn, machineLabel, machineProblem } from "../state/machine";
import { CannotBeShown, OpenThread } from "../thread/ThreadScreen";
import { Advice, Loading, Spinner } from "../ui/parts";
import { ownThread, ownUpdates } from "./calls";
import { useMachine } from "./useMachine";

const waitMs = 15_000;
const pauseMs = 80;
const longestPauseMs = 3000;
/** After so much text it starts again from a snapshot, so that no machine can fill the page's memory. */
const mostCharacters = 64_000_000;

function follow(environmentId: string, conversation: Conversation, show: (thread: Thread) => void) {
  const { threadId } = conversation;
  let isWanted = true;
  let cursor: FollowCursor | undefined;
  let characters = 0;
  let failures = 0;
  const poll = async () => {
    const answer = await read("t3d.thread_follow", { threadId, cursor, timeoutMs: failures > 0 ? 1 : waitMs });
    if (!isWanted) {
      return;
    }
    const updates = ownUpdates(environmentId, threadId, answer.updates);
    if (!cursor && updates[0]?.kind !== "snapshot") {
      throw new Error("The machine did not send the thread.");
    }
    updates.forEach((update) => conversation.apply(update));
    show(ownThread(environmentId, threadId, answer.thread as Thread, !answer.mayChange));
    characters = (cursor ? characters : 0) + answer.updates.length;
    cursor = characters < mostCharacters ? answer.cursor : undefined;
  };
  const run = async () => {
    const problem = await poll().then(
      () => undefined,
      (failure: Error) => failure,
    );
    if (isWanted) {
      machineProblem.value = problem;
      failures = problem ? failures + 1 : 0;
      setTimeout(() => isWanted && run(), Math.min(longestPauseMs, pauseMs * 2 ** failures));
    }
  };
  void run();
  return () => {
    isWanted = false;
    machineProblem.value = undefined;
  };
}

export function LinkedThread({ environmentId, id, tab }: { environmentId: string; id: string; tab?: string }) {
  const conversation = useMemo(() => new Conversation(idOn(environmentId, id)), []);
  const thread = useMemo(() => signal<Thread | undefined>(undefined), []);
  useMachine(environmentId);
  useLayoutEffect(() => follow(environmentId, conversation, (latest) => (thread.value = latest)), []);
  const problem = machineProblem.value;
  const text = problem && (isAway(problem) ? `${machineLabel()} is away. Trying again…` : problem.message);
  if (text && (!thread.value || (problem as Refusal).code === "thread_not_found")) {
    return <CannotBeShown text={text} />;
  }
  return !thread.value ? (
    <Loading />
  ) : (
    <>
      <div role="status" aria-label="Machine">
        {text && connection.value === "live" && (
          <div class="reconnecting">
            <Spinner />
            <span>
              <Advice text={text} />
            </span>
          </div>
        )}
      </div>
      <OpenThread thread={thread.value} conversation={conversation} tab={tab} />
    </>
  );
}
