#pragma once

// Each of these starts `server`, an app server, and opens no thread in it.

#include "t3/drivers/driver.hpp"

namespace t3::drivers::codex {

/// Without the version.
Result<Catalogue> readCatalogue(const Program& server, ProviderIo& io);

Result<std::vector<NativeConversation>> listThreads(const Program& server, ProviderIo& io, std::size_t limit);
Result<NativeConversation> readThread(const Program& server, ProviderIo& io, const std::string& id,
                                      const MessageSink& each);

} // namespace t3::drivers::codex
