#include "loopback.hpp"

#include <cstdlib>

namespace t3::test {
namespace {

using Catch::Contains;
using ExchangePtr = std::shared_ptr<net::Exchange>;

net::TlsFiles makeCertificate(const Path& stem) {
  net::TlsFiles files{stem.string() + ".crt", stem.string() + ".key"};
  const std::string command =
      fmt::format("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test "
                  "-addext subjectAltName=IP:127.0.0.1 -out '{}' -keyout '{}' 2>/dev/null",
                  files.certificate.string(), files.key.string());
  // NOLINTNEXTLINE(bugprone-command-processor): the paths are the test's own.
  REQUIRE(std::system(command.c_str()) == 0);
  return files;
}

/// The tests reach only their own servers, whatever proxy the machine has.
[[maybe_unused]] const int withoutProxy = setenv("no_proxy", "*", 1);

std::string pemOf(const net::TlsFiles& files) {
  return must(readFile(files.certificate, 1U << 20U));
}

} // namespace

TEST_CASE("fetch sends a request and reads its answer") {
  const TestServer server([](const ExchangePtr& exchange) {
    const net::Request& request = exchange->request();
    const auto writer =
        exchange->respondInPieces({302, {{"X-Got", std::string(*valueOf(request.headers, "a"))}}});
    writer->write(
        fmt::format("{} {} {} {}", request.method, request.path, request.query.at(0).second, request.body),
        true, [](bool) {});
  });
  const auto response = must(net::fetch({.method = "PUT",
                                         .url = fmt::format("http://localhost:{}?q=1#part", server.port()),
                                         .headers = {{"A", "1\r\nB: 2"}, {"Expect", "100-continue"}},
                                         .body = "body"}));
  CHECK(response.status == 302);
  CHECK(valueOf(response.headers, "x-got") == "1  B: 2");
  CHECK(response.body == "PUT / 1 body");
}

TEST_CASE("fetch meets the limits on both sides") {
  const TestServer server(echo);
  net::ClientRequest request{
      .method = "POST", .url = server.url(), .body = std::string(net::maxMessageBytes, 'x')};
  CHECK(must(net::fetch(request)).body.size() == net::maxMessageBytes);
  request.body += 'x';
  CHECK(must(net::fetch(request)).status == 413);
  CHECK(errorOf(net::fetch({.url = server.url() + "/long", .maxResponseBytes = 4})).code ==
        ErrorCode::TooLarge);
  CHECK(must(net::fetch({.method = "HEAD", .url = server.url()})).body.empty());
}

TEST_CASE("fetch fails when the answer is cut or does not come") {
  const TestServer server([held = ExchangePtr()](const ExchangePtr& exchange) mutable {
    if (exchange->request().path == "/cut") {
      exchange->respondInPieces({})->write("half", false, [](bool) {});
    } else {
      held = exchange;
    }
  });
  CHECK(errorOf(net::fetch({.url = server.url() + "/cut"})).code == ErrorCode::Unavailable);
  const Error late = errorOf(net::fetch({.url = server.url(), .timeout = Duration(50)}));
  CHECK(late.code == ErrorCode::Unavailable);
  CHECK_THAT(late.message, Contains("did not answer within 50 ms"));
}

TEST_CASE("fetch refuses a bad URL or method without quoting it") {
  const TestServer server(echo);
  for (const std::string& url :
       {server.url("ftp"), server.url() + "/secret b", server.url() + "/\r\nsecret",
        server.url() + "00000/secret", std::string("http:///secret"), std::string("secret"),
        fmt::format("http://me:secret@127.0.0.1:{}", server.port())}) {
    const Error error = errorOf(net::fetch({.url = url}));
    CHECK(error.code == ErrorCode::InvalidRequest);
    CHECK_THAT(error.message, !Contains("secret"));
  }
  CHECK(errorOf(net::fetch({.method = "GET /", .url = server.url()})).code == ErrorCode::InvalidRequest);
}

TEST_CASE("TLS") {
  const TempDir folder;
  const auto own = makeCertificate(folder.path() / "own");
  const auto other = makeCertificate(folder.path() / "other");
  const TestServer server(echo, {.tls = own});
  net::ClientRequest request{.method = "POST", .url = server.url("https"), .body = std::string(100000, 'x')};

  SECTION("works with the pinned certificate, and with no other") {
    request.pinnedCertificate = pemOf(own);
    CHECK(must(net::fetch(request)).body == request.body);
    request.body.resize(net::maxMessageBytes + 1);
    CHECK(must(net::fetch(request)).status == 413);
    request.pinnedCertificate = pemOf(other);
    CHECK_THAT(errorOf(net::fetch(request)).message, Contains("not the pinned one"));
    request.pinnedCertificate = "nonsense";
    CHECK(errorOf(net::fetch(request)).code == ErrorCode::InvalidRequest);
  }
  SECTION("without a pin needs a trusted issuer and the right name") {
    CHECK_THAT(errorOf(net::fetch(request)).message, Contains("self-signed"));
    unsetenv("CURL_CA_BUNDLE");
    setenv("SSL_CERT_FILE", own.certificate.c_str(), 1);
    CHECK(net::fetch(request).has_value());
    request.url = fmt::format("https://localhost:{}", server.port());
    CHECK_THAT(errorOf(net::fetch(request)).message, Contains("subject name"));
    unsetenv("SSL_CERT_FILE");
  }
  SECTION("does not mix with plain HTTP") {
    CHECK(errorOf(net::fetch({.url = server.url()})).code == ErrorCode::Unavailable);
    const TestServer plain(echo);
    CHECK_THAT(errorOf(net::fetch({.url = plain.url("https")})).message, Contains("no TLS handshake"));
  }
  SECTION("names the file that is wrong") {
    const auto errorWith = [](const Path& certificate, const Path& key) {
      return listenError({.tls = net::TlsFiles{certificate, key}}).message;
    };
    CHECK_THAT(errorWith(folder.path() / "missing", own.key), Contains("missing: No such file"));
    CHECK_THAT(errorWith(own.key, own.key), Contains("own.key holds no usable TLS certificate"));
    CHECK_THAT(errorWith(own.certificate, own.certificate), Contains("own.crt holds no usable TLS key"));
    CHECK_THAT(errorWith(own.certificate, other.key), Contains("does not belong"));
  }
}

} // namespace t3::test
