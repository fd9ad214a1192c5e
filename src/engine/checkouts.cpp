#include "t3/engine/checkouts.hpp"

#include "t3/engine/companions.hpp"
#include "t3/engine/intents.hpp"
#include "t3/engine/moves.hpp"
#include "t3/engine/scripts.hpp"
#include "t3/engine/terminals.hpp"
#include "t3/store/workspaces.hpp"

namespace t3::engine {
namespace {

using namespace core;

/// Gives its size.
Result<std::uint64_t> examine(const git::OwnWorktree& worktree, const RemovalOptions& options) {
  if (options.keepUncommitted && isFolder(worktree.path)) {
    T3_LET(state, git::inspectWorktree(worktree));
    if (state.uncommitted) {
      return invalid("It has uncommitted changes. `t3 worktree remove` saves them and removes it.");
    }
  }
  return git::diskUse(worktree.path);
}

/// Each script has its time, and its keeper then needs a few seconds.
Async<Result<>> tearDown(Engine& engine, const store::ThreadRecord& owner) {
  T3_CO_TRY(co_await engine.give(owner.thread.id, TearDown{}));
  const auto isOver = [](const ThreadState& state) { return !state.control.runsScripts(); };
  const Duration timeout = (teardownTimeout + 10s) * (std::ssize(owner.control.worktree->teardown) + 1);
  T3_CO_LET(over, co_await awaitThread(engine, owner.thread.id, isOver, timeout));
  co_return over ? Result<>()
                 : fail(ErrorCode::Unavailable, "The worktree's scripts have not ended yet. Try again.");
}

Result<> takeAway(const git::OwnWorktree& worktree, bool forGood, Removed& removed) {
  T3_TRY(git::removeWorktree(worktree, removed.files));
  removed.freedBytes -= std::min(removed.freedBytes, git::diskUse(worktree.sideFolder));
  if (forGood) {
    T3_LET(branch, git::retireWorktree(worktree));
    removed.savedRef.reset();
    removed.savedBranch = branch;
  }
  return {};
}

/// Gives its size.
Async<Result<std::uint64_t>> checkRemovable(Engine& engine, store::ThreadRecord owner,
                                            RemovalOptions options) {
  const ThreadId& id = owner.thread.id;
  const WorktreePlan& plan = owner.control.worktree.value();
  const Project* project = engine.findProject(owner.thread.projectId);
  if (project != nullptr && !isFolder(project->workspaceRoot) && !isFolder(plan.repository)) {
    co_return projectIsGone(*project);
  }
  T3_CO_LET(other, store::otherThreadIn(engine.lookup(), plan.path, id));
  if (other) {
    co_return invalid("Thread {} shares that worktree. Archive or delete it first.", other->value);
  }
  T3_CO_LET(size,
            co_await engine.loop().runGit(GitPool::Files, plan.repository, [&]() -> Result<std::uint64_t> {
              T3_TRY(checkTerminalsIdle(engine.layout(), plan.path));
              return examine(ownWorktree(id, plan), options);
            }));
  T3_CO_TRY(co_await awaitCheckpoints(engine, id));
  co_return size;
}

/// Ends its agent and its scripts, and gives the thread as it then is.
Async<Result<store::ThreadRecord>> quieten(Engine& engine, const store::ThreadRecord& owner) {
  if (!engine.isOnline() && owner.control.needsTeardown()) {
    co_return scriptsNeedDaemon();
  }
  T3_CO_LET(current, co_await stopIdleAgent(engine, owner.thread.id));
  if (!current.control.worktree || current.control.worktree->removedAt) {
    co_return invalid("The worktree is removed already. `t3 worktree restore` brings it back.");
  }
  if (current.control.needsTeardown()) {
    T3_CO_TRY(co_await tearDown(engine, current));
  }
  const WorktreePlan& plan = *current.control.worktree;
  T3_CO_TRY(co_await engine.loop().runGit(GitPool::Files, plan.repository,
                                          [&] { return endIdleTerminals(engine.layout(), plan.path); }));
  co_return current;
}

Async<Result<Removed>> saveAndRemove(Engine& engine, const store::ThreadRecord& owner,
                                     const RemovalOptions& options, std::uint64_t size) {
  const ThreadId& id = owner.thread.id;
  const WorktreePlan& plan = owner.control.worktree.value();
  git::OwnWorktree worktree = ownWorktree(id, plan);
  const Project* project = engine.findProject(owner.thread.projectId);
  const git::Replaceable replaceable{
      options.discardCaches, project != nullptr ? std::optional<Path>(project->workspaceRoot) : std::nullopt};
  Removed removed{.savedRef = worktree.savedRef, .freedBytes = size};
  T3_CO_LET(sharers, usersOf(engine.lookup(), owner.thread));
  const bool forGood = owner.thread.deletedAt && sharers.empty();

  const IntentWork work = [&](const Intent&, const Path&) -> Result<Command> {
    const bool present = pathExists(worktree.path);
    if (present) {
      worktree.madeBranch = plan.madeBranch.value_or(plan.branch);
      worktree.branch = branchAt(worktree.path).value_or(plan.branch);
      T3_LET(files, git::saveWorktree(worktree, options.discardIgnored, replaceable));
      removed.files = std::move(files);
    } else if (plan.stage != WorktreeStage::Removed) {
      removed.savedRef.reset();
    }
    removed.branch = worktree.branch;
    T3_TRY(takeAway(worktree, forGood, removed));
    removeEmptyParents(owner.thread);
    Command command;
    command.inputs.emplace_back(WorktreeSaved{!present || !removed.files.discarded.empty(), worktree.branch});
    command.inputs.emplace_back(WorktreeRemoved{forGood});
    return command;
  };
  const Intent intent{.kind = IntentKind::Removal, .checkout = plan.path, .repository = plan.repository};
  T3_CO_TRY(co_await carryOutIntent(engine, id, intent, work));
  co_return removed;
}

} // namespace

git::OwnWorktree ownWorktree(const ThreadId& threadId, const WorktreePlan& plan) {
  const Path path = plan.path;
  return {.repository = plan.repository,
          .path = path,
          .branch = plan.branch,
          .baseCommit = plan.baseCommit.value(),
          .savedRef = refFolderOf(threadId) + "worktree",
          // Beside the worktree, so that moving files there copies nothing.
          .sideFolder = path.parent_path() / (".saved-" + path.filename().string()),
          .madeBranch = plan.madeBranch,
          .keepsBranch = plan.opensBranch};
}

std::optional<std::string> branchAt(const Path& top) {
  const auto checkout = git::locate(top).value_or(std::nullopt);
  std::error_code ignored;
  return checkout && fs::equivalent(checkout->top, top, ignored) ? checkout->branch : std::nullopt;
}

Async<Result<std::optional<store::ThreadRecord>>>
awaitThread(Engine& engine, ThreadId id, std::function<bool(const ThreadState&)> holds, Duration timeout) {
  CommitWaiter commits(engine.feed(), engine.loop(), id, CommitWaiter::Text::Ignored, timeout);
  for (bool inTime = true; inTime; inTime = co_await commits.next()) {
    T3_CO_LET(stored, engine.lookup().loadThread(id));
    if (!stored) {
      co_return store::threadNotFound(id.value);
    }
    if (holds(stored->state)) {
      co_return store::ThreadRecord{std::move(stored->state.thread), std::move(stored->state.control)};
    }
  }
  co_return std::nullopt;
}

Async<Result<std::optional<store::ThreadRecord>>> awaitCheckpoints(Engine& engine, ThreadId id) {
  const auto isQuiet = [](const ThreadState& state) {
    const auto& intent = state.control.intent;
    return state.control.checkpointOrders.empty() && !(intent && intent->orphaned);
  };
  return awaitThread(engine, std::move(id), isQuiet, 30s);
}

Async<Result<store::ThreadRecord>> stopIdleAgent(Engine& engine, ThreadId id) {
  T3_CO_TRY(co_await engine.give(id, StopIdleAgent{}));
  T3_CO_LET(quiet, co_await awaitThread(
                       engine, id,
                       [](const ThreadState& state) {
                         return !state.control.agent && state.control.checkpointOrders.empty() &&
                                !state.control.droppingRefs;
                       },
                       30s));
  if (!quiet) {
    co_return fail(ErrorCode::Unavailable, "The thread's last checkpoint is still being taken. Try again.");
  }
  co_return std::move(*quiet);
}

Async<Result<Removed>> removeWorktree(Engine& engine, store::ThreadRecord owner, RemovalOptions options) {
  T3_CO_TRY(checkIsNoCompanion(owner.thread));
  T3_CO_LET(all, companionRecords(engine.lookup(), owner.thread));
  const bool discardsAgain = owner.control.worktree.value().removedAt && options.discardIgnored;
  std::erase_if(all, [&](const store::ThreadRecord& each) {
    return !each.thread.worktreePath || (each.control.worktree->removedAt && !discardsAgain);
  });
  // Its own goes last, so that the rest is not forgotten after a kill.
  all.push_back(owner);
  Removed whole{.savedRef = ownWorktree(owner.thread.id, *owner.control.worktree).savedRef,
                .branch = owner.control.worktree->branch};
  std::vector<std::uint64_t> sizes;
  for (const store::ThreadRecord& each : all) {
    auto measuring = discardsAgain ? discardSavedCaches(engine, each, options.dryRun)
                                   : checkRemovable(engine, each, options);
    T3_CO_LET(size, co_await std::move(measuring));
    whole.freedBytes += sizes.emplace_back(size);
  }
  if (discardsAgain) {
    co_return whole;
  }
  const auto hold = engine.holdCheckout(owner.thread.id, owner.control.worktree->path);
  T3_CO_TRY(hold);
  const auto holds = holdCompanions(engine, owner.thread);
  T3_CO_TRY(holds);
  if (options.dryRun) {
    co_return whole;
  }
  for (store::ThreadRecord& each : all | std::views::reverse) {
    T3_CO_LET(current, co_await quieten(engine, each));
    each = std::move(current);
  }
  whole.freedBytes = 0;
  for (std::size_t at = 0; at < all.size(); ++at) {
    T3_CO_LET(removed, co_await saveAndRemove(engine, all[at], options, sizes[at]));
    const Path place = Path(all[at].control.worktree->path).lexically_relative(owner.control.worktree->path);
    const std::string prefix = place == "." ? "" : place.string() + "/";
    addPrefixed(whole.files.setAside, prefix, removed.files.setAside);
    addPrefixed(whole.files.discarded, prefix, removed.files.discarded);
    whole.freedBytes += removed.freedBytes;
    whole.savedRef = removed.savedRef;
    whole.savedBranch = removed.savedBranch ? removed.savedBranch : whole.savedBranch;
    whole.branch = removed.branch;
  }
  co_return whole;
}

Async<Result<std::uint64_t>> discardSavedCaches(Engine& engine, store::ThreadRecord owner, bool dryRun) {
  const ThreadId& id = owner.thread.id;
  const git::OwnWorktree worktree = ownWorktree(id, owner.control.worktree.value());
  T3_CO_LET(caches, co_await engine.loop().runGit(GitPool::Files, worktree.repository,
                                                  [&] { return git::cachesSetAside(worktree); }));
  if (caches.empty()) {
    co_return 0;
  }
  const auto hold = engine.holdCheckout(id, worktree.path.string());
  T3_CO_TRY(hold);
  if (!dryRun) {
    T3_CO_LET(current, co_await stopIdleAgent(engine, id));
    if (!current.control.worktree || !current.control.worktree->removedAt) {
      co_return 0;
    }
    // First, so that a restore runs the setup again whatever is left of them.
    T3_CO_TRY(co_await engine.give(id, WorktreeSaved{.discardsFiles = true}));
  }
  co_return co_await engine.loop().runGit(GitPool::Files, worktree.repository,
                                          [&]() -> Result<std::uint64_t> {
                                            std::uint64_t bytes = 0;
                                            for (const Path& cache : caches) {
                                              bytes += git::diskUse(cache);
                                              if (!dryRun) {
                                                fs::remove_all(cache);
                                              }
                                            }
                                            return bytes;
                                          });
}

} // namespace t3::engine
