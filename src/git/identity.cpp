#include "repository.hpp"
#include "runner.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

namespace t3::git {
namespace {

/// "https://user@Host:443/a/b.git" and "git@host:a/b" both give "host/a/b".
std::string plainAddress(std::string_view url) {
  const bool hasScheme = url.contains("://");
  url.remove_prefix(hasScheme ? url.find("://") + 3 : 0);
  url.remove_suffix(url.ends_with('/') ? 1 : 0);
  url.remove_suffix(url.ends_with(".git") ? 4 : 0);
  const std::size_t pathStart = std::min(url.find_first_of(hasScheme ? "/" : ":/"), url.size());
  std::string_view host = url.substr(0, pathStart);
  host.remove_prefix(host.rfind('@') + 1);
  const std::string_view path = url.substr(std::min(url.find_first_not_of(":/", pathStart), url.size()));
  return lowerAscii(cleanUtf8(fmt::format("{}/{}", host.substr(0, host.find(':')), path)));
}

} // namespace

Result<Identity> identify(const Path& folder, bool withFirstCommit) {
  T3_LET(repository, Repository::find(folder));
  if (!repository) {
    return Identity{};
  }
  const Runner git{.folder = folder, .timeout = std::chrono::minutes(1)};
  Identity identity{.subdirectory = folder.lexically_relative(repository->checkout().top)};
  T3_LET(remotes, repository->ask(&Backend::remotes));
  for (const std::string& name : remotes) {
    T3_LET(url, git.lookUp({"config", "--get", "remote." + name + ".url"}));
    if (url) {
      identity.remotes.push_back(plainAddress(*url));
    }
  }
  if (withFirstCommit) {
    // A repository with no commit has none.
    if (auto first = git.text({"rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"})) {
      identity.firstCommit = std::move(*first);
    }
  }
  return identity;
}

Result<bool> hasCommit(const Path& checkout, const std::string& commit) {
  if (commit.size() < 40 || commit.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return false;
  }
  T3_LET(found, Runner{.folder = checkout}.commitOf(commit));
  return found.has_value();
}

} // namespace t3::git
