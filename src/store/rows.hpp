#pragma once

#include "database.hpp"

#include "t3/core/thread.hpp"

namespace t3::store {

/// Takes an item from the columns `record, text`, and adds the chunks of one that is streaming.
core::TurnItem readItem(Database& db, const core::ThreadId& threadId, const Rows& row,
                        bool withoutOutput = false);

/// Takes a thread from the columns `record, id, project_id, title`. A damaged one is still listed.
core::Thread readListedThread(const Rows& row);

} // namespace t3::store
