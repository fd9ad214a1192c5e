// What an automation has run, and the requests that a hook has had.

import { RotateCcw } from "lucide-preact";
import type { DeliveryView } from "../protocol/operations";
import { call, Refusal } from "../protocol/socket";
import { threadPath } from "../state/router";
import { toast } from "../state/toasts";
import { Output } from "../text/Verbatim";
import { Button } from "../ui/Button";
import { bytes, dateTime, words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Fold, Notice, Outcome, Pending, Section } from "../ui/parts";
import { Pager, usePages } from "./Pager";

interface Props {
  scheduledTaskId: string;
  version: string;
}

const causes = { slot: "On schedule", manual: "By hand", delivery: "For a request" };

type Log = "t3d.schedule_history" | "t3d.hook_deliveries";

function useLog<Name extends Log>(method: Name, { scheduledTaskId, version }: Props) {
  const pages = usePages();
  const payload = { scheduledTaskId, limit: 20, cursor: pages.cursor };
  const query = useQuery(method, payload, { version, everyMs: 3000 });
  return { ...query, pager: <Pager pages={pages} next={query.data?.nextCursor} /> };
}

export function RunHistory(props: Props) {
  const { data, error, failure, pager } = useLog("t3d.schedule_history", props);
  // An automation that is gone and never ran has none.
  return failure instanceof Refusal && failure.code === "task_not_found" ? null : (
    <Section title="Run history">
      {!data ? (
        <Pending error={error} />
      ) : (
        <ul class="card list">
          {data.runs.length === 0 && <li class="blank">It has not run yet.</li>}
          {data.runs.map(({ id, slot, kind, status, detail, threadId }) => (
            <li key={id} class="list-row">
              <span class="tile-text">
                <span>{dateTime(slot)}</span>
                <span class="small muted">
                  {causes[kind]}
                  {detail && ` · ${detail}`}
                </span>
              </span>
              {threadId && (
                <a class="link nowrap" href={threadPath(threadId)}>
                  Open thread
                </a>
              )}
              <Outcome name={status} />
            </li>
          ))}
        </ul>
      )}
      {pager}
    </Section>
  );
}

function DeliveryDetail({ deliveryId, onRedelivered }: { deliveryId: string; onRedelivered: () => void }) {
  const { data, error } = useQuery("t3d.hook_deliveries", { deliveryId });
  if (!data?.delivery) {
    return <Pending error={error} />;
  }
  const { renderedPrompt, missingFields, headers = {}, body, bodyTruncated, outcome, threadId } = data.delivery;
  const redeliver = async () => {
    const result = await call("t3d.hook_redeliver", { deliveryId });
    toast(`Redelivered: ${words(result.outcome).toLowerCase()}`);
    onRedelivered();
  };
  return (
    <>
      {data.delivery.error && <Notice tone="amber">{data.delivery.error}</Notice>}
      {missingFields.length > 0 && <Notice tone="amber">The request lacks {missingFields.join(", ")}.</Notice>}
      {renderedPrompt && (
        <>
          <h3 class="small muted">Rendered prompt</h3>
          <Output text={renderedPrompt} />
        </>
      )}
      <div>
        <Fold summary="Headers">
          <Output
            text={Object.entries(headers)
              .map((pair) => pair.join(": "))
              .join("\n")}
          />
        </Fold>
        {body && (
          <Fold summary={bodyTruncated ? "Start of the body" : "Body"}>
            <Output text={body} />
          </Fold>
        )}
      </div>
      <div class="row">
        {outcome !== "rejected_signature" && (
          <Button guarded icon={RotateCcw} onClick={redeliver}>
            Redeliver
          </Button>
        )}
        {threadId && (
          <a class="button" href={threadPath(threadId)}>
            Open thread
          </a>
        )}
      </div>
    </>
  );
}

export function Deliveries(props: Props) {
  const { data, error, reload, pager } = useLog("t3d.hook_deliveries", props);
  const summaryOf = ({ receivedAt, method, bodyBytes, signatureVerified, redeliveryOf, outcome }: DeliveryView) => (
    <>
      <span class="tile-text">
        <span>{dateTime(receivedAt)}</span>
        <span class="small muted">
          {[method, bytes(bodyBytes), signatureVerified && "signed", redeliveryOf && "redelivery"]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </span>
      <Outcome name={outcome} />
    </>
  );
  return (
    <Section title="Deliveries">
      {!data ? (
        <Pending error={error} />
      ) : (
        <ul class="card list">
          {data.deliveries?.length === 0 && <li class="blank">No request has come yet.</li>}
          {data.deliveries?.map((delivery) => (
            <li key={delivery.id}>
              <Fold summary={summaryOf(delivery)}>
                <DeliveryDetail deliveryId={delivery.id} onRedelivered={reload} />
              </Fold>
            </li>
          ))}
        </ul>
      )}
      {pager}
    </Section>
  );
}
