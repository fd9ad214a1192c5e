// Which worktrees are no longer needed.

#include "cleanup.hpp"

#include "t3/base/log.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/store/restore.hpp"
#include "t3/store/upkeep.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

using namespace core;
using namespace std::chrono_literals;
using config::StorageCleanup;
namespace fs = std::filesystem;

/// A thread that someone has only just worked in is left alone, whatever its branch looks like.
constexpr Duration quietAfter = 1h;
constexpr Duration recheckAfter = 24h;
constexpr Duration sideFilesLife = std::chrono::days(7);

struct Rule {
  Time due;
  /// Empty if git must be asked.
  std::string_view reason;
};

/// Ages count from this at the earliest, so that what a backup brings back does not go at once.
Async<Time> restoreTime(Engine& engine) {
  const auto time = co_await engine.loop().offload(
      Pool::Chores, {}, [&]() -> Result<Time> { return store::lastRestore(engine.layout().database()); });
  co_return time.value_or(currentTime());
}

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

class Pruner {
public:
  Pruner(Engine& engine, PruneMode mode)
      : engine_(engine), mode_(mode), rules_(engine.settings()->storageCleanup) {}

  Async<Result<Pruning>> run() {
    restoredAt_ = co_await restoreTime(engine_);
    for (std::optional<std::int64_t> cursor = 0; cursor;) {
      T3_CO_LET(page, co_await engine_.read([&](store::Reader& reader) {
        return store::worktreeOwners(reader, std::nullopt, *cursor, 100);
      }));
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
      const auto state = co_await engine_.loop().offload(Pool::Git, {}, [&] {
        return git::inspectWorktree(ownWorktree(owner.thread.id, *owner.control.worktree));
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
    if (plan.removedAt && !isFolder(ownWorktree(owner.thread.id, plan).sideFolder)) {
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

  /// Frees the files that were set aside for a deleted thread, once nobody has missed them for a while.
  Async<bool> forget(const store::ThreadRecord& owner) {
    const Path folder = ownWorktree(owner.thread.id, *owner.control.worktree).sideFolder;
    const bool present = isFolder(folder);
    if (present && !isDue(std::max(owner.control.worktree->removedAt.value(), restoredAt_) + sideFilesLife)) {
      co_return co_await trim(owner, "deleted");
    }
    const auto bytes = co_await engine_.loop().offload(Pool::Chores, {}, [&]() -> Result<std::uint64_t> {
      const std::uint64_t size = git::diskUse(folder);
      if (mode_ != PruneMode::DryRun) {
        fs::remove_all(folder);
      }
      return size;
    });
    if (present && bytes) {
      result_.removed.push_back({owner.thread.id, owner.thread.title, folder.string(), "deleted", *bytes});
    }
    if (!bytes || mode_ == PruneMode::DryRun) {
      co_return false;
    }
    Command command{.threadId = owner.thread.id, .inputs = {ForgetWorktree{}}, .reachesDeleted = true};
    co_return (co_await engine_.dispatch(std::move(command))).has_value();
  }

  Engine& engine_;
  PruneMode mode_;
  StorageCleanup rules_;
  Time restoredAt_;
  Pruning result_;
};

Result<> removeOldLogs(const Path& folder, Duration age) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    // The daemon has this one open.
    if (entry.path().filename() != "server.log" && entry.is_regular_file(ignored) &&
        entry.last_write_time(ignored) + age < fs::file_time_type::clock::now()) {
      fs::remove(entry.path(), ignored);
    }
  }
  return {};
}

/// True if there may be more.
Async<bool> deleteArchived(Engine& engine, Time before) {
  constexpr std::int64_t perSweep = 100;
  if (co_await restoreTime(engine) >= before) {
    co_return false;
  }
  const auto ids = co_await engine.read(
      [&](store::Reader& reader) { return store::archivedBefore(reader, before, perSweep); });
  std::int64_t deleted = 0;
  for (const ThreadId& id : ids.value_or(std::vector<ThreadId>{})) {
    Command command{.threadId = id, .guard = [before](const ThreadState& state) {
                      return state.thread.archivedAt.value_or(before) < before
                                 ? Result<>()
                                 : invalid("It is in use again.");
                    }};
    command.inputs.emplace_back(Organize{Arrangement::Delete});
    deleted += co_await engine.dispatch(std::move(command)) ? 1 : 0;
  }
  if (deleted > 0) {
    log::info("Cleanup deleted {} archived threads.", deleted);
  }
  co_return deleted == perSweep;
}

bool coversWorktrees(const StorageCleanup& rules) {
  return rules.worktreeAfter || rules.worktreeSettledAfter || rules.worktreeOnMerge ||
         rules.worktreeOnDelete || rules.worktreeUnchanged;
}

} // namespace

Async<Result<Pruning>> prune(Engine& engine, PruneMode mode) {
  Pruner pruner(engine, mode);
  co_return co_await pruner.run();
}

void Cleaner::wake() {
  rules_ = engine_.settings()->storageCleanup;
  if (coversWorktrees(rules_) || rules_.logsAfter || rules_.archivedThreadsAfter) {
    sweepAt(currentTime());
  }
}

void Cleaner::onCommit(const SharedBatch& batch) {
  for (const Event& event : batch->events) {
    const auto* change = std::get_if<ThreadEvent>(&event.change);
    // A sweep's own attempts change a thread's summary alone, and must not bring another.
    if (change == nullptr || !change->thread.worktreePath ||
        (sweeping_ && change->change == ThreadChange::Summary &&
         change->thread.updatedAt != event.occurredAt)) {
      continue;
    }
    for (const Rule& rule : rulesFor(change->thread, rules_, false)) {
      sweepAt(rule.due);
    }
  }
}

void Cleaner::sweepAt(Time due) {
  due_ = std::min(due_, due);
  if (!sweeping_ && due_ == due && due != Time::max()) {
    timer_.setAt(std::max<Time>(due, currentTime() + 100ms), [this] { spawn(sweep(), [](bool) {}); });
  }
}

Async<bool> Cleaner::sweep() {
  sweeping_ = true;
  due_ = Time::max();
  if (const auto age = rules_.logsAfter) {
    std::ignore = co_await engine_.loop().offload(
        Pool::Chores, {}, [&] { return removeOldLogs(engine_.layout().logs(), *age); });
    sweepAt(currentTime() + recheckAfter);
  }
  if (const auto age = rules_.archivedThreadsAfter) {
    sweepAt(currentTime() +
            (co_await deleteArchived(engine_, currentTime() - *age) ? Duration() : recheckAfter));
  }
  if (coversWorktrees(rules_)) {
    const auto pruning = co_await prune(engine_, PruneMode::Settings);
    for (const core::PrunedWorktree& entry :
         pruning ? pruning->removed : std::vector<core::PrunedWorktree>{}) {
      log::info("Cleanup removed {} ({}).", entry.path, entry.reason);
    }
    sweepAt(pruning ? pruning->nextDue.value_or(Time::max()) : currentTime() + recheckAfter);
  }
  sweeping_ = false;
  sweepAt(due_);
  co_return true;
}

} // namespace t3::engine
