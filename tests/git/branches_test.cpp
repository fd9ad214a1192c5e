#include "sandbox.hpp"

#include "t3/git/branches.hpp"

#include <string>

namespace t3::git {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;

const std::string withRemote = "git clone -q --bare . ../far; git remote add origin ../far; git fetch -q; "
                               "git remote set-head origin main;";

std::string summaryOf(const Status& status) {
  std::string text;
  for (const ChangedFile& file : status.files) {
    text += fmt::format("{} {} +{} -{}\n", nameOf(file.kind), file.path, file.additions, file.deletions);
  }
  return text;
}

TEST_CASE("branches are listed with their checkouts") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh(
      withRemote +
      R"(git branch a-old; git tag a-old; git checkout -q -b b-new; GIT_COMMITTER_DATE='2099-01-01 00:00' git commit -q --allow-empty -m x
         git checkout -q main; git worktree add -q -b z-here ../linked)");
  const Branches branches = must(listBranches(box.root / "linked/src"));
  std::string listed;
  for (const Branch& branch : branches.all) {
    listed +=
        fmt::format("{}{}{} {} {}\n", branch.name, branch.current ? "*" : "", branch.isDefault ? "!" : "",
                    branch.remote.value_or("-"), Path(branch.worktreePath.value_or("-")).filename().string());
  }
  CHECK(listed == "z-here* - linked\nmain! - repo\nb-new - -\na-old - -\norigin/main! origin -\n");
  CHECK(branches.hasRemote);
  CHECK_FALSE(must(listBranches(box.root / "far")).all.at(0).worktreePath);
}

TEST_CASE("status counts changes against HEAD and writes nothing") {
  const Sandbox box;
  box.sh(withRemote + R"(git branch -q -u origin/main; save; git push -q; git reset -q HEAD^; save a; save b
      git mv docs/b.txt 'docs/c d.txt'; seq 2 > src/a.txt; git add src; seq 3 > src/a.txt; rm run; touch it*
      touch brief; git add brief; rm brief; mkdir new; printf 'a\nb' > new/text; printf '\0\n' > new/binary)");
  const std::string before = Sandbox::gitStateOf(box.repo);
  const Status found = must(git::status(box.repo / "src"));
  CHECK(summaryOf(found) == "renamed docs/c d.txt +0 -0\nadded new/binary +0 -0\nadded new/text +2 -0\n"
                            "deleted run +0 -1\nmodified src/a.txt +3 -1\n");
  CHECK((found.branch == "main" && found.isDefault && found.hasRemote && found.hasUpstream));
  CHECK((found.ahead == 2 && found.behind == 1));
  CHECK(Sandbox::gitStateOf(box.repo) == before);
}

TEST_CASE("status works with no commit, no files, no branch and in a sparse checkout") {
  const Sandbox box;
  box.sh("git clone -q --bare . ../bare; git sparse-checkout set src; git checkout -q --detach;"
         "git init -q ../fresh; cd ../fresh; echo x > a; git add a");
  CHECK(summaryOf(must(git::status(box.root / "fresh"))) == "added a +1 -0\n");
  CHECK(must(listBranches(box.root / "fresh")).all.empty());
  CHECK(must(git::status(box.root / "bare")).files.empty());
  const Status sparse = must(git::status(box.repo));
  CHECK((!sparse.branch && !sparse.hasRemote && sparse.files.empty()));
}

TEST_CASE("a push goes to the branch's own name, and never by force") {
  const Sandbox box;
  CHECK_THAT(errorOf(push(box.repo)).message, Contains("no remote"));
  box.sh(withRemote + "git checkout -q -b topic --track origin/main; git config push.default upstream; save");
  const Pushed pushed = must(push(box.repo));
  CHECK((pushed.remote == "origin" && pushed.branch == "topic"));
  CHECK(box.sh("git rev-parse --abbrev-ref @{u}; git -C ../far rev-parse topic") ==
        "origin/topic\n" + pushed.commit);
  CHECK(box.sh("git -C ../far rev-parse main") != pushed.commit);

  box.sh("git commit -q --amend --allow-empty -m other");
  CHECK_THAT(errorOf(push(box.repo)).message, Contains("Pull them"));
  box.sh("git checkout -q --detach");
  CHECK_THAT(errorOf(push(box.repo)).message, Contains("no branch"));
}

TEST_CASE("a clone is whole or absent") {
  const Sandbox box;
  box.sh("mkdir ../empty");
  const std::string before = box.traces();
  for (const Path& destination : {box.tree, box.root / "empty"}) {
    for (const std::string& url : {(box.root / "missing").string(), std::string("--upload-pack=touch x")}) {
      CHECK_THAT(errorOf(clone(url, destination)).message, Contains("Cloning failed"));
    }
  }
  CHECK_THAT(errorOf(clone(box.repo, box.repo / "src")).message, Contains("already exists"));
  CHECK(box.traces() == before);
  must(clone(box.repo, box.tree));
  CHECK(Sandbox::filesOf(box.tree) == Sandbox::filesOf(box.repo));
}

TEST_CASE("a URL is shown without its login") {
  CHECK(withoutLogin("https://me:p@ss@host/a@b.git?token=x") == "https://host/a@b.git");
  CHECK(withoutLogin("https://token@host:8/a") == "https://host:8/a");
  CHECK(withoutLogin("ssh://git:pass@host/a") == "ssh://git@host/a");
  CHECK(withoutLogin("git@host:a/b") == "git@host:a/b");
}

TEST_CASE("a new repository gets a first commit, or says why not") {
  const Sandbox box;
  box.sh("mkdir ../a ../b");
  CHECK_FALSE(must(initRepository(box.root / "a")));
  CHECK(box.sh("git -C ../a rev-list --count main") == "1");
  box.sh("git config --global user.name ''");
  CHECK_THAT(must(initRepository(box.root / "b")).value_or(""),
             Contains("no identity. Set user.name and user.email"));
}

} // namespace
} // namespace t3::git
