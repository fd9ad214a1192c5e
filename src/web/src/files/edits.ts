// What has been typed into files and not saved. It outlasts leaving the tab, and a reload.
import { stored } from "../state/stored";

export interface Edit {
  text: string;
  /** Of the file as the edit began. A new file has none. */
  version?: string;
}

const none: Record<string, Record<string, Edit> | undefined> = {};
const edits = stored("edits", none);

export const editsOf = (threadId: string) => new Map(Object.entries(edits.value[threadId] ?? {}));

export function setEdit(threadId: string, path: string, edit: Edit | undefined) {
  const own = editsOf(threadId);
  if (edit) {
    own.set(path, edit);
  } else {
    own.delete(path);
  }
  const all = { ...edits.value, [threadId]: own.size > 0 ? Object.fromEntries(own) : undefined };
  edits.value = Object.values(all).some(Boolean) ? all : none;
}

function isKept() {
  try {
    return edits.value === none || localStorage.getItem("t3d.edits") === JSON.stringify(edits.value);
  } catch {
    return false;
  }
}

// The storage may be full or forbidden.
addEventListener("beforeunload", (event) => isKept() || event.preventDefault());
