import { useMemo, useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { Notice } from "../ui/parts";
import type { Diff } from "./diff";
import { FileView } from "./FileView";
import { countOf, patchesByPath } from "./patches";

const mostNamed = 10;
const filesPerPage = 200;
const linesOpenAtFirst = 1500;

export function Notices({ diff: { leftOut, warnings = [] } }: { diff: Diff }) {
  const more = leftOut.length > mostNamed ? ` and ${leftOut.length - mostNamed} more` : "";
  const named = leftOut.slice(0, mostNamed).join(", ");
  const left = `Not part of the change, as too large, ignored before, or a repository of its own: ${named}`;
  return (
    <>
      {[...warnings, ...(leftOut.length > 0 ? [`${left}${more}.`] : [])].map((text) => (
        <Notice key={text} tone="amber">
          {text}
        </Notice>
      ))}
    </>
  );
}

export function Files({ diff, query }: { diff: Diff; query: object }) {
  const patches = useMemo(() => patchesByPath(diff.diff), [diff.diff]);
  const [shown, setShown] = useState(filesPerPage);
  let lines = 0;
  return (
    <div class="stack">
      {diff.truncated && <Notice tone="amber">This diff is large. Its largest files load when you open them.</Notice>}
      {diff.files.slice(0, shown).map((file) => {
        lines += file.additions + file.deletions;
        const patch = patches.get(file.path);
        const isCut = diff.truncated && !patch?.isBinary && countOf(patch) < file.additions + file.deletions;
        const open = !isCut && lines < linesOpenAtFirst;
        return <FileView key={file.path} file={file} patch={patch} open={open} reload={isCut ? query : undefined} />;
      })}
      {diff.files.length > shown && <Button onClick={() => setShown(shown + filesPerPage)}>Show more files</Button>}
    </div>
  );
}
