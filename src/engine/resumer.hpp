#pragma once

#include "threads.hpp"

namespace t3::engine {

/// Lets the threads that wait for a usage limit go on when it lifts, a moment apart.
class Resumer final : private Observer {
public:
  Resumer(Shared& shared, Threads& threads)
      : Observer(shared.feed, std::nullopt), shared_(shared), threads_(threads) {}

  /// Also applies the settings to the threads that are limited already.
  void wake();

private:
  void onCommit(const SharedBatch& batch) override;
  void resumeNext();

  Shared& shared_;
  Threads& threads_;
  /// What the timer waits for. No thread can get ahead of the pause between two.
  Time awaited_ = Time::max();
  std::set<core::ThreadId> unloadable_;
  Timer timer_{shared_.loop};
};

/// The first of `limitFallbacks` that has allowance, and can run this thread.
std::optional<core::ModelSelection> chooseFallback(Shared& shared, const core::Thread& thread,
                                                   const std::vector<std::string>& exhausted);

} // namespace t3::engine
