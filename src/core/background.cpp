// What an agent does, and reports, outside the turns that it is given.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t maxListedTasks = 20;
constexpr std::size_t maxTaskCharacters = 160;
constexpr Duration jobTimeout = std::chrono::seconds(10);

} // namespace

void Step::on(BackgroundChanged event) {
  if (state_.control.agent->phase == AgentPhase::Stopping) {
    return;
  }
  event.tasks.resize(std::min(event.tasks.size(), maxListedTasks));
  for (BackgroundTask& task : event.tasks) {
    task = {ellipsize(task.taskId, maxTaskCharacters),
            ellipsize(oneLine(task.description), maxTaskCharacters), task.isSubagent};
    control_.hasNewJob = control_.hasNewJob || std::ranges::count(thread_.pendingBackgroundTasks, task.taskId,
                                                                  &BackgroundTask::taskId) == 0;
  }
  thread_.pendingBackgroundTasks = std::move(event.tasks);
  dirty_ = true;
}

void Step::timeJobs() {
  auto& until = control_.jobsCountUntil;
  if (!state_.activeRun && std::exchange(control_.hasNewJob, false)) {
    until = context_.now + jobTimeout;
    dirty_ = true;
  }
  if (until && (*until <= context_.now || thread_.pendingBackgroundTasks.empty())) {
    until.reset();
    dirty_ = true;
  }
}

void Step::on(TurnBegan /*event*/) {
  finishWaiting();
  // Its files may change again, so the check starts over after this turn.
  if (control_.checking && control_.agent->phase == AgentPhase::Ready) {
    stopChecking();
    state_.activeRun->status = RunStatus::Running;
    emit(*state_.activeRun);
  }
  if (!state_.activeRun && state_.control.agent->phase == AgentPhase::Ready) {
    beginOwnRun();
    on(Notice{"The agent went on by itself."});
  }
}

void Step::beginOwnRun() {
  const auto& agent = control_.agent;
  const RunId id{context_.newId()};
  state_.activeRun = Run{.id = id,
                         .threadId = thread_.id,
                         .ordinal = ++thread_.runCount,
                         .modelSelection = agent ? agent->setup.modelSelection : thread_.modelSelection,
                         .providerThreadId = thread_.activeProviderThreadId.optional(),
                         .userMessageId = {"none:" + id.value},
                         .status = RunStatus::Running,
                         .requestedAt = context_.now,
                         .startedAt = context_.now,
                         .selfStarted = true,
                         .firstItem = thread_.itemCount,
                         .executedModel = agent ? agent->model : std::nullopt};
  thread_.latestRunId = id;
  thread_.latestRunStartedAt = context_.now;
  forgetFailure();
  const auto earlier = std::exchange(unannounced_, id);
  emit(*state_.activeRun);
  unannounced_ = earlier;
}

// Work that is cut off must not pass for done, so it gets a run that says how it ended.
void Step::accountForBackground() {
  const auto& agent = state_.control.agent;
  if (!thread_.pendingBackgroundTasks.empty()) {
    finishWaiting();
  }
  if (agent && agent->phase == AgentPhase::Ready && !state_.activeRun &&
      !thread_.pendingBackgroundTasks.empty()) {
    beginOwnRun();
  }
}

void Step::stopIdleAgent(Failure cause) {
  // Ending a server that it had left running takes nothing from the work that is done.
  if (cause.code != FailureCode::Stopped || control_.hasNewJob || control_.jobsCountUntil ||
      awaitsBackground(thread_, control_)) {
    accountForBackground();
  } else if (!thread_.pendingBackgroundTasks.empty() && !thread_.deletedAt) {
    on(Notice{"The agent's background jobs were ended. " + cause.message});
  }
  if (state_.activeRun && !state_.control.interruption) {
    state_.control.interruption = {.cause = std::move(cause)};
  }
  stopAgent();
}

void Step::keepIdleDeadline() {
  auto& agent = state_.control.agent;
  if (!agent || agent->phase != AgentPhase::Ready) {
    return;
  }
  const bool needed = state_.isWorking() || !thread_.pendingBackgroundTasks.empty() ||
                      !std::ranges::all_of(state_.pendingRequests, &Request::isOwn);
  if (needed == agent->deadline.has_value()) {
    agent->deadline = needed ? std::nullopt : std::optional(context_.now + context_.agentIdle);
    dirty_ = true;
  }
}

void Step::on(ContextFill event) {
  thread_.contextWindow = event;
  dirty_ = true;
}

// It is counted as it comes, so that no way of ending a run can lose it.
void Step::on(const UsageAdded& event) {
  std::ignore = apply(UsageBelow{event.usage});
  dirty_ = true;
  // A stand-in's machine has counted it.
  if (control_.remote) {
    return;
  }
  decided_.effects.emplace_back(RecordUsage{control_.agent->setup.modelSelection.instanceId, event.usage});
  if (auto& run = state_.activeRun ? state_.activeRun : control_.backgroundRun) {
    run->usage = run->usage.value_or(Usage{});
    *run->usage += event.usage;
    if (!state_.activeRun) {
      amend(*run);
    }
  }
}

void Step::on(WindowsReported event) {
  constexpr std::size_t maxWindows = 16;
  event.windows.resize(std::min(event.windows.size(), maxWindows));
  decided_.effects.emplace_back(
      RecordWindows{state_.control.agent->setup.modelSelection.instanceId, std::move(event.windows)});
}

} // namespace t3::core
