import { PlainComposer } from "../composer/PlainComposer";
import { call } from "../protocol/socket";
import { PlainTimeline } from "../thread/PlainTimeline";
import { Button } from "../ui/Button";
import { words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { PageHead } from "../ui/Page";
import { Notice, Pending } from "../ui/parts";

export function RemoteThread({ label, ...target }: { environmentId: string; threadId: string; label?: string }) {
  const { data, error, reload } = useQuery(
    "t3d.t3_thread_read",
    { ...target, limit: 100, runLimit: 1, maxCharsPerItem: 20_000 },
    { everyMs: 1500 },
  );
  const send = (message: string) => call("t3d.t3_thread_send", { ...target, message, mode: "queue" }).then(reload);
  const stop = () => call("t3d.t3_thread_interrupt", { ...target, stop: true }).then(reload);
  const thread = data?.thread;
  const progress = thread?.activeRunId ? words(thread.explanation) : undefined;
  return (
    <>
      <PageHead title={thread?.title ?? "Thread"} crumb={<a href="/app/machines">{label ?? "Machines"}</a>} />
      <div class="thread-body">
        <div class="chat">
          <PlainTimeline items={data?.items ?? []} progress={progress}>
            {!data && <Pending error={error} />}
            {thread?.lastError && <Notice tone="red">{thread.lastError}</Notice>}
            {Boolean(thread?.pendingRequestCount) && (
              <Notice tone="amber">It waits for an answer, in the inbox of the machine that it runs on.</Notice>
            )}
          </PlainTimeline>
          <PlainComposer placeholder="Send a message" onSend={send}>
            {progress && (
              <Button guarded onClick={stop}>
                Stop
              </Button>
            )}
          </PlainComposer>
        </div>
      </div>
    </>
  );
}
