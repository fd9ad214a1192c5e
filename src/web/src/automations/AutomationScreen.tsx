import { Copy, Eye, EyeOff, KeyRound, Pause, Pencil, Play, Trash } from "lucide-preact";
import { useState } from "preact/hooks";
import { modeLabel, sandboxLabels } from "../composer/modeLabels";
import { newId } from "../protocol/commands";
import type { ScheduleView } from "../protocol/operations";
import { may } from "../protocol/session";
import { call, Refusal } from "../protocol/socket";
import { now } from "../state/device";
import { providerName } from "../state/providers";
import { navigate, threadPath } from "../state/router";
import { findProject, findThread } from "../state/shell";
import { toast } from "../state/toasts";
import { Output } from "../text/Verbatim";
import { Button } from "../ui/Button";
import { copy } from "../ui/clipboard";
import { ask } from "../ui/Dialog";
import { dateTime, isLoopback, until } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { MenuButton } from "../ui/Menu";
import { Page } from "../ui/Page";
import { Notice, Pending, Section } from "../ui/parts";
import { describe } from "./describe";
import { Editor } from "./Editor";
import { describeFilter } from "./HookFields";
import { Deliveries, RunHistory } from "./logs";

/** The end of the URL is its secret, so it is hidden from whoever looks at the screen. */
function HookUrl({ url }: { url: string }) {
  const [shown, setShown] = useState(false);
  return (
    <span class="row">
      <span class="mono grow">{shown ? url : url.replace(/[^/]+\/[^/]+$/, "••••••••")}</span>
      <Button
        icon={shown ? EyeOff : Eye}
        label={shown ? "Hide the URL" : "Show the URL"}
        onClick={() => setShown(!shown)}
      />
      <Button icon={Copy} label="Copy the URL" onClick={() => copy(url)} />
    </span>
  );
}

function Facts({ task }: { task: ScheduleView }) {
  const bound = findThread(task.boundThreadId ?? "");
  const { modelSelection, runtimeMode, sandbox } = bound ?? task;
  const filters = task.schedule.type === "webhook" ? task.schedule.filters : [];
  return (
    <dl class="card padded facts">
      <dt>Trigger</dt>
      <dd>{describe(task)}</dd>
      {task.nextRunAt && (
        <>
          <dt>Next run</dt>
          <dd>
            {dateTime(task.nextRunAt)}, {until(task.nextRunAt, now.value)}
          </dd>
        </>
      )}
      {task.webhookUrl && (
        <>
          <dt>URL</dt>
          <dd>
            <HookUrl url={task.webhookUrl} />
          </dd>
        </>
      )}
      {filters.length > 0 && (
        <>
          <dt>Filters</dt>
          <dd class="mono plain">{filters.map(describeFilter).join("\n")}</dd>
        </>
      )}
      <dt>Project</dt>
      <dd>{findProject(task.projectId)?.title}</dd>
      {bound && (
        <>
          <dt>Thread</dt>
          <dd>
            <a class="link" href={threadPath(bound.id)}>
              {bound.title}
            </a>
          </dd>
        </>
      )}
      <dt>Agent</dt>
      <dd>
        {providerName(modelSelection.instanceId)} · {modelSelection.model} · {modeLabel(runtimeMode, sandbox)}
      </dd>
      {sandbox !== "none" && (
        <>
          <dt>Sandbox</dt>
          <dd>{sandboxLabels[sandbox]}</dd>
        </>
      )}
      {task.precheck && (
        <>
          <dt>Precheck</dt>
          <dd class="mono plain">{task.precheck}</dd>
        </>
      )}
      {task.verify && (
        <>
          <dt>Check</dt>
          <dd class="mono plain">{task.verify.command}</dd>
        </>
      )}
    </dl>
  );
}

export function AutomationScreen({ id: scheduledTaskId }: { id: string }) {
  const [editing, setEditing] = useState(false);
  const { data, error, failure, reload } = useQuery(
    "t3d.list_scheduled_tasks",
    { scheduledTaskId, revealUrl: may("orchestration:operate") },
    { everyMs: 3000 },
  );
  const task = data?.tasks[0];
  const crumb = <a href="/app/automations">Automations</a>;
  if (failure instanceof Refusal && failure.code === "task_not_found") {
    return (
      <Page title="Automation" crumb={crumb}>
        <Notice>This automation is over. It was set to run once and has done so, or it was deleted.</Notice>
        <RunHistory scheduledTaskId={scheduledTaskId} version="over" />
      </Page>
    );
  }
  if (!task) {
    return (
      <Page title="Automation" crumb={crumb}>
        <Pending error={error} />
      </Page>
    );
  }
  const isHook = task.schedule.type === "webhook";

  const toggle = () => call("t3d.schedule_task", { scheduledTaskId, enabled: !task.enabled }).then(reload);
  const runNow = async () => {
    const { detail } = await call("t3d.run_scheduled_task_now", {
      taskId: scheduledTaskId,
      clientRequestId: newId(),
    });
    toast(detail ?? "The run has started");
    reload();
  };
  const rotate = async () => {
    const text = "The old URL stops working at once. Give the new one to the sender.";
    if (await ask({ title: "Replace this hook's URL?", text, action: "Replace", danger: true })) {
      await call("t3d.hook_rotate", { scheduledTaskId }).then(reload);
    }
  };
  const remove = async () => {
    if (await ask({ title: "Delete this automation?", text: "Its threads stay.", action: "Delete", danger: true })) {
      await call("t3d.delete_scheduled_task", { scheduledTaskId });
      navigate("/app/automations");
    }
  };
  const more = () => [
    task.enabled ? { label: "Pause", icon: Pause, run: toggle } : { label: "Resume", icon: Play, run: toggle },
    ...(isHook ? [{ label: "Replace the URL…", icon: KeyRound, run: rotate }] : []),
    { label: "Delete…", icon: Trash, danger: true, run: remove },
  ];
  const actions = (
    <>
      {!isHook && (
        <Button guarded icon={Play} onClick={runNow}>
          Run now
        </Button>
      )}
      <Button icon={Pencil} onClick={() => setEditing(true)}>
        Edit
      </Button>
      <MenuButton label="Automation actions" actions={more} />
    </>
  );
  const resume = (
    <Button guarded onClick={toggle}>
      Resume
    </Button>
  );
  const publish = (
    <a class="button" href="/app/settings/sharing">
      Set one
    </a>
  );
  const version = `${task.runCount} ${task.lastRunStatus}`;
  return (
    <Page title={task.title} crumb={crumb} actions={actions}>
      {!task.enabled && (
        <Notice tone="amber" action={resume}>
          Paused. {task.pausedReason}
        </Notice>
      )}
      {task.blockedByPolicy && <Notice tone="amber">This machine's policy forbids hooks.</Notice>}
      {task.enabled && !task.precheckApproved && (
        <Notice tone="amber">Its precheck waits for approval in Needs you.</Notice>
      )}
      {task.webhookUrl && isLoopback(task.webhookUrl) && (
        <Notice tone="amber" action={publish}>
          Only this machine can reach this URL, so GitHub and other services cannot. Give t3d a public address, or a
          relay.
        </Notice>
      )}
      <Facts task={task} />
      <Section title="Prompt">
        <Output text={task.prompt} />
      </Section>
      {isHook && <Deliveries scheduledTaskId={scheduledTaskId} version={version} />}
      <RunHistory scheduledTaskId={scheduledTaskId} version={version} />
      {editing && <Editor task={task} type={task.schedule.type} onSaved={reload} onClose={() => setEditing(false)} />}
    </Page>
  );
}
