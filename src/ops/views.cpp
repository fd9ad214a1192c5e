#include "views.hpp"

#include "pulls/views.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>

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

Json threadSummary(const std::string& environmentId, const Thread& thread) {
  const bool snoozed = thread.snoozedUntil > currentTime();
  Json summary = {{"threadId", thread.id.value},
                  {"projectId", thread.projectId.value},
                  {"title", thread.title},
                  {"link", threadLink(environmentId, thread)},
                  {"createdBy", nameOf(thread.createdBy)},
                  {"creationSource", nameOf(thread.creationSource)},
                  {"status", nameOf(thread.status)},
                  {"state", nameOf(thread.state)},
                  {"explanation", explain(thread)},
                  {"latestRunId", encode(thread.latestRunId)},
                  {"providerInstanceId", thread.providerInstanceId},
                  {"model", thread.modelSelection.model},
                  {"runtimeMode", nameOf(thread.runtimeMode)},
                  {"interactionMode", nameOf(thread.interactionMode)},
                  {"sandbox", nameOf(thread.sandbox)},
                  {"network", nameOf(thread.network)},
                  {"pendingTaskCount", thread.pendingTaskCount},
                  {"settled", thread.settledAt.has_value()},
                  {"settledAt", encode(thread.settledAt)},
                  {"snoozed", snoozed},
                  {"snoozedUntil", snoozed ? encode(thread.snoozedUntil) : Json()},
                  {"pinned", thread.pinnedAt.has_value()},
                  {"blockedOnThreadWait", false},
                  {"pendingBackgroundTasks", encode(withoutDescriptions(thread.pendingBackgroundTasks))},
                  {"parentThreadId", encode(thread.lineage.parentThreadId)},
                  {"relationshipToParent", encode(thread.lineage.relationshipToParent)},
                  {"itemCount", thread.itemCount},
                  {"createdAt", formatTime(thread.createdAt)},
                  {"updatedAt", formatTime(thread.updatedAt)},
                  {"limitRecovery", encode(thread.limitRecovery)}};
  addPullRequests(summary, thread);
  for (auto [name, value] : {std::pair{"linkOrigin", encode(thread.linkOrigin)},
                             std::pair{"delegatedFrom", encode(thread.delegatedFrom)},
                             std::pair{"remoteChild", encode(thread.remoteChild)},
                             std::pair{"checkEdits", encode(thread.checkEdits)}}) {
    if (!value.is_null()) {
      summary[name] = std::move(value);
    }
  }
  return summary;
}

Json projectView(Project project, const auth::Caller& caller) {
  if (!caller.may(auth::Right::Read)) {
    project.scripts.clear();
  }
  return encode(project);
}

Json workspaceView(const store::ThreadRecord& record, const std::string& projectRoot) {
  const auto& plan = record.control.worktree;
  Json view = encode(record.control.lastCheckpoint ? record.control.lastCheckpoint->total : DiffStat{});
  view.update({{"path", plan ? plan->path : record.thread.worktreePath.value_or(projectRoot)},
               {"branch", plan ? Json(plan->branch) : encode(record.thread.branch)},
               {"baseRef", plan ? encode(plan->baseRef) : Json()},
               {"baseCommit", plan ? encode(plan->baseCommit) : Json()},
               {"fetched", plan && plan->fetched}});
  return view;
}

Json runView(const Run& run) {
  return {{"runId", run.id.value},
          {"ordinal", run.ordinal},
          {"status", nameOf(run.status)},
          {"providerInstanceId", run.modelSelection.instanceId},
          {"model", run.modelSelection.model},
          {"executedModel", encode(run.executedModel)},
          {"requestedAt", formatTime(run.requestedAt)},
          {"startedAt", encode(run.startedAt)},
          {"completedAt", encode(run.completedAt)},
          {"selfStarted", run.selfStarted},
          {"usage", encode(run.usage)},
          {"verification", encode(run.verification)},
          {"failure", run.failure ? failureView(*run.failure) : Json()}};
}

Json itemView(const ThreadId& threadId, const TurnItem& item, std::size_t offset, std::size_t characters) {
  const auto input = inputOf(item);
  const std::string joined = input ? *input + (item.text.empty() ? "" : "\n") + item.text : "";
  std::string_view rest = input ? joined : item.text;
  rest.remove_prefix(firstCharacters(rest, offset).size());
  const std::string_view shown = firstCharacters(rest, characters);
  const bool truncated = shown.size() < rest.size();
  const auto* user = std::get_if<UserMessage>(&item.detail);
  const Origin origin = user != nullptr ? user->origin : Origin{CreatedBy::Agent, CreationSource::Provider};
  Json view = {{"position", item.ordinal},
               {"visibility", item.inherited ? "inherited" : "local"},
               {"attachments", user != nullptr ? encode(user->attachments) : Json::array()},
               {"sourceThreadId", threadId.value},
               {"itemId", itemId(threadId, item.ordinal)},
               {"runId", encode(item.runId)},
               {"messageId", encode(messageIdOf(threadId, item))},
               {"createdBy", nameOf(origin.createdBy)},
               {"creationSource", nameOf(origin.creationSource)},
               {"type", typeOf(item)},
               {"status", nameOf(item.status)},
               {"title", encode(item.title)},
               {"text", shown},
               {"textTruncated", truncated},
               {"nextTextOffset", truncated ? Json(offset + characters) : Json()},
               {"updatedAt", formatTime(item.updatedAt)}};
  if (user != nullptr && user->senderThreadId) {
    view["senderThreadId"] = user->senderThreadId->value;
  }
  if (const auto* subagent = std::get_if<Subagent>(&item.detail);
      subagent != nullptr && subagent->subagentId) {
    view["subagentId"] = subagent->subagentId->value;
  }
  return view;
}

Json failureView(const Failure& failure) {
  Json view = encode(failure);
  view["class"] = nameOf(classOf(failure.code));
  return view;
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
                          std::string steps;
                          for (const TodoStep& step : list.steps) {
                            steps += fmt::format("{}[{}] {}", steps.empty() ? "" : "\n",
                                                 step.status == StepStatus::Completed ? 'x' : ' ', step.text);
                          }
                          return steps;
                        },
                        [](const auto&) -> Input { return std::nullopt; },
                    },
                    item.detail);
}

std::vector<std::string> standingWarnings(engine::Engine& engine) {
  const auto settings = engine.settings();
  std::vector<std::string> warnings = config::warningsOf(settings->unreadKeys, "settings.json");
  if (const auto problem = engine.settingsProblem()) {
    warnings.insert(warnings.begin(), *problem + " The last good settings stay in force.");
  }
  for (const auto& [id, defaults] : settings->projectDefaults) {
    if (engine.findProject(id) == nullptr) {
      warnings.push_back(config::noProjectWarning(id));
    }
  }
  return warnings;
}

} // namespace t3::ops
