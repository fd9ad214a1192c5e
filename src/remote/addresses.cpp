#include "t3/base/text.hpp"
#include "t3/remote/code_host.hpp"

#include <algorithm>

namespace t3::remote {
namespace {

bool isName(std::string_view text, std::string_view signs) {
  return !text.empty() && text.size() <= 253 && text != "." && text != ".." &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789" + std::string(signs)) ==
             std::string_view::npos;
}

std::optional<RepositoryId> repositoryId(std::string_view host, std::string_view name) {
  RepositoryId id{lowerAscii(trim(host)), lowerAscii(trim(name))};
  id.host = id.host == "www.github.com" || id.host == "ssh.github.com" ? "github.com" : id.host;
  const std::vector<std::string_view> parts = split(id.name, '/');
  const bool good =
      isName(id.host, ".-:") && !id.host.starts_with('-') && parts.size() >= 2 && id.name.size() <= 1024 &&
      std::ranges::all_of(parts, [](std::string_view part) { return isName(part, "._-") && part != "-"; });
  return good ? std::optional(std::move(id)) : std::nullopt;
}

std::string_view withoutScheme(std::string_view url) {
  const std::size_t end = url.find("://");
  return end == std::string_view::npos ? url : url.substr(end + 3);
}

} // namespace

Result<core::PullRequestId> pullRequestId(std::string_view host, std::string_view repository,
                                          std::int64_t number) {
  const auto id = repositoryId(host, repository);
  if (!id || number < 1) {
    return fail(ErrorCode::PullRequestTarget,
                "That names no pull request. Give url, or repository as owner/name with number.");
  }
  return core::PullRequestId{id->host, id->name, number};
}

Result<core::PullRequestId> parsePullRequestUrl(std::string_view url) {
  std::string_view address = withoutScheme(trim(url));
  address = address.substr(0, address.find_first_of("?#"));
  const std::size_t hostEnd = address.find('/');
  for (const std::string_view infix : {"/-/merge_requests/", "/pull/", "/pulls/"}) {
    // A repository may be named like the infix, so each place is tried.
    for (std::size_t at = address.find(infix); at != std::string_view::npos;
         at = address.find(infix, at + 1)) {
      const auto number = asNumber<std::int64_t>(split(address.substr(at + infix.size()), '/').front());
      auto id = pullRequestId(address.substr(0, hostEnd),
                              at > hostEnd ? address.substr(hostEnd + 1, at - hostEnd - 1) : "",
                              number.value_or(0));
      if (!id) {
        continue;
      }
      if (infix != "/pull/") {
        id->page = fmt::format("{}://{}/{}{}{}", trim(url).starts_with("http://") ? "http" : "https",
                               id->host, id->repository, infix, id->number);
      }
      return id;
    }
  }
  // Not quoted: it may hold a login.
  return fail(ErrorCode::PullRequestTarget,
              "That is not the URL of a GitHub pull request, or of one on GitLab or Gitea. Write it like "
              "https://github.com/owner/name/pull/12.");
}

std::optional<RepositoryId> parseRemoteUrl(std::string_view url) {
  std::string_view rest = withoutScheme(url);
  const std::size_t pathStart = rest.find(url.contains("://") ? '/' : ':');
  if (pathStart == std::string_view::npos) {
    return std::nullopt;
  }
  std::string_view host = rest.substr(0, pathStart);
  host.remove_prefix(host.rfind('@') + 1);
  host.remove_suffix(url.starts_with("https:") && host.ends_with(":443") ? 4 : 0);
  rest.remove_prefix(pathStart + 1);
  rest.remove_prefix(rest.starts_with('/') ? 1 : 0);
  rest.remove_suffix(rest.ends_with('/') ? 1 : 0);
  rest.remove_suffix(rest.ends_with(".git") ? 4 : 0);
  return repositoryId(
      url.starts_with("http://") || url.starts_with("https://") ? host : host.substr(0, host.find(':')),
      rest);
}

} // namespace t3::remote
