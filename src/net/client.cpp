#include "t3/net/client.hpp"

#include "head.hpp"
#include "tls.hpp"

#include "t3/net/url.hpp"

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include <atomic>
#include <future>
#include <thread>

namespace t3::net {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using Clock = std::chrono::steady_clock;
using Endpoints = std::vector<Tcp::endpoint>;

std::atomic<bool> cancelled = false;
constexpr std::chrono::milliseconds cancelCheck{250};

Endpoints lookUp(const std::string& host, std::uint16_t port) {
  asio::io_context io;
  Problem unknown;
  const auto found =
      Tcp::resolver(io).resolve(host, std::to_string(port), Tcp::resolver::numeric_service, unknown);
  return {found.begin(), found.end()};
}

std::string requestHead(const ClientRequest& request, const Url& url) {
  const bool namesHost = std::ranges::any_of(
      request.headers, [](const auto& header) { return beast::iequals(header.first, "host"); });
  const bool hasBody = !request.body.empty() || (request.method != "GET" && request.method != "HEAD");
  return fmt::format("{} {} HTTP/1.1\r\n{}{}{}Connection: close\r\n\r\n", request.method, url.target,
                     namesHost ? "" : fmt::format("Host: {}\r\n", url.authority),
                     headerLines(request.headers),
                     hasBody ? fmt::format("Content-Length: {}\r\n", request.body.size()) : "");
}

/// One request on a loop of its own, which is what lets every step share one deadline.
class Call {
public:
  Call(const ClientRequest& request, const Url& url)
      : request_(request), url_(url), deadline_(Clock::now() + request.timeout) {}

  Result<Response> run() {
    T3_LET(tls, url_.secure ? clientTls(url_.host, request_.pinnedCertificate) : TlsFactory{});
    T3_LET(endpoints, resolve());
    T3_TRY(connect(endpoints));
    if (tls) {
      T3_TRY(encrypt(tls));
    }
    const std::string head = requestHead(request_, url_);
    const Slices message{asio::buffer(head), asio::buffer(request_.body)};
    // A server that refuses early may stop reading, and its answer says more than the failed write.
    wait([&](Transferred done) { asio::async_write(*stream_, message, std::move(done)); });
    return readResponse();
  }

private:
  Problem wait(Callback<Transferred> start) {
    std::optional<Problem> outcome;
    start([&](Problem problem, std::size_t) { outcome = problem; });
    io_.restart();
    while (!outcome) {
      io_.run_one_for(cancelCheck);
      if (cancelled) {
        stream_->close();
      }
    }
    return *outcome;
  }

  [[nodiscard]] std::unexpected<Error> unavailable(std::string_view cause) const {
    if (Clock::now() >= deadline_) {
      return fail(ErrorCode::Unavailable, "{} did not answer within {} ms. Try again.", url_.authority,
                  request_.timeout.count());
    }
    return fail(ErrorCode::Unavailable,
                "The request to {} failed: {}. Check the address, and that the server is up.", url_.authority,
                cause);
  }

  Result<Endpoints> resolve() {
    Problem notLiteral;
    if (const auto address = asio::ip::make_address(url_.host, notLiteral); !notLiteral) {
      return Endpoints{{address, url_.port}};
    }
    // A look-up cannot be cancelled, so at the deadline it is left behind.
    std::packaged_task task(lookUp);
    auto answer = task.get_future();
    std::thread(std::move(task), url_.host, url_.port).detach();
    bool answered = false;
    while (!answered && !cancelled && Clock::now() < deadline_) {
      answered =
          answer.wait_until(std::min(deadline_, Clock::now() + cancelCheck)) == std::future_status::ready;
    }
    Endpoints found = answered ? answer.get() : Endpoints{};
    if (found.empty()) {
      return unavailable("the host is not known");
    }
    return found;
  }

  Result<> connect(const Endpoints& endpoints) {
    Problem problem;
    for (const auto& endpoint : endpoints) {
      Tcp::socket socket(io_);
      if (socket.open(endpoint.protocol(), problem)) {
        continue;
      }
      stream_ = std::make_shared<Stream>(std::move(socket));
      stream_->expireAfter(std::chrono::ceil<Duration>(deadline_ - Clock::now()));
      problem = wait([&](Transferred done) {
        stream_->socket().async_connect(
            endpoint, [done = std::move(done)](Problem result) mutable { done(result, 0); });
      });
      if (!problem) {
        return {};
      }
    }
    return unavailable(problem.message());
  }

  Result<> encrypt(const TlsFactory& tls) {
    stream_->encryptWith(tls(stream_->socket()));
    const Problem problem = wait([&](Transferred done) { stream_->tls()->handshake(std::move(done)); });
    if (!problem) {
      return {};
    }
    if (const auto reason = stream_->tls()->certificateProblem()) {
      return fail(ErrorCode::Unavailable,
                  "The certificate of {} is refused: {}. Check the address and the certificate.",
                  url_.authority, *reason);
    }
    return unavailable("no TLS handshake, " + problem.message());
  }

  Result<Response> readResponse() {
    beast::flat_buffer input(maxUnparsedBytes);
    input.reserve(maxUnparsedBytes);
    std::optional<http::response_parser<http::string_body>> parser;
    Problem problem;
    do { // Passes over interim responses, such as 100 Continue.
      parser.emplace();
      parser->header_limit(maxHeadBytes);
      parser->body_limit(request_.maxResponseBytes);
      parser->skip(request_.method == "HEAD");
      problem =
          wait([&](Transferred done) { http::async_read_header(*stream_, input, *parser, std::move(done)); });
    } while (!problem && parser->get().result_int() < 200);
    if (!problem && !parser->is_done()) {
      problem = wait([&](Transferred done) { http::async_read(*stream_, input, *parser, std::move(done)); });
    }
    if (problem == http::error::body_limit) {
      return fail(ErrorCode::TooLarge, "The answer of {} is over the limit of {} bytes. Ask for less.",
                  url_.authority, request_.maxResponseBytes);
    }
    if (problem) {
      return unavailable(problem.message());
    }
    auto& message = parser->get();
    return Response{static_cast<int>(message.result_int()), headersOf(message), std::move(message.body())};
  }

  const ClientRequest& request_;
  const Url& url_;
  Clock::time_point deadline_;
  asio::io_context io_{1};
  std::shared_ptr<Stream> stream_;
};

} // namespace

void cancelFetches() {
  cancelled = true;
}

Result<Response> fetch(const ClientRequest& request) {
  T3_LET(url, parseUrl(request.url));
  if (!isToken(request.method)) {
    return invalid("That is not an HTTP method. Use one such as GET or POST.");
  }
  try {
    return Call(request, url).run();
  } catch (const std::runtime_error& error) {
    // Asio throws when the process is out of descriptors or threads.
    return fail(ErrorCode::Unavailable, "The request to {} failed: {}.", url.authority, error.what());
  }
}

} // namespace t3::net
