// A draft link fills the composer from the fragment of its address. It starts nothing.

import { addProject } from "../protocol/commands";
import type { RuntimeMode } from "../protocol/types";
import { draftOf, type LaunchChoices, launchChoices } from "../state/drafts";
import { projects } from "../state/shell";
import { toast } from "../state/toasts";
import { ask } from "../ui/Dialog";
import { firstSelection, runtimeModeLabels } from "./ModePickers";

const isOn = (value: string | null) => value === "1" || value === "true";

function optionOf(pair: string) {
  const [id = "", value = ""] = pair.split(/=(.*)/);
  return { id, value };
}

function choicesOf(fields: URLSearchParams, before: LaunchChoices) {
  const choices = { ...before };
  const [provider, model, mode] = ["provider", "model", "runtimeMode"].map((name) => fields.get(name));
  if (provider || model || fields.has("option")) {
    choices.modelSelection = {
      instanceId: provider ?? (before.modelSelection ?? firstSelection()).instanceId,
      model: model ?? "default",
      options: fields.getAll("option").map(optionOf),
    };
  }
  if (mode && Object.hasOwn(runtimeModeLabels, mode)) {
    choices.runtimeMode = mode as RuntimeMode;
  }
  // A link that names more than a project describes the whole thread, so what it leaves out is off.
  if ([...fields.keys()].some((name) => name !== "project")) {
    choices.interactionMode = isOn(fields.get("plan")) || fields.get("interactionMode") === "plan" ? "plan" : "default";
    choices.worktree = isOn(fields.get("worktree"));
    choices.baseRef = fields.get("baseRef") ?? undefined;
  }
  return choices;
}

async function projectIdFor(named: string) {
  const known = projects.value.find(({ id, workspaceRoot }) => id === named || workspaceRoot === named);
  if (known) {
    return known.id;
  }
  if (!named.startsWith("/")) {
    throw new Error("The link's project is not on this machine. Choose one before you start.");
  }
  const text = `The link is for ${named}, which is not a project yet.`;
  return (await ask({ title: "Add this project?", text, action: "Add" })) && addProject(named);
}

export async function applyDraftLink(fragment: string) {
  const fields = new URLSearchParams(fragment);
  const before = launchChoices.value;
  launchChoices.value = choicesOf(fields, before);

  const text = fields.get("message") ?? fields.get("prompt");
  const draft = draftOf("new");
  const replaced = draft.get();
  if (text !== null) {
    const [title, branch] = ["title", "branch"].map((name) => fields.get(name) ?? undefined);
    draft.edit({ text, attachments: [], title, branch });
  }
  if (text !== null && replaced.text && replaced.text !== text) {
    const undo = () => {
      launchChoices.value = before;
      draft.edit({ title: undefined, branch: undefined, ...replaced });
    };
    toast("The link replaced your draft", { undo });
  }

  const project = fields.get("project");
  const projectId = project && (await projectIdFor(project));
  if (projectId) {
    launchChoices.value = { ...launchChoices.value, projectId, baseRef: fields.get("baseRef") ?? undefined };
  }
}
