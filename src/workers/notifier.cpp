#include "makers.hpp"

#include "t3/base/log.hpp"
#include "t3/engine/notifications.hpp"
#include "t3/remote/webhook.hpp"

namespace t3::workers {
namespace {

/// Sends stored notifications. A job is a target, so that each gets one at a time.
class Notifier final : public Worker {
public:
  explicit Notifier(Services& services)
      : Worker(services, {.name = "notifier", .firstPause = 1s, .longestPause = 1s}) {}

private:
  /// These are stored with the notification, so that its tries go on through a restart, and come to an end.
  static constexpr std::array<Duration, 8> retryDelays{1s, 5s, 30s, 2min, 10min, 1h, 6h, 16h};

  void onSettings() override {
    targets_.clear();
    for (const auto settings = engine_.settings(); const auto& target : settings->notifications) {
      targets_.emplace(engine::targetOf(target).substr(0, 12), target);
    }
  }

  void onCommit(const engine::SharedTransaction& transaction) override {
    if (!transaction->notifications.empty()) {
      wake();
    }
  }

  Result<std::vector<store::Due>> due(std::int64_t /*limit*/) override {
    std::vector<store::Due> waiting;
    for (const auto& [id, target] : targets_) {
      T3_LET(next, engine_.lookup().nextNotification(engine::targetOf(target)));
      if (next) {
        waiting.push_back({id, next->dueAt});
      }
    }
    return waiting;
  }

  Async<Result<>> run(std::string id) override {
    const config::NotificationTarget target = targets_.at(id);
    T3_CO_LET(next, engine_.lookup().nextNotification(engine::targetOf(target)));
    if (!next) {
      co_return Result<>();
    }
    const auto sent =
        co_await remote::postWebhook(engine_.loop().http(), target, next->id, next->body, currentTime());
    store::Transaction transaction;
    if (!sent && std::cmp_less(next->attempts, retryDelays.size())) {
      next->dueAt = currentTime() + retryDelays.at(static_cast<std::size_t>(next->attempts++));
      transaction.notifications.push_back(std::move(*next));
    } else {
      transaction.finishedNotifications.push_back(next->id);
    }
    if (!sent && transaction.notifications.empty()) {
      log::warning("A notification has failed for the last time, and is dropped. {}", sent.error().message);
    }
    T3_CO_TRY(co_await engine_.commit(std::move(transaction)));
    co_return sent;
  }

  /// By the start of a hash, since a URL may be a secret.
  std::map<std::string, config::NotificationTarget> targets_;
};

} // namespace

std::unique_ptr<Worker> makeNotifier(Services& services) {
  return std::make_unique<Notifier>(services);
}

} // namespace t3::workers
