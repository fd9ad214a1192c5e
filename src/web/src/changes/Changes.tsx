import { FileDiff, History, Redo2, ScanSearch, Undo2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { LandingNotices } from "../landing/LandingNotices";
import type { Thread } from "../protocol/records";
import { UnsentComments } from "../review/Comments";
import { RemarksContext, useRemarks } from "../review/remarks";
import { ReviewCard, ReviewDialog } from "../review/Review";
import { isBusy, isLanding } from "../state/attention";
import type { Conversation } from "../state/conversation";
import { address, changesPath, navigate } from "../state/router";
import { toast } from "../state/toasts";
import { Button } from "../ui/Button";
import { Checkbox, Picker } from "../ui/fields";
import { plural } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Empty, LineCounts, Loading, Notice, Pending } from "../ui/parts";
import { CommitBar } from "./CommitBar";
import { yieldsToForce } from "./diff";
import { Files, Notices } from "./Files";
import { PullRequestNotice, useOpenPullRequests } from "./PullRequest";
import { type Revert, revert, RevertDialog } from "./RevertDialog";

export function Changes({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const [ignoreWhitespace, setIgnoreWhitespace] = useState(false);
  const [reverting, setReverting] = useState<Revert>();
  const [reviewing, setReviewing] = useState(false);
  const threadId = thread.id;
  const path = changesPath(threadId);
  const runs = [...conversation.runs.value.values()].sort((a, b) => a.ordinal - b.ordinal);
  const checkpoints = [...conversation.checkpoints.value.values()];
  const kept = checkpoints.flatMap((each) => (each.status === "ready" ? (each.appRunOrdinal ?? []) : []));
  // The snapshot has only the latest runs. The earlier ones are known by their numbers.
  const earlier = Array.from({ length: (runs[0]?.ordinal ?? 1) - 1 }, (_, index) => index + 1);
  const turns = [...earlier, ...kept.sort((a, b) => a - b)];
  const turn = turns.find((each) => String(each) === address.value.searchParams.get("turn"));
  const canUndo = runs.findLast((run) => run.status !== "cancelled")?.status === "rolled_back";
  const version = `${kept.join()} ${canUndo} ${thread.landing?.stage}`;
  const hasChange = turns.length > 0 || thread.worktreePath !== null || (isBusy(thread) && checkpoints.length > 0);
  // A running turn or a person may change files at any time. The patch is read again only if they did.
  const current = useQuery("t3d.thread_diff", hasChange ? { threadId, statOnly: true } : null, {
    version,
    everyMs: 5000,
  });
  const query = { threadId, turn, ignoreWhitespace };
  const { data, error } = useQuery("t3d.thread_diff", turn || current.data ? query : null, {
    version: turn ? version : current.data?.change,
  });

  // While the patch is read again, the screen has an older change than the daemon.
  const onScreen = turn || data?.change === current.data?.change ? current.data : undefined;
  const status = useQuery(
    "t3d.vcs_status",
    { threadId },
    { version: `${current.data?.change} ${thread.landing?.stage}`, everyMs: 10_000 },
  );
  const isCleanedUp = Boolean(thread.landing && status.failure);
  const remarks = useRemarks(thread, data?.change);
  const pullRequests = useOpenPullRequests(thread);
  const isOpen = !isCleanedUp && !thread.archivedAt;

  const undo = async () => {
    try {
      await revert({ threadId, undo: true });
      toast("The revert is undone");
    } catch (refusal) {
      if (!yieldsToForce(refusal)) {
        throw refusal;
      }
      setReverting({ threadId, undo: true });
    }
  };
  const labelOf = (ordinal: number) => {
    const run = runs.find((each) => each.ordinal === ordinal);
    const text = conversation.messages.value
      .get(run?.userMessageId ?? "")
      ?.text.trim()
      .split("\n")[0];
    return `Turn ${ordinal}${text ? `: ${text.slice(0, 50)}` : ""}`;
  };

  const none = (text: string) => <Empty icon={FileDiff} title="No changes" text={text} />;
  return (
    <>
      <div class="toolbar">
        <Picker
          label="Turn"
          icon={History}
          value={String(turn ?? "")}
          options={[
            { value: "", label: "All turns" },
            ...turns.map((each) => ({ value: `${each}`, label: labelOf(each) })),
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
          onClick={() => setReverting({ threadId, toTurn: turns.findLast((each) => each < (turn ?? 0)) ?? 0 })}
        >
          Revert…
        </Button>
      </div>
      <div class="scroller" tabIndex={0} role="region" aria-label="Changes">
        <div class="changes stack">
          {canUndo && (
            <Notice
              action={
                <Button guarded icon={Redo2} onClick={undo}>
                  Undo revert
                </Button>
              }
            >
              The thread was reverted. You can undo that until the next turn runs.
            </Notice>
          )}
          {remarks.review && <ReviewCard review={remarks.review} change={current.data?.change} />}
          {data && <Notices diff={data} />}
          {!conversation.loaded.value ? (
            <Loading />
          ) : !hasChange ? (
            none("What the thread changes in a git repository shows here.")
          ) : !data ? (
            <Pending error={error ?? current.error} />
          ) : data.files.length === 0 ? (
            none(turn ? "This turn changed no files." : "The thread has changed no file.")
          ) : (
            <RemarksContext.Provider value={isOpen && !turn ? remarks : undefined}>
              <Files key={turn} diff={data} query={query} />
            </RemarksContext.Provider>
          )}
        </div>
      </div>
      <div class="changes-dock">
        <UnsentComments remarks={remarks} />
        {!isLanding(thread) && pullRequests.slice(0, 2).map((each) => <PullRequestNotice key={each.url} {...each} />)}
        <LandingNotices thread={thread} />
        {isCleanedUp && thread.state === "landed" && (
          <p class="small muted">Its worktree is removed. A new message starts from the target's tip.</p>
        )}
      </div>
      <CommitBar
        thread={thread}
        change={current.data}
        onScreen={onScreen}
        status={status.data}
        reload={status.reload}
        pullRequests={pullRequests}
      />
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
