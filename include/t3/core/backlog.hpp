#pragma once

// A list of things to do, as people write it.

#include "t3/base/result.hpp"
#include "t3/core/modes.hpp"

#include <optional>
#include <string>
#include <vector>

namespace t3::core {

inline constexpr std::int64_t maxBatchItems = 10'000;
inline constexpr std::size_t maxDependencies = 1000;
inline constexpr std::size_t maxKeyCharacters = 200;

struct BacklogItem {
  /// Until `completeItems`, this and the title may be empty.
  std::string key;
  std::string title;
  std::string message;
  /// The keys of the items that must be done first.
  std::vector<std::string> after;
  std::optional<std::string> verify;
  /// Where it starts in its file.
  std::optional<std::int64_t> line;
  /// For an alternative.
  std::optional<ModelRequest> model;
  bool fromStranger = false;
};

struct Backlog {
  /// Its first heading, if it has one.
  std::string title;
  std::vector<BacklogItem> items;
  /// Items that are ticked or struck through. Each has the key that it had before, unless an open item has
  /// that.
  std::vector<BacklogItem> ticked;
  std::vector<std::string> warnings;
};

/// The text of a file. Refuses, with the line, what is not UTF-8 or UTF-16 with a byte order mark.
Result<std::string> backlogText(std::string_view bytes);

/// Reads a Markdown list, plain lines or JSON Lines. The error names the line.
Result<Backlog> readBacklog(std::string_view bytes);

/// Checks each item, and gives it a title and a key if it has none. Such a key comes from its message, so it
/// stays when other items are added or moved.
Result<> completeItems(std::vector<BacklogItem>& items);

/// Such as "Line 3", to begin an error with.
std::string placeOf(const BacklogItem& item);

} // namespace t3::core
