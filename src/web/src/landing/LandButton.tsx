import { GitMerge } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Diff } from "../changes/diff";
import type { Thread } from "../protocol/records";
import { isHeld } from "../state/attention";
import { Button } from "../ui/Button";
import { lazy, Nothing } from "../ui/lazy";

const LandDialog = lazy(async () => (await import("./LandDialog")).LandDialog, Nothing);

interface Props {
  thread: Thread;
  /** The change that is on the screen. Without one, the dialog reads it. */
  change?: Diff;
  disabled?: boolean;
}

export function LandButton({ thread, change, disabled }: Props) {
  const [opened, setOpened] = useState<{ reviewed?: Diff }>();
  const open = () => setOpened({ reviewed: change });
  return (
    <>
      <Button guarded kind="primary" icon={GitMerge} disabled={disabled} onClick={open}>
        {isHeld(thread) ? "Land again…" : "Land…"}
      </Button>
      {opened && <LandDialog thread={thread} reviewed={opened.reviewed} onClose={() => setOpened(undefined)} />}
    </>
  );
}
