#pragma once

#include "threads.hpp"

namespace t3::engine {

/// Settles threads that have been idle for long enough, with one timer for the first that is due.
class Settler final : private Observer {
public:
  Settler(Shared& shared, Threads& threads)
      : Observer(shared.feed, std::nullopt), shared_(shared), threads_(threads), timer_(shared.loop) {}

  void wake();

private:
  void onCommit(const SharedBatch& batch) override;
  void settleDue();

  Shared& shared_;
  Threads& threads_;
  Timer timer_;
  /// Since when the thread that the timer waits for has been idle.
  Time watchedSince_ = Time::max();
};

} // namespace t3::engine
