#pragma once

#include "t3/config/settings.hpp"
#include "t3/store/batch.hpp"

namespace t3::engine {

/// Adds to a batch the notifications that its events call for, so that both commit together.
/// `awaitedOwnWork` is as of the batch before.
void addNotifications(store::Batch& batch, const core::Thread& thread, bool awaitedOwnWork,
                      const config::Settings& settings);

/// What a stored notification calls its target.
std::string targetOf(const config::NotificationTarget& target);

} // namespace t3::engine
