// A thread's own worktree: making it ready, moving into it, and removing it.

#include "step.hpp"

#include "t3/base/text.hpp"

namespace t3::core {
namespace {

constexpr Duration scriptTimeout = std::chrono::minutes(30);
constexpr std::size_t quotedOutputBytes = 1200;

} // namespace

/// Also notices one that was deleted by hand, or whose repository has moved away.
bool Step::lacksWorktree() {
  auto& plan = control_.worktree;
  if (!plan) {
    return lacksSharedWorktree();
  }
  const bool onDisk = plan->stage == WorktreeStage::Made || plan->stage == WorktreeStage::Ready;
  if (onDisk && !control_.preparing && !context_.folderExists(plan->path)) {
    plan->stage = WorktreeStage::Removed;
    plan->setUp = false;
    stopAgent();
    on(Notice{"The thread's worktree is gone, so it is made again from the last checkpoint."});
  } else if (onDisk && !context_.folderExists(plan->repository)) {
    // Git does not work in it, and preparing it again says why.
    plan->stage = WorktreeStage::Made;
  }
  return plan->stage != WorktreeStage::Ready;
}

bool Step::lacksSharedWorktree() {
  const auto owner = context_.worktreeOwner();
  if (owner && !context_.folderExists(*thread_.worktreePath)) {
    stopAgent();
    return true;
  }
  return owner && owner->isAway;
}

void Step::answerSharers() {
  auto& plan = control_.worktree;
  if (control_.preparing || !plan || plan->awaitedBy.empty()) {
    return;
  }
  const bool ready = plan->stage == WorktreeStage::Ready && context_.folderExists(plan->path);
  const WorktreeFailed failed{
      fmt::format("The worktree that it shares with thread {} was not brought back. {}", thread_.id.value,
                  control_.preparationError.value_or("Send the message again once that thread is idle."))};
  for (const ThreadId& sharer : std::exchange(plan->awaitedBy, {})) {
    tell(sharer, ready ? Input(WorktreePopulated{}) : Input(failed));
  }
}

/// A detached HEAD leaves the last branch standing, since clients take a thread with none for a new one.
void Step::followBranch(const std::optional<std::string>& branch) {
  if (auto& plan = control_.worktree; branch && plan && plan->branch != *branch) {
    plan->madeBranch = plan->madeBranch.value_or(plan->branch);
    plan->branch = *branch;
    dirty_ = true;
  }
  if (branch && thread_.branch.optional() != branch) {
    thread_.branch = *branch;
    emitMetadata();
  }
}

void Step::beginPreparing() {
  if (!std::exchange(control_.preparing, true)) {
    control_.preparationError.reset();
    dirty_ = true;
    prepare();
  }
}

// A move is seen through, since its caller waits to hear where the thread is.
void Step::stopPreparing() {
  if (control_.move) {
    control_.move->continuation.reset();
    dirty_ = true;
  } else if (std::exchange(control_.preparing, false)) {
    control_.setupScripts.clear();
    dirty_ = true;
    stopJob();
  }
}

void Step::prepare() {
  if (!control_.preparing || control_.job) {
    return;
  }
  if (control_.worktree) {
    decided_.effects.emplace_back(PrepareWorktree{*control_.worktree});
  } else if (const auto owner = context_.worktreeOwner()) {
    tell(owner->id, RestoreWorktree{thread_.id});
  } else {
    finishPreparing();
  }
}

void Step::finishPreparing() {
  control_.preparing = false;
  dirty_ = true;
  if (state_.activeRun && state_.activeRun->status == RunStatus::Preparing) {
    requeue();
  }
}

Result<> Step::apply(BaseResolved input) {
  if (auto& plan = control_.worktree; plan && !plan->baseCommit) {
    plan->baseRef = std::move(input.ref);
    plan->baseCommit = std::move(input.commit);
    plan->fetched = input.fetched;
    dirty_ = true;
  }
  prepare();
  return {};
}

Result<> Step::apply(WorktreeMade input) {
  if (auto& plan = control_.worktree;
      plan && (plan->stage == WorktreeStage::Planned || plan->stage == WorktreeStage::Removed)) {
    if (std::exchange(plan->stage, WorktreeStage::Made) == WorktreeStage::Planned) {
      plan->setupFrom = plan->baseCommit;
    }
    plan->removedAt.reset();
    if (input.movedTo) {
      T3_TRY(apply(MovePaths{{{plan->path, *input.movedTo}}}));
      plan->setUp = true;
    }
    for (std::string& warning : input.warnings) {
      on(Notice{std::move(warning)});
    }
    followBranch(input.branch);
    noteFolderBeforeMove();
    thread_.worktreePath = plan->path;
    thread_.branch = plan->branch;
    thread_.updatedAt = context_.now;
    emitMetadata();
    finishMove();
  }
  prepare();
  return {};
}

Result<> Step::apply(WorktreePopulated input) {
  if (control_.preparing && !control_.worktree) {
    finishPreparing();
    return {};
  }
  if (!control_.preparing || control_.job || control_.worktree->stage != WorktreeStage::Made) {
    prepare();
    return {};
  }
  for (std::string& warning : input.warnings) {
    on(Notice{std::move(warning)});
  }
  WorktreePlan& plan = *control_.worktree;
  plan.hasScripts = !input.setupScripts.empty();
  if (!plan.setUp && plan.runsScripts) {
    control_.setupScripts = std::move(input.setupScripts);
  } else if (!plan.setUp && plan.hasScripts) {
    on(Notice{"The project's setup script was not run, as asked."});
  }
  beginSetup();
  return {};
}

void Step::runNextScript() {
  dirty_ = true;
  if (!control_.setupScripts.empty()) {
    const Script& script = control_.setupScripts.front();
    launchJob("Setup: " + script.name, script.command, scriptTimeout);
    return;
  }
  control_.worktree->stage = WorktreeStage::Ready;
  control_.worktree->setUp = true;
  finishPreparing();
}

/// `problem` is empty if it succeeded.
void Step::scriptEnded(const std::string& problem, std::string_view output) {
  auto& scripts = control_.setupScripts;
  if (scripts.empty()) {
    // It was stopped, and a message may have come since.
    prepare();
  } else if (problem.empty()) {
    scripts.erase(scripts.begin());
    runNextScript();
  } else {
    const std::string_view tail = lastBytes(trim(output), quotedOutputBytes);
    std::ignore = apply(WorktreeFailed{
        fmt::format("The setup script \"{}\" {}.{} Fix it, then send a message to run it again.",
                    ellipsize(scripts.front().name, 80), problem,
                    tail.empty() ? "" : fmt::format(" Its output ends: \"{}\".", tail))});
  }
}

Result<> Step::apply(WorktreeFailed input) {
  if (!control_.preparing || control_.job) {
    return {};
  }
  control_.preparing = false;
  control_.setupScripts.clear();
  control_.preparationError = input.message;
  dirty_ = true;
  if (std::exchange(control_.move, std::nullopt)) {
    control_.worktree.reset();
  } else if (state_.activeRun && state_.activeRun->status == RunStatus::Preparing) {
    endRun(RunStatus::Failed, Failure{FailureCode::WorkspacePreparationFailed, std::move(input.message)});
  } else {
    thread_.lastError = input.message;
    addClosedItem(ErrorReport{FailureCode::WorkspacePreparationFailed}, ItemStatus::Failed,
                  std::move(input.message));
  }
  return {};
}

Result<> Step::apply(MoveToWorktree command) {
  if (control_.move) {
    return fail(ErrorCode::HandoffInProgress, "The thread is moving to a worktree already. Wait for that.");
  }
  if (control_.worktree || thread_.worktreePath) {
    return fail(ErrorCode::AlreadyInWorktree, "The thread has a worktree already. Go on working there.");
  }
  if (thread_.archivedAt || state_.queue.size() >= maxQueuedRuns) {
    return fail(ErrorCode::ThreadNotSendable,
                "The thread is archived, or its queue is full. Fix that first.");
  }
  if (command.move.continuation) {
    T3_TRY(checkPrompt(command.move.continuation->text));
  }
  control_.worktree = std::move(command.plan);
  control_.move = std::move(command.move);
  beginPreparing();
  return {};
}

void Step::finishMove() {
  auto move = std::exchange(control_.move, std::nullopt);
  if (!move) {
    return;
  }
  control_.subdirectory = std::move(move->subdirectory);
  on(Notice{fmt::format("The thread has moved to the worktree {}, on branch {}.", *thread_.worktreePath,
                        *thread_.branch)});
  if (thread_.archivedAt || thread_.deletedAt) {
    control_.preparing = false;
  }
  if (state_.isWorking() && state_.activeRun->status == RunStatus::Running) {
    control_.leaveBy = context_.now + Duration(move->graceMs);
  } else if (state_.isWorking() && !control_.interruption) {
    // The agent has not had the prompt, so the same run can begin again in the new place.
    stopAgent();
    state_.activeRun->status = RunStatus::Preparing;
    emit(*state_.activeRun);
    return;
  } else if (!state_.activeRun) {
    stopIdleAgent({FailureCode::Stopped, "The thread has moved to its worktree."});
  }
  if (move->continuation) {
    addRun(std::move(*move->continuation), false);
    emit(state_.queue.back());
    moveQueued(state_.queue.size() - 1, 0);
  }
}

Result<> Step::apply(StopIdleAgent /*command*/) {
  if (state_.isBusy() || control_.preparing || control_.task || !control_.children.empty()) {
    return invalid("The thread, or a task of it, is working. Wait, or stop it with `t3 thread stop`.");
  }
  stopAgent();
  return {};
}

Result<> Step::apply(const WorktreeSaved& command) {
  if (auto& plan = control_.worktree) {
    plan->stage = WorktreeStage::Removed;
    plan->setUp = plan->setUp && !command.discardsFiles;
    dirty_ = true;
    followBranch(command.branch);
  }
  return {};
}

Result<> Step::apply(WorktreeRemoved command) {
  if (auto& plan = control_.worktree) {
    plan->removedAt = context_.now;
    plan->retired = command.retired;
    dirty_ = true;
  }
  return {};
}

Result<> Step::apply(ForgetWorktree /*command*/) {
  control_.worktree.reset();
  dirty_ = true;
  return {};
}

Result<> Step::apply(RestoreWorktree command) {
  if (!control_.worktree) {
    return invalid("t3d made no worktree for this thread. `t3 worktree list` shows those that it made.");
  }
  if (command.forThread) {
    std::erase(control_.worktree->awaitedBy, *command.forThread);
    control_.worktree->awaitedBy.push_back(std::move(*command.forThread));
    dirty_ = true;
  } else if (context_.checkoutHeld) {
    return fail(ErrorCode::Unavailable, "The worktree is being changed. Try again in a moment.");
  }
  if (!state_.isBusy() && lacksWorktree()) {
    beginPreparing();
  }
  return {};
}

} // namespace t3::core
