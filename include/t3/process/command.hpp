#pragma once

#include "t3/base/files.hpp"
#include "t3/base/time.hpp"

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace t3::process {

using Environment = std::map<std::string, std::string>;

Environment currentEnvironment();
/// From entries like "NAME=value".
Environment environmentOf(const std::vector<std::string_view>& entries);

/// What a keeper does about its agent's memory.
struct MemoryRules {
  /// The kernel ends it before the daemon when memory runs out.
  bool sacrificed = false;
  /// For its whole tree, or 0.
  std::uint64_t maxBytes = 0;
};

/// A child gets exactly this: no shell, no other variables, no stray descriptors, default signals.
struct Command {
  /// The first is a path, or a name to look up in the PATH of `environment`.
  std::vector<std::string> argv;
  Path cwd;
  Environment environment;
  // The rest count only under a keeper.
  MemoryRules memory{};
  /// Written to its stdin first. It may hold secrets, and is stored nowhere.
  std::string preamble{};
  /// The end of its stdin stops it, so it gets that, and a moment, before any signal.
  bool endsWithInput = false;
};

struct ExitStatus {
  /// Meaningful when `signal` is 0.
  int code = 0;
  int signal = 0;

  [[nodiscard]] bool succeeded() const { return code == 0 && signal == 0; }
};

/// "exited with code 3" or "was killed by SIGKILL".
std::string describe(ExitStatus status);

/// Looks in the environment's PATH, then where per-user installers put programs (~/.local/bin and
/// the like). A name with a slash is only checked. The error lists where it looked.
Result<Path> findProgram(const std::string& name, const Environment& environment);

/// Where this program's file was when it started. It may have been replaced since.
Path ownProgram();

struct RunOptions {
  std::string input;
  Duration timeout = std::chrono::minutes(1);
  /// Of each stream. The start of stdout and the end of stderr are kept.
  std::size_t maxOutputBytes = 16U << 20U;
};

struct Finished {
  ExitStatus status;
  bool timedOut = false;
  std::string output;
  std::string errors;
};

/// Runs a command in a session of its own, with no terminal, and waits for it. Blocks: not for
/// the event loop. Any thread may call it.
Result<Finished> run(const Command& command, const RunOptions& options = {});

/// A command that is spoken to in lines. It blocks as `run` does. Destroying it ends the command's tree.
class Session {
public:
  virtual ~Session() = default;

  /// `timeout` is for all of its life.
  static Result<std::unique_ptr<Session>> start(const Command& command, Duration timeout);

  /// For short lines: it fails rather than wait for a command that does not read.
  virtual Result<> send(std::string_view line) = 0;
  /// Fails, with the end of its stderr, once it has ended or its time is up.
  virtual Result<std::string> receive() = 0;
};

/// Ends every session, and every command that `run` is waiting for, and makes later calls fail. For shutting
/// down.
void cancelRuns();

/// A child that outlives this process, in a session of its own.
class Background {
public:
  /// Its stdin is empty, and its stdout and stderr are appended to `logFile`.
  static Result<Background> start(const Command& command, const Path& logFile);

  [[nodiscard]] int pid() const { return pid_; }
  /// Does not wait.
  std::optional<ExitStatus> exitStatus();

private:
  int pid_ = 0;
  std::optional<ExitStatus> status_;
};

/// Replaces this process, keeping its id, its standard streams and the descriptor `kept`. Returns
/// only on failure.
Error replaceSelf(const Command& command, std::optional<int> kept = {});

/// The command with its `memory.maxBytes` also held by a cgroup under this slice, if the user's systemd is
/// there to make one. Its process id and pipes stay the same.
Command inMemoryScope(Command command, std::string_view slice);

/// The resident memory of a process, or 0 if it is gone.
std::uint64_t residentBytes(int pid);

struct MachineLoad {
  unsigned cores = 1;
  // Shares, from 0 to 1.
  double idleCpu = 1;
  double availableMemory = 1;
};

/// Blocks for `period`, over which it watches the CPU.
MachineLoad sampleMachine(Duration period);

} // namespace t3::process
