#pragma once

// What a person does to a checkout by hand. The rules of git.hpp hold here too. None of it overwrites a file
// that git does not have, not even an ignored one.

#include "t3/git/changes.hpp"

namespace t3::git {

/// At HEAD.
Result<> createBranch(const Path& top, const std::string& name, bool switchesToIt);

/// For a remote's branch, such as "origin/fix", it is the local one of that name, which is made if need be.
/// Gives the local name.
Result<std::string> switchBranch(const Path& top, const std::string& name);

/// Makes the branch at `commit`, or moves it there if it is behind, and switches to it.
Result<> switchToCommit(const Path& top, const std::string& branch, const std::string& commit);

struct Upstream {
  std::string branch;
  /// Such as "origin/main".
  std::string name;
  std::string commit;
  /// It has commits that the branch lacks.
  bool isAhead = false;
};

/// That of the current branch. Fails if the two have diverged.
Result<Upstream> fetchUpstream(const Path& top);

/// Fast-forwards the current branch, which must be `branch`.
Result<> advanceBranch(const Path& top, const std::string& branch, const std::string& commit);

struct LoggedCommit {
  std::string id;
  /// ISO 8601.
  std::string time;
  std::string subject;
};

/// Newest first.
Result<std::vector<LoggedCommit>> commitsIn(const Path& top, const Range& range, std::size_t limit);

struct Uncommitted {
  Change change;
  std::vector<std::string> paths;
  /// Those that no snapshot holds.
  std::vector<std::string> leftOut;
};

/// The files that `status` lists, or these of them.
Result<Uncommitted> uncommittedChange(const Path& top, const std::optional<std::vector<std::string>>& only);

} // namespace t3::git
