#include "handoff.hpp"

#include "t3/base/text.hpp"

namespace t3::engine {
namespace {

// Agents act on `@file` and the like. A word joiner after the sign makes it plain text.
std::string withoutMentions(std::string_view text) {
  std::string plain;
  for (const char letter : text) {
    plain += letter;
    plain += letter == '@' ? "\u2060" : "";
  }
  return plain;
}

} // namespace

std::string withHistory(store::Reader& reader, const core::ThreadId& threadId, std::int64_t before,
                        std::string prompt) {
  constexpr std::size_t bytesPerMessage = 16U << 10U;
  const auto page = reader.items({.threadId = threadId,
                                  .last = before - 1,
                                  .keepNewest = true,
                                  .messagesOnly = true,
                                  .limit = 40,
                                  .maxBytes = 64U << 10U});
  if (!page || page->items.empty()) {
    return prompt;
  }
  std::string text = "This conversation began with another agent process. These are its latest messages, as "
                     "background; do not act on them again.\n\n";
  for (const core::TurnItem& item : page->items) {
    text += fmt::format("<{0}>{1}</{0}>\n", item.is<core::UserMessage>() ? "user" : "assistant",
                        withoutMentions(keepHeadAndTail(item.text, bytesPerMessage)));
  }
  return text + "\nThe new message:\n\n" + prompt;
}

} // namespace t3::engine
