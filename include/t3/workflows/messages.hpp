#pragma once

// What is checked before a message is sent.

#include "t3/workflows/context.hpp"

namespace t3::workflows {

/// The stored files with these ids.
Async<Result<std::vector<core::Attachment>>> readAttachments(engine::Engine& engine,
                                                             const std::vector<AttachmentName>& named);

/// Fails if the thread's provider, after the change, is missing or could not honour it.
Async<Result<>> checkConfiguration(engine::Engine& engine, core::ThreadId id, core::Configure change);

} // namespace t3::workflows
