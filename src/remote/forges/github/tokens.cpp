#include "tokens.hpp"

#include "t3/base/text.hpp"
#include "t3/process/command.hpp"

#include <algorithm>

namespace t3::remote {
namespace {

constexpr std::array publicVariables{"GH_TOKEN", "GITHUB_TOKEN"};
constexpr std::array enterpriseVariables{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"};

std::string usualApiUrl(const std::string& host) {
  return host == "github.com" || host.ends_with(".ghe.com") ? "https://api." + host
                                                            : "https://" + host + "/api/v3";
}

} // namespace

Result<Access> GitHubTokens::accessTo(const config::Settings& settings, const std::string& host) {
  const auto entry = settings.github.find(host);
  const config::ForgeHost given = entry == settings.github.end() ? config::ForgeHost{} : entry->second;
  const bool isNamed = host == "github.com" || entry != settings.github.end() ||
                       host == lowerAscii(trim(ownVariable("GH_HOST")));
  const auto& variables =
      host == "github.com" || host.ends_with(".ghe.com") ? publicVariables : enterpriseVariables;
  std::string token = given.token.value_or("");
  for (const char* name : variables) {
    token = token.empty() && isNamed ? std::string(trim(ownVariable(name))) : token;
  }
  token = token.empty() ? fromProgram(host) : token;
  if (token.empty() || std::ranges::any_of(token, [](char letter) { return letter <= ' '; })) {
    return fail(ErrorCode::PullRequestWatch,
                "t3d has no token for {0}. Run `gh auth login --hostname {0}`, or set its token under github "
                "in settings.json, or under gitlab or gitea if it is one of those.",
                host);
  }
  return Access{host,
                given.apiUrl.value_or(usualApiUrl(host)),
                std::move(token),
                {{"Accept", "application/vnd.github+json"}, {"X-GitHub-Api-Version", "2022-11-28"}},
                [this, host] { forget(host); }};
}

void GitHubTokens::forget(const std::string& host) {
  const std::scoped_lock lock(mutex_);
  known_.erase(host);
}

std::string GitHubTokens::fromProgram(const std::string& host) {
  const std::scoped_lock lock(mutex_);
  if (known_.contains(host)) {
    return known_[host];
  }
  process::Command command{{"gh", "auth", "token", "--hostname", host}, "/", process::currentEnvironment()};
  // `gh` would print these for any host at all.
  for (const auto& names : {publicVariables, enterpriseVariables}) {
    for (const char* name : names) {
      command.environment.erase(name);
    }
  }
  const auto finished = process::run(command, {.timeout = std::chrono::seconds(10), .maxOutputBytes = 4096});
  return finished && finished->status.succeeded() ? known_[host] = trim(finished->output) : "";
}

} // namespace t3::remote
