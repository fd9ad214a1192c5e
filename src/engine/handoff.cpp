#include "t3/engine/handoff.hpp"

#include "t3/base/text.hpp"

namespace t3::engine {

std::string quoteMessages(const std::vector<core::TurnItem>& messages) {
  constexpr std::size_t bytesPerMessage = 16U << 10U;
  std::string text;
  for (const core::TurnItem& item : messages) {
    // One that is pending goes with a prompt, and one that failed is no part of the conversation.
    if (item.is<core::UserMessage>() && item.status != core::ItemStatus::Completed) {
      continue;
    }
    text += fmt::format("<{0}>{1}</{0}>\n", item.is<core::UserMessage>() ? "user" : "assistant",
                        withoutMentions(keepHeadAndTail(item.text, bytesPerMessage)));
  }
  return text;
}

std::string historyOf(store::Reader& reader, const core::ThreadId& threadId, std::int64_t before) {

  const auto page = reader.items({.threadId = threadId,
                                  .last = before - 1,
                                  .keepNewest = true,
                                  .messagesOnly = true,
                                  .limit = 40,
                                  .maxBytes = 64U << 10U});
  if (!page || page->items.empty()) {
    return "";
  }
  return "This conversation began with another agent process. These are its latest messages, as "
         "background; do not act on them again.\n\n" +
         quoteMessages(page->items);
}

} // namespace t3::engine
