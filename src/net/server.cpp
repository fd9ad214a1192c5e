#include "site.hpp"
#include "tls.hpp"

#include "t3/base/log.hpp"

#include <fcntl.h>

namespace t3::net {
namespace {

constexpr Duration acceptPause{100};
constexpr std::chrono::seconds maxDrain{1};

/// An IPv4 peer of an IPv6 socket, as IPv4.
asio::ip::address unmapped(const asio::ip::address& address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  }
  return address;
}

Result<asio::ip::address> addressOf(asio::io_context& io, const std::string& host) {
  Problem problem;
  if (auto literal = asio::ip::make_address(host, problem); !problem) {
    return literal;
  }
  const auto found = Tcp::resolver(io).resolve(host, "0", Tcp::resolver::numeric_service, problem);
  if (host.empty() || found.empty()) {
    return invalid("The host \"{}\" is not known. Give an address of this machine, such as 127.0.0.1.", host);
  }
  // Of a name with both kinds of address, IPv4 is the one that every client tries.
  const auto v4 =
      std::ranges::find_if(found, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
  return (v4 == found.end() ? found.begin() : v4)->endpoint().address();
}

Result<Tcp::acceptor> openPort(asio::io_context& io, const ListenOptions& options) {
  T3_LET(address, addressOf(io, options.host));
  const Tcp::endpoint endpoint(address, options.port);
  Tcp::acceptor acceptor(io);
  Problem problem;
  if (!acceptor.open(endpoint.protocol(), problem)) {
    closeOnExec(acceptor);
    if (!acceptor.set_option(Tcp::acceptor::reuse_address(true), problem) &&
        !acceptor.bind(endpoint, problem) &&
        !acceptor.listen(Tcp::acceptor::max_listen_connections, problem)) {
      return acceptor;
    }
  }
  if (problem == asio::error::address_in_use) {
    return fail(ErrorCode::Unavailable,
                "Port {} on {} is in use. Choose another port, or stop what holds it.", options.port,
                options.host);
  }
  return invalid("Cannot listen on {}, port {}: {}. Choose another host or port.", options.host, options.port,
                 problem.message());
}

/// Accepts connections until it is closed.
class Port : public std::enable_shared_from_this<Port> {
public:
  Port(Tcp::acceptor acceptor, std::shared_ptr<Site> site, TlsFactory tls, const ListenOptions& options)
      : acceptor_(std::move(acceptor)), pause_(acceptor_.get_executor()), site_(std::move(site)),
        tls_(std::move(tls)), privateOnly_(options.privateNetworkOnly), alsoPlain_(options.alsoPlain) {}

  void accept() {
    keepSpare();
    acceptor_.async_accept([self = shared_from_this()](Problem problem, Tcp::socket socket) {
      if (!self->acceptor_.is_open()) {
        return;
      }
      if (problem) {
        self->backOff(problem);
      } else {
        self->failing_ = false;
        self->admit(std::move(socket));
        self->accept();
      }
    });
  }

  void close() {
    Problem ignored;
    acceptor_.close(ignored);
    pause_.cancel();
  }

private:
  /// With no descriptor left, the spare one lets each waiting client hear why, where it would hang.
  void turnAway() {
    constexpr std::string_view body =
        R"({"code":"unavailable","message":"The server has too many open files. Close some clients, or raise its limit."})";
    const std::string refusal =
        fmt::format("HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\nContent-Length: "
                    "{}\r\nConnection: close\r\n\r\n{}",
                    body.size(), body);
    spare_.reset();
    std::vector<char> unread(1U << 20U);
    for (int count = 0; count < SOMAXCONN; ++count) {
      const Descriptor client(::accept(acceptor_.native_handle(), nullptr, nullptr));
      if (!client) {
        break;
      }
      // Closing with its request unread would reset the connection.
      recv(client.get(), unread.data(), unread.size(), MSG_DONTWAIT);
      send(client.get(), refusal.data(), tls_ ? 0 : refusal.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    keepSpare();
  }

  void keepSpare() {
    if (!spare_) {
      spare_.reset(open("/dev/null", O_RDONLY | O_CLOEXEC));
    }
  }

  // The fault lasts, so trying again at once would spin.
  void backOff(Problem problem) {
    if (problem.value() == EMFILE || problem.value() == ENFILE) {
      turnAway();
    }
    if (!std::exchange(failing_, true)) {
      log::warning("Cannot accept connections for now: {}.", problem.message());
    }
    pause_.expires_after(acceptPause);
    pause_.async_wait([self = shared_from_this()](Problem) { self->accept(); });
  }

  void admit(Tcp::socket socket) {
    Problem gone;
    std::string peer = unmapped(socket.remote_endpoint(gone).address()).to_string();
    if (gone || (privateOnly_ && !isPrivateAddress(peer))) {
      return;
    }
    auto stream = std::make_shared<AcceptedStream>(std::move(socket), site_);
    if (!tls_) {
      serveHttp(std::move(stream), std::move(peer));
      return;
    }
    stream->expireAfter(site_->timeout);
    if (!alsoPlain_) {
      serveTls(stream, std::move(peer));
      return;
    }
    const auto first = std::make_shared<char>();
    stream->socket().async_receive(
        asio::buffer(first.get(), 1), Tcp::socket::message_peek,
        [self = shared_from_this(), stream, first, peer = std::move(peer)](Problem problem, std::size_t) {
          constexpr char handshakeRecord = 0x16;
          if (problem) {
            stream->close();
          } else if (*first == handshakeRecord) {
            self->serveTls(stream, peer);
          } else {
            serveHttp(stream, peer);
          }
        });
  }

  void serveTls(const std::shared_ptr<AcceptedStream>& stream, std::string peer) {
    stream->encryptWith(tls_(stream->socket()));
    stream->tls()->handshake([stream, peer = std::move(peer)](Problem problem, std::size_t) {
      if (!problem) {
        serveHttp(stream, peer);
      }
    });
  }

  Tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  std::shared_ptr<Site> site_;
  TlsFactory tls_;
  bool privateOnly_;
  bool alsoPlain_;
  bool failing_ = false;
  Descriptor spare_;
};

class ListeningServer final : public Server {
public:
  ListeningServer(Tcp::acceptor acceptor, TlsFactory tls, const ListenOptions& options, Handler handler)
      : number_(acceptor.local_endpoint().port()),
        site_(std::make_shared<Site>(Site{.handler = std::make_shared<Handler>(std::move(handler)),
                                          .timeout = options.timeout,
                                          .bodyLimit = options.bodyLimit,
                                          .drainTimer = asio::steady_timer(acceptor.get_executor())})),
        port_(std::make_shared<Port>(std::move(acceptor), site_, std::move(tls), options)) {
    port_->accept();
  }

  ~ListeningServer() override {
    port_->close();
    site_->handler.reset();
    site_->drainTimer.cancel();
    for (Stream* stream : site_->streams) {
      stream->close();
    }
  }

  [[nodiscard]] std::uint16_t port() const override { return number_; }

  void drain(Callback<> drained) override {
    port_->close();
    if (!std::exchange(site_->draining, true)) {
      site_->drainTimer.expires_after(maxDrain);
    }
    site_->drainTimer.async_wait([site = site_, drained = std::move(drained)](Problem) mutable {
      if (site->handler) {
        drained();
      }
    });
    if (site_->writesInFlight == 0) {
      site_->drainTimer.cancel();
    }
  }

private:
  std::uint16_t number_;
  std::shared_ptr<Site> site_;
  std::shared_ptr<Port> port_;
};

} // namespace

bool isPrivateAddress(const std::string& address) {
  Problem problem;
  const auto parsed = unmapped(asio::ip::make_address(address, problem));
  if (problem) {
    return false;
  }
  if (parsed.is_v6()) {
    const auto v6 = parsed.to_v6();
    return v6.is_loopback() || v6.is_link_local() || (v6.to_bytes()[0] & 0xFEU) == 0xFCU;
  }
  const auto bytes = parsed.to_v4().to_bytes();
  const auto within = [&](int first, int low, int high) {
    return bytes[0] == first && bytes[1] >= low && bytes[1] <= high;
  };
  return within(127, 0, 255) || within(10, 0, 255) || within(172, 16, 31) || within(192, 168, 168) ||
         within(169, 254, 254) || within(100, 64, 127);
}

Result<std::unique_ptr<Server>> Server::listen(asio::io_context& io, const ListenOptions& options,
                                               Handler handler) {
  T3_LET(tls, options.tls ? serverTls(*options.tls) : TlsFactory{});
  T3_LET(acceptor, openPort(io, options));
  return std::make_unique<ListeningServer>(std::move(acceptor), std::move(tls), options, std::move(handler));
}

} // namespace t3::net
