import type { StructuredPatch } from "diff";
import { Fragment } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import type { FileStat } from "../protocol/operations";
import { RemarksAt } from "../review/Comments";
import { keyOf, RemarksContext, type Spot } from "../review/remarks";
import { Highlighted } from "../text/Code";
import { Button } from "../ui/Button";
import { plural, words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Badge, Fold, LineCounts, Pending } from "../ui/parts";
import { type Line, linesOf, patchesByPath } from "./patches";
import "./diff.css";

const linesPerPage = 1000;
const signs = { added: "+", removed: "−", same: "", hunk: "" };
const modeChanges: Partial<Record<string, string>> = { "100755": "Made executable", "100644": "No longer executable" };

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

function Lines({ patch, path }: { patch: StructuredPatch; path: string }) {
  const lines = useMemo(() => linesOf(patch), [patch]);
  const [shown, setShown] = useState(linesPerPage);
  const language = /\.(\w+)$/.exec(path)?.[1];
  const remarks = useContext(RemarksContext);
  const said = remarks ? [...remarks.comments, ...remarks.findings] : [];
  const remarked = new Set([...said.map(keyOf), ...(remarks?.drafts.keys() ?? [])]);
  const first = lines.find((line) => line.kind !== "hunk");
  const draw = (line: Line, index: number) => {
    const { kind, text, before, after } = line;
    const spot = remarks && spotOf(path, line);
    return (
      <Fragment key={spot ? keyOf(spot) : index}>
        <div class={kind}>
          <span class="gutter">{before}</span>
          <span class="gutter">{after}</span>
          <span class="sign">{signs[kind]}</span>
          <span>
            <Highlighted code={text} language={kind === "hunk" ? undefined : language} />
          </span>
          {spot && (
            <button
              class="on-line"
              tabIndex={line === first ? 0 : -1}
              aria-label={`Comment on ${spot.isOld ? "old " : ""}line ${spot.line}`}
              onClick={() => remarks.open(spot)}
            />
          )}
        </div>
        {spot && remarked.has(keyOf(spot)) && <RemarksAt spot={spot} remarks={remarks} />}
      </Fragment>
    );
  };
  return (
    <>
      <div class="diff" onKeyDown={moveAmongLines}>
        {lines.slice(0, shown).map(draw)}
      </div>
      {lines.length > shown && (
        <Button kind="quiet" onClick={() => setShown(shown + linesPerPage)}>
          Show more ({plural(lines.length - shown, "line")} left)
        </Button>
      )}
    </>
  );
}

function LinesAlone({ path, query }: { path: string; query: object }) {
  const { data, error } = useQuery("t3d.thread_diff", { ...query, path });
  const patch = useMemo(() => patchesByPath(data?.diff ?? "").get(path), [data, path]);
  return !data ? (
    <Pending error={error} />
  ) : (
    <>
      {patch && <Lines patch={patch} path={path} />}
      {data.truncated && <p class="blank">The rest of this file's diff is too large to show.</p>}
    </>
  );
}

interface FileProps {
  file: FileStat;
  patch?: StructuredPatch;
  open: boolean;
  /** The query for the diff, if that had no room for all of this file. */
  reload?: object;
}

export function FileView({ file, patch, open, reload }: FileProps) {
  const { oldMode, newMode } = patch ?? {};
  const modeChange = oldMode && newMode && oldMode !== newMode && (modeChanges[newMode] ?? `Mode ${newMode}`);
  const summary = (
    <>
      <span class="clip from-start mono path">
        <bdi dir="ltr">{file.path}</bdi>
      </span>
      {file.kind !== "modified" && <Badge>{words(file.kind)}</Badge>}
      {modeChange && <Badge>{modeChange}</Badge>}
      <span class="grow" />
      <LineCounts {...file} />
    </>
  );
  return (
    <Fold class="card file" summary={summary} startsOpen={open}>
      {file.kind === "renamed" && patch && <p class="blank">Renamed from {patch.oldFileName?.slice(2)}</p>}
      {reload ? (
        <LinesAlone path={file.path} query={reload} />
      ) : patch?.hunks.length ? (
        <Lines patch={patch} path={file.path} />
      ) : (
        file.kind !== "renamed" && <p class="blank">{patch?.isBinary ? "A binary file." : "No lines to show."}</p>
      )}
    </Fold>
  );
}
