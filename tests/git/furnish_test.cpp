#include "own_tree.hpp"

#include <string>

namespace t3::git {
namespace {

using Catch::Contains;
using test::must;

TEST_CASE("submodules come from the source checkout, and keep their own URLs") {
  const OwnTree box(nestedSubmodules +
                    GENERATE(as<std::string>(), "", "\n(cd lib/mid; git checkout -q --detach; save); save"));
  const auto [depth, files] = GENERATE(table<Submodules, std::string>(
      {{Submodules::Recursive, "leaf\nmid"}, {Submodules::TopLevel, "mid"}, {Submodules::None, ""}}));
  const std::string config = box.sh("cat .git/config");
  CHECK(must(furnishWorktree(box.repo, box.tree, depth)).empty());
  CHECK(box.inTree("git status --porcelain; find lib -name file -exec cat {} + | sort") == files);
  CHECK(box.sh("cat .git/config") == config);
  if (depth == Submodules::Recursive) {
    const std::string remotes =
        "git submodule -q foreach --recursive 'git remote -v; git rev-parse origin/main'";
    CHECK(box.inTree(remotes) == box.sh(remotes));
    box.inTree("echo edited > lib/mid/leaf/file");
    CHECK(must(furnishWorktree(box.repo, box.tree, depth)).empty());
    CHECK(box.inTree("cat lib/mid/leaf/file") == "edited");
  }
}

TEST_CASE("a submodule that the source lacks comes from its URL, as far as git allows") {
  const OwnTree box(R"(git init -q ../far; (cd ../far; touch file; save)
      git -c protocol.file.allow=always submodule -q add "$PWD/../far"; save; git submodule -q deinit -f far; rm -rf .git/modules)");
  const auto warnings = must(furnishWorktree(box.repo, box.tree, Submodules::Recursive));
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0],
             Contains("\"far\" was not checked out") && Contains("transport 'file' not allowed"));
  box.sh("git config --global protocol.file.allow always");
  CHECK(must(furnishWorktree(box.repo, box.tree, Submodules::Recursive)).empty());
  CHECK(pathExists(box.tree / "far/file"));
}

TEST_CASE(".worktreeinclude copies the ignored files that it names") {
  const std::string list =
      GENERATE(R"(.env\nbuild/\n!build/no\n*.log\n!b.log\nloose\nrun\n)",
               R"(\357\273\277.env\r\nbuild/\r\n# note\r\n*.log\r\n!b.log\r\nloose\r\nrun\r)");
  const OwnTree box("printf '" + list + R"(' > .worktreeinclude; save
      mkdir -p build/deep node_modules; echo source | tee .env src/.env build/deep/tool a.log b.log :c.log loose run node_modules/x
      chmod 600 .env; chmod 750 build/deep/tool; ln -s deep/tool build/alias)");
  box.inTree("echo mine > a.log");
  CHECK(must(furnishWorktree(box.repo, box.tree, Submodules::None)).empty());
  CHECK(box.inTree("git ls-files --others") == ".env\n:c.log\na.log\nbuild/alias\nbuild/deep/tool\nsrc/.env");
  CHECK(box.inTree("cat a.log run build/alias; stat -c %a .env build/deep/tool; echo changed > .env") ==
        "mine\ntrue\nsource\n600\n750");
  CHECK(box.sh("cat .env") == "source");
}

TEST_CASE(".worktreeinclude follows no link out of either tree") {
  const OwnTree box(R"(mkdir ../outside ../target build; echo secret > ../outside/.env; touch build/.env
      echo .env > .worktreeinclude; ln -s ../outside linked; ln -s ../outside/.env .env)");
  box.inTree("ln -s ../../target build");
  CHECK(must(furnishWorktree(box.repo, box.tree, Submodules::None)).size() == 2);
  CHECK(box.sh("find ../trees ../target -name .env").empty());

  box.sh("mv .worktreeinclude ..; ln -s ../.worktreeinclude .");
  CHECK_THAT(must(furnishWorktree(box.repo, box.tree, Submodules::None)).at(0), Contains("was not used"));
}

TEST_CASE(".worktreeinclude is bounded") {
  const OwnTree box("echo '*.log' > .worktreeinclude; truncate -s 513M a.log; touch b.log");
  CHECK_THAT(must(furnishWorktree(box.repo, box.tree, Submodules::None)).at(0),
             Contains("512 MiB") && Contains("a.log"));
  CHECK(box.inTree("ls *.log") == "b.log");
}

} // namespace
} // namespace t3::git
