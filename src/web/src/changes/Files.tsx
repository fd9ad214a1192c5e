import { Button } from "../ui/Button";
import { exact } from "../ui/format";
import { Notice } from "../ui/parts";
import type { Diff } from "./diff";
import { FileView } from "./FileView";
import { filesPerPage, type Reading } from "./reading";
import "./diff.css";

const mostNamed = 10;

export function Notices({ diff: { leftOut, warnings = [], truncated, files } }: { diff: Diff }) {
  const more = leftOut.length > mostNamed ? ` and ${leftOut.length - mostNamed} more` : "";
  const named = leftOut.slice(0, mostNamed).join(", ");
  const texts = [
    ...warnings,
    named && `Not part of the change, as too large, ignored before, or a repository of its own: ${named}${more}.`,
    truncated && `Only the first ${exact(files.length)} files are listed. The others are part of the change too.`,
  ];
  return (
    <>
      {texts.filter(Boolean).map((text) => (
        <Notice key={text} tone="amber">
          {text}
        </Notice>
      ))}
    </>
  );
}

export function Files({ reading, isSplit = false }: { reading: Reading; isSplit?: boolean }) {
  const { files, first, goTo } = reading;
  const end = first + filesPerPage;
  const later = files.length - end;
  return (
    <div ref={reading.list} class="stack">
      {first > 0 && <Button onClick={() => goTo(files[first - 1])}>Earlier files ({exact(first)})</Button>}
      {files.slice(first, end).map((file) => (
        <FileView key={file.path} file={file} reading={reading} isSplit={isSplit} />
      ))}
      {later > 0 && <Button onClick={() => goTo(files[end])}>Later files ({exact(later)})</Button>}
    </div>
  );
}
