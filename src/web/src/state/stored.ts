import { signal } from "@preact/signals";

/** A signal that survives a reload and is shared by tabs. Where storage is refused, it lives in memory. */
export function stored<Value>(name: string, initial: Value) {
  const key = `t3d.${name}`;
  const load = () => {
    try {
      return (JSON.parse(localStorage.getItem(key) ?? "null") as Value | null) ?? initial;
    } catch {
      return initial;
    }
  };
  const state = signal(load());
  addEventListener("storage", (event) => event.key === key && (state.value = load()));
  return {
    get value() {
      return state.value;
    },
    set value(value: Value) {
      state.value = value;
      try {
        if (value === initial) {
          localStorage.removeItem(key);
        } else {
          localStorage.setItem(key, JSON.stringify(value));
        }
      } catch {
        // The storage is full or forbidden.
      }
    },
  };
}
