#include "views.hpp"

#include "t3/base/codec.hpp"

#include <fmt/format.h>

namespace t3::ops {

using namespace core;

std::string threadLink(const std::string& environmentId, const Thread& thread) {
  std::string title = thread.title;
  std::ranges::replace_if(
      title, [](char letter) { return letter == '[' || letter == ']' || letter == '\\'; }, ' ');
  return fmt::format("[{}](t3-thread://v2/{}/{})", title, environmentId, thread.id.value);
}

Json threadSummary(const std::string& environmentId, const Thread& thread) {
  const bool snoozed = thread.snoozedUntil > currentTime();
  return {{"threadId", thread.id.value},
          {"projectId", thread.projectId.value},
          {"title", thread.title},
          {"link", threadLink(environmentId, thread)},
          {"createdBy", nameOf(thread.createdBy)},
          {"creationSource", nameOf(thread.creationSource)},
          {"status", nameOf(thread.status)},
          {"latestRunId", encode(thread.latestRunId)},
          {"providerInstanceId", thread.providerInstanceId},
          {"model", thread.modelSelection.model},
          {"runtimeMode", nameOf(thread.runtimeMode)},
          {"interactionMode", nameOf(thread.interactionMode)},
          {"linkedPullRequest", nullptr},
          {"pullRequests", Json::array()},
          {"pullRequestCount", 0},
          {"openPullRequestCount", 0},
          {"settled", thread.settledAt.has_value()},
          {"settledAt", encode(thread.settledAt)},
          {"snoozed", snoozed},
          {"snoozedUntil", snoozed ? encode(thread.snoozedUntil) : Json()},
          {"pinned", thread.pinnedAt.has_value()},
          {"blockedOnThreadWait", false},
          {"pendingBackgroundTasks", Json::array()},
          {"parentThreadId", encode(thread.lineage.parentThreadId)},
          {"relationshipToParent", encode(thread.lineage.relationshipToParent)},
          {"itemCount", thread.itemCount},
          {"createdAt", formatTime(thread.createdAt)},
          {"updatedAt", formatTime(thread.updatedAt)}};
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
  if (const auto problem = engine.settingsProblem()) {
    return {*problem + " The last good settings stay in force."};
  }
  return {};
}

} // namespace t3::ops
