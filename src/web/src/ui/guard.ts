// Keeps clicks and keys from doing what the person did not mean. Three rules hold on every screen:
//
// 1. A guarded button takes no click until it has stood in its place, with its label, for a moment.
// 2. The second click of a double click reaches nothing but the unguarded control that took the first.
// 3. Keys that are typed outside a field press no button and are no shortcuts.

const momentMs = 500;
const sampleEveryMs = 100;
const sameSpotPixels = 8;
/** Typing goes on through a pause of this length. */
const typingPauseMs = 1500;

const controls = "button, a, [role=option]";
const fields = "textarea, select, input:not([type=checkbox], [type=radio])";

const closest = (target: EventTarget | null, selector: string) =>
  target instanceof Element ? target.closest(selector) : null;

function drop(event: Event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

// Rule 1. Nothing tells a page that an element has moved, so places are sampled.

const guarded = new Map<Element, { look: string; since: number }>();

function lookOf(button: Element) {
  const { x, y } = button.getBoundingClientRect();
  return `${Math.round(x)} ${Math.round(y)} ${button.ariaLabel ?? button.textContent}`;
}

function restart(button: Element, look = lookOf(button)) {
  guarded.set(button, { look, since: performance.now() });
  button.ariaDisabled = "true";
}

function wasSteady(button: Element, time: number) {
  const look = lookOf(button);
  if (guarded.get(button)?.look !== look) {
    restart(button, look);
  }
  return time - (guarded.get(button)?.since ?? time) >= momentMs;
}

setInterval(() => {
  for (const button of document.hidden ? [] : guarded.keys()) {
    if (wasSteady(button, performance.now()) && button.ariaDisabled) {
      button.ariaDisabled = null;
    }
  }
}, sampleEveryMs);

/** Gives the way to stop guarding it. */
export function guard(button: Element) {
  // Its place is left to the next sample, since measuring each new button would lay the page out each time.
  restart(button, "");
  return () => void guarded.delete(button);
}

const guardedIn = (area: Element | null) =>
  [...(area?.querySelectorAll("button") ?? [])].filter((each) => guarded.has(each));

/** Whether the buttons of a card would have taken a click at this time. */
export const isSteady = (area: Element | null, time: number) =>
  area !== null && guardedIn(area).every((button) => wasSteady(button, time));

/** Makes the buttons of a card wait anew, as if it had just appeared. */
export const unsettle = (area: Element | null) => guardedIn(area).forEach((button) => restart(button));

document.addEventListener("visibilitychange", () => unsettle(document.body));

// Rule 3.

let typingUntil = 0;
let waitingShortcut: number | undefined;

export interface Shortcut {
  /** `time` is that of the key. */
  run: (time: number) => unknown;
  /** It only moves or marks, so it may follow other keys at once and repeat. Any other must stand alone. */
  harmless?: boolean;
}
type Shortcuts = Partial<Record<string, Shortcut>>;

const keymaps = new Set<() => Shortcuts>();

/** Gives the way to remove them. */
export function addShortcuts(keymap: () => Shortcuts) {
  keymaps.add(keymap);
  return () => void keymaps.delete(keymap);
}

function shortcutFor(key: string) {
  const isCovered = document.querySelector("dialog[open], [role=menu]");
  return isCovered ? undefined : [...keymaps].map((keymap) => keymap()[key]).find(Boolean);
}

function cancelShortcut() {
  clearTimeout(waitingShortcut);
  waitingShortcut = undefined;
}

function onKey(event: KeyboardEvent) {
  const { key, target, timeStamp, repeat } = event;
  const presses = key === " " || key === "Enter";
  const writes = /^(.|Backspace|Dead|Process)$/u.test(key);
  const steers = /^(Escape|Tab|Arrow|Home|End|Page)/.test(key);
  if (event.metaKey || event.ctrlKey || event.altKey || !(presses || writes || steers)) {
    return;
  }
  const isTyping = timeStamp < typingUntil || waitingShortcut !== undefined;
  const shortcut = shortcutFor(key);
  cancelShortcut();
  if (closest(target, fields)) {
    // The field may vanish in mid-word.
    typingUntil = writes ? timeStamp + typingPauseMs : 0;
  } else if (steers) {
    typingUntil = 0;
    shortcut?.run(timeStamp);
  } else if (isTyping || (!shortcut && !presses)) {
    typingUntil = timeStamp + typingPauseMs;
    drop(event);
  } else if (shortcut?.harmless) {
    drop(event);
    shortcut.run(timeStamp);
  } else if (shortcut && !repeat) {
    drop(event);
    // It may yet turn out to be the first letter of a word.
    waitingShortcut = setTimeout(() => (cancelShortcut(), shortcutFor(key)?.run(timeStamp)), momentMs);
  } else if (repeat && closest(target, controls)) {
    drop(event);
  }
}

// Rule 2, and the clicks of the other two.

let lastClick: { control: Element; x: number; y: number; time: number } | undefined;

function isStraySecond({ target, detail, clientX, clientY, timeStamp }: MouseEvent) {
  if (!lastClick || detail === 0) {
    return false;
  }
  const { control, x, y, time } = lastClick;
  // Not every browser counts taps.
  const isSecond = detail > 1 || (timeStamp - time < momentMs && Math.hypot(clientX - x, clientY - y) < sameSpotPixels);
  return isSecond && (closest(target, controls) !== control || guarded.has(control));
}

function onClick(event: MouseEvent) {
  const { detail, timeStamp } = event;
  const control = closest(event.target, controls);
  cancelShortcut();
  if (isStraySecond(event)) {
    typingUntil = timeStamp + typingPauseMs;
    return drop(event);
  }
  if (detail > 0) {
    lastClick = control ? { control, x: event.clientX, y: event.clientY, time: timeStamp } : undefined;
    // A button keeps the focus after a click, while the person may think that a field has it.
    typingUntil = control?.matches("button") ? timeStamp + typingPauseMs : 0;
  }
  // Enter in a form's field clicks its button, wherever that is.
  if (!control || !guarded.has(control) || (detail === 0 && closest(document.activeElement, fields))) {
    return;
  }
  // Firefox presses a button when Space is released, whatever became of the key.
  if (!wasSteady(control, timeStamp) || (detail === 0 && timeStamp < typingUntil)) {
    drop(event);
    control.animate({ opacity: [1, 0.4, 1] }, 300);
  } else {
    restart(control);
  }
}

addEventListener("keydown", onKey, true);
addEventListener("click", onClick, true);
// The focus stays where the first click has put it.
addEventListener("mousedown", (event) => isStraySecond(event) && drop(event), true);
