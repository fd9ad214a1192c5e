// What has been typed and chosen but not sent.

import { signal } from "@preact/signals";
import { newId } from "../protocol/commands";
import type { Attachment } from "../protocol/operations";
import type { Modes } from "../protocol/records";
import { stored } from "./stored";

/** `preview` is a small copy of an image, as a data URL. */
export type DraftAttachment = Attachment & { preview?: string };

export interface Draft {
  text: string;
  attachments: DraftAttachment[];
  /** Of a new thread, from a draft link. */
  title?: string;
  branch?: string;
  /** The command's id. It changes with each edit, so a draft that is sent again after a reload runs once. */
  id: string;
}

export interface LaunchChoices extends Partial<Modes> {
  projectId?: string;
  worktree?: boolean;
  baseRef?: string;
}

const empty: Draft = { text: "", attachments: [], id: "" };
const drafts = new Map<string, { value: Draft }>();

/** `key` is a thread's id, or "new". */
export function draftOf(key: string) {
  const state = drafts.get(key) ?? stored(`draft.${key}`, empty);
  drafts.set(key, state);
  return {
    get: () => state.value,
    clear: () => (state.value = empty),
    edit(fields: Partial<Draft>) {
      const draft = { ...state.value, ...fields, id: newId() };
      state.value = draft.text || draft.attachments.length > 0 ? draft : empty;
    },
  };
}

export const sentCount = signal(0);

/** The choices for a new thread, which the next one starts from. */
const launchChoices = stored<LaunchChoices>("launch", {});

/** Full access without a sandbox is chosen for one thread, and never remembered. */
export const choseFullAccess = signal(false);

export function rememberedChoices(): LaunchChoices {
  const { runtimeMode, ...rest } = launchChoices.value;
  return runtimeMode === "full-access" ? rest : launchChoices.value;
}

/** A draft link's choices, which stand in for those until its draft is sent or left empty. */
export const linkChoices = stored<LaunchChoices | undefined>("link", undefined);

/** What the person chooses is remembered, also in a link's draft. */
export function choose(change: LaunchChoices) {
  if ("runtimeMode" in change) {
    choseFullAccess.value = change.runtimeMode === "full-access";
  }
  launchChoices.value = { ...launchChoices.value, ...change };
  linkChoices.value = linkChoices.value && { ...linkChoices.value, ...change };
}
