#pragma once

#include "t3/config/settings.hpp"
#include "t3/store/transaction.hpp"

namespace t3::engine {

/// Adds to a transaction the notifications that its events call for, so that both commit together.
/// `awaitedOwnWork` is as of the transaction before.
void addNotifications(store::Transaction& transaction, const core::Thread& thread, bool awaitedOwnWork,
                      const config::Settings& settings);

/// Adds one for each target that wants this kind.
void addNotification(store::Transaction& transaction, config::NotificationEvent kind, const Json& data,
                     Time time, const config::Settings& settings);

/// What a stored notification calls its target.
std::string targetOf(const config::NotificationTarget& target);

} // namespace t3::engine
