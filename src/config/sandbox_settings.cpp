#include "sandbox_settings.hpp"

#include <algorithm>

namespace t3::config {
namespace {

Result<> readSandboxPaths(const Setting& setting, std::vector<std::string>& paths) {
  T3_LET(entries, setting.elements());
  for (const Setting& entry : entries) {
    T3_LET(path, entry.folder());
    if (!path) {
      return entry.mustBe("a path that starts with / or ~/");
    }
    paths.push_back(std::move(*path));
  }
  return {};
}

} // namespace

std::optional<std::string> hostPatternOf(std::string_view text) {
  std::string host = lowerAscii(trim(text));
  if (const std::size_t scheme = host.find("://"); scheme != std::string::npos) {
    host.erase(0, scheme + 3);
    host.erase(std::min(host.find('/'), host.size()));
  }
  const std::string_view name = std::string_view(host).substr(host.starts_with("*.") ? 2 : 0);
  const bool isPlain =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:[]") == std::string::npos;
  return isPlain && !hostOf(name).empty() && name.size() <= 260 ? std::optional(host) : std::nullopt;
}

Result<> readSandbox(const Setting& setting, SandboxSettings& sandbox) {
  T3_TRY(setting.checkObject());
  T3_TRY(readSandboxPaths(setting.at("write"), sandbox.write));
  T3_TRY(readSandboxPaths(setting.at("read"), sandbox.read));
  T3_TRY(readSandboxPaths(setting.at("hide"), sandbox.hide));
  T3_LET(names, setting.at("env").elements());
  for (const Setting& entry : names) {
    T3_LET(name, entry.text());
    if (!name || name->find_first_of("= *$") != std::string::npos) {
      return entry.mustBe("the whole name of a variable, with no value");
    }
    sandbox.env.push_back(std::move(*name));
  }
  T3_LET(hosts, setting.at("hosts").elements());
  for (const Setting& entry : hosts) {
    T3_LET(text, entry.text());
    auto host = hostPatternOf(text.value_or(""));
    if (!host) {
      return entry.mustBe("a host like example.com, *.example.com or localhost:4873");
    }
    sandbox.hosts.push_back(std::move(*host));
  }
  return {};
}

} // namespace t3::config
