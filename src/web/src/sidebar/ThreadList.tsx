// Only the rows in view exist, so the list costs the same for 10 threads and for 10,000.

import { ChevronRight, Inbox, Plus, TriangleAlert } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { describeConflicts } from "../landing/WorkFacts";
import type { Thread } from "../protocol/records";
import { attentionOf } from "../state/attention";
import { isNarrow, isTouch, now } from "../state/device";
import { inbox } from "../state/inbox";
import { address, threadPath } from "../state/router";
import { findProject } from "../state/shell";
import { threadActions } from "../state/threadActions";
import { age } from "../ui/format";
import { MenuButton } from "../ui/Menu";
import { StatusIcon } from "../ui/StatusIcon";
import { type Row, rows, setOpen, showAll } from "./rows";

const spareRows = 8;

export const currentIf = (path: string) => (address.value.pathname.startsWith(path) ? "page" : undefined);

function ThreadRow({ thread }: { thread: Thread }) {
  const path = threadPath(thread.id);
  return (
    <>
      <a
        class={attentionOf(thread) ? "side-link thread unread" : "side-link thread"}
        href={path}
        aria-current={currentIf(path)}
        title={`${thread.title}\n${findProject(thread.projectId)?.title ?? ""}`}
      >
        <StatusIcon thread={thread} />
        <span class="clip grow">{thread.title}</span>
        {thread.conflicts && (
          <span class="status amber" role="img" aria-label="Conflicts" title={describeConflicts(thread.conflicts)}>
            <TriangleAlert />
          </span>
        )}
        <span class="side-age">{age(thread.updatedAt, now.value)}</span>
      </a>
      <MenuButton label={`Actions for ${thread.title}`} actions={() => threadActions(thread)} />
    </>
  );
}

function RowContent({ row }: { row: Row }) {
  switch (row.kind) {
    case "thread":
      return <ThreadRow thread={row.thread} />;
    case "more":
      return (
        <button class="side-link more" onClick={() => showAll(row.group)}>
          Show {row.count} more
        </button>
      );
    case "inbox": {
      const count = inbox.value?.items.length ?? 0;
      return (
        <a class="side-link" href="/app/inbox" aria-current={currentIf("/app/inbox")}>
          <Inbox />
          <span class="grow">Needs you</span>
          {count > 0 && (
            <span class="count">
              {count}
              {inbox.value?.hasMore && "+"}
            </span>
          )}
        </a>
      );
    }
    case "heading":
      return (
        <>
          <button class="side-heading" aria-expanded={row.open} onClick={() => setOpen(row.key, !row.open)}>
            <span class="clip">{row.title}</span>
            {!row.open && <span>{row.count}</span>}
            <ChevronRight class="chevron" />
          </button>
          {row.isProject && (
            <a
              class="button quiet icon-only"
              href={`/app/new#project=${encodeURIComponent(row.key)}`}
              aria-label={`New thread in ${row.title}`}
            >
              <Plus />
            </a>
          )}
        </>
      );
  }
}

/** A scroll moves the rows, and does not change them. */
const SteadyRow = ({ row }: { row: Row }) => useMemo(() => <RowContent row={row} />, [row]);

/**
 * A row keeps its element while it is in view. After a scroll past all of them, the new rows take over the old
 * elements, which costs far less than making them. That is never done to one that has the focus.
 */
function useElementKeys(shown: Row[], all: Row[], list: Element | null) {
  const last = useRef({ all, keys: new Map<string, number>(), count: 0 }).current;
  const hasJumped = last.all === all && !shown.some(({ key }) => last.keys.has(key));
  const free = hasJumped && !list?.contains(document.activeElement) ? [...last.keys.values()] : [];
  last.keys = new Map(shown.map(({ key }, index) => [key, last.keys.get(key) ?? free[index] ?? last.count++]));
  last.all = all;
  return last.keys;
}

export function ThreadList() {
  const element = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const [room, setRoom] = useState(innerHeight);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setRoom(entry?.target.clientHeight ?? innerHeight));
    void (element.current && observer.observe(element.current));
    return () => observer.disconnect();
  }, []);

  const all = rows.value;
  const height = isNarrow.value || isTouch.value ? 42 : 32;
  const inView = Math.ceil(room / height);
  const first = Math.max(0, Math.min(Math.floor(top / height), all.length - inView) - spareRows);
  const shown = all.slice(first, first + inView + 2 * spareRows);
  const keys = useElementKeys(shown, all, element.current);
  return (
    <div ref={element} class="side-list" onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}>
      <ul style={{ height: all.length * height }}>
        {shown.map((row, index) => (
          <li
            key={keys.get(row.key)}
            class={`side-row is-${row.kind}`}
            style={{ top: (first + index) * height, height }}
            aria-posinset={first + index + 1}
            aria-setsize={all.length}
          >
            <SteadyRow row={row} />
          </li>
        ))}
      </ul>
    </div>
  );
}
