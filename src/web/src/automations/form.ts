// A task as the editor holds it, and the call that saves it.

import { defaultsFor } from "../composer/defaults";
import type { ScheduleView } from "../protocol/operations";
import { rememberedChoices } from "../state/drafts";
import { findProject, projects } from "../state/shell";
import { tidyWebhook } from "./HookFields";
import { everyDay, newTrigger, type Trigger } from "./TimeFields";

const minute = 60_000;

/** What a new task in this project starts from. */
function presetsFor(projectId: string) {
  const { modelSelection, envMode } = defaultsFor(projectId);
  return {
    modelSelection,
    // Left to the daemon it is a worktree too, but not in a project without git.
    checkout: envMode === "local" ? "root" : "",
  };
}

/** To the daemon no day means every day. In the form it means none, which cannot be saved. */
const hasNoDay = (trigger: Trigger) => trigger.type === "fixed_time" && trigger.weekdays.length === 0;
const withDays = (trigger: Trigger) => (hasNoDay(trigger) ? ({ ...trigger, weekdays: everyDay } as Trigger) : trigger);

export function formOf(task: ScheduleView | undefined, type: Trigger["type"]) {
  const lastProject = findProject(rememberedChoices().projectId ?? "");
  const projectId = task?.projectId ?? (lastProject ?? projects.value[0])?.id ?? "";
  const presets = presetsFor(projectId);
  return {
    title: task?.title ?? "",
    prompt: task?.prompt ?? "",
    projectId,
    schedule: withDays(task?.schedule ?? newTrigger(type)),
    threadMode: task?.threadMode ?? "new_thread",
    threadId: task?.boundThreadId ?? "",
    modelSelection: task?.modelSelection ?? presets.modelSelection,
    /** This and the sandbox are left to the daemon while they are missing. */
    runtimeMode: task?.runtimeMode,
    interactionMode: task?.interactionMode ?? "default",
    /** Empty leaves it to the daemon. */
    checkout: task?.workspaceStrategy.type ?? presets.checkout,
    sandbox: task?.sandbox,
    precheck: task?.precheck ?? "",
    check: task?.verify?.command ?? "",
    checkRetries: String(task?.verify?.retries ?? 2),
    checkMinutes: String(Math.ceil((task?.verify?.timeoutMs ?? 10 * minute) / minute)),
  };
}

export type Form = ReturnType<typeof formOf>;

export const isSame = (one: unknown, other: unknown) => JSON.stringify(one) === JSON.stringify(other);

/** For a new task that moves to this project: its presets, for the fields that still have the last one's. */
export function presetsAfterMove(form: Form, projectId: string): Partial<Form> {
  const [from, to] = [presetsFor(form.projectId), presetsFor(projectId)];
  const keys = Object.keys(to) as (keyof typeof to)[];
  return Object.fromEntries(keys.filter((key) => isSame(form[key], from[key])).map((key) => [key, to[key]]));
}

/** A task that is bound to a thread runs as that thread does. */
export const isBound = (form: Form) => form.threadMode !== "new_thread" && form.threadId !== "";

/**
 * An edit sends only what was changed in the form. So it keeps what the form does not show, and what an agent or
 * another client has changed since the form was opened.
 */
export function argumentsOf(form: Form, before: Form, task?: ScheduleView) {
  const changed = (...keys: (keyof Form)[]) => !task || keys.some((key) => !isSame(form[key], before[key]));
  const { schedule, checkout } = form;
  if (hasNoDay(schedule)) {
    throw new Error("Choose at least one day.");
  }
  const threadId = isBound(form) ? form.threadId : null;
  const rebinds = threadId !== (before.threadId || null);
  const common = {
    scheduledTaskId: task?.scheduledTaskId,
    ...(changed("title") && { title: form.title.trim() || undefined }),
    ...(changed("prompt") && { prompt: form.prompt }),
    ...(changed("schedule") && { schedule: schedule.type === "webhook" ? tidyWebhook(schedule) : schedule }),
    ...(changed("precheck") && { precheck: form.precheck.trim() || null }),
    ...((changed("threadMode") || rebinds) && { threadMode: form.threadMode }),
    ...(rebinds && { threadId }),
  };
  if (threadId) {
    return common;
  }

  const verify = {
    command: form.check.trim(),
    retries: Number(form.checkRetries),
    timeoutMs: task?.verify && !changed("checkMinutes") ? task.verify.timeoutMs : Number(form.checkMinutes) * minute,
  };
  // The daemon forgets the checkout of a task that leaves its project or its thread, unless it is told it again.
  const strategy = changed("checkout", "projectId")
    ? checkout && { type: checkout }
    : rebinds && { ...task?.workspaceStrategy, branch: undefined };
  const plain = ["projectId", "modelSelection", "runtimeMode", "interactionMode", "sandbox"] as const;
  return {
    ...common,
    ...Object.fromEntries(plain.filter((key) => changed(key)).map((key) => [key, form[key]])),
    ...(changed("check", "checkRetries", "checkMinutes") && { verify: verify.command ? verify : null }),
    ...(strategy && { workspaceStrategy: strategy }),
  };
}
