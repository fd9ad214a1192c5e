// Drafts on their way to the daemon. They outlive their composer, so none is sent twice.

import { effect, signal } from "@preact/signals";
import { connection, Unanswered, withdraw } from "../protocol/socket";
import { type Draft, draftOf, sentCount } from "./drafts";
import { messageOf, toast } from "./toasts";

/** By the draft's key. */
export const outbox = signal<Record<string, { leaving?: Draft; error?: string } | undefined>>({});

const put = (key: string, entry?: { leaving?: Draft; error?: string }) =>
  (outbox.value = { ...outbox.value, [key]: entry });

export function withdrawDraft(key: string) {
  const id = outbox.value[key]?.leaving?.id;
  put(key);
  if (id && withdraw((_, callKey) => callKey === id)) {
    toast("It is not sent again, but may have arrived before the connection broke.", { isError: true });
  } else {
    toast("The message is withdrawn.");
  }
}

// What runs is what is on the screen, so an edit takes back a message that waits.
effect(() => {
  for (const [key, entry] of connection.value === "live" ? [] : Object.entries(outbox.value)) {
    if (entry?.leaving && entry.leaving.id !== draftOf(key).get().id) {
      withdrawDraft(key);
    }
  }
});

/** The draft stays until the daemon has it, so that a break or a reload loses nothing. It waits for `first`. */
export async function sendDraft(key: string, send: (draft: Draft) => Promise<unknown>, first?: Promise<unknown>) {
  const draft = draftOf(key);
  const sent = draft.get();
  if (outbox.value[key]?.leaving) {
    return;
  }
  const entry = { leaving: sent };
  put(key, entry);
  try {
    await first;
    if (outbox.value[key] !== entry) {
      return;
    }
    await send({ ...sent, attachments: sent.attachments.map((each) => ({ ...each, preview: undefined })) });
  } catch (failure) {
    put(key, { error: messageOf(failure) });
    // A refused command stays refused, so the next try needs another id.
    return failure instanceof Unanswered ? undefined : draft.edit({});
  }
  put(key);
  sentCount.value++;
  const later = draft.get();
  draft.edit({
    text: later.text.startsWith(sent.text) ? later.text.slice(sent.text.length) : later.text,
    attachments: later.attachments.filter(({ id }) => !sent.attachments.some((each) => each.id === id)),
    title: undefined,
    branch: undefined,
  });
}
