#include "sandbox.hpp"

#include "t3/process/command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <future>
#include <iterator>

namespace t3::git {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;

WorktreeRequest requestIn(const Sandbox& box) {
  return {.path = box.tree, .branch = "t3/new", .commit = box.sh("git rev-parse HEAD")};
}

/// Leaves what a crash at the very end of createWorktree would: a hook saves the note of the attempt.
void crashAtTheEnd(const Sandbox& box, const WorktreeRequest& request) {
  box.sh(R"sh(mkdir .git/saved; cd .git/hooks
              printf '#!/bin/sh\ncd "$(git rev-parse --git-common-dir)"; cp t3-unfinished-* saved\n' > post-checkout
              chmod +x post-checkout)sh");
  must(createWorktree(box.repo, request));
  box.sh("cd .git; mv saved/* .; rm -r saved hooks/post-checkout");
}

TEST_CASE("a new branch needs a valid name that is free") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh("git branch a/b; git pack-refs --all; git branch c; git tag v1");
  for (const char* name : {"a/c", "a/bc", "cd", "v1", "it's/é", "x/-y", "x@y"}) {
    must(checkNewBranch(box.repo, name));
    box.sh(std::string("git check-ref-format --branch \"") + name + "\"");
  }
  for (const std::string& name : std::vector<std::string>{"",
                                                          "-f",
                                                          "--detach",
                                                          "HEAD",
                                                          "@",
                                                          "a b",
                                                          "x..y",
                                                          "x/",
                                                          "/x",
                                                          "x.lock",
                                                          "x/.y",
                                                          "x.",
                                                          "@{-1}",
                                                          "x\ny",
                                                          {"x\0y", 3}}) {
    CHECK_THAT(errorOf(checkNewBranch(box.repo, name)).message, Contains("not a valid") && !Contains("\n"));
  }
  CHECK_THAT(errorOf(checkNewBranch(box.repo, std::string(300, 'x'))).message, Contains("longer than"));
  CHECK_THAT(errorOf(checkNewBranch(box.repo, "a/b")).message, Contains("already exists"));
  CHECK_THAT(errorOf(checkNewBranch(box.repo, "a")).message, Contains("beside \"a/b\""));
  CHECK_THAT(errorOf(checkNewBranch(box.repo, "c/d/e")).message, Contains("beside \"c\""));
}

TEST_CASE("a failure leaves everything as it was") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const auto [setUp, cause] = GENERATE(table<std::string, std::string>({
      {"git branch t3/new", "already exists"},
      {"git branch t3", "cannot exist beside"},
      {R"(mkdir -p "../trees/new one's"; echo mine > "../trees/new one's/file")", "Move it away"},
      {R"(git worktree add -q -b other "../trees/new one's")", "Move it away"},
      {R"(git worktree add -q -b other "../trees/new one's"; mv ../trees ../moved)", "git worktree prune"},
      {"touch ../trees", "folder cannot be made"},
      {"mkdir .git/refs/heads/t3; touch .git/refs/heads/t3/new.lock", "new.lock"},
      {R"(rm -f .git/objects/$(git rev-parse HEAD:src/a.txt | sed 's|..|&/|'))", "src/a.txt"},
      {"git config filter.x.smudge false; git config filter.x.required true; echo '* filter=x' > "
       ".git/info/attributes",
       "filter"},
      {"git config filter.x.smudge 'cat > /dev/full'; git config filter.x.required true; echo '* filter=x' > "
       ".git/info/attributes",
       "disk seems to be full"},
      {R"(cd .git/hooks; printf '#!/bin/sh\necho no way; exit 3' > post-checkout; chmod +x post-checkout)",
       "post-checkout hook failed: git said \"no way"},
  }));
  CAPTURE(setUp);
  box.sh(setUp);
  const std::string before = box.traces();
  CHECK_THAT(errorOf(createWorktree(box.repo, requestIn(box))).message, Contains(cause) && !Contains("\n"));
  CHECK(box.traces() == before);
}

TEST_CASE("a commit that looks like an option is only a missing commit") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const auto error =
      errorOf(createWorktree(box.repo, {.path = box.tree, .branch = "new", .commit = "--all"}));
  CHECK_THAT(error.message, Contains("no commit \"--all\""));
}

TEST_CASE("worktrees may share a folder name, and start in an empty folder") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const std::string commit = box.sh("mkdir -p ../a/same; git rev-parse HEAD");
  for (const std::string name : {"a", "b"}) {
    must(createWorktree(box.repo, {.path = box.root / name / "same", .branch = name, .commit = commit}));
  }
  CHECK(box.sh("git -C ../a/same branch --show-current; git -C ../b/same branch --show-current") == "a\nb");
}

TEST_CASE("a repeat keeps a finished worktree and its work") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const WorktreeRequest request = requestIn(box);
  must(createWorktree(box.repo, request));
  Sandbox::sh(box.tree, "echo work > untracked; rm run");
  const std::string before = box.traces();
  must(createWorktree(box.repo, request));
  CHECK(box.traces() == before);
}

TEST_CASE("a repeat redoes a half-made worktree") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const std::string damage =
      GENERATE(R"(rm -r "$tree/src" "$entry/index"; echo initializing > "$entry/locked")",
               R"(rm -r "$tree"/* "$entry/HEAD")", R"(rm -r "$tree" "$entry"/*)", R"(rm -r "$tree" "$entry")",
               R"(rm -r "$tree" "$entry"; git branch -D t3/new)");
  CAPTURE(damage);
  const WorktreeRequest request = requestIn(box);
  crashAtTheEnd(box, request);
  box.sh("tree=$(echo ../trees/*); entry=$(echo .git/worktrees/*);" + damage);

  must(createWorktree(box.repo, request));
  CHECK(Sandbox::sh(box.tree, "git status --porcelain --branch; cat src/a.txt") == "## t3/new\none");
  CHECK(box.sh("ls .git/worktrees | wc -l") == "1");
  CHECK_THAT(box.sh("ls .git .git/worktrees/*"), !Contains("unfinished") && !Contains("locked"));
}

TEST_CASE("a repeat knows its own branch, with reflogs off") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const WorktreeRequest request = requestIn(box);
  box.sh("git config core.logAllRefUpdates false");
  crashAtTheEnd(box, request);
  box.sh("rm ../trees/*/run");
  must(createWorktree(box.repo, request));
  CHECK(pathExists(box.tree / "run"));
}

TEST_CASE("a repeat ends the git that a killed daemon left running") {
  const Sandbox box;
  const WorktreeRequest request = requestIn(box);
  // The first checkout stops in a filter, and tells its id through a pipe.
  box.sh(R"(mkfifo ~/started ~/never; echo 'run filter=slow' > .git/info/attributes
            git config filter.slow.smudge 'echo $$ > ~/started; cat ~/never')");
  const int daemon = fork();
  if (daemon == 0) {
    _exit(createWorktree(box.repo, request) ? 0 : 1);
  }
  const std::string filter = box.sh("cat ~/started; git config filter.slow.smudge cat");
  kill(daemon, SIGKILL);
  waitpid(daemon, nullptr, 0);

  must(createWorktree(box.repo, request));
  CHECK(readFile("/proc/" + filter + "/cmdline", 4096).value_or("").empty());
  CHECK(Sandbox::sh(box.tree, "rm ~/started ~/never; git status --porcelain --branch; cat run") ==
        "## t3/new\ntrue");
}

TEST_CASE("a lock that is soon released is waited for") {
  const Sandbox box;
  // This git releases the lock only after a command has failed on it.
  box.sh(R"(mkdir -p .git/refs/heads/t3 ../bin; touch .git/refs/heads/t3/new.lock
            printf '#!/bin/sh\n%s "$@" && exit; code=$?; [ $code = 128 ] && rm .git/refs/heads/t3/new.lock; exit $code' \
              $(command -v git) > ../bin/git; chmod +x ../bin/git)");
  const std::string path = process::currentEnvironment().at("PATH");
  setenv("PATH", ((box.root / "bin").string() + ":" + path).c_str(), 1);
  const auto made = createWorktree(box.repo, requestIn(box));
  setenv("PATH", path.c_str(), 1);
  must(made);
  CHECK(Sandbox::sh(box.tree, "git branch --show-current") == "t3/new");
}

TEST_CASE("of worktrees made at once, each is whole or absent") {
  const Sandbox box;
  const std::string commit = box.sh("git rev-parse HEAD");
  std::vector<std::future<Result<>>> tries;
  // Two ask for each branch.
  for (int number = 0; number < 12; ++number) {
    const WorktreeRequest request{.path = box.root / std::to_string(number) / "tree",
                                  .branch = "t3/" + std::to_string(number / 2),
                                  .commit = commit};
    tries.push_back(std::async(std::launch::async, createWorktree, box.repo, request));
  }
  std::vector<bool> made;
  std::string failures;
  for (auto& each : tries) {
    const Result<> outcome = each.get();
    made.push_back(outcome.has_value());
    failures += outcome ? "" : outcome.error().message + "\n";
  }
  INFO(failures);
  for (std::size_t number = 0; number < made.size(); ++number) {
    CHECK(made[number] != made[number ^ 1U]);
    const Path folder = box.root / std::to_string(number);
    CHECK(pathExists(made[number] ? folder / "tree/src/a.txt" : folder) == made[number]);
  }
  CHECK(box.sh("git fsck; ls .git/worktrees | wc -l; git branch | wc -l; ls .git | grep -c t3- || true") ==
        "6\n7\n0");
}

TEST_CASE("a failed attempt leaves alone the entry that another has only begun") {
  const Sandbox box;
  // The first one's hook stands for a git that has made its entry's folder, and not yet its files.
  box.sh(R"sh(mkfifo ~/begun ~/go; cd .git/hooks; printf '%s\n' '#!/bin/sh -e' > post-checkout \
                'mkdir "$(git rev-parse --git-common-dir)/worktrees/tree7"' 'echo > ~/begun; cat ~/go'
              chmod +x post-checkout)sh");
  const std::string commit = box.sh("git rev-parse HEAD");
  auto first = std::async(std::launch::async, createWorktree, box.repo,
                          WorktreeRequest{.path = box.root / "a/tree", .branch = "a", .commit = commit});
  box.sh("cat ~/begun");
  CHECK_FALSE(createWorktree(box.repo, {.path = box.root / "b/tree", .branch = "b", .commit = commit}));
  CHECK(box.sh("ls .git/worktrees; echo > ~/go") == "tree\ntree7");
  must(first.get());
}

TEST_CASE("a worktree of a git-crypt repository is unlocked") {
  const Sandbox box;
  box.sh("git-crypt init; echo 'secret filter=git-crypt' > .gitattributes; echo plain > secret; save");
  must(createWorktree(box.repo, requestIn(box)));
  CHECK(Sandbox::sh(box.tree, "git status --porcelain; cat secret") == "plain");
}

TEST_CASE("a repeat neither takes nor deletes a branch that someone else made meanwhile") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const WorktreeRequest request = requestIn(box);
  crashAtTheEnd(box, request);
  box.sh("rm -r ../trees .git/worktrees; git branch -D t3/new; git branch t3/new");
  CHECK_THAT(errorOf(createWorktree(box.repo, request)).message, Contains("already exists"));
  CHECK(box.sh("git rev-parse t3/new") == request.commit);
  CHECK_FALSE(pathExists(box.tree));
}

TEST_CASE("a repeat keeps a worktree that was committed in after the crash") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const WorktreeRequest request = requestIn(box);
  crashAtTheEnd(box, request);
  const std::string work = Sandbox::sh(box.tree, "save; touch more; git rev-parse HEAD");
  must(createWorktree(box.repo, request));
  CHECK(Sandbox::sh(box.tree, "test -f more; git rev-parse t3/new") == work);
}

} // namespace
} // namespace t3::git
