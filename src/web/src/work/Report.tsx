import { ClipboardList, Folder } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { LandButton } from "../landing/LandButton";
import { WorkFacts } from "../landing/WorkFacts";
import type { ReportLine } from "../protocol/operations";
import { address, batchPath, changesPath, threadPath } from "../state/router";
import { findProject, findThread, projects, threads } from "../state/shell";
import { stored } from "../state/stored";
import { optionsOf, Picker, Segments } from "../ui/fields";
import { compact, cost, dollars, plural } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Advice, Empty, Notice, Pending, Section } from "../ui/parts";
import { StateBadge, StateCounts } from "./states";

const mostListed = 25;
const mostCostly = 5;
const periods = optionsOf({ "12": "12 hours", "24": "24 hours", "168": "7 days" });
const hours = stored<(typeof periods)[number]["value"]>("reportHours", "24");

function Line({ line }: { line: ReportLine }) {
  const { threadId, state, reason, landing, changed, checkVerdict } = line;
  const thread = findThread(threadId);
  const landed = state === "landed" && landing?.commit && `${landing.commit.slice(0, 7)} on ${landing.target}`;
  const mayLand = thread?.worktreePath && (state === "ready" || (state === "needs_you" && landing?.stage === "held"));
  return (
    <li class="list-row">
      <div class="tile-text">
        <a class="clip title" href={state === "ready" || landed ? changesPath(threadId) : threadPath(threadId)}>
          <strong>{line.title}</strong>
        </a>
        <span class="small muted">
          {findProject(line.projectId)?.title}
          {(landed || reason) && " · "}
          {landed || <Advice text={reason} />}
        </span>
        <WorkFacts work={{ changed, checkVerdict, usage: line.costUsd > 0 ? line : undefined }} />
      </div>
      {mayLand && !thread.batch?.isAlternative && <LandButton thread={thread} />}
    </li>
  );
}

function Lines({ title, lines, count = 0 }: { title: string; lines: ReportLine[]; count?: number }) {
  return lines.length === 0 ? null : (
    <Section title={title}>
      <ul class="card list">
        {lines.map((line) => (
          <Line key={line.threadId} line={line} />
        ))}
        {count > lines.length && <li class="blank">and {(count - lines.length).toLocaleString("en")} more</li>}
      </ul>
    </Section>
  );
}

function Costly({ lines }: { lines: ReportLine[] }) {
  return lines.length === 0 ? null : (
    <Section title="Cost most">
      <ul class="card list">
        {lines.slice(0, mostCostly).map((line) => (
          <li key={line.threadId}>
            <a class="list-row" href={threadPath(line.threadId)}>
              <span class="clip grow">{line.title}</span>
              <StateBadge state={line.state} />
              <span class="numbers nowrap">{cost(line)}</span>
            </a>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Report() {
  const batchId = address.value.searchParams.get("batch") ?? undefined;
  const [projectId, setProjectId] = useState("");
  const since = useMemo(() => new Date(Date.now() - Number(hours.value) * 3_600_000).toISOString(), [hours.value]);
  const selection = batchId ? { batchId } : { since, projectId: projectId || undefined };
  // A button that has been pressed goes with its line. Work that only goes on shows at the slower pace.
  const version = threads.value.filter(({ state }) => state === "ready" || state === "needs_you").length;
  const { data, error } = useQuery("t3d.report", { ...selection, limit: mostListed }, { version, everyMs: 5000 });
  const everyProject = [
    { value: "", label: "All projects" },
    ...projects.value.map(({ id, title }) => ({ value: id, label: title })),
  ];
  return (
    <Page title="Report" crumb={batchId && <a href={batchPath(batchId)}>Batch</a>}>
      {!batchId && (
        <div class="row wrap">
          <Segments label="Period" value={hours.value} options={periods} onChange={(value) => (hours.value = value)} />
          <Picker label="Project" icon={Folder} value={projectId} options={everyProject} onChange={setProjectId} />
        </div>
      )}
      {!data ? (
        <Pending error={error} />
      ) : data.total === 0 ? (
        <Empty icon={ClipboardList} title="Nothing to report" text="No thread has worked in this time." />
      ) : (
        <>
          <section class="card padded stack" aria-label="Totals">
            <p>
              <strong class="figure">{dollars(data.costUsd)}</strong>{" "}
              <span class="muted">
                {data.costIsEstimate && "(estimated) "}
                for {plural(data.total, "thread")} and {compact(data.tokens)} tokens
                {data.unpriced > 0 && `. It leaves out ${plural(data.unpriced, "thread")} of no known cost.`}
              </span>
            </p>
            <StateCounts counts={data.counts} />
          </section>
          {data.halted.map(({ batchId, title, unstarted, reason }) => (
            <Notice key={batchId} tone="amber">
              <a class="link underlined" href={batchPath(batchId)}>
                {title}
              </a>{" "}
              has halted, with {plural(unstarted, "item")} left. <Advice text={reason} />
            </Notice>
          ))}
          <Lines title="Needs you" lines={data.needsYou} count={data.counts.needs_you} />
          <Lines title="Failed" lines={data.failed} count={(data.counts.failed ?? 0) + (data.counts.limited ?? 0)} />
          <Lines title="Ready" lines={data.ready} count={data.counts.ready} />
          <Lines title="Landed" lines={data.landed} count={data.counts.landed} />
          <Costly lines={data.costly} />
        </>
      )}
    </Page>
  );
}
