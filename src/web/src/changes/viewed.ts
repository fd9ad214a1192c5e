// Which files a person has marked as viewed. A mark is for one version, so it lapses when the file changes again.

import { stored } from "../state/stored";
import type { ChangedFile, DiffQuery } from "./diff";

const mostDiffs = 100;

/** By diff, the latest last; then each path with its version. */
const marks = stored<Record<string, [string, string][]>>("viewed", {});

/** The mode, and enough of the object's id. */
const shortened = ({ version }: ChangedFile) => version.slice(0, 23);

export function viewedIn({ threadId, turn }: DiffQuery) {
  const key = `${threadId} ${turn ?? "all"}`;
  const versions = new Map(marks.value[key]);
  const has = (file: ChangedFile) => versions.get(file.path) === shortened(file);
  return {
    has,
    hasLapsed: (file: ChangedFile) => versions.has(file.path) && !has(file),
    set: (file: ChangedFile, isViewed: boolean) => {
      const others = Object.entries(marks.value).filter(([name]) => name !== key);
      const own = (marks.value[key] ?? []).filter(([path]) => path !== file.path);
      marks.value = {
        ...Object.fromEntries(others.slice(1 - mostDiffs)),
        [key]: isViewed ? [...own, [file.path, shortened(file)]] : own,
      };
    },
  };
}
