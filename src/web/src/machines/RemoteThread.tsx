import { PlainComposer } from "../composer/PlainComposer";
import type { LinkView } from "../protocol/operations";
import { call } from "../protocol/socket";
import { environment } from "../state/providers";
import { PlainTimeline } from "../thread/PlainTimeline";
import { Button } from "../ui/Button";
import { words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { PageHead } from "../ui/Page";
import { Notice, Pending } from "../ui/parts";

export function RemoteThread({ link, ...target }: { environmentId: string; threadId: string; link?: LinkView }) {
  const { data, error, reload } = useQuery(
    "t3d.t3_thread_read",
    { ...target, limit: 100, runLimit: 1, maxCharsPerItem: 20_000 },
    { everyMs: 1500 },
  );
  const send = (message: string) => call("t3d.t3_thread_send", { ...target, message, mode: "queue" }).then(reload);
  const stop = () => call("t3d.t3_thread_interrupt", { ...target, stop: true }).then(reload);
  const thread = data?.thread;
  const progress = thread?.activeRunId ? words(thread.explanation) : undefined;
  const isOurs = thread?.linkOrigin?.environmentId === environment.value?.environmentId;
  const onlyReads = link && thread && link.access !== "full-access" && (link.access === "read-only" || !isOurs);
  return (
    <>
      <PageHead title={thread?.title ?? "Thread"} crumb={<a href="/app/machines">{link?.label ?? "Machines"}</a>} />
      <div class="thread-body">
        <div class="chat">
          <PlainTimeline items={data?.items ?? []} progress={progress}>
            {!data && <Pending error={error} />}
            {thread?.lastError && <Notice tone="red">{thread.lastError}</Notice>}
            {Boolean(thread?.pendingRequestCount) && (
              <Notice tone="amber">It waits for an answer, in the inbox of the machine that it runs on.</Notice>
            )}
          </PlainTimeline>
          {onlyReads ? (
            <div class="dock">
              <Notice>This link can only read this thread. To write to it, link the machine with Full access.</Notice>
            </div>
          ) : (
            <PlainComposer placeholder="Send a message" onSend={send}>
              {progress && (
                <Button guarded onClick={stop}>
                  Stop
                </Button>
              )}
            </PlainComposer>
          )}
        </div>
      </div>
    </>
  );
}
