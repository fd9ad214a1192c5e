#include "own_tree.hpp"

#include "t3/git/snapshots.hpp"

#include <string>
#include <vector>

namespace t3::git {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;
using Paths = std::vector<std::string>;

const std::string mixedWork = R"(
    echo staged > src/a.txt; echo new > added; git add -A; echo unstaged >> src/a.txt; rm docs/b.txt
    echo untracked > loose; echo KEY=1 > .env; chmod 600 .env)";

TEST_CASE("a removed worktree comes back as it was") {
  const auto [setUp, work] = GENERATE(table<std::string, std::string>({
      {"", ""},
      {"", mixedWork},
      {"", "git checkout -q --detach; echo x > x; save;" + mixedWork},
      {"", "git checkout -q -b other; save;" + mixedWork},
      {"", "touch planned; git add -N planned; git rm -q --cached run; git mv docs papers; echo x > a.log; "
           "git add -f a.log"},
      {"", "git update-index --assume-unchanged run docs/b.txt; git update-index --skip-worktree src/a.txt;"
           "echo hidden | tee run src/a.txt; rm docs/b.txt"},
      {"", "mkdir -p empty/too build/x; touch build/x/y; chmod 500 build/x; ln -s ../../repo out; ln -s "
           "../../repo a.log"},
      {"", "rm -r docs run; echo file > docs; mkdir run; touch run/x \"$(printf 'a\\n\"b\\377')\" ./:x; "
           "chmod 600 run/x"},
      {"", "git init -q inner; (cd inner; touch f; save); git init -q docs/empty; truncate -s 20M huge"},
      {"", "git init -q inner; (cd inner; touch f; save); git add inner 2> /dev/null; git init -q src"},
      {"", "git update-index --split-index --untracked-cache;" + mixedWork},
      {"", "git sparse-checkout set --sparse-index src; echo x > src/a.txt; mkdir far; touch far/away"},
      {"git sparse-checkout set src", "git sparse-checkout disable; echo x > docs/b.txt"},
      {"echo '* text=auto' > .gitattributes; save", R"(printf 'a\r\nb\r\n' | tee src/a.txt dos)"},
      {"git config filter.x.clean 'head -n 1'; echo 'book filter=x' > .gitattributes; save", "seq 3 > book"},
      {"git-crypt init; echo 'secret filter=git-crypt' > .gitattributes; echo a > secret; save",
       "echo b >> secret"},
  }));
  CAPTURE(setUp, work);
  const OwnTree box(setUp);
  box.inTree(work);
  const std::string before = box.state();
  box.remove();
  CHECK(box.sh("ls -A ../trees .git/worktrees; git reflog expire --expire=now --all; git gc -q --prune=now; "
               "git fsck --no-dangling") == "../trees:\n\n.git/worktrees:");

  for (int repeat = 0; repeat < 2; ++repeat) {
    must(restoreWorktree(box.own, {}));
    CHECK(box.state() == before);
  }
  CHECK(box.sh("git fsck --no-dangling; git for-each-ref refs/t3; ls .git | grep t3- || true").empty());
  CHECK_FALSE(pathExists(box.own.sideFolder));
}

TEST_CASE("a removal touches nothing but its own worktree") {
  const OwnTree box("git worktree add -q ../trees/sibling; git worktree add -q ../away; mv ../away ../moved");
  box.inTree("ln -s ../../repo main; ln -s ../sibling build; echo x > .env");
  const auto others = [&] {
    return Sandbox::filesOf(box.repo) + Sandbox::filesOf(box.root / "trees/sibling");
  };
  const std::string before = others();
  CHECK(box.remove().setAside == Paths{".env"});
  CHECK(others() == before);
  CHECK(box.sh("git fsck --no-dangling; ls .git/worktrees; stat -c %a ../side/one") == "away\nsibling\n700");
  // A repeat keeps what was set aside.
  box.remove();
  CHECK(pathExists(box.own.sideFolder / ".env"));
}

TEST_CASE("what could not be brought back is refused") {
  const std::string conflict =
      "git checkout -q -b x; echo x > run; save; git checkout -q -; echo y > run; save;";
  const auto [work, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"git worktree lock .", "is locked"},
      {conflict + "! git merge x", "merge is in progress"},
      {conflict + "! git rebase x", "rebase is in progress"},
      {"echo x > run; git stash; echo y > run; save; ! git stash pop", "conflict in \"run\""},
      {"git checkout -q --orphan fresh", "no commit"},
      {"git worktree add -q build/inner", "lies inside"},
      {"truncate -s 101M huge", "\"huge\" (101 MiB)"},
      {"rm .git", "not the worktree"},
      {"rm .git; git init -q", "not the worktree"},
      {"git worktree add -q ../sibling; cp ../sibling/.git .", "not the worktree"},
      {R"(git worktree add -q ../sibling; mv "$PWD" ../aside; ln -s sibling "$PWD")", "not the worktree"},
  }));
  CAPTURE(work);
  const OwnTree box;
  box.inTree(work);
  const std::string before = box.traces();
  CHECK_THAT(errorOf(saveWorktree(box.own, true)).message, Contains(cause));
  CHECK_FALSE(removeWorktree(box.own, {}));
  CHECK(box.traces() == before);
}

TEST_CASE("past the limit, caches go, and other ignored files only when asked") {
  const OwnTree box;
  box.inTree("mkdir -p node_modules build/target; touch .env build/notes build/target/CACHEDIR.TAG; truncate "
             "-s 100M node_modules/x");
  CHECK(must(saveWorktree(box.own, false)).setAside == Paths{".env", "build", "node_modules"});

  box.inTree("echo x > .env");
  const Removal shed = must(saveWorktree(box.own, false));
  CHECK(shed.setAside == Paths{".env", "build/notes"});
  CHECK(shed.discarded == Paths{"build/target", "node_modules"});

  box.inTree("truncate -s 60M a.log; truncate -s 70M huge");
  CHECK_THAT(errorOf(saveWorktree(box.own, false)).message,
             Contains("\"a.log\" (60 MiB)") && Contains("--discard-ignored"));
  CHECK(box.remove(true).discarded == Paths{"a.log", "build/target", "node_modules"});
  must(restoreWorktree(box.own, {}));
  CHECK(box.inTree("cat .env; ls huge build/*; test ! -e a.log") == "x\nbuild/notes\nhuge");
}

TEST_CASE("ignored files that would fit are given up when asked, but for the smallest") {
  const OwnTree box;
  box.inTree("mkdir node_modules build; touch .env node_modules/x; truncate -s 2M build/app");
  CHECK(must(saveWorktree(box.own, false, {.caches = true})).discarded == Paths{"node_modules"});
  const Removal removal = must(saveWorktree(box.own, true));
  CHECK(removal.discarded == Paths{"build", "node_modules"});
  CHECK(removal.setAside == Paths{".env"});
}

TEST_CASE("submodules come back, unless they hold work") {
  const OwnTree box(nestedSubmodules);
  must(populateWorktree(box.repo, box.tree, Submodules::Recursive));
  const auto [work, cause] = GENERATE(table<std::string, std::string>({
      {"echo kept > a.log", ""},
      {"echo x > file", "has changes"},
      {"touch untracked", "has changes"},
      {"git update-index --assume-unchanged file; echo x > file", "has changes"},
      {"save; cd ..; save; cd ../..; save", "nowhere else"},
      {"git checkout -q -b side; save; git checkout -q -", "nowhere else"},
      {"echo x > file; git stash", "nowhere else"},
      {"save; git branch side; cd ../../..; git submodule -q deinit -f --all", "nowhere else"},
  }));
  CAPTURE(work);
  box.inTree("cd lib/mid/leaf;" + work);
  if (!cause.empty()) {
    CHECK_THAT(errorOf(saveWorktree(box.own, true)).message, Contains(cause));
    return;
  }
  const std::string before = box.state();
  box.remove();
  must(restoreWorktree(box.own, {}));
  CHECK(must(populateWorktree(box.repo, box.tree, Submodules::Recursive)).empty());
  CHECK(box.state() == before);
}

TEST_CASE("a branch that changed meanwhile is never moved, and no work is lost") {
  const auto [change, branch] = GENERATE(table<std::string, std::string>({
      {"git branch -D t3/work", "t3/work"},
      {"git checkout -q t3/work; touch later; save; git checkout -q main", "t3/work"},
      {"git checkout -q t3/work; echo clash > loose; save; git checkout -q main", "t3/work-restored"},
      {"git checkout -q t3/work; echo clash > .env; git add -f .env; save; git checkout -q main",
       "t3/work-restored"},
      {"git checkout -q t3/work", "t3/work-restored"},
      {"git branch -f t3/work main", "t3/work-restored"},
      {"git branch -f t3/work main; git branch t3/work-restored", "t3/work-restored-2"},
  }));
  CAPTURE(change);
  const OwnTree box;
  const std::string head = box.inTree("touch mine; save; git rev-parse HEAD");
  const std::string work = "git diff; git diff --cached; cat loose .env mine";
  const std::string before = box.inTree(mixedWork + "\n" + work);
  box.remove();
  const std::string tip =
      box.sh("(" + change + ") > /dev/null; git rev-parse -q --verify t3/work || echo " + head);
  must(restoreWorktree(box.own, {}));
  CHECK(box.inTree("git branch --show-current") == branch);
  CHECK(box.inTree(work) == before);
  CHECK(box.sh("git rev-parse t3/work") == tip);
}

TEST_CASE("a worktree that was deleted by hand comes back from a snapshot") {
  const OwnTree box;
  box.inTree("echo old > loose");
  if (GENERATE(false, true)) {
    must(saveWorktree(box.own, false));
  }
  const std::string head =
      box.inTree("touch mine; save; echo new > loose; rm run; touch extra; git rev-parse HEAD");
  must(checkpoint(box.tree, "refs/t3/one/1"));
  const std::string before = box.state();
  box.sh(std::string("rm -r ../trees;") + GENERATE("", "git worktree prune; git branch -D t3/work"));
  if (GENERATE(false, true)) {
    box.remove();
  }
  must(restoreWorktree(box.own, "refs/t3/one/1"));
  CHECK(box.state() == before);
  CHECK(box.sh("git rev-parse t3/work") == head);
}

TEST_CASE("a snapshot overrides neither a removal nor later commits") {
  const OwnTree box;
  box.inTree("echo early > loose");
  must(checkpoint(box.tree, "refs/t3/one/1"));
  box.inTree("echo late > loose; save");
  const std::string committed = box.state();
  box.sh("rm -r ../trees");
  must(restoreWorktree(box.own, "refs/t3/one/1"));
  CHECK(box.state() == committed);

  box.inTree(mixedWork);
  const std::string before = box.state();
  box.remove();
  must(checkpoint(box.repo, "refs/t3/one/2"));
  must(restoreWorktree(box.own, "refs/t3/one/2"));
  CHECK(box.state() == before);
}

TEST_CASE("what is written between the save and the removal comes back too") {
  const OwnTree box;
  box.inTree("echo early > loose");
  const Removal removal = must(saveWorktree(box.own, false));
  box.inTree("echo late > loose; echo late >> run; mkdir new; echo late > new/file; echo late > late.log");
  const std::string files = Sandbox::filesOf(box.tree);
  must(removeWorktree(box.own, removal));
  must(restoreWorktree(box.own, {}));
  CHECK(Sandbox::filesOf(box.tree) == files);
}

TEST_CASE("with nothing saved, the branch comes back at the base") {
  const OwnTree box;
  const std::string before = box.state();
  box.sh("rm -r ../trees; git worktree prune; git branch -D t3/work; save");
  must(restoreWorktree(box.own, "refs/t3/one/missing"));
  CHECK(box.state() == before);
}

TEST_CASE("retiring puts saved work on a branch") {
  const auto [work, kept, branches] = GENERATE(table<std::string, std::string, std::string>({
      {"", "", "main"},
      {"save", "", "main t3/work"},
      {"git checkout -q --detach; echo x > loose; save", "x", "main t3/work-saved"},
      {"echo s > loose; git add loose; echo x > loose", "x", "main t3/work-saved"},
      {"git checkout -q --detach; git -C ../../repo checkout -q t3/work", "", "main t3/work"},
      {R"(git checkout -q --detach; echo x > loose; save; rm -r "$PWD")", "", "main t3/work-saved"},
  }));
  CAPTURE(work);
  const OwnTree box;
  CHECK_THAT(errorOf(retireWorktree(box.own)).message, Contains("still there"));
  box.inTree(work);
  box.remove();
  const auto name = must(retireWorktree(box.own));
  CHECK((name ? box.sh("git show " + *name + ":loose") : "") == kept);
  CHECK_FALSE(must(retireWorktree(box.own)));
  CHECK(box.sh("echo $(git for-each-ref --format='%(refname:short)')") == branches);
  if (work.starts_with("echo s")) {
    CHECK(box.sh("git show t3/work-saved^:loose") == "s");
  }
}

TEST_CASE("a worktree's state and size are told") {
  const OwnTree box("git clone -q --bare . ../far; git remote add origin ../far");
  const auto stateAfter = [&](const std::string& work) {
    box.inTree(work);
    const WorktreeState state = must(inspectWorktree(box.own));
    return std::vector{state.uncommitted, state.hasCommits, state.merged};
  };
  CHECK(stateAfter("touch a.log") == std::vector{false, false, false});
  CHECK(stateAfter("git config status.showUntrackedFiles no; touch a") == std::vector{true, false, false});
  CHECK(stateAfter("save") == std::vector{false, true, false});
  CHECK(stateAfter("git -C ../../repo push -q origin t3/work:main") == std::vector{false, true, true});
  CHECK(stateAfter("git checkout -q --detach; save") == std::vector{true, true, false});
  CHECK(std::to_string(diskUse(box.tree)) == box.inTree("du -sB1 . | cut -f1"));
  CHECK(diskUse(box.root / "missing") == 0);
}

} // namespace
} // namespace t3::git
