#pragma once

#include "support/helpers.hpp"

#include "t3/git/swap.hpp"

namespace t3::git {

enum class Use { Probe, ProgramOnly };

/// A repository `repo` with one commit on main, away from the machine's own git configuration.
class Sandbox {
public:
  explicit Sandbox(Use use = Use::Probe, const std::string& initOptions = "");

  /// Makes the probe rule out libgit2, until the next sandbox.
  static void useProgramOnly();

  /// Runs a shell script that must succeed and returns its output, trimmed. `save` commits everything.
  static std::string sh(const Path& folder, const std::string& script);
  std::string sh(const std::string& script) const { return sh(repo, script); }

  /// Every ref, log, worktree entry and file that making a worktree could leave behind.
  [[nodiscard]] std::string traces() const;

  /// The tree that `git add -A` would stage, as `git ls-tree -r` lists it.
  static std::string whatGitWouldAdd(const Path& top);
  /// The type, mode, link and content of everything but git's own files.
  static std::string filesOf(const Path& top);
  /// The index, HEAD, stash, reflogs, refs other than t3's, and the names in the git folder.
  static std::string gitStateOf(const Path& top);

  test::TempDir temporary;
  Path root = temporary.path() / "it's here";
  Path repo = root / "repo";
  Path tree = root / "trees" / "new one's";
};

/// Takes a snapshot and keeps it at `ref`, as a checkpoint does.
Result<Snapshot> checkpoint(const Path& top, const std::string& ref);

/// Swaps the files from `now` to `wanted`, and undoes that if it fails.
Result<SwapEnd> changeFiles(const Path& top, const std::string& now, const std::string& wanted);

inline const std::string rescueRef = "refs/t3/test/rescued";

} // namespace t3::git
