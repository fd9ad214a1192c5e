// The daemon's list of what needs a person. It is read again whenever the shell shows that it has changed.

import { computed, effect, signal } from "@preact/signals";
import type { Arguments } from "../protocol/operations";
import { call, connection, read, type ResultOf } from "../protocol/socket";
import { attentionOf, isSnoozed } from "./attention";
import { isVisible, now } from "./device";
import { shellLoaded, threads } from "./shell";
import { report } from "./toasts";

export const inbox = signal<ResultOf<"t3d.inbox_list"> | undefined>(undefined);

let reading = false;
let stale = false;

export function refreshInbox() {
  stale = reading;
  if (!reading) {
    reading = true;
    void read("t3d.inbox_list", {})
      .then((result) => void (inbox.value = result), report)
      .finally(() => {
        reading = false;
        return stale && refreshInbox();
      });
  }
}

const fingerprint = computed(() => {
  const time = now.value;
  const needing = threads.value.filter((thread) => attentionOf(thread) && !isSnoozed(thread, time));
  return (
    needing
      .slice(0, 1000)
      .map((each) => [each.id, each.updatedAt, each.pendingRuntimeRequest?.id, each.t3dGuestShare?.waitingMessages])
      .join() + needing.length
  );
});

export function followInbox() {
  effect(() => {
    // A precheck that awaits approval belongs to no thread, so the clock is a reason to read too.
    void [fingerprint.value, isVisible.value && now.value];
    if (shellLoaded.value && connection.value === "live") {
      refreshInbox();
    }
  });
}

export type Response = Omit<Arguments["t3d.inbox_respond"], "id">;

export async function respond(id: string, response: Response) {
  try {
    await call("t3d.inbox_respond", { id, ...response });
    inbox.value &&= { ...inbox.value, items: inbox.value.items.filter((entry) => entry.id !== id) };
  } finally {
    refreshInbox();
  }
}
