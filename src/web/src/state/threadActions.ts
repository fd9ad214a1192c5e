// What can be done to a thread, for its menus and the palette.

import { AlarmClock, Archive, ArchiveRestore, Link, Mail, Pencil, Pin, PinOff, Trash } from "lucide-preact";
import { dispatch } from "../protocol/commands";
import type { Thread } from "../protocol/records";
import { copy } from "../ui/clipboard";
import { ask } from "../ui/Dialog";
import type { Action } from "../ui/Menu";
import { isSnoozed, isUnread, isWorking, latestNewsAt } from "./attention";
import { previewDeletion } from "./deletion";
import { draftOf } from "./drafts";
import { bareId, machineOf } from "./machine";
import { environment } from "./providers";
import { address, navigate, threadPath } from "./router";
import { toast } from "./toasts";

function leave(thread: Thread) {
  if (address.value.pathname.startsWith(threadPath(thread.id))) {
    navigate("/app/inbox");
  }
}

function rename(thread: Thread) {
  const run = (title: string) => dispatch("thread.metadata.update", thread.id, { title });
  return ask({ title: "Rename thread", action: "Rename", field: "Title", initial: thread.title, run });
}

async function archive(thread: Thread) {
  const text = "Its agent is still working, and will be stopped.";
  if (!isWorking(thread) || (await ask({ title: "Archive this thread?", text, action: "Stop and archive" }))) {
    await dispatch("thread.archive", thread.id);
    toast("Thread archived", { undo: () => dispatch("thread.unarchive", thread.id) });
  }
}

async function remove(thread: Thread) {
  const { summary } = await previewDeletion({ threadId: thread.id });
  const text = [`“${thread.title}”`, ...summary];
  if (await ask({ title: "Delete this thread?", text, action: "Delete", danger: true })) {
    await dispatch("thread.delete", thread.id);
    draftOf(thread.id).clear();
    leave(thread);
  }
}

function snoozeActions(thread: Thread): Action[] {
  const unsnooze = () => dispatch("thread.unsnooze", thread.id, { reason: "user" });
  if (isSnoozed(thread, Date.now())) {
    return [{ label: "Unsnooze", icon: AlarmClock, run: unsnooze }];
  }
  const snooze = (label: string, until: () => number) => ({
    label,
    icon: AlarmClock,
    async run() {
      await dispatch("thread.snooze", thread.id, { snoozedUntil: new Date(until()).toISOString() });
      toast("Thread snoozed", { undo: unsnooze });
    },
  });
  return [
    snooze("Snooze for an hour", () => Date.now() + 3_600_000),
    snooze("Snooze until tomorrow", () => new Date().setHours(24 + 9, 0, 0, 0)),
  ];
}

export function threadActions(thread: Thread): Action[] {
  const command = (type: string) => () => dispatch(type, thread.id);
  const machine = machineOf(thread.id);
  const link = `t3-thread://v2/${machine ?? environment.value?.environmentId}/${bareId(thread.id)}`;
  const always = [
    { label: "Copy link", icon: Link, run: () => copy(link) },
    ...(machine ? [] : [{ label: "Delete…", icon: Trash, danger: true, run: () => remove(thread) }]),
  ];
  if (thread.isReadOnly) {
    return always;
  }
  if (thread.archivedAt) {
    return [{ label: "Unarchive", icon: ArchiveRestore, run: command("thread.unarchive") }, ...always];
  }
  const markRead = () => dispatch("thread.visit", thread.id, { visitedAt: latestNewsAt(thread) });
  return [
    thread.pinnedAt
      ? { label: "Unpin", icon: PinOff, run: command("thread.unpin") }
      : { label: "Pin", icon: Pin, run: command("thread.pin") },
    { label: "Rename…", icon: Pencil, run: () => rename(thread) },
    isUnread(thread)
      ? { label: "Mark as read", icon: Mail, run: markRead }
      : { label: "Mark as unread", icon: Mail, run: command("thread.mark-unread") },
    ...snoozeActions(thread),
    { label: "Archive", icon: Archive, run: () => archive(thread) },
    ...always,
  ];
}
