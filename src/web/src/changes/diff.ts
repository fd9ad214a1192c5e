import { NeedsForce, type ResultOf } from "../protocol/socket";

export type Diff = ResultOf<"t3d.thread_diff">;

export const yieldsToForce = (error: unknown) => error instanceof NeedsForce;
