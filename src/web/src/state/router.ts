import { signal } from "@preact/signals";
import { bareId, machineOf } from "./machine";

export const address = signal(new URL(location.href));
/** The sidebar, where it covers a narrow screen. */
export const drawerOpen = signal(false);

export function threadPath(id: string) {
  const machine = machineOf(id);
  return machine ? remoteThreadPath(machine, bareId(id)) : `/app/thread/${encodeURIComponent(id)}`;
}
export const changesPath = (id: string) => `${threadPath(id)}/changes`;
export const batchPath = (id: string) => `/app/batches/${encodeURIComponent(id)}`;
export const remoteThreadPath = (environmentId: string, id: string) =>
  `/app/machines/${encodeURIComponent(environmentId)}/${encodeURIComponent(id)}`;

export function navigate(path: string, { replace = false } = {}) {
  const url = new URL(path, location.href);
  history[replace || url.href === location.href ? "replaceState" : "pushState"](null, "", url);
  address.value = url;
  drawerOpen.value = false;
}

/** Of the dialogs that are open. Back goes to the last one, and the page stays. */
export const backHandlers = new Set<() => void>();

addEventListener("popstate", () => {
  const handle = [...backHandlers].at(-1);
  if (handle) {
    history.pushState(null, "", address.value);
    return handle();
  }
  address.value = new URL(location.href);
});

addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href^='/app/']") : null;
  if (link && !event.defaultPrevented && !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    navigate(link.getAttribute("href") ?? "/");
  }
});
