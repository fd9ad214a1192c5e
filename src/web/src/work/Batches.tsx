import { Columns3, GitCompare } from "lucide-preact";
import { Pager, usePages } from "../automations/Pager";
import type { BatchView } from "../protocol/operations";
import { batchPath } from "../state/router";
import { findProject } from "../state/shell";
import { cost, dollars } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Ago, Empty, Pending } from "../ui/parts";
import { BatchScreen } from "./BatchScreen";
import { BatchBadge, StateCounts } from "./states";

const Row = ({ batch }: { batch: BatchView }) => (
  <li>
    <a class="list-row" href={batchPath(batch.batchId)}>
      {batch.hasAlternatives ? <GitCompare class="muted" /> : <Columns3 class="muted" />}
      <span class="tile-text">
        <strong class="clip">{batch.title}</strong>
        <span class="small muted">
          {findProject(batch.projectId)?.title} · {cost(batch)}
          {batch.budgetUsd !== null && ` of ${dollars(batch.budgetUsd)}`} · <Ago time={batch.createdAt} />
        </span>
        <StateCounts counts={batch.counts} />
      </span>
      <BatchBadge batch={batch} />
    </a>
  </li>
);

function List() {
  const pages = usePages();
  const { data, error } = useQuery("t3d.batch_list", { cursor: pages.cursor }, { everyMs: 5000 });
  return (
    <Page title="Batches">
      {!data ? (
        <Pending error={error} />
      ) : data.batches.length === 0 ? (
        <Empty icon={Columns3} title="No batches yet" text="A batch works through a backlog, a few items at a time.">
          <code>t3 batch start . backlog.md</code>
        </Empty>
      ) : (
        <ul class="card list">
          {data.batches.map((batch) => (
            <Row key={batch.batchId} batch={batch} />
          ))}
        </ul>
      )}
      <Pager pages={pages} next={data?.nextCursor} />
    </Page>
  );
}

export const Batches = ({ id }: { id?: string }) => (id ? <BatchScreen key={id} id={id} /> : <List />);
