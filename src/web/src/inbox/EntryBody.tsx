import { SentAttachments } from "../files/assets";
import { LandButton } from "../landing/LandButton";
import { WorkFacts } from "../landing/WorkFacts";
import type { InboxEntry } from "../protocol/operations";
import type { Thread } from "../protocol/records";
import { asksToLand } from "../state/attention";
import { respond } from "../state/inbox";
import { batchPath, changesPath, threadPath } from "../state/router";
import { findThread } from "../state/shell";
import { failedTasksOf } from "../state/tasks";
import { Verbatim } from "../text/Verbatim";
import { Button } from "../ui/Button";
import { useQuery } from "../ui/hooks";
import { lazy } from "../ui/lazy";
import { Advice, Notice } from "../ui/parts";
import { Decision } from "./Decision";
import { QuestionForm, SecretForm } from "./QuestionForm";
import { Recovery } from "./Recovery";

const Markdown = lazy(
  async () => (await import("../text/Markdown")).Markdown,
  ({ text }) => <p class="plain">{text}</p>,
);

const mostNamed = 5;

const FailedTasks = ({ thread }: { thread: Thread }) =>
  failedTasksOf(thread)
    .slice(0, mostNamed)
    .map(({ id, title, lastError = "" }) => (
      <Notice key={id} tone="amber">
        <a class="link underlined" href={threadPath(id)}>
          {title}
        </a>{" "}
        failed: <Advice text={lastError} />
      </Notice>
    ));

function GuestFiles({ id, threadId }: InboxEntry) {
  const { data } = useQuery("t3d.guest_message_list", { threadId: threadId ?? "" });
  return <SentAttachments list={data?.messages.find((message) => message.id === id)?.attachments ?? []} />;
}

export function EntryBody({ entry }: { entry: InboxEntry }) {
  const thread = findThread(entry.threadId ?? "");
  const seen = (
    <Button guarded kind="quiet" onClick={() => respond(entry.id, { action: "approve" })}>
      Mark seen
    </Button>
  );
  const facts = thread && <WorkFacts work={thread} />;
  const review = (
    <a class="button" href={changesPath(entry.threadId ?? "")}>
      Review changes
    </a>
  );
  switch (entry.kind) {
    case "approval":
      return (
        <>
          <Verbatim text={entry.text} />
          {asksToLand(thread, entry.id) && facts}
          <Decision entry={entry} />
        </>
      );
    case "plan":
      return (
        <>
          <Markdown text={entry.text} />
          <Decision entry={entry} />
        </>
      );
    case "guest":
      return (
        <>
          <Verbatim text={entry.text} />
          <GuestFiles {...entry} />
          <div class="row wrap">
            <Button guarded kind="primary" onClick={() => respond(entry.id, { action: "approve" })}>
              Send to the agent
            </Button>
            <Button guarded onClick={() => respond(entry.id, { action: "deny" })}>
              Dismiss
            </Button>
          </div>
        </>
      );
    case "question":
      return entry.secret ? (
        <SecretForm id={entry.id} secret={entry.secret} />
      ) : (
        <QuestionForm id={entry.id} threadId={entry.threadId ?? ""} questions={entry.questions ?? []} />
      );
    case "review":
      return (
        <>
          {entry.text && <Markdown text={entry.text} />}
          {thread && <FailedTasks thread={thread} />}
          {facts}
          <div class="row wrap">
            {thread?.batch?.isAlternative ? (
              <a class="button primary" href={batchPath(thread.batch.batchId)}>
                Compare
              </a>
            ) : (
              thread?.worktreePath && thread.changed && <LandButton thread={thread} />
            )}
            <a class="button" href={threadPath(entry.threadId ?? "")}>
              Open
            </a>
            {review}
            {seen}
          </div>
        </>
      );
    case "held":
      return (
        <>
          <p class="plain">
            <Advice text={entry.text} />
          </p>
          {facts}
          <div class="row wrap">
            {thread && <LandButton thread={thread} />}
            {review}
            {seen}
          </div>
        </>
      );
    default:
      return (
        <>
          <p class="plain">
            <Advice text={entry.text} />
          </p>
          <div class="row wrap">
            {thread && <Recovery thread={thread} />}
            {seen}
          </div>
        </>
      );
  }
}
