import { CircleAlert, CircleCheck, CircleSlash, Clock } from "lucide-preact";
import type { TaskBranch } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { providerName } from "../state/providers";
import { threadPath } from "../state/router";
import { findThread } from "../state/shell";
import { compact, duration, tokensOf, words } from "../ui/format";
import { useQuery, useSeconds } from "../ui/hooks";
import { Badge, Notice, Section, Spinner } from "../ui/parts";
import { StatusIcon } from "../ui/StatusIcon";

function TaskIcon({ task }: { task: TaskBranch }) {
  const child = findThread(task.childThreadId ?? "");
  const { status } = task.laterRun ?? task;
  if (child && (task.completedAt ? task.laterRun && child.activeRunId : child.pendingRuntimeRequest)) {
    return <StatusIcon thread={child} />;
  }
  const icon =
    {
      queued: <Clock class="muted" />,
      completed: <CircleCheck class="green" />,
      failed: <CircleAlert class="red" />,
    }[status as string] ?? (task.completedAt ? <CircleSlash class="muted" /> : <Spinner />);
  return (
    <span class="status accent" role="img" aria-label={words(status)}>
      {icon}
    </span>
  );
}

function Branch({ task }: { task: TaskBranch }) {
  const time = useSeconds(!task.completedAt);
  const check = (task.laterRun ?? task).verification?.status;
  const facts = [
    providerName(task.providerInstanceId),
    task.laterRun && `task ${task.status}, then run again`,
    task.remoteChild && `on ${task.remoteChild.label}`,
    duration((task.completedAt ? Date.parse(task.completedAt) : time) - Date.parse(task.createdAt)),
    task.usage && tokensOf(task.usage) > 0 && `${compact(tokensOf(task.usage))} tokens`,
  ];
  return (
    <li>
      <a class="tile" href={threadPath(task.childThreadId ?? "")} title={task.model}>
        <TaskIcon task={task} />
        <span class="tile-text">
          <span class="clip">{task.title}</span>
          <span class="small muted numbers">{facts.filter(Boolean).join(" · ")}</span>
          {task.failure && !task.laterRun && <span class="small red cause">{task.failure.message}</span>}
          {check && <Badge tone={check === "passed" ? "green" : "red"}>Check {words(check).toLowerCase()}</Badge>}
        </span>
      </a>
      {task.tasks.length > 0 && (
        <ul>
          {task.tasks.map((each) => (
            <Branch key={each.taskId} task={each} />
          ))}
        </ul>
      )}
    </li>
  );
}

export function TaskTree({ thread, family }: { thread: Thread; family: Thread[] }) {
  // Tasks have no stream of their own, but each change to one shows in a thread of the family.
  const version = family
    .map((each) => `${each.status}${each.pendingTaskCount}${each.latestRunCompletedAt}`)
    .sort()
    .join();
  const { data } = useQuery(
    "t3d.thread_tree",
    { threadId: thread.id },
    { version, everyMs: thread.pendingTaskCount > 0 ? 3000 : undefined },
  );
  return !data?.tasks.length ? null : (
    <Section title="Delegated tasks">
      <ul class="tree">
        {data.tasks.map((task) => (
          <Branch key={task.taskId} task={task} />
        ))}
      </ul>
      {data.truncated && <Notice>There are more tasks than fit here.</Notice>}
    </Section>
  );
}
