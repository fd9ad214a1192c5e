#pragma once

// What a reviewer is told.

#include "t3/workflows/review.hpp"

namespace t3::workflows {

/// It fits `core::ReviewReport`.
std::string reviewSchema();

/// The messages that a thread was sent, less t3d's own.
Result<std::string> taskToReview(store::Reader& reader, const core::ThreadId& id);

/// `hasFiles` says that the reviewer works where the change is. It blocks.
Result<std::string> reviewerBrief(const ReviewOrder& order, const std::string& task, bool hasFiles);

} // namespace t3::workflows
