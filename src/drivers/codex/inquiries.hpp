#pragma once

// Each of these starts `server`, an app server, and opens no thread in it.

#include "t3/drivers/driver.hpp"

namespace t3::drivers::codex {

/// Without the version.
Result<Catalogue> readCatalogue(const Program& server, Errands& errands);

Result<std::vector<NativeConversation>> listThreads(const Program& server, Errands& errands,
                                                    std::size_t limit);
Result<NativeConversation> readThread(const Program& server, Errands& errands, const std::string& id,
                                      const MessageSink& each);

} // namespace t3::drivers::codex
