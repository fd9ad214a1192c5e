import { ArrowUp, Play, Square } from "lucide-preact";
import { useRef } from "preact/hooks";
import { dispatch, sendContinue, sendMessage } from "../protocol/commands";
import type { ChosenModes, Thread } from "../protocol/records";
import { isBusy, isWorking } from "../state/attention";
import type { Conversation } from "../state/conversation";
import type { Draft } from "../state/drafts";
import { machineLabel, machineOf } from "../state/machine";
import { report } from "../state/toasts";
import { Button } from "../ui/Button";
import { Composer } from "./Composer";
import { ThreadNotices } from "./ThreadNotices";

function commandFor(thread: Thread, { modelSelection, runtimeMode }: Partial<ChosenModes>) {
  if (modelSelection) {
    const switches = modelSelection.instanceId !== thread.modelSelection.instanceId;
    return switches ? "provider.switch" : "thread.model-selection.set";
  }
  return runtimeMode ? "thread.runtime-mode.set" : "thread.interaction-mode.set";
}

export function ThreadComposer({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const busy = isBusy(thread);
  // A message waits for the modes that were chosen before it, as while the daemon is away, and fails with them.
  const changes = useRef(new Set<Promise<unknown>>()).current;
  const setModes = (change: Partial<ChosenModes>) => {
    const pending = dispatch(commandFor(thread, change), thread.id, change);
    changes.add(pending);
    void pending.catch(report).finally(() => changes.delete(pending));
  };
  const modesAreSet = () => Promise.all(changes);
  const sendDraft = (draft: Draft, steers: boolean) => sendMessage(thread.id, { ...draft, steers: steers && busy });
  const goOn = () => modesAreSet().then(() => sendContinue(thread.id));
  const invitation = machineOf(thread.id)
    ? `Reply on ${machineLabel()}`
    : "Reply. Type @ for a file, or / for a command.";
  const buttons = (send: ((steers: boolean) => void) | undefined, isEmpty: boolean) => (
    <>
      {isWorking(thread) && (
        <Button guarded key="stop" icon={Square} onClick={() => dispatch("thread.stop", thread.id)}>
          Stop
        </Button>
      )}
      {!isWorking(thread) && isEmpty && thread.runCount > 0 && (
        <Button guarded key="continue" icon={Play} onClick={goOn}>
          Continue
        </Button>
      )}
      {busy && !isEmpty && (
        <Button guarded key="steer" disabled={!send} onClick={() => send?.(true)}>
          Steer
        </Button>
      )}
      {(!isEmpty || thread.runCount === 0) && (
        <Button guarded key="send" kind="primary" icon={ArrowUp} disabled={!send} onClick={() => send?.(false)}>
          {busy ? "Queue" : "Send"}
        </Button>
      )}
    </>
  );
  return (
    <>
      <ThreadNotices thread={thread} conversation={conversation} />
      <Composer
        place={{ projectId: thread.projectId, threadId: thread.id }}
        placeholder={busy ? "Queue a message, or steer this turn" : invitation}
        modes={thread}
        conversation={conversation}
        onModes={setModes}
        first={modesAreSet}
        onSend={sendDraft}
        buttons={buttons}
      />
    </>
  );
}
