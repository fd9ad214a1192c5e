#pragma once

#include "t3/store/reader.hpp"

namespace t3::engine {

/// Messages as tagged text, for an agent to read.
std::string quoteMessages(const std::vector<core::TurnItem>& messages);

/// The thread's latest messages before item `before`, for an agent that has not seen them. Empty if there are
/// none.
std::string historyOf(store::Reader& reader, const core::ThreadId& threadId, std::int64_t before);

} // namespace t3::engine
