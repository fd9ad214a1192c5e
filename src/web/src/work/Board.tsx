import { useMemo, useState } from "preact/hooks";
import { WorkFacts } from "../landing/WorkFacts";
import { newId } from "../protocol/commands";
import type { BatchItemView, BatchView, WorkState } from "../protocol/operations";
import { call } from "../protocol/socket";
import { isNarrow } from "../state/device";
import { changesPath, remoteThreadPath, threadPath } from "../state/router";
import { findThread } from "../state/shell";
import { Button } from "../ui/Button";
import { TextInput } from "../ui/fields";
import { Advice } from "../ui/parts";
import { StateBadge } from "./states";

const moreAtOnce = 100;
const filterFrom = 20;
const columns: [string, WorkState[]][] = [
  ["Needs you", ["needs_you", "failed", "limited"]],
  ["Ready", ["ready"]],
  ["Working", ["working", "checking", "landing"]],
  ["Queued", ["queued"]],
  ["Done", ["landed", "no_change", "closed"]],
];

export function pathOfItem({ threadId, environmentId, state }: BatchItemView) {
  if (threadId && environmentId) {
    return remoteThreadPath(environmentId, threadId);
  }
  return threadId ? (state === "ready" || state === "landed" ? changesPath : threadPath)(threadId) : undefined;
}

export const workOf = ({ threadId, changed, checkVerdict, costUsd, usage }: BatchItemView) => ({
  changed: changed ?? undefined,
  checkVerdict: checkVerdict ?? undefined,
  usage: costUsd > 0 ? { costUsd, costIsEstimate: usage.costIsEstimate } : undefined,
  conflicts: findThread(threadId ?? "")?.conflicts,
});

interface Props {
  batch: BatchView;
  items: BatchItemView[];
  reload: () => void;
}

function Card({ item, batch, reload }: Omit<Props, "items"> & { item: BatchItemView }) {
  const { key, title, state, reason, attempts, environmentLabel } = item;
  const path = pathOfItem(item);
  const retry = () =>
    call("t3d.batch_retry", { batchId: batch.batchId, keys: [key], clientRequestId: newId() }).then(reload);
  const notes = [attempts > 1 && `Attempt ${attempts}`, environmentLabel && `On ${environmentLabel}`].filter(Boolean);
  return (
    <li class="card item">
      {path ? (
        <a class="title" href={path}>
          {title}
        </a>
      ) : (
        <span>{title}</span>
      )}
      {!["ready", "queued", "working"].includes(state) && <StateBadge state={state} />}
      {reason && (
        <p class="small muted reason" title={reason}>
          <Advice text={reason} />
        </p>
      )}
      {notes.length > 0 && <p class="small muted reason">{notes.join(" · ")}</p>}
      <WorkFacts work={workOf(item)} />
      {state === "failed" && (
        <Button guarded onClick={retry}>
          Retry
        </Button>
      )}
    </li>
  );
}

function Column({ title, items, ...rest }: Props & { title: string }) {
  const [shown, setShown] = useState(isNarrow.value ? 5 : 20);
  return (
    <section class={items.length > 0 ? "column" : "column is-empty"} aria-label={title}>
      <h2>
        {title} <span class="muted numbers">{items.length.toLocaleString("en")}</span>
      </h2>
      <ul>
        {items.slice(0, shown).map((item) => (
          <Card key={item.key} item={item} {...rest} />
        ))}
      </ul>
      {items.length > shown && (
        <Button kind="quiet" onClick={() => setShown(shown + moreAtOnce)}>
          Show more
        </Button>
      )}
    </section>
  );
}

export function Board({ items, ...rest }: Props) {
  const [filter, setFilter] = useState("");
  const byColumn = useMemo(() => {
    const terms = filter.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = ({ key, title }: BatchItemView) =>
      key === filter.trim() || terms.every((term) => title.toLowerCase().includes(term));
    return columns.map(([, states]) => items.filter((item) => states.includes(item.state) && fits(item)));
  }, [items, filter]);
  return (
    <div class="stack">
      {items.length > filterFrom && (
        <TextInput label="Find items" placeholder="Find items" value={filter} onChange={setFilter} />
      )}
      <div class="board">
        {columns.map(([title], index) => (
          <Column key={title} title={title} items={byColumn[index] ?? []} {...rest} />
        ))}
      </div>
    </div>
  );
}
