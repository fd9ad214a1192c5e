import { GitBranch, GitCommitHorizontal, GitPullRequest, Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { LandButton } from "../landing/LandButton";
import type { FileStat, PullRequestView } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { call, type ResultOf } from "../protocol/socket";
import { isBusy, isLanding } from "../state/attention";
import { isNarrow } from "../state/device";
import { messageOf, toast } from "../state/toasts";
import { Button } from "../ui/Button";
import { ask, FormDialog } from "../ui/Dialog";
import { Checkbox, Field, TextInput } from "../ui/fields";
import { plural } from "../ui/format";
import { type Diff, yieldsToForce } from "./diff";
import { FileList } from "./FileList";
import { PullRequestDialog } from "./PullRequest";

interface CommitProps {
  thread: Thread;
  /** As it was when the dialog opened. Nothing else is committed. */
  reviewed: { change?: string; files: FileStat[] };
  mayPush: boolean;
  onClose: () => void;
}

function CommitDialog({ thread, reviewed, mayPush, onClose }: CommitProps) {
  const [message, setMessage] = useState(thread.title);
  const [push, setPush] = useState(false);
  const [force, setForce] = useState<boolean>();
  const commit = async () => {
    const made = await call("t3d.thread_commit", {
      threadId: thread.id,
      message: message.trim(),
      expectedChange: reviewed.change,
      push,
      force,
    }).catch((refusal) => {
      setForce(force ?? (yieldsToForce(refusal) ? false : undefined));
      throw refusal;
    });
    const done = made.commit ? `Committed ${made.commit.slice(0, 7)}` : "Nothing to commit";
    toast(made.pushed ? `${done}, pushed to ${made.pushed.remote}/${made.pushed.branch}` : done);
  };
  return (
    <FormDialog title="Commit" action={push ? "Commit and push" : "Commit"} onSubmit={commit} onClose={onClose}>
      <Field label="Commit message">
        <TextInput autofocus required rows={3} value={message} onChange={setMessage} />
      </Field>
      <p class="small muted">This commits the thread's change in these files:</p>
      <FileList files={reviewed.files} />
      {mayPush && <Checkbox label="Push afterwards" checked={push} onChange={setPush} />}
      {force !== undefined && <Checkbox label="Force" checked={force} onChange={setForce} />}
    </FormDialog>
  );
}

/** A submodule stands for all files in it. */
function uncommittedOf(files: FileStat[], status: ResultOf<"t3d.vcs_status">) {
  const changed = new Set(status.workingTree.files.map(({ path }) => path));
  const withFolders = (path: string) => path.split("/").map((_, at, parts) => parts.slice(0, at + 1).join("/"));
  return files.filter(({ path }) => withFolders(path).some((each) => changed.has(each)));
}

/** Where the thread's work is, once all of it is committed. */
function whereCommitsAre(thread: Thread, status: ResultOf<"t3d.vcs_status">, isMerged: boolean) {
  if (thread.state === "landed") {
    return " and landed";
  }
  if (status.aheadCount > 0 || !status.hasPrimaryRemote) {
    return "";
  }
  return isMerged ? " and merged" : status.hasUpstream ? " and pushed" : ", not pushed";
}

interface BarProps {
  thread: Thread;
  change?: Diff;
  /** The change, once its patch is the one that is shown. */
  onScreen?: Diff;
  status?: ResultOf<"t3d.vcs_status">;
  reload: () => void;
  pullRequests: PullRequestView[];
}

export function CommitBar({ thread, change, onScreen, status, reload, pullRequests }: BarProps) {
  const [publishing, setPublishing] = useState<Diff>();
  const [reviewed, setReviewed] = useState<CommitProps["reviewed"]>();
  const threadId = thread.id;
  const isReady = Boolean(onScreen?.files.length) && !isBusy(thread) && !isLanding(thread);
  const land = thread.worktreePath !== null && <LandButton thread={thread} change={onScreen} disabled={!isReady} />;
  if (!status?.isRepo) {
    return null;
  }
  const files = uncommittedOf(change?.files ?? [], status);
  const states = pullRequests.filter(({ headBranch }) => headBranch === status.refName).map(({ state }) => state);
  const hasPullRequest = states.some((state) => state !== "merged" && state !== "closed");
  const committed = `All committed${whereCommitsAre(thread, status, !hasPullRequest && states.includes("merged"))}`;
  const unpushable = change ? files.length : status.workingTree.files.length;
  const leftBehind = unpushable > 0 ? plural(unpushable, "uncommitted file") : "";
  const pushWith = async (force: boolean) => {
    const { remote, branch } = await call("t3d.thread_push", { threadId, force });
    toast(`Pushed to ${remote}/${branch}${leftBehind && `, without ${leftBehind}`}`);
    reload();
  };
  const push = async () => {
    const text = `${leftBehind} will stay behind. To push all of the work, commit it first.`;
    if (leftBehind && !(await ask({ title: "Push only what is committed?", text, action: "Push the commits" }))) {
      return;
    }
    await pushWith(false).catch(async (refusal) => {
      if (!yieldsToForce(refusal)) {
        throw refusal;
      }
      if (await ask({ title: "Push anyway?", text: messageOf(refusal), action: "Push anyway", danger: true })) {
        await pushWith(true);
      }
    });
  };
  return (
    <div class="toolbar commit-bar">
      <span class="row grow">
        <GitBranch class="muted" />
        <span class="clip">{status.refName ?? "No branch"}</span>
        <span class="small muted nowrap">
          {files.length > 0 ? `${files.length} uncommitted` : change && committed}
          {status.aheadCount > 0 && `, ${plural(status.aheadCount, "commit")} to push`}
        </span>
      </span>
      {status.hasPrimaryRemote && (
        <Button guarded icon={Upload} disabled={status.hasUpstream && status.aheadCount === 0} onClick={push}>
          Push
        </Button>
      )}
      <Button
        kind={land ? undefined : "primary"}
        icon={GitCommitHorizontal}
        disabled={!change || status.workingTree.files.length === 0 || isBusy(thread) || isLanding(thread)}
        onClick={() => setReviewed({ change: change?.change, files })}
      >
        Commit…
      </Button>
      {status.hasPrimaryRemote && status.refName && !status.isDefaultRef && (
        <Button guarded icon={GitPullRequest} disabled={!isReady} onClick={() => setPublishing(onScreen)}>
          {isNarrow.value ? "Pull" : hasPullRequest ? "Update pull" : "Open pull"} request…
        </Button>
      )}
      {land}
      {publishing && (
        <PullRequestDialog
          thread={thread}
          reviewed={publishing}
          isOpen={hasPullRequest}
          onClose={() => (setPublishing(undefined), reload())}
        />
      )}
      {reviewed && (
        <CommitDialog
          thread={thread}
          reviewed={reviewed}
          mayPush={status.hasPrimaryRemote}
          onClose={() => (setReviewed(undefined), reload())}
        />
      )}
    </div>
  );
}
