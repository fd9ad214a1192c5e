#pragma once

#include "client.hpp"

#include "t3/net/http.hpp"
#include "t3/process/command.hpp"

namespace t3::cli {

/// Where the daemon is, and the credential that this command shows it.
struct Endpoint {
  std::string origin;
  std::string token;
  std::optional<std::string> certificate;

  /// Sends JSON. A connection that breaks is Unavailable.
  [[nodiscard]] Result<net::Response> post(std::string_view path, std::string body, Duration timeout,
                                           Pairs headers = {}) const;
};

/// Whether an agent of this data directory runs this command. Then it has the agent's credential
/// alone, and touches neither the store nor the daemon's process.
bool inAgentShell(const config::Layout& layout);
/// Refuses such a shell. `action` is like "make a backup".
Result<> checkIsPerson(const config::Layout& layout, std::string_view action);

/// In the background, or through its service. `as` is how an earlier one was started.
Result<RunningDaemon> startDaemon(const config::Layout& layout, std::optional<process::Command> as = {});

/// Nothing only if no daemon runs and the policy is UseStore.
Result<std::optional<Endpoint>> reachDaemon(const config::Layout& layout, WithoutDaemon policy);

} // namespace t3::cli
