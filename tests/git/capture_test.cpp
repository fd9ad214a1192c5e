#include "sandbox.hpp"

#include "t3/git/snapshots.hpp"

#include <cstdlib>
#include <future>

namespace t3::git {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;
using Names = std::vector<std::string>;

const std::string testRef = "refs/t3/test/1";

std::string namesIn(const Sandbox& box) {
  return box.sh("git ls-tree --name-only " + testRef + " | tr '\\n' ' '");
}

struct Situation {
  std::string name;
  std::string setUp;
};

const std::string makeConflict = R"(
    git checkout -q -b other; echo theirs > src/a.txt; echo theirs > both; git rm -q run; save
    git checkout -q main; echo ours > src/a.txt; echo ours > both; echo ours > run; save
    git merge -q other || true; test -e .git/MERGE_HEAD
)";

const std::vector<Situation> situations{
    {"no commit", "rm -rf .git; git init -q"},
    {"no commit and no file", "rm -rf .git *; git init -q"},
    {"a detached HEAD and a stash", "git checkout -q --detach; echo x > run; git stash -q; echo y > run"},
    {"a conflict", makeConflict + "rm both"},
    {"a conflict in index version 4", makeConflict + "git update-index --index-version 4"},
    {"a locked index", "echo x > run; touch .git/index.lock"},
    {"no identity", "rm ~/.gitconfig; git config user.useConfigOnly true; echo x > run"},
    {"signing", "git config commit.gpgSign true; git config gpg.program false; echo x > run"},
    {"reflogs for every ref", "git config core.logAllRefUpdates always"},
    {"intent to add", "echo x > new; touch gone; git add -N new gone; rm gone"},
    {"ignored files", "echo '*.log' > .gitignore; touch a.log b.log; git add -f a.log; echo x > a.log"},
    {"a file out of the index", "git rm -q --cached run"},
    {"a file that became a folder", "rm run link; mkdir run link; echo x > run/x"},
    {"a folder that became a file", "rm -r src; echo x > src"},
    {"a folder that became a symlink", "mv src real; ln -s real src"},
    {"modes that do not count",
     "git config core.fileMode false; chmod -x run; echo x >> run; chmod +x docs/*"},
    {"a file outside the cone", "git sparse-checkout set --sparse-index src; mkdir docs; echo x > docs/new"},
    {"an edit outside the cone", "git sparse-checkout set src; mkdir docs; echo x > docs/b.txt"},
    {"a submodule that moved", "git init -q sub; (cd sub; save); save; (cd sub; touch x; save; touch y)"},
    {"a submodule that is gone", "git init -q sub; (cd sub; save); save; rm -rf sub"},
    {"odd names",
     R"sh(for name in -rf ':(top)x' '*' ' ' 'a"b\c' "$(printf 'a\nb')" "$(printf '\377')" src.x src0; do
                         echo x > "./$name"; done; git add src.x '[*]'; echo y > '*')sh"},
};

TEST_CASE("a snapshot is what git add -A would stage") {
  const Situation& situation = GENERATE(from_range(situations));
  const Use use = GENERATE(Use::Probe, Use::ProgramOnly);
  CAPTURE(situation.name, use);
  const Sandbox box(use);
  box.sh(situation.setUp + "\nmkdir ../tmp");
  const std::string state = Sandbox::gitStateOf(box.repo);

  const std::string temporary = std::filesystem::temp_directory_path();
  setenv("TMPDIR", (box.root / "tmp").c_str(), 1);
  const auto snapshot = checkpoint(box.repo, testRef);
  setenv("TMPDIR", temporary.c_str(), 1);

  CHECK(must(snapshot).leftOut.empty());
  CHECK(std::filesystem::is_empty(box.root / "tmp"));
  CHECK(Sandbox::gitStateOf(box.repo) == state);
  CHECK(box.sh("git fsck --strict >&2; git ls-tree -r " + testRef) == Sandbox::whatGitWouldAdd(box.repo));
  CHECK(box.sh("git log -1 --format=%P " + testRef) == box.sh("git rev-parse -q --verify HEAD || true"));
}

TEST_CASE("a snapshot runs no hook or monitor, and line ends do not stop it") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh(
      R"(for hook in pre-commit post-commit post-index-change post-checkout reference-transaction monitor; do
              printf '#!/bin/sh\ntouch ../ran; exit 1\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
            git config core.fsmonitor .git/hooks/monitor
            git config core.autocrlf input; git config core.safecrlf true; printf 'x\r\n' > run)");
  const std::string commit = must(checkpoint(box.repo, testRef)).commit;
  CHECK(must(changedFiles(box.repo, {.from = "HEAD", .to = commit})).size() == 1);
  must(changeFiles(box.repo, commit, "HEAD"));
  must(dropRefs(box.repo, "refs/t3/test/"));
  CHECK_FALSE(pathExists(box.root / "ran"));
}

TEST_CASE("an edit of the same size with its time put back is caught") {
  const std::string setUp =
      GENERATE("true", "git config core.trustctime false; git config core.checkStat minimal",
               "git update-index --assume-unchanged src/a.txt", "git update-index --skip-worktree src/a.txt",
               R"(printf '#!/bin/sh\nprintf "token\\0"\n' > ../quiet; chmod +x ../quiet
                  git config core.fsmonitor ../quiet; git status; git status)");
  CAPTURE(setUp);
  const Sandbox box;
  // The index is written again after the edit, so its date gives nothing away. The pause outlasts one
  // tick of the clock that dates files.
  box.sh("touch -d 2020-01-01 src/a.txt; git add src/a.txt; " + setUp + R"(
          sleep 0.02; echo eno > src/a.txt; touch -d 2020-01-01 src/a.txt; touch new; git add new)");
  must(checkpoint(box.repo, testRef));
  CHECK(box.sh("git show " + testRef + ":src/a.txt") == "eno");
}

TEST_CASE("only the files that changed are read") {
  const Sandbox box;
  box.sh(R"(git config filter.log.clean 'echo %f >> ../read; cat'; echo '* filter=log' > .git/info/attributes
            touch -d tomorrow .git/index; echo x >> run)");
  must(checkpoint(box.repo, testRef));
  CHECK(box.sh("sort -u ../read") == "run");
}

TEST_CASE("huge untracked files, nested repositories and forbidden names are left out and reported") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh(R"(rm -r it* link docs run; mkdir new; truncate -s 10485761 new/huge src/a.txt; truncate -s 10M limit
            echo x > new/small; git init -q empty; git init -q run; (cd run; touch x; save); touch .GIT; mkfifo pipe)");
  CHECK(must(checkpoint(box.repo, testRef)).leftOut == Names{".GIT", "empty", "new/huge", "run"});
  CHECK(box.sh("git ls-tree -r --format='%(path) %(objectsize)' " + testRef) ==
        "limit 10485760\nnew/small 2\nsrc/a.txt 10485761");
}

TEST_CASE("past a total, the largest untracked folder is left out whole") {
  const Sandbox box;
  const std::string fill = GENERATE("seq 5000 | xargs touch", "seq 20 | xargs truncate -s 10M");
  box.sh("rm it*; echo x > z; mkdir -p new deps/a; echo x > new/x; cd deps/a;" + fill);
  CHECK(must(checkpoint(box.repo, testRef)).leftOut == Names{"deps"});
  CHECK(namesIn(box) == "docs link new run src z");
}

TEST_CASE("files may vanish during a snapshot") {
  const Sandbox box;
  box.sh(R"(git config filter.rm.clean 'rm -f b run; cat'; echo 'a filter=rm' > .git/info/attributes
            rm it*; echo x > a; echo x > b; echo x > run)");
  CHECK(must(checkpoint(box.repo, testRef)).leftOut.empty());
  CHECK(namesIn(box) == "a docs link src");
}

TEST_CASE("what a crash left among the hidden refs is repaired") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const std::string damage = GENERATE(": > 1; : > 0", "echo nonsense > 1; head -c 41 /dev/zero > 0",
                                      ": > 1.lock", "printf '%040d\\n' 1 > 1");
  CAPTURE(damage);
  box.sh("git update-ref refs/t3/test/good HEAD; cd .git/refs/t3/test;" + damage);
  const std::string commit = must(checkpoint(box.repo, testRef)).commit;
  CHECK(box.sh("git fsck >&2; git rev-parse " + testRef) == commit);
  CHECK(box.sh("ls .git/refs/t3/test") == "1\ngood");
}

TEST_CASE("a snapshot that fails says why and leaves the ref alone") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const std::string commit = must(checkpoint(box.repo, testRef)).commit;
  CHECK_THAT(errorOf(checkpoint(box.repo, "refs/heads/main")).message, Contains("refs/t3/"));
  CHECK_THAT(errorOf(checkpoint(box.repo / "src", testRef)).message, Contains("not the top"));
  CHECK_THAT(errorOf(checkpoint(box.root / "gone", testRef)).message, Contains("not the top"));

  box.sh("git config filter.bad.clean false; git config filter.bad.required true;"
         "echo 'new filter=bad' > .gitattributes; echo x > new");
  CHECK_THAT(errorOf(checkpoint(box.repo, testRef)).message, Contains("filter 'bad' failed"));
  for (const char* size : {"200", "100", "0"}) {
    box.sh(std::string("truncate .git/index -s ") + size);
    CHECK_THAT(errorOf(checkpoint(box.repo, testRef)).message, Contains("index is damaged"));
  }
  CHECK(box.sh("git rev-parse " + testRef) == commit);
}

TEST_CASE("the checkouts of one repository are captured at the same time") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh("for n in 0 1 2 3; do git worktree add -q ../$n; echo $n > ../$n/own; echo same > ../$n/same; done");
  std::vector<std::future<Result<Snapshot>>> running(4);
  for (std::size_t n = 0; n < running.size(); ++n) {
    running[n] = std::async(std::launch::async, [&box, n] {
      return checkpoint(box.root / std::to_string(n), fmt::format("refs/t3/test/{}", n));
    });
  }
  for (auto& snapshot : running) {
    must(snapshot.get());
  }
  CHECK(box.sh("git fsck >&2; for n in 0 1 2 3; do git show refs/t3/test/$n:own; done") == "0\n1\n2\n3");
}

TEST_CASE("dropping refs takes packed, loose and broken ones, and no others") {
  const Sandbox box;
  box.sh(
      R"(for name in a/packed a/both ab/kept; do git update-ref refs/t3/$name HEAD; done; git pack-refs --all
            save; git update-ref refs/t3/a/both HEAD; git symbolic-ref refs/t3/a/deep/alias refs/heads/main
            : > .git/refs/t3/a/empty; : > .git/refs/t3/a/both.lock)");
  for (const char* prefix : {"refs/heads/", "refs/t3/a", "refs/t3/../heads/", "refs/t3//", ""}) {
    CHECK(errorOf(dropRefs(box.repo, prefix)).code == ErrorCode::InvalidRequest);
  }
  must(dropRefs(box.repo / ".git", "refs/t3/a/"));
  must(dropRefs(box.repo, "refs/t3/a/"));
  CHECK(box.sh("git for-each-ref --format='%(refname)' 2>&1") == "refs/heads/main\nrefs/t3/ab/kept");
}

} // namespace
} // namespace t3::git
