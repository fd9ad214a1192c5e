// Several attempts at one task, side by side.

import { Check } from "lucide-preact";
import { asListing } from "../changes/diff";
import { Files, Notices } from "../changes/Files";
import { useReading } from "../changes/reading";
import { LandButton } from "../landing/LandButton";
import { LandingNotices } from "../landing/LandingNotices";
import { WorkFacts } from "../landing/WorkFacts";
import { newId } from "../protocol/commands";
import type { BatchItemView, BatchView } from "../protocol/operations";
import { call } from "../protocol/socket";
import { isBusy, isLanding } from "../state/attention";
import { providerName } from "../state/providers";
import { findThread } from "../state/shell";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { duration, plural } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Advice, Badge, Pending } from "../ui/parts";
import { pathOfItem, workOf } from "./Board";
import { StateBadge } from "./states";

interface Props {
  batch: BatchView;
  reload: () => void;
}

function Alternative({ item, number, batch, reload }: Props & { item: BatchItemView; number: number }) {
  const { providerInstanceId, model, state, reason, durationMs } = item;
  const thread = findThread(item.threadId ?? "");
  const name = `${number}. ${providerInstanceId ? providerName(providerInstanceId) : item.key}`;
  const isPicked = batch.picked === item.key;
  const query = { threadId: thread?.id };
  // A running turn changes files at any time.
  const { data, error } = useQuery("t3d.thread_diff", thread?.worktreePath ? { ...query, ...asListing } : null, {
    version: `${thread?.state} ${thread?.latestRunCompletedAt}`,
    everyMs: thread && isBusy(thread) ? 5000 : undefined,
  });
  const reading = useReading(data, query);

  const pick = async () => {
    const text = `The ${plural(batch.total - 1, "other")} will be stopped and archived, and lose their worktrees and \
branches. Their work is saved under hidden refs.`;
    if (await ask({ title: `Keep ${name}?`, text, action: "Pick", danger: true })) {
      await call("t3d.batch_pick", { threadId: thread?.id, clientRequestId: newId() }).finally(reload);
    }
  };
  const mayLand = isPicked && thread && data && !isBusy(thread) && !isLanding(thread) && !thread.settledAt;
  return (
    <section class="stack" aria-label={name}>
      <div class={isPicked ? "card padded stack picked" : "card padded stack"}>
        <div class="row">
          <h2 class="clip grow">
            <a class="title" href={pathOfItem(item)}>
              {name} <span class="muted">{model}</span>
            </a>
          </h2>
          {isPicked && <Badge tone="green">Picked</Badge>}
          <StateBadge state={thread?.state ?? state} />
        </div>
        <div class="row wrap">
          <WorkFacts work={workOf(item)} />
          <span class="grow small muted nowrap">{durationMs !== null && duration(durationMs)}</span>
          {batch.picked === null && (
            <Button guarded kind="primary" icon={Check} disabled={!thread} onClick={pick}>
              Pick…
            </Button>
          )}
          {mayLand && <LandButton thread={thread} change={data} />}
        </div>
        {reason && (
          <p class="small muted plain">
            <Advice text={reason} />
          </p>
        )}
      </div>
      {thread?.landing && <LandingNotices thread={thread} />}
      {data && <Notices diff={data} />}
      {!thread?.worktreePath ? null : !data ? (
        <Pending error={error} />
      ) : data.files.length > 0 ? (
        <Files reading={reading} />
      ) : (
        <p class="blank">It has changed no file.</p>
      )}
    </section>
  );
}

export const Comparison = ({ items, ...rest }: Props & { items: BatchItemView[] }) => (
  <div class="comparison">
    {items.map((item, index) => (
      <Alternative key={item.key} item={item} number={index + 1} {...rest} />
    ))}
  </div>
);
