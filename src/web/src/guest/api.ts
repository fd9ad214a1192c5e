// The two calls that a guest's token allows.

import type { Attachment } from "../protocol/operations";
import type { PlainItem } from "../thread/PlainTimeline";

export interface GuestView {
  title: string;
  explanation: string;
  working: boolean;
  sequence: number;
  hiddenItems: number;
  expiresAt: string;
  waiting: { id: string; text: string; attachments: Attachment[] }[];
  items: PlainItem[];
}

/** The daemon has said no, and trying again will not help. */
export class Refusal extends Error {}

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const isOpen = ({ status }: PlainItem) => ["pending", "running", "waiting"].includes(status);

/** The link belongs to the first browser that opens it, which it knows by this. */
function browserKey() {
  const name = "t3d.guest";
  const key = localStorage.getItem(name) ?? crypto.getRandomValues(new Uint32Array(8)).join("-");
  localStorage.setItem(name, key);
  return key;
}

export async function guestCall<Result>(action: "read" | "send", body: object) {
  const response = await fetch(`/api/guest/${action}`, {
    method: "POST",
    credentials: "omit",
    headers: { authorization: `Bearer ${location.hash.slice(1)}`, "t3-guest-browser": browserKey() },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The thread's machine does not answer.");
  });
  const answer = (await response.json()) as Result & { message?: string };
  if (!response.ok) {
    throw new (response.status < 500 ? Refusal : Error)(answer.message);
  }
  return answer;
}

/** Ends only in a Refusal. */
export async function follow(show: (view: GuestView) => void, setAway: (away: boolean) => void) {
  for (let known: GuestView | undefined; ; await pause(200)) {
    try {
      const items = known?.items ?? [];
      const fromPosition = items.find(isOpen)?.position ?? (items.at(-1)?.position ?? -1) + 1;
      const view = await guestCall<GuestView>("read", { afterSequence: known?.sequence, fromPosition });
      setAway(false);
      // After a revert, what is known may be hidden, so it is all read again.
      known =
        known && known.hiddenItems !== view.hiddenItems
          ? undefined
          : { ...view, items: [...items.filter((item) => item.position < fromPosition), ...view.items].slice(-1000) };
      if (known) {
        show(known);
      }
    } catch (error) {
      if (error instanceof Refusal) {
        throw error;
      }
      setAway(true);
      await pause(2000);
    }
  }
}
