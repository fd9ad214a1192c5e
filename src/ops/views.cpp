#include "t3/ops/views.hpp"

#include "handlers.hpp"
#include "pull_request_views.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

namespace t3::ops {

using namespace core;

std::string threadLink(const std::string& environmentId, const Thread& thread) {
  std::string title = thread.title;
  std::ranges::replace_if(
      title, [](char letter) { return letter == '[' || letter == ']' || letter == '\\'; }, ' ');
  return fmt::format("[{}](t3-thread://v2/{}/{})", title,
                     thread.remoteChild ? thread.remoteChild->environmentId : environmentId, thread.id.value);
}

std::vector<BackgroundTask> withoutDescriptions(std::vector<BackgroundTask> tasks) {
  for (BackgroundTask& task : tasks) {
    task.description = "Background work";
  }
  return tasks;
}

ThreadOutline threadOutline(const std::string& environmentId, const Thread& thread) {
  return {.threadId = thread.id,
          .title = thread.title,
          .link = threadLink(environmentId, thread),
          .status = thread.status,
          .createdBy = thread.createdBy,
          .creationSource = thread.creationSource,
          .providerInstanceId = thread.providerInstanceId,
          .model = thread.modelSelection.model};
}

WorkOutcome workOutcome(const Thread& thread) {
  return {thread.changed, thread.checkVerdict, thread.usage,
          thread.landing, thread.conflicts,    onlyIf(thread.worktreePath.has_value(), true)};
}

ThreadSummary threadSummary(const std::string& environmentId, const Thread& thread) {
  const bool snoozed = thread.snoozedUntil > currentTime();
  ThreadSummary summary{.outline = threadOutline(environmentId, thread),
                        .projectId = thread.projectId,
                        .state = thread.state,
                        .explanation = std::string(explain(thread)),
                        .latestRunId = thread.latestRunId,
                        .runtimeMode = thread.runtimeMode,
                        .interactionMode = thread.interactionMode,
                        .sandbox = thread.sandbox,
                        .network = thread.network,
                        .settled = thread.settledAt.has_value(),
                        .settledAt = thread.settledAt,
                        .snoozed = snoozed,
                        .snoozedUntil = snoozed ? thread.snoozedUntil : std::nullopt,
                        .pinned = thread.pinnedAt.has_value(),
                        .pendingTaskCount = thread.pendingTaskCount,
                        .pendingBackgroundTasks = withoutDescriptions(thread.pendingBackgroundTasks),
                        .parentThreadId = thread.lineage.parentThreadId,
                        .relationshipToParent = thread.lineage.relationshipToParent,
                        .itemCount = thread.itemCount,
                        .createdAt = thread.createdAt,
                        .updatedAt = thread.updatedAt,
                        .limitRecovery = thread.limitRecovery,
                        .linkOrigin = thread.linkOrigin,
                        .delegatedFrom = thread.delegatedFrom,
                        .remoteChild = thread.remoteChild,
                        .checkEdits = thread.checkEdits,
                        .outcome = workOutcome(thread),
                        .purpose = thread};
  if (const auto& digest = thread.linkedPullRequests; digest && digest->count > 0) {
    summary.linkedPullRequest = nameView(digest->open.empty() ? digest->latest : digest->open.front().id);
    summary.pullRequestCount = digest->count;
    summary.openPullRequestCount = digest->openCount;
    for (const PullRequestBrief& brief : digest->open) {
      summary.pullRequests.push_back({nameView(brief.id), brief.watching});
    }
  }
  return summary;
}

Project projectView(Project project, const auth::Caller& caller) {
  if (!caller.may(auth::Right::Read)) {
    project.scripts.clear();
  }
  return project;
}

WorkspaceView workspaceView(const store::ThreadRecord& record, const std::string& projectRoot) {
  const DiffStat changed = record.control.lastCheckpoint ? record.control.lastCheckpoint->total : DiffStat{};
  if (const auto& plan = record.control.worktree) {
    return {plan->path,
            plan->branch,
            plan->baseRef,
            plan->baseCommit,
            plan->fetched,
            changed,
            onlyIf(plan->opensBranch, true)};
  }
  return {.path = record.thread.worktreePath.value_or(projectRoot),
          .branch = record.thread.branch,
          .changed = changed};
}

RunView runView(const Run& run) {
  const Attempt attempt{run.status,
                        run.modelSelection.instanceId,
                        run.modelSelection.model,
                        run.executedModel,
                        run.completedAt,
                        run.usage,
                        run.verification,
                        run.failure.transform(failureView)};
  return {run.id, run.ordinal, attempt, run.requestedAt, run.startedAt, run.selfStarted};
}

const Attachment* renderOf(const TurnItem& item) {
  const auto* notice = std::get_if<SystemNotice>(&item.detail);
  return notice != nullptr && notice->render ? &*notice->render : nullptr;
}

ItemView itemView(const ThreadId& threadId, const TurnItem& item, std::size_t offset,
                  std::size_t characters) {
  const auto input = inputOf(item);
  const std::string joined = input ? *input + (item.text.empty() ? "" : "\n") + item.text : "";
  std::string_view rest = input ? joined : item.text;
  rest.remove_prefix(firstCharacters(rest, offset).size());
  const std::string_view shown = firstCharacters(rest, characters);
  const bool truncated = shown.size() < rest.size();
  const auto* user = std::get_if<UserMessage>(&item.detail);
  const Origin origin = user != nullptr ? user->origin : Origin{CreatedBy::Agent, CreationSource::Provider};
  const auto* subagent = std::get_if<Subagent>(&item.detail);
  const Attachment* render = renderOf(item);
  return {.position = item.ordinal,
          .visibility = item.inherited ? "inherited" : "local",
          .sourceThreadId = threadId,
          .itemId = itemId(threadId, item.ordinal),
          .runId = item.runId,
          .messageId = messageIdOf(threadId, item),
          .createdBy = origin.createdBy,
          .creationSource = origin.creationSource,
          .type = std::string(typeOf(item)),
          .status = item.status,
          .title = item.title,
          .text = std::string(shown),
          .textTruncated = truncated,
          .nextTextOffset = onlyIf(truncated, static_cast<Int>(offset + characters)),
          .attachments = user != nullptr     ? user->attachments
                         : render != nullptr ? std::vector{*render}
                                             : std::vector<Attachment>(),
          .updatedAt = item.updatedAt,
          .senderThreadId = user != nullptr ? user->senderThreadId : std::nullopt,
          .subagentId = subagent != nullptr ? subagent->subagentId : std::nullopt};
}

FailureView failureView(const Failure& failure) {
  return {failure, classOf(failure.code)};
}

std::optional<Json> outputView(const std::optional<std::string>& output) {
  return output.transform([](const std::string& text) { return parseJson(text).value_or(Json()); });
}

MachineView machineView(const engine::Engine& engine) {
  utsname system{};
  uname(&system);
  const std::string os = lowerAscii(system.sysname);
  const std::string_view machine = system.machine;
  const Platform platform{os == "linux" || os == "darwin" ? os : "unknown",
                          machine == "x86_64"                          ? "x64"
                          : machine == "aarch64" || machine == "arm64" ? "arm64"
                                                                       : "other"};
  return {engine.environmentId(), ownMachine(engine).label, platform, T3_VERSION};
}

std::optional<std::string> inputOf(const TurnItem& item) {
  using Input = std::optional<std::string>;
  return std::visit(Overloaded{
                        [](const CommandExecution& command) -> Input { return command.input; },
                        [](const FileChange& change) -> Input { return change.fileName; },
                        [](const FileSearch& search) -> Input { return search.pattern; },
                        [](const WebSearch& search) -> Input {
                          return fmt::format("{}", fmt::join(search.patterns, ", "));
                        },
                        [](const DynamicTool& tool) -> Input { return tool.toolName + " " + tool.input; },
                        [](const Subagent& subagent) -> Input { return subagent.prompt; },
                        [](const TodoList& list) -> Input {
                          return joined(list.steps, "\n", [](const TodoStep& step) {
                            return fmt::format("[{}] {}", step.status == StepStatus::Completed ? 'x' : ' ',
                                               step.text);
                          });
                        },
                        [](const auto&) -> Input { return std::nullopt; },
                    },
                    item.detail);
}

} // namespace t3::ops
