import type { Conflicts } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { findThread } from "../state/shell";
import { cost, plural } from "../ui/format";
import { Badge, LineCounts } from "../ui/parts";

export function describeConflicts({ withTarget, threadIds }: Conflicts) {
  const only = threadIds.length === 1 && findThread(threadIds[0] ?? "");
  const others = only ? `“${only.title}”` : threadIds.length > 0 && plural(threadIds.length, "other thread");
  return `Conflicts with ${[withTarget && "its target", others].filter(Boolean).join(" and ")}`;
}

interface Work extends Pick<Thread, "changed" | "checkVerdict" | "conflicts"> {
  usage?: Parameters<typeof cost>[0];
}

/** What decides whether to land a thread: its size, check, cost and conflicts. */
export function WorkFacts({ work: { changed, checkVerdict, usage, conflicts } }: { work: Work }) {
  return (
    <p class="row wrap small muted work-facts">
      {changed && (
        <span>
          {plural(changed.files, "file")} <LineCounts {...changed} />
        </span>
      )}
      {checkVerdict ? (
        <Badge tone={checkVerdict === "passed" ? "green" : "red"}>Check {checkVerdict}</Badge>
      ) : (
        changed && <Badge>Not checked</Badge>
      )}
      {usage?.costUsd !== undefined && <span>{cost(usage)}</span>}
      {conflicts && <span class="amber">{describeConflicts(conflicts)}</span>}
    </p>
  );
}
