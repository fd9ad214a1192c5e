import { parsePatch, type StructuredPatch } from "diff";

export interface Line {
  kind: "hunk" | "added" | "removed" | "same";
  text: string;
  before?: number;
  after?: number;
}

/** A git patch, file by file. A file whose part is cut short is left out. */
export function patchesByPath(text: string) {
  const patches = new Map<string, StructuredPatch>();
  for (const part of text.split(/^(?=diff --git )/m)) {
    try {
      for (const patch of parsePatch(part)) {
        const name = patch.newFileName === "/dev/null" ? patch.oldFileName : patch.newFileName;
        patches.set(name?.replace(/^[ab]\//, "") ?? "", patch);
      }
    } catch {
      continue;
    }
  }
  return patches;
}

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
