// The lines of one file's diff, in one column or side by side.

import { Fragment } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { RemarksAt } from "../review/Comments";
import { keyOf, RemarksContext, type Spot } from "../review/remarks";
import { Highlighted } from "../text/Code";
import { Button } from "../ui/Button";
import { plural } from "../ui/format";
import { type Line, type Row, sideBySide } from "./patches";

export const linesPerPage = 1000;
const signs = { added: "+", removed: "−", same: "", hunk: "" };

const spotOf = (path: string, { before, after }: Line): Spot | undefined =>
  after ? { path, line: after } : before ? { path, line: before, isOld: true } : undefined;

/** A file has one stop for Tab. From there the arrows go through its lines. */
function moveAmongLines(event: KeyboardEvent & { currentTarget: HTMLElement }) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const buttons = step ? [...event.currentTarget.querySelectorAll<HTMLElement>(".on-line")] : [];
  const at = buttons.findIndex((button) => button === event.target);
  if (step && at >= 0) {
    event.preventDefault();
    buttons[at + step]?.focus();
  }
}

export function Lines({ lines, path, isSplit }: { lines: Line[]; path: string; isSplit: boolean }) {
  const rows = useMemo(() => (isSplit ? sideBySide(lines) : lines.map((line) => [line])), [lines, isSplit]);
  const [shown, setShown] = useState(linesPerPage);
  const language = /\.(\w+)$/.exec(path)?.[1];
  const remarks = useContext(RemarksContext);
  const said = remarks ? [...remarks.comments, ...remarks.findings] : [];
  const remarked = [...said.map(keyOf), ...(remarks?.drafts.keys() ?? [])].filter((key) => key.startsWith(path));
  const first = lines.find((line) => line.kind !== "hunk");

  const drawLine = (line?: Line, spot?: Spot) =>
    !line ? (
      <div class="absent" />
    ) : (
      <div class={line.kind} {...(line.startsChange && { class: `${line.kind} starts-change`, tabIndex: -1 })}>
        <span class="gutter">{line.before}</span>
        <span class="gutter">{line.after}</span>
        <span class="sign">{signs[line.kind]}</span>
        <span>
          <Highlighted code={line.text} language={line.kind === "hunk" ? undefined : language} />
        </span>
        {spot && (
          <button
            class="on-line"
            data-spot={keyOf(spot)}
            tabIndex={line === first ? 0 : -1}
            aria-label={`Comment on ${spot.isOld ? "old " : ""}line ${spot.line}`}
            onClick={() => remarks?.open(spot)}
          />
        )}
      </div>
    );
  const drawRow = (row: Row, index: number) => {
    // A line that stands on both sides takes its comments on the right.
    const spots = row.map((line, side) => (remarks && line && line !== row[side + 1] ? spotOf(path, line) : undefined));
    const cells = row.map((line, side) => drawLine(line, spots[side]));
    const spot = spots.findLast(Boolean);
    return (
      <Fragment key={spot ? keyOf(spot) : index}>
        {cells.length > 1 ? <section class="pair">{cells}</section> : cells}
        {spots.map((each) => each && remarked.includes(keyOf(each)) && <RemarksAt spot={each} />)}
      </Fragment>
    );
  };
  // The screen is drawn again for each change of any thread, and these are most of it.
  const drawn = useMemo(
    () => (
      <div class="diff" onKeyDown={moveAmongLines}>
        {rows.slice(0, shown).map(drawRow)}
      </div>
    ),
    [rows, shown, remarks && remarked.join("\0")],
  );
  return (
    <>
      {drawn}
      {rows.length > shown && (
        <Button kind="quiet" onClick={() => setShown(shown + linesPerPage)}>
          Show more ({plural(rows.length - shown, "line")} left)
        </Button>
      )}
    </>
  );
}
