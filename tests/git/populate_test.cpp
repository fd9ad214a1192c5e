#include "own_tree.hpp"

#include "t3/git/confinement.hpp"

#include <string>

namespace t3::git {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;

TEST_CASE("submodules come from the source checkout, and keep their own URLs") {
  const OwnTree box(nestedSubmodules +
                    GENERATE(as<std::string>(), "", "\n(cd lib/mid; git checkout -q --detach; save); save"));
  const auto [depth, files] = GENERATE(table<Submodules, std::string>(
      {{Submodules::Recursive, "leaf\nmid"}, {Submodules::TopLevel, "mid"}, {Submodules::None, ""}}));
  const std::string config = box.sh("cat .git/config");
  CHECK(must(populateWorktree(box.repo, box.tree, depth)).empty());
  CHECK(box.inTree("git status --porcelain; find lib -name file -exec cat {} + | sort") == files);
  CHECK(box.sh("cat .git/config") == config);
  if (depth == Submodules::Recursive) {
    const std::string remotes =
        "git submodule -q foreach --recursive 'git remote -v; git rev-parse origin/main'";
    CHECK(box.inTree(remotes) == box.sh(remotes));
    box.inTree("echo edited > lib/mid/leaf/file");
    CHECK(must(populateWorktree(box.repo, box.tree, depth)).empty());
    CHECK(box.inTree("cat lib/mid/leaf/file") == "edited");
  }
}

TEST_CASE("a submodule that the source lacks comes from its URL, as far as git allows") {
  const OwnTree box(R"(git init -q ../far; (cd ../far; touch file; save)
      git -c protocol.file.allow=always submodule -q add "$PWD/../far"; save; git submodule -q deinit -f far; rm -rf .git/modules)");
  CHECK_THAT(errorOf(populateWorktree(box.repo, box.tree, Submodules::Recursive)).message,
             Contains("\"far\" was not checked out") && Contains("transport 'file' not allowed"));
  box.sh("git config --global protocol.file.allow always");
  CHECK(must(populateWorktree(box.repo, box.tree, Submodules::Recursive)).empty());
  CHECK(pathExists(box.tree / "far/file"));
}

TEST_CASE("a submodule is not cloned from a URL that a sandbox may have chosen") {
  const OwnTree box(
      R"(git config --global protocol.file.allow always; git init -q ../far; (cd ../far; touch file; save)
      git submodule -q add "$PWD/../far"; save; git submodule -q deinit -f far; rm -rf .git/modules)");
  box.inTree("echo '# edited' >> .gitmodules; git commit -qam edit");
  const HookGuard sandboxed(true);
  CHECK_THAT(errorOf(populateWorktree(box.repo, box.tree, Submodules::Recursive)).message,
             Contains("an agent may have made"));
  CHECK_FALSE(pathExists(box.tree / "far/file"));
  box.inTree("git reset -q --hard HEAD~");
  must(populateWorktree(box.repo, box.tree, Submodules::Recursive));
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
  const auto warnings = must(populateWorktree(box.repo, box.tree, Submodules::None));
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], Contains("\"loose\"") && Contains("does not ignore"));
  CHECK(box.inTree("git ls-files --others") == ".env\n:c.log\na.log\nbuild/alias\nbuild/deep/tool\nsrc/.env");
  CHECK(box.inTree("cat a.log run build/alias; stat -c %a .env build/deep/tool; echo changed > .env") ==
        "mine\ntrue\nsource\n600\n750");
  CHECK(box.sh("cat .env") == "source");
}

TEST_CASE(".worktreeinclude may be UTF-16 or a link, and fails if it cannot be read") {
  const OwnTree box(R"(printf '# note\r\n.env\r\n' | iconv -t UTF-16 > ../list; touch .env
      ln -s ../nowhere .worktreeinclude)");
  CHECK_THAT(errorOf(populateWorktree(box.repo, box.tree, Submodules::None)).message,
             Contains("is not a file"));
  box.sh("echo .env | iconv -t UTF-16LE > ../unmarked; ln -sf ../unmarked .worktreeinclude");
  CHECK_THAT(errorOf(populateWorktree(box.repo, box.tree, Submodules::None)).message,
             Contains("Save it as UTF-8"));
  box.sh("ln -sf ../list .worktreeinclude");
  must(populateWorktree(box.repo, box.tree, Submodules::None));
  CHECK(pathExists(box.tree / ".env"));
}

TEST_CASE("a link that .worktreeinclude names is followed, and one in a folder stays a link") {
  const OwnTree box(
      R"(mkdir -p ../outside/data node_modules; echo secret | tee ../outside/.env ../outside/data/x local.log
      printf '.env\nnode_modules\nbuild/\nsame.log\n' > .worktreeinclude
      ln -s ../outside/.env .env; ln -s ../local.log src/.env; ln -s run same.log; ln -s ../outside/data build
      ln -s ../../outside/.env node_modules/out; ln -s "$PWD/run" node_modules/in)");
  CHECK(must(populateWorktree(box.repo, box.tree, Submodules::None)).empty());
  CHECK(box.inTree("cat .env src/.env build/x node_modules/out") == "secret\nsecret\nsecret\nsecret");
  CHECK(box.inTree("git status --porcelain; find . -type l | sort; readlink same.log node_modules/in") ==
        "./link\n./node_modules/in\n./node_modules/out\n./same.log\nrun\n../run");
}

TEST_CASE("for an agent that is not trusted, nothing is read from outside or written there") {
  const OwnTree box(R"(mkdir ../outside ../target build; echo secret > ../outside/.env; touch build/.env
      echo .env > .worktreeinclude; ln -s ../outside/.env .env)");
  box.inTree("ln -s ../../target build");
  const HookGuard untrusted(true);
  CHECK(must(populateWorktree(box.repo, box.tree, Submodules::None)).size() == 1);
  CHECK(box.sh("find ../trees ../target -name .env -type f").empty());
  CHECK(box.inTree("cat .env") == "secret");
}

TEST_CASE(".worktreeinclude copies nested clones and empty folders, but no other worktree") {
  const OwnTree box(R"(echo build > .worktreeinclude; mkdir -p build/empty; git worktree add -q build/other
      git init -q build/clone; cd build/clone; touch file; save)");
  CHECK_THAT(must(populateWorktree(box.repo, box.tree, Submodules::None)).at(0),
             Contains("it is a worktree"));
  CHECK(box.inTree("ls build; cd build/clone; git fsck; git status --porcelain; git rev-parse HEAD") ==
        "clone\nempty\n" + box.sh("git -C build/clone rev-parse HEAD"));
}

TEST_CASE("an included folder arrives whole or not at all") {
  // No disk has room for it, and one that has reflinks needs none.
  const OwnTree box(
      "echo build > .worktreeinclude; mkdir build; touch build/a build/z; truncate -s 15T build/huge");
  const auto populated = populateWorktree(box.repo, box.tree, Submodules::None);
  if (!populated) {
    CHECK_THAT(populated.error().message, Contains("build/huge") && Contains("No space left"));
  }
  CHECK(box.inTree("git ls-files --others") == (populated ? "build/a\nbuild/huge\nbuild/z" : ""));
}

TEST_CASE("the hooks of a relative core.hooksPath run in a worktree") {
  const auto [folder, ignore] =
      GENERATE(table<std::string, std::string>({{".husky/_", "echo '*' > $h/.gitignore"},
                                                {"./build/hooks/", "true"},
                                                {"untracked", "true"},
                                                {".git/hooks", "true"},
                                                {"../shared", "true"}}));
  CAPTURE(folder);
  const OwnTree box("h=" + folder + "; mkdir -p $h; " + ignore + R"(; git config core.hooksPath $h
      printf '#!/bin/sh\necho not today; exit 1' > $h/pre-commit; chmod +x $h/pre-commit)");
  {
    const HookGuard whilePreparing(true);
    must(populateWorktree(box.repo, box.tree, Submodules::None));
  }
  CHECK(box.inTree("git status --porcelain").empty());
  CHECK(box.inTree("! git commit --allow-empty -m x 2>&1") == "not today");
  CHECK(box.sh("! git commit --allow-empty -m x 2>&1") == "not today");
}

TEST_CASE("a removal keeps no copy that a restore makes again") {
  const OwnTree box(R"(printf '.env\nnode_modules\n' > .worktreeinclude; mkdir node_modules
      echo source | tee .env src/.env node_modules/x)");
  must(populateWorktree(box.repo, box.tree, Submodules::None));
  box.inTree("echo edited > src/.env");
  const std::string before = box.state();
  const Removal removal = must(saveWorktree(box.own, false, {.copiesFrom = box.repo}));
  CHECK(removal.setAside == std::vector<std::string>{"src/.env"});
  must(removeWorktree(box.own, removal));
  must(restoreWorktree(box.own, {}));
  must(populateWorktree(box.repo, box.tree, Submodules::None));
  CHECK(box.state() == before);
}

TEST_CASE("after its repository has moved, a worktree is repaired with its submodules") {
  const OwnTree box(nestedSubmodules);
  must(populateWorktree(box.repo, box.tree, Submodules::Recursive));
  const std::string before = box.state();
  const Path moved = box.root / "deeper/moved";
  box.sh("git worktree add -q inner; mkdir ../deeper; mv \"$PWD\" ../deeper/moved");
  CHECK(holdsWork(moved, "refs/t3/one/", box.tree));
  CHECK_FALSE(holdsWork(moved, "refs/t3/one/", box.root / "another"));
  must(repairWorktrees(moved, {box.tree, moved / "inner"}));
  CHECK(box.state() == before);
  CHECK(box.inTree("git -C lib/mid/leaf ls-files --deleted --cached") == ".gitignore\nfile");
  CHECK(Sandbox::sh(moved / "inner", "git branch --show-current") == "inner");
}

} // namespace
} // namespace t3::git
