#pragma once

#include "t3/base/json.hpp"
#include "t3/base/time.hpp"
#include "t3/config/layout.hpp"

namespace t3::cli {

/// What a command does when no daemon is running.
enum class WithoutDaemon {
  /// Starts one in the background, and says so on stderr.
  Start,
  /// Takes the lock and runs the operation in this process. No agent is started or stopped.
  UseStore,
  /// Fails with Unavailable.
  Refuse,
};

/// A daemon that holds the lock and serves.
struct RunningDaemon {
  int pid = 0;
  std::string origin;
  /// New at every start, also when a restart keeps the process id.
  std::string ownerId;
  std::string version;
};

/// When a command stops waiting for the daemon. A call that is made then still gets a moment.
using Deadline = std::optional<std::chrono::steady_clock::time_point>;

inline constexpr Duration daemonStartLimit = std::chrono::seconds(45);
/// For what a daemon does at once.
inline constexpr Duration promptAnswerLimit = std::chrono::seconds(8);

/// The process that holds the lock, whether it serves or not. Waits out one that has just been killed.
std::optional<int> daemonPid(const config::Layout& layout);

/// Waits for a daemon that is still starting. Nothing if none is running.
Result<std::optional<RunningDaemon>> findDaemon(const config::Layout& layout,
                                                Duration limit = daemonStartLimit);

/// Calls operations for the owner of a data directory.
class Client {
public:
  /// With an environment, the daemon passes each call on to that linked machine.
  Client(config::Layout layout, WithoutDaemon policy, std::optional<std::string> environment,
         Deadline deadline = {});

  /// Finds the daemon anew for each call. A connection that breaks is Unavailable: the operation
  /// may or may not have happened, so only one that reads or has a key is safe to repeat.
  Result<Json> call(std::string_view operation, Json arguments);

private:
  config::Layout layout_;
  WithoutDaemon policy_;
  std::optional<std::string> environment_;
  Deadline deadline_;
};

} // namespace t3::cli
