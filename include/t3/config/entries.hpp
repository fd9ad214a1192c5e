#pragma once

// Reading and changing settings.json one key at a time, by the keys' declarations.

#include "t3/config/settings.hpp"

#include <nlohmann/json.hpp>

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
  /// text. With `entry`, it is only that one of a list.
  [[nodiscard]] Result<std::string> with(std::string_view key, const std::optional<std::string>& value,
                                         const std::optional<core::ProjectId>& project,
                                         std::optional<std::int64_t> entry = {}) const;
};

/// Whether the key may hold a secret.
bool holdsSecret(std::string_view key);

/// Whether changing the key can neither run a program, nor widen what an agent or a client may do.
bool isPreference(std::string_view key);

} // namespace t3::config
