#pragma once

// Shortens JSON that is too large to parse, for input that cannot be refused. It works on the text alone.

#include <cstddef>
#include <string>

namespace t3 {

/// A longer text is abridged, and its strings then share about this much.
inline constexpr std::size_t maxWholeJsonBytes = 16U << 20U;

struct AbridgedJson {
  std::string text;
  /// Lists or objects lost their last entries. A string that is cut says so itself.
  bool droppedValues = false;
};

/// A text within `maxJsonValues` and `maxWholeJsonBytes` stays as it is. In any other, each part may use half
/// of what is left, so the small fields before and after a huge one are kept.
AbridgedJson abridgeJson(std::string text);

} // namespace t3
