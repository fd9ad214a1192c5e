#pragma once

// A daemon that a desktop app has started, and owns.

#include "t3/auth/authority.hpp"

namespace t3::workflows {
class Services;
}

namespace t3::t3compat {

/// What the app signs in with. It is only ever in memory.
struct DesktopLaunch {
  /// Good for a day.
  std::string token;
  /// From which the app derives a new token every twelve hours.
  std::string secret;
  Time startedAt = currentTime();

  [[nodiscard]] bool hasCredential() const { return !token.empty() || !secret.empty(); }
  [[nodiscard]] bool accepts(std::string_view given, Time now) const;
};

/// A `workflows::Daemon` may be this too.
class DesktopDaemon {
public:
  virtual ~DesktopDaemon() = default;
  /// Null unless it runs in desktop mode.
  [[nodiscard]] virtual const DesktopLaunch* desktop() const = 0;
};

const DesktopLaunch* desktopOf(const workflows::Services& services);

/// Those of T3's ordinary pairing, and the ones to manage access.
std::vector<auth::Scope> desktopScopes();

/// Clients that ask for `review:write` are older than the scopes for files, git and settings, and mean those
/// by the two of orchestration.
std::vector<auth::Scope> withImpliedScopes(std::vector<auth::Scope> wanted);

} // namespace t3::t3compat
