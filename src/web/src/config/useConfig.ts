// The daemon's settings, kept current: the general ones, or a project's own.

import type { SettingView } from "../protocol/operations";
import { call } from "../protocol/socket";
import { settingsVersion } from "../state/providers";
import { toast } from "../state/toasts";
import { useQuery } from "../ui/hooks";
import { leavesOf, type Schema } from "./schema";

/** Nothing as the value removes it. With `entry`, it is only that one of a list. */
async function writeSetting(key: string, value: unknown, where: { projectId?: string; entry?: number } = {}) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const change = value === undefined ? { unset: true } : { value: text };
  const { warnings } = await call("t3d.settings_write", { key, ...change, ...where });
  warnings?.forEach((warning) => toast(warning, { isError: true }));
}

export function useConfig(projectId?: string) {
  const options = { version: settingsVersion.value };
  const declared = useQuery("t3d.settings_schema", {});
  const general = useQuery("t3d.settings_read", {}, options);
  const forProject = useQuery("t3d.settings_read", projectId ? { projectId } : null, options);
  const all = general.data?.settings ?? [];
  const prefix = projectId ? `projectSettingsOverrides.${projectId}.` : "";
  const inForce = projectId ? forProject.data?.settings : general.data?.settings;
  const find = (views: SettingView[], key: string) => views.find((view) => view.key === key);
  return {
    projectId,
    schema: inForce && general.data && (declared.data?.schema as Schema | undefined),
    error: declared.error ?? general.error ?? forProject.error,
    warnings: (forProject.data ?? general.data)?.warnings ?? [],
    inForce: (key: string) => find(inForce ?? [], key),
    /** What is set here, and not taken from elsewhere. */
    own(key: string) {
      const view = find(all, prefix + key);
      return view?.source === "default" ? undefined : (view?.value ?? undefined);
    },
    /** The user's own names under a key. They may have dots. */
    namesIn(key: string, entry: Schema) {
      const ends = leavesOf(entry).sort((a, b) => b.length - a.length);
      const below = (inForce ?? []).flatMap((view) => (view.key.startsWith(`${key}.`) ? view.key : []));
      const nameIn = (each: string) =>
        each.slice(key.length + 1, each.length - (ends.find((end) => each.endsWith(end))?.length ?? 0));
      return [...new Set(below.map(nameIn))];
    },
    async write(key: string, value: unknown, entry?: number) {
      await writeSetting(key, value, { projectId, entry });
      // It may have changed nothing that the stream tells of.
      settingsVersion.value++;
    },
  };
}

export type Config = ReturnType<typeof useConfig>;
