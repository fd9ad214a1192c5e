// Sending one firing. Its message and its new status are one commit, so it is sent once.

#include "t3/base/hash.hpp"
#include "t3/workers/scheduler.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workers {
namespace {

using namespace core;

constexpr Duration precheckTimeout = std::chrono::minutes(1);

RunId runIdOf(const Firing& firing) {
  return {derivedId("run " + firing.id)};
}

Async<Result<engine::Command>> commandFor(engine::Engine& engine, const Schedule& task,
                                          const Firing& firing) {
  const Origin origin{task.origin.createdBy, CreationSource::Server};
  SendMessage send{
      .message = {{derivedId("message " + firing.id)}, firing.prompt.value_or(task.prompt), origin},
      .freshContext = task.threadMode == ThreadMode::FreshSession,
      .cause = SendCause::Schedule,
      .runId = runIdOf(firing)};
  engine::Command command{.threadId = task.threadId.value_or(ThreadId{})};
  if (!task.threadId) {
    auth::Caller caller = auth::Caller::owner();
    caller.ceiling = task.trusted ? std::nullopt : std::optional(task.powers());
    const ModelSelection& model = task.modelSelection;
    T3_CO_LET(planned,
              co_await planLaunch(engine, {.projectId = task.projectId.value,
                                           .title = task.title,
                                           .origin = origin,
                                           .model = {model.instanceId, model.model, model.options},
                                           .runtimeMode = task.runtimeMode,
                                           .interactionMode = task.interactionMode,
                                           .sandbox = task.sandbox,
                                           .network = task.network,
                                           .variables = engine::loadVariables(engine.layout(), task.id.value),
                                           .check = task.check,
                                           .strategy = task.workspaceStrategy,
                                           .baseCheck = BaseCheck::Later,
                                           .caller = std::move(caller)}));
    command = std::move(planned.command);
  }
  command.inputs.emplace_back(std::move(send));
  co_return command;
}

} // namespace

std::optional<Scheduler::Parking> Scheduler::findParking(const Schedule& task, const Firing& firing) const {
  // Any other slot can be skipped, since another follows it.
  const bool isOnlyChance = firing.kind == FiringKind::Delivery ||
                            (firing.kind == FiringKind::Slot && std::holds_alternative<Once>(task.trigger));
  const auto bound = currentThread(engine_, task.threadId.value_or(ThreadId{}));
  if (!isOnlyChance || !bound || bound->thread.archivedAt) {
    return std::nullopt;
  }
  if (awaitsAllowance(bound->thread, currentTime())) {
    return Parking{bound->thread.id,
                   resumeTime(bound->thread) ? Time::max() : *bound->thread.usageLimitResetAt};
  }
  // One at a time, so that the rest can still be dropped, and do not follow it into a usage limit.
  const auto previous = engine_.lookup().run(bound->thread.id, task.lastRunId.value_or(RunId{}));
  return firing.kind == FiringKind::Delivery && previous && !isTerminal(previous->status)
             ? std::optional(Parking{bound->thread.id})
             : std::nullopt;
}

Async<Result<>> Scheduler::send(Schedule task, Firing firing) {
  // Both may take long, so they go without the lock, and count only if the task has not been edited.
  auto obstacle = co_await findObstacle(task, firing);
  Result<engine::Command> command;
  if (!obstacle) {
    command = co_await commandFor(engine_, task, firing);
  }

  const auto hold = co_await locks_.take(task.id, ScheduleLocks::Place::First);
  T3_CO_LET(current, store::schedule(engine_.lookup(), task.id));
  T3_CO_LET(stored, store::firing(engine_.lookup(), firing.id));
  if (!engine_.isOnline() || !current || current->revision != task.revision || !stored ||
      stored->status != FiringStatus::Pending || stored->deliveryId != firing.deliveryId) {
    co_return Result<>();
  }
  const Time now = currentTime();
  if (!obstacle && command) {
    auto sent = std::make_shared<store::AutomationChanges>(
        store::AutomationChanges{.saved = current, .firings = {firing}});
    noteSent(*sent->saved, sent->firings.front(), command->threadId, runIdOf(firing), now);
    command->automation = std::move(sent);
    const auto accepted = co_await engine_.dispatch(std::move(*command));
    if (accepted) {
      co_return Result<>();
    }
    command = std::unexpected(accepted.error());
  }
  if (obstacle && obstacle->status == FiringStatus::Skipped) {
    closeFiring(firing, FiringStatus::Skipped, std::move(obstacle->why), now);
  } else {
    noteRefused(*current, firing, obstacle ? obstacle->why : command.error().message, now);
    // A thread that is archived or stopped is a person's choice, and its tasks stay on.
    if (!obstacle && command.error().code != ErrorCode::ThreadNotSendable) {
      countFailure(*current, {FailureCode::StartFailed, command.error().message});
    }
  }
  store::AutomationChanges changes{.saved = std::move(current), .firings = {std::move(firing)}};
  co_return co_await save(engine_, std::move(changes));
}

Async<std::optional<Scheduler::Obstacle>> Scheduler::findObstacle(const Schedule& task,
                                                                  const Firing& firing) {
  if (const auto settings = engine_.settings();
      firing.kind == FiringKind::Delivery && !settings->policy.webhookTasks) {
    co_return Obstacle{FiringStatus::Skipped, settings->policy.forbid("webhook tasks").error().message};
  }
  const Project* project = engine_.findProject(task.projectId);
  engine::LoneJob::Request precheck{.cwd = project != nullptr ? project->workspaceRoot : "",
                                    .thread = {.id = {task.id.value},
                                               .projectId = task.projectId,
                                               .runtimeMode = task.runtimeMode,
                                               .sandbox = task.sandbox,
                                               .network = task.network},
                                    .trusted = task.trusted,
                                    .timeout = precheckTimeout};
  if (task.threadId) {
    const auto bound = currentThread(engine_, *task.threadId);
    if (!bound) {
      co_return Obstacle{FiringStatus::Failed, bound.error().message};
    }
    const auto previous = engine_.lookup().run(*task.threadId, task.lastRunId.value_or(RunId{}));
    const bool isQueued = previous && previous->status == RunStatus::Queued;
    // Each delivery is news of its own, so it waits its turn whatever is ahead.
    if (firing.kind != FiringKind::Delivery && (bound->control.paused || (isQueued && previous->queueHeld))) {
      co_return Obstacle{
          FiringStatus::Failed,
          isQueued ? "The previous run is held in the queue of its stopped thread. Resume the "
                     "queue, or cancel that run."
                   : "Its thread was stopped, and is paused. Send the thread a message to resume it."};
    }
    if (firing.kind != FiringKind::Delivery && isQueued) {
      co_return Obstacle{FiringStatus::Skipped, "The previous run is still queued."};
    }
    if (firing.kind == FiringKind::Slot && resumeTime(bound->thread)) {
      co_return Obstacle{FiringStatus::Skipped, "Its thread is waiting for a usage limit to lift."};
    }
    // A worktree that was cleaned up comes back only with the next run.
    if (const std::string folder = workingFolder(bound->thread, bound->control, precheck.cwd);
        isFolder(folder)) {
      precheck.cwd = folder;
      precheck.thread = bound->thread;
    } else if (task.sandbox != Sandbox::None) {
      precheck.thread.sandbox = Sandbox::ReadOnly;
    }
  } else if (task.sandbox != Sandbox::None && task.workspaceStrategy.type != StrategyType::Root) {
    // Its threads may write to their worktrees, which gives it no right to the project's folder.
    precheck.thread.sandbox = Sandbox::ReadOnly;
  }
  if (!task.precheck) {
    co_return std::nullopt;
  }
  co_return co_await runPrecheck(task, std::move(precheck));
}

Async<std::optional<Scheduler::Obstacle>> Scheduler::runPrecheck(const Schedule& task,
                                                                 engine::LoneJob::Request request) {
  if (!task.precheck->approved) {
    co_return Obstacle{FiringStatus::Skipped, "Its precheck awaits a person's approval, in `t3 inbox`."};
  }
  request.command = task.precheck->command;
  const auto ended = co_await Completion<engine::LoneJob::Ended>([&](Callback<engine::LoneJob::Ended> done) {
    prechecks_[task.id] = std::make_unique<engine::LoneJob>(engine_, request, std::move(done));
  });
  prechecks_.erase(task.id);
  if (ended.problem.empty()) {
    co_return std::nullopt;
  }
  co_return Obstacle{FiringStatus::Skipped,
                     fmt::format("The precheck {}.{}", ended.problem,
                                 ended.outputTail.empty()
                                     ? ""
                                     : fmt::format(" Its output ends: \"{}\".", ended.outputTail))};
}

} // namespace t3::workers
