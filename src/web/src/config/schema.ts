// The settings' declarations, as the daemon's JSON Schema gives them, and their values as a form holds them.

import { interactionModeLabels, modeLabel, runtimeModeLabels } from "../composer/modeLabels";
import { words } from "../ui/format";

export interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: (string | null)[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  /** A secret. */
  writeOnly?: boolean;
  "x-perProject"?: boolean;
}

/** What the daemon gives for a secret, and takes to keep it. */
export const hidden = "(hidden)";

/** Where a name would not do as its own label. Members are shown in this order, and then by name. */
const labels: Partial<Record<string, string>> = {
  defaultModelSelection: "Model",
  defaultRuntimeMode: "Runtime mode",
  defaultThreadEnvMode: "Checkout",
  defaultVerify: "Check",
  verifyProtect: "Protected files",
  defaultProjectScripts: "Setup and other scripts",
  newWorktreesStartFromOrigin: "Fetch for new worktrees",
  driver: "Driver",
  displayName: "Name",
  name: "Name",
  prompt: "Prompt",
  provider: "Provider",
  model: "Model",
  url: "URL",
  apiUrl: "API URL",
  runOnWorktreeCreate: "Setup",
  async: "In the background",
  runOnSettle: "Teardown",
  verify: "Check",
  worktree: "New worktree",
  interactionMode: "Build or plan",
  budget: "Budget in dollars",
  deadline: "Deadline, like 30m",
  config: "Program",
  binaryPath: "Program's path",
  environment: "Variables",
  write: "Writable paths",
  read: "Readable paths",
  hide: "Hidden paths",
  env: "Variables",
  guestSharingEnabled: "Guest links",
  linkedEnvironmentsEnabled: "Linked machines",
  publicUrl: "Public address",
  github: "GitHub",
  gitlab: "GitLab",
  providerInstances: "Providers",
};

const choiceLabels: Partial<Record<string, string>> = {
  ...runtimeModeLabels,
  "full-access": modeLabel("full-access"),
  ...interactionModeLabels,
  local: "Project folder",
  worktree: "New worktree",
  true: "On",
  false: "Off",
};

export const labelOf = (name: string) =>
  labels[name] ?? words(name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`));
export const choiceLabel = (choice: string) => choiceLabels[choice] ?? words(choice);

/** Those that only name a flag of the command line say nothing here. */
export const hintOf = ({ description = "" }: Schema) => (description.includes("`--") ? "" : description);

export function membersOf({ properties = {}, required = [] }: Schema) {
  const order = [...required, ...Object.keys(labels), ...Object.keys(properties)];
  return Object.entries(properties).sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
}

const takes = ({ type }: Schema, kind: string) => [type].flat().includes(kind);

/** That of each entry, if it has entries by the user's own names. */
export const namedSchemaOf = ({ additionalProperties: entry }: Schema) =>
  typeof entry === "object" ? entry : undefined;

/** Its members are settings of their own, where another object is set as a whole. */
export const isGroup = (schema: Schema) => schema.properties !== undefined && !schema.required?.length;

/** The paths of its settings, each with a dot before it. */
export const leavesOf = (schema: Schema): string[] =>
  isGroup(schema)
    ? membersOf(schema).flatMap(([name, member]) => leavesOf(member).map((rest) => `.${name}${rest}`))
    : [""];

export const choicesOf = (schema: Schema) =>
  schema.enum?.flatMap((each) => each ?? []) ?? (takes(schema, "boolean") ? ["true", "false"] : undefined);

/** It is typed with one entry on each line. */
export const isList = (schema: Schema, stored: unknown) =>
  takes(schema, "array") && (!takes(schema, "string") || Array.isArray(stored));

export const textOf = (value: unknown) => [value].flat().join("\n");

/** Nothing if it is blank. What is no number stays text, for the daemon to refuse. */
export function valueOf(text: string, schema: Schema, stored: unknown): unknown {
  if (!text.trim()) {
    return undefined;
  }
  if (isList(schema, stored)) {
    return text.split("\n").flatMap((line) => line.trim() || []);
  }
  if (takes(schema, "boolean")) {
    return text === "true";
  }
  return (takes(schema, "number") || takes(schema, "integer")) && Number.isFinite(Number(text)) ? Number(text) : text;
}

/** In one line, and without its secrets. */
export function summaryOf(value: unknown, schema: Schema): string {
  if (value === hidden) {
    return "hidden";
  }
  if (Array.isArray(value)) {
    return value.map((each) => summaryOf(each, schema.items ?? {})).join(", ");
  }
  if (typeof value !== "object" || value === null) {
    return choicesOf(schema)?.includes(textOf(value)) ? choiceLabel(textOf(value)) : textOf(value);
  }
  const shown = membersOf(schema).map(([name, member]) => {
    const text = summaryOf((value as Record<string, unknown>)[name], member);
    return text && `${name === "instanceId" ? "Provider" : labelOf(name)}: ${text}`;
  });
  return shown.filter(Boolean).join(" · ");
}
