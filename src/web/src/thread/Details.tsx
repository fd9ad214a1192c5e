// Beside a conversation: where it works, its pull requests and its tasks.

import { GitMerge, GitPullRequest, GitPullRequestClosed } from "lucide-preact";
import { Fragment } from "preact";
import { networkLabels, sandboxLabels } from "../composer/modeLabels";
import type { Thread } from "../protocol/records";
import type { Conversation } from "../state/conversation";
import { isNarrow } from "../state/device";
import { machineLabel, machineOf } from "../state/machine";
import { providerName } from "../state/providers";
import { batchPath, threadPath } from "../state/router";
import { findProject, findThread, threads } from "../state/shell";
import { compact, cost, words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { lazy, Nothing } from "../ui/lazy";
import { Ago, Badge, Section } from "../ui/parts";

const TaskTree = lazy(async () => (await import("./TaskTree")).TaskTree, Nothing);

const stateIcons = {
  open: <GitPullRequest class="green" />,
  merged: <GitMerge class="accent" />,
  closed: <GitPullRequestClosed class="red" />,
};
const checkTones = { pending: "amber", passing: "green", failing: "red" } as const;

export function ContextMeter({ usedTokens, maxTokens }: { usedTokens: number; maxTokens: number }) {
  if (maxTokens <= 0) {
    return null;
  }
  const percent = Math.min(100, Math.round((100 * usedTokens) / maxTokens));
  return (
    <span
      class="context-meter"
      role="meter"
      aria-label="Context used"
      aria-valuenow={percent}
      title={`Context: ${compact(usedTokens)} of ${compact(maxTokens)} tokens`}
    >
      <svg viewBox="0 0 16 16" class={percent >= 85 ? "red" : "accent"} aria-hidden>
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength={100} stroke-dasharray={`${percent} 100`} />
      </svg>
      <span>{percent}%</span>
    </span>
  );
}

function PullRequests({ thread }: { thread: Thread }) {
  const { data } = useQuery(
    "t3d.list_thread_pull_requests",
    thread.linkedPullRequests ? { threadId: thread.id } : null,
    { version: JSON.stringify(thread.linkedPullRequests), everyMs: 15_000 },
  );
  return !data?.pullRequests.length ? null : (
    <Section title="Pull requests">
      <ul>
        {data.pullRequests.map(({ url, title, repository, number, state, isDraft, checksState, watching }) => (
          <li key={url}>
            <a class="tile" href={/^https?:\/\//.test(url) ? url : undefined} target="_blank" rel="noopener noreferrer">
              <span class="status">{state ? stateIcons[state] : <GitPullRequest />}</span>
              <span class="tile-text">
                <span class="clip">{title ?? `${repository}#${number}`}</span>
                <span class="small muted">
                  {[`#${number}`, isDraft ? "Draft" : state && words(state), watching && "Watched"]
                    .filter(Boolean)
                    .join(" · ")}
                </span>
                {checksState && checksState !== "none" && (
                  <Badge tone={checkTones[checksState]}>Checks {checksState}</Badge>
                )}
              </span>
            </a>
          </li>
        ))}
      </ul>
    </Section>
  );
}

interface Props {
  thread: Thread;
  conversation: Conversation;
}

/** A thread has no `worktreePath` until its worktree has been made. */
function Checkout({ thread, conversation }: Props) {
  // Landing removes it, unless it is kept. Then it has no status.
  const { failure } = useQuery("t3d.vcs_status", thread.landing && thread.settledAt ? { threadId: thread.id } : null, {
    version: thread.landing?.stage,
  });
  if (thread.worktreePath) {
    return failure ? <dd>Worktree, removed</dd> : <dd title={thread.worktreePath}>Worktree</dd>;
  }
  if (thread.status === "preparing") {
    return <dd>Worktree, being made</dd>;
  }
  const error = conversation.items.value.findLast((item) => item.type === "error");
  if (error?.runId === thread.latestRunId && error.failure.code === "workspace_preparation_failed") {
    return <dd>Worktree, not made</dd>;
  }
  return <dd title={findProject(thread.projectId)?.workspaceRoot}>Project folder</dd>;
}

export function Details({ thread, conversation }: Props) {
  const parent = findThread(thread.reviewOf ?? thread.lineage.parentThreadId ?? "");
  const relation = thread.reviewOf ? "Review" : thread.lineage.relationshipToParent === "fork" ? "Fork" : "Task";
  const project = findProject(thread.projectId);
  const context = thread.contextWindow;
  const family = threads.value.filter((each) => each.lineage.rootThreadId === thread.lineage.rootThreadId);
  return (
    <aside class="details" aria-label="Details" tabIndex={0}>
      <Section title="About">
        <dl class="facts">
          {machineOf(thread.id) && (
            <>
              <dt>Machine</dt>
              <dd>{machineLabel()}</dd>
            </>
          )}
          <dt>Project</dt>
          <dd title={project?.workspaceRoot}>{project?.title}</dd>
          <dt>Checkout</dt>
          <Checkout thread={thread} conversation={conversation} />
          {thread.branch && (
            <>
              <dt>Branch</dt>
              <dd>{thread.branch}</dd>
            </>
          )}
          {thread.companions?.map(({ projectId, place }) => (
            <Fragment key={place}>
              <dt>With</dt>
              <dd>
                {findProject(projectId)?.title} <span class="mono muted">{place}</span>
              </dd>
            </Fragment>
          ))}
          <dt>Agent</dt>
          <dd>{providerName(thread.modelSelection.instanceId)}</dd>
          <dt>Sandbox</dt>
          <dd>{sandboxLabels[thread.sandbox]}</dd>
          {thread.network !== "open" && (
            <>
              <dt>Network</dt>
              <dd>{networkLabels[thread.network]}</dd>
            </>
          )}
          {context && context.maxTokens > 0 && (
            <>
              <dt>Context</dt>
              <dd class="row">
                {compact(context.usedTokens)} of {compact(context.maxTokens)}
                {isNarrow.value && <ContextMeter {...context} />}
              </dd>
            </>
          )}
          {thread.usage?.costUsd !== undefined && (
            <>
              <dt>Cost</dt>
              <dd>{cost(thread.usage)}</dd>
            </>
          )}
          <dt>Started</dt>
          <dd>
            <Ago time={thread.createdAt} />
          </dd>
          {thread.batch && (
            <>
              <dt>Batch</dt>
              <dd>
                <a class="link" href={batchPath(thread.batch.batchId)}>
                  {thread.batch.isAlternative ? "Compare the alternatives" : "Open its board"}
                </a>
              </dd>
            </>
          )}
          {parent && (
            <>
              <dt>{relation} of</dt>
              <dd>
                <a class="link" href={threadPath(parent.id)}>
                  {parent.title}
                </a>
              </dd>
            </>
          )}
        </dl>
      </Section>
      <PullRequests thread={thread} />
      {family.length > 1 && <TaskTree thread={thread} family={family} />}
    </aside>
  );
}
