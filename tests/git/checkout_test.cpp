#include "sandbox.hpp"

namespace t3::git {
namespace {

using Catch::Contains;
using test::must;

struct Kind {
  std::string name;
  std::string setUp;
  /// Must succeed in the new worktree, to show that the feature took effect.
  std::string proof = "test -f src/a.txt";
  /// What is passed as the repository, from `repo`.
  std::string folder = ".";
  std::string initOptions;
};

const std::string upperFilter =
    "git config filter.up.smudge 'tr a-z A-Z'; git config filter.up.clean 'tr A-Z a-z';";
const std::string isFiltered = "grep -q ONE src/a.txt";
const std::string writeHook =
    R"(printf '#!/bin/sh\necho $3 > hooked\n' > $h/post-checkout; chmod +x $h/post-checkout;)";

const std::vector<Kind> kinds{
    {"plain", "", "test -x run && test -L link"},
    {"dirty", "echo x > src/a.txt; echo y > staged; git add staged", "test ! -e staged"},
    {"a subdirectory", "", "test -d docs", "src"},
    {"a linked worktree", "git worktree add -q ../other", "test -d docs", "../other"},
    {"bare", "git clone -q --bare . ../bare", "test -d docs", "../bare"},
    {"bare root", "git clone -q --bare . ../b/.bare; echo 'gitdir: ./.bare' > ../b/.git", "test -d docs",
     "../b"},
    {"shallow", "save; git clone -q --depth 1 --no-local . ../shallow",
     "test $(git rev-list --count HEAD) = 1", "../shallow"},
    {"shallow, with no merge base",
     "git checkout -q --orphan other; save; git checkout -q main; save;"
     "git clone -q --depth 1 --no-single-branch --no-local . ../shallow",
     "! git merge-base HEAD origin/other", "../shallow"},
    {"index version 4", "git update-index --index-version 4"},
    {"a submodule", "git init -q sub; (cd sub; save); git submodule -q add ./sub; save", "test -d sub"},
    {"features that are off or unused",
     "git lfs install --skip-repo; git config core.sparseCheckout false; git config core.autocrlf input;"
     "printf '# no filter\\n* text=auto\\n' > .gitattributes; save"},
    {"sparse", "git sparse-checkout set src", "test -d src && test ! -e docs"},
    {"sparse by an included file",
     "git config -f .git/more core.sparseCheckout true; git config include.path more;"
     "echo /src/ > .git/info/sparse-checkout",
     "test -d src && test ! -e docs"},
    {"a filter in a subfolder", upperFilter + "echo '*.txt filter=up' > src/.gitattributes; save",
     isFiltered},
    {"a filter only in the commit",
     upperFilter + "echo '*.txt filter=up' > .gitattributes; save; git rm -q .gitattributes", isFiltered},
    {"a filter in info/attributes", upperFilter + "echo '*.txt filter=up' > .git/info/attributes",
     isFiltered},
    {"a filter in the global file",
     upperFilter + "mkdir -p ~/.config/git; echo '*.txt filter=up' > ~/.config/git/attributes", isFiltered},
    {"a filter in core.attributesFile",
     upperFilter + "git config --global core.attributesFile '~/named'; echo '*.txt filter=up' > ~/named",
     isFiltered},
    {"LFS", "git lfs install --skip-repo; git lfs track '*.bin'; echo large > a.bin; save",
     "grep -q large a.bin && git show HEAD:a.bin | grep -q oid"},
    {"working-tree-encoding",
     R"(echo 'wide working-tree-encoding=UTF-16LE' > .gitattributes; printf 'h\0i\0' > wide; save)",
     "test $(wc -c < wide) = 4"},
    {"CRLF", "echo '*.txt eol=crlf' > .gitattributes; save", "test $(wc -c < src/a.txt) = 5"},
    {"a hook", "h=.git/hooks;" + writeHook, "grep -q 1 hooked"},
    {"core.hooksPath", "h=~/hooks; mkdir -p $h; git config --global core.hooksPath $h;" + writeHook,
     "grep -q 1 hooked"},
    {"a conditional include",
     "git config -f ~/more core.autocrlf true; git config --global 'includeIf.onbranch:t3/**.path' '~/more'",
     "test $(wc -c < src/a.txt) = 5"},
    {"a split index", "git update-index --split-index"},
    {"a replaced object", "git replace HEAD:src/a.txt HEAD:docs/b.txt", "grep -q two src/a.txt"},
    {"a partial clone",
     "git config uploadpack.allowFilter true; git clone -q -n --no-local --filter=blob:none . ../partial",
     "grep -q one src/a.txt", "../partial"},
    {"sha256", "", "test $(git rev-parse HEAD | wc -c) = 65", ".", "--object-format=sha256"},
};

std::string contentOf(const Path& worktree) {
  return Sandbox::sh(worktree, R"(
      git rev-parse HEAD; git status --porcelain; git ls-files --stage -t
      find . -mindepth 1 ! -name .git -printf '%p %y %m %l\n' | sort
      find . -type f ! -name .git -exec cksum {} + | sort)");
}

TEST_CASE("a worktree is what git worktree add makes") {
  const Kind& kind = GENERATE(from_range(kinds));
  CAPTURE(kind.name);
  const Sandbox box(Use::Probe, kind.initOptions);
  box.sh(kind.setUp);
  const Path repository = box.repo / kind.folder;
  const Base base = must(resolveBase(repository, {}));
  REQUIRE(base.commit == Sandbox::sh(repository, "git rev-parse main"));

  must(createWorktree(repository, {.path = box.tree, .branch = "t3/it's", .commit = base.commit}));

  const Path reference = box.root / "reference";
  Sandbox::sh(repository, "git worktree add -q -b t3/reference \"" + reference.string() + "\" main");
  CHECK(contentOf(box.tree) == contentOf(reference));
  Sandbox::sh(box.tree, kind.proof);
  CHECK(Sandbox::sh(box.tree, "git symbolic-ref HEAD") == "refs/heads/t3/it's");
  CHECK_THAT(Sandbox::sh(box.tree, "git config --list"), !Contains("branch.t3/"));
  CHECK_THAT(Sandbox::sh(box.tree, "git worktree list --porcelain; git fsck 2>&1"),
             Contains(box.tree.string()) && !Contains("locked") && !Contains("prunable") &&
                 !Contains("error"));
}

TEST_CASE("checkouts are found from any of their folders") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh("git worktree add -q --detach ../linked; git worktree add -q ../gone; rm -r ../gone;"
         "git worktree add -q inner; rm inner/.git; ln -s repo/src ../alias; git clone -q --bare . ../bare");

  for (const Path& path : {box.repo, box.repo / "run", box.root / "alias", box.repo / ".git/refs"}) {
    const Checkout main = must(locate(path)).value();
    CHECK(main.top == box.repo);
    CHECK(main.commonDir == box.repo / ".git");
    CHECK(main.branch == "main");
    CHECK_FALSE(main.linked);
  }
  for (const Path& path : {box.repo / "src", box.root / "linked/src"}) {
    const auto all = must(listCheckouts(path));
    REQUIRE(all.size() == 2);
    CHECK(all[0].top == box.repo);
    CHECK(all[1].top == box.root / "linked");
    CHECK(all[1].commonDir == box.repo / ".git");
    CHECK(all[1].linked);
    CHECK_FALSE(all[1].branch);
  }
  CHECK(must(locate(box.root / "bare/refs")).value().top == box.root / "bare");
  CHECK_FALSE(must(locate(box.root)));
  CHECK_THAT(test::errorOf(locate(box.root / "gone")).message, Contains("does not exist"));
}

TEST_CASE("the environment does not redirect git") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const std::string commit = box.sh("git init -q ../decoy; git rev-parse HEAD");
  const std::array names{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
                         "GIT_OBJECT_DIRECTORY"};
  for (const char* name : names) {
    setenv(name, (box.root / "decoy/.git").c_str(), 1);
  }
  CHECK(must(locate(box.repo)).value().top == box.repo);
  must(createWorktree(box.repo, {.path = box.tree, .branch = "new", .commit = commit}));
  for (const char* name : names) {
    unsetenv(name);
  }
  CHECK(Sandbox::sh(box.tree, "git status --porcelain --branch") == "## new");
}

} // namespace
} // namespace t3::git
