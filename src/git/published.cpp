#include "remote_urls.hpp"
#include "repository.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

namespace t3::git {

Result<std::optional<Published>> published(const Path& checkout, Evidence evidence) {
  T3_LET(repository, Repository::find(checkout));
  if (!repository || !repository->checkout().branch) {
    return std::nullopt;
  }
  const std::string& branch = *repository->checkout().branch;
  T3_LET(remotes, repository->ask(&Backend::remotes));
  for (auto remote = remotes.begin(); remote != remotes.end(); ++remote) {
    const std::string tracking = fmt::format("refs/remotes/{}/{}", *remote, branch);
    T3_LET(commit, repository->ask(&Backend::commitOf, tracking));
    T3_LET(head, repository->ask(&Backend::symbolicTarget, fmt::format("refs/remotes/{}/HEAD", *remote)));
    const bool isAssumed = evidence == Evidence::None && (*remote == "origin" || remotes.size() == 1);
    if ((!commit && !isAssumed) || head == tracking || branch == "main" || branch == "master") {
      continue;
    }
    std::iter_swap(remotes.begin(), remote);
    Published found{cleanUtf8(branch)};
    for (const std::string& name : remotes) {
      T3_LET(urls, urlsOfRemote(Runner{.folder = checkout}, name));
      found.remoteUrls.push_back(std::move(urls));
    }
    return found;
  }
  return std::nullopt;
}

} // namespace t3::git
