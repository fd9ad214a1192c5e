import { Circle, CircleCheck, CircleDot, FileDiff, ListChecks } from "lucide-preact";
import { useMemo } from "preact/hooks";
import { AttachmentList } from "../composer/attachments";
import { Render, SentAttachments } from "../files/shown";
import type { Item, ItemOf } from "../protocol/records";
import type { Conversation } from "../state/conversation";
import { machineLabel, machineOf } from "../state/machine";
import { threadPath } from "../state/router";
import { Markdown } from "../text/Markdown";
import { plural } from "../ui/format";
import { lazy } from "../ui/lazy";
import { Advice, Fold, LineCounts, Notice } from "../ui/parts";
import { RefusedHost } from "./RefusedHost";

const RequestItem = lazy(async () => (await import("./RequestItem")).RequestItem);

const failureTitles: Record<string, string> = {
  usage_limit: "Usage limit reached",
  provider_error: "The agent failed",
  transport_error: "The agent was cut off",
  permission_error: "Not allowed",
};
const stepIcons = { pending: Circle, running: CircleDot, completed: CircleCheck };
const stepNames = { pending: "To do", running: "In progress", completed: "Done" };

const deliveryNotes: Partial<Record<string, string>> = {
  pending: "Not delivered yet",
  cancelled: "Not delivered, and put back in the queue",
  failed: "Not delivered",
};

function UserMessage({ item }: { item: ItemOf<"user_message"> }) {
  const delivery = deliveryNotes[item.status];
  if (item.createdBy === "system") {
    const summary = (
      <>
        <span>From t3d</span>
        {delivery && <span class="muted">{delivery}</span>}
        <span class="clip subject">{item.text.slice(0, 200)}</span>
      </>
    );
    return (
      <Fold summary={summary}>
        <p class="plain muted">{item.text}</p>
      </Fold>
    );
  }
  // What a person sends over a link counts there as an agent's.
  const isHere = !machineOf(item.threadId);
  const Attachments = isHere ? SentAttachments : AttachmentList;
  const isAgents = item.createdBy === "agent" && (isHere || item.senderThreadId);
  const note = isAgents ? "From an agent" : item.inputIntent.includes("steer") && "Steered";
  return (
    <div class="user-message">
      {note && <p class="small muted">{note}</p>}
      <p class="plain">{item.text}</p>
      {item.attachments.length > 0 && <Attachments list={item.attachments} />}
      {delivery && <p class="small muted">{delivery}</p>}
    </div>
  );
}

function Todos({ steps }: ItemOf<"todo_list">) {
  return (
    <div class="card padded todos">
      <p class="small muted">
        To-dos · {steps.filter((step) => step.status === "completed").length} of {steps.length}
      </p>
      <ul aria-label="To-dos">
        {steps.map(({ id, text, status }) => {
          const Icon = stepIcons[status];
          return (
            <li key={id} class={status}>
              <span class="status" role="img" aria-label={stepNames[status]}>
                <Icon />
              </span>
              {text}
            </li>
          );
        })}
      </ul>
    </div>
  );
}

function ChangedFiles({
  threadId,
  checkpointId,
  files,
  conversation,
}: ItemOf<"checkpoint"> & Pick<Props, "conversation">) {
  const turn = conversation.checkpoints.value.get(checkpointId)?.appRunOrdinal;
  const total = (key: "additions" | "deletions") => files.reduce((sum, file) => sum + file[key], 0);
  return (
    <a class="card changed-files" href={`${threadPath(threadId)}/changes${turn ? `?turn=${turn}` : ""}`}>
      <FileDiff />
      <strong>{plural(files.length, "file")} changed</strong>
      <span class="clip grow muted">
        {files
          .slice(0, 8)
          .map((file) => file.path.split("/").at(-1))
          .join(", ")}
      </span>
      <LineCounts additions={total("additions")} deletions={total("deletions")} />
    </a>
  );
}

interface Props {
  item: Item;
  conversation: Conversation;
}

function draw({ item, conversation }: Props) {
  const refusedHost = item.type === "system_notice" && item.refusedHost;
  if (refusedHost) {
    return <RefusedHost threadId={item.threadId} host={refusedHost} />;
  }
  if (item.type === "system_notice" && item.render) {
    return machineOf(item.threadId) ? (
      <Notice>{`“${item.render.title}” shows only in the app on ${machineLabel()}.`}</Notice>
    ) : (
      <Render {...item.render} />
    );
  }
  switch (item.type) {
    case "user_message":
      return <UserMessage item={item} />;
    case "assistant_message":
      return (
        <div class="reply">
          <Markdown text={item.text} threadId={item.threadId} />
        </div>
      );
    case "proposed_plan":
      return (
        <div class="card padded stack">
          <p class="row accent">
            <ListChecks />
            <strong>Plan</strong>
          </p>
          <Markdown text={item.markdown} />
        </div>
      );
    case "todo_list":
      return <Todos {...item} />;
    case "approval_request":
    case "user_input_request":
      return <RequestItem item={item} conversation={conversation} />;
    case "checkpoint":
      return <ChangedFiles {...item} conversation={conversation} />;
    case "error":
      if (item.failure.code === "landing_held") {
        return (
          <Notice tone="amber">
            <Advice text={item.failure.message} />
          </Notice>
        );
      }
      return (
        <Notice tone={item.failure.class === "usage_limit" ? "amber" : "red"}>
          <strong>{failureTitles[item.failure.class] ?? "The turn failed"}</strong>
          <p class="plain">
            <Advice text={item.failure.message} />
          </p>
        </Notice>
      );
    default:
      return "message" in item ? (
        <p class="aside-note plain">
          <Advice text={item.message} />
        </p>
      ) : null;
  }
}

/** An item is replaced when it changes, so the others are left alone while one streams. */
export const TimelineItem = (props: Props) => useMemo(() => draw(props), [props.item]);
