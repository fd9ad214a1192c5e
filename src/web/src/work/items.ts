// All items of a batch, kept current without reading all of them for each change.

import { useEffect, useMemo, useState } from "preact/hooks";
import type { BatchItemView, BatchView } from "../protocol/operations";
import { read } from "../protocol/socket";
import { messageOf } from "../state/toasts";

const pageSize = 500;
const unsettled = new Set(["working", "checking", "landing", "needs_you", "limited"]);

interface ItemPage {
  cursor?: number;
  items: BatchItemView[];
}

/** The lower, the likelier that it has changed. One of 0 is read in any case. */
function rankOf({ items }: ItemPage) {
  if (items.length === 0 || items.some(({ state }) => unsettled.has(state))) {
    return 0;
  }
  return items.some(({ state }) => state === "queued") ? 1 : 2;
}

function agrees(pages: ItemPage[], counts: BatchView["counts"]) {
  const left = { ...counts };
  pages.forEach(({ items }) => items.forEach(({ state }) => (left[state] = (left[state] ?? 0) - 1)));
  return Object.values(left).every((count) => count === 0);
}

/** Reads the pages with work under way, and then others until the states add up to the batch's counts. */
async function refresh(batchId: string, pages: ItemPage[], isWanted: () => boolean) {
  const fresh = new Set<ItemPage>();
  let counts: BatchView["counts"] | undefined;
  while (isWanted()) {
    const [page] = pages.filter((each) => !fresh.has(each)).sort((a, b) => rankOf(a) - rankOf(b));
    if (!page || (counts && rankOf(page) > 0 && agrees(pages, counts))) {
      return;
    }
    const shown = await read("t3d.batch_show", { batchId, cursor: page.cursor, limit: pageSize });
    page.items = shown.items;
    counts = shown.counts;
    fresh.add(page);
    if (shown.nextCursor !== null && page === pages.at(-1)) {
      pages.push({ cursor: shown.nextCursor, items: [] });
    }
  }
}

export function useItems({ batchId, updatedAt, counts }: BatchView) {
  const state = useMemo(() => ({ pages: [{ items: [] }] as ItemPage[], isReading: false, isOpen: true }), [batchId]);
  const [shown, setShown] = useState<{ version?: string; items?: BatchItemView[]; error?: string }>({});
  const version = `${updatedAt} ${JSON.stringify(counts)}`;
  useEffect(() => () => void (state.isOpen = false), [state]);
  // One read at a time. What changes meanwhile is read once that has been shown, and a failed one at the next poll.
  useEffect(() => {
    if (!state.isReading && shown.version !== version) {
      state.isReading = true;
      void refresh(batchId, state.pages, () => state.isOpen)
        .finally(() => (state.isReading = false))
        .then(
          () => setShown({ version, items: state.pages.flatMap((page) => page.items) }),
          (failure) => setShown((before) => ({ ...before, error: messageOf(failure) })),
        );
    }
  }, [counts, shown.version]);
  return shown;
}
