#pragma once

#include "t3/config/layout.hpp"
#include "t3/config/settings.hpp"
#include "t3/store/transaction.hpp"

namespace t3::engine {

/// Adds to a transaction the notifications that its events call for, so that both commit together.
/// `awaitedOwnWork` is as of the transaction before.
void addNotifications(store::Transaction& transaction, const core::Thread& thread, bool awaitedOwnWork,
                      const config::Settings& settings, const config::Layout& layout);

/// Adds one for each target that wants this kind.
void addNotification(store::Transaction& transaction, config::NotificationEvent kind, const Json& data,
                     Time time, const config::Settings& settings);

/// What a stored notification calls its target.
std::string targetOf(const config::NotificationTarget& target);

// Web Push. A target is a session that has a subscription.

/// What such a target is called, before the session's id.
inline constexpr std::string_view pushTargetPrefix = "push:";

/// It has a file for each subscription, named by its session.
Path pushFolder(const config::Layout& layout);
std::vector<std::string> pushSessions(const config::Layout& layout);

/// What the app's service worker shows. With a `threadId` or a `batchId` added, a tap opens that.
Json pushMessage(std::string_view title, std::string_view body);
/// Null unless the thread needs a person at this time.
Json pushMessageOf(const core::Thread& thread, Time time);

/// Adds one for each subscription.
void addPush(store::Transaction& transaction, const Json& message, Time time, const config::Layout& layout);

} // namespace t3::engine
