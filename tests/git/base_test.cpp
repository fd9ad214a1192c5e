#include "sandbox.hpp"

#include "t3/git/landing.hpp"

#include <map>

namespace t3::git {
namespace {

using Catch::Contains;
using test::errorOf;
using test::must;

/// Returns a clone of `repo`, which then gets three more commits on trunk and a new branch.
Path staleClone(const Sandbox& box, const std::string& cloneOptions = "") {
  box.sh("git branch -m trunk; git branch main; git branch old; git clone -q --no-local " + cloneOptions +
         " . ../clone; save 1; git branch only/there; save 2; save 3; git branch -D old");
  return box.root / "clone";
}

/// Stands in for ssh, so that nothing connects.
void fakeSsh(const Sandbox& box, const std::string& script) {
  must(replaceFile(box.repo / "ssh", script));
  box.sh("git config core.sshCommand 'sh ./ssh'; git config ssh.variant simple;"
         "git remote add origin ssh://me:hunter2@example.invalid/x");
}

TEST_CASE("a remote's branch name is taken, unless that branch is the base") {
  const Sandbox box;
  const Path clone = staleClone(box);
  const auto check = [&](const std::string& branch, const BaseRequest& request) {
    return checkRemotesLack(clone, branch, must(resolveBase(clone, request)));
  };
  CHECK_THAT(errorOf(check("old", {})).message, Contains("origin already has") && Contains("origin/old"));
  CHECK(check("old", {.ref = "origin/old"}));
  CHECK(check("new", {.fromOrigin = true}));
  // The remote has gained the one and lost the other since the clone.
  CHECK_FALSE(check("only/there", {.fromOrigin = true}));
  CHECK(check("old", {.fromOrigin = true}));
}

TEST_CASE("the base is fetched from a remote that is ahead") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const auto [options, change, remote] = GENERATE(table<std::string, std::string, std::string>({
      {"", "", "origin"},
      {"", "git remote set-head origin -d", "origin"},
      {"", "git remote set-head origin old", "origin"},
      {"", "git remote add a-fork ../missing", "origin"},
      {"--origin other", "", "other"},
      {"--depth 1", "", "origin"},
      {"--mirror", "", "origin"},
  }));
  CAPTURE(options, change);
  const Path clone = staleClone(box, options);
  const std::string stale = Sandbox::sh(clone, change + "\ngit rev-parse trunk");

  for (const auto& ref :
       std::vector<std::optional<std::string>>{{}, "trunk", remote + "/trunk", remote + "/HEAD"}) {
    const Base base = must(resolveBase(clone, {.ref = ref, .fromOrigin = true}));
    CHECK(base.ref == remote + "/trunk");
    CHECK(base.commit == box.sh("git rev-parse trunk"));
    CHECK(base.fetched);
    CHECK_FALSE(base.warning);
  }
  const Base there = must(resolveBase(clone, {.ref = "only/there", .fromOrigin = true}));
  CHECK(there.commit == box.sh("git rev-parse trunk~2"));
  CHECK(Sandbox::sh(clone, "git rev-parse refs/heads/trunk") == stale);

  must(createWorktree(clone, {.path = box.tree, .branch = "new", .commit = there.commit}));
  CHECK(Sandbox::sh(box.tree, "git status --porcelain --branch") == "## new");
}

TEST_CASE("in a fork the base and the target are what the default branch tracks, whatever it is called") {
  const Sandbox box;
  const auto [change, local] = GENERATE(table<std::string, std::string>({
      {"", "develop"},
      {"git branch -m trunk", "trunk"},
      {"git branch -m main; git config branch.main.remote \"$(git config remote.upstream.url)\"", "main"},
  }));
  CAPTURE(change);
  box.sh("git clone -q --bare . ../fork; git branch -m develop; git clone -q -o upstream . ../clone; save 1");
  const Path clone = box.root / "clone";
  Sandbox::sh(clone,
              "git remote add origin ../fork; git fetch -q origin; git branch -q topic upstream/develop\n" +
                  change);
  const Base base = must(resolveBase(clone, {.fromOrigin = true}));
  CHECK(base.ref == "upstream/develop");
  CHECK(base.commit == box.sh("git rev-parse HEAD"));
  CHECK_FALSE(base.warning);
  CHECK(must(targetBranch(clone, base.ref)) == local);
  CHECK(must(targetBranch(clone, std::nullopt)) == local);
}

TEST_CASE("a fork's base that may be stale comes with a warning") {
  const Sandbox box;
  box.sh("git clone -q --bare . ../fork; git clone -q ../fork ../clone; save 1");
  const auto warningAfter = [&](const std::string& change) {
    Sandbox::sh(box.root / "clone", change);
    return must(resolveBase(box.root / "clone", {.fromOrigin = true})).warning.value_or("");
  };
  CHECK_THAT(warningAfter("git config branch.main.remote ../hunter2"),
             Contains("tracks a URL") && !Contains("hunter2"));
  CHECK_THAT(
      warningAfter(
          "git config branch.main.remote origin; git remote add upstream ../repo; git fetch -q upstream"),
      Contains("origin/main is behind upstream/main"));
}

TEST_CASE("without fromOrigin nothing is fetched") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const Path clone = staleClone(box);
  const std::string stale = Sandbox::sh(clone, "git checkout -q -b side; save; git rev-parse trunk");
  for (const auto& [ref, used] : std::map<std::optional<std::string>, std::string>{
           {{}, "trunk"}, {"trunk", "trunk"}, {"origin/trunk", "origin/trunk"}, {"old", "origin/old"}}) {
    const Base base = must(resolveBase(clone, {.ref = ref}));
    CHECK(base.ref == used);
    CHECK(base.commit == stale);
    CHECK_FALSE(base.fetched);
  }
  CHECK_THAT(errorOf(resolveBase(clone, {.ref = "only/there"})).message, Contains("fetch first"));
}

TEST_CASE("what the remote lacks is taken from here") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const Path clone = staleClone(box);
  const std::string commit = Sandbox::sh(clone, "git checkout -q -b mine; save; git tag -a -m v1 v1;"
                                                "git update-ref refs/heads/--all HEAD; git rev-parse HEAD");
  for (const std::string& ref :
       std::vector<std::string>{"mine", "v1", "HEAD", "mine~0", "--all", commit, commit.substr(0, 8)}) {
    const Base base = must(resolveBase(clone, {.ref = ref, .fromOrigin = true}));
    CHECK(base.ref == ref);
    CHECK(base.commit == commit);
    CHECK_FALSE(base.fetched);
    CHECK_FALSE(base.warning);
  }
  const Base deleted = must(resolveBase(clone, {.ref = "origin/old", .fromOrigin = true}));
  CHECK_FALSE(deleted.fetched);
  CHECK_THAT(deleted.warning.value_or(""), Contains("no longer has old"));

  for (const char* ref : {"nope", "origin/nope", "--help", "-q", "^mine", "mine..v1", "*", "a:b", "HEAD:run",
                          "HEAD~9", "a\nb"}) {
    CAPTURE(ref);
    const Error error = errorOf(resolveBase(clone, {.ref = ref, .fromOrigin = true}));
    CHECK(error.code == ErrorCode::InvalidRequest);
    CHECK_THAT(error.message, Contains("no branch, tag or commit") && !Contains("\n"));
  }
}

TEST_CASE("an unreachable remote is a warning for the default base and an error for a named one") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  const Path clone = staleClone(box);
  const std::string stale = Sandbox::sh(clone, "git remote set-url origin ../missing; git rev-parse HEAD");
  const Base base = must(resolveBase(clone, {.fromOrigin = true}));
  CHECK(base.ref == "origin/trunk");
  CHECK(base.commit == stale);
  CHECK_FALSE(base.fetched);
  CHECK_THAT(base.warning.value_or(""), Contains("out of date") && Contains("../missing") && !Contains("\n"));
  CHECK_THAT(errorOf(resolveBase(clone, {.ref = "trunk", .fromOrigin = true})).message,
             Contains("../missing") && Contains("without fetching"));
}

TEST_CASE("a repository with no remote, or an empty one, uses its own default branch") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh("git checkout -q -b side");
  CHECK(must(resolveBase(box.repo, {.fromOrigin = true})).ref == "main");
  box.sh("git branch -D main");
  CHECK(must(resolveBase(box.repo, {.fromOrigin = true})).ref == "side");
  box.sh("git init -q --bare ../empty; git remote add origin ../empty");
  CHECK_THAT(must(resolveBase(box.repo, {.fromOrigin = true})).warning.value_or(""),
             Contains("side was used"));
}

TEST_CASE("no repository, no commits and no name each say what to do") {
  const Sandbox box(GENERATE(Use::Probe, Use::ProgramOnly));
  box.sh("git init -q ../fresh");
  CHECK_THAT(errorOf(resolveBase(box.root, {})).message, Contains("Run git init"));
  CHECK_THAT(errorOf(resolveBase(box.root / "fresh", {})).message, Contains("Commit first"));
  CHECK_THAT(errorOf(resolveBase(box.root / "fresh", {.ref = "main"})).message, Contains("Commit first"));
  CHECK_THAT(errorOf(resolveBase(box.repo, {.ref = " "})).message, Contains("Give a branch"));
}

TEST_CASE("a failed fetch shows no credentials") {
  const Sandbox box;
  fakeSsh(box, R"(echo "$1: denied" >&2; echo "cannot reach 'https://me:hunter2/ @x@host/y'" >&2
                  echo "cannot reach 'https://host/z?token=hunter2'" >&2)");
  CHECK_THAT(errorOf(resolveBase(box.repo, {.ref = "main", .fromOrigin = true})).message,
             Contains("example.invalid: denied") && Contains("'https://host/y'") &&
                 Contains("'https://host/z'") && !Contains("hunter2"));
  CHECK_THAT(must(resolveBase(box.repo, {.fromOrigin = true})).warning.value_or(""),
             Contains("denied") && !Contains("hunter2"));
}

TEST_CASE("a fetch asks for no password") {
  const Sandbox box;
  fakeSsh(box, R"(echo "askpass $SSH_ASKPASS_REQUIRE" >&2
                  printf 'protocol=https\nhost=example.invalid\n\n' | git credential fill >&2)");
  box.sh(R"(printf '#!/bin/sh\ntouch asked\n' > ask; chmod +x ask; git config core.askPass ./ask)");
  setenv("GIT_ASKPASS", "./ask", 1);
  setenv("SSH_ASKPASS", "./ask", 1);
  CHECK_THAT(errorOf(resolveBase(box.repo, {.ref = "main", .fromOrigin = true})).message,
             Contains("terminal prompts disabled") && Contains("askpass never"));
  CHECK_FALSE(pathExists(box.repo / "asked"));
}

TEST_CASE("a fetch that hangs is ended") {
  const Sandbox box;
  fakeSsh(box, "read -r never");
  const Base base = must(resolveBase(box.repo, {.fromOrigin = true, .fetchTimeout = Duration(200)}));
  CHECK(base.ref == "main");
  CHECK_THAT(base.warning.value_or(""), Contains("did not finish within 0.2 s"));
}

TEST_CASE("a fetch that breaks off leaves no temporary pack") {
  const Sandbox box;
  box.sh(
      "git clone -q . ../far; cd ../far; for n in $(seq 200); do head -c 2000 /dev/urandom > $n; done; save");
  // Half of the pack arrives. Once git has stored that, the connection hangs or closes.
  const std::string end = GENERATE("exec sleep 600", "exit 1");
  fakeSsh(box, "git upload-pack ../far | dd bs=1 count=200000 2> /dev/null\n"
               "until ls .git/objects/pack | grep -qv mine; do sleep 0.05; done; " +
                   end);
  box.sh("touch .git/objects/pack/tmp_pack_mine");
  CHECK_FALSE(resolveBase(box.repo, {.ref = "main", .fromOrigin = true, .fetchTimeout = Duration(3000)}));
  CHECK(box.sh("ls .git/objects/pack") == "tmp_pack_mine");
}

} // namespace
} // namespace t3::git
