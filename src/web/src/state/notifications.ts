import type { Thread } from "../protocol/records";
import { attentionLabels, attentionOf, isSnoozed } from "./attention";
import { navigate, threadPath } from "./router";
import { stored } from "./stored";

export const notificationsWanted = stored("notifications", false);
export const pushWanted = stored("push", false);
export const canNotify = isSecureContext && "Notification" in window && "serviceWorker" in navigator;

export async function askToNotify() {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser blocks notifications. Allow them in its settings for this site.");
  }
}

export async function enableNotifications() {
  await askToNotify();
  notificationsWanted.value = true;
}

function newsOf(thread?: Thread) {
  const attention = thread && attentionOf(thread);
  return attention && `${attention} ${thread.pendingRuntimeRequest?.id ?? thread.latestRunId}`;
}

/** Tells of a thread that has come to need a person who is looking elsewhere. */
export function notifyOf(thread: Thread, before?: Thread) {
  const attention = attentionOf(thread);
  const isNews = attention && newsOf(thread) !== newsOf(before) && !isSnoozed(thread, Date.now());
  const isPushed = pushWanted.value && attention !== "guest";
  if (isNews && !isPushed && canNotify && notificationsWanted.value && !document.hasFocus()) {
    // The tag makes one notification of those from several tabs.
    const options = { body: attentionLabels[attention], tag: thread.id, data: threadPath(thread.id) };
    navigator.serviceWorker.ready
      .then((worker) => worker.showNotification(thread.title, { ...options, icon: "/icon-192.png" }))
      .catch(() => (notificationsWanted.value = false));
  }
}

export function startServiceWorker() {
  if ("serviceWorker" in navigator) {
    // A browser refuses a worker on a certificate that it does not trust. The app works without one.
    navigator.serviceWorker.register("/sw.js").catch(() => undefined);
    navigator.serviceWorker.onmessage = ({ data }: MessageEvent<{ open: string }>) => navigate(data.open);
    if (pushWanted.value) {
      void import("./push").then(({ renewPush }) => renewPush());
    }
  }
}
