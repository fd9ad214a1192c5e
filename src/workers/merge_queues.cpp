#include "makers.hpp"

#include "t3/store/landings.hpp"
#include "t3/workflows/landing.hpp"

namespace t3::workers {
namespace {

/// A job is a queue, and one run of it is one trial. The job with no name removes old candidates.
class MergeQueues final : public Worker {
public:
  explicit MergeQueues(Services& services) : Worker(services, {.name = "merge queue", .firstPause = 500ms}) {}

private:
  void onSettings() override { plan(""); }

  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const Event& event : transaction->events) {
      const auto* change = std::get_if<ThreadEvent>(&event.change);
      if (change == nullptr || !change->thread.landing) {
        continue;
      }
      if (isInQueue(change->thread.landing->stage)) {
        wake();
      } else {
        abandonCheckOf(change->thread.id);
      }
    }
  }

  void abandonCheckOf(const ThreadId& id) {
    for (auto& [queue, work] : work_) {
      if (work.members.contains(id)) {
        work.members.clear();
        if (work.job) {
          work.job->stop();
        }
      }
    }
  }

  Result<std::vector<store::Due>> due(std::int64_t limit) override {
    return store::landingQueues(engine_.lookup(), limit);
  }

  Async<Result<>> run(std::string queue) override {
    if (queue.empty()) {
      T3_CO_LET(next, co_await sweepCandidates(engine_));
      if (next) {
        plan("", *next);
      }
      co_return Result<>();
    }
    T3_CO_TRY(co_await runTrial(services_, queue, work_[queue]));
    work_.erase(queue);
    plan("", currentTime() + 24h);
    co_return Result<>();
  }

  std::map<std::string, QueueWork> work_;
};

} // namespace

std::unique_ptr<Worker> makeMergeQueues(Services& services) {
  return std::make_unique<MergeQueues>(services);
}

} // namespace t3::workers
