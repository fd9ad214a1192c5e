// This browser's subscription to the daemon's push messages.

import { call, read } from "../protocol/socket";
import { askToNotify, pushWanted } from "./notifications";
import { messageOf, report } from "./toasts";

/** Why this browser cannot have push messages, if that is so. */
export async function pushObstacle() {
  if (!isSecureContext) {
    return "Browsers allow them only over HTTPS or on localhost.";
  }
  if (!("PushManager" in window && "Notification" in window && "serviceWorker" in navigator)) {
    // Only Apple's phones and tablets have this property, and it is true on the home screen.
    return "standalone" in navigator && navigator.standalone === false && navigator.maxTouchPoints > 0
      ? "On an iPhone or iPad, choose Share, Add to Home Screen. Then open t3d from there and pair it."
      : "This browser has no Web Push, or has none in a private window.";
  }
  try {
    await navigator.serviceWorker.register("/sw.js");
  } catch (error) {
    if (/certificate|SSL/i.test(messageOf(error))) {
      return "Browsers allow them only with a certificate that they trust, and not with a self-signed one.";
    }
    return "The browser refuses the app's service worker. It needs a trusted certificate, and the right to store data.";
  }
}

const pushManager = async () => (await navigator.serviceWorker.ready).pushManager;

async function subscribe() {
  const { publicKey } = await read("t3d.push_key", {});
  const options = { userVisibleOnly: true, applicationServerKey: publicKey };
  const manager = await pushManager();
  const subscription = await manager.subscribe(options).catch(async (error) => {
    // The browser has one for another key, such as that of an earlier data directory.
    if (error instanceof DOMException && error.name === "InvalidStateError") {
      await (await manager.getSubscription())?.unsubscribe();
      return manager.subscribe(options);
    }
    throw new Error(`The browser's push service refused, or is turned off: ${messageOf(error)}`);
  });
  const { p256dh = "", auth = "" } = subscription.toJSON().keys ?? {};
  await call("t3d.push_subscribe", { endpoint: subscription.endpoint, p256dh, auth }, true);
}

export async function enablePush() {
  await askToNotify();
  await subscribe();
  pushWanted.value = true;
}

export async function disablePush() {
  await call("t3d.push_unsubscribe", {}, true);
  pushWanted.value = false;
  await (await (await pushManager()).getSubscription())?.unsubscribe();
}

/** The browser may have changed its subscription, or have paired again, since the app was last open. */
export function renewPush() {
  return subscribe().catch((error) => {
    pushWanted.value = false;
    report(`Push messages are now off. ${messageOf(error)}`);
  });
}

export async function testPush() {
  if (!(await call("t3d.push_test", {})).sent) {
    await disablePush();
    throw new Error("This browser's subscription has ended. Turn push messages on again.");
  }
}
