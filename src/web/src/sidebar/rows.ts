// The sidebar as one flat list, in which each thread has one place.

import { computed, signal } from "@preact/signals";
import type { Thread } from "../protocol/records";
import { attentionOf, isDelegated, isLanding, isSnoozed, isWorking } from "../state/attention";
import { now } from "../state/device";
import { projects, threads } from "../state/shell";
import { stored } from "../state/stored";

export type Row =
  | { kind: "inbox"; key: string }
  | { kind: "heading"; key: string; title: string; count: number; open: boolean; isProject: boolean }
  | { kind: "thread"; key: string; thread: Thread }
  | { kind: "more"; key: string; group: string; count: number };

const shownAtFirst = 12;
const openGroups = stored<Record<string, boolean>>("groups", {});
const wholeGroups = signal<string[]>([]);

export const setOpen = (group: string, open: boolean) => (openGroups.value = { ...openGroups.value, [group]: open });
export const showAll = (group: string) => (wholeGroups.value = [...wholeGroups.value, group]);

function groupOf(thread: Thread, time: number) {
  if (thread.archivedAt) {
    return "Archived";
  }
  if (isSnoozed(thread, time)) {
    return "Snoozed";
  }
  // A result to review stays in its project, as unread.
  if ((attentionOf(thread) ?? "review") !== "review") {
    return "inbox";
  }
  // A delegated task shows in its parent's tree, and a review with the change that it is of.
  if ((isDelegated(thread) || thread.reviewOf) && !thread.pinnedAt) {
    return "none";
  }
  if (isLanding(thread)) {
    return "Landing";
  }
  return isWorking(thread) ? "Working" : thread.pinnedAt ? "Pinned" : thread.projectId;
}

export const rows = computed(() => {
  const time = now.value;
  const groups = new Map<string, Thread[]>();
  for (const thread of threads.value) {
    const key = groupOf(thread, time);
    if (!groups.get(key)?.push(thread)) {
      groups.set(key, [thread]);
    }
  }
  // By their last activity, these would change places all the time.
  ["Working", "Landing"].forEach((name) => groups.get(name)?.sort((a, b) => (a.createdAt < b.createdAt ? 1 : -1)));

  // An agent that is blocked comes before one that has ended.
  groups.get("inbox")?.sort((a, b) => Number(!a.pendingRuntimeRequest) - Number(!b.pendingRuntimeRequest));

  const list: Row[] = [{ kind: "inbox", key: "inbox" }];
  const addThreads = (group: string) => {
    const all = groups.get(group) ?? [];
    const shown = wholeGroups.value.includes(group) ? all : all.slice(0, shownAtFirst);
    shown.forEach((thread) => list.push({ kind: "thread", key: thread.id, thread }));
    if (shown.length < all.length) {
      list.push({ kind: "more", key: `more ${group}`, group, count: all.length - shown.length });
    }
  };
  const addGroup = (key: string, title: string, startsOpen: boolean) => {
    const count = groups.get(key)?.length ?? 0;
    const open = openGroups.value[key] ?? startsOpen;
    const isProject = key !== title;
    if (count > 0 || isProject) {
      list.push({ kind: "heading", key, title, count, open, isProject });
    }
    if (open) {
      addThreads(key);
    }
  };
  addThreads("inbox");
  ["Working", "Landing", "Pinned"].forEach((name) => addGroup(name, name, true));
  projects.value.forEach((project) => addGroup(project.id, project.title, true));
  ["Snoozed", "Archived"].forEach((name) => addGroup(name, name, false));
  return list;
});
