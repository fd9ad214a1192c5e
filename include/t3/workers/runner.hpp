#pragma once

#include "t3/contract/server.hpp"
#include "t3/store/automation.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workers {

using namespace workflows;

/// The one runner. A worker says which of its jobs are due and how to do one. This keeps the time, runs no
/// job twice at once, and repeats one that fails, with growing pauses, until it succeeds or is no longer due.
class Worker : private engine::Observer {
public:
  struct Traits {
    std::string_view name;
    std::int64_t atOnce = 64;
    Duration firstPause{200};
    Duration longestPause = std::chrono::minutes(1);
  };

  Worker(Services& services, Traits traits);
  ~Worker() override;

  void start();
  /// That of the job which has failed most often in a row.
  [[nodiscard]] std::optional<FailingWorker> failure() const;

protected:
  /// The first jobs that the store has, soonest first. It is asked after each job and each `wake`.
  virtual Result<std::vector<store::Due>> due(std::int64_t /*limit*/) { return {}; }
  virtual Async<Result<>> run(std::string id) = 0;
  void onCommit(const engine::SharedTransaction& /*transaction*/) override {}
  /// At the start, and when the settings have changed. `wake` follows.
  virtual void onSettings() {}

  /// The store may have a new job that is due at this time.
  void wake(Time at = Time::min());
  /// Runs a job that `due` does not name: at the earliest of its planned times, and after a run under way.
  void plan(const std::string& id, Time at = Time::min());
  /// From inside a job that succeeds: it does not run again before this time.
  void putOff(const std::string& id, Time until);
  /// Drops a job's plan, pause and failures. A run that is under way goes on, but no longer counts.
  void forget(const std::string& id);
  [[nodiscard]] bool isRunning(const std::string& id) const;

  Services& services_;
  engine::Engine& engine_;

private:
  struct Job {
    engine::Timer pause;
    Time plannedAt = Time::max();
    /// The number of the run that is under way, or 0.
    std::uint64_t attempt = 0;
    std::int64_t failures = 0;
    std::string problem{};
  };

  void onProviders() final;
  Job& jobNamed(const std::string& id);
  void startDue();
  void begin(const std::string& id);
  void noteFailure(const std::string& id, Job& job, const Error& error);

  Traits traits_;
  std::shared_ptr<const config::Settings> settings_;
  /// Only those that are planned, running, paused or failing.
  std::map<std::string, Job> jobs_;
  /// Asking `due`, which can fail too.
  Job reading_;
  engine::Timer timer_;
  /// What the timer waits for. At its lowest, as before the start, `wake` has nothing to do.
  Time awaited_ = Time::min();
  std::uint64_t lastAttempt_ = 0;
};

/// For a job that goes through several threads, and lets none hold up the rest. A refusal is no fault.
template <class T>
void keepFault(Result<>& outcome, const Result<T>& step) {
  if (!step && step.error().code == ErrorCode::Internal) {
    outcome = std::unexpected(step.error());
  }
}

} // namespace t3::workers
