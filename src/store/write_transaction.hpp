#pragma once

#include "database.hpp"

#include "t3/store/transaction.hpp"

namespace t3::store {

// Both run inside the caller's transaction, and throw StoreError.

void writeTransaction(Database& database, const Transaction& transaction);

/// Trims the event log and the unsent notifications, and drops old receipts.
void prune(Database& database, Time now);

} // namespace t3::store
