// Where a thread's landing stands, and what it would conflict with.

import { GitMerge, Undo2 } from "lucide-preact";
import type { LandingDigest, LandingStage, LandingView } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { call } from "../protocol/socket";
import { threadPath } from "../state/router";
import { findThread, threads } from "../state/shell";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { duration, plural } from "../ui/format";
import { useQuery, useSeconds } from "../ui/hooks";
import { Advice, Notice, OutsideLink, Spinner } from "../ui/parts";
import { LandButton } from "./LandButton";
import { undoLanding, useLanding } from "./landing";

const mostNamed = 5;
const isInQueue = (stage?: LandingStage) => stage === "queued" || stage === "checking" || stage === "moving";

function headlineOf({ stage, target = "its target", commit = "", attempts }: LandingDigest, view?: LandingView) {
  const pushed = view?.pushed ? ", and pushed" : "";
  const landed = `Landed on ${target} as ${commit.slice(0, 7)}${pushed}`;
  const what = view?.isUndo ? "undo" : "landing";
  const headlines: Record<LandingStage, string> = {
    waiting: attempts > 1 ? "Back with its agent, and lands once that is done" : "Lands once its work is done",
    pinning: "Reading its change",
    approval: `The ${what} waits for your approval`,
    review: "Being reviewed before it lands",
    queued: view?.isUndo ? `The undo is queued for ${target}` : `Queued for ${target}`,
    checking: `Checking ${view?.isUndo ? "the undo " : ""}on top of ${target}`,
    moving: `Moving ${target}`,
    returning: "Going back to its agent",
    publishing: "Pushing to its pull request",
    pull_request: "Waiting for its pull request",
    cleaning: landed,
    landed,
    undone: `The landing is undone on ${target} by ${commit.slice(0, 7)}${pushed}`,
    empty: "Nothing to land",
    held: `The ${what} is held`,
    cancelled: (view?.stage === "cancelled" && view.reason) || `The ${what} was cancelled.`,
  };
  return headlines[stage];
}

function PlaceInQueue({ thread }: { thread: Thread }) {
  const { projectId, landing } = thread;
  const version = threads.value.filter((each) => each.projectId === projectId && isInQueue(each.landing?.stage)).length;
  const { data } = useQuery("t3d.land_list", { projectId }, { version });
  const queue = data?.landings.filter((each) => isInQueue(each.stage) && each.target === landing?.target) ?? [];
  const ahead = queue.findIndex((each) => each.threadId === thread.id);
  return <>{ahead > 0 && `, behind ${plural(ahead, "change")}`}</>;
}

const Elapsed = ({ since }: { since: string }) => (
  <span class="muted numbers"> {duration(useSeconds(true) - Date.parse(since))}</span>
);

async function undo(thread: Thread, { target, pushed }: LandingView) {
  const text = `A commit that reverts it is checked and put on ${target}${pushed ? ", and pushed" : ""}.`;
  if (await ask({ title: "Undo this landing?", text, action: "Undo", danger: true })) {
    await undoLanding(thread.id);
  }
}

interface Props {
  thread: Thread;
  /** The conversation has the reason of an end already, and no other button that lands. */
  inChat?: boolean;
}

function Progress({ thread, landing, inChat }: Props & { landing: LandingDigest }) {
  const { stage, attempts } = landing;
  const { view } = useLanding(thread);
  const hasLanded = stage === "cleaning" || stage === "landed";
  const hasEnded = hasLanded || ["undone", "empty", "held", "cancelled"].includes(stage);
  const isTold = stage === "cancelled" || (inChat && (hasLanded || stage === "held" || stage === "undone"));
  const reason = !isTold && view?.stage === stage && view.reason;
  const url = !hasEnded && view?.pullRequestUrl;

  const actions = (
    <>
      {stage === "approval" && !inChat && (
        <a class="button" href={threadPath(thread.id)}>
          See the request
        </a>
      )}
      {!hasEnded && stage !== "moving" && (
        <Button guarded key="cancel" onClick={() => call("t3d.land_cancel", { threadId: thread.id })}>
          {view?.isUndo ? "Cancel undo" : "Cancel landing"}
        </Button>
      )}
      {view && (stage === "landed" || (hasEnded && view.isUndo && ["held", "cancelled"].includes(stage))) && (
        <Button guarded key="undo" icon={Undo2} onClick={() => undo(thread, view)}>
          Undo…
        </Button>
      )}
      {inChat && stage === "held" && view?.isUndo === false && <LandButton thread={thread} />}
    </>
  );
  const isMoving = !hasEnded && stage !== "waiting" && stage !== "approval";
  const icon = hasLanded ? <GitMerge /> : isMoving ? <Spinner /> : undefined;
  const tone = hasLanded ? "green" : stage === "held" || stage === "approval" ? "amber" : hasEnded ? "grey" : "accent";
  return (
    <Notice tone={tone} icon={icon} action={actions}>
      <strong role="status" aria-label="Landing">
        {headlineOf(landing, view)}
        {stage === "queued" && <PlaceInQueue thread={thread} />}
      </strong>
      {!hasEnded && attempts > 1 && <span class="muted"> · attempt {attempts}</span>}
      {stage === "checking" && <Elapsed since={landing.since} />}
      {stage === "checking" && view?.check && <p class="mono clip muted">{view.check}</p>}
      {reason && (
        <p>
          <Advice text={reason} />
        </p>
      )}
      {url && (
        <p class="clip">
          <OutsideLink url={url}>{url}</OutsideLink>
        </p>
      )}
    </Notice>
  );
}

function ConflictNotice({ withTarget, threadIds }: NonNullable<Thread["conflicts"]>) {
  const named = threadIds.slice(0, mostNamed).flatMap((id) => findThread(id) ?? []);
  return (
    <Notice tone="amber">
      {withTarget && <p>It conflicts with its target branch. Landing it sends that back to the agent.</p>}
      {threadIds.length > 0 && (
        <p>
          It conflicts with{" "}
          {named.map(({ id, title }, index) => (
            <span key={id}>
              {index > 0 && ", "}
              <a class="link underlined" href={threadPath(id)}>
                {title}
              </a>
            </span>
          ))}
          {threadIds.length > named.length &&
            `${named.length > 0 ? " and " : ""}${plural(threadIds.length - named.length, "other thread")}`}
          . The one that lands later goes back to its agent.
        </p>
      )}
    </Notice>
  );
}

export function LandingNotices({ thread, inChat }: Props) {
  return (
    <>
      {thread.conflicts && <ConflictNotice {...thread.conflicts} />}
      {thread.landing && <Progress thread={thread} landing={thread.landing} inChat={inChat} />}
    </>
  );
}
