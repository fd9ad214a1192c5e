#include "makers.hpp"

#include "t3/base/log.hpp"
#include "t3/engine/notifications.hpp"
#include "t3/remote/webhook.hpp"
#include "t3/workflows/push.hpp"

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
    if (!transaction->notifications.empty() || !transaction->credentials.removedIds.empty()) {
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
    for (const std::string& session : engine::pushSessions(engine_.layout())) {
      const std::string id = std::string(engine::pushTargetPrefix) + session;
      T3_LET(next, engine_.lookup().nextNotification(id));
      if (const bool ended = hasEnded(session); ended || next) {
        waiting.push_back({id, ended ? Time::min() : next->dueAt});
      }
    }
    return waiting;
  }

  bool hasEnded(const std::string& session) {
    const auto found = services_.authority.peek(session);
    return !found && found.error().code == ErrorCode::Unauthenticated;
  }

  Async<Result<>> run(std::string id) override {
    const bool isPush = id.starts_with(engine::pushTargetPrefix);
    const std::string session = isPush ? id.substr(engine::pushTargetPrefix.size()) : "";
    T3_CO_LET(next, engine_.lookup().nextNotification(isPush ? id : engine::targetOf(targets_.at(id))));
    // What was owed to a session that has ended is passed over first.
    if (!next && isPush && hasEnded(session)) {
      co_return co_await endPushSubscription(engine_, session);
    }
    if (!next) {
      co_return Result<>();
    }
    auto sending = isPush ? sendStoredPush(services_, session, *next)
                          : remote::postWebhook(engine_.loop().http(), targets_.at(id), next->id, next->body,
                                                currentTime());
    const auto sent = co_await std::move(sending);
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
