#pragma once

// `t3 confine PLAN COMMAND...` runs a command in a sandbox, and looks after it from outside for as long as it
// runs.

#include "t3/config/settings.hpp"

#include <span>

namespace t3::sandbox {

/// What the daemon tells `t3 confine`, which then looks at the disk so that the event loop need not.
struct Plan {
  std::string base;
  std::string worktrees;
  /// It holds the process's token. If there is none, one is made for as long as the command runs.
  std::string privateFolder;
  /// What the thread keeps from one process to the next.
  std::string threadFolder;
  std::string caches;
  /// What it sees in the place of all attachments.
  std::string attachments;
  /// The command's folder, if empty.
  std::string checkout;
  /// Worktrees of other repositories, which it uses as it does its own.
  std::vector<std::string> companions;
  std::string project;
  bool writes = false;
  core::Network network = core::Network::Open;
  /// The command runs without a sandbox where none can be made.
  bool isOptional = false;
  config::SandboxSettings settings;
  std::vector<std::string> otherProjects;
  /// Those that settings give to provider instances.
  std::vector<std::string> otherHomes;
  /// Of this process's own variables, those that the command does not get.
  std::vector<std::string> unset;

  // Empty for any command but an agent.
  std::string driver;
  std::vector<std::string> stateDirs;
  std::string resumeId;
  /// The `threadFolder` of the thread whose conversation it is to copy.
  std::string sourceFolder;
};
T3_FIELDS(Plan, base, worktrees, privateFolder, threadFolder, caches, attachments, checkout, companions,
          project, writes, network, isOptional, settings, otherProjects, otherHomes, unset, driver, stateDirs,
          resumeId, sourceFolder)

// Files in `threadFolder`, with a host on each line.
inline constexpr const char* allowedHostsFile = "allowed-hosts";
/// Those that it has been refused since the daemon last took the file away.
inline constexpr const char* refusedHostsFile = "refused-hosts";

/// Where a thread's agent keeps what would be in `folder`.
Path stateFolderOf(const Path& threadFolder, const Path& folder);

/// Refuses a checkout in which the sandbox could write the user's own settings.
Result<> checkHoldsNoHome(const Path& checkout);

/// The whole of `t3 confine`; `arguments` are those after "confine".
int runConfine(std::span<char*> arguments);

} // namespace t3::sandbox
