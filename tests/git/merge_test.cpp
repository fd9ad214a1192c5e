#include "sandbox.hpp"

#include "t3/git/snapshots.hpp"

namespace t3::git {
namespace {

using test::must;

/// A child that works in `box.tree` from the repository's HEAD, while its parent works in `box.repo`.
class Pair {
public:
  Pair(const std::string& parentWork, const std::string& childWork) {
    box.sh("seq 20 > numbers; echo old > old; save");
    base_ = box.sh("git rev-parse HEAD");
    must(createWorktree(box.repo, {box.tree, "child", base_}));
    box.sh(parentWork);
    Sandbox::sh(box.tree, childWork);
  }

  /// Gives the conflicts.
  [[nodiscard]] std::vector<std::string> apply() const {
    const std::string ours = must(checkpoint(box.repo, "refs/t3/test/ours")).commit;
    const std::string theirs = must(checkpoint(box.tree, "refs/t3/test/theirs")).commit;
    const Merge merge = must(mergeSnapshots(box.repo, base_, ours, theirs, MergeOf::WorkingFiles));
    if (merge.conflicts.empty()) {
      must(changeFiles(box.repo, ours, merge.commit));
    }
    return merge.conflicts;
  }

  Sandbox box;

private:
  std::string base_;
};

TEST_CASE("a child's work, committed or not, joins its parent's working files") {
  const Pair pair("sed -i s/^2$/two/ numbers; git add numbers; echo mine > mine",
                  "sed -i s/^19$/nineteen/ numbers; git rm -q old; save; echo new > new; chmod +x new");
  const std::string before = Sandbox::gitStateOf(pair.box.repo);
  for (int round = 0; round < 2; ++round) {
    CHECK(pair.apply().empty());
    CHECK(pair.box.sh("grep -x '[a-z]*' numbers; cat mine new") == "two\nnineteen\nmine\nnew");
    pair.box.sh("test -x new && test ! -e old");
    CHECK(Sandbox::gitStateOf(pair.box.repo) == before);
  }
}

TEST_CASE("a child's edit follows its parent's rename, whatever became of the history") {
  const Pair pair("git checkout -q --orphan other; git mv numbers digits; save",
                  "sed -i s/^7$/seven/ numbers");
  CHECK(pair.apply().empty());
  CHECK(pair.box.sh("test ! -e numbers && sed -n 7p digits") == "seven");
}

TEST_CASE("a conflict names its paths and changes no file") {
  const auto [parentWork, childWork, path] = GENERATE(table<std::string, std::string, std::string>({
      {"echo a > old", "echo b > old", "old"},
      {"rm old", "echo b > old", "old"},
      {"echo a > 'née \"x\"'", "echo b > 'née \"x\"'", "née \"x\""},
  }));
  const Pair pair(parentWork, childWork + "; echo harmless > extra");
  const std::string before = Sandbox::filesOf(pair.box.repo);
  CHECK(pair.apply() == std::vector{path});
  CHECK(Sandbox::filesOf(pair.box.repo) == before);
}

TEST_CASE("a merge with a snapshot that is gone fails") {
  const Sandbox box;
  CHECK(!mergeSnapshots(box.repo, "HEAD", "HEAD", std::string(40, '1'), MergeOf::Content));
}

} // namespace
} // namespace t3::git
