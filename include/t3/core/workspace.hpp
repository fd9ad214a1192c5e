#pragma once

#include "t3/core/project.hpp"
#include "t3/core/run.hpp"

#include <optional>
#include <string>

namespace t3::core {

enum class StrategyType { Root, Worktree, ExistingWorktree };
T3_ENUM_NAMES(StrategyType, "root", "worktree", "existing_worktree")

/// Where a new thread is to work.
struct WorkspaceStrategy {
  StrategyType type = StrategyType::Root;
  std::optional<std::string> branch;
  std::optional<std::string> baseRef;
  std::optional<bool> startFromOrigin;
  std::optional<std::string> worktreePath;
};
T3_FIELDS(WorkspaceStrategy, type, branch, baseRef, startFromOrigin, worktreePath)

/// Made means that its files are there, and that submodules, ignored files and setup may be owed.
enum class WorktreeStage { Planned, Made, Ready, Removed };
T3_ENUM_NAMES(WorktreeStage, "planned", "made", "ready", "removed")

/// Snapshots from before and after a worktree's setup.
struct SetupSpan {
  std::string from;
  std::string to;
};
T3_FIELDS(SetupSpan, from, to)

/// A worktree that t3d makes, or made, for a thread.
struct WorktreePlan {
  /// The repository's shared git folder.
  std::string repository;
  std::string path;
  /// The one that it was last seen on.
  std::string branch;
  /// Empty for the default branch.
  std::optional<std::string> baseRef;
  bool startFromOrigin = false;
  /// Known once the base is resolved. It is stored before the worktree is made.
  std::optional<std::string> baseCommit;
  bool fetched = false;
  WorktreeStage stage = WorktreeStage::Planned;
  /// Whoever asked for it may run what the repository brings: hooks and setup scripts.
  bool trusted = true;
  bool runsScripts = true;
  bool hasScripts = false;
  /// The scripts have succeeded, and nothing that they made has been thrown away.
  bool setUp = false;
  /// Set once its folder is gone, which is after the stage says so.
  std::optional<Time> removedAt;
  /// It will not come back, and only the files that were set aside are left. If its change has landed, the
  /// next turn gets a new one, from `baseRef`.
  bool retired = false;
  /// The caller chose the name of its branch.
  bool branchWasNamed = false;
  /// The branch that t3d made, once the worktree has been on another.
  std::optional<std::string> madeBranch;
  /// The other threads that work in it, and wait for it to be ready.
  std::vector<ThreadId> awaitedBy;
  /// What its setup has made, which is no part of its change. The first, and the latest few.
  std::vector<SetupSpan> setups;
  /// The files before the setup that is under way.
  std::optional<std::string> setupFrom;
  /// It was put on a branch that is someone else's, and which t3d never deletes.
  bool opensBranch = false;
  /// The teardown scripts that are owed, as the project had them when the setup began.
  std::vector<Script> teardown;
  /// What its setup started has been ended, so the next turn begins with another.
  bool isDown = false;
};
T3_FIELDS(WorktreePlan, repository, path, branch, baseRef, startFromOrigin, baseCommit, fetched, stage,
          trusted, runsScripts, hasScripts, setUp, removedAt, retired, branchWasNamed, madeBranch, awaitedBy,
          setups, setupFrom, opensBranch, teardown, isDown)

/// A thread's move into a worktree that is still being made.
struct Move {
  std::string subdirectory;
  std::optional<Message> continuation;
  /// How long a running turn then has to end by itself, in milliseconds.
  std::int64_t graceMs = 0;
};
T3_FIELDS(Move, subdirectory, continuation, graceMs)

/// A shell command that runs for a thread under a keeper, from before its spawn until its tree is gone.
struct ShellJob {
  AgentId id;
  std::string command;
  std::string cwd;
  /// The item that shows its output, and how much of the output that holds.
  std::int64_t item = 0;
  std::uint64_t outputOffset = 0;
  /// Empty once it is being stopped.
  std::optional<Time> deadline;
  bool timedOut = false;
  int launches = 1;
  /// Otherwise it is a setup script, unless it `isOutside`.
  bool isCheck = false;
  Time launchedAt;
  std::optional<std::int64_t> timeoutMs;
  /// It was allowed to run with the owner's rights.
  bool isOutside = false;
};
T3_FIELDS(ShellJob, id, command, cwd, item, outputOffset, deadline, timedOut, launches, isCheck, launchedAt,
          timeoutMs, isOutside)

inline constexpr int portsPerWorktree = 10;
inline constexpr Duration teardownTimeout = std::chrono::minutes(1);

/// A check may need what an async setup script is still installing, or that script may be a watcher. So one
/// that fails soon after such a script began is run again, at growing pauses. Gives the next pause, if there
/// is one.
std::optional<Duration> pauseBeforeRecheck(Duration sinceScriptBegan);

enum class ScriptRole { Setup, Teardown, Manual };
T3_ENUM_NAMES(ScriptRole, "setup", "teardown", "manual")

enum class ScriptStop { Asked, TimedOut, DaemonStopped };
T3_ENUM_NAMES(ScriptStop, "asked", "timed_out", "daemon_stopped")

/// A script that runs under a keeper beside the thread's turns, or what a setup script has left running.
struct ScriptRun {
  AgentId id;
  Script script;
  ScriptRole role = ScriptRole::Manual;
  Time startedAt;
  /// Where its log begins in its keeper's output.
  std::uint64_t outputOffset = 0;
  std::optional<ScriptStop> stop;
  /// Such as "exited with code 3", once its tree is gone.
  std::optional<std::string> end;
  std::optional<std::int64_t> exitCode;

  [[nodiscard]] bool isRunning() const { return !end; }
  [[nodiscard]] std::optional<Time> deadline() const {
    return role == ScriptRole::Teardown && !stop && !end ? std::optional(startedAt + teardownTimeout)
                                                         : std::nullopt;
  }
};
T3_FIELDS(ScriptRun, id, script, role, startedAt, outputOffset, stop, end, exitCode)

/// Wanted means that it begins once nothing else is going on in the worktree.
enum class TeardownStage { None, Wanted, UnderWay };
T3_ENUM_NAMES(TeardownStage, "none", "wanted", "under_way")

enum class OutsideStatus { Asked, Allowed, Running, Exited, Declined, TimedOut, Failed, Cancelled };
T3_ENUM_NAMES(OutsideStatus, "asked", "allowed", "running", "exited", "declined", "timed_out", "failed",
              "cancelled")

/// A command that a sandboxed agent has asked to have run outside. It ends with its turn.
struct OutsideCommand {
  /// That of its approval.
  RequestId id;
  std::string command;
  std::int64_t timeoutMs = 0;
  OutsideStatus status = OutsideStatus::Asked;
  /// The one with its output.
  std::optional<std::int64_t> item;
  /// Why it was declined, or how it failed.
  std::string detail;
  /// Its agent has had the result, so the same command is now a new one.
  bool heard = false;

  [[nodiscard]] bool hasEnded() const { return status >= OutsideStatus::Exited; }
};
T3_FIELDS(OutsideCommand, id, command, timeoutMs, status, item, detail, heard)

struct PrunedWorktree {
  ThreadId threadId;
  std::string title;
  std::string path;
  std::string reason;
  std::uint64_t bytes = 0;
};
T3_FIELDS(PrunedWorktree, threadId, title, path, reason, bytes)

} // namespace t3::core
