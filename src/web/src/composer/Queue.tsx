import { ArrowDown, ArrowUp, CornerDownRight, Pencil, Play, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { dispatch } from "../protocol/commands";
import type { Run, Thread } from "../protocol/records";
import type { Conversation } from "../state/conversation";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/fields";
import { type Action, MenuButton } from "../ui/Menu";

export function Queue({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const [edit, setEdit] = useState<{ runId: string; text: string }>();
  const queue = conversation.queue.value;
  const held = queue.filter((run) => run.queueHeld).length;
  const command = (type: string, fields?: Record<string, unknown>) => () => dispatch(type, thread.id, fields);
  const textOf = (run: Run) => conversation.messages.value.get(run.userMessageId)?.text ?? "";

  const actionsFor = ({ id: runId }: Run, index: number): Action[] => {
    const moveBefore = (other?: Run) => command("queued-run.reorder", { runId, beforeRunId: other?.id ?? null });
    const steer = command("queued-message.promote-to-steer", { queuedRunId: runId, targetRunId: thread.activeRunId });
    return [
      thread.activeRunId
        ? { label: "Steer with it now", icon: CornerDownRight, run: steer }
        : { label: "Send now", icon: Play, run: command("queued-run.start", { runId }) },
      ...(index > 0 ? [{ label: "Move up", icon: ArrowUp, run: moveBefore(queue[index - 1]) }] : []),
      ...(queue[index + 1] ? [{ label: "Move down", icon: ArrowDown, run: moveBefore(queue[index + 2]) }] : []),
    ];
  };

  return (
    <>
      {queue.length > 0 && (
        <section class="card queue" aria-label="Queue">
          <div class="row">
            <span class="grow small muted">
              {queue.length} queued{held > 0 && (held < queue.length ? `, ${held} on hold` : ", on hold")}
            </span>
            {held > 0 && (
              <Button guarded kind="quiet" icon={Play} onClick={command("queue.resume")}>
                Resume queue
              </Button>
            )}
          </div>
          <ol>
            {queue.map((run, index) => (
              <li key={run.id}>
                <span class="clip grow">{textOf(run) || "Attachments"}</span>
                <Button icon={Pencil} label="Edit" onClick={() => setEdit({ runId: run.id, text: textOf(run) })} />
                <Button guarded icon={X} label="Remove" onClick={command("queued-run.cancel", { runId: run.id })} />
                <MenuButton label="More" actions={() => actionsFor(run, index)} />
              </li>
            ))}
          </ol>
        </section>
      )}
      {edit && (
        <FormDialog
          title="Edit queued message"
          action="Save"
          onSubmit={command("queued-run.edit", edit)}
          onClose={() => setEdit(undefined)}
        >
          <Field label="Text">
            <TextInput autofocus required rows={6} value={edit.text} onChange={(text) => setEdit({ ...edit, text })} />
          </Field>
        </FormDialog>
      )}
    </>
  );
}
