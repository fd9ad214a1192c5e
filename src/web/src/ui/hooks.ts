import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Arguments } from "../protocol/operations";
import { connection, isAway, type Method, read, type ResultOf } from "../protocol/socket";
import { isVisible } from "../state/device";
import { machineIn, machineProblem } from "../state/machine";
import { messageOf, report } from "../state/toasts";
import { addShortcuts, type Shortcut } from "./guard";

interface QueryOptions {
  /** It is read again when this changes. The old answer shows meanwhile. */
  version?: unknown;
  everyMs?: number;
  delayMs?: number;
}

/** Reads `method`, and again after a reconnect. With a null payload it reads nothing. */
export function useQuery<Name extends Method>(
  method: Name,
  payload: Arguments[Name] | null,
  options: QueryOptions = {},
) {
  const { version, everyMs, delayMs = 0 } = options;
  const key = method + JSON.stringify(payload);
  const [answer, setAnswer] = useState<{ key?: string; data?: ResultOf<Name>; failure?: unknown }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((count) => count + 1);
  const wanted = payload !== null && connection.value === "live" && !(machineIn(payload) && machineProblem.value);
  const polls = everyMs !== undefined && isVisible.value;

  // An answer is dropped only for a newer one, so that a version that keeps changing starves nothing.
  const order = useRef({ asked: 0, shown: 0 }).current;
  useEffect(() => {
    if (!wanted) {
      return;
    }
    const ask = () => {
      const number = ++order.asked;
      const show = (result: { data?: ResultOf<Name>; failure?: unknown }) => {
        if (number > order.shown) {
          order.shown = number;
          setAnswer((old) => ({ ...(old.key === key && isAway(result.failure) && old), key, ...result }));
        }
      };
      read(method, payload).then(
        (data) => show({ data }),
        (failure) => show({ failure }),
      );
    };
    const first = setTimeout(ask, delayMs);
    const later = polls ? setInterval(ask, everyMs) : undefined;
    return () => {
      clearTimeout(first);
      clearInterval(later);
    };
  }, [key, version, round, wanted, polls]);

  const { data, failure } = answer.key === key ? answer : {};
  return { data, failure, error: failure ? messageOf(failure) : undefined, latest: answer.data, reload };
}

/** Runs one action at a time, and says whether one is running. */
export function useAction(onError: (message: string) => void = report) {
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  const run = (action: () => unknown) => {
    if (running.current) {
      return;
    }
    running.current = true;
    setBusy(true);
    (async () => await action())()
      .catch((error) => onError(messageOf(error)))
      .finally(() => {
        running.current = false;
        setBusy(false);
      });
  };
  return [busy, run] as const;
}

const kept = new Map<string, unknown>();

/** State that is still there after leaving the screen and coming back. Setting nothing forgets it. */
export function useKept<Value>(key: string) {
  const [, redraw] = useState({});
  const set = (value?: Value) => {
    void (value === undefined ? kept.delete(key) : kept.set(key, value));
    redraw({});
  };
  const get = () => kept.get(key) as Value | undefined;
  return [get(), set, get] as const;
}

/** The time, every second while `ticks`. */
export function useSeconds(ticks: boolean) {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = ticks ? setInterval(() => setTick((tick) => tick + 1), 1000) : undefined;
    return () => clearInterval(timer);
  }, [ticks]);
  return Date.now();
}

/** Keys of the screen, while no field, dialog or menu has them. */
export function useShortcuts(shortcuts: Record<string, Shortcut>) {
  const latest = useRef(shortcuts);
  latest.current = shortcuts;
  useLayoutEffect(() => addShortcuts(() => latest.current), []);
}

/** Takes files that are dropped anywhere on the page, which the browser would otherwise open. */
export function useDroppedFiles(onFiles: (files: File[]) => void) {
  const latest = useRef(onFiles);
  latest.current = onFiles;
  useLayoutEffect(() => {
    const listener = (event: DragEvent) => {
      if (event.dataTransfer?.types.includes("Files")) {
        event.preventDefault();
        if (event.type === "drop") {
          latest.current([...event.dataTransfer.files]);
        }
      }
    };
    const types = ["dragover", "drop"] as const;
    types.forEach((type) => addEventListener(type, listener));
    return () => types.forEach((type) => removeEventListener(type, listener));
  }, []);
}
