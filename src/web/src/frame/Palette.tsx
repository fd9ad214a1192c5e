import { signal } from "@preact/signals";
import {
  CalendarClock,
  ChartColumn,
  ClipboardList,
  Columns3,
  FileDiff,
  Folder,
  Inbox,
  Link,
  MessageSquare,
  Search,
  Server, Settings,
  SquarePen,
  SunMoon,
} from "lucide-preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { SearchHit } from "../protocol/operations";
import { isDark, theme } from "../state/device";
import { address, drawerOpen, navigate, threadPath } from "../state/router";
import { findProject, findThread, projects, threads } from "../state/shell";
import { threadActions } from "../state/threadActions";
import { attempt } from "../state/toasts";
import { Modal } from "../ui/Dialog";
import { useQuery } from "../ui/hooks";
import type { Action } from "../ui/Menu";

type Entry = Action & { hint?: string };
export const paletteOpen = signal(false);

addEventListener("keydown", (event) => {
  if (event.key === "k" && (event.metaKey || event.ctrlKey)) {
    event.preventDefault();
    paletteOpen.value = !paletteOpen.value;
  }
});

const thisThread = "This thread";
const go = (path: string) => () => navigate(path);

function commands(): Entry[] {
  const thread = findThread(address.value.pathname.split("/")[3] ?? "");
  const changes = thread && { label: "Show changes", icon: FileDiff, run: go(`${threadPath(thread.id)}/changes`) };
  const other = isDark.value ? "light" : "dark";
  return [
    { label: "New thread", icon: SquarePen, run: go("/app/new") },
    { label: "Go to Needs you", icon: Inbox, run: go("/app/inbox") },
    { label: "Go to Automations", icon: CalendarClock, run: go("/app/automations") },
    { label: "Go to Machines", icon: Server, run: go("/app/machines") },
    { label: "Go to Usage", icon: ChartColumn, run: go("/app/usage") },
    { label: "Go to Settings", icon: Settings, run: go("/app/settings") },
    { label: "Go to Batches", icon: Columns3, run: go("/app/batches") },
    { label: "Go to Report", icon: ClipboardList, run: go("/app/report") },
    { label: `Switch to the ${other} theme`, icon: SunMoon, run: () => (theme.value = other) },
    ...(changes ? [changes, ...threadActions(thread)] : []).map((action) => ({ ...action, hint: thisThread })),
    ...projects.value.map(({ id, title }) => ({
      label: `New thread in ${title}`,
      icon: Folder,
      run: go(`/app/new#project=${encodeURIComponent(id)}`),
    })),
  ];
}

function entriesFor(query: string, matches: SearchHit[]): Entry[] {
  if (query.includes("t3-thread://")) {
    return [{ label: "Open this thread link", icon: Link, run: go(`/app/open?link=${encodeURIComponent(query)}`) }];
  }
  const terms = query.toLowerCase().split(/\s+/);
  const fits = (text: string) => terms.every((term) => text.toLowerCase().includes(term));
  const titled = threads.value.filter((thread) => fits(thread.title)).slice(0, query ? 20 : 5);
  const open = (id: string, label: string, hint?: string, search = "") => ({
    label,
    hint,
    icon: MessageSquare,
    run: go(threadPath(id) + search),
  });
  const fitting = commands()
    .filter((command) => fits(command.label))
    .slice(0, query ? 20 : 6);
  // What changes the open thread comes after the titles, so that Enter after a word of one opens it.
  return [
    ...fitting.filter((command) => command.hint !== thisThread),
    ...titled.map((thread) => open(thread.id, thread.title, findProject(thread.projectId)?.title)),
    ...fitting.filter((command) => command.hint === thisThread),
    ...matches
      .filter(({ threadId }) => findThread(threadId) && !titled.some((thread) => thread.id === threadId))
      .map(({ threadId, title, archived, snippet, messageCreatedAt: at }) => {
        const search = at ? `?${new URLSearchParams({ at, word: terms[0] ?? "" })}` : "";
        return open(threadId, archived ? `${title} (archived)` : title, snippet ?? undefined, search);
      }),
  ];
}

export function Palette() {
  const [text, setText] = useState("");
  const [place, setPlace] = useState(0);
  const query = text.trim();
  const wanted = query.length > 1 ? { query: query.slice(0, 256) } : null;
  const found = useQuery("t3d.t3_thread_search", wanted, { delayMs: 120 });
  const entries = entriesFor(query, found.data?.matches ?? []);
  const chosen = Math.min(place, entries.length - 1);
  useLayoutEffect(() => document.getElementById(`entry-${chosen}`)?.scrollIntoView({ block: "nearest" }), [chosen]);

  const close = () => (paletteOpen.value = false);
  const choose = (entry: Entry) => {
    close();
    drawerOpen.value = false;
    attempt(entry.run);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && entries.length > 0) {
      event.preventDefault();
      setPlace((chosen + step + entries.length) % entries.length);
    } else if (event.key === "Enter" && !event.isComposing && entries[chosen]) {
      event.preventDefault();
      choose(entries[chosen]);
    }
  };

  return (
    <Modal light title="Command palette" class="dialog palette" onClose={close}>
      <div class="palette-field">
        <Search />
        <input
          autofocus
          role="combobox"
          aria-label="Search threads and commands"
          aria-expanded={entries.length > 0}
          aria-controls="entries"
          aria-activedescendant={chosen >= 0 ? `entry-${chosen}` : undefined}
          placeholder="Search, or run a command"
          value={text}
          onInput={(event) => (setText(event.currentTarget.value), setPlace(0))}
          onKeyDown={onKeyDown}
        />
      </div>
      <div id="entries" class="options" role="listbox" aria-label="Results" hidden={entries.length === 0}>
        {entries.map((entry, index) => (
          <div
            key={index}
            id={`entry-${index}`}
            role="option"
            aria-selected={index === chosen}
            onPointerMove={() => setPlace(index)}
            onClick={() => choose(entry)}
          >
            <entry.icon />
            <span class="clip">{entry.label}</span>
            <span class="clip hint">{entry.hint}</span>
          </div>
        ))}
      </div>
      {wanted && found.data?.hasMore && <p class="blank">More threads match. Add a word.</p>}
      {entries.length === 0 && <p class="blank">{wanted && !found.data ? "Searching…" : "Nothing matches."}</p>}
    </Modal>
  );
}
