#include "t3/net/tunnel.hpp"

#include "head.hpp"
#include "site.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>

namespace t3::net {
namespace {

constexpr int maxTunnels = 256;
constexpr int switchingProtocols = 101;

class Tunnel : public std::enable_shared_from_this<Tunnel> {
public:
  static inline int count = 0;

  Tunnel(Exchange& exchange, Forwarding forwarding)
      : forwarding_(std::move(forwarding)), upgrades_(exchange.wantsWebSocket()) {
    const Request& request = exchange.request();
    auto [stream, target] = takeOver(exchange);
    client_ = std::move(stream);
    std::erase_if(forwarding_.headers, [&](const auto& each) {
      return each.first == "expect" || (each.first == "upgrade" && !upgrades_);
    });
    const bool hasBody = !request.body.empty() || valueOf(request.headers, "content-length");
    request_ = fmt::format("{} {} HTTP/1.1\r\n{}{}connection: {}\r\n\r\n{}", request.method, target,
                           headerLines(forwarding_.headers),
                           hasBody ? fmt::format("content-length: {}\r\n", request.body.size()) : "",
                           upgrades_ ? "upgrade" : "close", request.body);
    ++count;
  }
  Tunnel(const Tunnel&) = delete;
  ~Tunnel() { --count; }

  void start() {
    readClient();
    connect(asio::ip::address_v4::loopback());
  }

private:
  using Step = void (Tunnel::*)();

  /// A server that was given the name localhost may listen on either address.
  void connect(const asio::ip::address& address) {
    const Tcp::endpoint endpoint(address, forwarding_.port);
    Tcp::socket socket(client_->get_executor());
    if (Problem problem; socket.open(endpoint.protocol(), problem)) {
      refuse();
      return;
    }
    server_ = std::make_shared<Stream>(std::move(socket));
    server_->socket().async_connect(endpoint, [self = shared_from_this(), address](Problem problem) {
      if (!problem) {
        self->write(*self->server_, self->request_, &Tunnel::readHead);
      } else if (address.is_v4() && self->client_->socket().is_open()) {
        self->connect(asio::ip::address_v6::loopback());
      } else {
        self->refuse();
      }
    });
  }

  void refuse() {
    head_ = fmt::format("HTTP/1.1 502 Bad Gateway\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n"
                        "No HTTP server answers on port {}. Start it, and reload.\n",
                        forwarding_.port);
    write(*client_, head_, &Tunnel::finish);
  }

  /// `bytes` are a member's. A server may answer without reading all, so its failure is left to the next
  /// read.
  void write(Stream& to, std::string_view bytes, Step next) {
    to.expireAfter(client_->site().timeout);
    to.async_write_some(asio::buffer(bytes),
                        [self = shared_from_this(), &to, bytes, next](Problem problem, std::size_t size) {
                          to.expireNever();
                          if (problem && &to == self->client_.get()) {
                            self->close();
                          } else if (!problem && size < bytes.size()) {
                            self->write(to, bytes.substr(size), next);
                          } else {
                            (*self.*next)();
                          }
                        });
  }

  void readHead() {
    server_->async_read_some(asio::buffer(fromServer_),
                             [self = shared_from_this()](Problem problem, std::size_t size) {
                               self->head_.append(self->fromServer_.data(), size);
                               problem ? self->refuse() : self->takeHead();
                             });
  }

  /// The head is written anew, so that a browser reads no header that was not edited.
  void takeHead() {
    constexpr std::string_view version = "HTTP/1.1 ";
    std::size_t end = 0;
    int status = 0;
    // Interim answers are dropped.
    do {
      head_.erase(0, end);
      end = head_.find("\r\n\r\n");
      if (end == std::string::npos) {
        head_.size() > maxHeadBytes ? refuse() : readHead();
        return;
      }
      end += 4;
      const bool isHttp = head_.starts_with("HTTP/1.") && end > version.size();
      status = isHttp ? leadingNumber<int>(std::string_view(head_).substr(version.size(), 3)).value_or(0) : 0;
    } while (status / 100 == 1 && status != switchingProtocols);
    isJoined_ = status == switchingProtocols && upgrades_;
    if (status < 200 && !isJoined_) {
      refuse();
      return;
    }
    Pairs headers;
    std::string framing;
    for (const std::string_view line : split(std::string_view(head_).substr(0, end), '\n')) {
      const std::string name = lowerAscii(line.substr(0, line.find(':')));
      const std::string_view value = trim(line.substr(std::min(name.size() + 1, line.size())));
      if (name == "content-length" || name == "transfer-encoding") {
        framing += fmt::format("{}: {}\r\n", name, oneLine(value));
      } else {
        headers.emplace_back(name, value);
      }
    }
    forwarding_.editResponse(headers);
    head_ = fmt::format("{}{} \r\n{}{}connection: {}\r\n\r\n{}", version, status, headerLines(headers),
                        framing, isJoined_ ? "upgrade" : "close", std::string_view(head_).substr(end));
    write(*client_, head_, &Tunnel::readServer);
  }

  void readServer() {
    server_->async_read_some(
        asio::buffer(fromServer_), [self = shared_from_this()](Problem problem, std::size_t size) {
          if (problem) {
            self->finish();
          } else if (!self->forwarding_.isAllowed()) {
            self->close();
          } else {
            self->write(*self->client_, {self->fromServer_.data(), size}, &Tunnel::readServer);
          }
        });
  }

  /// Also without a WebSocket, to see the client leave.
  void readClient() {
    client_->async_read_some(
        asio::buffer(fromClient_), [self = shared_from_this()](Problem problem, std::size_t size) {
          if (problem || !self->isJoined_ || !self->forwarding_.isAllowed()) {
            self->close();
          } else {
            self->write(*self->server_, {self->fromClient_.data(), size}, &Tunnel::readClient);
          }
        });
  }

  void finish() {
    client_->finish([self = shared_from_this()](Problem) { self->close(); });
  }

  void close() {
    client_->close();
    if (server_) {
      server_->close();
    }
  }

  Forwarding forwarding_;
  bool upgrades_;
  bool isJoined_ = false;
  std::shared_ptr<AcceptedStream> client_;
  std::shared_ptr<Stream> server_;
  std::string request_;
  std::string head_;
  std::array<char, 32U << 10U> fromServer_{};
  std::array<char, 8U << 10U> fromClient_{};
};

} // namespace

void forward(Exchange& exchange, Forwarding forwarding) {
  if (Tunnel::count >= maxTunnels) {
    exchange.respond(
        {503, {{"content-type", "text/plain"}}, "Too many requests are open. Close some previews.\n"});
    return;
  }
  std::make_shared<Tunnel>(exchange, std::move(forwarding))->start();
}

} // namespace t3::net
