import { GitBranch, GitCommitHorizontal, Upload } from "lucide-preact";
import { useState } from "preact/hooks";
import { call } from "../protocol/socket";
import type { Thread } from "../protocol/types";
import { isBusy } from "../state/attention";
import { toast } from "../state/toasts";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, Field, TextInput } from "../ui/fields";
import { plural } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { LineCounts } from "../ui/parts";

interface Status {
  isRepo: boolean;
  hasPrimaryRemote: boolean;
  hasUpstream: boolean;
  refName: string | null;
  aheadCount: number;
  workingTree: { files: { path: string; insertions: number; deletions: number }[] };
}
interface Pushed {
  remote: string;
  branch: string;
}

const mostListed = 100;

function CommitDialog({ thread, status, onClose }: { thread: Thread; status: Status; onClose: () => void }) {
  const [message, setMessage] = useState(thread.title);
  const [push, setPush] = useState(false);
  const { files } = status.workingTree;
  const commit = async () => {
    const made = await call<{ commit: string | null; pushed: Pushed | null }>("t3d.thread_commit", {
      threadId: thread.id,
      message: message.trim(),
      push,
    });
    const done = made.commit ? `Committed ${made.commit.slice(0, 7)}` : "Nothing to commit";
    toast(made.pushed ? `${done}, pushed to ${made.pushed.remote}/${made.pushed.branch}` : done);
  };
  return (
    <FormDialog title="Commit" action={push ? "Commit and push" : "Commit"} onSubmit={commit} onClose={onClose}>
      <Field label="Commit message">
        <TextInput autofocus required rows={3} value={message} onChange={setMessage} />
      </Field>
      <p class="small muted">This commits every change in the checkout, the agent's and yours:</p>
      <ul class="small">
        {files.slice(0, mostListed).map(({ path, insertions, deletions }) => (
          <li key={path} class="row">
            <span class="clip grow mono">{path}</span>
            <LineCounts additions={insertions} deletions={deletions} />
          </li>
        ))}
        {files.length > mostListed && <li class="muted">and {files.length - mostListed} more</li>}
      </ul>
      {status.hasPrimaryRemote && <Checkbox label="Push afterwards" checked={push} onChange={setPush} />}
    </FormDialog>
  );
}

export function CommitBar({ thread, version }: { thread: Thread; version: string }) {
  const [committing, setCommitting] = useState(false);
  const threadId = thread.id;
  const { data: status, reload } = useQuery<Status>("t3d.vcs_status", { threadId }, { version, everyMs: 10_000 });
  if (!status?.isRepo) {
    return null;
  }
  const changed = status.workingTree.files.length;
  const push = async () => {
    const { remote, branch } = await call<Pushed>("t3d.thread_push", { threadId });
    toast(`Pushed to ${remote}/${branch}`);
    reload();
  };
  return (
    <div class="toolbar commit-bar">
      <span class="row grow">
        <GitBranch class="muted" />
        <span class="clip">{status.refName ?? "No branch"}</span>
        <span class="small muted nowrap">
          {changed > 0 ? `${changed} uncommitted` : "All committed"}
          {status.aheadCount > 0 && `, ${plural(status.aheadCount, "commit")} to push`}
        </span>
      </span>
      {status.hasPrimaryRemote && (
        <Button icon={Upload} disabled={status.hasUpstream && status.aheadCount === 0} onClick={push}>
          Push
        </Button>
      )}
      <Button
        kind="primary"
        icon={GitCommitHorizontal}
        disabled={changed === 0 || isBusy(thread)}
        onClick={() => (reload(), setCommitting(true))}
      >
        Commit…
      </Button>
      {committing && <CommitDialog thread={thread} status={status} onClose={() => (setCommitting(false), reload())} />}
    </div>
  );
}
