import type { RuntimeMode } from "../protocol/types";
import { draftOf, launchChoices } from "../state/drafts";
import { findProject } from "../state/shell";
import { report, toast } from "../state/toasts";
import { runtimeModeLabels } from "./ModePickers";

/** Fills the composer from the fragment of `/app/new#…`. It starts nothing. */
export function applyDraftLink(fragment: string) {
  const fields = new URLSearchParams(fragment);
  const [projectId, prompt, instanceId, model, mode] = ["project", "prompt", "provider", "model", "runtimeMode"].map(
    (name) => fields.get(name),
  );
  const before = launchChoices.value;
  const choices = { ...before };

  if (projectId && findProject(projectId)) {
    Object.assign(choices, { projectId, baseRef: undefined });
  } else if (projectId) {
    report("The link's project is not on this machine. Choose one before you start.");
  }
  const provider = instanceId ?? (model && before.modelSelection?.instanceId);
  if (provider) {
    choices.modelSelection = { instanceId: provider, model: model ?? "default", options: [] };
  }
  if (mode && Object.hasOwn(runtimeModeLabels, mode)) {
    choices.runtimeMode = mode as RuntimeMode;
  }
  // A link with a prompt describes the whole thread, so what it leaves out is off.
  if (prompt !== null || fields.has("plan")) {
    choices.interactionMode = fields.get("plan") === "1" ? "plan" : "default";
  }
  if (prompt !== null || fields.has("worktree")) {
    choices.worktree = fields.get("worktree") === "1";
  }
  launchChoices.value = choices;

  const draft = draftOf("new");
  const replaced = draft.get();
  if (prompt !== null) {
    draft.edit({ text: prompt, attachments: [] });
  }
  if (prompt !== null && replaced.text && replaced.text !== prompt) {
    toast("The link replaced your draft", { undo: () => ((launchChoices.value = before), draft.edit(replaced)) });
  }
}
