#pragma once

// What goes with a thread or a project that is deleted.

#include "t3/core/schedule.hpp"
#include "t3/store/reader.hpp"

#include <set>

namespace t3::store {

/// Leaves out children that are deleted already.
Result<core::Belongings> belongingsOf(Reader& reader, const core::ThreadId& id);

/// Those of these attachments that no thread has, other than deleted ones and those in `leaving`. It reads
/// every message, so it is not for the loop.
Result<std::set<std::string>> attachmentsUnused(Reader& reader, std::set<std::string> ids,
                                                const std::set<core::ThreadId>& leaving = {});

Result<std::vector<core::Schedule>> schedulesBoundTo(Reader& reader, const core::ThreadId& id);

} // namespace t3::store
