#pragma once

#include "stream.hpp"

#include "t3/net/server.hpp"

#include <boost/asio/post.hpp>

#include <set>

namespace t3::net {

/// What a server shares with its connections, which may outlive it.
struct Site {
  /// Null once the server is destroyed.
  std::shared_ptr<Handler> handler;
  Duration timeout;
  std::optional<BodyLimit> bodyLimit;
  /// Cancelled to report that the server has drained.
  asio::steady_timer drainTimer;
  bool draining = false;
  std::size_t writesInFlight = 0;
  std::set<Stream*> streams;

  void beginWrite() { ++writesInFlight; }

  void endWrite() {
    if (--writesInFlight == 0 && draining) {
      drainTimer.cancel();
    }
  }
};

/// A stream that its server can close.
class AcceptedStream : public Stream {
public:
  AcceptedStream(Tcp::socket socket, std::shared_ptr<Site> site)
      : Stream(std::move(socket)), site_(std::move(site)) {
    site_->streams.insert(this);
  }
  ~AcceptedStream() { site_->streams.erase(this); }

  Site& site() { return *site_; }

private:
  std::shared_ptr<Site> site_;
};

/// Ends a write that cannot be made.
inline void reportGone(const Stream::executor_type& loop, Callback<bool> written) {
  if (written) {
    asio::post(loop, [written = std::move(written)]() mutable { written(false); });
  }
}

/// Reads requests from the stream and hands them to the site's handler, until either side is done.
void serveHttp(std::shared_ptr<AcceptedStream> stream, std::string peer);

struct TakenRequest {
  std::shared_ptr<AcceptedStream> stream;
  /// The path and the query, as they were sent.
  std::string target;
};

/// For an exchange of `serveHttp`, which then counts as answered.
TakenRequest takeOver(Exchange& exchange);

/// Answers `request`, which asks for a WebSocket, and goes on as one.
std::shared_ptr<WebSocket> serveWebSocket(std::shared_ptr<AcceptedStream> stream, const Request& request,
                                          std::shared_ptr<WebSocketListener> listener);

} // namespace t3::net
