import { useState } from "preact/hooks";
import { firstSelection, ModePickers } from "../composer/ModePickers";
import { newId } from "../protocol/commands";
import { call } from "../protocol/socket";
import type { Modes } from "../protocol/types";
import { launchChoices } from "../state/drafts";
import { findProject, findThread, projects } from "../state/shell";
import { FormDialog } from "../ui/Dialog";
import { Field, optionsOf, Select, TextInput } from "../ui/fields";
import { Fold } from "../ui/parts";
import { HookFields, tidyWebhook } from "./HookFields";
import { newTrigger, TimeFields } from "./TimeFields";
import type { Automation, Trigger } from "./types";

interface Props {
  task?: Automation;
  type: Trigger["type"];
  onSaved: (task: Automation) => void;
  onClose: () => void;
}

function formOf(task: Automation | undefined, type: Trigger["type"]) {
  const last = launchChoices.value;
  const modes: Modes = {
    modelSelection: task?.modelSelection ?? last.modelSelection ?? firstSelection(),
    runtimeMode: task?.runtimeMode ?? "approval-required",
    interactionMode: task?.interactionMode ?? "default",
  };
  return {
    title: task?.title ?? "",
    prompt: task?.prompt ?? "",
    projectId: task?.projectId ?? (findProject(last.projectId ?? "") ?? projects.value[0])?.id ?? "",
    schedule: task?.schedule ?? newTrigger(type),
    threadMode: task?.threadMode ?? "new_thread",
    checkout: task?.workspaceStrategy.type ?? "",
    precheck: task?.precheck ?? "",
    modes,
  };
}

const threadModes = {
  new_thread: "New threads",
  continue: "One thread",
  fresh_session: "One thread, fresh context",
};

export function Editor({ task, type, onSaved, onClose }: Props) {
  const [before] = useState(() => formOf(task, type));
  const [form, setForm] = useState(before);
  const set =
    <Key extends keyof typeof form>(key: Key) =>
    (value: (typeof form)[Key]) =>
      setForm((current) => ({ ...current, [key]: value }));
  const { schedule } = form;
  const isHook = schedule.type === "webhook";
  // A task that is bound to a thread runs as that thread does.
  const bound = form.threadMode === "new_thread" ? undefined : findThread(task?.boundThreadId ?? "");

  const save = async () => {
    const setup = {
      ...form.modes,
      projectId: form.projectId,
      // A strategy may hold more than this form shows, so it is sent only if it was changed.
      workspaceStrategy: form.checkout && form.checkout !== before.checkout ? { type: form.checkout } : undefined,
    };
    onSaved(
      await call<Automation>("t3d.schedule_task", {
        clientRequestId: newId(),
        scheduledTaskId: task?.scheduledTaskId,
        title: form.title.trim() || undefined,
        prompt: form.prompt,
        schedule: isHook ? tidyWebhook(schedule) : schedule,
        threadMode: form.threadMode,
        precheck: form.precheck.trim() || null,
        ...(!bound && setup),
      }),
    );
  };

  const hint = isHook ? "{{body.a.b}}, {{headers.name}} and {{query.name}} take the request's values." : undefined;
  const checkouts = optionsOf({ worktree: "New worktree", root: "Project folder" });
  return (
    <FormDialog
      class="wide"
      title={`${task ? "Edit" : "New"} ${isHook ? "hook" : "schedule"}`}
      action={task ? "Save" : "Create"}
      onSubmit={save}
      onClose={onClose}
    >
      <Field label="Title">
        <TextInput autofocus value={form.title} onChange={set("title")} />
      </Field>
      <Field label="Prompt" hint={hint}>
        <TextInput required rows={4} value={form.prompt} onChange={set("prompt")} />
      </Field>
      {isHook ? (
        <HookFields
          hook={schedule}
          hasSecret={Boolean(before.schedule.type === "webhook" && before.schedule.signature)}
          onChange={set("schedule")}
        />
      ) : (
        <TimeFields trigger={schedule} onChange={set("schedule")} />
      )}
      <div class="fields">
        {!bound && (
          <Field label="Project">
            <Select
              value={form.projectId}
              options={projects.value.map(({ id, title }) => ({ value: id, label: title }))}
              onChange={set("projectId")}
            />
          </Field>
        )}
        <Field label="Runs in" hint={bound && `“${bound.title}”, with that thread's agent and modes.`}>
          <Select value={form.threadMode} options={optionsOf(threadModes)} onChange={set("threadMode")} />
        </Field>
      </div>
      {!bound && <ModePickers modes={form.modes} onChange={(change) => set("modes")({ ...form.modes, ...change })} />}
      <Fold summary="Checkout and precheck" startsOpen={Boolean(form.precheck)}>
        {!bound && (
          <Field label="Checkout">
            <Select
              value={form.checkout}
              options={task ? checkouts : [{ value: "", label: "A worktree, if the project has git" }, ...checkouts]}
              onChange={set("checkout")}
            />
          </Field>
        )}
        <Field label="Precheck" hint="A shell command. The run is skipped unless it exits with 0.">
          <TextInput mono value={form.precheck} onChange={set("precheck")} />
        </Field>
      </Fold>
    </FormDialog>
  );
}
