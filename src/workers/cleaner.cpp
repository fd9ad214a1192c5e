#include "makers.hpp"

#include "t3/base/log.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/store/upkeep.hpp"

namespace t3::workers {
namespace {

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

/// Applies `storageCleanup`. Its jobs are "logs", "archive" and "worktrees", and each plans its next run.
class Cleaner final : public Worker {
public:
  explicit Cleaner(Services& services)
      : Worker(services, {.name = "cleaner", .atOnce = 1, .firstPause = 5s, .longestPause = 1h}) {}

private:
  void onSettings() override {
    rules_ = engine_.settings()->storageCleanup;
    for (const char* job : {"logs", "archive", "worktrees"}) {
      planSoon(job, currentTime());
    }
  }

  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const Event& event : transaction->events) {
      const auto* change = std::get_if<ThreadEvent>(&event.change);
      // A sweep's own attempts change a thread's summary alone, and must not bring another.
      if (change != nullptr && change->thread.worktreePath &&
          !(change->change == ThreadChange::Summary && change->thread.updatedAt != event.occurredAt &&
            isRunning("worktrees"))) {
        planSoon("worktrees", engine::pruneTime(change->thread, rules_));
      }
    }
  }

  /// Changes that come together share one sweep.
  void planSoon(const std::string& job, std::optional<Time> at) {
    if (at) {
      plan(job, std::max<Time>(*at, currentTime() + 100ms));
    }
  }

  Async<Result<>> run(std::string job) override {
    const config::StorageCleanup rules = rules_;
    if (job == "logs" && rules.logsAfter) {
      plan(job, currentTime() + 24h);
      co_return co_await engine_.loop().offload(
          engine::Pool::Chores, {}, [&] { return removeOldLogs(engine_.layout().logs(), *rules.logsAfter); });
    }
    if (job == "archive" && rules.archivedThreadsAfter) {
      T3_CO_LET(hasMore, co_await deleteArchived(currentTime() - *rules.archivedThreadsAfter));
      planSoon(job, currentTime() + (hasMore ? 0h : 24h));
    }
    if (job == "worktrees" && (rules.worktreeAfter || rules.worktreeSettledAfter || rules.worktreeOnMerge ||
                               rules.worktreeOnDelete || rules.worktreeUnchanged)) {
      T3_CO_LET(pruning, co_await engine::prune(engine_, engine::PruneMode::Settings));
      for (const PrunedWorktree& entry : pruning.removed) {
        log::info("Cleanup removed {} ({}).", entry.path, entry.reason);
      }
      planSoon(job, pruning.nextDue);
    }
    co_return Result<>();
  }

  /// True if there may be more.
  Async<Result<bool>> deleteArchived(Time before) {
    constexpr std::int64_t perSweep = 100;
    T3_CO_LET(restoredAt, co_await engine::restoreTime(engine_));
    if (restoredAt >= before) {
      co_return false;
    }
    T3_CO_LET(ids, co_await engine_.read([&](store::Reader& reader) {
      return store::archivedBefore(reader, before, perSweep);
    }));
    std::int64_t deleted = 0;
    Result<> outcome;
    for (const ThreadId& id : ids) {
      engine::Command command{.threadId = id, .guard = [before](const ThreadState& state) {
                                return state.thread.archivedAt.value_or(before) < before
                                           ? Result<>()
                                           : invalid("It is in use again.");
                              }};
      command.inputs.emplace_back(Organize{Arrangement::Delete});
      const auto accepted = co_await engine_.dispatch(std::move(command));
      deleted += accepted ? 1 : 0;
      keepFault(outcome, accepted);
    }
    if (deleted > 0) {
      log::info("Cleanup deleted {} archived threads.", deleted);
    }
    T3_CO_TRY(outcome);
    co_return deleted == perSweep;
  }

  config::StorageCleanup rules_;
};

} // namespace

std::unique_ptr<Worker> makeCleaner(Services& services) {
  return std::make_unique<Cleaner>(services);
}

} // namespace t3::workers
