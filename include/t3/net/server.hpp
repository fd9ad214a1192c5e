#pragma once

#include "t3/base/callback.hpp"
#include "t3/base/files.hpp"
#include "t3/base/time.hpp"
#include "t3/net/http.hpp"

#include <cstdint>
#include <memory>

namespace boost::asio {
class io_context;
}

namespace t3::net {

/// Of an HTTP body and of an incoming WebSocket message.
inline constexpr std::size_t maxMessageBytes = 16U << 20U;

/// Where a long body or message goes, a piece at a time.
class Writer {
public:
  virtual ~Writer() = default;

  /// One write at a time. `last` ends the body or message. `written` is called later, on the loop,
  /// with false if the peer is gone.
  virtual void write(std::string piece, bool last, Callback<bool> written) = 0;
};

class WebSocket : public Writer {
public:
  /// Says goodbye if the peer listens, and drops the connection within a second either way.
  virtual void close(std::uint16_t code, std::string reason) = 0;
  /// While paused no message is read, so the peer's sends back up.
  virtual void pauseReading(bool paused) = 0;
};

/// Never called from inside a call to its socket.
class WebSocketListener {
public:
  virtual ~WebSocketListener() = default;

  virtual void onMessage(std::string text) = 0;
  /// The last call. The socket lets go of the listener after it.
  virtual void onClose() = 0;
};

/// One request, to be answered once, now or later. Dropping it unanswered closes the connection.
class Exchange {
public:
  virtual ~Exchange() = default;

  [[nodiscard]] virtual const Request& request() const = 0;
  [[nodiscard]] virtual bool wantsWebSocket() const = 0;
  /// False once it is answered, or the peer has closed its side.
  [[nodiscard]] virtual bool isAwaited() const = 0;

  virtual void respond(Response response) = 0;
  /// Sends the status and headers; the body follows through the writer.
  virtual std::shared_ptr<Writer> respondInPieces(Response head) = 0;
  /// The socket can be written to at once.
  virtual std::shared_ptr<WebSocket> upgrade(std::shared_ptr<WebSocketListener> listener) = 0;
};

struct TlsFiles {
  Path certificate;
  Path key;
};

/// A lower limit on the bodies of requests whose path starts so, and the answer to one that is over it.
struct BodyLimit {
  std::string pathPrefix;
  std::size_t bytes = 0;
  Response refusal;
};

struct ListenOptions {
  /// An IP address or a host name.
  std::string host = "127.0.0.1";
  /// 0 takes any free port.
  std::uint16_t port = 0;
  /// Drops connections from anywhere but loopback and private networks.
  bool privateNetworkOnly = false;
  std::optional<TlsFiles> tls;
  /// With `tls`: a connection that begins with no handshake is served too. See `Request::encrypted`.
  bool alsoPlain = false;
  /// How long a peer may take to send a request's head or 64 KiB of its body, or to take more of a
  /// response. It does not run while an answer is pending, nor on a WebSocket.
  Duration timeout = std::chrono::seconds(60);
  std::optional<BodyLimit> bodyLimit;
};

/// Whether this IP address is loopback, link-local, or in a private or carrier-grade NAT range.
bool isPrivateAddress(const std::string& address);

using Handler = std::function<void(std::shared_ptr<Exchange>)>;

/// An HTTP/1.1 server on the event loop. Destroying it closes the port and every connection.
/// No exchange, writer or socket may outlive the loop.
class Server {
public:
  virtual ~Server() = default;

  /// A port that is taken is Unavailable.
  static Result<std::unique_ptr<Server>> listen(boost::asio::io_context& io, const ListenOptions& options,
                                                Handler handler);

  [[nodiscard]] virtual std::uint16_t port() const = 0;

  /// Stops accepting, and calls `drained` once the responses already given are sent, or after 1 s.
  virtual void drain(Callback<> drained) = 0;
};

} // namespace t3::net
