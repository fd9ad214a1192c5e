#include "runner.hpp"

#include "t3/base/text.hpp"
#include "t3/git/snapshots.hpp"

namespace t3::git {

Result<Merge> mergeSnapshots(const Path& repository, const std::string& base, const std::string& ours,
                             const std::string& theirs) {
  // Before git 2.40 the base cannot be named, so the three trees get a history of their own.
  const Runner git{.folder = repository};
  T3_LET(root, commitTree(git, base + "^{tree}", {}, "base"));
  T3_LET(left, commitTree(git, ours + "^{tree}", {root}, "ours"));
  T3_LET(right, commitTree(git, theirs + "^{tree}", {root}, "theirs"));
  T3_LET(finished,
         runGit(repository, {"merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", left, right},
                git.timeout));
  const Names fields = splitAtNul(finished.output);
  if (finished.status.signal != 0 || finished.status.code > 1 || fields.empty()) {
    return gitFailure(finished);
  }
  Merge merge;
  if (finished.status.succeeded()) {
    T3_LET(commit, commitTree(git, fields.front(), {ours}, "merged"));
    merge.commit = std::move(commit);
    return merge;
  }
  for (auto path = fields.begin() + 1; path != fields.end() && !path->empty(); ++path) {
    merge.conflicts.push_back(cleanUtf8(*path));
  }
  // A conflict between folders may name no file.
  if (merge.conflicts.empty()) {
    merge.conflicts.emplace_back("a renamed folder");
  }
  return merge;
}

} // namespace t3::git
