#pragma once

#include "t3/store/reader.hpp"

namespace t3::engine {

/// Messages as tagged text, for an agent to read.
std::string quoteMessages(const std::vector<core::TurnItem>& messages);

/// The prompt, after the thread's latest messages before item `before`, for an agent that has not
/// seen them.
std::string withHistory(store::Reader& reader, const core::ThreadId& threadId, std::int64_t before,
                        std::string prompt);

} // namespace t3::engine
