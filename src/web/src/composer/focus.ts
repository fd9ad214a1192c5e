import { isTouch } from "../state/device";

/** After a click on one of a composer's buttons, what is typed next is the next message. */
export function focusMessage({ currentTarget }: { currentTarget: HTMLElement }) {
  // It would bring up the keyboard.
  if (!isTouch.value) {
    currentTarget.closest(".composer")?.querySelector("textarea")?.focus();
  }
}
