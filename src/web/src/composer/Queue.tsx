import { ArrowDown, ArrowUp, CornerDownRight, Pencil, Play, X } from "lucide-preact";
import { dispatch } from "../protocol/commands";
import type { Run, Thread } from "../protocol/records";
import type { Conversation } from "../state/conversation";
import { machineOf } from "../state/machine";
import { attempt } from "../state/toasts";
import { Button } from "../ui/Button";
import { FormDialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/fields";
import { type Action, MenuButton } from "../ui/Menu";
import { Badge } from "../ui/parts";
import { interactionModeLabels } from "./modeLabels";

export function Queue({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const edit = conversation.edit.value;
  const queue = conversation.queue.value;
  // A link can neither hold one message nor start it out of turn.
  const isHere = !machineOf(thread.id);
  const held = queue.filter((run) => run.queueHeld).length;
  const command = (type: string, fields?: Record<string, unknown>) => () => dispatch(type, thread.id, fields);
  const textOf = (run: Run) => conversation.messages.value.get(run.userMessageId)?.text ?? "";

  const hold = (runIds: string[], isHeld: boolean) =>
    Promise.all(runIds.map((runId) => dispatch("queued-run.hold", thread.id, { runId, held: isHeld })));
  // The later ones wait too, and are held first, so that none overtakes it.
  const beginEdit = async (run: Run, index: number) => {
    const waiting = queue.slice(index).flatMap((each) => (each.queueHeld || !isHere ? [] : each.id));
    conversation.edit.value = { runId: run.id, text: textOf(run), held: waiting };
    await hold(waiting.toReversed(), true);
  };
  const endEdit = () => {
    conversation.edit.value = undefined;
    attempt(() => hold(edit?.held.filter((id) => queue.some((run) => run.id === id)) ?? [], false));
  };

  const actionsFor = ({ id: runId }: Run, index: number): Action[] => {
    const moveBefore = (other?: Run) => command("queued-run.reorder", { runId, beforeRunId: other?.id ?? null });
    const steer = command("queued-message.promote-to-steer", { queuedRunId: runId, targetRunId: thread.activeRunId });
    const start = command("queued-run.start", { runId });
    return [
      ...(thread.activeRunId ? [{ label: "Steer with it now", icon: CornerDownRight, run: steer }] : []),
      ...(!thread.activeRunId && isHere ? [{ label: "Send now", icon: Play, run: start }] : []),
      ...(index > 0 ? [{ label: "Move up", icon: ArrowUp, run: moveBefore(queue[index - 1]) }] : []),
      ...(queue[index + 1] ? [{ label: "Move down", icon: ArrowDown, run: moveBefore(queue[index + 2]) }] : []),
    ];
  };

  const controlsFor = (run: Run, index: number) => (
    <>
      <Button icon={Pencil} label="Edit" onClick={() => beginEdit(run, index)} />
      <Button guarded icon={X} label="Remove" onClick={command("queued-run.cancel", { runId: run.id })} />
      {actionsFor(run, index).length > 0 && <MenuButton label="More" actions={() => actionsFor(run, index)} />}
    </>
  );
  const hint = isHere
    ? "It is on hold until you save or cancel, and so are those after it."
    : "It stays in the queue meanwhile, and may start before you save.";

  return (
    <>
      {queue.length > 0 && (
        <section class="card queue" aria-label="Queue">
          <div class="row">
            <span class="grow small muted">
              {queue.length} queued{held > 0 && (held < queue.length ? `, ${held} on hold` : ", on hold")}
            </span>
            {held > 0 && !thread.isReadOnly && (
              <Button guarded kind="quiet" icon={Play} onClick={command("queue.resume")}>
                Resume queue
              </Button>
            )}
          </div>
          <ol>
            {queue.map((run, index) => (
              <li key={run.id}>
                <span class="clip grow">{textOf(run) || "Attachments"}</span>
                {run.t3dInteractionMode && run.t3dInteractionMode !== thread.interactionMode && (
                  <Badge>{interactionModeLabels[run.t3dInteractionMode]}</Badge>
                )}
                {!thread.isReadOnly && controlsFor(run, index)}
              </li>
            ))}
          </ol>
        </section>
      )}
      {edit && (
        <FormDialog
          title="Edit queued message"
          action="Save"
          onSubmit={command("queued-run.edit", { runId: edit.runId, text: edit.text })}
          onClose={endEdit}
        >
          <Field label="Text" hint={hint}>
            <TextInput
              autofocus
              required
              rows={6}
              value={edit.text}
              onChange={(text) => (conversation.edit.value = { ...edit, text })}
            />
          </Field>
        </FormDialog>
      )}
    </>
  );
}
