#pragma once

#include "t3/drivers/driver.hpp"

namespace t3::drivers::claude {

/// `program` speaks stream-json, and is given no prompt.
Result<Catalogue> readCatalogue(const Program& program, Errands& errands);

// `home` is the CLI's configuration folder.

std::vector<NativeConversation> listTranscripts(const Path& home, Errands& errands, std::size_t limit);
Result<NativeConversation> readTranscript(const Path& home, Errands& errands, const std::string& id,
                                          const MessageSink& each);

} // namespace t3::drivers::claude
