#pragma once

#include "database.hpp"

#include "t3/store/transaction.hpp"

namespace t3::store {

void writeAutomation(Database& db, const core::AutomationChanges& changes, Time now);
/// For a thread or a project that is deleted.
void pauseSchedulesOf(Database& db, const core::ThreadId& id, Time now);
void pauseSchedulesOf(Database& db, const core::ProjectId& id, Time now);
void pruneAutomation(Database& db, Time now);

} // namespace t3::store
