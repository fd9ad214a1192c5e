#include "head.hpp"
#include "site.hpp"

#include "t3/base/json.hpp"
#include "t3/base/log.hpp"
#include "t3/process/platform.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/websocket/rfc6455.hpp>
#include <nlohmann/json.hpp>
#include <poll.h>

#include <deque>

namespace t3::net {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

/// This much of a body must arrive within each timeout.
constexpr std::size_t bodyStepBytes = 64U << 10U;

Response errorResponse(int status, ErrorCode code, std::string_view message) {
  return {status,
          {{"Content-Type", "application/json"}},
          dumpJson({{"code", nameOf(code)}, {"message", message}})};
}

Response refusalFor(Problem problem) {
  if (problem == http::error::body_limit) {
    return errorResponse(
        413, ErrorCode::TooLarge,
        fmt::format("The body is over the limit of {} MiB. Send less.", maxMessageBytes >> 20U));
  }
  if (problem == http::error::header_limit) {
    return errorResponse(
        431, ErrorCode::TooLarge,
        fmt::format("The headers are over the limit of {} KiB. Send fewer.", maxHeadBytes >> 10U));
  }
  return errorResponse(400, ErrorCode::InvalidRequest,
                       fmt::format("The request is malformed ({}). Send HTTP/1.1.", problem.message()));
}

bool allowsBody(int status) {
  return status >= 200 && status != 204 && status != 304;
}

/// How the pieces of a body of unknown length are sent.
enum class Framing { Omitted, Chunked, UntilClose };

/// One HTTP connection. It lives while something is being read or written, or an answer is owed.
class Connection : public std::enable_shared_from_this<Connection> {
public:
  Connection(std::shared_ptr<AcceptedStream> stream, std::string peer)
      : stream_(std::move(stream)), peer_(std::move(peer)) {}

  [[nodiscard]] const std::shared_ptr<AcceptedStream>& stream() const { return stream_; }

  void readRequest() {
    parser_.emplace();
    parser_->header_limit(maxHeadBytes);
    parser_->body_limit(maxMessageBytes);
    headOnly_ = false;
    input_.shrink_to_fit();
    restartDeadline();
    http::async_read_header(static_cast<Stream&>(*stream_), input_, *parser_, afterRead(&Connection::onHead));
  }

  void respond(const Response& response) {
    const bool hasBody = allowsBody(response.status);
    std::string bytes =
        head(response, hasBody ? fmt::format("Content-Length: {}\r\n", response.body.size()) : "");
    if (hasBody && !headOnly_) {
      bytes += response.body;
    }
    send(std::move(bytes), true, nullptr);
  }

  Framing beginPieces(const Response& response) {
    const bool hasBody = allowsBody(response.status);
    keepAlive_ = keepAlive_ && knowsChunks_;
    send(head(response, hasBody && knowsChunks_ ? "Transfer-Encoding: chunked\r\n" : ""), false, nullptr);
    if (!hasBody || headOnly_) {
      return Framing::Omitted;
    }
    return knowsChunks_ ? Framing::Chunked : Framing::UntilClose;
  }

  /// After the last bytes of a response the connection reads the next request, or ends.
  void send(std::string bytes, bool last, Callback<bool> sent) {
    stream_->site().beginWrite();
    outbox_.push_back({std::move(bytes), last, std::move(sent)});
    if (outbox_.size() == 1) {
      writeFrom(0);
    }
  }

private:
  struct Outgoing {
    std::string bytes;
    bool last = false;
    Callback<bool> sent;
  };

  void restartDeadline() { stream_->expireAfter(stream_->site().timeout); }

  Transferred afterRead(void (Connection::*next)()) {
    return [self = shared_from_this(), next](Problem problem, std::size_t) {
      if (!problem) {
        ((*self).*next)();
      } else if (problem != http::error::end_of_stream &&
                 problem.category() == make_error_code(http::error::bad_method).category()) {
        const BodyLimit* limit = problem == http::error::body_limit ? self->lowerLimit() : nullptr;
        self->refuse(limit != nullptr ? limit->refusal : refusalFor(problem));
      }
    };
  }

  [[nodiscard]] const BodyLimit* lowerLimit() const {
    const auto& limit = stream_->site().bodyLimit;
    return limit && parser_->get().target().starts_with(limit->pathPrefix) ? &*limit : nullptr;
  }

  void refuse(const Response& response) {
    keepAlive_ = false;
    respond(response);
  }

  void onHead() {
    const auto& message = parser_->get();
    headOnly_ = message.method() == http::verb::head;
    knowsChunks_ = message.version() >= 11;
    keepAlive_ = knowsChunks_ && parser_->keep_alive();
    // Taken now, so that a chunked body's trailers cannot pass for headers.
    headers_ = headersOf(message);
    bodyMark_ = 0;
    const BodyLimit* limit = lowerLimit();
    if (limit != nullptr) {
      parser_->body_limit(limit->bytes);
    }
    if (!message.target().starts_with('/')) {
      refuse(refusalFor(http::error::bad_target));
    } else if (message.count(http::field::transfer_encoding) > 0 && !parser_->chunked()) {
      refuse(refusalFor(http::error::bad_transfer_encoding));
    } else if (limit != nullptr && parser_->content_length().value_or(0) > limit->bytes) {
      refuse(limit->refusal);
    } else if (!parser_->is_done() && knowsChunks_ &&
               beast::iequals(message[http::field::expect], "100-continue")) {
      send("HTTP/1.1 100 Continue\r\n\r\n", false, [this](bool) { readBody(); });
    } else {
      readBody();
    }
  }

  void readBody() {
    if (parser_->is_done()) {
      dispatch();
      return;
    }
    if (const std::size_t received = parser_->get().body().size(); received >= bodyMark_) {
      bodyMark_ = received + bodyStepBytes;
      restartDeadline();
    }
    // Beast reads only as much as the buffer has room for.
    input_.reserve(maxUnparsedBytes);
    parser_->eager(true);
    http::async_read_some(static_cast<Stream&>(*stream_), input_, *parser_, afterRead(&Connection::readBody));
  }

  void dispatch();

  std::string head(const Response& response, std::string_view framing) {
    keepAlive_ = keepAlive_ && !stream_->site().draining;
    const std::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
    return fmt::format("HTTP/1.1 {} {}\r\n{}{}{}\r\n", response.status, reason, headerLines(response.headers),
                       framing, keepAlive_ ? "" : "Connection: close\r\n");
  }

  void writeFrom(std::size_t offset) {
    restartDeadline();
    stream_->async_write_some(asio::buffer(outbox_.front().bytes) + offset,
                              [self = shared_from_this(), offset](Problem problem, std::size_t count) {
                                if (!problem && offset + count < self->outbox_.front().bytes.size()) {
                                  self->writeFrom(offset + count);
                                } else {
                                  self->onWritten(!problem);
                                }
                              });
  }

  void onWritten(bool good) {
    Outgoing done = std::move(outbox_.front());
    outbox_.pop_front();
    stream_->expireNever();
    if (!good) {
      stream_->close();
    }
    if (!outbox_.empty()) {
      writeFrom(0);
    } else if (good && done.last && keepAlive_) {
      readRequest();
    } else if (good && done.last) {
      stream_->finish([](Problem) {});
    }
    if (done.sent) {
      done.sent(good);
    }
    stream_->site().endWrite();
  }

  std::shared_ptr<AcceptedStream> stream_;
  std::string peer_;
  beast::flat_buffer input_{maxUnparsedBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  /// A head and one piece at most.
  std::deque<Outgoing> outbox_;
  Pairs headers_;
  /// The size of body at which the deadline starts anew.
  std::size_t bodyMark_ = 0;
  bool keepAlive_ = false;
  bool headOnly_ = false;
  bool knowsChunks_ = true;
};

class BodyWriter final : public Writer {
public:
  BodyWriter(std::shared_ptr<Connection> connection, const Response& head)
      : connection_(std::move(connection)), executor_(connection_->stream()->get_executor()),
        framing_(connection_->beginPieces(head)) {}

  void write(std::string piece, bool last, Callback<bool> written) override {
    if (!connection_) {
      reportGone(executor_, std::move(written));
    } else if (framing_ == Framing::Omitted) {
      // No peer would ever be seen to leave, so an endless body must be told to stop.
      std::exchange(connection_, nullptr)
          ->send("", true, [last, written = std::move(written)](bool good) mutable {
            if (written) {
              written(good && last);
            }
          });
    } else {
      const auto connection = last ? std::exchange(connection_, nullptr) : connection_;
      connection->send(framing_ == Framing::Chunked ? chunk(piece, last) : std::move(piece), last,
                       std::move(written));
    }
  }

private:
  static std::string chunk(std::string_view piece, bool last) {
    const std::string_view end = last ? "0\r\n\r\n" : "";
    return piece.empty() ? std::string(end) : fmt::format("{:x}\r\n{}\r\n{}", piece.size(), piece, end);
  }

  /// Null after the last piece.
  std::shared_ptr<Connection> connection_;
  Stream::executor_type executor_;
  Framing framing_;
};

class HttpExchange final : public Exchange {
public:
  HttpExchange(std::shared_ptr<Connection> connection, Request request, std::string_view target,
               bool wantsWebSocket)
      : connection_(std::move(connection)), request_(std::move(request)), target_(target),
        wantsWebSocket_(wantsWebSocket) {}

  [[nodiscard]] const Request& request() const override { return request_; }
  [[nodiscard]] bool wantsWebSocket() const override { return wantsWebSocket_; }

  [[nodiscard]] bool isAwaited() const override {
    if (!connection_ || !connection_->stream()->socket().is_open()) {
      return false;
    }
    // Nothing reads while an answer is owed, so only the kernel knows.
    pollfd watched{.fd = connection_->stream()->socket().native_handle(), .events = process::peerHangUp()};
    return poll(&watched, 1, 0) == 0;
  }

  void respond(Response response) override {
    if (connection_) {
      take()->respond(response);
    }
  }

  std::shared_ptr<Writer> respondInPieces(Response head) override {
    return std::make_shared<BodyWriter>(take(), head);
  }

  std::shared_ptr<WebSocket> upgrade(std::shared_ptr<WebSocketListener> listener) override {
    return serveWebSocket(take()->stream(), request_, std::move(listener));
  }

  TakenRequest takeOver() { return {take()->stream(), std::move(target_)}; }

private:
  std::shared_ptr<Connection> take() {
    if (!connection_) {
      throw std::logic_error("A request was answered twice.");
    }
    return std::exchange(connection_, nullptr);
  }

  /// Null once answered.
  std::shared_ptr<Connection> connection_;
  Request request_;
  std::string target_;
  bool wantsWebSocket_;
};

void Connection::dispatch() {
  stream_->expireNever();
  const auto handler = stream_->site().handler;
  if (!handler || stream_->site().draining) {
    refuse(errorResponse(503, ErrorCode::Unavailable, "The server is shutting down. Try again."));
    return;
  }
  auto message = parser_->release();
  const std::string_view target = message.target();
  const std::string_view path = target.substr(0, target.find('?'));
  Request request{.method = message.method_string(),
                  .path = std::string(path),
                  .query = parseForm(target.substr(std::min(path.size() + 1, target.size()))),
                  .headers = std::move(headers_),
                  .body = std::move(message.body()),
                  .peer = peer_,
                  .encrypted = stream_->tls() != nullptr};
  const auto exchange = std::make_shared<HttpExchange>(shared_from_this(), std::move(request), target,
                                                       beast::websocket::is_upgrade(message));
  try {
    (*handler)(exchange);
  } catch (const std::exception& error) {
    log::error("Handling a request failed: {}", error.what());
    exchange->respond(
        errorResponse(500, ErrorCode::Internal, "The server failed on this request. See its log."));
  }
}

} // namespace

TakenRequest takeOver(Exchange& exchange) {
  return dynamic_cast<HttpExchange&>(exchange).takeOver();
}

void serveHttp(std::shared_ptr<AcceptedStream> stream, std::string peer) {
  std::make_shared<Connection>(std::move(stream), std::move(peer))->readRequest();
}

} // namespace t3::net
