#include "site.hpp"

#include "t3/base/log.hpp"
#include "t3/base/text.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <deque>

namespace t3::net {

namespace beast = boost::beast;

// Beast finds these two by their names.

template <class Done>
void async_teardown(beast::role_type, Stream& stream, Done&& done) {
  stream.finish(std::forward<Done>(done));
}

void beast_close_socket(Stream& stream) {
  stream.close();
}

namespace {

namespace websocket = beast::websocket;

constexpr std::chrono::seconds maxGoodbye{1};
constexpr std::size_t maxReasonBytes = 123;
constexpr std::size_t keptBufferBytes = 16U << 10U;

class AcceptedWebSocket final : public WebSocket, public std::enable_shared_from_this<AcceptedWebSocket> {
public:
  explicit AcceptedWebSocket(std::shared_ptr<AcceptedStream> stream)
      : stream_(std::move(stream)), socket_(*stream_) {
    socket_.read_message_max(maxMessageBytes);
    socket_.auto_fragment(false);
  }

  void accept(const Request& request, std::shared_ptr<WebSocketListener> listener) {
    // The loop owns the listener, which may own this socket, so the two make no cycle.
    listener_ = listener.get();
    stream_->whenClosed([self = shared_from_this(), listener = std::move(listener)] {
      self->listener_ = nullptr;
      listener->onClose();
    });
    websocket::request_type upgrade(beast::http::string_to_verb(request.method), "/", 11);
    for (const auto& [name, value] : request.headers) {
      upgrade.insert(name, value);
    }
    stream_->site().beginWrite();
    socket_.async_accept(upgrade, [self = shared_from_this()](Problem problem) {
      self->onSent(problem, nullptr);
      self->readOn();
    });
  }

  void write(std::string piece, bool last, Callback<bool> written) override {
    if (goodbye_) {
      reportGone(stream_->get_executor(), std::move(written));
      return;
    }
    outbox_.push_back({std::move(piece), last, std::move(written)});
    sendNext();
  }

  void close(std::uint16_t code, std::string reason) override {
    if (!goodbye_ && stream_->socket().is_open()) {
      goodbye_.emplace(static_cast<websocket::close_code>(code),
                       firstBytes(cleanUtf8(reason), maxReasonBytes));
      stream_->expireAfter(maxGoodbye);
      sendNext();
    }
  }

  void pauseReading(bool paused) override {
    if (std::exchange(paused_, paused) && !paused) {
      asio::post(stream_->get_executor(), [self = shared_from_this()] { self->readOn(); });
    }
  }

private:
  struct Piece {
    std::string bytes;
    bool last = false;
    Callback<bool> written;
  };

  enum class Reading { Idle, Waiting, HasMessage };

  [[nodiscard]] bool listening() const { return listener_ != nullptr && !paused_ && !goodbye_; }

  void readOn() {
    if (listening() && reading_ == Reading::HasMessage) {
      deliver();
    }
    if (listening() && reading_ == Reading::Idle && socket_.is_open()) {
      reading_ = Reading::Waiting;
      socket_.async_read(input_, [self = shared_from_this()](Problem problem, std::size_t) {
        if (problem) {
          self->stream_->close();
        } else {
          self->reading_ = Reading::HasMessage;
          self->readOn();
        }
      });
    }
  }

  void deliver() {
    std::string text(static_cast<const char*>(input_.data().data()), input_.size());
    input_.clear();
    if (input_.capacity() > keptBufferBytes) {
      input_.shrink_to_fit();
    }
    reading_ = Reading::Idle;
    try {
      listener_->onMessage(std::move(text));
    } catch (const std::exception& error) {
      log::error("Handling a WebSocket message failed: {}", error.what());
      close(websocket::close_code::internal_error, "The server failed on this message. See its log.");
    }
  }

  void sendNext() {
    if (sending_ || (outbox_.empty() && !goodbye_)) {
      return;
    }
    sending_ = true;
    stream_->site().beginWrite();
    if (outbox_.empty()) {
      socket_.async_close(*goodbye_, [self = shared_from_this()](Problem) {
        self->stream_->close();
        self->stream_->site().endWrite();
      });
      return;
    }
    const Piece& piece = outbox_.front();
    socket_.async_write_some(piece.last, asio::const_buffer(asio::buffer(piece.bytes)),
                             [self = shared_from_this()](Problem problem, std::size_t) {
                               auto written = std::move(self->outbox_.front().written);
                               self->outbox_.pop_front();
                               self->onSent(problem, std::move(written));
                             });
  }

  void onSent(Problem problem, Callback<bool> written) {
    // An aborted write means that the reading side is saying goodbye, and must be left to finish.
    if (problem && problem != asio::error::operation_aborted) {
      stream_->close();
    }
    sending_ = false;
    sendNext();
    if (written) {
      written(!problem);
    }
    stream_->site().endWrite();
  }

  std::shared_ptr<AcceptedStream> stream_;
  websocket::stream<Stream&, false> socket_;
  /// Null once it has been told of the close.
  WebSocketListener* listener_ = nullptr;
  beast::flat_buffer input_;
  /// One piece, as long as the caller keeps to one write at a time.
  std::deque<Piece> outbox_;
  std::optional<websocket::close_reason> goodbye_;
  Reading reading_ = Reading::Idle;
  bool paused_ = false;
  /// The answer to the upgrade is the first thing sent.
  bool sending_ = true;
};

} // namespace

std::shared_ptr<WebSocket> serveWebSocket(std::shared_ptr<AcceptedStream> stream, const Request& request,
                                          std::shared_ptr<WebSocketListener> listener) {
  auto socket = std::make_shared<AcceptedWebSocket>(std::move(stream));
  socket->accept(request, std::move(listener));
  return socket;
}

} // namespace t3::net
