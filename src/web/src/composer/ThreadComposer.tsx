import { ArrowUp, Play, Square } from "lucide-preact";
import { dispatch, sendContinue, sendMessage } from "../protocol/commands";
import type { Modes, Thread } from "../protocol/types";
import { isBusy, isWorking } from "../state/attention";
import { attempt } from "../state/toasts";
import { Button } from "../ui/Button";
import { Composer } from "./Composer";

function commandFor(thread: Thread, { modelSelection, runtimeMode }: Partial<Modes>) {
  if (modelSelection) {
    const switches = modelSelection.instanceId !== thread.modelSelection.instanceId;
    return switches ? "provider.switch" : "thread.model-selection.set";
  }
  return runtimeMode ? "thread.runtime-mode.set" : "thread.interaction-mode.set";
}

export function ThreadComposer({ thread }: { thread: Thread }) {
  const busy = isBusy(thread);
  const buttons = (send: ((steers: boolean) => void) | undefined, isEmpty: boolean) => (
    <>
      {isWorking(thread) && (
        <Button key="stop" icon={Square} onClick={() => dispatch("thread.stop", thread.id)}>
          Stop
        </Button>
      )}
      {!isWorking(thread) && isEmpty && thread.runCount > 0 && (
        <Button key="continue" icon={Play} onClick={() => sendContinue(thread.id)}>
          Continue
        </Button>
      )}
      {busy && !isEmpty && (
        <Button key="steer" disabled={!send} onClick={() => send?.(true)}>
          Steer
        </Button>
      )}
      {(!isEmpty || thread.runCount === 0) && (
        <Button key="send" kind="primary" icon={ArrowUp} disabled={!send} onClick={() => send?.(false)}>
          {busy ? "Queue" : "Send"}
        </Button>
      )}
    </>
  );
  return (
    <Composer
      place={{ projectId: thread.projectId, threadId: thread.id }}
      placeholder={busy ? "Queue a message, or steer this turn" : "Reply, or type @ to mention a file"}
      modes={thread}
      onModes={(change) => attempt(() => dispatch(commandFor(thread, change), thread.id, change))}
      onSend={(draft, steers) => sendMessage(thread.id, { ...draft, steers: steers && busy })}
      buttons={buttons}
    />
  );
}
