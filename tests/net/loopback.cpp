#include "loopback.hpp"

#include <arpa/inet.h>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <sys/socket.h>

#include <future>

namespace t3::test {

TestServer::TestServer(net::Handler handler, const net::ListenOptions& options)
    : io_(std::make_unique<boost::asio::io_context>()),
      server_(must(net::Server::listen(*io_, options, std::move(handler)))), port_(server_->port()),
      thread_([this] {
        const auto busy = boost::asio::make_work_guard(*io_);
        io_->run();
      }) {}

TestServer::~TestServer() {
  io_->stop();
  thread_.join();
}

std::string TestServer::url(std::string_view scheme) const {
  return fmt::format("{}://127.0.0.1:{}", scheme, port_);
}

void TestServer::onLoop(Callback<> work) {
  std::packaged_task<void()> task(std::move(work));
  auto done = task.get_future();
  boost::asio::post(*io_, [task = std::move(task)]() mutable { task(); });
  done.get();
}

Error listenError(const net::ListenOptions& options) {
  boost::asio::io_context io;
  return errorOf(net::Server::listen(io, options, echo));
}

void echo(const std::shared_ptr<net::Exchange>& exchange) {
  const net::Request& request = exchange->request();
  exchange->respond({.body = request.body.empty() ? request.path : request.body});
}

RawClient::RawClient() : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
  const timeval timeout{.tv_sec = 30};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
}

void RawClient::connectTo(const TestServer& server) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(server.port());
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  REQUIRE(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
}

void RawClient::send(std::string_view bytes) {
  REQUIRE(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes));
}

std::string RawClient::read(std::size_t count) {
  std::string bytes(count, '\0');
  if (count > 0 && recv(socket_.get(), bytes.data(), count, MSG_WAITALL) != std::ssize(bytes)) {
    FAIL("The server sent too little.");
  }
  return bytes;
}

std::string RawClient::readThrough(std::string_view end) {
  std::string bytes;
  while (!bytes.ends_with(end)) {
    bytes += read(1);
  }
  return bytes;
}

std::string RawClient::readToEnd() {
  return must(readAll(socket_.get(), 64U << 20U));
}

} // namespace t3::test
