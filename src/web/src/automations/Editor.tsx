import { useState } from "preact/hooks";
import { defaultsFor, NoAgentNotice } from "../composer/defaults";
import { defaultModeLabel, sandboxLabels } from "../composer/modeLabels";
import { ModePickers } from "../composer/ModePickers";
import { newId } from "../protocol/commands";
import type { Sandbox, ScheduleView } from "../protocol/operations";
import { call } from "../protocol/socket";
import { isDelegated } from "../state/attention";
import { findThread, projects, threads } from "../state/shell";
import { FormDialog } from "../ui/Dialog";
import { Field, optionsOf, Select, TextInput } from "../ui/fields";
import { Fold } from "../ui/parts";
import { argumentsOf, type Form, formOf, isBound, isSame, presetsAfterMove } from "./form";
import { HookFields } from "./HookFields";
import { TimeFields, type Trigger } from "./TimeFields";

interface Props {
  task?: ScheduleView;
  type: Trigger["type"];
  onSaved: (task: ScheduleView) => void;
  onClose: () => void;
}

const threadModes = {
  new_thread: "New threads",
  continue: "One thread",
  fresh_session: "One thread, fresh context",
};
const mostThreadsOffered = 200;

function threadOptions({ projectId, threadId }: Form) {
  const latest = threads.value
    .filter((each) => each.projectId === projectId && !each.archivedAt && !isDelegated(each))
    .slice(0, mostThreadsOffered);
  const chosen = findThread(threadId);
  const offered = chosen && !latest.includes(chosen) ? [chosen, ...latest] : latest;
  return [{ value: "", label: "A new one" }, ...offered.map(({ id, title }) => ({ value: id, label: title }))];
}

function checkoutOptions(usual: string) {
  const other = { "": "A worktree, if the project has git", existing_worktree: "Its worktree" }[usual];
  return optionsOf<string>({ ...(other && { [usual]: other }), worktree: "New worktree", root: "Project folder" });
}

export function Editor({ task, type, onSaved, onClose }: Props) {
  // The screen behind keeps reading the task, but the form is compared with the one that it was filled from.
  const [{ opened, before }] = useState(() => ({ opened: task, before: formOf(task, type) }));
  const [form, setForm] = useState(before);
  const patch = (fields: Partial<Form>) => setForm((current) => ({ ...current, ...fields }));
  const set =
    <Key extends keyof Form>(key: Key) =>
    (value: Form[Key]) =>
      patch({ [key]: value });
  const { schedule } = form;
  const isHook = schedule.type === "webhook";
  const bound = isBound(form);

  // A thread, a base branch and a worktree all belong to one project.
  const usualCheckout = (projectId: string) => (task && projectId === before.projectId ? before.checkout : "");
  const setProject = (projectId: string) =>
    patch({
      projectId,
      threadId: projectId === before.projectId ? before.threadId : "",
      checkout: form.checkout === "root" ? "root" : usualCheckout(projectId),
      ...(!task && presetsAfterMove(form, projectId)),
    });
  const save = async () => {
    const fields = { clientRequestId: newId(), ...argumentsOf(form, before, opened) };
    onSaved(await call("t3d.schedule_task", fields));
  };

  const defaultLabel = task ? undefined : defaultModeLabel(defaultsFor(form.projectId).runtimeMode, form.sandbox);
  const hint = isHook ? "{{body.a.b}}, {{headers.name}} and {{query.name}} take the request's values." : undefined;
  return (
    <FormDialog
      class="wide"
      title={`${task ? "Edit" : "New"} ${isHook ? "hook" : "schedule"}`}
      action={task ? "Save" : "Create"}
      unsaved={!isSame(form, before)}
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
        <Field label="Project">
          <Select
            value={form.projectId}
            options={projects.value.map(({ id, title }) => ({ value: id, label: title }))}
            onChange={setProject}
          />
        </Field>
        <Field label="Runs in">
          <Select value={form.threadMode} options={optionsOf(threadModes)} onChange={set("threadMode")} />
        </Field>
        {form.threadMode !== "new_thread" && (
          <Field label="Thread" hint={bound ? "Its agent and modes apply." : "The first run starts it."}>
            <Select value={form.threadId} options={threadOptions(form)} onChange={set("threadId")} />
          </Field>
        )}
      </div>
      {!bound && <NoAgentNotice selection={form.modelSelection} />}
      {!bound && <ModePickers modes={form} defaultLabel={defaultLabel} onChange={patch} />}
      <Fold
        summary={bound ? "Precheck" : "Checkout, sandbox and checks"}
        startsOpen={Boolean(form.precheck || form.check) || (form.sandbox ?? "none") !== "none"}
      >
        {!bound && (
          <div class="fields">
            <Field label="Checkout">
              <Select
                value={form.checkout}
                options={checkoutOptions(usualCheckout(form.projectId))}
                onChange={set("checkout")}
              />
            </Field>
            <Field label="Sandbox">
              <Select<Sandbox | "">
                value={form.sandbox ?? ""}
                options={[...(task ? [] : [{ value: "" as const, label: "Default" }]), ...optionsOf(sandboxLabels)]}
                onChange={(sandbox) => patch({ sandbox: sandbox || undefined })}
              />
            </Field>
          </div>
        )}
        <Field label="Precheck" hint="A shell command. The run is skipped unless it exits with 0.">
          <TextInput mono rows={2} value={form.precheck} onChange={set("precheck")} />
        </Field>
        {!bound && (
          <Field label="Check" hint="A shell command that must pass before the work counts as completed.">
            <TextInput mono rows={2} value={form.check} onChange={set("check")} />
          </Field>
        )}
        {!bound && form.check && (
          <div class="fields">
            <Field label="Retries of the work">
              <TextInput required type="number" value={form.checkRetries} onChange={set("checkRetries")} />
            </Field>
            <Field label="Minutes per check">
              <TextInput required type="number" value={form.checkMinutes} onChange={set("checkMinutes")} />
            </Field>
          </div>
        )}
      </Fold>
    </FormDialog>
  );
}
