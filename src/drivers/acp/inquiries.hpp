#pragma once

// What is asked of an ACP agent outside a thread.

#include "preset.hpp"

namespace t3::drivers::acp {

struct Inquiry {
  const Preset& preset;
  const Program& program;
  Errands& errands;
};

/// Only a session shows the models. `leftOver` gets its id, unless the agent deleted it.
Result<Catalogue> probe(const Inquiry& inquiry, std::string& leftOver);

Result<std::vector<NativeConversation>> listConversations(const Inquiry& inquiry, std::size_t limit,
                                                          const std::optional<Path>& cwd);

Result<NativeConversation> readConversation(const Inquiry& inquiry, const std::string& nativeId,
                                            const std::optional<Path>& cwd, const MessageSink& each);

} // namespace t3::drivers::acp
