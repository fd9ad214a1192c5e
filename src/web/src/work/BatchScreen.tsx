import { ClipboardList, Gauge, Pause, Play, RotateCcw, Square } from "lucide-preact";
import { useState } from "preact/hooks";
import { newId } from "../protocol/commands";
import type { BatchView } from "../protocol/operations";
import { call } from "../protocol/socket";
import { navigate } from "../state/router";
import { findProject } from "../state/shell";
import { toast } from "../state/toasts";
import { Button } from "../ui/Button";
import { ask, FormDialog } from "../ui/Dialog";
import { Field, TextInput } from "../ui/fields";
import { dollars, plural } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { MenuButton } from "../ui/Menu";
import { Page } from "../ui/Page";
import { Advice, Ago, Notice, Pending } from "../ui/parts";
import { Board } from "./Board";
import { Comparison } from "./Comparison";
import { useItems } from "./items";
import { BatchBadge, StateCounts } from "./states";

const crumb = <a href="/app/batches">Batches</a>;

/** An empty field leaves that limit as it is. */
function numberIn(text: string, name: string) {
  if (text.trim() && !/^\$?\d+(\.\d+)?$/.test(text.trim())) {
    throw new Error(`${name} must be a number, such as 4.`);
  }
  return text.trim() ? Number(text.replace("$", "")) : undefined;
}

function LimitsDialog({ batch, onClose }: { batch: BatchView; onClose: () => void }) {
  const [budget, setBudget] = useState("");
  const [each, setEach] = useState("");
  const [jobs, setJobs] = useState("");
  const resume = () =>
    call("t3d.batch_resume", {
      batchId: batch.batchId,
      budgetUsd: numberIn(budget, "The budget"),
      eachUsd: numberIn(each, "The limit for each item"),
      jobs: numberIn(jobs, "Items at once"),
    });
  const action = batch.state === "running" ? "Save" : "Save and resume";
  return (
    <FormDialog title="Change the limits" action={action} onSubmit={resume} onClose={onClose}>
      <Field label="Budget in dollars" hint={`It has spent ${dollars(batch.costUsd)}. An empty field stays as it is.`}>
        <TextInput autofocus placeholder={`${batch.budgetUsd ?? "None"}`} value={budget} onChange={setBudget} />
      </Field>
      <div class="fields">
        <Field label="Dollars for each item">
          <TextInput placeholder={`${batch.eachUsd ?? "No limit"}`} value={each} onChange={setEach} />
        </Field>
        <Field label="Items at once">
          <TextInput placeholder={`${batch.jobs}`} value={jobs} onChange={setJobs} />
        </Field>
      </div>
    </FormDialog>
  );
}

function Summary({ batch }: { batch: BatchView }) {
  const { costUsd, budgetUsd, eachUsd } = batch;
  const percent = budgetUsd ? Math.min(100, Math.round((100 * costUsd) / budgetUsd)) : 100;
  const facts = [
    findProject(batch.projectId)?.title,
    plural(batch.total, batch.hasAlternatives ? "alternative" : "item"),
    !batch.hasAlternatives && `${batch.jobs} at once`,
    eachUsd !== null && `${dollars(eachUsd)} each at most`,
    batch.lands && "lands each",
  ];
  return (
    <section class="card padded stack" aria-label="Summary">
      <div class="row wrap">
        <p class="grow">
          <strong class="figure">{dollars(costUsd)}</strong>{" "}
          <span class="muted">
            {batch.costIsEstimate && "(estimated) "}
            {budgetUsd === null ? "spent" : `of ${dollars(budgetUsd)}`}
          </span>
        </p>
        <BatchBadge batch={batch} />
      </div>
      {budgetUsd !== null && (
        <div class="meter" role="meter" aria-label="Budget spent" aria-valuenow={percent}>
          <div class={batch.isOverBudget ? "amber" : "accent"} style={{ width: `${percent}%` }} />
        </div>
      )}
      <div class="row wrap">
        <StateCounts counts={batch.counts} />
        <span class="small muted">
          {facts.filter(Boolean).join(" · ")} · started <Ago time={batch.createdAt} />
        </span>
      </div>
    </section>
  );
}

function OpenBatch({ batch, reload }: { batch: BatchView; reload: () => void }) {
  const { batchId, state, counts } = batch;
  const [editing, setEditing] = useState(false);
  const { items, error } = useItems(batch);
  const act = (method: "t3d.batch_pause" | "t3d.batch_resume" | "t3d.batch_stop") => () =>
    call(method, { batchId }).then(reload);
  const retry = async () => {
    const text = "Each starts again in a new thread, and its old thread is archived. The batch resumes.";
    if (await ask({ title: "Retry the failed items?", text, action: "Retry" })) {
      const { retried } = await call("t3d.batch_retry", { batchId, clientRequestId: newId() });
      toast(`${plural(retried, "item")} queued again`);
      reload();
    }
  };
  const stop = async () => {
    const text = "Its running items are stopped, and no more start. Their threads and worktrees stay.";
    if (await ask({ title: "Stop this batch?", text, action: "Stop", danger: true })) {
      await act("t3d.batch_stop")();
    }
  };
  const isOpen = batch.picked === null;
  const more = () => [
    { label: "Report", icon: ClipboardList, run: () => navigate(`/app/report?batch=${encodeURIComponent(batchId)}`) },
    ...(isOpen ? [{ label: "Change the limits…", icon: Gauge, run: () => setEditing(true) }] : []),
    ...(isOpen && (counts.failed || counts.limited) ? [{ label: "Retry failed…", icon: RotateCcw, run: retry }] : []),
    ...(isOpen && state !== "stopped" ? [{ label: "Stop…", icon: Square, danger: true, run: stop }] : []),
  ];
  const actions = (
    <>
      {isOpen && state === "running" && !batch.hasAlternatives && (
        <Button guarded key="pause" icon={Pause} onClick={act("t3d.batch_pause")}>
          Pause
        </Button>
      )}
      {isOpen && (state === "paused" || state === "stopped") && (
        <Button guarded key="resume" icon={Play} onClick={act("t3d.batch_resume")}>
          Resume
        </Button>
      )}
      <MenuButton label="Batch actions" actions={more} />
    </>
  );
  const raise = batch.isOverBudget && <Button onClick={() => setEditing(true)}>Raise the budget…</Button>;
  const View = batch.hasAlternatives ? Comparison : Board;
  return (
    <Page wide title={batch.title} crumb={crumb} actions={actions}>
      <Summary batch={batch} />
      {batch.reason && isOpen && (
        <Notice tone="amber" action={raise}>
          <Advice text={batch.reason} />
        </Notice>
      )}
      {(error || !items) && <Pending error={error} />}
      {items && <View batch={batch} items={items} reload={reload} />}
      {editing && <LimitsDialog batch={batch} onClose={() => (setEditing(false), reload())} />}
    </Page>
  );
}

export function BatchScreen({ id }: { id: string }) {
  const { data, error, reload } = useQuery("t3d.batch_show", { batchId: id, limit: 1 }, { everyMs: 2000 });
  return data ? (
    <OpenBatch key={data.batchId} batch={data} reload={reload} />
  ) : (
    <Page title="Batch" crumb={crumb}>
      <Pending error={error} />
    </Page>
  );
}
