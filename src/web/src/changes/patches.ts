import { parsePatch, type StructuredPatch } from "diff";

export interface Line {
  kind: "hunk" | "added" | "removed" | "same";
  text: string;
  before?: number;
  after?: number;
  /** It is the first of changed lines that follow each other. */
  startsChange?: boolean;
}

/** A line, or what stands left and right of each other. */
export type Row = (Line | undefined)[];

/** Makes the header of the last hunk count the lines that it still has. */
function recounted(part: string) {
  const start = part.lastIndexOf("\n@@ ") + 1;
  const [header = "", ...lines] = part.slice(start).split("\n");
  const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(header) ?? [];
  const count = (sign: string) => lines.filter((line) => line.startsWith(" ") || line.startsWith(sign)).length;
  return from ? `${part.slice(0, start)}@@ -${from},${count("-")} +${to},${count("+")} @@\n${lines.join("\n")}` : part;
}

/** A git patch, file by file. A file's part may be cut short at the end of a line. */
export function partsOf(text: string) {
  return text.split(/^(?=diff --git )/m).flatMap((part) => {
    try {
      return part ? parsePatch(recounted(part)) : [];
    } catch {
      // It was cut within its header.
      return [];
    }
  });
}

export const pathOf = ({ oldFileName, newFileName }: StructuredPatch) =>
  (newFileName === "/dev/null" ? oldFileName : newFileName)?.replace(/^[ab]\//, "");

/** A file has two parts if it has become a link, or ceased to be one. */
export function linesOf(parts: StructuredPatch[]) {
  const lines: Line[] = [];
  for (const hunk of parts.flatMap((part) => part.hunks)) {
    let before = hunk.oldStart;
    let after = hunk.newStart;
    let startsChange = true;
    if (before > 1 || after > 1) {
      lines.push({ kind: "hunk", text: `From line ${after}` });
    }
    for (const line of hunk.lines) {
      const text = line.slice(1);
      if (line.startsWith("+")) {
        lines.push({ kind: "added", text, after: after++, startsChange });
      } else if (line.startsWith("-")) {
        lines.push({ kind: "removed", text, before: before++, startsChange });
      } else if (line.startsWith("\\")) {
        lines.push({ kind: "hunk", text: text.trim() });
      } else {
        lines.push({ kind: "same", text, before: before++, after: after++ });
      }
      startsChange = !/^[-+\\]/.test(line);
    }
  }
  return lines;
}

/** Each added line goes beside the first removed one that has nothing beside it yet. */
export function sideBySide(lines: Line[]) {
  const rows: Row[] = [];
  let unpaired = 0;
  for (const line of lines) {
    unpaired = line.startsChange ? rows.length : unpaired;
    const waiting = rows[unpaired];
    if (line.kind === "added" && waiting?.[0]?.kind === "removed") {
      waiting[1] = line;
      unpaired++;
    } else {
      rows.push({ hunk: [line], same: [line, line], removed: [line, undefined], added: [undefined, line] }[line.kind]);
    }
  }
  return rows;
}
