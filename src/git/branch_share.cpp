#include "base.hpp"
#include "folders.hpp"
#include "names.hpp"
#include "runner.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

#include <algorithm>

namespace t3::git {
namespace {

Result<Repository> openWithFiles(const Path& checkout) {
  T3_LET(repository, Repository::open(checkout));
  if (repository.checkout().top == repository.checkout().commonDir) {
    return invalid("{} is a bare repository, with no files of its own. Use one of its worktrees.",
                   checkout.string());
  }
  return std::move(repository);
}

Result<OptionalName> commitStaged(const Runner& git, const std::string& message) {
  T3_LET(same, git.lookUp({"diff", "--cached", "--quiet", "--no-ext-diff", "--ignore-submodules=none"}));
  if (same) {
    return std::nullopt;
  }
  T3_TRY(git.run({"commit", "--quiet", "--cleanup=whitespace", "--file=-"}, message));
  return git.commitOf("HEAD");
}

/// Under git's own lock, which a file that is there already refuses.
Result<> putIndexBack(const Path& copy, const Path& index) {
  if (!pathExists(copy)) {
    return removeTree(index);
  }
  const Path lock = index.string() + ".lock";
  T3_TRY(patiently(
      [&] { return pathExists(lock) ? invalid("{} is in the way.", lock.string()) : copyFile(copy, lock); }));
  return movePath(lock, index);
}

Result<std::string> remoteToPush(const Repository& repository, const Runner& git, const std::string& branch) {
  for (const std::string& key :
       Names{"branch." + branch + ".pushRemote", "remote.pushDefault", "branch." + branch + ".remote"}) {
    T3_LET(remote, git.lookUp({"config", key}));
    // The value may be "." or a URL too.
    T3_LET(remotes, repository.ask(&Backend::remotes));
    if (remote && std::ranges::count(remotes, *remote) > 0) {
      return *remote;
    }
  }
  T3_LET(home, homeRemote(repository));
  if (!home) {
    return invalid("{} has no remote to push to. Add one with git remote add origin <url>.",
                   git.folder.string());
  }
  return *home;
}

} // namespace

Result<std::optional<std::string>> commitAll(const Path& checkout, const std::string& message) {
  if (trim(message).empty()) {
    return invalid("The commit message is blank. Write one.");
  }
  T3_LET(repository, openWithFiles(checkout));
  const Runner git{.folder = repository.checkout().top};
  T3_LET(conflicts, git.text({"ls-files", "--unmerged"}));
  if (!conflicts.empty()) {
    return invalid("{} has conflicts. Resolve and stage them, then commit.", git.folder.string());
  }
  T3_LET(gitDir, git.gitDir());
  const Path index = gitDir / "index";
  const ScratchFile copy(gitDir / "t3-index-before-commit");
  T3_TRY(pathExists(index) ? copyFile(index, copy.path()) : Result<>());
  const auto staged = patiently([&] { return git.run({"add", "--all"}); });
  auto commit = staged ? commitStaged(git, message) : std::unexpected(staged.error());
  if (staged && (!commit || !*commit)) {
    T3_TRY(putIndexBack(copy.path(), index));
  }
  if (!commit) {
    return fail(commit.error().code, "Committing in {} failed: {} Fix that and try again.",
                git.folder.string(), commit.error().message);
  }
  return commit;
}

Result<Pushed> push(const Path& checkout) {
  T3_LET(repository, openWithFiles(checkout));
  const Runner git{.folder = repository.checkout().top, .timeout = std::chrono::minutes(10)};
  const OptionalName& branch = repository.checkout().branch;
  if (!branch) {
    return invalid("{} is on no branch. Make one with git switch -c <name>, then push.", git.folder.string());
  }
  const std::string ref = branchPrefix + *branch;
  T3_LET(commit, git.commitOf(ref));
  if (!commit) {
    return invalid("The branch {} has no commit. Commit first.", shown(*branch));
  }
  T3_LET(remote, remoteToPush(repository, git, *branch));
  if (const auto pushed = git.with({"advice.pushUpdateRejected=false"})
                              .run({"push", "--quiet", "--set-upstream", "--", remote, ref + ":" + ref});
      !pushed) {
    const std::string& cause = pushed.error().message;
    return fail(pushed.error().code, "Pushing {} to {} failed: {} {}", shown(*branch), remote, cause,
                cause.contains("[rejected]")
                    ? "The remote has commits that this branch lacks. Pull them, then push."
                    : "Check the remote and your access.");
  }
  return Pushed{.remote = cleanUtf8(remote), .branch = cleanUtf8(*branch), .commit = *commit};
}

} // namespace t3::git
