#pragma once
// A task that is open is given as its child has it now.

#include "t3/store/reader.hpp"

namespace t3::store {

Result<std::optional<core::DelegatedTask>> task(Reader& reader, const core::TaskId& id);

/// The newest `limit`, oldest first.
Result<std::vector<core::DelegatedTask>> tasksOfParent(Reader& reader, const core::ThreadId& parent,
                                                       std::int64_t limit);

Result<std::optional<core::DelegatedTask>> latestTaskOfChild(Reader& reader, const core::ThreadId& child);

} // namespace t3::store
