import { signal } from "@preact/signals";

export interface Toast {
  text: string;
  isError?: boolean;
  undo?: () => unknown;
}

export const toasts = signal<Toast[]>([]);

export function dismiss(toast: Toast) {
  toasts.value = toasts.value.filter((each) => each !== toast);
}

export function toast(text: string, extras: Omit<Toast, "text"> = {}) {
  const made = { text, ...extras };
  toasts.value = [...toasts.value.filter((each) => each.text !== text).slice(-2), made];
  setTimeout(() => dismiss(made), extras.isError || extras.undo ? 10_000 : 4000);
}

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

export const report = (error: unknown) => toast(messageOf(error), { isError: true });

/** Starts an action that nothing waits for, and shows its failure. */
export function attempt(action: () => unknown) {
  (async () => await action())().catch(report);
}
