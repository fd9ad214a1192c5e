#pragma once

#include "database.hpp"

#include "t3/core/batch.hpp"

namespace t3::store {

void writeBatch(Database& db, const core::BatchChanges& changes);

core::ItemProgress readItemProgress(Database& db, const core::Thread& thread, const core::Control& control);

/// Leaves word of the thread in its item's row, so that its batch hears of it also after a kill.
void writeItemNews(Database& db, const core::Thread& thread, const core::Control& control);

} // namespace t3::store
