#pragma once

#include "shared.hpp"

#include <set>

namespace t3::engine {

/// Adds to a batch the notifications that its events call for, so that both commit together.
/// `awaitedOwnWork` is as of the batch before.
void addNotifications(store::Batch& batch, const core::Thread& thread, bool awaitedOwnWork,
                      const config::Settings& settings);

/// Sends stored notifications, one at a time for each target, and tries again later on failure.
class Notifier final : private Observer {
public:
  explicit Notifier(Shared& shared)
      : Observer(shared.feed, std::nullopt), shared_(shared), timer_(shared.loop) {}

  void wake();

private:
  void onCommit(const SharedBatch& batch) override;
  void sendDue();
  Async<bool> send(config::NotificationTarget target, store::Notification notification);

  Shared& shared_;
  std::set<std::string> busyTargets_;
  Timer timer_;
};

} // namespace t3::engine
