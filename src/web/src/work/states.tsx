import type { BatchView, WorkState } from "../protocol/operations";
import { words } from "../ui/format";
import { Badge, type Tone } from "../ui/parts";
import "./work.css";

/** What asks for a person comes first, then what is under way, then what is over. */
export const stateLooks: Record<WorkState, { label: string; tone: Tone }> = {
  needs_you: { label: "Needs you", tone: "amber" },
  failed: { label: "Failed", tone: "red" },
  limited: { label: "Usage limit", tone: "amber" },
  ready: { label: "Ready", tone: "accent" },
  working: { label: "Working", tone: "accent" },
  checking: { label: "Checking", tone: "accent" },
  landing: { label: "Landing", tone: "accent" },
  queued: { label: "Queued", tone: "grey" },
  landed: { label: "Landed", tone: "green" },
  no_change: { label: "No change", tone: "grey" },
  closed: { label: "Closed", tone: "grey" },
};

export type Counts = Record<string, number>;

export const statesIn = (counts: Counts) => (Object.keys(stateLooks) as WorkState[]).filter((state) => counts[state]);

export const StateBadge = ({ state }: { state: WorkState }) => (
  <Badge tone={stateLooks[state].tone}>{stateLooks[state].label}</Badge>
);

export const StateCounts = ({ counts }: { counts: Counts }) => (
  <span class="row wrap state-counts">
    {statesIn(counts).map((state) => (
      <Badge key={state} tone={stateLooks[state].tone}>
        {counts[state]?.toLocaleString("en")} {stateLooks[state].label.toLowerCase()}
      </Badge>
    ))}
  </span>
);

export function BatchBadge({ batch: { state, outcome, picked } }: { batch: BatchView }) {
  if (picked !== null) {
    return <Badge tone="green">Picked</Badge>;
  }
  if (state !== "ended" || !outcome) {
    return <Badge tone={state === "running" ? "accent" : "grey"}>{words(state)}</Badge>;
  }
  return outcome === "succeeded" ? (
    <Badge tone="green">Done</Badge>
  ) : (
    <StateBadge state={outcome === "failed" ? "failed" : "needs_you"} />
  );
}
