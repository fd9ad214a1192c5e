#pragma once

#include "sessions.hpp"

namespace t3::t3compat {

/// `{snapshotSequence, projection, historyCursor, hasMoreHistory, latestLocalTurnOrdinal}`, with the
/// thread's latest items. A caller that may see only status gets the thread and its runs' states.
Result<Json> threadSnapshot(store::Reader& reader, const core::ThreadId& id, const auth::Caller& caller,
                            const SessionFacts& facts);

/// The items before position `before`, as `{snapshotSequence, items, nextCursor, hasMoreHistory}`.
Result<Json> historyPage(store::Reader& reader, const core::ThreadId& id, std::int64_t before);

/// `{snapshotSequence, projection}` with every item.
std::shared_ptr<Stream> wholeThread(engine::Engine& engine, core::ThreadId id);

/// `{threadId, title, updatedAt, items}` with every row of the timeline.
std::shared_ptr<Stream> transcriptOf(engine::Engine& engine, core::ThreadId id);

} // namespace t3::t3compat
