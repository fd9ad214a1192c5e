#pragma once

#include "database.hpp"

#include "t3/store/batch.hpp"

namespace t3::store {

// Both run inside the caller's transaction, and throw StoreError.

void writeBatch(Database& database, const Batch& batch);

/// Trims the event log and the unsent notifications, and drops old receipts.
void prune(Database& database, Time now);

} // namespace t3::store
