import type { FileStat } from "../protocol/types";
import { messageOf } from "../state/toasts";

export interface Diff {
  diff: string;
  truncated: boolean;
  files: FileStat[];
  additions: number;
  deletions: number;
  leftOut: string[];
  /** These two come with a thread's whole change alone. */
  change?: string;
  warnings?: string[];
}

/** The daemon says so where a refusal can be overridden. */
export const yieldsToForce = (error: unknown) => messageOf(error).includes("--force");
