import type { InteractionMode, Network, RuntimeMode, Sandbox } from "../protocol/operations";

export const runtimeModeLabels: Record<RuntimeMode, string> = {
  "approval-required": "Ask first",
  "auto-accept-edits": "Accept edits",
  auto: "Auto",
  "full-access": "Full access",
};

export const interactionModeLabels: Record<InteractionMode, string> = { default: "Build", plan: "Plan" };

export const sandboxLabels: Record<Sandbox, string> = {
  none: "None",
  workspace: "Writes only its checkout",
  "read-only": "Read-only",
};

export const networkLabels: Record<Network, string> = {
  open: "Open",
  listed: "Listed hosts only",
  none: "Its provider only",
};

/** Full access that is named without a sandbox gets none. */
export function modeLabel(mode: RuntimeMode, sandbox: Sandbox = "none") {
  const confinement = sandbox !== "none" ? ", sandboxed" : mode === "full-access" ? ", no sandbox" : "";
  return runtimeModeLabels[mode] + confinement;
}

/** For naming no mode. `setting` is `defaultRuntimeMode`. */
export const defaultModeLabel = (setting?: RuntimeMode, sandbox?: Sandbox) =>
  setting ? `Default: ${modeLabel(setting, sandbox)}` : sandbox ? "Default" : "Default: sandbox if possible";
