#include "curl_library.hpp"

#include "t3/net/client.hpp"

#include <fcntl.h>

#include <cstdlib>
#include <memory>

namespace t3::net {

Result<Descriptor> connectTo(const std::string& host, int port) {
  T3_LET(curl, loadCurl());
  const std::unique_ptr<CURL, decltype(curl->easyCleanup)> handle(curl->easyInit(), curl->easyCleanup);
  const auto set = [&](CURLoption option, auto value) { curl->easySetopt(handle.get(), option, value); };
  const std::string url = host.contains(':') ? fmt::format("http://[{}]:{}", host, port)
                                             : fmt::format("http://{}:{}", host, port);
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_CONNECT_ONLY, 1L);
  set(CURLOPT_HTTPPROXYTUNNEL, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 30L);
  // By the URL libcurl would take the proxy for http.
  const char* secure =
      std::getenv("https_proxy") != nullptr ? std::getenv("https_proxy") : std::getenv("HTTPS_PROXY");
  if (host == "localhost" || host == "127.0.0.1") {
    set(CURLOPT_PROXY, "");
  } else if (port != 80 && secure != nullptr) {
    set(CURLOPT_PROXY, secure);
  }
  curl_socket_t socket = CURL_SOCKET_BAD;
  if (const CURLcode code = curl->easyPerform(handle.get()); code != CURLE_OK) {
    return fail(ErrorCode::Unavailable, "Cannot connect to {}: {}.", host, curl->easyStrerror(code));
  }
  curl->easyGetinfo(handle.get(), CURLINFO_ACTIVESOCKET, &socket);
  Descriptor own(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  if (!own || fcntl(own.get(), F_SETFL, 0) != 0) {
    return systemFailure("Cannot connect to " + host);
  }
  return own;
}

} // namespace t3::net
