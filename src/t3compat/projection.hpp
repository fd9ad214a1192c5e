#pragma once

#include "handlers.hpp"

namespace t3::t3compat {

/// `{snapshotSequence, projection, historyCursor, hasMoreHistory, latestLocalTurnOrdinal}`, with the
/// thread's latest items. A caller that may see only status gets the thread and its runs' states.
Result<Json> threadSnapshot(store::Reader& reader, const core::ThreadId& id, const auth::Caller& caller);

/// The items before position `before`, as `{snapshotSequence, items, nextCursor, hasMoreHistory}`.
Result<Json> historyPage(store::Reader& reader, const core::ThreadId& id, std::int64_t before);

/// `{snapshotSequence, projection}` with every item.
std::shared_ptr<Stream> wholeThread(engine::Engine& engine, core::ThreadId id);

} // namespace t3::t3compat
