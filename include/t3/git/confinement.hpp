#pragma once

// Git beside an agent that is not trusted. The rules of git.hpp hold here too.

#include "t3/git/git.hpp"
#include "t3/process/mounts.hpp"

namespace t3::git {

/// While one exists, git runs no hooks and no file monitor for the thread that made it. Filters still run.
class WithoutHooks {
public:
  explicit WithoutHooks(bool wanted);
  WithoutHooks(const WithoutHooks&) = delete;
  WithoutHooks& operator=(const WithoutHooks&) = delete;
  ~WithoutHooks();

  static bool inForce();

private:
  bool before_;
};

/// Moving a branch takes the right to write its folder, so one that a sandbox may move is alone in a
/// folder that is named after the worktree. `stem` ends with that name.
std::string branchInOwnFolder(const std::string& stem);

/// Shows the repository that holds `cwd`, if there is one. Where `mounts` lets files be written, it keeps
/// all that tells git what to run, or where to work, from being changed, and makes empty stand-ins for what
/// could be added. If the sandbox `writes`, a worktree whose branch has its own folder can commit. Gives a
/// file that is to be removed when the sandbox ends, or an empty path.
Result<Path> confineRepository(process::Mounts& mounts, const Path& cwd, bool writes);

} // namespace t3::git
