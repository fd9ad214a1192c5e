// Which settings are on which page. One that is newly declared lands in Defaults or in Everything else.

import type { Schema } from "./schema";

interface SettingsPage {
  title: string;
  about: string;
  keys?: string[];
}

export const pages: Record<string, SettingsPage> = {
  defaults: { title: "Defaults", about: "The model, mode, checkout, check, setup and sandbox of new threads" },
  presets: { title: "Presets", about: "Saved launches, for threads and batches", keys: ["presets"] },
  notifications: { title: "Notifications", about: "Where the daemon posts its news", keys: ["notifications"] },
  sharing: {
    title: "Sharing and links",
    about: "Guest links, linked machines, and the addresses of this one",
    keys: ["guestSharingEnabled", "linkedEnvironmentsEnabled", "publicUrl", "allowedHosts", "relay"],
  },
  hosts: { title: "Code hosts", about: "Tokens for pull requests and issues", keys: ["github", "gitlab", "gitea"] },
  other: { title: "Everything else", about: "Approval rules, limits, cleanup and more" },
};

const placed = ["projectSettingsOverrides", "providerInstances", ...Object.values(pages).flatMap((each) => each.keys)];

/** `page` is "project" for a project's own. */
export function isOnPage(page: string, key: string, schema: Schema) {
  const isPerProject = Boolean(schema["x-perProject"]);
  if (page === "project") {
    return isPerProject;
  }
  return pages[page]?.keys?.includes(key) ?? (!placed.includes(key) && isPerProject === (page === "defaults"));
}

export const projectPath = (id: string) => `/app/settings/project?${new URLSearchParams({ project: id })}`;

/** The page of one preset, provider or host. */
export const entryPath = (key: string, name: string, project?: string) =>
  `/app/settings/entry?${new URLSearchParams({ key, name, ...(project && { project }) })}`;
