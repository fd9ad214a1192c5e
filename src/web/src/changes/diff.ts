import type { FileStat, FileVersion } from "../protocol/operations";
import { NeedsForce, type ResultOf } from "../protocol/socket";

export type Diff = ResultOf<"t3d.thread_diff">;
export type ChangedFile = FileStat & FileVersion;

/** Which diff is shown. */
export interface DiffQuery {
  threadId?: string;
  turn?: number;
  ignoreWhitespace?: boolean;
}

/** With these, a diff is the list from which its files are loaded one by one. */
export const asListing = { statOnly: true, withVersions: true };

export const filesOf = ({ files, versions }: Diff): ChangedFile[] =>
  files.map((file, index) => ({ ...file, version: "", ...versions?.[index] }));

/**
 * The arguments for one file. The dot and the slash keep spaces at the ends of its name. A name that is not UTF-8
 * cannot be sent, so its folder stands for it.
 */
export const argumentsFor = ({ path, oldPath }: ChangedFile, query: DiffQuery) =>
  `${path}${oldPath}`.includes("\uFFFD")
    ? { ...query, path: `./${path.replace(/[^/]*\uFFFD.*/s, "")}` }
    : { ...query, path: `./${path}/`, oldPath };

export const yieldsToForce = (error: unknown) => error instanceof NeedsForce;
