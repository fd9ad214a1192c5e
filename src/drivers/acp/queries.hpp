#pragma once

// What is asked of an ACP agent outside a thread.

#include "preset.hpp"

namespace t3::drivers::acp {

struct ProviderQuery {
  const Preset& preset;
  const Program& program;
  ProviderIo& io;
};

/// Only a session shows the models. `leftOver` gets its id, unless the agent deleted it.
Result<Catalogue> probe(const ProviderQuery& query, std::string& leftOver);

Result<std::vector<NativeConversation>> listConversations(const ProviderQuery& query, std::size_t limit,
                                                          const std::optional<Path>& cwd);

Result<NativeConversation> readConversation(const ProviderQuery& query, const std::string& nativeId,
                                            const std::optional<Path>& cwd, const MessageSink& each);

} // namespace t3::drivers::acp
