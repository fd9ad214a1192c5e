import { useState } from "preact/hooks";
import type { ProviderUsage, WindowView } from "../protocol/operations";
import { now } from "../state/device";
import { providerName } from "../state/providers";
import { optionsOf, Segments } from "../ui/fields";
import { dateTime, dollars, exact, plural, tokensOf, until, words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Pending, Section } from "../ui/parts";
import { TokenChart } from "./TokenChart";
import "./usage.css";

function WindowMeter({ id, usedPercent, resetsAt, hasReset }: WindowView) {
  const percent = hasReset ? 0 : Math.min(100, Math.round(usedPercent));
  const name = words(id)
    .replace(/^Five hour/, "5 hours")
    .replace(/^Seven day/, "7 days");
  return (
    <div class="window">
      <p class="row">
        <span class="grow">{name}</span>
        <span class="numbers">{percent}% used</span>
      </p>
      <div class="meter" role="meter" aria-label={name} aria-valuenow={percent}>
        <div class={percent >= 90 ? "red" : percent >= 75 ? "amber" : "accent"} style={{ width: `${percent}%` }} />
      </div>
      {resetsAt && (
        <p class="small muted">
          {hasReset ? `Reset at ${dateTime(resetsAt)}` : `Resets ${until(resetsAt, now.value)}, ${dateTime(resetsAt)}`}
        </p>
      )}
    </div>
  );
}

function ProviderCard({ providerInstanceId, windows, runs, usage }: ProviderUsage) {
  return (
    <li class="card padded stack">
      <div>
        <h3>{providerName(providerInstanceId)}</h3>
        <p class="small muted">
          {plural(runs, "run")} · {exact(tokensOf(usage))} tokens{usage.costUsd ? ` · ${dollars(usage.costUsd)}` : ""}
        </p>
      </div>
      {windows.map((window) => (
        <WindowMeter key={window.id} {...window} />
      ))}
      {windows.length === 0 && <p class="small muted">It has reported no usage window.</p>}
    </li>
  );
}

export function UsageScreen() {
  const [days, setDays] = useState<"7" | "30" | "90">("30");
  const { latest, error } = useQuery(
    "t3d.t3_usage",
    { days: Number(days) },
    { everyMs: 15_000 },
  );
  const periods = optionsOf({ "7": "7 days", "30": "30 days", "90": "90 days" });
  const shown =
    latest?.providers.filter((each) => each.runs > 0 || each.windows.length > 0).sort((a, b) => b.runs - a.runs) ?? [];
  return (
    <Page title="Usage" actions={<Segments label="Period" value={days} options={periods} onChange={setDays} />}>
      {!latest ? (
        <Pending error={error} />
      ) : (
        <>
          {shown.length > 0 && (
            <Section title="Providers">
              <ul class="grid">
                {shown.map((each) => (
                  <ProviderCard key={each.providerInstanceId} {...each} />
                ))}
              </ul>
            </Section>
          )}
          <Section title="Tokens by day and project">
            <TokenChart rows={latest.days} dayCount={Number(days)} />
          </Section>
        </>
      )}
    </Page>
  );
}
