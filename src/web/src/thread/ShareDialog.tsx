import { Copy } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Thread } from "../protocol/records";
import { call, type ResultOf } from "../protocol/socket";
import { shareOf } from "../state/attention";
import { now } from "../state/device";
import { Button } from "../ui/Button";
import { copy } from "../ui/clipboard";
import { ask, Dialog } from "../ui/Dialog";
import { dateTime, plural } from "../ui/format";
import { useAction } from "../ui/hooks";
import { Notice } from "../ui/parts";

export function ShareDialog({ thread, onClose }: { thread: Thread; onClose: () => void }) {
  const [made, setMade] = useState<ResultOf<"t3d.thread_share">>();
  const [error, setError] = useState("");
  const [, run] = useAction(setError);
  const share = shareOf(thread, now.value);
  const lost = share?.waitingMessages ? `${plural(share.waitingMessages, "waiting message")} will be deleted.` : "";
  const confirm = (action: string) =>
    ask({ title: "End the guest's link?", text: `The guest can no longer watch. ${lost}`, action, danger: true });
  const act = (method: "t3d.thread_share" | "t3d.thread_unshare") => () =>
    run(async () => {
      const isNew = method === "t3d.thread_share";
      if ((lost || (isNew && share?.opened)) && !(await confirm(isNew ? "Replace the link" : "End the link"))) {
        return;
      }
      setError("");
      const result = await call(method, { threadId: thread.id });
      setMade("url" in result ? result : undefined);
    });
  return (
    <Dialog title="Share with a guest" onClose={onClose}>
      <div class="dialog-body">
        <p class="muted">
          One browser can watch this thread for 24 hours: its messages and the output of its commands, but no diffs.
          What the guest writes waits for you in Needs you.
        </p>
        {made && (
          <div class="row">
            <code class="clip grow">{made.url}</code>
            <Button icon={Copy} onClick={() => copy(made.url)}>
              Copy
            </Button>
          </div>
        )}
        {share && (
          <p class="small muted">
            Shared until {dateTime(share.expiresAt)}. {share.opened ? "The guest has opened it." : "Not opened yet."}
          </p>
        )}
        {made?.warnings.map((warning) => (
          <Notice key={warning} tone="amber">
            {warning}
          </Notice>
        ))}
        {error && <Notice tone="red">{error}</Notice>}
      </div>
      <div class="dialog-foot">
        {share && (
          <Button guarded onClick={act("t3d.thread_unshare")}>
            Stop sharing
          </Button>
        )}
        <Button guarded kind={share ? undefined : "primary"} onClick={act("t3d.thread_share")}>
          {share ? "Make a new link" : "Make a link"}
        </Button>
      </div>
    </Dialog>
  );
}
