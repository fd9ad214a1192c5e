#include "push.hpp"

#include "base.hpp"
#include "names.hpp"
#include "runner.hpp"
#include "sandbox/commands.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/secrets.hpp"
#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"
#include "t3/git/confinement.hpp"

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

/// git itself refuses a branch of that name with commits that this one lacks.
Result<> checkNameIsFree(const Runner& git, const std::string& remote, const std::string& branch,
                         const std::string& newSince) {
  const std::string ref = branchPrefix + branch;
  T3_LET(tracked, git.lookUp({"config", "branch." + branch + ".merge"}));
  // The push says why the remote cannot be reached.
  const std::string listed = tracked == ref ? "" : git.text({"ls-remote", "--", remote, ref}).value_or("");
  const std::string tip = listed.substr(0, listed.find('\t'));
  if (!tip.empty() && git.isAncestor(tip, newSince).value_or(false)) {
    return fail(ErrorCode::NeedsForce,
                "{} already has a branch {}, which this thread did not start from. Rename this one with git "
                "branch -m, or add --force to add to that.",
                remote, shown(branch));
  }
  return {};
}

} // namespace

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

Result<> preparePush(const Runner& git, const Path& commonDir, const PushTarget& target,
                     const std::optional<Path>& hooksIn) {
  const auto& [remote, branch, commit] = target;
  if (hooksIn) {
    T3_LET(url, git.text({"remote", "get-url", "--push", "--", remote}));
    T3_LET(known, git.commitOf(fmt::format("refs/remotes/{}/{}", remote, branch)));
    const std::string line = fmt::format("{0} {1} {0} {2}\n", branchPrefix + branch, commit,
                                         known.value_or(std::string(commit.size(), '0')));
    T3_TRY(runHook(*hooksIn, "pre-push", {remote, withoutSecrets(url)}, line));
  }
  return isFolder(commonDir / "lfs/objects") ? git.run({"lfs", "push", "--", remote, commit}) : Result<>();
}

Result<Pushed> push(const Path& checkout, const std::optional<std::string>& newSince) {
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
  T3_TRY(newSince ? checkNameIsFree(git, remote, *branch, *newSince) : Result<>());
  if (const auto ready = HookGuard::inForce()
                             ? preparePush(git, repository.checkout().commonDir, {remote, *branch, *commit},
                                           onlyIf(HookGuard::sandbox() != nullptr, git.folder))
                             : Result<>();
      !ready) {
    return fail(ready.error().code, "Nothing was pushed: {} Fix that and try again.", ready.error().message);
  }
  if (const auto pushed = git.with({"advice.pushUpdateRejected=false"})
                              .run({"push", "--quiet", "--set-upstream", "--recurse-submodules=check", "--",
                                    remote, ref + ":" + ref});
      !pushed) {
    return fail(pushed.error().code, "Pushing {} to {} failed: {} {}", shown(*branch), remote,
                pushed.error().message,
                isFault(pushed.error(), Fault::PushRejected)
                    ? "The remote has commits that this branch lacks. Pull them, then push."
                    : "Check the remote and your access.");
  }
  return Pushed{.remote = cleanUtf8(remote), .branch = cleanUtf8(*branch), .commit = *commit};
}

} // namespace t3::git
