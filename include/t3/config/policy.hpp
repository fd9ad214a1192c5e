#pragma once

// What an organisation lets t3d do on this machine. The file is T3 Code's, so that it binds both.

#include "t3/base/files.hpp"
#include "t3/base/json.hpp"
#include "t3/config/unread_key.hpp"
#include "t3/core/modes.hpp"

#include <memory>
#include <vector>

namespace t3::config {

inline constexpr std::string_view policyFile = "/etc/t3code/policy.json";

enum class ClientKind { Desktop, LocalBrowser, Remote };
T3_ENUM_NAMES(ClientKind, "desktop", "local-browser", "remote")

struct PolicyIdentity {
  std::string source;
  std::string organization;
  std::string fingerprint;
};
T3_FIELDS(PolicyIdentity, source, organization, fingerprint)

/// By default it allows everything, as when there is no file.
struct Policy {
  std::optional<PolicyIdentity> identity;
  std::optional<std::string> supportUrl;
  std::optional<core::RuntimeMode> maxRuntimeMode;
  std::optional<std::vector<std::string>> allowedDrivers;
  std::optional<std::vector<ClientKind>> clients;
  bool webhookTasks = true;
  /// Whether a relay may be used.
  bool connect = true;
  /// The whole file, or null.
  std::shared_ptr<const Json> document;
  /// Among the settings that it holds.
  std::vector<UnreadKey> unreadKeys;

  [[nodiscard]] bool allows(ClientKind client) const;
  [[nodiscard]] bool allowsDriver(std::string_view driver) const;
  /// "The policy of <organization> does not allow <what>", and whom to ask.
  [[nodiscard]] std::unexpected<Error> forbid(std::string_view what) const;
  /// Lays its defaults under the content of settings.json, and what it locks over it.
  void applyTo(Json& settings) const;
};

/// Anything that it does not know is an error, since it might be a limit. An unknown setting is one only if
/// it looks like a limit.
Result<Policy> parsePolicy(std::string_view text, const Path& source);

/// Fails if the file is there and cannot be read, is not valid, or could have been written by anyone but
/// root.
Result<Policy> loadPolicy();

} // namespace t3::config
