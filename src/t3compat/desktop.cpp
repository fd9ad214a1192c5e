#include "t3/t3compat/desktop.hpp"

#include "t3/base/hash.hpp"
#include "t3/workflows/context.hpp"

namespace t3::t3compat {

bool DesktopLaunch::accepts(std::string_view given, Time now) const {
  bool fits = !token.empty() && now < startedAt + std::chrono::hours(24) && secretsEqual(given, token);
  const std::int64_t period = now.time_since_epoch() / std::chrono::hours(12);
  for (std::int64_t each = period - 1; !secret.empty() && each <= period + 1; ++each) {
    fits =
        secretsEqual(given, toHex(hmacSha256(secret, fmt::format("t3-desktop-bootstrap:{}", each)))) || fits;
  }
  return fits;
}

const DesktopLaunch* desktopOf(const workflows::Services& services) {
  const auto* daemon = dynamic_cast<const DesktopDaemon*>(&services.daemon);
  return daemon != nullptr ? daemon->desktop() : nullptr;
}

std::vector<auth::Scope> desktopScopes() {
  using enum auth::Scope;
  return withImpliedScopes({Read, Operate, TerminalOperate, ReviewWrite, AccessRead, AccessWrite, RelayRead,
                            RelayWrite, ProvidersManage, EnvironmentMaintain});
}

std::vector<auth::Scope> withImpliedScopes(std::vector<auth::Scope> wanted) {
  using enum auth::Scope;
  const auto has = [&](auth::Scope scope) { return std::ranges::count(wanted, scope) > 0; };
  if (has(ReviewWrite) && has(Read)) {
    wanted.push_back(FilesystemRead);
  }
  if (has(ReviewWrite) && has(Operate)) {
    wanted.insert(wanted.end(), {FilesystemWrite, SourceControlWrite, SettingsWrite});
  }
  return wanted;
}

} // namespace t3::t3compat
