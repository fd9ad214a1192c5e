#include "makers.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/lone_job.hpp"
#include "t3/engine/records.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/locks.hpp"
#include "t3/workflows/rights.hpp"

#include <algorithm>

namespace t3::workers {
namespace {

RunId runIdOf(const Firing& firing) {
  return {derivedId("run " + firing.id)};
}

/// Empty if the task has no thread, or that is deleted.
Result<std::optional<BoundThread>> boundThreadOf(engine::Engine& engine, const Schedule& task) {
  const auto record = currentThread(engine, task.threadId.value_or(ThreadId{}));
  if (!record && record.error().code == ErrorCode::ThreadNotFound) {
    return std::nullopt;
  }
  T3_TRY(record);
  const auto previous = engine.lookup().run(record->thread.id, task.lastRunId.value_or(RunId{}));
  if (!previous && previous.error().code != ErrorCode::RunNotFound) {
    return std::unexpected(previous.error());
  }
  return BoundThread{record->thread, record->control.paused,
                     previous ? std::optional(*previous) : std::nullopt};
}

engine::LoneJob::Request precheckOf(engine::Engine& engine, const Schedule& task) {
  const Project* project = engine.findProject(task.projectId);
  engine::LoneJob::Request request{.command = task.precheck.value().command,
                                   .cwd = project != nullptr ? project->workspaceRoot : "",
                                   .thread = {.id = {task.id.value},
                                              .projectId = task.projectId,
                                              .runtimeMode = task.runtimeMode,
                                              .sandbox = task.sandbox,
                                              .network = task.network},
                                   .trusted = task.trusted,
                                   .timeout = 1min};
  const auto bound = currentThread(engine, task.threadId.value_or(ThreadId{}));
  // A worktree that was cleaned up comes back only with the next run.
  if (const std::string folder = bound ? workingFolder(bound->thread, bound->control, request.cwd) : "";
      isFolder(folder)) {
    request.cwd = folder;
    request.thread = bound->thread;
  } else if (task.sandbox != Sandbox::None &&
             (task.threadId || task.workspaceStrategy.type != StrategyType::Root)) {
    // Its threads may write to their worktrees, which gives it no right to the project's folder.
    request.thread.sandbox = Sandbox::ReadOnly;
  }
  return request;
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
    T3_CO_LET(
        planned,
        co_await planLaunch(
            engine, {.projectId = task.projectId.value,
                     .title = task.title,
                     .origin = origin,
                     .model = {model.instanceId, model.model, model.options},
                     .runtimeMode = task.runtimeMode,
                     .interactionMode = task.interactionMode,
                     .sandbox = task.sandbox,
                     .network = task.network,
                     .variables = engine::loadVariables(engine.layout(), task.id.value),
                     .check = task.check,
                     .purpose = {.fromStranger = onlyIf(task.webhook() != nullptr, true)},
                     .budget = toCore(Caps{task.caps.deadlineMs, task.caps.maxTokens, task.caps.maxCostUsd},
                                      currentTime()),
                     .strategy = task.workspaceStrategy,
                     .baseCheck = BaseCheck::Later,
                     .caller = std::move(caller)}));
    command = std::move(planned.command);
  }
  command.inputs.emplace_back(std::move(send));
  co_return command;
}

/// A thread that is archived or stopped is a person's choice, and its tasks stay on.
Obstacle obstacleFrom(const Error& refusal) {
  return {FiringStatus::Failed, refusal.message, refusal.code != ErrorCode::ThreadNotSendable};
}

/// Turns slots that are due into firings, and sends the pending firings of each task in order. A job is a
/// task.
class Scheduler final : public Worker {
public:
  explicit Scheduler(Services& services) : Worker(services, {.name = "scheduler", .longestPause = 10s}) {}

private:
  void onCommit(const engine::SharedTransaction& transaction) override {
    const auto& changes = transaction->automation;
    std::erase_if(held_, [&](const auto& entry) {
      const auto& [id, threadId] = entry;
      const bool isFreed =
          (changes && ((changes->saved && changes->saved->id == id) || changes->removed == id)) ||
          std::ranges::count(transaction->threads, threadId, &store::ThreadWrite::id) > 0;
      if (isFreed) {
        forget(id.value);
      }
      return isFreed;
    });
    if (changes && (changes->saved || changes->removed || !changes->firings.empty())) {
      wake();
    }
  }

  Result<std::vector<store::Due>> due(std::int64_t limit) override {
    return store::dueSchedules(engine_.lookup(), limit);
  }

  Async<Result<>> run(std::string name) override {
    const ScheduleId id{name};
    held_.erase(id);
    auto hold = co_await services_.locks->take(id.value, Locks::Place::First);
    T3_CO_TRY(co_await engine::changeSchedule(engine_, id, TakeSlots{}));
    hold.reset();
    T3_CO_LET(pending, store::pendingFirings(engine_.lookup(), id, 1));
    if (pending.empty() || pending.front().slot > currentTime()) {
      co_return Result<>();
    }
    T3_CO_LET(task, store::scheduleByPrefix(engine_.lookup(), name));
    T3_CO_LET(bound, boundThreadOf(engine_, task));
    if (const auto until = bound ? heldUntil(task, pending.front(), *bound, currentTime()) : std::nullopt) {
      held_[id] = bound->thread.id;
      putOff(name, *until);
      co_return Result<>();
    }
    SendFiring input{.revision = task.revision, .firing = std::move(pending.front())};
    input.obstacle = co_await findObstacle(task, input.firing, bound);
    co_return co_await send(task, std::move(input));
  }

  Async<std::optional<Obstacle>> findObstacle(const Schedule& task, const Firing& firing,
                                              const std::optional<BoundThread>& bound) {
    if (const auto settings = engine_.settings();
        firing.kind == FiringKind::Delivery && !settings->policy.webhookTasks) {
      co_return Obstacle{FiringStatus::Skipped, settings->policy.forbid("webhook tasks").error().message};
    }
    if (task.threadId && !bound) {
      co_return Obstacle{FiringStatus::Failed, store::threadNotFound(task.threadId->value).error().message};
    }
    if (auto obstacle = bound ? obstacleTo(firing, *bound) : std::nullopt; obstacle || !task.precheck) {
      co_return obstacle;
    }
    if (!task.precheck->approved) {
      co_return Obstacle{FiringStatus::Skipped, "Its precheck awaits a person's approval, in `t3 inbox`."};
    }
    const auto ended =
        co_await Completion<engine::LoneJob::Ended>([&](Callback<engine::LoneJob::Ended> done) {
          prechecks_[task.id] =
              std::make_unique<engine::LoneJob>(engine_, precheckOf(engine_, task), std::move(done));
        });
    prechecks_.erase(task.id);
    if (ended.problem.empty()) {
      co_return std::nullopt;
    }
    const std::string output = trim(ended.outputTail).empty()
                                   ? ""
                                   : fmt::format(" Its output ends: \"{}\".", oneLine(ended.outputTail));
    co_return Obstacle{FiringStatus::Skipped, fmt::format("The precheck {}.{}", ended.problem, output)};
  }

  /// The firing's message and its new status are one commit, so it is sent once.
  Async<Result<>> send(const Schedule& task, SendFiring input) {
    // Like a precheck, this may take long, so it goes without the lock.
    Result<engine::Command> command;
    if (!input.obstacle) {
      command = co_await commandFor(engine_, task, input.firing);
    }
    const auto hold = co_await services_.locks->take(task.id.value, Locks::Place::First);
    if (!engine_.isOnline()) {
      co_return Result<>();
    }
    if (!command) {
      input.obstacle = obstacleFrom(command.error());
    } else if (!input.obstacle) {
      input.threadId = command->threadId;
      input.runId = runIdOf(input.firing);
      T3_CO_LET(state, store::scheduleState(engine_.lookup(), task.id));
      T3_CO_LET(changes, decide(state, input, currentTime()));
      if (!changes.firings.empty() && changes.firings.front().status == FiringStatus::Running) {
        command->automation = std::make_shared<AutomationChanges>(std::move(changes));
        const auto accepted = co_await engine_.dispatch(std::move(*command));
        if (accepted) {
          co_return Result<>();
        }
        input.obstacle = obstacleFrom(accepted.error());
      }
    }
    T3_CO_TRY(co_await engine::changeSchedule(engine_, task.id, std::move(input)));
    co_return Result<>();
  }

  /// The tasks that are put off, each with the thread whose change ends that.
  std::map<ScheduleId, ThreadId> held_;
  std::map<ScheduleId, std::unique_ptr<engine::LoneJob>> prechecks_;
};

} // namespace

std::unique_ptr<Worker> makeScheduler(Services& services) {
  return std::make_unique<Scheduler>(services);
}

} // namespace t3::workers
