#pragma once

#include "../rest.hpp"

#include "t3/config/settings.hpp"

#include <mutex>

namespace t3::remote {

/// Agents name hosts, so a token goes only to the host that its owner gave it for.
class GitHubTokens {
public:
  Result<Access> accessTo(const config::Settings& settings, const std::string& host);
  /// The host has refused its token, so `gh` is asked again.
  void forget(const std::string& host);

private:
  std::string fromProgram(const std::string& host);

  std::mutex mutex_;
  std::map<std::string, std::string> known_;
};

} // namespace t3::remote
