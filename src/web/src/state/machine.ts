// An id of a linked machine's thread or project names that machine too, so it can never be taken for a local one.

import { signal } from "@preact/signals";
import type { Project, ProviderView } from "../protocol/operations";

/** No id of the daemon's begins with white space. */
export const idOn = (environmentId: string, id: string) => `\n${environmentId}\n${id}`;
export const machineOf = (id?: string) => (id?.[0] === "\n" ? id.split("\n")[1] : undefined);
export const bareId = (id: string) => id.slice(id.lastIndexOf("\n") + 1);

export function machineIn(payload: object) {
  const { threadId, threadIds, projectId } = payload as { threadId?: string; threadIds?: string[]; projectId?: string };
  return machineOf(threadId ?? threadIds?.[0] ?? projectId);
}

/** The linked machine that the open screen is about. */
export const shownMachine = signal<{ label?: string; projects: Project[]; providers: ProviderView[] } | undefined>(
  undefined,
);
export const machineLabel = () => shownMachine.value?.label ?? "the other machine";
/** Why its open thread cannot be followed at present. */
export const machineProblem = signal<Error | undefined>(undefined);
