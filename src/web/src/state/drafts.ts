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

export type Checkout = "root" | "worktree" | "branch" | "pull" | "existing";

export interface LaunchChoices extends Partial<Modes> {
  projectId?: string;
  /** Null leaves it to the settings, whatever is remembered. */
  checkout?: Checkout | null;
  /** By the checkout: a base, a branch, a pull request's number or a worktree's path. */
  source?: string;
  withProjects?: string[];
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

/** What was chosen last. It counts where the settings say nothing. */
const lastChoices = stored<LaunchChoices>("launch", {});

/** Full access without a sandbox is chosen for one thread, and so are a base, a branch and other projects. */
export function rememberedChoices(): LaunchChoices {
  const { projectId, modelSelection, runtimeMode, interactionMode, checkout } = lastChoices.value;
  return {
    projectId,
    modelSelection,
    interactionMode,
    runtimeMode: runtimeMode === "full-access" ? undefined : runtimeMode,
    checkout: checkout === "root" || checkout === "worktree" ? checkout : undefined,
  };
}

/** What the person or a link has chosen for the new thread's draft. It lasts until that is sent or left empty. */
export const draftChoices = stored<LaunchChoices | undefined>("choices", undefined);

export function choose(change: LaunchChoices) {
  lastChoices.value = { ...lastChoices.value, ...change };
  draftChoices.value = { ...draftChoices.value, ...change };
  // With other choices it is another command.
  draftOf("new").edit({});
}

export const chooseProject = (projectId: string) => choose({ projectId, source: undefined });
