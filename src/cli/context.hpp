#pragma once

#include "client.hpp"

#include "t3/base/log.hpp"

#include <vector>

namespace t3::cli {

enum class ExitCode { Success = 0, Failure = 1, NeedsPerson = 2, TimedOut = 3, AlreadyRunning = 78 };

/// What every command is given: the global flags, and the way to the operations.
struct Context {
  std::vector<std::string> commandLine;
  config::Layout layout;
  /// `--base-dir` was given, so a command that is suggested needs it too.
  bool baseDirGiven = false;
  bool json = false;
  bool noStart = false;
  std::optional<log::Level> logLevel;
  /// The linked machine that the command is for.
  std::optional<std::string> environment;
  Deadline deadline;

  /// The policy for work that needs a daemon: Start, unless `--no-start` forbids it.
  [[nodiscard]] WithoutDaemon needingDaemon() const;

  /// One call. A lock that UseStore takes is given back before this returns.
  Result<Json> call(std::string_view operation, const Json& arguments, WithoutDaemon policy) const;

  /// Tries a few more times when the connection breaks. Only for an operation that reads or has a key.
  Result<Json> callRetrying(std::string_view operation, const Json& arguments, WithoutDaemon policy) const;

  /// Gives the operation this key, or a random one, so that it happens once however often it is tried.
  Result<Json> callOnce(std::string_view operation, Json arguments,
                        const std::optional<std::string>& key) const;

  /// Works on the store if no daemon runs, but starts one when a thread turns out to have a live agent.
  Result<Json> callChangingThreads(std::string_view operation, const Json& arguments) const;

  /// A command line for the same data directory, quoted for a shell.
  [[nodiscard]] std::string suggest(std::vector<std::string> words) const;

  /// The JSON with `--json`, else the line.
  void report(const Json& value, std::string_view line) const;
};

} // namespace t3::cli
