import { useRef, useState } from "preact/hooks";
import { type Diff, yieldsToForce } from "../changes/diff";
import { FileList } from "../changes/FileList";
import { newId } from "../protocol/commands";
import type { LandingView, LandStrategy } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { call } from "../protocol/socket";
import { isHeld } from "../state/attention";
import { address, threadPath } from "../state/router";
import { stored } from "../state/stored";
import { toast } from "../state/toasts";
import { Dialog, FormDialog } from "../ui/Dialog";
import { Checkbox, Field, optionsOf, Select, TextInput } from "../ui/fields";
import { useQuery } from "../ui/hooks";
import { Fold, Notice, Pending } from "../ui/parts";
import { undoLanding, useLanding } from "./landing";
import { describeConflicts } from "./WorkFacts";

interface Habits {
  strategy: LandStrategy;
  push: boolean;
  keep: boolean;
}

/** By project. */
const habits = stored<Record<string, Habits>>("landing", {});
const usual: Habits = { strategy: "squash", push: false, keep: false };
const strategies = optionsOf<LandStrategy>({
  squash: "One commit",
  rebase: "Its own commits",
  merge: "A merge commit",
});

interface Props {
  thread: Thread;
  onClose: () => void;
}

interface FormProps extends Props {
  /** Nothing else lands. */
  reviewed: Diff;
  mayPush: boolean;
  /** The landing that is held. The next goes to the same branch, with the same check. */
  held?: LandingView;
}

function LandForm({ thread, reviewed, mayPush, held, onClose }: FormProps) {
  const [chosen, setChosen] = useState(habits.value[thread.projectId] ?? usual);
  const [message, setMessage] = useState(thread.title);
  const [into, setInto] = useState(held?.target ?? "");
  const [verify, setVerify] = useState(held?.check ?? "");
  const [pullRequest, setPullRequest] = useState(Boolean(held?.pullRequestUrl));
  const [force, setForce] = useState<boolean>();
  const choose = (change: Partial<Habits>) => setChosen({ ...chosen, ...change });
  const push = mayPush && chosen.push && !pullRequest;
  const land = async () => {
    const { landings } = await call("t3d.thread_land", {
      ...chosen,
      threadIds: [thread.id],
      expectedChange: reviewed.change,
      message: message.trim(),
      into: into.trim() || undefined,
      verify: (!pullRequest && verify.trim()) || undefined,
      push,
      pullRequest,
      force,
      clientRequestId: newId(),
    }).catch((refusal) => {
      setForce(force ?? (yieldsToForce(refusal) ? false : undefined));
      throw refusal;
    });
    habits.value = { ...habits.value, [thread.projectId]: chosen };
    const { status, reason, target } = landings[0] ?? {};
    // A thread's own screens show how it goes on.
    if (!address.value.pathname.startsWith(threadPath(thread.id))) {
      toast(status === "empty" && reason ? reason : `Queued to land on ${target}`);
    }
  };
  const action = pullRequest ? "Land by pull request" : push ? "Land and push" : "Land";
  return (
    <FormDialog title="Land" action={action} onSubmit={land} onClose={onClose}>
      <Field label="Commit message">
        <TextInput autofocus required rows={2} value={message} onChange={setMessage} />
      </Field>
      <p class="small muted">
        These files land once {pullRequest ? "CI and reviews allow" : "they pass the check on top of the target"}:
      </p>
      <FileList files={reviewed.files} />
      {thread.conflicts && (
        <Notice tone="amber">{describeConflicts(thread.conflicts)}. A conflict goes back to the agent.</Notice>
      )}
      <Field label="Lands as">
        <Select value={chosen.strategy} options={strategies} onChange={(strategy) => choose({ strategy })} />
      </Field>
      <div class="row wrap choices">
        {mayPush && <Checkbox label="By pull request" checked={pullRequest} onChange={setPullRequest} />}
        {mayPush && !pullRequest && (
          <Checkbox label="Push the target" checked={push} onChange={(push) => choose({ push })} />
        )}
        <Checkbox label="Keep the worktree" checked={chosen.keep} onChange={(keep) => choose({ keep })} />
        {force !== undefined && <Checkbox label="Force" checked={force} onChange={setForce} />}
      </div>
      <Fold summary="Target and check" startsOpen={Boolean(held)}>
        <Field label="Target branch">
          <TextInput mono placeholder="The one that it started from" value={into} onChange={setInto} />
        </Field>
        {!pullRequest && (
          <Field label="Check">
            <TextInput mono placeholder="The project's, else the thread's" value={verify} onChange={setVerify} />
          </Field>
        )}
      </Fold>
    </FormDialog>
  );
}

export function LandDialog({ thread, reviewed, onClose }: Props & { reviewed?: Diff }) {
  const threadId = thread.id;
  const diff = useQuery("t3d.thread_diff", reviewed ? null : { threadId, statOnly: true });
  const status = useQuery("t3d.vcs_status", { projectId: thread.projectId });
  const landing = useLanding(thread);
  // A reconnect reads it again, and what was shown must stay what lands.
  const first = useRef(reviewed);
  first.current ??= diff.data;
  const held = isHeld(thread) ? landing.view : undefined;
  if (held?.isUndo) {
    const undo = () => undoLanding(threadId);
    return (
      <FormDialog title="Undo the landing?" action="Undo" danger onSubmit={undo} onClose={onClose}>
        <p class="muted">What is held is the commit that reverts this thread's landing. This queues it again.</p>
      </FormDialog>
    );
  }
  if (!first.current || !status.data || (isHeld(thread) && !held)) {
    return (
      <Dialog title="Land" onClose={onClose}>
        <div class="dialog-body">
          <Pending error={diff.error ?? status.error ?? landing.error} />
        </div>
      </Dialog>
    );
  }
  return <LandForm {...{ thread, held, onClose }} reviewed={first.current} mayPush={status.data.hasPrimaryRemote} />;
}
