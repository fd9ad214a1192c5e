import { signal } from "@preact/signals";
import { isSignedOut, pair } from "../protocol/session";
import { connect, connection } from "../protocol/socket";
import { followInbox } from "../state/inbox";
import { notifyOf, startServiceWorker } from "../state/notifications";
import { followProviders } from "../state/providers";
import { address, navigate } from "../state/router";
import { followShell } from "../state/shell";
import { messageOf } from "../state/toasts";

export const pairingError = signal("");

/** Takes the code out of the address and the history, and goes where the link leads. */
function takePairingCode() {
  if (address.value.pathname !== "/pair") {
    return null;
  }
  const fields = new URLSearchParams(address.value.hash.slice(1));
  const next = fields.get("next");
  navigate(next?.startsWith("/app/") ? next : "/", { replace: true });
  return fields.get("token");
}

export async function start() {
  const code = takePairingCode();
  if (code) {
    // A browser that is already paired has no need of a code that fails.
    await pair(code).catch((error) => (pairingError.value = messageOf(error)));
  }
  followShell(notifyOf);
  followProviders();
  followInbox();
  if (await isSignedOut()) {
    connection.value = "signed-out";
  } else {
    pairingError.value = "";
    connect();
  }
  startServiceWorker();
}
