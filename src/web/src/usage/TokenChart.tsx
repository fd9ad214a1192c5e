import { useState } from "preact/hooks";
import type { UsageDay } from "../protocol/operations";
import { findProject } from "../state/shell";
import { compact, dollars, exact, tokensOf } from "../ui/format";

const dayMs = 86_400_000;
/** Projects past this many share the last colour. */
const colours = 6;
const dayFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

const nameOf = (day: string) => dayFormat.format(new Date(day));
const sum = (rows: UsageDay[], of = (row: UsageDay) => tokensOf(row.usage)) =>
  rows.reduce((total, row) => total + of(row), 0);
const ofProject = (rows: UsageDay[], id: string) => rows.filter((row) => row.projectId === id);
const colourOf = (index: number) => `series-${Math.min(index, colours - 1)}`;

/** The next round number, for the top of the scale. */
function roundUp(number: number) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(number, 10)));
  return ([1, 2, 3, 4, 5, 6, 8].find((step) => step * unit >= number) ?? 10) * unit;
}

export function TokenChart({ rows, dayCount }: { rows: UsageDay[]; dayCount: number }) {
  const [pointed, setPointed] = useState<string>();
  if (rows.length === 0) {
    return <p class="card blank">No agent has run in this period.</p>;
  }
  const last = Math.max(Date.now(), ...rows.map((row) => Date.parse(row.day)));
  const days = Array.from({ length: dayCount }, (_, index) => {
    const day = new Date(last - (dayCount - 1 - index) * dayMs).toISOString().slice(0, 10);
    return { day, rows: rows.filter((row) => row.day === day) };
  });
  const ids = [...new Set(rows.map((row) => row.projectId))]
    .map((id) => ({ id, total: sum(ofProject(rows, id)) }))
    .sort((a, b) => b.total - a.total)
    .map(({ id }) => id);
  const top = roundUp(Math.max(...days.map((each) => sum(each.rows))));
  const counted = days.find(({ day }) => day === pointed)?.rows ?? rows;
  const spoken = days
    .filter((each) => each.rows.length > 0)
    .map((each) => `${nameOf(each.day)}: ${compact(sum(each.rows))}`);

  return (
    <div class="card padded stack">
      <p>
        <strong class="figure numbers">{exact(sum(counted))}</strong>{" "}
        <span class="muted">tokens {pointed ? `on ${nameOf(pointed)}` : `in ${dayCount} days`} (UTC)</span>
      </p>
      <div class="chart" role="img" aria-label={`Tokens by day. ${spoken.join("; ")}`}>
        <div class="chart-scale">
          {[top, top / 2, 0].map((mark) => (
            <span key={mark}>{compact(mark)}</span>
          ))}
        </div>
        <div class="chart-bars" onMouseLeave={() => setPointed(undefined)}>
          {days.map(({ day, rows: own }) => (
            <div key={day} onMouseEnter={() => setPointed(day)}>
              {ids.map((id, index) => {
                const share = sum(ofProject(own, id)) / top;
                return share > 0 && <span key={id} class={colourOf(index)} style={{ height: `${100 * share}%` }} />;
              })}
            </div>
          ))}
        </div>
        <div class="chart-days">
          {[0, dayCount >> 1, -1].map((index) => (
            <span key={index}>{nameOf(days.at(index)?.day ?? "")}</span>
          ))}
        </div>
      </div>
      <table class="table">
        <thead>
          <tr>
            <th>Project</th>
            <th>Runs</th>
            <th>Tokens</th>
            <th>Cost</th>
          </tr>
        </thead>
        <tbody>
          {ids.map((id, index) => {
            const own = ofProject(counted, id);
            const cost = sum(own, (row) => row.usage.costUsd ?? 0);
            return (
              <tr key={id}>
                <td>
                  <span class={`swatch ${colourOf(index)}`} />
                  {findProject(id)?.title ?? "A removed project"}
                </td>
                <td>{sum(own, (row) => row.runs)}</td>
                <td>{exact(sum(own))}</td>
                <td>{cost ? dollars(cost) : "–"}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
