import { CalendarClock, Plus, Webhook } from "lucide-preact";
import { useState } from "preact/hooks";
import type { ScheduleView } from "../protocol/operations";
import { now } from "../state/device";
import { navigate } from "../state/router";
import { findProject, projects } from "../state/shell";
import { Button } from "../ui/Button";
import { until } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Page } from "../ui/Page";
import { Badge, Empty, Outcome, Pending } from "../ui/parts";
import { AutomationScreen } from "./AutomationScreen";
import { describe } from "./describe";
import { Editor } from "./Editor";
import { Pager, usePages } from "./Pager";

const pathOf = (task: ScheduleView) => `/app/automations/${task.scheduledTaskId}`;

function Row({ task }: { task: ScheduleView }) {
  return (
    <li>
      <a class="list-row" href={pathOf(task)}>
        {task.schedule.type === "webhook" ? <Webhook class="muted" /> : <CalendarClock class="muted" />}
        <span class="tile-text">
          <strong class="clip">{task.title}</strong>
          <span class="small muted">
            {findProject(task.projectId)?.title} · {describe(task)}
            {task.nextRunAt && ` · next ${until(task.nextRunAt, now.value)}`}
          </span>
        </span>
        {!task.enabled ? (
          <Badge>Paused</Badge>
        ) : (
          task.lastRunStatus !== "never" && <Outcome name={task.lastRunStatus} />
        )}
      </a>
    </li>
  );
}

function List() {
  const [creating, setCreating] = useState<"fixed_time" | "webhook">();
  const pages = usePages();
  const { data, error } = useQuery(
    "t3d.list_scheduled_tasks",
    { limit: 100, cursor: pages.cursor },
    { everyMs: 5000 },
  );
  const buttons =
    projects.value.length === 0 ? (
      <a class="button" href="/app/new">
        Add a project
      </a>
    ) : (
      <>
        <Button icon={Plus} label="New hook" onClick={() => setCreating("webhook")}>
          Hook
        </Button>
        <Button icon={Plus} label="New schedule" kind="primary" onClick={() => setCreating("fixed_time")}>
          Schedule
        </Button>
      </>
    );
  return (
    <Page title="Automations" actions={buttons}>
      {!data ? (
        <Pending error={error} />
      ) : data.tasks.length === 0 ? (
        <Empty
          icon={CalendarClock}
          title="No automations yet"
          text="A schedule sends a prompt at set times. A hook sends one when a request arrives, as from GitHub."
        />
      ) : (
        <ul class="card list">
          {data.tasks.map((task) => (
            <Row key={task.scheduledTaskId} task={task} />
          ))}
        </ul>
      )}
      <Pager pages={pages} next={data?.nextCursor} />
      {creating && (
        <Editor type={creating} onSaved={(task) => navigate(pathOf(task))} onClose={() => setCreating(undefined)} />
      )}
    </Page>
  );
}

export const Automations = ({ id }: { id?: string }) => (id ? <AutomationScreen key={id} id={id} /> : <List />);
