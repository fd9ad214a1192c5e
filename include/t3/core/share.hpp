#pragma once

// A thread that is shown to a guest.

#include "t3/core/item.hpp"

namespace t3::core {

inline constexpr Duration shareLife = std::chrono::hours(24);
inline constexpr std::size_t maxGuestCharacters = 8000;
inline constexpr std::size_t maxGuestFiles = 4;
inline constexpr std::int64_t maxGuestMessageBytes = 10'000'000;

/// It is no part of the conversation until the owner sends it.
struct GuestMessage {
  MessageId id;
  std::string text;
  std::vector<Attachment> attachments;
  Time createdAt;
};
T3_FIELDS(GuestMessage, id, text, attachments, createdAt)

struct Share {
  std::string id;
  Time expiresAt;
  /// A hash that stands for the one browser which may use it.
  std::optional<std::string> browser;
  std::vector<GuestMessage> messages;
};
T3_FIELDS(Share, id, expiresAt, browser, messages)

/// What lists show of it.
struct ShareDigest {
  Time expiresAt;
  bool opened = false;
  std::int64_t waitingMessages = 0;
};
T3_FIELDS(ShareDigest, expiresAt, opened, waitingMessages)

} // namespace t3::core
