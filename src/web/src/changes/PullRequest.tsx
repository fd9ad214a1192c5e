import { GitPullRequest } from "lucide-preact";
import { useState } from "preact/hooks";
import type { PullRequestView } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { call } from "../protocol/socket";
import { toast } from "../state/toasts";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, Field, TextInput } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { Notice, OutsideLink } from "../ui/parts";
import { type Diff, yieldsToForce } from "./diff";
import { FileList } from "./FileList";

export function usePullRequests(thread: Thread) {
  const asked = thread.linkedPullRequests ? { threadId: thread.id } : null;
  const version = JSON.stringify(thread.linkedPullRequests);
  const { data } = useQuery("t3d.list_thread_pull_requests", asked, { version, everyMs: 15_000 });
  return data?.pullRequests ?? [];
}

export const PullRequestNotice = ({ url, number, title, isDraft, checksState }: PullRequestView) => (
  <Notice icon={<GitPullRequest />}>
    <OutsideLink url={url}>
      {isDraft ? "Draft pull" : "Pull"} request #{number}
    </OutsideLink>
    {title && ` ${title}`}
    {checksState && checksState !== "none" && <span class="muted"> · checks {checksState}</span>}
  </Notice>
);

interface Props {
  thread: Thread;
  /** As it was when the dialog opened. Nothing else is pushed. */
  reviewed: Diff;
  /** Its branch has one, which gets the new commit. */
  isOpen: boolean;
  onClose: () => void;
}

export function PullRequestDialog({ thread, reviewed, isOpen, onClose }: Props) {
  const [title, setTitle] = useState(thread.title);
  const [body, setBody] = useState("");
  const [draft, setDraft] = useState(false);
  const [force, setForce] = useState<boolean>();
  const create = async () => {
    const { created, number, warnings } = await call("t3d.pull_request_create", {
      threadId: thread.id,
      expectedChange: reviewed.change,
      force,
      ...(!isOpen && { title: title.trim(), body: body.trim() || undefined, draft }),
    }).catch((refusal) => {
      setForce(force ?? (yieldsToForce(refusal) ? false : undefined));
      throw refusal;
    });
    toast(`${created ? "Opened" : "Updated"} pull request #${number}`);
    warnings?.forEach((warning) => toast(warning, { isError: true }));
  };
  const words = isOpen
    ? { title: "Update the pull request", action: "Commit and push" }
    : { title: "Open a pull request", action: "Push and open" };
  return (
    <FormDialog {...words} onSubmit={create} onClose={onClose}>
      {!isOpen && (
        <>
          <Field label="Title">
            <TextInput autofocus required value={title} onChange={setTitle} />
          </Field>
          <Field label="Description" hint="By default, the agent's last reply and how its check went.">
            <TextInput rows={3} value={body} onChange={setBody} />
          </Field>
        </>
      )}
      <p class="small muted">This commits and pushes the thread's change in these files:</p>
      <FileList files={reviewed.files} />
      {!isOpen && <Checkbox label="Draft" checked={draft} onChange={setDraft} />}
      {force !== undefined && <Checkbox label="Force" checked={force} onChange={setForce} />}
    </FormDialog>
  );
}
