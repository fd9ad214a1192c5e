#pragma once

// Finds or starts the daemon, and chooses the credential for it.

#include "t3/config/layout.hpp"
#include "t3/net/http.hpp"
#include "t3/process/command.hpp"

namespace t3::daemon {

inline constexpr Duration daemonStartLimit = std::chrono::seconds(45);
/// For what a daemon does at once.
inline constexpr Duration promptAnswerLimit = std::chrono::seconds(8);

/// A daemon that holds the lock and serves.
struct RunningDaemon {
  int pid = 0;
  std::string origin;
  /// New at every start, also when a restart keeps the process id.
  std::string ownerId;
  std::string version;
  /// If this command has started it, the sentences that say so.
  std::string notice;
};

/// The process that holds the lock, whether it serves or not. Waits out one that has just been killed.
std::optional<int> daemonPid(const config::Layout& layout);

/// Waits for a daemon that is still starting. Nothing if none is running.
Result<std::optional<RunningDaemon>> findDaemon(const config::Layout& layout,
                                                Duration limit = daemonStartLimit);

/// Where the daemon is, and the credential that this command shows it.
struct Endpoint {
  std::string origin;
  std::string token;
  std::optional<std::string> certificate;
  /// The daemon's, which the caller is to show.
  std::string notice;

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
/// On stderr, unless it is empty.
void printNotice(const std::string& notice);

/// Nothing if no daemon runs, and it may not start one.
Result<std::optional<Endpoint>> reachDaemon(const config::Layout& layout, bool mayStart);

} // namespace t3::daemon
