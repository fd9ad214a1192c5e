// Going through a diff by keyboard.

import { useShortcuts } from "../ui/hooks";
import { filesPerPage, type Reading } from "./reading";

/** What a file's sticky head covers, and a little more. */
const headPixels = 44;

export const keyHelp = [
  ["J K", "Next and previous file"],
  ["N P", "Next and previous change"],
  ["↓ ↑", "Next and previous line"],
  ["R", "Comment on the line"],
  ["V", "Mark as viewed and go on, or unmark"],
  ["O", "Open or fold the file"],
  ["T", "Find a file"],
  ["?", "These keys"],
];

const frameOf = (element: Element) => element.closest(".scroller")?.getBoundingClientRect() ?? new DOMRect();

function isInView(element: Element) {
  const { top, bottom } = element.getBoundingClientRect();
  const frame = frameOf(element);
  return bottom > frame.top + 1 && top < frame.bottom - 1;
}

/** Once the current file has left the view, the first one in view takes its place. */
export function followScroll({ list, currentCard, setCurrent }: Reading) {
  const card = currentCard();
  if (card && !isInView(card)) {
    const inView = [...(list.current?.querySelectorAll<HTMLElement>(".file") ?? [])].find(isInView);
    setCurrent((inView ?? card).dataset.path);
  }
}

/** From the focus if that is in view, and else from the top of the view. */
function nextOf(list: HTMLElement | null | undefined, selector: string, step: number) {
  const stops = [...(list?.querySelectorAll<HTMLElement>(selector) ?? [])];
  const focus = document.activeElement;
  const from = focus && list?.contains(focus) && isInView(focus) ? focus : undefined;
  const isAhead = (stop: HTMLElement) => {
    if (from) {
      const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
      return !stop.contains(from) && (from.compareDocumentPosition(stop) & side) !== 0;
    }
    const isBelowTop = stop.getBoundingClientRect().top >= frameOf(stop).top + (stop.matches("div") ? headPixels : 0);
    return isBelowTop === step > 0;
  };
  return step > 0 ? stops.find(isAhead) : stops.findLast(isAhead);
}

export function useReadingKeys(reading: Reading, actions: { find: () => void; help: () => void }) {
  const { files, at, first, list, goTo, viewed } = reading;
  const file = files[at];

  const stepChange = (step: number) => {
    // A file with no lines on the screen is a stop too, so that none is passed over.
    const stop = nextOf(list.current, ".starts-change, .file:not(:has(.starts-change)) .fold-head", step);
    if (stop) {
      stop.scrollIntoView({ block: "center" });
      (stop.querySelector("button") ?? stop).focus({ preventScroll: true });
    } else {
      goTo(files[step > 0 ? first + filesPerPage : first - 1]);
    }
  };
  const comment = () => {
    const card = reading.currentCard();
    const lines = [...(card?.querySelectorAll<HTMLElement>(".on-line") ?? [])];
    const focused = lines.find((line) => line === document.activeElement);
    const line = focused ?? nextOf(card, ".starts-change > .on-line", 1) ?? lines.find(isInView);
    line?.click();
  };
  const toggleViewed = () => {
    if (file) {
      const isViewed = !viewed.has(file);
      reading.setViewed(file, isViewed);
      goTo((isViewed && files.slice(at + 1).find((each) => !viewed.has(each))) || file);
    }
  };
  const toggleOpen = () => file && (reading.setOpen(file, !reading.isOpen(file)), goTo(file));

  const keys = {
    j: () => goTo(files[at + 1] ?? file),
    k: () => goTo(files[at - 1] ?? file),
    n: () => stepChange(1),
    p: () => stepChange(-1),
    r: comment,
    v: toggleViewed,
    o: toggleOpen,
    t: actions.find,
    "?": actions.help,
  };
  const shortcuts = Object.entries(keys).map(([key, run]) => [key, { run, harmless: true }] as const);
  useShortcuts(Object.fromEntries(file ? shortcuts : []));
}
