import type { Arguments, Attachment, Mutation } from "./operations";
import { call } from "./socket";

/** A UUID. `crypto.randomUUID` is missing on plain HTTP, as when a phone opens the app over the LAN. */
export function newId() {
  const random = () => (crypto.getRandomValues(new Uint8Array(1))[0] ?? 0) % 16;
  const digit = (mark: string) => (mark === "x" ? random() : 8 + (random() % 4)).toString(16);
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit);
}

export function dispatch(type: string, threadId: string, fields: Record<string, unknown> = {}) {
  const command = { type, threadId, commandId: newId(), ...fields };
  return call("orchestration.dispatchCommand", command);
}

interface Outgoing {
  text: string;
  attachments?: Attachment[];
  /** The same id never sends twice. */
  id?: string;
  steers?: boolean;
}

export function sendMessage(threadId: string, { text, attachments = [], id = newId(), steers }: Outgoing) {
  return dispatch("message.dispatch", threadId, {
    commandId: id,
    messageId: id,
    createdBy: "user",
    creationSource: "web",
    text,
    attachments,
    dispatchMode: { type: steers ? "start_immediately" : "queue_after_active" },
    ...(steers && { deliveryIntent: "auto" }),
  });
}

export const sendContinue = (threadId: string) => sendMessage(threadId, { text: "Continue." });

export const mutateProject = (type: Mutation, projectId: string, fields: Partial<Arguments["projects.mutate"]>) =>
  call("projects.mutate", { type, commandId: newId(), projectId, ...fields });

/** Gives its id. */
export async function addProject(workspaceRoot: string) {
  const id = newId();
  await mutateProject("project.create", id, {
    workspaceRoot,
    title: workspaceRoot.split("/").findLast(Boolean) ?? "/",
  });
  return id;
}
