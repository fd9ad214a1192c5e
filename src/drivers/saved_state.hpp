#pragma once

#include "t3/base/codec_text.hpp"
#include "t3/base/ranges.hpp"

namespace t3::drivers {

/// The most entries in any list of a driver's state, whatever the agent sends.
inline constexpr std::size_t maxTracked = 64;

/// Reads a struct whose `version` member defaults to the version that this build writes.
template <class State>
Result<State> restoreState(std::string_view saved) {
  T3_LET(json, parseJson(saved, anyJsonValues));
  if (integerAt(json, "version") != State{}.version) {
    return invalid("The agent's saved state is from another version of t3. Send a message to restart it.");
  }
  return decode<State>(json);
}

// Lists of entries that have a `key`.

template <class Entry>
Entry* findEntry(std::vector<Entry>& entries, std::string_view key) {
  return findBy(entries, key, &Entry::key);
}

template <class Entry>
std::optional<Entry> takeEntry(std::vector<Entry>& entries, std::string_view key) {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  if (found == entries.end()) {
    return std::nullopt;
  }
  Entry entry = std::move(*found);
  entries.erase(found);
  return entry;
}

/// Forgets the oldest entry of a full list.
template <class Entry>
void remember(std::vector<Entry>& entries, Entry entry) {
  if (entries.size() >= maxTracked) {
    entries.erase(entries.begin());
  }
  entries.push_back(std::move(entry));
}

} // namespace t3::drivers
