// A delegated task, in the thread that works on it.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t handedOnCharacters = 8000;

/// A task that a person or its parent stops is cancelled; one that passes a limit has failed.
RunStatus statusAfter(const Failure& cause) {
  return cause.code == FailureCode::DeadlineExceeded || cause.code == FailureCode::BudgetExceeded
             ? RunStatus::Failed
             : RunStatus::Cancelled;
}

} // namespace

DelegatedTask outlineOf(DelegatedTask task) {
  task.summary.clear();
  task.output.reset();
  task.outputSchema.reset();
  return task;
}

std::string describeResult(const DelegatedTask& task, std::size_t summaryCharacters) {
  std::string text =
      fmt::format("Task {} (\"{}\"): {}.", task.id.value, task.title, nameOf(task.status.value()));
  if (const auto& check = task.verification) {
    text += fmt::format(" Its check {} on attempt {}.", nameOf(check->status), check->attempts);
    if (!check->edits.empty()) {
      text += fmt::format(" Its change {}.", describeEdits(countEdits(check->edits)));
    }
  }
  if (task.failure) {
    text += fmt::format(" Cause ({}): {}", nameOf(task.failure->code), task.failure->message);
  }
  if (!task.summary.empty()) {
    text += fmt::format("\n<summary>\n{}\n</summary>", ellipsize(task.summary, summaryCharacters + 1));
  }
  return withoutMentions(text);
}

std::string describeDependency(const DelegatedTask& task) {
  return "\n\nThis follows other work. " + describeResult(task, handedOnCharacters);
}

void Step::tell(const ThreadId& threadId, Input input) {
  dirty_ = true;
  // A parent on another machine asks for itself.
  if (!threadId.value.empty()) {
    decided_.effects.emplace_back(Tell{threadId, std::move(input)});
  }
}

void Step::openTask(DelegatedTask task, std::string prompt) {
  task.childThreadId = thread_.id;
  task.title = thread_.title;
  task.modelSelection = thread_.modelSelection;
  task.createdAt = context_.now;
  task.remoteChild = thread_.remoteChild;
  control_.task = task;
  const ThreadId parent = task.parentThreadId;
  tell(parent, TaskOpened{std::move(task), std::move(prompt)});
}

Result<> Step::apply(const DependencyEnded& input) {
  auto& task = control_.task;
  if (!task || std::erase(task->after, input.task.id) == 0) {
    return {};
  }
  dirty_ = true;
  if (input.task.status != RunStatus::Completed) {
    stopTask(
        {FailureCode::DependencyFailed,
         fmt::format("It was to follow task {}, which ended as {}. Delegate it again if it is still wanted.",
                     input.task.id.value, nameOf(*input.task.status))});
  } else if (const auto index = findQueued(task->childRunId)) {
    Run& run = state_.queue[*index];
    run.message->text += describeDependency(input.task);
    run.queueHeld = !task->after.empty();
    emit(run);
  }
  return {};
}

Result<> Step::apply(const AwaitJobs& command) {
  auto& awaited = control_.awaitedJobs;
  const auto& jobs = thread_.pendingBackgroundTasks;
  awaited.insert(awaited.end(), command.ids.begin(), command.ids.end());
  std::ranges::sort(awaited);
  awaited.erase(std::unique(awaited.begin(), awaited.end()), awaited.end());
  std::erase_if(awaited, [&](const std::string& id) {
    return std::ranges::count(jobs, id, &BackgroundTask::taskId) == 0 ||
           (!command.waiting && std::ranges::count(command.ids, id) > 0);
  });
  dirty_ = true;
  return {};
}

void Step::noteForTask(const Run& run) {
  auto& task = control_.task;
  // Taking another message out of the queue says nothing of how the work went.
  if (!task ||
      (run.status == RunStatus::Cancelled && run.id != task->childRunId && !run.firstItem && !run.isWake)) {
    return;
  }
  task->status = run.status;
  task->resultRunId = run.id;
  task->failure = run.failure;
  task->verification = run.verification;
  task->executedModel = run.executedModel ? run.executedModel : task->executedModel;
}

Result<> Step::apply(StopTask input) {
  if (control_.task && control_.task->id == input.taskId) {
    stopTask(std::move(input.cause));
  }
  return {};
}

void Step::stopTask(Failure cause) {
  if (control_.task->stopCause) {
    return;
  }
  control_.task->stopCause = cause;
  // First, so that a run which left its check for later still says so.
  finishWaiting();
  control_.checkOwed = false;
  dirty_ = true;
  // What a person has queued is not the task's.
  for (std::size_t index = state_.queue.size(); index-- > 0;) {
    if (const Run& run = state_.queue[index];
        run.isWake || run.firstItem || run.message->isAutomatic() || run.recoveries > 0) {
      cancelQueued(index, cause.message);
    }
  }
  cancelChildren(cause);
  dropRecovery();
  endWatches();
  stopPreparing();
  if (state_.activeRun) {
    interrupt({.cause = std::move(cause)});
  } else {
    stopIdleAgent(std::move(cause));
  }
}

void Step::settleTask() {
  auto& task = control_.task;
  if (!task) {
    return;
  }
  if (task->stopCause) {
    if (state_.activeRun && control_.interruption) {
      return;
    }
    task->status = statusAfter(*task->stopCause);
    task->failure = task->stopCause;
  } else if (!task->status || state_.activeRun || state_.nextRun() != nullptr || control_.continuation ||
             (thread_.limitRecovery && thread_.limitRecovery->autoResume) ||
             (task->status == RunStatus::Completed &&
              (control_.checkOwed || hasWorkOut(thread_, control_) || findQueued(task->childRunId)))) {
    return;
  }

  DelegatedTask ended = *std::exchange(task, std::nullopt);
  ended.completedAt = context_.now;
  if (const auto own = findQueued(ended.childRunId)) {
    cancelQueued(*own, "Its task has ended.");
  }
  control_.checkOwed = false;
  cancelChildren({FailureCode::Stopped, "The task that it was part of has ended."});
  // Most children get no second message, and an idle agent is not small.
  if (!state_.activeRun && thread_.pendingBackgroundTasks.empty()) {
    stopAgent();
  }
  decided_.changes.emplace_back(TaskEvent{ended});
  const ThreadId parent = ended.parentThreadId;
  tell(parent, TaskEnded{std::move(ended)});
}

} // namespace t3::core
