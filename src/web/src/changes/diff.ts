import type { ResultOf } from "../protocol/socket";
import { messageOf } from "../state/toasts";

export type Diff = ResultOf<"t3d.thread_diff">;

/** The daemon says so where a refusal can be overridden. */
export const yieldsToForce = (error: unknown) => messageOf(error).includes("--force");
