#include "remote_urls.hpp"

#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

#include <algorithm>

namespace t3::git {
namespace {

struct SshUrl {
  /// A host, perhaps after "user@".
  std::string destination;
  std::string port;
  std::string path;
};

std::optional<SshUrl> parseSshUrl(std::string_view url) {
  const std::size_t schemeEnd = url.find("://");
  if (schemeEnd == std::string_view::npos) {
    // With a slash before the colon it is a folder.
    const std::size_t colon = url.find_first_of(":/");
    return colon == std::string_view::npos || url[colon] != ':'
               ? std::nullopt
               : std::optional(
                     SshUrl{std::string(url.substr(0, colon)), "", std::string(url.substr(colon + 1))});
  }
  const std::string_view rest = url.substr(schemeEnd + 3);
  const std::size_t slash = rest.find('/');
  if (!url.substr(0, schemeEnd).contains("ssh") || slash == std::string_view::npos) {
    return std::nullopt;
  }
  const std::vector<std::string_view> authority = split(rest.substr(0, slash), ':');
  return SshUrl{std::string(authority.front()), std::string(authority.size() == 2 ? authority.back() : ""),
                std::string(rest.substr(slash + 1))};
}

/// The shell command that git runs for ssh.
Result<std::string> sshCommandOf(const Runner& git) {
  process::Environment environment = process::currentEnvironment();
  if (!environment["GIT_SSH_COMMAND"].empty()) {
    return environment["GIT_SSH_COMMAND"];
  }
  T3_LET(configured, git.lookUp({"config", "--get", "core.sshCommand"}));
  return configured.value_or(environment["GIT_SSH"].empty() ? "ssh" : quoteForShell(environment["GIT_SSH"]));
}

/// Asks ssh, which with -G prints its settings for a host and connects nowhere.
std::optional<std::string> realHostOf(const Runner& git, const SshUrl& url) {
  const auto ssh = sshCommandOf(git);
  if (!ssh || url.destination.empty() || url.destination.starts_with('-')) {
    return std::nullopt;
  }
  // Outside the checkout, so that the command cannot name a file which an agent wrote.
  process::Command command{{"sh", "-c", *ssh + " \"$@\"", "ssh", "-G"}, "/", process::currentEnvironment()};
  if (!url.port.empty()) {
    command.argv.insert(command.argv.end(), {"-p", url.port});
  }
  command.argv.push_back(url.destination);
  const auto finished =
      process::run(command, {.timeout = std::chrono::seconds(10), .maxOutputBytes = 1U << 20U});
  if (!finished || !finished->status.succeeded()) {
    return std::nullopt;
  }
  constexpr std::string_view label = "hostname ";
  for (const std::string_view line : split(finished->output, '\n')) {
    if (line.starts_with(label)) {
      return std::string(trim(line.substr(label.size())));
    }
  }
  return std::nullopt;
}

} // namespace

Result<Names> urlsOfRemote(const Runner& git, const std::string& remote) {
  T3_LET(written, git.lookUp({"config", "--get", "remote." + remote + ".url"}));
  // These two apply insteadOf and pushInsteadOf.
  const Names given{git.text({"remote", "get-url", "--push", "--", remote}).value_or(""),
                    git.text({"remote", "get-url", "--", remote}).value_or(""), written.value_or("")};
  Names urls;
  for (auto url = given.begin(); url != given.end(); ++url) {
    if (url->empty() || std::find(given.begin(), url, *url) != url) {
      continue;
    }
    const auto ssh = parseSshUrl(*url);
    if (const auto host = ssh ? realHostOf(git, *ssh) : std::nullopt) {
      urls.push_back(fmt::format("{}:{}", *host, ssh->path));
    }
    urls.push_back(withoutLogin(*url));
  }
  return urls;
}

} // namespace t3::git
