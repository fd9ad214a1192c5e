#include "loopback.hpp"

#include "t3/base/json.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>
#include <unistd.h>

#include <future>

namespace t3::test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Catch::EndsWith;
using Catch::StartsWith;
using ExchangePtr = std::shared_ptr<net::Exchange>;

constexpr std::string_view lastRequest = "GET /last HTTP/1.1\r\nConnection: close\r\n\r\n";

std::string answerTo(const TestServer& server, std::string_view bytes) {
  RawClient client(server);
  client.send(bytes);
  return client.readToEnd();
}

void checkRefusal(const std::string& answer, std::string_view status, std::string_view code) {
  REQUIRE_THAT(answer, StartsWith(fmt::format("HTTP/1.1 {} ", status)));
  const Json body = must(parseJson(answer.substr(answer.find("\r\n\r\n"))));
  CHECK(textAt(body, "code") == code);
  CHECK_FALSE(textAt(body, "message").empty());
}

/// A server that leaves its first request unanswered, and hands it to the test.
struct Holding {
  std::promise<ExchangePtr> first;
  TestServer server;

  explicit Holding(const net::ListenOptions& options = {})
      : server([this](ExchangePtr exchange) { first.set_value(std::move(exchange)); }, options) {}

  void withExchange(Callback<ExchangePtr> use) {
    server.onLoop([&, exchange = first.get_future().get()]() mutable { use(std::move(exchange)); });
  }
};

} // namespace

TEST_CASE("Forms and percent escapes") {
  CHECK(parseForm("a=1+2&&b&c=%3D%zz%4&=d") == Pairs{{"a", "1 2"}, {"b", ""}, {"c", "=%zz%4"}, {"", "d"}});
  CHECK(percentEncode("a b/é~") == "a%20b%2F%C3%A9~");
  CHECK(percentDecode("a+%C3%a9") == "a+é");
}

TEST_CASE("Private addresses") {
  for (const char* address : {"127.0.0.1", "10.1.2.3", "172.31.0.1", "192.168.1.1", "100.64.0.1", "::1",
                              "fd00::1", "::ffff:10.0.0.1"}) {
    CHECK(net::isPrivateAddress(address));
  }
  for (const char* address :
       {"192.0.2.1", "172.32.0.1", "100.128.0.1", "2001:db8::1", "::ffff:192.0.2.1", ""}) {
    CHECK_FALSE(net::isPrivateAddress(address));
  }
}

TEST_CASE("A request reaches the handler in parts") {
  Holding holding({.privateNetworkOnly = true});
  RawClient client(holding.server);
  client.send("POST /a%20b?x=1&y=%2F HTTP/1.1\r\nX-Name: V\r\nTransfer-Encoding: chunked\r\n\r\n"
              "2\r\nhe\r\n3\r\nllo\r\n0\r\nAuthorization: late\r\n\r\n");
  net::Request request;
  holding.withExchange([&](const ExchangePtr& exchange) { request = exchange->request(); });
  CHECK(request.method == "POST");
  CHECK(request.path == "/a%20b");
  CHECK(request.query == Pairs{{"x", "1"}, {"y", "/"}});
  CHECK(request.headers == Pairs{{"x-name", "V"}, {"transfer-encoding", "chunked"}});
  CHECK(request.body == "hello");
  CHECK(request.peer == "127.0.0.1");
  // The exchange was dropped unanswered.
  CHECK(client.readToEnd().empty());
}

TEST_CASE("One connection serves requests in order, and HEAD gets no body") {
  const TestServer server(echo);
  CHECK(answerTo(server, fmt::format("GET /a HTTP/1.1\r\n\r\nHEAD /abc HTTP/1.1\r\n\r\n{}", lastRequest)) ==
        "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n/a"
        "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n"
        "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\n/last");
}

TEST_CASE("A client that expects 100 Continue gets it") {
  const TestServer server(echo);
  RawClient client(server);
  client.send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\nConnection: close\r\n\r\n");
  CHECK(client.readThrough("\r\n\r\n") == "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("hi");
  CHECK_THAT(client.readToEnd(), EndsWith("\r\n\r\nhi"));
}

TEST_CASE("What is too large is refused, also to a client that sends it all before reading") {
  const TestServer server(echo);
  const std::string body(net::maxMessageBytes + 1, 'x');
  const std::string head = fmt::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n", body.size());
  checkRefusal(answerTo(server, head), "413", "too_large");
  checkRefusal(answerTo(server, head + body), "413", "too_large");
  const std::string half = fmt::format("{:x}\r\n{}\r\n", body.size() / 2 + 1, body.substr(body.size() / 2));
  checkRefusal(answerTo(server, "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + half + half), "413",
               "too_large");
  checkRefusal(answerTo(server, "GET / HTTP/1.1\r\nX: " + body), "431", "too_large");
}

TEST_CASE("Malformed HTTP gets a 400") {
  const TestServer server(echo);
  const std::string request = GENERATE(
      as<std::string>(), "nonsense\r\n\r\n", "GET nowhere HTTP/1.1\r\n\r\n",
      "GET / HTTP/1.1\r\nNo colon\r\n\r\n", "POST / HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
      "POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n",
      "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
      "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX: " + std::string(70000, 'x') + "\r\n\r\n");
  checkRefusal(answerTo(server, request), "400", "invalid_request");
}

TEST_CASE("A handler that throws gives a 500, and the server goes on") {
  const TestServer server([](const ExchangePtr&) { throw std::runtime_error("Thrown by the test."); });
  checkRefusal(answerTo(server, lastRequest), "500", "orchestration_error");
  checkRefusal(answerTo(server, lastRequest), "500", "orchestration_error");
}

TEST_CASE("A header cannot add lines or change the framing") {
  const TestServer server([](const ExchangePtr& exchange) {
    exchange->respond({204, {{"A", "1\r\nB: 2"}, {"C\r\nD", "3"}, {"content-length", "9"}}, "dropped"});
  });
  CHECK(answerTo(server, lastRequest) ==
        "HTTP/1.1 204 No Content\r\nA: 1  B: 2\r\nConnection: close\r\n\r\n");
}

TEST_CASE("A body can go in pieces") {
  const TestServer server([](const ExchangePtr& exchange) {
    const auto writer = exchange->respondInPieces({});
    writer->write("ab", false, [writer](bool) {
      writer->write("", false, [writer](bool) { writer->write("c", true, [](bool) {}); });
    });
  });
  const std::string head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  CHECK(answerTo(server, "GET / HTTP/1.1\r\n\r\nHEAD / HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n") ==
        head + "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n" + head + "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nabc");
}

TEST_CASE("A writer learns that its peer does not read") {
  std::promise<bool> written;
  const TestServer server(
      [&](const ExchangePtr& exchange) {
        exchange->respondInPieces({})->write(std::string(64U << 20U, 'x'), false,
                                             [&](bool good) { written.set_value(good); });
      },
      {.timeout = 1s});
  RawClient client(server);
  client.send(lastRequest);
  CHECK_FALSE(written.get_future().get());
}

TEST_CASE("Idle and slow connections time out, but not one whose answer is pending") {
  Holding holding({.timeout = 1s});
  RawClient waiting(holding.server);
  waiting.send(lastRequest);
  ExchangePtr pending = holding.first.get_future().get();
  RawClient idle(holding.server);
  RawClient slow(holding.server);
  slow.send("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nx");
  CHECK(idle.readToEnd().empty());
  CHECK(slow.readToEnd().empty());
  holding.server.onLoop([&] { echo(std::exchange(pending, nullptr)); });
  CHECK_THAT(waiting.readToEnd(), EndsWith("/last"));
}

TEST_CASE("Draining sends what was answered, and takes no new connection") {
  std::promise<void> drained;
  Holding holding;
  RawClient client(holding.server);
  client.send("GET /answer HTTP/1.1\r\n\r\n");
  holding.withExchange([&](const ExchangePtr& exchange) {
    echo(exchange);
    holding.server.server()->drain([&] { drained.set_value(); });
  });
  drained.get_future().get();
  CHECK(errorOf(net::fetch({.url = holding.server.url()})).code == ErrorCode::Unavailable);
  holding.server.onLoop([&] { holding.server.server().reset(); });
  CHECK_THAT(client.readToEnd(), EndsWith("/answer"));
}

TEST_CASE("A port is refused while it is taken, and can be taken again at once") {
  std::optional<TestServer> server(echo);
  const std::uint16_t port = server->port();
  CHECK(listenError({.port = port}).code == ErrorCode::Unavailable);
  answerTo(*server, lastRequest);
  server.emplace(echo, net::ListenOptions{.host = "localhost", .port = port});
  CHECK_THAT(answerTo(*server, lastRequest), EndsWith("/last"));
}

TEST_CASE("A host that cannot be listened on is named") {
  CHECK_THAT(listenError({.host = "192.0.2.1"}).message, Contains("Cannot listen on 192.0.2.1"));
  CHECK_THAT(listenError({.host = ""}).message, Contains("is not known"));
}

TEST_CASE("The server's sockets close on exec, and send at once") {
  const TestServer server(echo);
  RawClient client(server);
  client.send("GET /a HTTP/1.1\r\n\r\n");
  client.readThrough("/a");
  int sockets = 0;
  int undelayed = 0;
  for (int fd = 0; fd < 256; ++fd) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    if (getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0 && address.sin_family == AF_INET &&
        ntohs(address.sin_port) == server.port()) {
      CHECK(fcntl(fd, F_GETFD) == FD_CLOEXEC);
      int noDelay = 0;
      size = sizeof noDelay;
      getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &noDelay, &size);
      ++sockets;
      undelayed += noDelay != 0 ? 1 : 0;
    }
  }
  CHECK(sockets == 2);
  CHECK(undelayed == 1);
}

TEST_CASE("Accepting recovers from having too many files") {
  TestServer server(echo);
  RawClient client;
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit none{0, usual.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
  client.connectTo(server);
  // The loop looks at its sockets between any two of these.
  for (int round = 0; round < 4; ++round) {
    server.onLoop([] {});
  }
  setrlimit(RLIMIT_NOFILE, &usual);
  client.send(lastRequest);
  CHECK_THAT(client.readToEnd(), EndsWith("/last"));
}

} // namespace t3::test
