#pragma once

// Requests to a forge's REST API, made as they ask: conditional, paged by links, and within their rate
// limits.

#include "t3/base/json.hpp"
#include "t3/base/time.hpp"
#include "t3/net/client.hpp"
#include "t3/net/http.hpp"

#include <nlohmann/json.hpp>

#include <functional>
#include <map>
#include <mutex>

namespace t3::remote {

/// How a host is reached.
struct Access {
  std::string host;
  /// Without a trailing slash.
  std::string apiUrl;
  std::string token;
  Pairs headers;
  /// Called when the host refuses the token.
  std::function<void()> onRefused{};
};

struct Answer {
  int status = 0;
  Json body;

  /// What the host says is wrong, on one line and with no full stop.
  [[nodiscard]] std::string complaint() const;
};

/// The last lines of a CI job's log that say why it failed, as plain text.
std::string endOfLog(std::string_view log);

class Rest {
public:
  /// Keeps of a reply only what is needed, since that stays in memory for the next conditional request.
  using Digest = Json (*)(const Json& reply);

  /// A digest that is an array is continued through the later pages. What is missing, or forbidden to this
  /// token, is PullRequestNotFound.
  Result<Json> get(const Access& access, const std::string& path, Digest digest);
  /// The same for a list that is too large to remember, and must be whole.
  Result<Json> getOnce(const Access& access, const std::string& path, Digest digest);
  /// A refusal is an answer too.
  Result<Answer> write(const Access& access, std::string method, const std::string& path, const Json& body);
  /// `endOfLog` of a job that has ended, or "" if it cannot be read. It is read once for each attempt.
  std::string logTail(const Access& access, const std::string& path, const std::string& attempt = {});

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

  enum class Memory { Kept, None };

  /// Its `next` is set if there were too many pages.
  Result<Page> getPages(const Access& access, const std::string& path, Digest digest, Memory memory);
  Result<Page> getPage(const Access& access, const std::string& url, Digest digest, Memory memory);
  /// Follows redirects within the API. One that leads outside is given back.
  Result<net::Response> send(const Access& access, net::ClientRequest request);
  /// Whether the request was refused for the rate.
  bool noteRate(const std::string& host, const net::Response& response);
  void remember(const std::string& key, Page page);

  std::mutex mutex_;
  std::map<std::string, Page> pages_;
  std::map<std::string, Allowance> allowances_;
};

} // namespace t3::remote
