#pragma once

// GET requests to GitHub's REST API, made as it asks: conditional, paged by links, and within its rate
// limits.

#include "tokens.hpp"

#include "t3/base/json.hpp"
#include "t3/net/http.hpp"

#include <nlohmann/json.hpp>

namespace t3::remote {

class GitHubRest {
public:
  /// Keeps of a reply only what is needed, since that stays in memory for the next conditional request.
  using Digest = Json (*)(const Json& reply);

  /// A digest that is an array is continued through the later pages. What is missing, or forbidden to this
  /// token, is PullRequestNotFound.
  Result<Json> get(const config::Settings& settings, const std::string& host, const std::string& path,
                   Digest digest);

private:
  struct Page {
    std::string etag;
    Json digest;
    std::optional<std::string> next;
    Time usedAt;
  };

  struct Allowance {
    Time blockedUntil;
    int refusals = 0;
  };

  Result<Page> getPage(const std::string& host, const GitHubAccess& access, const std::string& url,
                       Digest digest);
  Result<net::Response> send(const std::string& host, const GitHubAccess& access, std::string url,
                             const std::string& etag);
  /// Whether the request was refused for the rate.
  bool noteRate(const std::string& host, const net::Response& response);
  void remember(const std::string& key, Page page);

  GitHubTokens tokens_;
  std::mutex mutex_;
  std::map<std::string, Page> pages_;
  std::map<std::string, Allowance> allowances_;
};

} // namespace t3::remote
