// Every project and the summary of every thread, kept current.

import { computed, signal } from "@preact/signals";
import type { Project } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { subscribe } from "../protocol/socket";
import { machineOf, shownMachine } from "./machine";
import { report } from "./toasts";

interface Snapshot {
  snapshotSequence: number;
  projects: Project[];
  threads: Thread[];
  archivedThreads: Thread[];
}
type Change = { sequence: number } & (
  | { kind: "project.updated"; project: Project }
  | { kind: "project.removed"; projectId: string }
  | { kind: "thread.updated"; thread: Thread }
  | { kind: "thread.removed"; threadId: string; location: "active" | "archive" }
);
type ShellItem = Change | { kind: "snapshot"; snapshot: Snapshot };

const publishAfterMs = 40;

let projectsById = new Map<string, Project>();
let threadsById = new Map<string, Thread>();
let cursor: number | undefined;
let publishTimer: number | undefined;

/** Rises when the maps have changed. They are changed in place, since copying 10,000 threads per event is slow. */
const shellVersion = signal(0);
export const shellLoaded = computed(() => shellVersion.value > 0);

const current = <Value>(get: () => Value) => computed(() => (shellVersion.value, get()));
const newestFirst = (a: Thread, b: Thread) => (a.updatedAt < b.updatedAt ? 1 : a.updatedAt > b.updatedAt ? -1 : 0);

/** Projects of one name get as much of their folders' paths as tells them apart. */
function withDistinctTitle(project: Project, all: Project[]) {
  const twins = all.filter((each) => each !== project && each.title === project.title);
  const endOf = ({ workspaceRoot }: Project, parts: number) => workspaceRoot.split("/").slice(-parts).join("/");
  const isShared = (parts: number) => twins.some((each) => endOf(each, parts) === endOf(project, parts));
  const title = `${project.title} (${endOf(project, [1, 2, 3].find((parts) => !isShared(parts)) ?? 0)})`;
  return { ...project, ownTitle: project.title, ...(twins.length > 0 && { title }) };
}

const projectsVersion = signal(0);
export const projects = computed(() => {
  void projectsVersion.value;
  const all = [...projectsById.values()];
  return all.map((each) => withDistinctTitle(each, all)).sort((a, b) => a.title.localeCompare(b.title));
});
export const threads = current(() => [...threadsById.values()].sort(newestFirst));

export const findThread = (id: string) => (shellVersion.value ? threadsById.get(id) : undefined);
export const findProject = (id: string) =>
  (machineOf(id) ? shownMachine.value?.projects : projects.value)?.find((project) => project.id === id);

const isShown = (thread: Thread) => !thread.companionOf;

function change(item: Change, onThread: (thread: Thread, before?: Thread) => void) {
  if (item.kind === "project.updated") {
    projectsById.set(item.project.id, item.project);
    projectsVersion.value++;
  } else if (item.kind === "project.removed") {
    projectsById.delete(item.projectId);
    projectsVersion.value++;
  } else if (item.kind === "thread.updated") {
    if (isShown(item.thread)) {
      onThread(item.thread, threadsById.get(item.thread.id));
      threadsById.set(item.thread.id, item.thread);
    }
  } else if (Boolean(threadsById.get(item.threadId)?.archivedAt) === (item.location === "archive")) {
    threadsById.delete(item.threadId);
  }
}

export function followShell(onThread: (thread: Thread, before?: Thread) => void) {
  const apply = (item: ShellItem) => {
    if (item.kind === "snapshot") {
      const { snapshot } = item;
      cursor = snapshot.snapshotSequence;
      projectsById = new Map(snapshot.projects.map((project) => [project.id, project]));
      const shown = [...snapshot.threads, ...snapshot.archivedThreads].filter(isShown);
      threadsById = new Map(shown.map((thread) => [thread.id, thread]));
      projectsVersion.value++;
      shellVersion.value++;
      return;
    }
    cursor = item.sequence;
    change(item, onThread);
    publishTimer ??= setTimeout(() => {
      publishTimer = undefined;
      shellVersion.value++;
    }, publishAfterMs);
  };
  subscribe("orchestration.subscribeShell", () => ({ afterSequence: cursor }), apply, report);
}
