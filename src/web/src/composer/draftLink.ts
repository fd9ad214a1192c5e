// A draft link fills the composer from the fragment of its address. It starts nothing.

import { addProject } from "../protocol/commands";
import type { RuntimeMode } from "../protocol/operations";
import { chooseProject, draftChoices, draftOf, type LaunchChoices, rememberedChoices } from "../state/drafts";
import { projects } from "../state/shell";
import { toast } from "../state/toasts";
import { ask } from "../ui/Dialog";
import { defaultsFor } from "./defaults";
import { runtimeModeLabels } from "./modeLabels";

const isOn = (value: string | null) => value === "1" || value === "true";

function optionOf(pair: string) {
  const [id = "", value = ""] = pair.split(/=(.*)/);
  return { id, value };
}

const findNamed = (named: string | null) =>
  projects.value.find(({ id, workspaceRoot }) => id === named || workspaceRoot === named);

function choicesOf(fields: URLSearchParams) {
  const choices: LaunchChoices = {};
  const [provider, model, mode] = ["provider", "model", "runtimeMode"].map((name) => fields.get(name));
  if (provider || model || fields.has("option")) {
    const project = findNamed(fields.get("project") ?? rememberedChoices().projectId ?? null) ?? projects.value[0];
    choices.modelSelection = {
      instanceId: provider ?? defaultsFor(project?.id ?? "").modelSelection.instanceId,
      model: model ?? "default",
      options: fields.getAll("option").map(optionOf),
    };
  }
  if (mode && Object.hasOwn(runtimeModeLabels, mode)) {
    choices.runtimeMode = mode as RuntimeMode;
  }
  // The link describes the whole thread, so these are not taken from the last one.
  choices.interactionMode = isOn(fields.get("plan")) || fields.get("interactionMode") === "plan" ? "plan" : "default";
  choices.checkout = fields.has("worktree") ? (isOn(fields.get("worktree")) ? "worktree" : "root") : null;
  choices.source = fields.get("baseRef") ?? undefined;
  return choices;
}

async function projectIdFor(named: string) {
  const known = findNamed(named);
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
  // A link that names only a project does what the Project picker does.
  const isDraft = [...fields.keys()].some((name) => name !== "project");
  const before = draftChoices.value;
  if (isDraft) {
    draftChoices.value = choicesOf(fields);
  }

  const text = fields.get("message") ?? fields.get("prompt");
  const draft = draftOf("new");
  const replaced = draft.get();
  if (text !== null) {
    const [title, branch] = ["title", "branch"].map((name) => fields.get(name) ?? undefined);
    draft.edit({ text, attachments: [], title, branch });
  }
  if (text !== null && replaced.text && replaced.text !== text) {
    const undo = () => {
      draftChoices.value = before;
      draft.edit({ title: undefined, branch: undefined, ...replaced });
    };
    toast("The link replaced your draft", { undo });
  }

  const project = fields.get("project");
  const projectId = project && (await projectIdFor(project));
  if (projectId && isDraft) {
    draftChoices.value = draftChoices.value && { ...draftChoices.value, projectId };
  } else if (projectId) {
    chooseProject(projectId);
  }
}
