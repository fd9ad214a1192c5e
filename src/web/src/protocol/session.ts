// Signing in: a pairing code is traded for a cookie, which no script can read.

import { signal } from "@preact/signals";

interface Session {
  authenticated: boolean;
  permissions?: string[];
}

const permissions = signal<string[]>([]);

export const may = (scope: string) => permissions.value.includes(scope);

/** Also reads what the session may do. False while the daemon is away, since nothing is known then. */
export async function isSignedOut() {
  try {
    const session = (await (await fetch("/api/auth/session")).json()) as Session;
    permissions.value = session.authenticated ? (session.permissions ?? []) : permissions.value;
    return session.authenticated === false;
  } catch {
    return false;
  }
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
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ credential, label: describeBrowser() }),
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
  permissions.value = ((await response.json()) as Session).permissions ?? [];
}
