#include "projects.hpp"
#include "rights.hpp"
#include "table.hpp"
#include "workspace.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using namespace std::chrono_literals;
using store::ThreadRecord;

/// How long a turn that asked for the move has to read the answer and end.
constexpr Duration ownTurnGrace = 15s;

std::string_view stateOf(const Control& control) {
  const WorktreePlan& plan = *control.worktree;
  if (control.preparing) {
    return "preparing";
  }
  if (!isFolder(plan.path)) {
    return plan.stage == WorktreeStage::Removed ? "removed" : "missing";
  }
  return plan.stage == WorktreeStage::Ready ? "ready" : "unfinished";
}

Result<Json> describeAll(const std::vector<ThreadRecord>& owners) {
  Json views = Json::array();
  for (const auto& [thread, control] : owners) {
    const git::OwnWorktree own = engine::ownWorktree(thread.id, *control.worktree);
    if (control.worktree->retired && !isFolder(own.sideFolder)) {
      continue;
    }
    views.push_back({{"threadId", thread.id.value},
                     {"projectId", thread.projectId.value},
                     {"title", thread.title},
                     {"path", own.path.string()},
                     {"branch", engine::branchAt(own.path).value_or(own.branch)},
                     {"baseCommit", own.baseCommit},
                     {"state", stateOf(control)},
                     {"threadState", thread.deletedAt    ? "deleted"
                                     : thread.archivedAt ? "archived"
                                     : thread.settledAt  ? "settled"
                                                         : "active"},
                     {"bytes", git::diskUse(own.path) + git::diskUse(own.sideFolder)},
                     {"updatedAt", formatTime(thread.updatedAt)}});
  }
  return views;
}

Reply worktreeList(Call& call) {
  T3_CO_LET(projectId, call.projectToRead());
  T3_CO_LET(page, co_await call.engine.read([&](store::Reader& reader) {
    return store::worktreeOwners(reader, projectId, call.number("cursor", 0), call.number("limit", 50, 100));
  }));
  T3_CO_LET(views, co_await call.engine.loop().offload(engine::Pool::Chores, {},
                                                       [&] { return describeAll(page.owners); }));
  co_return Json{{"worktrees", std::move(views)}, {"nextCursor", encode(page.nextCursor)}};
}

std::vector<std::string> printable(std::vector<std::string> paths) {
  std::ranges::transform(paths, paths.begin(), cleanUtf8);
  return paths;
}

Reply worktreeRemove(Call& call) {
  const auto id = call.threadId();
  T3_CO_TRY(id || id.error().code == ErrorCode::ThreadNotFound ? Result<>() : std::unexpected(id.error()));
  T3_CO_LET(owner, store::worktreeOwner(call.engine.lookup(), id ? id->value : call.text("threadId")));
  if (!owner || (id && owner->thread.id != *id)) {
    T3_CO_TRY(id);
    T3_CO_LET(asking, call.engine.lookup().thread(*id));
    T3_CO_LET(maker, store::ownerOfWorktree(call.engine.lookup(), asking.thread.worktreePath.value_or("")));
    if (maker) {
      co_return invalid("That worktree was made for thread {0}. Archive or delete this one, then run `t3 "
                        "worktree remove {0}`.",
                        maker->thread.id.value);
    }
    co_return invalid("t3d made no worktree for this thread, and removes no other. `t3 worktree list` shows "
                      "those that it made.");
  }
  T3_CO_LET(removed, co_await engine::removeWorktree(call.engine, *owner,
                                                     {.discardIgnored = call.flag("discardIgnored")}));
  co_return Json{{"threadId", owner->thread.id.value},
                 {"path", owner->control.worktree->path},
                 {"branch", removed.branch},
                 {"savedRef", encode(removed.savedRef)},
                 {"savedBranch", encode(removed.savedBranch)},
                 {"setAside", printable(removed.files.setAside)},
                 {"discarded", printable(removed.files.discarded)},
                 {"freedBytes", removed.freedBytes}};
}

/// The thread once its worktree is ready, has failed, or has only its setup scripts to go.
Task<Result<ThreadRecord>> prepared(Call& call, ThreadId id) {
  T3_CO_LET(record,
            co_await engine::awaitThread(
                call.engine, id,
                [](const ThreadState& state) { return !state.control.preparing || state.control.job; },
                30min));
  if (!record) {
    co_return fail(ErrorCode::Unavailable,
                   "The worktree is still being made. `t3 worktree list` shows when it is ready.");
  }
  co_return std::move(*record);
}

Reply restore(Call& call) {
  T3_CO_TRY(call.daemon());
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(asking, currentThread(call.engine, id));
  // It may be a fork, or have been started in another thread's worktree.
  T3_CO_LET(owner, store::ownerOfWorktree(call.engine.lookup(), asking.thread.worktreePath.value_or("")));
  engine::Command command = call.command(owner ? owner->thread.id : id);
  T3_CO_TRY(co_await engine::awaitCheckpoints(call.engine, command.threadId));
  T3_CO_LET(before, call.engine.lookup().loadThread(command.threadId));
  command.inputs.emplace_back(RestoreWorktree{});
  command.reachesDeleted = true;
  T3_CO_LET(accepted, co_await call.engine.dispatch(std::move(command)));
  T3_CO_LET(record, co_await prepared(call, {accepted.receipt.subjectId}));
  const Control& control = record.control;
  if (!control.worktree || (control.preparationError && control.worktree->stage != WorktreeStage::Ready)) {
    co_return fail(ErrorCode::OperationFailed, "{}",
                   control.preparationError.value_or("The worktree is gone."));
  }
  T3_CO_LET(added, call.engine.lookup().items(
                       {.threadId = record.thread.id, .first = before ? before->state.thread.itemCount : 0}));
  Json warnings = Json::array();
  for (const TurnItem& item : added.items) {
    if (item.is<SystemNotice>()) {
      warnings.push_back(item.text);
    }
  }
  co_return Json{{"threadId", id.value},
                 {"warnings", std::move(warnings)},
                 {"path", control.worktree->path},
                 {"branch", control.worktree->branch},
                 {"ready", control.worktree->stage == WorktreeStage::Ready}};
}

Reply prune(Call& call) {
  const bool dry = call.flag("dryRun");
  T3_CO_LET(pruning,
            co_await engine::prune(call.engine, dry ? engine::PruneMode::DryRun : engine::PruneMode::Asked));
  std::uint64_t freed = 0;
  for (const engine::Pruned& entry : pruning.removed) {
    freed += entry.bytes;
  }
  co_return Json{{"dryRun", dry},
                 {"removed", encode(pruning.removed)},
                 {"kept", encode(pruning.kept)},
                 {"freedBytes", freed}};
}

Reply worktreeStatus(Call& call) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(record, call.engine.lookup().thread(id));
  T3_CO_LET(project, projectByPrefix(call.engine, record.thread.projectId.value));
  T3_CO_LET(branch, co_await currentBranch(call.engine, record.thread));
  co_return Json{{"attached", record.thread.worktreePath.has_value()},
                 {"worktreePath", encode(record.thread.worktreePath)},
                 {"branch", encode(branch)},
                 {"projectWorkspaceRoot", project.workspaceRoot},
                 {"defaultStartFromOrigin",
                  call.engine.settings()->defaultsFor(project.id).newWorktreesStartFromOrigin}};
}

Task<Result<Workspace>> planMove(Call& call, Thread thread) {
  T3_CO_LET(project, projectByPrefix(call.engine, thread.projectId.value));
  T3_CO_LET(here, co_await planWorkspace(call.engine, project, WorkspaceStrategy{}, "", BaseCheck::Now));
  const bool fromOrigin = call.engine.settings()->defaultsFor(project.id).newWorktreesStartFromOrigin;
  WorkspaceStrategy strategy{.type = StrategyType::Worktree,
                             .branch = call.get<std::string>("branch"),
                             .baseRef =
                                 call.get<std::string>("baseRef").value_or(here.branch.value_or("HEAD")),
                             .startFromOrigin = flagAt(call.arguments, "startFromOrigin", fromOrigin)};
  auto planned = co_await planWorkspace(call.engine, project, strategy, thread.title, BaseCheck::Now);
  // Nobody asked for a fetch, so one that fails leaves the local branch as the base.
  if (!planned && *strategy.startFromOrigin && !call.arguments.contains("startFromOrigin")) {
    strategy.startFromOrigin = false;
    planned = co_await planWorkspace(call.engine, project, strategy, thread.title, BaseCheck::Now);
  }
  co_return planned;
}

Json setupView(const Control& control) {
  if (control.preparationError) {
    return {{"status", "failed"}, {"detail", *control.preparationError}};
  }
  return {{"status", !control.worktree->runsScripts ? "skipped"
                     : control.worktree->hasScripts ? "started"
                                                    : "no-script"}};
}

Reply handoff(Call& call) {
  T3_CO_TRY(call.daemon());
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(before, call.engine.lookup().thread(id));
  if (call.caller.threadId.value_or(id) != id) {
    co_return fail(ErrorCode::CapabilityDenied, "An agent can move only its own thread. Leave threadId out.");
  }
  if (before.thread.worktreePath) {
    co_return fail(ErrorCode::AlreadyInWorktree,
                   "The thread is in the worktree {} already. Go on working there.",
                   *before.thread.worktreePath);
  }
  T3_CO_LET(workspace, co_await planMove(call, before.thread));
  workspace.plan->runsScripts = flagAt(call.arguments, "runSetupScript", true);
  workspace.plan->trusted = isUnlimited(call.caller);
  const bool asksItself = call.caller.threadId == id;
  Move move{.subdirectory = workspace.subdirectory, .graceMs = asksItself ? ownTurnGrace.count() : 0};
  auto prompt = call.get<std::string>("continuationPrompt");
  if (!prompt && !asksItself && before.thread.status == ThreadStatus::Running) {
    prompt = "This thread has moved to a new git worktree, which is now your working folder. Uncommitted "
             "edits stayed in the old one. Go on with your task here.";
  }
  if (prompt) {
    move.continuation = call.message(*prompt);
  }
  T3_CO_TRY(co_await call.dispatch(MoveToWorktree{std::move(*workspace.plan), std::move(move)}));
  T3_CO_LET(after, co_await prepared(call, id));
  const auto& plan = after.control.worktree;
  if (!plan) {
    co_return fail(ErrorCode::OperationFailed, "The thread stays where it is. {}",
                   after.control.preparationError.value_or(""));
  }
  co_return Json{
      {"worktreePath", plan->path},
      {"branch", plan->branch},
      {"baseRef", encode(plan->baseRef)},
      {"baseCommit", encode(plan->baseCommit)},
      {"startedFromOrigin", plan->fetched},
      {"setupScript", setupView(after.control)},
      {"continuation", {{"status", prompt ? "scheduled" : "skipped"}}},
      {"note",
       "The thread's next turn runs in the worktree, so the current one should end now. Uncommitted edits "
       "stayed in the project's folder."}};
}

Json threadOnly() {
  return schema::object({schema::threadId()});
}

} // namespace

Operations worktreeOperations() {
  using namespace schema;
  return {
      {"worktree_list", "Lists the worktrees that t3d made, with their disk use.", Right::Read,
       [] {
         return object({projectId(), optional("cursor", integer(0)),
                        optional("limit", integer(1), "50 by default, 100 at most.")});
       },
       worktreeList},
      {"worktree_remove", "Saves the work in a thread's worktree, then removes the folder.", Right::Operate,
       [] {
         return object({threadId(), optional("discardIgnored", boolean(),
                                             "Give up ignored files, but for 1 MiB of the smallest.")});
       },
       worktreeRemove},
      {"worktree_restore", "Brings a thread's worktree back, or runs its failed setup again.", Right::Operate,
       threadOnly, restore},
      {"worktree_prune",
       "Removes the worktrees of deleted, archived and settled threads, and those that storageCleanup names.",
       Right::Operate, [] { return object({optional("dryRun", boolean(), "Only say what would go.")}); },
       prune},
      {"t3_worktree_status", "Says whether this thread works in a worktree, and in which.", Right::Read,
       threadOnly, worktreeStatus},
      {"t3_worktree_handoff",
       "Moves this thread into a new git worktree, keeping its conversation. End the turn afterwards; "
       "continuationPrompt starts the next one there.",
       Right::Operate,
       [] {
         return object(
             {threadId(), optional("branch", text(1024), "The branch to make."),
              optional("baseRef", text(1024), "The project's current branch by default."),
              optional("startFromOrigin", boolean(), "Fetch first, and start from the remote's branch."),
              optional("runSetupScript", boolean(), "True by default."),
              optional("continuationPrompt", text(maxPromptCharacters), "What is left to do.")});
       },
       handoff},
  };
}

} // namespace t3::ops
