#pragma once

// Requests through the system's libcurl, which is loaded for the first of them. Proxies and trusted
// certificates come from the system and the environment, as for the curl program.

#include "t3/base/async.hpp"
#include "t3/base/files.hpp"
#include "t3/base/time.hpp"
#include "t3/net/http.hpp"

namespace boost::asio {
class io_context;
}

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
  /// With https: accept only the key of the first certificate in this PEM text, whatever its names and
  /// issuer.
  std::optional<std::string> pinnedCertificate;
  /// Through no proxy, whatever the environment says. For this machine's own daemon.
  bool direct = false;
};

/// Makes any number of requests at once on an event loop. Destroying it drops those that are under way.
class Client {
public:
  explicit Client(boost::asio::io_context& io);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// Sends the request once, and follows no redirect. A connection that fails, breaks or times out is
  /// Unavailable. Header names come in lower case.
  Async<Result<Response>> fetch(ClientRequest request);

private:
  class Multi;

  boost::asio::io_context& io_;
  /// Null until the first request.
  std::shared_ptr<Multi> multi_;
};

/// One request on a loop of its own. Blocks: for commands and worker threads.
Result<Response> fetch(ClientRequest request);

/// A blocking TCP connection, through the proxy that the environment names. Blocks.
Result<Descriptor> connectTo(const std::string& host, int port);

/// Makes every blocking `fetch` fail within a moment, later ones too. For shutting down.
void cancelFetches();

} // namespace t3::net
