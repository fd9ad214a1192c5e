#pragma once

// Everything here blocks, so none of it is for the event loop. Any thread may call it, but the
// caller makes one change at a time in a repository. Nothing prompts.

#include "t3/base/files.hpp"
#include "t3/base/time.hpp"

#include <optional>
#include <string>
#include <vector>

namespace t3::git {

struct Checkout {
  /// The top of the working tree, with symlinks resolved; for a bare repository, the repository.
  Path top;
  /// The git folder that all checkouts of the repository share.
  Path commonDir;
  /// Empty when HEAD is detached.
  std::optional<std::string> branch;
  bool linked = false;
};

/// The checkout that holds `path`, or nothing if it is in no repository. A missing path is an error.
Result<std::optional<Checkout>> locate(const Path& path);

/// Every checkout of the repository whose folder exists, the main one first.
Result<std::vector<Checkout>> listCheckouts(const Path& repository);

struct BaseRequest {
  /// A branch, tag or commit. Without one: the remote's default branch if `fromOrigin` is set and
  /// there is a remote, else the local default branch.
  std::optional<std::string> ref;
  /// Fetch first, and prefer the remote's branch of that name.
  bool fromOrigin = false;
  /// For each exchange with the remote.
  Duration fetchTimeout = std::chrono::minutes(2);
};

struct Base {
  /// What was used, such as "origin/main".
  std::string ref;
  std::string commit;
  bool fetched = false;
  /// Why the base may be stale. A failed fetch is this when no ref was named, and an error otherwise.
  std::optional<std::string> warning;
};

Result<Base> resolveBase(const Path& repository, const BaseRequest& request);

/// Fails unless `branch` is a valid name that can be created.
Result<> checkNewBranch(const Path& repository, const std::string& branch);

/// Fails if a remote has a branch of that name, to which a push would add, unless that branch is the base.
/// The remote is asked if the base was just fetched.
Result<> checkRemotesLack(const Path& repository, const std::string& branch, const Base& base);

/// Where a local branch is, if there is one. Fails if it is checked out.
Result<std::optional<std::string>> tipOfFreeBranch(const Path& repository, const std::string& branch);

/// A branch that is not there is made in any case.
enum class BranchUse {
  New,
  /// It is taken as it is.
  Existing,
  /// The same, but it moves on to the commit if it is behind that.
  Advanced,
};

struct WorktreeRequest {
  /// A path that is this request's alone.
  Path path;
  std::string branch;
  std::string commit;
  BranchUse use = BranchUse::New;
};

/// Makes a branch and a worktree on it, as `git worktree add -b` would. All or nothing. Safe to
/// repeat after a crash: it keeps a finished worktree and redoes a half-made one.
Result<> createWorktree(const Path& repository, const WorktreeRequest& request);

} // namespace t3::git
