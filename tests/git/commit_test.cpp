#include "own_tree.hpp"

#include "t3/git/changes.hpp"

namespace t3::git {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;

Result<std::optional<std::string>> commitIn(const Path& top, const Change& change,
                                            const std::string& message = "x", bool force = false) {
  const test::TempDir records;
  const Path record = records.path() / "commit";
  auto made = commitChange({top, change, message, force, record});
  must(finishCommit(record));
  return made;
}

Change allOf(const Path& top) {
  return {.range = {"HEAD", must(capture(top)).commit}, .isWhole = true};
}

/// What `work` does to the checkout, and nothing that was there before.
Change changeBy(const Sandbox& box, const std::string& work) {
  const std::string before = must(capture(box.repo)).commit;
  box.sh(work);
  return {.range = {before, must(capture(box.repo)).commit}};
}

TEST_CASE("a commit takes every change, and a failed one leaves the index") {
  const Sandbox box;
  CHECK_FALSE(must(commitIn(box.repo, allOf(box.repo))));
  box.sh(R"(echo staged > run; git add run; echo more > run; touch loose
            printf '#!/bin/sh\necho not today; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit)");
  const std::string before = box.sh("cksum .git/index");
  CHECK_THAT(errorOf(commitIn(box.repo, allOf(box.repo))).message, Contains("not today"));
  CHECK(box.sh("cksum .git/index; rm .git/hooks/pre-commit") == before);

  const std::string id = must(changeId(box.repo, allOf(box.repo)));
  const auto commit = must(commitIn(box.repo, allOf(box.repo), "#1 --amend $(x)"));
  CHECK(box.sh("git status --porcelain; git log -1 --format='%H %T %an %s'") ==
        commit.value() + " " + id + " test #1 --amend $(x)");

  box.sh("echo x > run; git stash; echo y > run; save; ! git stash pop");
  CHECK_THAT(errorOf(commitIn(box.repo, allOf(box.repo))).message, Contains("has conflicts"));
}

TEST_CASE("a change is the first commit of a repository") {
  const Sandbox box;
  box.sh("rm -rf .git; git init -q");
  CHECK(must(commitIn(box.repo, changeBy(box, "echo x > first"))));
  CHECK(box.sh("git ls-files; git rev-list --count HEAD") == "first\n1");
}

TEST_CASE("other people's work in the checkout stays as it was, staged or not") {
  const Sandbox box;
  box.sh("seq 20 > numbers; save; sed -i s/^1$/mine/ numbers; echo staged > run; git add run; touch loose");
  const Change change = changeBy(box, "sed -i s/^20$/theirs/ numbers; touch new");
  const std::string files = Sandbox::filesOf(box.repo);
  must(commitIn(box.repo, change));
  CHECK(box.sh("git show --format= --name-only; git show HEAD:numbers | grep '[a-z]'") ==
        "new\nnumbers\ntheirs");
  CHECK(box.sh("echo :; git status --porcelain") == ":\n M numbers\nM  run\n?? loose");
  CHECK(Sandbox::filesOf(box.repo) == files);
  CHECK_FALSE(must(commitIn(box.repo, {{change.range.from, must(capture(box.repo)).commit}})));
}

TEST_CASE("a change to lines that were not committed needs force") {
  const Sandbox box;
  box.sh("echo mine > run");
  const Change change = changeBy(box, "echo theirs > run");
  CHECK_THAT(errorOf(commitIn(box.repo, change)).message, Contains("run") && Contains("--force"));
  must(commitIn(box.repo, change, "x", true));
  CHECK(box.sh("git show HEAD:run") == "theirs");
}

TEST_CASE("edits in submodules are committed there, innermost first") {
  const OwnTree box(nestedSubmodules);
  const Change turn = changeBy(box, "echo edit > lib/mid/leaf/file; echo new > lib/mid/new");
  must(commitIn(box.repo, GENERATE(false, true) ? turn : allOf(box.repo), "deep"));
  CHECK(box.sh("git status --porcelain --ignore-submodules=none; git log -1 --format=%s;"
               "git submodule -q foreach --recursive git show --format=%s --name-only") ==
        "deep\ndeep\n\nleaf\nnew\ndeep\n\nfile");
}

} // namespace
} // namespace t3::git
