#pragma once

// Reading and changing settings.json one key at a time, by the keys' declarations.

#include "t3/config/settings.hpp"

namespace t3::config {

struct SettingEntry {
  std::string key;
  /// Without its secrets.
  Json value;
  std::string source;
  std::string description;
};

struct SettingsDocument {
  std::string text;
  Policy policy;
  KnownDriver knownDriver;

  /// Blocks.
  static Result<SettingsDocument> read(const Path& file, Policy policy, KnownDriver knownDriver);

  /// The values at or below `key`, or all if that is empty. With a project, as they are for it.
  [[nodiscard]] Result<std::vector<SettingEntry>> entries(std::string_view key,
                                                          const std::optional<core::ProjectId>& project,
                                                          const ProjectFile& shared) const;

  /// The text with the key set, or without a value removed. `value` is text, or JSON where the key takes no
  /// text.
  [[nodiscard]] Result<std::string> with(std::string_view key, const std::optional<std::string>& value,
                                         const std::optional<core::ProjectId>& project) const;
};

/// Whether the key may hold a secret.
bool holdsSecret(std::string_view key);

} // namespace t3::config
