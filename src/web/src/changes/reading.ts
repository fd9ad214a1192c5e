// Where a person is in a diff: the current file, what is folded and what is viewed.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { type ChangedFile, type Diff, type DiffQuery, filesOf } from "./diff";
import { viewedIn } from "./viewed";

export const filesPerPage = 200;
const mostLinesOpenAtFirst = 1500;

export const isLong = ({ additions, deletions }: ChangedFile) => additions + deletions > mostLinesOpenAtFirst;

export function useReading(diff: Diff | undefined, query: DiffQuery) {
  const files = useMemo(() => (diff ? filesOf(diff) : []), [diff]);
  const list = useRef<HTMLDivElement>(null);
  const [path, setPath] = useState<string>();
  const [jump, setJump] = useState<{ path: string }>();
  /** What the person has opened or folded, against the default. */
  const folds = useMemo(() => new Map<string, boolean>(), [query.turn]);
  const [, redraw] = useState({});
  const viewed = viewedIn(query);
  const at = Math.max(0, files.findIndex((file) => file.path === path));
  const cardOf = (wanted?: string) =>
    [...(list.current?.querySelectorAll<HTMLElement>(".file") ?? [])].find((card) => card.dataset.path === wanted);

  useLayoutEffect(() => {
    const card = jump && cardOf(jump.path);
    card?.scrollIntoView();
    card?.querySelector("button")?.focus({ preventScroll: true });
  }, [jump]);

  const goTo = (file?: ChangedFile) => file && (setPath(file.path), setJump({ path: file.path }));
  return {
    files,
    query,
    list,
    viewed,
    /** The index of the current file, and of the first on its page. */
    at,
    first: at - (at % filesPerPage),
    currentCard: () => cardOf(files[at]?.path),
    setCurrent: setPath,
    goTo,
    isOpen: (file: ChangedFile) => folds.get(file.path) ?? !(viewed.has(file) || isLong(file)),
    setOpen: (file: ChangedFile, isOpen: boolean) => (folds.set(file.path, isOpen), redraw({})),
    setViewed: (file: ChangedFile, isViewed: boolean) => {
      folds.delete(file.path);
      viewed.set(file, isViewed);
    },
  };
}

export type Reading = ReturnType<typeof useReading>;
