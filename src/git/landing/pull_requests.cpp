#include "t3/git/pull_requests.hpp"

#include "../base.hpp"
#include "../names.hpp"
#include "../push.hpp"
#include "../remote.hpp"
#include "../remote_urls.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

namespace t3::git {
namespace {

constexpr Duration forgeTimeout = std::chrono::minutes(2);
/// More commits than this are not looked for on the target, one by one.
constexpr std::size_t maxRebasedCommits = 250;

Runner runnerAt(const Repository& repository) {
  return Runner{.folder = repository.checkout().top, .timeout = forgeTimeout};
}

/// The branch of the usual remote that is at this commit, if just one is besides `other`.
Result<OptionalName> onlyBranchAt(const Repository& repository, const std::string& commit,
                                  const std::string& other) {
  T3_LET(remote, homeRemote(repository));
  Names found;
  for (const std::string& line :
       splitLines(runnerAt(repository).text({"ls-remote", "--heads", "--", remote.value()}).value_or(""))) {
    if (const auto branch = after(fmt::format("{}\t{}", commit, branchPrefix), line);
        branch && branch != other) {
      found.push_back(*branch);
    }
  }
  return found.size() == 1 ? OptionalName(found.front()) : std::nullopt;
}

Result<std::string> remoteToPull(const Repository& repository, const OptionalName& target) {
  T3_LET(remotes, repository.ask(&Backend::remotes));
  T3_LET(own,
         target ? runnerAt(repository).lookUp({"config", "branch." + *target + ".remote"}) : OptionalName());
  T3_LET(remote, own && std::ranges::count(remotes, *own) > 0 ? own : homeRemote(repository));
  if (!remote) {
    return invalid("{} has no remote. Add one with git remote add origin <url>.",
                   repository.checkout().top.string());
  }
  return *remote;
}

} // namespace

Result<Route> routeOf(const Path& repository, const OptionalName& target, const OptionalName& branch) {
  T3_LET(opened, Repository::open(repository));
  const Runner git = runnerAt(opened);
  T3_LET(base, remoteToPull(opened, target));
  T3_LET(baseUrls, urlsOfRemote(git, base));
  if (!branch) {
    return Route{baseUrls};
  }
  T3_LET(head, remoteToPush(opened, git, *branch));
  T3_LET(headUrls, head == base ? baseUrls : urlsOfRemote(git, head));
  return Route{baseUrls, headUrls};
}

Result<std::string> fetchTarget(const Path& repository, const std::string& target) {
  T3_LET(opened, Repository::open(repository));
  T3_LET(name, remoteToPull(opened, target));
  const Remote remote{opened.checkout(), name, forgeTimeout};
  const auto exists = remote.fetch(target);
  if (!exists) {
    return fail(ErrorCode::Unavailable, "Fetching {} from {} failed: {} Check the remote and your access.",
                shown(target), name, exists.error().message);
  }
  T3_LET(tip, *exists ? opened.ask(&Backend::commitOf, remote.trackingRef(target)) : OptionalName());
  if (!tip) {
    return invalid("{} has no branch {} for a pull request. Push it, or name another with --into.", name,
                   shown(target));
  }
  return *tip;
}

Result<FetchedPull> fetchPullRequest(const Path& repository, std::int64_t number,
                                     const std::string& usualTarget, const OptionalName& target,
                                     OptionalName branch) {
  T3_LET(opened, Repository::open(repository));
  T3_LET(name, remoteToPull(opened, usualTarget));
  const Remote remote{opened.checkout(), name, forgeTimeout};
  const std::string kept = fmt::format("refs/t3/pulls/{}", number);
  auto exists = remote.fetchRef(fmt::format("refs/pull/{}/head", number), kept);
  if (exists == false) {
    exists = remote.fetchRef(fmt::format("refs/merge-requests/{}/head", number), kept);
  }
  if (!exists) {
    return fail(ErrorCode::OperationFailed,
                "Fetching pull request {} from {} failed: {} Check the remote and your access.", number, name,
                exists.error().message);
  }
  T3_LET(commit, *exists ? opened.ask(&Backend::commitOf, kept) : OptionalName());
  if (!commit) {
    return invalid("{} has no pull request {}. Check the number.", name, number);
  }
  T3_LET(usual, nameOnRemote(opened, name, usualTarget));
  const std::string base = target.value_or(usual);
  FetchedPull pull{.commit = *commit, .baseRef = remote.fetch(base) == true ? name + "/" + base : base};
  if (!branch) {
    T3_LET(only, onlyBranchAt(opened, *commit, base));
    branch = only;
  }
  if (branch && branch != base && branch != usualTarget && isValidRef(*branch)) {
    T3_LET(pushedTo, remoteToPush(opened, runnerAt(opened), *branch));
    const Remote home{opened.checkout(), pushedTo, forgeTimeout};
    T3_LET(tip, home.fetch(*branch) == true ? opened.ask(&Backend::commitOf, home.trackingRef(*branch))
                                            : OptionalName());
    pull.branch = tip == commit ? branch : std::nullopt;
  }
  return pull;
}

Result<OptionalName> pushedTip(const Path& repository, const std::string& branch) {
  T3_LET(opened, Repository::open(repository));
  const Runner git = runnerAt(opened);
  T3_LET(remote, remoteToPush(opened, git, branch));
  T3_LET(listed, git.text({"ls-remote", "--", remote, branchPrefix + branch}));
  for (const std::string& line : splitLines(listed)) {
    if (line.ends_with(fmt::format("\t{}{}", branchPrefix, branch))) {
      return line.substr(0, line.find('\t'));
    }
  }
  return std::nullopt;
}

Result<> deletePushed(const Path& repository, const std::string& branch, const std::string& commit) {
  T3_LET(opened, Repository::open(repository));
  const Runner git = runnerAt(opened);
  T3_LET(remote, remoteToPush(opened, git, branch));
  const std::string ref = branchPrefix + branch;
  return git.run({"push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no",
                  fmt::format("--force-with-lease={}:{}", ref, commit), "--", remote, ":" + ref});
}

Result<std::string> treeAt(const Path& repository, const std::string& commit) {
  return Runner{.folder = repository}.text({"rev-parse", "--verify", commit + "^{tree}"});
}

Result<Fit> fitOn(const Path& repository, const std::string& tip, const Range& change) {
  T3_LET(opened, Repository::open(repository));
  const Path& top = opened.checkout().top;
  T3_LET(merge, mergeSnapshots(top, change.from, tip, change.to, MergeOf::Content));
  T3_LET(before, treeAt(top, tip));
  T3_LET(with, treeAt(top, merge.commit));
  return Fit{merge.conflicts, merge.conflicts.empty() && before == with};
}

Result<std::string> tipBeforeMerge(const Path& repository, const std::string& merged, const Range& change) {
  T3_LET(opened, Repository::open(repository));
  const Runner git = runnerAt(opened);
  T3_LET(own, git.text({"rev-list", "--no-merges", change.from + ".." + change.to, "--"}));
  const std::size_t count = std::clamp<std::size_t>(splitLines(own).size(), 1, maxRebasedCommits);
  T3_LET(listed,
         git.text({"rev-list", "--first-parent", fmt::format("--max-count={}", count + 1), merged, "--"}));
  const Names line = splitLines(listed);
  if (line.size() < 2) {
    return invalid("{:.10} is the first commit of its branch, and so no merge.", merged);
  }
  // After a rebase it is the oldest commit from which the change alone leads here.
  T3_LET(wanted, treeAt(git.folder, merged));
  for (std::size_t back = line.size() - 1; back > 1; --back) {
    T3_LET(merge, mergeSnapshots(git.folder, change.from, line[back], change.to, MergeOf::Content));
    if (merge.conflicts.empty() && treeAt(git.folder, merge.commit) == wanted) {
      return line[back];
    }
  }
  return line[1];
}

Result<OptionalName> keptCommit(const Path& repository, const std::string& ref) {
  return Runner{.folder = repository}.commitOf(ref);
}

Result<bool> configuresCi(const Path& repository, const std::string& commit) {
  T3_LET(found, Runner{.folder = repository}.text(
                    {"ls-tree", "--full-tree", "--name-only", "--end-of-options", commit, ".github/workflows",
                     ".gitlab-ci.yml", ".gitea/workflows", ".forgejo/workflows", ".woodpecker",
                     ".woodpecker.yml", ".woodpecker.yaml", ".drone.yml", ".circleci", ".buildkite",
                     ".travis.yml", "azure-pipelines.yml", "Jenkinsfile"}));
  return !found.empty();
}

} // namespace t3::git
