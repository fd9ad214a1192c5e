import { CheckCheck } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { InboxEntry } from "../protocol/operations";
import { asksToLand, attentionLabels, isDelegated } from "../state/attention";
import { inbox, refreshInbox, respond, type Response } from "../state/inbox";
import { navigate, threadPath } from "../state/router";
import { findProject, findThread } from "../state/shell";
import { failedTasksOf } from "../state/tasks";
import { attempt } from "../state/toasts";
import { Button } from "../ui/Button";
import { plural } from "../ui/format";
import { isSteady, unsettle } from "../ui/guard";
import { useShortcuts } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Ago, Empty, Loading, Notice } from "../ui/parts";
import { AttentionIcon } from "../ui/StatusIcon";
import { DenyDialog, isDecision, isResult } from "./Decision";
import { EntryBody } from "./EntryBody";
import "./inbox.css";

const keys = [
  ["J K", "move"],
  ["X", "select"],
  ["A", "approve"],
  ["D", "deny"],
  ["E", "mark seen"],
  ["O", "open"],
];
const cardOf = (id?: string) => document.getElementById(`card-${id}`);
const pathOf = ({ threadId, scheduledTaskId }: InboxEntry) =>
  scheduledTaskId ? `/app/automations/${scheduledTaskId}` : threadPath(threadId ?? "");

interface CardProps {
  entry: InboxEntry;
  current: boolean;
  selected: boolean;
  onFocus: () => void;
  onSelect: () => void;
}

function Card({ entry, current, selected, onFocus, onSelect }: CardProps) {
  const thread = findThread(entry.threadId ?? "");
  const label = asksToLand(thread, entry.id) ? "Asks to land" : attentionLabels[entry.kind];
  const failures = thread && entry.kind === "review" ? failedTasksOf(thread).length : 0;
  const parentId = thread && isDelegated(thread) ? thread.lineage.parentThreadId : thread?.reviewOf;
  const parent = findThread(parentId ?? "");
  return (
    <article
      id={`card-${entry.id}`}
      class={current ? "card entry current" : "card entry"}
      aria-label={entry.title}
      tabIndex={-1}
      onFocusIn={onFocus}
    >
      <div class="entry-head">
        <AttentionIcon attention={entry.kind} />
        <div class="grow">
          <h2 class="clip">
            <a href={pathOf(entry)}>{entry.title}</a>
          </h2>
          <p class="small muted clip">
            {label}
            {failures > 0 && `, but ${plural(failures, "task")} failed`} · {findProject(entry.projectId)?.title}
            {entry.remoteChild && ` on ${entry.remoteChild.label}`} · <Ago time={entry.createdAt} />
          </p>
          {parent && (
            <p class="small muted clip">
              For{" "}
              <a class="link underlined" href={threadPath(parent.id)}>
                {parent.title}
              </a>
            </p>
          )}
        </div>
        <label class="check">
          <input type="checkbox" aria-label={`Select ${entry.title}`} checked={selected} onChange={onSelect} />
        </label>
      </div>
      {/* A precheck keeps its id when it is edited, and is then another thing to read. */}
      <EntryBody key={entry.text} entry={entry} />
    </article>
  );
}

/** All are tried, whichever fails. */
const respondToAll = (entries: InboxEntry[], response: Response) =>
  Promise.all(entries.map((entry) => respond(entry.id, response)));

/** While the screen is open, entries keep their order, and new ones come last. */
function useArrivalOrder(entries: InboxEntry[]) {
  const shown = useRef<string[]>([]);
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  shown.current = [...new Set([...shown.current, ...byId.keys()])].filter((id) => byId.has(id));
  return shown.current.flatMap((id) => byId.get(id) ?? []);
}

export function Inbox() {
  const entries = useArrivalOrder(inbox.value?.items ?? []);
  const [selectedIds, setSelectedIds] = useState<string[]>([]);
  const [currentId, setCurrentId] = useState<string>();
  const [denying, setDenying] = useState<InboxEntry[]>([]);

  // The cursor holds to an entry and not to a place, so that a key never lands on one that has just arrived.
  const current = entries.find((entry) => entry.id === currentId);
  const selected = entries.filter((entry) => selectedIds.includes(entry.id));
  const targets = selected.length > 0 ? selected : current ? [current] : [];
  const decisions = targets.filter(isDecision);
  const deniable = targets.filter((entry) => !isResult(entry));
  const results = targets.filter(isResult);
  // No stream tells of a precheck that awaits approval.
  useLayoutEffect(refreshInbox, []);

  const moveTo = (entry?: InboxEntry) => {
    setCurrentId(entry?.id);
    cardOf(entry?.id)?.focus({ preventScroll: true });
    cardOf(entry?.id)?.scrollIntoView({ block: "nearest" });
    unsettle(cardOf(entry?.id));
  };
  const toggle = (id: string) =>
    setSelectedIds((ids) => (ids.includes(id) ? ids.filter((each) => each !== id) : [...ids, id]));
  const settle = async (some: InboxEntry[], response: Response) => {
    const rest = entries.filter((entry, index) => !some.includes(entry) && index >= entries.indexOf(current ?? entry));
    await respondToAll(some, response);
    moveTo(rest[0] ?? entries.findLast((entry) => !some.includes(entry)));
  };

  const at = current ? entries.indexOf(current) : -1;
  const pointed = current ?? entries[0];
  const isReadable = (entry: InboxEntry, time: number) => isSteady(cardOf(entry.id), time);
  // No key settles an entry that the person has not pointed at, so with none it only shows the cursor.
  const approve = (some: InboxEntry[], time: number) => {
    if (targets.length === 0) {
      moveTo(pointed);
    } else if (some.length > 0 && (selected.length > 0 || some.every((entry) => isReadable(entry, time)))) {
      attempt(() => settle(some, { action: "approve" }));
    }
  };
  const select = (entry?: InboxEntry) => entry && (setCurrentId(entry.id), toggle(entry.id));
  const selectAll = (time: number) =>
    setSelectedIds(entries.filter((entry) => !isDecision(entry) || isReadable(entry, time)).map(({ id }) => id));
  useShortcuts({
    j: { harmless: true, run: () => moveTo(entries[at + 1] ?? current) },
    k: { harmless: true, run: () => moveTo(entries[Math.max(0, at - 1)]) },
    x: { harmless: true, run: () => select(pointed) },
    X: { harmless: true, run: selectAll },
    Escape: { harmless: true, run: () => setSelectedIds([]) },
    a: { run: (time) => approve(decisions, time) },
    e: { run: (time) => approve(results, time) },
    d: { run: () => (targets.length > 0 ? setDenying(deniable) : moveTo(pointed)) },
    o: { run: () => pointed && navigate(pathOf(pointed)) },
  });

  const legend = entries.length > 0 && (
    <p class="keys">
      {keys.map(([key, meaning]) => (
        <span key={key}>
          <kbd>{key}</kbd> {meaning}
        </span>
      ))}
    </p>
  );
  return (
    <Page title="Needs you" actions={legend}>
      {!inbox.value && <Loading />}
      {inbox.value && entries.length === 0 && (
        <Empty icon={CheckCheck} title="Nothing needs you" text="Approvals, questions, plans and results land here.">
          <a class="button" href="/app/new">
            New thread
          </a>
        </Empty>
      )}
      <div class="stack">
        {entries.map((entry) => (
          <Card
            key={entry.id}
            entry={entry}
            current={entry === current}
            selected={selected.includes(entry)}
            onFocus={() => setCurrentId(entry.id)}
            onSelect={() => toggle(entry.id)}
          />
        ))}
        {inbox.value?.hasMore && <Notice>These are the most pressing. More will show as you settle them.</Notice>}
      </div>
      {selected.length > 0 && (
        <div class="bulk-bar" role="group" aria-label="Selected entries">
          <span class="grow">{selected.length} selected</span>
          {decisions.length > 0 && (
            <Button guarded kind="primary" onClick={() => respondToAll(decisions, { action: "approve" })}>
              Approve {decisions.length}
            </Button>
          )}
          {deniable.length > 0 && <Button onClick={() => setDenying(deniable)}>Deny {deniable.length}…</Button>}
          {results.length > 0 && (
            <Button guarded onClick={() => respondToAll(results, { action: "approve" })}>
              Mark {results.length} seen
            </Button>
          )}
          <Button kind="quiet" onClick={() => setSelectedIds([])}>
            Clear
          </Button>
        </div>
      )}
      {denying.length > 0 && (
        <DenyDialog
          entries={denying}
          onDeny={(reason) => settle(denying, { action: "deny", reason })}
          onClose={() => setDenying([])}
        />
      )}
    </Page>
  );
}
