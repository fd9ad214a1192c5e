import { useState } from "preact/hooks";
import { Button } from "../ui/Button";

/** The cursors that led to the page in view. */
export function usePages() {
  const [trail, setTrail] = useState<number[]>([]);
  return { trail, setTrail, cursor: trail.at(-1) };
}

export function Pager({
  pages: { trail, setTrail },
  next,
}: {
  pages: ReturnType<typeof usePages>;
  next?: number | null;
}) {
  const hasNext = typeof next === "number";
  return trail.length === 0 && !hasNext ? null : (
    <div class="row">
      <Button disabled={trail.length === 0} onClick={() => setTrail(trail.slice(0, -1))}>
        Previous
      </Button>
      <Button disabled={!hasNext} onClick={() => hasNext && setTrail([...trail, next])}>
        Next
      </Button>
    </div>
  );
}
