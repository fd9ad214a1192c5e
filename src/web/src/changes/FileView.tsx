import type { StructuredPatch } from "diff";
import { useMemo, useState } from "preact/hooks";
import type { FileStat } from "../protocol/operations";
import { Highlighted } from "../text/Code";
import { Button } from "../ui/Button";
import { plural, words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Badge, Fold, LineCounts, Pending } from "../ui/parts";
import { linesOf, patchesByPath } from "./patches";
import "./diff.css";

const linesPerPage = 1000;
const signs = { added: "+", removed: "−", same: "", hunk: "" };

function Lines({ patch, path }: { patch: StructuredPatch; path: string }) {
  const lines = useMemo(() => linesOf(patch), [patch]);
  const [shown, setShown] = useState(linesPerPage);
  const language = /\.(\w+)$/.exec(path)?.[1];
  return (
    <>
      <div class="diff">
        {lines.slice(0, shown).map(({ kind, text, before, after }, index) => (
          <div key={index} class={kind}>
            <span class="gutter">{before}</span>
            <span class="gutter">{after}</span>
            <span class="sign">{signs[kind]}</span>
            <span>
              <Highlighted code={text} language={kind === "hunk" ? undefined : language} />
            </span>
          </div>
        ))}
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
  const summary = (
    <>
      <span class="clip from-start mono path">
        <bdi dir="ltr">{file.path}</bdi>
      </span>
      {file.kind !== "modified" && <Badge>{words(file.kind)}</Badge>}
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
