import { FileDiff, History, Redo2, ScanSearch, Undo2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { LandingNotices } from "../landing/LandingNotices";
import type { TurnView } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { UnsentComments } from "../review/Comments";
import { RemarksContext, useRemarks } from "../review/remarks";
import { ReviewCard, ReviewDialog } from "../review/Review";
import { isBusy, isLanding } from "../state/attention";
import type { Conversation } from "../state/conversation";
import { machineLabel, machineOf } from "../state/machine";
import { address, changesPath, navigate } from "../state/router";
import { Button } from "../ui/Button";
import { Checkbox, Picker } from "../ui/fields";
import { plural } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Empty, LineCounts, Notice, Pending } from "../ui/parts";
import { CommitBar } from "./CommitBar";
import { asListing } from "./diff";
import { Notices } from "./Files";
import { PullRequestNotice, usePullRequests } from "./PullRequest";
import { Reader } from "./Reader";
import { useReading } from "./reading";
import { type Revert, RevertDialog } from "./RevertDialog";
import { useStatus } from "./useStatus";

const optionOf = ({ turn, text }: TurnView) => ({ value: `${turn}`, label: `Turn ${turn}${text && `: ${text}`}` });

export function Changes({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const [ignoreWhitespace, setIgnoreWhitespace] = useState(false);
  const [reverting, setReverting] = useState<Revert>();
  const [reviewing, setReviewing] = useState(false);
  const threadId = thread.id;
  const path = changesPath(threadId);
  const runs = [...conversation.runs.value.values()].sort((a, b) => a.ordinal - b.ordinal);
  const checkpoints = [...conversation.checkpoints.value.values()];
  const canUndo = runs.findLast((run) => run.status !== "cancelled")?.status === "rolled_back";
  const version = `${checkpoints.map((each) => each.id + each.status).join()} ${canUndo} ${thread.landing?.stage}`;
  // The conversation has only the latest runs.
  const listed = useQuery("t3d.thread_turn_list", { threadId }, { version });
  const turns = listed.data?.turns ?? [];
  const turnAt = turns.findIndex((each) => String(each.turn) === address.value.searchParams.get("turn"));
  const turn = turns[turnAt]?.turn;
  const hasChange = turns.length > 0 || thread.worktreePath !== null || (isBusy(thread) && checkpoints.length > 0);
  // A running turn or a person may change files at any time. The list is read again only if they did.
  const current = useQuery("t3d.thread_diff", hasChange ? { threadId, statOnly: true } : null, {
    version,
    everyMs: 5000,
  });
  const query = { threadId, turn, ignoreWhitespace };
  const listing = listed.data && (turn || current.data) ? { ...query, ...asListing } : null;
  const { data, error } = useQuery("t3d.thread_diff", listing, { version: turn ? version : current.data?.change });
  const reading = useReading(data, query);

  // While the list is read again, the screen has an older change than the daemon.
  const onScreen = turn || data?.change === current.data?.change ? current.data : undefined;
  const status = useStatus(thread, `${current.data?.change} ${thread.landing?.stage}`);
  const isCleanedUp = Boolean(thread.landing && status.failure);
  const remarks = useRemarks(thread, data?.change);
  const linked = usePullRequests(thread);
  const pullRequests = linked.filter(({ state }) => state !== "merged" && state !== "closed");
  const isHere = !machineOf(threadId);
  const isOpen = isHere && !isCleanedUp && !thread.archivedAt;

  const nothing = turn ? "This turn changed no files" : "The thread has changed no file";
  const none = (text: string) => <Empty icon={FileDiff} title="No changes" text={text} />;
  const actions = (
    <>
      <Button
        icon={ScanSearch}
        disabled={!current.data?.files.length || !isOpen || isBusy(thread) || remarks.review?.status === "running"}
        onClick={() => setReviewing(true)}
      >
        Review…
      </Button>
      <Button
        icon={Undo2}
        disabled={turns.length === 0 || isBusy(thread) || isLanding(thread) || isCleanedUp}
        onClick={() => setReverting({ threadId, toTurn: turns[turnAt - 1]?.turn ?? 0 })}
      >
        Revert…
      </Button>
    </>
  );
  return (
    <>
      <div class="toolbar">
        <Picker
          label="Turn"
          icon={History}
          value={String(turn ?? "")}
          options={[
            { value: "", label: "All turns" },
            ...turns.map(optionOf),
          ]}
          onChange={(value) => navigate(value ? `${path}?turn=${value}` : path, { replace: true })}
        />
        <span class="grow small muted">
          {data && (
            <>
              {plural(data.files.length, "file")} <LineCounts {...data} />
            </>
          )}
        </span>
        <Checkbox label="Hide whitespace" checked={ignoreWhitespace} onChange={setIgnoreWhitespace} />
        {isHere && actions}
      </div>
      <RemarksContext.Provider value={isOpen && !turn ? remarks : undefined}>
        <Reader reading={reading}>
          {canUndo && isHere && (
            <Notice
              action={
                <Button icon={Redo2} onClick={() => setReverting({ threadId, undo: true })}>
                  Undo revert…
                </Button>
              }
            >
              The thread was reverted. You can undo that until the next turn runs.
            </Notice>
          )}
          {remarks.review && <ReviewCard review={remarks.review} change={current.data?.change} />}
          {data && <Notices diff={data} />}
          {!conversation.loaded.value || !listed.data ? (
            <Pending error={listed.error} />
          ) : !hasChange ? (
            none("What the thread changes in a git repository shows here.")
          ) : !data ? (
            <Pending error={error ?? current.error} />
          ) : (
            data.files.length === 0 &&
            none(ignoreWhitespace ? "Whitespace is hidden, and nothing else has changed." : `${nothing}.`)
          )}
        </Reader>
      </RemarksContext.Provider>
      <div class="changes-dock">
        <UnsentComments remarks={remarks} />
        {!isLanding(thread) && pullRequests.slice(0, 2).map((each) => <PullRequestNotice key={each.url} {...each} />)}
        <LandingNotices thread={thread} />
        {isCleanedUp && thread.state === "landed" && (
          <p class="small muted">Its worktree is removed. A new message starts from the target's tip.</p>
        )}
      </div>
      {isHere ? (
        <CommitBar
          thread={thread}
          change={current.data}
          onScreen={onScreen}
          status={status.data}
          reload={status.reload}
          pullRequests={linked}
        />
      ) : (
        <p class="toolbar commit-bar small muted">Comment, revert, commit and land in the app on {machineLabel()}.</p>
      )}
      {reviewing && <ReviewDialog thread={thread} onClose={() => setReviewing(false)} />}
      {reverting && (
        <RevertDialog
          request={reverting}
          onDone={() => navigate(path, { replace: true })}
          onClose={() => setReverting(undefined)}
        />
      )}
    </>
  );
}
