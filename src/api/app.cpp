// The web app's files. They hold no data, so they need no credential.

#include "app_files.hpp"
#include "doors.hpp"

#include "t3/base/text.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

namespace t3::api {
namespace {

std::string_view typeOf(std::string_view path) {
  constexpr auto types = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{".html", "text/html; charset=utf-8"},
       {".js", "text/javascript; charset=utf-8"},
       {".css", "text/css; charset=utf-8"},
       {".webmanifest", "application/manifest+json"},
       {".svg", "image/svg+xml"},
       {".png", "image/png"},
       {".woff2", "font/woff2"},
       {"", "text/plain; charset=utf-8"}});
  return std::ranges::find_if(types, [&](const auto& type) { return path.ends_with(type.first); })->second;
}

std::string securityPolicy(const HttpExchange& http) {
  // Not every browser takes 'self' to cover sockets.
  const std::string origin = http.origin();
  const bool isPlain = origin.find_first_of(" ;,'\"") == std::string::npos;
  // Previews are there.
  const std::size_t colon = origin.rfind(':');
  const std::string otherPorts =
      (asNumber<int>(origin.substr(colon + 1)) ? origin.substr(0, colon) : origin) + ":*";
  return fmt::format(
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; font-src 'self'; "
      "connect-src 'self'{}; frame-src 'self' {}; "
      "manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
      isPlain ? " ws" + origin.substr(std::string_view("http").size()) : "", isPlain ? otherPorts : "");
}

std::string inflated(const AppFile& file) {
  constexpr int gzipWindow = MAX_WBITS + 16;
  std::string bytes(file.size, '\0');
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(file.gzipped.data()),
                  .avail_in = static_cast<uInt>(file.gzipped.size()),
                  .next_out = reinterpret_cast<Bytef*>(bytes.data()),
                  .avail_out = static_cast<uInt>(bytes.size())};
  inflateInit2(&stream, gzipWindow);
  inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  return bytes;
}

/// T3_APP_DIR stands in for the embedded files, so that work on the app needs no new binary.
std::optional<net::Response> findFile(const HttpExchange& http, const std::string& path) {
  if (const char* folder = std::getenv("T3_APP_DIR")) {
    auto bytes = readFile(folder + path, net::maxMessageBytes);
    return bytes && !path.contains("..") ? std::optional(net::Response{.body = std::move(*bytes)})
                                         : std::nullopt;
  }
  const auto file = std::ranges::find(appFiles(), path, &AppFile::path);
  if (file == appFiles().end()) {
    return std::nullopt;
  }
  if (http.header("accept-encoding").value_or("").contains("gzip")) {
    return net::Response{200, {{"content-encoding", "gzip"}}, std::string(file->gzipped)};
  }
  return net::Response{.body = inflated(*file)};
}

} // namespace

bool serveApp(const HttpExchange& http) {
  const std::string& asked = http.request().path;
  const bool isScreen = asked == "/" || asked == "/pair" || asked == "/new" || asked == "/guest" ||
                        asked == "/app" || asked.starts_with("/app/");
  const std::string path = isScreen ? "/index.html" : asked;
  auto response = findFile(http, path);
  if (!response) {
    return false;
  }
  // The names under /assets change with their content.
  response->headers.insert(
      response->headers.end(),
      {{"content-type", std::string(typeOf(path))},
       {"cache-control", path.starts_with("/assets/") ? "public, max-age=31536000, immutable" : "no-cache"},
       {"vary", "accept-encoding"},
       {"content-security-policy", securityPolicy(http)},
       {"referrer-policy", "same-origin"},
       {"x-content-type-options", "nosniff"}});
  http.exchange->respond(std::move(*response));
  return true;
}

} // namespace t3::api
