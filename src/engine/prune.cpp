// Which worktrees are no longer needed.

#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/scripts.hpp"
#include "t3/store/restore.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

using namespace core;
using config::StorageCleanup;

/// A thread that someone has only just worked in is left alone, whatever its branch looks like.
constexpr Duration quietAfter = 1h;
constexpr Duration recheckAfter = 24h;
constexpr Duration sideFilesLife = std::chrono::days(7);

struct Rule {
  Time due;
  /// Empty if git must be asked.
  std::string_view reason;
};

/// In the order in which their reasons are given.
std::vector<Rule> rulesFor(const Thread& thread, const StorageCleanup& rules, bool asked,
                           Time restoredAt = {}) {
  const Time updatedAt = std::max(thread.updatedAt, restoredAt);
  std::vector<Rule> found;
  if (thread.deletedAt && (asked || rules.worktreeOnDelete)) {
    found.push_back({*thread.deletedAt, "deleted"});
  }
  if (thread.pinnedAt && !thread.deletedAt) {
    return found;
  }
  if (asked && thread.archivedAt) {
    found.push_back({*thread.archivedAt, "archived"});
  }
  if (thread.settledAt && (asked || rules.worktreeSettledAfter)) {
    found.push_back(
        {asked ? *thread.settledAt : std::max(*thread.settledAt, restoredAt) + *rules.worktreeSettledAfter,
         "settled"});
  }
  if (rules.worktreeAfter) {
    found.push_back({updatedAt + *rules.worktreeAfter, "idle"});
  }
  if (rules.worktreeOnMerge || rules.worktreeUnchanged) {
    const bool putAway = thread.deletedAt || thread.archivedAt || thread.settledAt;
    found.push_back({updatedAt + (putAway ? 0ms : quietAfter), ""});
  }
  return found;
}

/// Blocks. They count as merged if each one with commits is.
Result<git::WorktreeState> stateOfAll(const store::ThreadRecord& owner,
                                      std::vector<store::ThreadRecord> all) {
  all.push_back(owner);
  git::WorktreeState whole{.merged = true};
  for (const auto& [thread, control] : all) {
    T3_LET(state, git::inspectWorktree(ownWorktree(thread.id, *control.worktree)));
    whole = {whole.uncommitted || state.uncommitted, whole.hasCommits || state.hasCommits,
             whole.merged && (state.merged || !state.hasCommits)};
  }
  whole.merged = whole.merged && whole.hasCommits;
  return whole;
}

class Pruner {
public:
  Pruner(Engine& engine, PruneMode mode)
      : engine_(engine), mode_(mode), rules_(engine.settings()->storageCleanup) {}

  Async<Result<Pruning>> run() {
    T3_CO_LET(restoredAt, co_await restoreTime(engine_));
    restoredAt_ = restoredAt;
    for (std::optional<std::int64_t> cursor = 0; cursor;) {
      T3_CO_LET(page, co_await engine_.read([&](store::Reader& reader) {
        return store::worktreeOwners(reader, std::nullopt, *cursor, 100);
      }));
      const auto needsDaemon = [&](const store::ThreadRecord& owner) {
        return owner.control.needsTeardown() && !rulesFor(owner.thread, rules_, true).empty();
      };
      if (mode_ == PruneMode::Asked && !engine_.isOnline() && std::ranges::any_of(page.owners, needsDaemon)) {
        co_return scriptsNeedDaemon();
      }
      for (const store::ThreadRecord& owner : page.owners) {
        co_await (owner.control.worktree->retired ? forget(owner) : consider(owner));
      }
      cursor = page.nextCursor;
    }
    co_return std::move(result_);
  }

private:
  bool isDue(Time due) {
    const bool later = due > currentTime();
    if (later) {
      result_.nextDue = std::min(due, result_.nextDue.value_or(due));
    }
    return !later;
  }

  Async<std::string_view> reasonFor(const store::ThreadRecord& owner) {
    for (const Rule& rule : rulesFor(owner.thread, rules_, mode_ != PruneMode::Settings, restoredAt_)) {
      if (!isDue(rule.due)) {
        continue;
      }
      if (!rule.reason.empty()) {
        co_return rule.reason;
      }
      const auto companions = companionRecords(engine_.lookup(), owner.thread);
      const auto state = co_await engine_.loop().runGit(GitPool::Files, owner.control.worktree->repository,
                                                        [&]() -> Result<git::WorktreeState> {
                                                          T3_TRY(companions);
                                                          return stateOfAll(owner, *companions);
                                                        });
      if (state && rules_.worktreeOnMerge && state->merged) {
        co_return "merged";
      }
      if (state && rules_.worktreeUnchanged && !state->hasCommits && !state->uncommitted) {
        co_return "unchanged";
      }
      isDue(currentTime() + recheckAfter);
    }
    co_return "";
  }

  Async<bool> consider(const store::ThreadRecord& owner) {
    const WorktreePlan& plan = *owner.control.worktree;
    // A companion goes with the worktree that it is beside.
    if (plan.removedAt ? !isFolder(ownWorktree(owner.thread.id, plan).sideFolder)
                       : owner.thread.companionOf.has_value()) {
      co_return false;
    }
    core::PrunedWorktree entry{owner.thread.id, owner.thread.title, plan.path,
                               std::string(co_await reasonFor(owner))};
    if (entry.reason.empty()) {
      co_return false;
    }
    if (plan.removedAt) {
      co_return co_await trim(owner, std::move(entry.reason));
    }
    const auto removed = co_await removeWorktree(engine_, owner,
                                                 {.discardCaches = true,
                                                  .keepUncommitted = rules_.keepUncommitted,
                                                  .dryRun = mode_ == PruneMode::DryRun});
    if (removed) {
      entry.bytes = removed->freedBytes;
      result_.removed.push_back(std::move(entry));
    } else {
      entry.reason = removed.error().message;
      result_.kept.push_back(std::move(entry));
      isDue(currentTime() + recheckAfter);
    }
    co_return removed.has_value();
  }

  /// A removal by hand sets node_modules and its like aside if there is room.
  Async<bool> trim(const store::ThreadRecord& owner, std::string reason) {
    const auto bytes = co_await discardSavedCaches(engine_, owner, mode_ == PruneMode::DryRun);
    if (bytes.value_or(0) > 0) {
      result_.removed.push_back({owner.thread.id, owner.thread.title,
                                 ownWorktree(owner.thread.id, *owner.control.worktree).sideFolder.string(),
                                 std::move(reason), *bytes});
    }
    co_return bytes.has_value();
  }

  /// Frees the files that were set aside for a deleted or landed thread, once nobody has missed them for a
  /// while.
  Async<bool> forget(const store::ThreadRecord& owner) {
    const Path folder = ownWorktree(owner.thread.id, *owner.control.worktree).sideFolder;
    const bool present = isFolder(folder);
    const std::string reason = owner.thread.deletedAt ? "deleted" : "landed";
    if (!present && !owner.thread.deletedAt) {
      co_return false;
    }
    if (present && !isDue(std::max(owner.control.worktree->removedAt.value(), restoredAt_) + sideFilesLife)) {
      co_return co_await trim(owner, reason);
    }
    const auto bytes = co_await engine_.loop().runGit(GitPool::Files, owner.control.worktree->repository,
                                                      [&]() -> Result<std::uint64_t> {
                                                        const std::uint64_t size = git::diskUse(folder);
                                                        if (mode_ != PruneMode::DryRun) {
                                                          fs::remove_all(folder);
                                                          removeEmptyParents(owner.thread);
                                                        }
                                                        return size;
                                                      });
    if (present && bytes) {
      result_.removed.push_back({owner.thread.id, owner.thread.title, folder.string(), reason, *bytes});
    }
    if (!bytes || mode_ == PruneMode::DryRun) {
      co_return false;
    }
    co_return (co_await engine_.give(owner.thread.id, ForgetWorktree{})).has_value();
  }

  Engine& engine_;
  PruneMode mode_;
  StorageCleanup rules_;
  Time restoredAt_;
  Pruning result_;
};

} // namespace

Async<Result<Pruning>> prune(Engine& engine, PruneMode mode) {
  Pruner pruner(engine, mode);
  co_return co_await pruner.run();
}

std::optional<Time> pruneTime(const Thread& thread, const StorageCleanup& rules) {
  const std::vector<Rule> found = rulesFor(thread, rules, false);
  return found.empty() ? std::nullopt : std::optional(std::ranges::min(found, {}, &Rule::due).due);
}

Async<Result<Time>> restoreTime(Engine& engine) {
  return engine.loop().offload(Pool::Chores, {}, [&engine]() -> Result<Time> {
    return store::lastRestore(engine.layout().database());
  });
}

} // namespace t3::engine
