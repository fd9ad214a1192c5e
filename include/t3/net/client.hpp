#pragma once

#include "t3/base/time.hpp"
#include "t3/net/http.hpp"

namespace t3::net {

struct ClientRequest {
  std::string method = "GET";
  /// http or https.
  std::string url;
  Pairs headers;
  std::string body;
  /// For the whole exchange.
  Duration timeout = std::chrono::seconds(30);
  std::size_t maxResponseBytes = 64U << 20U;
  /// With https: accept only the first certificate in this PEM text, whatever its names and issuer.
  std::optional<std::string> pinnedCertificate;
};

/// Makes one request and waits for its answer, following no redirect. Blocks: not for the event
/// loop. A connection that fails, breaks or times out is Unavailable. Header names come in lower case.
Result<Response> fetch(const ClientRequest& request);

/// Makes every `fetch` fail within a moment, later ones too. For shutting down.
void cancelFetches();

} // namespace t3::net
