// Another agent's review of a change.

import { useState } from "preact/hooks";
import { newId } from "../protocol/commands";
import type { Finding, ReviewView } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { call } from "../protocol/socket";
import { obstacleOf, providers } from "../state/providers";
import { threadPath } from "../state/router";
import { FormDialog } from "../ui/Dialog";
import { Checkbox, Field, Select, TextInput } from "../ui/fields";
import { plural, words } from "../ui/format";
import { Badge, Spinner } from "../ui/parts";
import { keyOf } from "./remarks";

export const FindingText = ({ severity, text }: Finding) => (
  <>
    <Badge tone={severity === "blocking" ? "red" : "grey"}>{words(severity)}</Badge> <span class="plain">{text}</span>
  </>
);

export function ReviewCard({ review, change }: { review: ReviewView; change?: string }) {
  const { status, findings, needsPerson } = review;
  const found = findings.length > 0 ? plural(findings.length, "finding") : "no findings";
  const headlines = {
    running: needsPerson ? "The reviewer needs you" : "Being reviewed",
    passed: `Reviewed: ${found}`,
    blocked: `Reviewed: ${found}`,
    failed: "The review failed",
  };
  return (
    <section class="card padded stack" aria-label="Review">
      <p class="row wrap">
        {status === "running" && <Spinner />}
        <strong>{headlines[status]}</strong>
        {change && review.change !== change && <Badge tone="amber">Of an earlier change</Badge>}
        <span class="grow" />
        <a class="link small" href={threadPath(review.reviewerId)}>
          Open the reviewer
        </a>
      </p>
      {(review.problem ?? review.summary) && <p class="plain muted">{review.problem ?? review.summary}</p>}
      {findings.length > 0 && (
        <ul class="stack small">
          {findings.map((finding, index) => (
            <li key={index}>
              <p class="mono muted plain">{keyOf(finding)}</p>
              <FindingText {...finding} />
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

export function ReviewDialog({ thread, onClose }: { thread: Thread; onClose: () => void }) {
  const own = thread.modelSelection.instanceId;
  const [instanceId, setInstanceId] = useState(own);
  const [focus, setFocus] = useState("");
  const [sendBack, setSendBack] = useState(false);
  const options = providers.value
    .filter((provider) => !obstacleOf(provider))
    .map((provider) => ({ value: provider.instanceId, label: provider.displayName }));
  const start = () =>
    call("t3d.thread_review", {
      threadId: thread.id,
      modelSelection: instanceId === own ? undefined : { instanceId },
      focus: focus.trim() || undefined,
      sendBack,
      clientRequestId: newId(),
    });
  return (
    <FormDialog title="Review by an agent" action="Start the review" onSubmit={start} onClose={onClose}>
      <p class="muted">A read-only agent with a fresh context gets the task and the change.</p>
      <Field label="Reviewer">
        <Select value={instanceId} options={options} onChange={setInstanceId} />
      </Field>
      <Field label="Focus" hint="Optional. What to look at above all.">
        <TextInput autofocus rows={2} value={focus} onChange={setFocus} />
      </Field>
      <Checkbox label="Send the findings to the thread's agent" checked={sendBack} onChange={setSendBack} />
    </FormDialog>
  );
}
