import { MessageSquare, Trash } from "lucide-preact";
import { useContext, useRef, useState } from "preact/hooks";
import { newId } from "../protocol/commands";
import type { LineComment } from "../protocol/operations";
import { call } from "../protocol/socket";
import { toast } from "../state/toasts";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/fields";
import { plural } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Notice } from "../ui/parts";
import { FindingText } from "./Review";
import { keyOf, type Remarks, RemarksContext, type Spot } from "./remarks";

function Comment({ comment, remarks, named }: { comment: LineComment; remarks: Remarks; named?: boolean }) {
  const { threadId, reload } = remarks;
  const remove = () =>
    call("t3d.thread_comment_remove", { threadId, commentIds: [comment.id], clientRequestId: newId() }).finally(reload);
  return (
    <div class="row remark">
      <div class="grow">
        {named && <p class="mono muted">{keyOf(comment)}</p>}
        <p class="plain">{comment.text}</p>
      </div>
      <Button guarded icon={Trash} label="Remove the comment" onClick={remove} />
    </div>
  );
}

function CommentForm({ spot, remarks }: { spot: Spot; remarks: Remarks }) {
  const { threadId, drafts } = remarks;
  const [text, setText] = useState(drafts.get(keyOf(spot)) ?? "");
  const [error, setError] = useState("");
  const [busy, run] = useAction(setError);
  const form = useRef<HTMLFormElement>(null);
  // The keys go on from the line.
  const close = () => {
    const lines = form.current?.closest(".diff")?.querySelectorAll<HTMLElement>(".on-line") ?? [];
    if (form.current?.contains(document.activeElement)) {
      [...lines].find((line) => line.dataset.spot === keyOf(spot))?.focus({ preventScroll: true });
    }
    remarks.close(spot);
  };
  const add = (event: Event) => {
    event.preventDefault();
    run(async () => {
      await call("t3d.thread_comment", { threadId, ...spot, text: text.trim(), clientRequestId: newId() });
      remarks.reload();
      close();
    });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && text.trim()) {
      add(event);
    } else if (event.key === "Escape" && !text) {
      close();
    }
  };
  const edit = (typed: string) => (setText(typed), drafts.set(keyOf(spot), typed));
  return (
    <form ref={form} class="stack remark" onSubmit={add} onKeyDown={onKeyDown}>
      <TextInput autofocus={!text} rows={2} label={`Comment on ${keyOf(spot)}`} value={text} onChange={edit} />
      {error && <Notice tone="red">{error}</Notice>}
      <div class="row">
        <Button submits kind="primary" disabled={busy || !text.trim()}>
          Add comment
        </Button>
        <Button guarded onClick={close}>
          Discard
        </Button>
      </div>
    </form>
  );
}

/** What comes under one line of a diff. */
export function RemarksAt({ spot }: { spot: Spot }) {
  const remarks = useContext(RemarksContext);
  const isHere = (each: Spot) => keyOf(each) === keyOf(spot);
  return !remarks ? null : (
    <section class="remarks">
      {remarks.findings.filter(isHere).map((finding, index) => (
        <p key={index} class="remark">
          <FindingText {...finding} />
        </p>
      ))}
      {remarks.comments.filter(isHere).map((comment) => (
        <Comment key={comment.id} comment={comment} remarks={remarks} />
      ))}
      {remarks.drafts.has(keyOf(spot)) && <CommentForm spot={spot} remarks={remarks} />}
    </section>
  );
}

function SendDialog({ remarks, onClose }: { remarks: Remarks; onClose: () => void }) {
  const { threadId, comments, drafts } = remarks;
  const [message, setMessage] = useState("");
  const unfinished = [...drafts].filter(([, text]) => text.trim()).map(([key]) => key);
  const send = async () => {
    const { delivery } = await call("t3d.thread_comment_send", {
      threadId,
      message: message.trim() || undefined,
      clientRequestId: newId(),
    }).finally(remarks.reload);
    toast(delivery === "queued" ? "The comments are queued" : "The comments are sent");
  };
  return (
    <FormDialog
      title={`Send ${plural(comments.length, "comment")}`}
      action="Send"
      unsaved={message !== ""}
      onSubmit={send}
      onClose={onClose}
    >
      <Field label="Message" hint="Optional. The agent gets one message, with each comment and its code.">
        <TextInput autofocus rows={2} value={message} onChange={setMessage} />
      </Field>
      {unfinished.length > 0 && <Notice tone="amber">Not added, so left out: {unfinished.join(", ")}.</Notice>}
      {comments.map((comment) => (
        <Comment key={comment.id} named comment={comment} remarks={remarks} />
      ))}
    </FormDialog>
  );
}

export function UnsentComments({ remarks }: { remarks: Remarks }) {
  const [sending, setSending] = useState(false);
  const count = remarks.comments.length;
  const send = <Button onClick={() => setSending(true)}>Send to the agent…</Button>;
  return (
    <>
      {count > 0 && (
        <Notice tone="accent" icon={<MessageSquare />} action={send}>
          {plural(count, "comment")} not sent yet
        </Notice>
      )}
      {sending && <SendDialog remarks={remarks} onClose={() => setSending(false)} />}
    </>
  );
}
