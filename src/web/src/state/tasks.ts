import { computed } from "@preact/signals";
import type { Thread } from "../protocol/records";
import { isDelegated } from "./attention";
import { threads } from "./shell";

const failed = computed(() => threads.value.filter((each) => each.lastError && isDelegated(each) && !each.archivedAt));

/** A thread can finish well although these did not. */
export const failedTasksOf = ({ id }: Thread) => failed.value.filter((each) => each.lineage.parentThreadId === id);
