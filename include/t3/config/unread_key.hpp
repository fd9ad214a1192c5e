#pragma once

#include <string>

namespace t3::config {

/// A key of a settings file that has no effect.
struct UnreadKey {
  enum class Kind {
    /// T3 Code reads it, so it is no mistake.
    T3Code,
    Unknown,
    /// Unknown, and meant as a cap or a right.
    Restriction,
  };

  Kind kind = Kind::Unknown;
  /// Dotted, from the top of the file.
  std::string key;
  /// Names the key, and the one that was likely meant. It quotes no value.
  std::string message;
};

} // namespace t3::config
