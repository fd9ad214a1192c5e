#pragma once

#include "t3/store/reader.hpp"

namespace t3::store {

struct SearchMatch {
  core::Thread thread;
  /// Empty for a match in the title.
  std::optional<core::Role> role;
  std::optional<std::string> snippet;
  std::optional<Time> messageCreatedAt;
};

struct SearchResult {
  std::vector<SearchMatch> matches;
  /// More threads match than the limit lets in.
  bool hasMore = false;
};

/// Threads, archived ones too, whose title or one of whose messages has a word that starts with each word of
/// the query. Titles come first, then the newest messages; each thread comes once.
Result<SearchResult> search(Reader& reader, std::string_view query,
                            const std::optional<core::ProjectId>& projectId, std::size_t limit);

} // namespace t3::store
