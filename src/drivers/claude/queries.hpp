#pragma once

#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

/// `program` speaks stream-json, and is given no prompt.
Result<Catalogue> readCatalogue(const Program& program, ProviderIo& io);

// `home` is the CLI's configuration folder.

std::vector<NativeConversation> listTranscripts(const Path& home, ProviderIo& io, std::size_t limit);
Result<NativeConversation> readTranscript(const Path& home, ProviderIo& io, const std::string& id,
                                          const MessageSink& each);

} // namespace t3::drivers::claude
