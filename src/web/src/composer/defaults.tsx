// What a new thread or automation starts from: the settings, else what was chosen last, else what is there.

import type { WholeModelChoice } from "../protocol/operations";
import { rememberedChoices } from "../state/drafts";
import { providers, settings } from "../state/providers";
import { findProject } from "../state/shell";
import { Notice } from "../ui/parts";
import { usualSelection } from "./ModePickers";

const realProviders = () =>
  providers.value.filter((each) => each.enabled && each.installed && each.instanceId !== "scripted");

/** A real agent, even one that has yet to be signed in, comes before the scripted one. */
export function firstSelection() {
  const real = realProviders();
  const chosen = real.find((provider) => provider.status === "ready") ?? real[0];
  return usualSelection(chosen?.instanceId ?? "scripted");
}

export function defaultsFor(projectId: string) {
  const set = { ...settings.value, ...settings.value.projectSettingsOverrides?.[projectId] };
  const named = findProject(projectId)?.defaultModelSelection ?? set.defaultModelSelection;
  const selection = named ?? rememberedChoices().modelSelection ?? firstSelection();
  return {
    modelSelection: { ...selection, model: selection.model ?? "default" },
    /** Only to be shown: the daemon applies it. */
    runtimeMode: set.defaultRuntimeMode,
    envMode: set.defaultThreadEnvMode,
  };
}

export function NoAgentNotice({ selection }: { selection: WholeModelChoice }) {
  return selection.instanceId !== "scripted" || realProviders().length > 0 ? null : (
    <Notice tone="amber">
      <strong>No coding agent was found.</strong> The scripted one only follows test scripts, and uses no model. Install
      Claude Code, Codex or another, then press Check again in Settings.
    </Notice>
  );
}
