#pragma once

// What a pull request needs of git. The rules of landing.hpp hold here too.

#include "t3/git/landing.hpp"

namespace t3::git {

/// Every URL that each of two remotes goes by, without a login. They differ when one works in a fork.
struct Route {
  /// The remote that the target is pulled from.
  std::vector<std::string> base;
  /// The one that the branch is pushed to.
  std::vector<std::string> head;
};

/// Without a target, that of the repository's usual remote. Without a branch, `head` is empty.
Result<Route> routeOf(const Path& repository, const std::optional<std::string>& target,
                      const std::optional<std::string>& branch);

/// Fetches the target from the route's base, and gives its tip there.
Result<std::string> fetchTarget(const Path& repository, const std::string& target);

struct FetchedPull {
  std::string commit;
  /// The branch that it comes from, if a push of that name from here would add to it.
  std::optional<std::string> branch;
  /// What it goes into, such as "origin/main".
  std::string baseRef;
};

/// Fetches a pull request's head and its target, from the remote that `usualTarget` is pulled from. `target`
/// and `branch` are what its host says of it, if that is known.
Result<FetchedPull> fetchPullRequest(const Path& repository, std::int64_t number,
                                     const std::string& usualTarget, const std::optional<std::string>& target,
                                     std::optional<std::string> branch);

/// Asks the remote that the branch is pushed to where it is.
Result<std::optional<std::string>> pushedTip(const Path& repository, const std::string& branch);

/// Deletes the branch on that remote, unless it has moved on from `commit`.
Result<> deletePushed(const Path& repository, const std::string& branch, const std::string& commit);

struct Fit {
  std::vector<std::string> conflicts;
  /// The change would add nothing.
  bool isContained = false;
};

Result<Fit> fitOn(const Path& repository, const std::string& tip, const Range& change);

/// Where the target was before a host merged the commits of `change` into it, ending in `merged`.
Result<std::string> tipBeforeMerge(const Path& repository, const std::string& merged, const Range& change);

Result<std::string> treeAt(const Path& repository, const std::string& commit);

/// The commit that `keepCommit` has put there, if any.
Result<std::optional<std::string>> keptCommit(const Path& repository, const std::string& ref);

/// Whether the commit has the files of some well-known CI service.
Result<bool> configuresCi(const Path& repository, const std::string& commit);

} // namespace t3::git
