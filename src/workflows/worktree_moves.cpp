#include "t3/workflows/worktree_moves.hpp"

#include "t3/engine/checkouts.hpp"
#include "t3/store/workspaces.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::workflows {
namespace {

using namespace core;
using store::ThreadRecord;

/// How long a turn that asked for the move has to read the answer and end.
constexpr Duration ownTurnGrace = 15s;

/// The thread once its worktree is ready, has failed, or has only its setup scripts to go.
Async<Result<ThreadRecord>> prepared(Context& context, ThreadId id) {
  T3_CO_LET(record,
            co_await engine::awaitThread(
                context.engine, id,
                [](const ThreadState& state) { return !state.control.preparing || state.control.job; },
                30min));
  if (!record) {
    co_return fail(ErrorCode::Unavailable,
                   "The worktree is still being made. `t3 worktree list` shows when it is ready.");
  }
  co_return std::move(*record);
}

Async<Result<Workspace>> planMove(Context& context, const WorktreeHandoff::Args& args, Thread thread) {
  T3_CO_LET(project, projectByPrefix(context.engine, thread.projectId.value));
  T3_CO_LET(here, co_await planWorkspace(context.engine, project, WorkspaceStrategy{}, "", BaseCheck::Now));
  const bool fromOrigin = context.engine.settings()->defaultsFor(project.id).newWorktreesStartFromOrigin;
  WorkspaceStrategy strategy{.type = StrategyType::Worktree,
                             .branch = args.branch,
                             .baseRef = args.baseRef.value_or(here.branch.value_or("HEAD")),
                             .startFromOrigin = args.startFromOrigin.value_or(fromOrigin)};
  auto planned = co_await planWorkspace(context.engine, project, strategy, thread.title, BaseCheck::Now);
  // Nobody asked for a fetch, so one that fails leaves the local branch as the base.
  if (!planned && *strategy.startFromOrigin && !args.startFromOrigin) {
    strategy.startFromOrigin = false;
    planned = co_await planWorkspace(context.engine, project, strategy, thread.title, BaseCheck::Now);
  }
  co_return planned;
}

HandoffStep setupView(const Control& control) {
  if (control.preparationError) {
    return {"failed", control.preparationError};
  }
  return {!control.worktree->runsScripts ? "skipped"
          : control.worktree->hasScripts ? "started"
                                         : "no-script"};
}

} // namespace

Reply<WorktreeRestore> restoreWorktree(Context& context) {
  T3_CO_LET(id, context.threadId());
  T3_CO_LET(asking, currentThread(context.engine, id));
  // It may be a fork, or have been started in another thread's worktree.
  T3_CO_LET(owner, store::ownerOfWorktree(context.engine.lookup(), asking.thread.worktreePath.value_or("")));
  engine::Command command = context.command(owner ? owner->thread.id : id);
  T3_CO_TRY(co_await engine::awaitCheckpoints(context.engine, command.threadId));
  T3_CO_LET(before, context.engine.lookup().loadThread(command.threadId));
  command.inputs.emplace_back(RestoreWorktree{});
  command.reachesDeleted = true;
  T3_CO_LET(accepted, co_await context.engine.dispatch(std::move(command)));
  T3_CO_LET(record, co_await prepared(context, {accepted.receipt.subjectId}));
  const Control& control = record.control;
  if (!control.worktree || (control.preparationError && control.worktree->stage != WorktreeStage::Ready)) {
    co_return fail(ErrorCode::OperationFailed, "{}",
                   control.preparationError.value_or("The worktree is gone."));
  }
  T3_CO_LET(added, context.engine.lookup().items(
                       {.threadId = record.thread.id, .first = before ? before->state.thread.itemCount : 0}));
  std::vector<std::string> warnings;
  for (const TurnItem& item : added.items) {
    if (item.is<SystemNotice>()) {
      warnings.push_back(item.text);
    }
  }
  co_return WorktreeRestore::Result{id, control.worktree->path, control.worktree->branch,
                                    control.worktree->stage == WorktreeStage::Ready, std::move(warnings)};
}

Reply<WorktreeHandoff> moveToWorktree(Context& context, const WorktreeHandoff::Args& args) {
  T3_CO_LET(id, context.threadId());
  T3_CO_LET(before, context.engine.lookup().thread(id));
  if (context.caller.threadId.value_or(id) != id) {
    co_return fail(ErrorCode::CapabilityDenied, "An agent can move only its own thread. Leave threadId out.");
  }
  if (before.thread.worktreePath) {
    co_return fail(ErrorCode::AlreadyInWorktree,
                   "The thread is in the worktree {} already. Go on working there.",
                   *before.thread.worktreePath);
  }
  T3_CO_LET(workspace, co_await planMove(context, args, before.thread));
  workspace.plan->runsScripts = args.runSetupScript;
  workspace.plan->trusted = isUnlimited(context.caller);
  const bool asksItself = context.caller.threadId == id;
  Move move{.subdirectory = workspace.subdirectory, .graceMs = asksItself ? ownTurnGrace.count() : 0};
  auto prompt = args.continuationPrompt;
  if (!prompt && !asksItself && before.thread.status == ThreadStatus::Running) {
    prompt = "This thread has moved to a new git worktree, which is now your working folder. Uncommitted "
             "edits stayed in the old one. Go on with your task here.";
  }
  if (prompt) {
    move.continuation = context.message(*prompt);
  }
  T3_CO_TRY(co_await context.dispatch(MoveToWorktree{std::move(*workspace.plan), std::move(move)}));
  T3_CO_LET(after, co_await prepared(context, id));
  const auto& plan = after.control.worktree;
  if (!plan) {
    co_return fail(ErrorCode::OperationFailed, "The thread stays where it is. {}",
                   after.control.preparationError.value_or(""));
  }
  co_return WorktreeHandoff::Result{.worktreePath = plan->path,
                                    .branch = plan->branch,
                                    .baseRef = plan->baseRef,
                                    .baseCommit = plan->baseCommit,
                                    .startedFromOrigin = plan->fetched,
                                    .setupScript = setupView(after.control),
                                    .continuation = {prompt ? "scheduled" : "skipped"},
                                    .note =
                                        "The thread's next turn runs in the worktree, so the current one "
                                        "should end now. Uncommitted edits stayed in the project's folder."};
}

} // namespace t3::workflows
