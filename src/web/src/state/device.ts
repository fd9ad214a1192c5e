// What the browser says about its window and the time, and the theme.

import { computed, effect, signal } from "@preact/signals";
import { stored } from "./stored";

function media(query: string) {
  const list = matchMedia(query);
  const matches = signal(list.matches);
  list.addEventListener("change", () => (matches.value = list.matches));
  return matches;
}

export const isNarrow = media("(max-width: 800px)");
export const isTouch = media("(pointer: coarse)");
export const modifierKey = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

// Safari does not shrink the page for the keyboard, so the app follows what is left in view.
function fitViewport() {
  const { style, dataset } = document.documentElement;
  const { height = innerHeight, scale = 1 } = visualViewport ?? {};
  style.setProperty("--height", `${height * scale}px`);
  dataset.height = height * scale < 560 ? "short" : "tall";
  if (scale === 1) {
    scrollTo(0, 0);
  }
}
fitViewport();
visualViewport?.addEventListener("resize", fitViewport);

export const isVisible = signal(!document.hidden);
/** Moves often enough for "5m ago" and for the end of a snooze. */
export const now = signal(Date.now());
setInterval(() => (now.value = Date.now()), 15_000);
document.addEventListener("visibilitychange", () => {
  isVisible.value = !document.hidden;
  now.value = Date.now();
});

export type Theme = "system" | "light" | "dark";
export const theme = stored<Theme>("theme", "system");
const prefersDark = media("(prefers-color-scheme: dark)");
export const isDark = computed(() => (theme.value === "system" ? prefersDark.value : theme.value === "dark"));

effect(() => {
  document.documentElement.dataset.theme = isDark.value ? "dark" : "light";
  document.querySelector("meta[name=theme-color]")?.setAttribute("content", isDark.value ? "#17181c" : "#ffffff");
});
