#pragma once

#include "support/helpers.hpp"

#include "t3/net/client.hpp"
#include "t3/net/server.hpp"

#include <thread>

namespace t3::test {

/// A server on loopback, with its loop on a thread of its own.
class TestServer {
public:
  explicit TestServer(net::Handler handler, const net::ListenOptions& options = {});
  ~TestServer();

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] std::string url(std::string_view scheme = "http") const;

  /// Runs `work` on the loop, and waits for it.
  void onLoop(Callback<> work);
  /// Only on the loop.
  std::unique_ptr<net::Server>& server() { return server_; }

private:
  std::unique_ptr<boost::asio::io_context> io_;
  std::unique_ptr<net::Server> server_;
  std::uint16_t port_;
  std::thread thread_;
};

/// Why a server with these options cannot start.
Error listenError(const net::ListenOptions& options);

/// Answers with the request's body, or with its path if it has none.
void echo(const std::shared_ptr<net::Exchange>& exchange);

/// A blocking client that sends exactly the bytes that it is given.
class RawClient {
public:
  RawClient();
  explicit RawClient(const TestServer& server) : RawClient() { connectTo(server); }

  void connectTo(const TestServer& server);
  void send(std::string_view bytes);
  std::string read(std::size_t count);
  /// Up to and including `end`.
  std::string readThrough(std::string_view end);
  std::string readToEnd();
  void hangUp() { socket_.reset(); }

private:
  Descriptor socket_;
};

} // namespace t3::test
