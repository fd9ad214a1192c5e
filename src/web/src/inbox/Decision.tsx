// Approving or denying a request or a plan, in the inbox and in a thread.

import { useState } from "preact/hooks";
import type { InboxEntry } from "../protocol/operations";
import { asksToLand } from "../state/attention";
import { respond } from "../state/inbox";
import { machineLabel, machineOf } from "../state/machine";
import { changesPath } from "../state/router";
import { findThread } from "../state/shell";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/fields";

type Decidable = Pick<InboxEntry, "id" | "kind"> & Partial<InboxEntry>;

export const isDecision = ({ kind }: InboxEntry) => ["approval", "plan", "guest"].includes(kind);
export const isResult = (entry: InboxEntry) => !isDecision(entry) && entry.kind !== "question";

interface DenyProps {
  entries: Decidable[];
  onDeny: (reason: string) => unknown;
  onClose: () => void;
}

export function DenyDialog({ entries, onDeny, onClose }: DenyProps) {
  const [reason, setReason] = useState("");
  const isPlan = entries.every((entry) => entry.kind === "plan");
  const noun = isPlan ? "plan" : "request";
  return (
    <FormDialog
      title={entries.length > 1 ? `Deny ${entries.length} ${noun}s` : `Deny this ${noun}`}
      action={isPlan && reason.trim() ? "Ask for a new plan" : "Deny"}
      onSubmit={() => onDeny(reason)}
      onClose={onClose}
    >
      <Field
        label="Reason"
        hint={isPlan ? "With a reason, the agent revises the plan." : "Optional. The agent reads it."}
      >
        <TextInput autofocus value={reason} onChange={setReason} placeholder="What should it do instead?" />
      </Field>
    </FormDialog>
  );
}

export function Decision({ entry }: { entry: Decidable }) {
  const [denying, setDenying] = useState(false);
  const isPlan = entry.kind === "plan";
  const threadId = entry.threadId ?? "";
  const isToLand = asksToLand(findThread(threadId), entry.id);
  const approve = (forSession: boolean) => () => respond(entry.id, { action: "approve", forSession });
  if (machineOf(threadId)) {
    return <p class="muted">Only a person on {machineLabel()} can approve this, in Needs you there.</p>;
  }
  return (
    <div class="row wrap">
      <Button guarded kind="primary" onClick={approve(false)}>
        {isPlan ? "Approve and build" : "Approve"}
      </Button>
      {!isPlan && !isToLand && !entry.scheduledTaskId && (
        <Button guarded onClick={approve(true)}>
          Approve for session
        </Button>
      )}
      <Button guarded onClick={() => setDenying(true)}>
        {isPlan ? "Revise or deny…" : "Deny…"}
      </Button>
      {isToLand && (
        <a class="button" href={changesPath(threadId)}>
          Review changes
        </a>
      )}
      {denying && (
        <DenyDialog
          entries={[entry]}
          onDeny={(reason) => respond(entry.id, { action: "deny", reason })}
          onClose={() => setDenying(false)}
        />
      )}
    </div>
  );
}
