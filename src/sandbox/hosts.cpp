#include "hosts.hpp"

#include "credentials.hpp"

#include "t3/base/text.hpp"
#include "t3/git/confinement.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace t3::sandbox {
namespace {

constexpr std::size_t maxRefusals = 20;

// Each is a list with commas between its entries.
constexpr std::string_view registries =
    "*.npmjs.org,*.yarnpkg.com,nodejs.org,jsr.io,*.jsr.io,pypi.org,*.pythonhosted.org,crates.io,*.crates.io,"
    "static.rust-lang.org,*.golang.org,*.maven.org,*.maven.apache.org,*.gradle.org,rubygems.org,"
    "*.rubygems.org,*.nuget.org,*.packagist.org";
constexpr std::string_view registryVariables =
    "npm_config_registry,NPM_CONFIG_REGISTRY,PIP_INDEX_URL,PIP_EXTRA_INDEX_URL,UV_INDEX_URL,"
    "UV_DEFAULT_INDEX,GOPROXY";
constexpr std::string_view registryFiles =
    ".npmrc,.yarnrc.yml,.pip/pip.conf,.config/pip/pip.conf,.config/uv/uv.toml,.cargo/config.toml,"
    ".config/go/env,.m2/settings.xml";

std::string textOf(const Path& file) {
  return readFile(file, 1U << 20U).value_or("");
}

/// The hosts of the web URLs in a text. With `labels`, only of those that closely follow one of them.
void addHostsIn(std::set<std::string>& hosts, std::string_view text,
                std::initializer_list<const char*> labels = {}) {
  const std::string lower = lowerAscii(text);
  for (std::size_t at = lower.find("://"); at != std::string::npos; at = lower.find("://", at + 1)) {
    const std::string before = lower.substr(at < 32 ? 0 : at - 32, std::min<std::size_t>(at, 32));
    std::string authority = lower.substr(at + 3, lower.find_first_of("/ \t\r\n\"',\\|", at + 3) - at - 3);
    authority.erase(0, authority.rfind('@') + 1);
    const auto host = config::hostPatternOf(authority);
    if (host && (before.ends_with("http") || before.ends_with("https")) &&
        (labels.size() == 0 ||
         std::ranges::any_of(labels, [&](const char* label) { return before.contains(label); }))) {
      hosts.insert(*host);
    }
  }
}

void addGitHosts(std::set<std::string>& hosts, const Path& project) {
  const std::string settings = git::sharedSettingsOf(project);
  for (const std::string_view line : split(settings, '\n')) {
    if (!trim(line).starts_with("url =")) {
      continue;
    }
    // For a remote over ssh, the same host over HTTPS.
    const std::string url(trim(line.substr(line.find('=') + 1)));
    const std::size_t start = url.find('@') + 1;
    addHostsIn(hosts, url.starts_with("http") || start == 0
                          ? url
                          : "https://" + url.substr(start, url.find_first_of(":/", start) - start));
  }
  if (hosts.contains("github.com")) {
    hosts.insert({"codeload.github.com", "*.githubusercontent.com"});
  }
}

bool isLocal(std::string_view host) {
  return host == "localhost" || host == "127.0.0.1";
}

/// A pattern with no port is for the web's two.
bool matches(std::string_view pattern, const Address& address) {
  const bool isWild = pattern.starts_with("*.");
  const auto listed = Address::parse(pattern.substr(isWild ? 2 : 0), address.port == 80 ? 80 : 443);
  return listed && listed->port == address.port &&
         (isWild ? address.host.ends_with("." + listed->host)
                 : address.host == listed->host || (isLocal(address.host) && isLocal(listed->host)));
}

} // namespace

std::optional<Address> Address::parse(std::string_view authority, int usualPort) {
  Address address{config::hostOf(authority), usualPort};
  if (const std::size_t colon = authority.rfind(':');
      colon != std::string_view::npos && !authority.ends_with(']')) {
    address.port = leadingNumber<int>(authority.substr(colon + 1)).value_or(0);
  }
  const bool isPlain =
      config::hostPatternOf(authority) && authority.find_first_of("*/") == std::string_view::npos;
  return isPlain && address.port > 0 && address.port < 65536 ? std::optional(address) : std::nullopt;
}

std::string Address::text() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Hosts::Hosts(const View& view)
    : threadFolder_(view.plan.threadFolder), isJob_(view.isJob),
      patterns_(view.needs.hosts.begin(), view.needs.hosts.end()) {
  const bool isListed = view.plan.network == core::Network::Listed;
  const auto forRegistries = split(registryVariables, ',');
  std::string settings = view.agentSettings;
  for (const auto& [name, value] : view.command.environment) {
    if (name == "T3_MCP_URL" || (isListed && std::ranges::count(forRegistries, name) > 0)) {
      addHostsIn(patterns_, value);
    } else if (isAgentsVariable(view, name)) {
      settings += fmt::format("\n{}={}", name, value);
    }
  }
  for (const std::string& argument :
       view.plan.driver.empty() ? std::vector<std::string>() : view.command.argv) {
    settings += "\n" + argument;
  }
  addHostsIn(patterns_, settings, {"base_url", "baseurl", "endpoint"});
  if (!isListed) {
    return;
  }
  for (const std::string_view host : split(registries, ',')) {
    patterns_.emplace(host);
  }
  for (const std::string_view file : split(registryFiles, ',')) {
    addHostsIn(patterns_, textOf(view.home() / file), {"registry", "index", "goproxy", "url"});
  }
  addGitHosts(patterns_, view.plan.project);
  patterns_.insert(view.plan.settings.hosts.begin(), view.plan.settings.hosts.end());
}

std::vector<int> Hosts::localPorts() const {
  std::set<std::string> patterns = patterns_;
  const std::string allowed = textOf(threadFolder_ / allowedHostsFile);
  for (const std::string_view line : split(allowed, '\n')) {
    patterns.emplace(line);
  }
  std::set<int> ports;
  for (const std::string& pattern : patterns) {
    // Nothing in a sandbox may listen on a low port.
    if (const auto address = Address::parse(pattern, 443);
        address && isLocal(address->host) && address->port >= 1024) {
      ports.insert(address->port);
    }
  }
  return {ports.begin(), ports.end()};
}

bool Hosts::admit(const Address& address) {
  const auto isIt = [&](std::string_view pattern) { return matches(pattern, address); };
  if (std::ranges::any_of(patterns_, isIt)) {
    return true;
  }
  const std::string allowed = textOf(threadFolder_ / allowedHostsFile);
  if (std::ranges::any_of(split(allowed, '\n'), isIt)) {
    return true;
  }
  const bool isWebPort = address.port == 80 || address.port == 443;
  const std::string name = isWebPort ? address.text().substr(0, address.text().rfind(':')) : address.text();
  const std::scoped_lock lock(mutex_);
  if (refused_.size() < maxRefusals && refused_.insert(name).second) {
    const Descriptor file(open((threadFolder_ / refusedHostsFile).c_str(),
                               O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    std::ignore = writeAll(file.get(), name + "\n");
    if (isJob_) {
      std::ignore = writeAll(STDOUT_FILENO, fmt::format("The sandbox refused to reach {}.\n", name));
    }
  }
  return false;
}

} // namespace t3::sandbox
