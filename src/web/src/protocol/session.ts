// Signing in: a pairing code is traded for a secret in two halves. One is a cookie, which no script can read.
// The other is in local storage, which no other port of this host can read.

import { signal } from "@preact/signals";
import { stored } from "../state/stored";

interface Session {
  authenticated: boolean;
  permissions?: string[];
  sessionKey?: string;
}

const permissions = signal<string[]>([]);
/** The page that asks for OAuth consent reads it too. */
const sessionKey = stored("sessionKey", "");
const keyHeader = () => ({ "t3-session-key": sessionKey.value });

export const may = (scope: string) => permissions.value.includes(scope);

/** Also reads what the session may do. False while the daemon is away, since nothing is known then. */
export async function isSignedOut() {
  try {
    const session = (await (await fetch("/api/auth/session", { headers: keyHeader() })).json()) as Session;
    permissions.value = session.authenticated ? (session.permissions ?? []) : permissions.value;
    return session.authenticated === false;
  } catch {
    return false;
  }
}

/** A browser lets a socket send no header, so it opens with a ticket. */
export async function socketTicket(signal: AbortSignal) {
  const response = await fetch("/api/auth/websocket-ticket/rpc", { method: "POST", headers: keyHeader(), signal });
  if (!response.ok) {
    throw new Error("The daemon gave no ticket.");
  }
  return ((await response.json()) as { ticket: string }).ticket;
}

function describeBrowser() {
  const first = (names: Record<string, string>) =>
    Object.entries(names).find(([mark]) => navigator.userAgent.includes(mark))?.[1];
  const browser = first({ Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" }) ?? "Browser";
  const system = first({ Android: "Android", iPhone: "iPhone", Mac: "macOS", Windows: "Windows", Linux: "Linux" });
  return system ? `${browser} on ${system}` : browser;
}

export async function pair(credential: string) {
  const response = await fetch("/api/auth/browser-session", {
    method: "POST",
    headers: { "content-type": "application/json", ...keyHeader() },
    body: JSON.stringify({ credential, label: describeBrowser(), split: true }),
  }).catch(() => {
    throw new Error("The daemon does not answer. Start it with t3.");
  });
  if (!response.ok) {
    throw new Error(
      response.status === 429
        ? "There were too many wrong codes. Wait a minute."
        : "That code is wrong, used or expired. A code works once, for five minutes.",
    );
  }
  const session = (await response.json()) as Session;
  sessionKey.value = session.sessionKey ?? "";
  permissions.value = session.permissions ?? [];
}
