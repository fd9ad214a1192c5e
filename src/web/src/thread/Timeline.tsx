import { ArrowDown } from "lucide-preact";
import { Fragment } from "preact";
import { useEffect } from "preact/hooks";
import type { Item, Thread } from "../protocol/records";
import { isWorking } from "../state/attention";
import type { Conversation } from "../state/conversation";
import { sentCount } from "../state/drafts";
import { address } from "../state/router";
import { attempt } from "../state/toasts";
import { Output } from "../text/Verbatim";
import { Button } from "../ui/Button";
import { duration, plural, words } from "../ui/format";
import { useSeconds } from "../ui/hooks";
import { lazy, Nothing } from "../ui/lazy";
import { Badge, Fold, Loading, Outcome, Spinner } from "../ui/parts";
import { Activity, isActivity } from "./Activity";
import { TimelineItem } from "./TimelineItem";
import { useFollow } from "./useFollow";

const Decision = lazy(async () => (await import("../inbox/Decision")).Decision, Nothing);
const Recovery = lazy(async () => (await import("../inbox/Recovery")).Recovery, Nothing);

/** Tool calls and reasoning that follow each other become one block. A turn shows only its latest to-do list. */
function blocksOf(items: Item[]) {
  const latestTodos = new Map(items.filter((item) => item.type === "todo_list").map((item) => [item.runId, item]));
  const blocks: [Item, ...Item[]][] = [];
  for (const item of items) {
    const last = blocks.at(-1);
    if (last && isActivity(item) && isActivity(last[0])) {
      last.push(item);
    } else if (item.type !== "todo_list" || latestTodos.get(item.runId) === item) {
      blocks.push([item]);
    }
  }
  return blocks;
}

function Progress({ thread }: { thread: Thread }) {
  const time = useSeconds(true);
  const phases: Partial<Record<Thread["status"], string>> = {
    preparing: "Preparing the workspace",
    starting: thread.awaitsAllocation ? "Waiting for an allocation" : "Starting the agent",
    waiting: thread.remoteChild?.problem ? `Waiting for ${thread.remoteChild.label}` : "Finishing",
  };
  const waits = {
    place: "a free place",
    allowance: "the usage limit to lift",
    checkout: "its checkout",
    dependencies: "the tasks that it follows",
    tasks: plural(thread.pendingTaskCount, "task"),
    task_request: "you, in one of its tasks",
    background_work: "its background work",
  };
  const awaited = thread.waitsFor ? waits[thread.waitsFor] : "a pull request";
  const doing = thread.state === "checking" ? "Running its check" : (phases[thread.status] ?? "Working");
  const started = thread.activeRunId && thread.status === "running" && thread.latestRunStartedAt;
  return (
    <p class="progress">
      <Spinner />
      {thread.activeRunId ? doing : `Waiting for ${awaited}`}
      {started && <span class="numbers">{duration(time - Date.parse(started))}</span>}
    </p>
  );
}

/** What the thread is doing now, or what it waits for. */
function Ending({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  if (isWorking(thread)) {
    return thread.pendingRuntimeRequest ? null : <Progress thread={thread} />;
  }
  const check = conversation.lastRun.value?.verification;
  const isOpen = !thread.archivedAt && !thread.isReadOnly;
  const plan = { id: thread.latestRunId ?? "", kind: "plan" as const, threadId: thread.id };
  return (
    <>
      {check && (
        <Fold
          summary={
            <>
              Check <Outcome name={check.status} />
              {check.edits.length > 0 && <Badge tone="amber">{plural(check.edits.length, "test or build edit")}</Badge>}
            </>
          }
        >
          {check.edits.length > 0 && (
            <Output text={check.edits.map(({ kind, path }) => `${words(kind)}: ${path}`).join("\n")} />
          )}
          <Output text={check.outputTail || "No output"} />
        </Fold>
      )}
      {isOpen && thread.hasActionableProposedPlan && <Decision key={plan.id} entry={plan} />}
      {isOpen && thread.lastError && (
        <div class="row wrap">
          <Recovery thread={thread} />
        </div>
      )}
    </>
  );
}

export function Timeline({ thread, conversation }: { thread: Thread; conversation: Conversation }) {
  const items = conversation.items.value;
  const cursor = conversation.olderCursor.value;
  const { scroller, onScroll, isAway, toEnd, show } = useFollow(cursor, () => attempt(() => conversation.loadOlder()));
  // A page of folded items may add no height, and so cause no scroll.
  useEffect(onScroll, [cursor]);
  // Whoever sends a message wants to see it.
  useEffect(toEnd, [sentCount.value]);

  // A search names a message by its time, and several may have that.
  const { at = "", word = "" } = Object.fromEntries(address.value.searchParams);
  const isEarlier = Boolean(at) && cursor !== null && (items[0]?.startedAt ?? "") >= at;
  const timed = at && !isEarlier ? items.filter((item) => item.startedAt === at && item.type.endsWith("_message")) : [];
  const found = timed.find((item) => "text" in item && item.text.toLowerCase().includes(word)) ?? timed[0];
  useEffect(() => void (isEarlier && attempt(() => conversation.loadOlder())), [isEarlier, cursor]);
  useEffect(() => found && show(".found + *"), [found?.id]);

  return (
    <div class="timeline-frame">
      <div ref={scroller} class="scroller" tabIndex={0} role="region" aria-label="Conversation" onScroll={onScroll}>
        <div class="timeline">
          {(cursor !== null || !conversation.loaded.value) && <Loading />}
          {blocksOf(items).map((block) =>
            isActivity(block[0]) ? (
              <Activity key={block[0].id} items={block} />
            ) : (
              <Fragment key={block[0].id}>
                {block[0] === found && <span hidden class="found" />}
                <TimelineItem item={block[0]} conversation={conversation} />
              </Fragment>
            ),
          )}
          {conversation.loaded.value && <Ending thread={thread} conversation={conversation} />}
        </div>
      </div>
      {isAway && (
        <Button class="to-end" icon={ArrowDown} onClick={toEnd}>
          Latest
        </Button>
      )}
    </div>
  );
}
