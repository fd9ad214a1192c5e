// The app's calls on a linked machine's threads, as the tools that a link has. Any other call is refused here.

import type { Item, Thread } from "../protocol/records";
import { call, isAway, type Method, Refusal, Unanswered } from "../protocol/socket";
import type { StreamItem } from "../state/conversation";
import { bareId, idOn, machineLabel } from "../state/machine";

type Fields = Record<string, unknown>;
type Tool = [name: string, payload: Fields];

const sameThere = new Set(
  `attachment_upload land_cancel land_list land_wait list_thread_pull_requests t3_thread_launch thread_diff
   thread_follow thread_history thread_limit_recovery thread_turn_list vcs_status`
    .split(/\s+/)
    .map((name) => `t3d.${name}`),
);

/** The thread that was last seen to be beyond the link's access. */
let readOnlyId: string | undefined;

function toolOfCommand({ type, commandId: clientRequestId, runId: queuedRunId, ...given }: Fields): Tool | undefined {
  const { text, attachments, beforeRunId, targetRunId, modelSelection, title, snoozedUntil, requestId } = given;
  const keyed = (name: string, fields: Fields): Tool => [name, { ...fields, clientRequestId }];
  const queue = (action: string, fields?: Fields) => keyed("t3_queue", { action, queuedRunId, ...fields });
  const arrangement = /^thread\.((un)?(pin|snooze|archive)|visit|mark-unread)$/.exec(type as string)?.[1];
  if (arrangement) {
    return keyed("t3_thread_organize", { action: arrangement.replace("-", "_"), snoozedUntil });
  }
  const tools: Partial<Record<string, Tool>> = {
    "message.dispatch": keyed("t3_thread_send", {
      message: text,
      attachments,
      mode: given.deliveryIntent ? "auto" : "queue",
    }),
    "thread.stop": keyed("t3_thread_interrupt", { stop: true }),
    "thread.metadata.update": keyed("t3_thread_update", { action: "rename", title }),
    "thread.model-selection.set": keyed("t3_thread_configure", { modelSelection }),
    "provider.switch": keyed("t3_thread_configure", { modelSelection }),
    "runtime-request.respond": ["t3_pending_request", { action: "respond", requestId, answers: given.answers }],
    "queue.resume": queue("resume"),
    "queued-run.cancel": queue("cancel"),
    "queued-run.edit": queue("edit", { text }),
    "queued-run.reorder": queue("reorder", { beforeRunId: beforeRunId ?? undefined }),
    "queued-message.promote-to-steer": queue("promote_to_steer", { queuedRunId: given.queuedRunId, targetRunId }),
  };
  return tools[type as string];
}

function toolFor(method: Method, payload: Fields): Tool | undefined {
  switch (method) {
    case "orchestration.dispatchCommand":
      return toolOfCommand(payload);
    case "orchestration.getTurnItem":
      return ["thread_item", payload];
    case "orchestration.getThreadProjection":
      return ["thread_follow", {}];
    default:
      return sameThere.has(method) ? [method.slice("t3d.".length), payload] : undefined;
  }
}

// That machine is not trusted. Whatever ids it gives, they become ids of its own, and so act on nothing here.

export function ownThread(environmentId: string, id: string, thread: Thread, isReadOnly: boolean): Thread {
  readOnlyId = isReadOnly ? id : undefined;
  const own = (other: string) => idOn(environmentId, other);
  const { projectId, lineage, companions, conflicts } = thread;
  return {
    ...thread,
    id,
    isReadOnly,
    projectId: own(projectId),
    lineage: { ...lineage, parentThreadId: null, rootThreadId: id },
    companions: companions?.map((each) => ({ ...each, threadId: own(each.threadId), projectId: own(each.projectId) })),
    conflicts: conflicts && { ...conflicts, threadIds: conflicts.threadIds.map(own) },
    reviewOf: undefined,
    batch: undefined,
  };
}

function ownItem(environmentId: string, threadId: string, item: Item) {
  item.threadId = threadId;
  if (item.type === "subagent") {
    item.childThreadId &&= idOn(environmentId, item.childThreadId);
  }
}

export function ownUpdates(environmentId: string, threadId: string, text: string) {
  const updates = JSON.parse(text) as StreamItem[];
  for (const update of updates) {
    if (update.kind === "snapshot") {
      update.projection.turnItems.forEach((item) => ownItem(environmentId, threadId, item));
    } else if (update.kind === "event" && update.event.type === "turn-item.updated") {
      ownItem(environmentId, threadId, update.event.payload as Item);
    }
  }
  return updates;
}

export async function callThere(environmentId: string, method: Method, payload: object, repeatable: boolean) {
  const { threadId, threadIds, projectId } = payload as { threadId?: string; threadIds?: string[]; projectId?: string };
  const [name, fields] = toolFor(method, payload as Fields) ?? [];
  if (!name) {
    throw new Refusal(`That works only on ${machineLabel()} itself, and not over a link.`);
  }
  if (threadId && threadId === readOnlyId && (method === "orchestration.dispatchCommand" || name === "land_cancel")) {
    throw new Refusal(`This link can only read this thread. Do that in the app on ${machineLabel()}.`);
  }
  const bare = {
    ...fields,
    environmentId,
    threadId: threadId && bareId(threadId),
    threadIds: threadIds?.map(bareId),
    // An upload names a project only to say where it goes.
    projectId: name === "attachment_upload" ? undefined : projectId && bareId(projectId),
  };
  const result = (await call(`t3d.${name}` as Method, bare, repeatable).catch((failure: Error) => {
    const text = `No answer came from ${machineLabel()}. Try again once it is back.`;
    throw isAway(failure) ? Object.assign(new Unanswered(text), { code: "unavailable" }) : failure;
  })) as { items: { item: Item }[]; updates: string };
  if (method === "orchestration.getThreadProjection") {
    return (JSON.parse(result.updates) as { projection: unknown }[])[0]?.projection;
  }
  if (name === "thread_history") {
    result.items.forEach(({ item }) => ownItem(environmentId, threadId ?? "", item));
  }
  return result;
}
