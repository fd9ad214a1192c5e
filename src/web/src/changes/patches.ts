import { parsePatch, type StructuredPatch } from "diff";

export interface Line {
  kind: "hunk" | "added" | "removed" | "same";
  text: string;
  before?: number;
  after?: number;
}

/** Makes the header of the last hunk count the lines that it still has. */
function recounted(part: string) {
  const start = part.lastIndexOf("\n@@ ") + 1;
  const [header = "", ...lines] = part.slice(start).split("\n");
  const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(header) ?? [];
  const count = (sign: string) => lines.filter((line) => line.startsWith(" ") || line.startsWith(sign)).length;
  return from ? `${part.slice(0, start)}@@ -${from},${count("-")} +${to},${count("+")} @@\n${lines.join("\n")}` : part;
}

/** A git patch, file by file. A file's part may be cut short at the end of a line. */
export function patchesByPath(text: string) {
  const patches = new Map<string, StructuredPatch>();
  for (const part of text.split(/^(?=diff --git )/m)) {
    try {
      for (const patch of parsePatch(recounted(part))) {
        const name = patch.newFileName === "/dev/null" ? patch.oldFileName : patch.newFileName;
        patches.set(name?.replace(/^[ab]\//, "") ?? "", patch);
      }
    } catch {
      // It was cut within its header.
      continue;
    }
  }
  return patches;
}

/** The lines that it adds and removes. */
export const countOf = (patch?: StructuredPatch) =>
  patch?.hunks.reduce((sum, { lines }) => sum + lines.filter((line) => /^[+-]/.test(line)).length, 0) ?? 0;

export function linesOf(patch: StructuredPatch) {
  const lines: Line[] = [];
  for (const hunk of patch.hunks) {
    let before = hunk.oldStart;
    let after = hunk.newStart;
    if (before > 1 || after > 1) {
      lines.push({ kind: "hunk", text: `From line ${after}` });
    }
    for (const line of hunk.lines) {
      const text = line.slice(1);
      if (line.startsWith("+")) {
        lines.push({ kind: "added", text, after: after++ });
      } else if (line.startsWith("-")) {
        lines.push({ kind: "removed", text, before: before++ });
      } else if (line.startsWith("\\")) {
        lines.push({ kind: "hunk", text: text.trim() });
      } else {
        lines.push({ kind: "same", text, before: before++, after: after++ });
      }
    }
  }
  return lines;
}
