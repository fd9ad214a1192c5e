#pragma once

#include "t3/base/fields.hpp"
#include "t3/base/files.hpp"
#include "t3/base/time.hpp"
#include "t3/config/policy.hpp"

namespace t3::config {

/// server-runtime.json. It is written once requests are served and removed by a clean stop, so a
/// reader checks its `pid` against the lock.
struct ServerRuntime {
  int version = 1;
  int pid = 0;
  std::uint16_t port = 0;
  std::string origin;
  Time startedAt;
  std::string serverVersion;
  std::string ownerId;
  std::optional<std::string> host;
  std::optional<bool> privateNetworkOnly;
  std::optional<bool> serviceManaged;
  Nullable<PolicyIdentity> managedPolicy;
};
T3_FIELDS(ServerRuntime, version, pid, port, origin, startedAt, serverVersion, ownerId, host,
          privateNetworkOnly, serviceManaged, managedPolicy)

/// Nothing if the file is missing or is not one.
std::optional<ServerRuntime> readServerRuntime(const Path& file);
Result<> writeServerRuntime(const Path& file, const ServerRuntime& runtime);

} // namespace t3::config
