#include "t3/contract/worktrees.hpp"

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/store/workspaces.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/workspace.hpp"
#include "t3/workflows/worktree_moves.hpp"

namespace t3::ops {
namespace {

std::string stateOf(const Control& control) {
  const WorktreePlan& plan = *control.worktree;
  if (control.preparing) {
    return "preparing";
  }
  if (!isFolder(plan.path)) {
    return plan.stage == WorktreeStage::Removed ? "removed" : "missing";
  }
  return plan.stage == WorktreeStage::Ready ? "ready" : "unfinished";
}

Result<WorktreeView> describeWorktree(const Thread& thread, const Control& control) {
  const git::OwnWorktree own = engine::ownWorktree(thread.id, *control.worktree);
  return WorktreeView{.threadId = thread.id,
                      .projectId = thread.projectId,
                      .title = thread.title,
                      .path = own.path,
                      .branch = engine::branchAt(own.path).value_or(own.branch),
                      .baseCommit = own.baseCommit,
                      .state = stateOf(control),
                      .threadState = thread.deletedAt    ? "deleted"
                                     : thread.archivedAt ? "archived"
                                     : thread.settledAt  ? "settled"
                                                         : "active",
                      .bytes = git::diskUse(own.path) + git::diskUse(own.sideFolder),
                      .updatedAt = thread.updatedAt};
}

Reply<WorktreeList> worktreeList(Call& call, const WorktreeList::Args& args) {
  T3_CO_LET(projectId, call.projectToRead());
  T3_CO_LET(page, co_await call.engine.read([&](store::Reader& reader) {
    return store::worktreeOwners(reader, projectId, args.cursor.value_or(0), args.limit);
  }));
  std::vector<WorktreeView> views;
  for (const ThreadRecord& owner : page.owners) {
    const WorktreePlan& plan = *owner.control.worktree;
    if (!plan.retired || isFolder(engine::ownWorktree(owner.thread.id, plan).sideFolder)) {
      T3_CO_LET(view, co_await call.engine.loop().runGit(engine::GitPool::Lookups, plan.repository, [&] {
        return describeWorktree(owner.thread, owner.control);
      }));
      views.push_back(std::move(view));
    }
  }
  co_return WorktreeList::Result{std::move(views), page.nextCursor};
}

Reply<WorktreeRemove> worktreeRemove(Call& call, const WorktreeRemove::Args& args) {
  const auto id = call.threadId();
  T3_CO_TRY(id || id.error().code == ErrorCode::ThreadNotFound ? Result<>() : std::unexpected(id.error()));
  T3_CO_LET(owner, store::worktreeOwner(call.engine.lookup(), id ? id->value : args.threadId.value_or("")));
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
  T3_CO_LET(removed,
            co_await engine::removeWorktree(call.engine, *owner, {.discardIgnored = args.discardIgnored}));
  co_return WorktreeRemove::Result{.threadId = owner->thread.id,
                                   .path = owner->control.worktree->path,
                                   .branch = removed.branch,
                                   .savedRef = removed.savedRef,
                                   .savedBranch = removed.savedBranch,
                                   .setAside = mapped(removed.files.setAside, cleanUtf8),
                                   .discarded = mapped(removed.files.discarded, cleanUtf8),
                                   .freedBytes = removed.freedBytes};
}

Reply<WorktreePrune> prune(Call& call, const WorktreePrune::Args& args) {
  const bool dry = args.dryRun;
  T3_CO_LET(pruning,
            co_await engine::prune(call.engine, dry ? engine::PruneMode::DryRun : engine::PruneMode::Asked));
  std::uint64_t freed = 0;
  for (const PrunedWorktree& entry : pruning.removed) {
    freed += entry.bytes;
  }
  co_return WorktreePrune::Result{dry, pruning.removed, pruning.kept, freed};
}

Reply<WorktreeStatus> worktreeStatus(Call& call) {
  T3_CO_LET(record, call.thread());
  T3_CO_LET(project, projectByPrefix(call.engine, record.thread.projectId.value));
  T3_CO_LET(branch, co_await currentBranch(call.engine, record.thread));
  co_return WorktreeStatus::Result{
      record.thread.worktreePath.has_value(), record.thread.worktreePath, branch, project.workspaceRoot,
      call.engine.settings()->defaultsFor(project.id).newWorktreesStartFromOrigin};
}

} // namespace

Handlers worktreeHandlers() {
  return {serve<WorktreeList, worktreeList>(),       serve<WorktreeRemove, worktreeRemove>(),
          serve<WorktreeRestore, restoreWorktree>(), serve<WorktreePrune, prune>(),
          serve<WorktreeStatus, worktreeStatus>(),   serve<WorktreeHandoff, moveToWorktree>()};
}

} // namespace t3::ops
