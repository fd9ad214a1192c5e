#include "sandbox.hpp"

#include "t3/base/text.hpp"
#include "t3/process/command.hpp"

#include <cstdlib>

namespace t3::git {
namespace {

void resetEnvironment() {
  // libgit2 looks for the home folder once per process.
  static const test::TempDir home;
  for (const auto& [name, value] : process::currentEnvironment()) {
    if (name.starts_with("GIT_") || name.starts_with("SSH_") || name.starts_with("XDG_")) {
      unsetenv(name.c_str());
    }
  }
  setenv("HOME", home.path().c_str(), 1);
  setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
  setenv("GIT_ATTR_NOSYSTEM", "1", 1);
  std::filesystem::remove_all(home.path() / ".config");
  test::must(
      replaceFile(home.path() / ".gitconfig",
                  "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"));
}

} // namespace

Sandbox::Sandbox(Use use, const std::string& initOptions) {
  resetEnvironment();
  if (use == Use::ProgramOnly) {
    useProgramOnly();
  }
  std::filesystem::create_directories(repo);
  sh("git init -q " + initOptions + R"(
      mkdir src docs; echo one > src/a.txt; echo two > docs/b.txt; echo three > "it's é.txt"
      echo true > run; chmod +x run; ln -s src/a.txt link; save)");
}

void Sandbox::useProgramOnly() {
  // Configuration in the environment is something that libgit2 cannot see.
  setenv("GIT_CONFIG_COUNT", "0", 1);
}

std::string Sandbox::sh(const Path& folder, const std::string& script) {
  const std::string prelude = "save() { git add -A; git commit -q --allow-empty -m \"${1:-change}\"; }\n";
  const auto finished = test::must(process::run({.argv = {"sh", "-ec", prelude + script},
                                                 .cwd = folder,
                                                 .environment = process::currentEnvironment()}));
  INFO(script << "\n" << finished.errors);
  REQUIRE(finished.status.succeeded());
  return std::string(trim(finished.output));
}

std::string Sandbox::whatGitWouldAdd(const Path& top) {
  return sh(top, R"(index=$(git rev-parse --git-path index); export GIT_INDEX_FILE=~/index; rm -f ~/index
                    test ! -e "$index" || cp -p "$index" ~/index
                    git -c core.splitIndex=false add -A --sparse; git ls-tree -r $(git write-tree))");
}

std::string Sandbox::filesOf(const Path& top) {
  return sh(top, R"(find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %l\n' | sort
                    find . -name .git -prune -o -type f -exec cksum {} + | sort)");
}

std::string Sandbox::gitStateOf(const Path& top) {
  return sh(top, R"sh(git for-each-ref | grep -v refs/t3/ || true; cd "$(git rev-parse --git-dir)"; ls -A
                      find . -type f \( -name index -o -name '*HEAD' -o -path './logs/*' \) -exec cksum {} + | sort)sh");
}

std::string Sandbox::traces() const {
  return sh(R"(git for-each-ref; cat .git/config; ls -A .git; find .git/logs .git/refs -type f | sort
               find .. -name .git -prune -o -print | sort; ls -A .git/worktrees || true)");
}

Result<Snapshot> checkpoint(const Path& top, const std::string& ref) {
  T3_LET(snapshot, capture(top));
  T3_TRY(keepSnapshot(top, snapshot.commit, ref));
  return std::move(snapshot);
}

Result<SwapEnd> changeFiles(const Path& top, const std::string& now, const std::string& wanted) {
  const test::TempDir records;
  const Swap swap{.top = top, .record = records.path() / "swap"};
  const auto swapped = swapFiles(swap, now, wanted);
  SwapEnd end = test::must(finishSwap(swap, swapped ? SwapOutcome::Keep : SwapOutcome::Undo, rescueRef));
  T3_TRY(swapped);
  return end;
}

} // namespace t3::git
