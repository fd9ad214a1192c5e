#pragma once

#include "database.hpp"

#include "t3/store/batch.hpp"

namespace t3::store {

void writeAutomation(Database& db, const AutomationChanges& changes, Time now);
void removeSchedulesOf(Database& db, const core::ThreadId& id, Time now);
void removeSchedulesOf(Database& db, const core::ProjectId& id, Time now);
void pruneAutomation(Database& db, Time now);

} // namespace t3::store
