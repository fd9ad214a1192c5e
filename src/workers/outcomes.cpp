#include "makers.hpp"

#include "t3/engine/records.hpp"
#include "t3/workflows/locks.hpp"
#include "t3/workflows/run_chain.hpp"

#include <set>

namespace t3::workers {
namespace {

/// Empty while the work goes on.
Result<std::optional<Run>> lastRunOf(store::Reader& reader, const Firing& firing) {
  const auto record = reader.thread(firing.threadId.value());
  if (!record && record.error().code == ErrorCode::ThreadNotFound) {
    return Run{.status = RunStatus::Cancelled,
               .failure = Failure{FailureCode::Stopped, "The thread was deleted."}};
  }
  T3_TRY(record);
  T3_LET(first, reader.run(record->thread.id, firing.runId.value()));
  T3_LET(chain, follow(reader, *record, std::move(first), Through::UsageLimits));
  return chain.isOver() ? std::optional(std::move(chain.runs.back())) : std::nullopt;
}

/// Records how the runs that firings have started end. A job is a thread. The one with no name finds those
/// that the last daemon left.
class Outcomes final : public Worker {
public:
  explicit Outcomes(Services& services) : Worker(services, {.name = "recorder of outcomes"}) { plan(""); }

private:
  static constexpr std::int64_t perRun = 50;

  void onCommit(const engine::SharedTransaction& transaction) override {
    if (const auto& changes = transaction->automation) {
      for (const Firing& firing : changes->firings) {
        if (firing.status == FiringStatus::Running) {
          plan(firing.threadId->value);
        }
      }
    }
    for (const Event& event : transaction->events) {
      const auto* ofRun = std::get_if<RunEvent>(&event.change);
      const auto* ofThread = std::get_if<ThreadEvent>(&event.change);
      if (((ofRun != nullptr && isTerminal(ofRun->run.status)) ||
           (ofThread != nullptr && !ofThread->thread.activeRunId)) &&
          followed_.contains(event.threadId)) {
        plan(event.threadId.value);
      }
    }
  }

  Async<Result<>> run(std::string id) override {
    if (id.empty()) {
      T3_CO_LET(threads, store::threadsWithRunningFirings(engine_.lookup()));
      for (const ThreadId& thread : threads) {
        plan(thread.value);
      }
      co_return Result<>();
    }
    T3_CO_LET(firings, store::runningFirings(engine_.lookup(), {id}, perRun));
    if (firings.empty()) {
      followed_.erase({id});
    } else {
      followed_.insert({id});
    }
    for (const Firing& firing : firings) {
      T3_CO_LET(last, lastRunOf(engine_.lookup(), firing));
      if (last) {
        const auto hold = co_await services_.locks->take(firing.scheduledTaskId.value);
        EndFiring input{firing, std::move(*last)};
        T3_CO_TRY(co_await engine::changeSchedule(engine_, firing.scheduledTaskId, std::move(input)));
        plan(id);
      }
    }
    co_return Result<>();
  }

  std::set<ThreadId> followed_;
};

} // namespace

std::unique_ptr<Worker> makeOutcomes(Services& services) {
  return std::make_unique<Outcomes>(services);
}

} // namespace t3::workers
