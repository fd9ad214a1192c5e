#pragma once

#include "t3/config/layout.hpp"
#include "t3/core/agent_events.hpp"

namespace t3::engine {

inline constexpr std::size_t maxAttachmentBytes = 10U << 20U;
inline constexpr std::size_t maxAttachments = 8;

/// Refuses so many more bytes if all attachments together would pass `quota`. Blocks.
Result<> checkAttachmentRoom(const config::Layout& layout, std::uint64_t bytes, std::uint64_t quota);

/// Writes a file that messages can then name by id. It is an image if its bytes say so. `id` is a UUID, or
/// empty for a new one. Blocks.
Result<core::Attachment> storeAttachment(const config::Layout& layout, std::string_view name,
                                         std::string_view bytes, std::string_view id = {});

Path fileOf(const config::Layout& layout, const core::Attachment& attachment);

/// What was stored under this id. Blocks.
Result<core::Attachment> findAttachment(const config::Layout& layout, const std::string& id);

/// Blocks.
void dropAttachments(const config::Layout& layout, const std::vector<core::Attachment>& attachments);

/// Drops those of a deleted thread's attachments that no other thread has. Blocks.
Result<> releaseAttachments(const config::Layout& layout, const core::ThreadId& threadId,
                            const std::vector<std::string>& ids);

/// Where a thread's sandbox has links to the attachments that it may read.
Path attachmentsOf(const config::Layout& layout, const core::ThreadId& threadId);

/// Puts images into the prompt, and names the other files in its text.
void attach(core::Prompt& prompt, const std::vector<core::Attachment>& attachments,
            const config::Layout& layout);

} // namespace t3::engine
