#include "makers.hpp"

namespace t3::workers {
namespace {

/// Lets the threads that wait for a usage limit go on when it lifts, a moment apart. A job is a thread. The
/// one with no name applies the settings to the threads that are limited already.
class Resumer final : public Worker {
public:
  explicit Resumer(Services& services) : Worker(services, {.name = "resumer", .atOnce = 1}) {}

private:
  static constexpr Duration stagger = 2s;
  static constexpr std::int64_t maxOffered = 1000;

  void onSettings() override {
    if (const auto settings = engine_.settings();
        settings->autoResumeLimitedThreads || settings->snoozeLimitedThreads) {
      plan("");
    }
  }

  void onCommit(const engine::SharedTransaction& transaction) override {
    for (const Event& event : transaction->events) {
      if (const auto* change = std::get_if<ThreadEvent>(&event.change)) {
        wake(resumeTime(change->thread).value_or(Time::max()));
      }
    }
  }

  Result<std::vector<store::Due>> due(std::int64_t limit) override {
    T3_LET(threads, store::dueResumes(engine_.lookup(), limit));
    for (store::Due& thread : threads) {
      thread.at = std::max(thread.at, std::min(lastResume_, currentTime()) + stagger);
    }
    return std::move(threads);
  }

  Async<Result<>> run(std::string id) override {
    if (!id.empty()) {
      lastResume_ = currentTime();
      co_return co_await engine_.give({id}, ResumeAfterLimit{});
    }
    T3_CO_LET(limited, engine_.lookup().threadsNeeding(Attention::Limited, currentTime(), maxOffered));
    for (const store::ThreadRecord& record : limited) {
      if (record.control.limited && !record.thread.limitRecovery) {
        T3_CO_TRY(co_await engine_.give(record.thread.id, ChooseLimitRecovery{}));
      }
    }
    co_return Result<>();
  }

  Time lastResume_;
};

} // namespace

std::unique_ptr<Worker> makeResumer(Services& services) {
  return std::make_unique<Resumer>(services);
}

} // namespace t3::workers
