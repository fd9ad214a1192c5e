#include "t3/net/url.hpp"

#include "curl_library.hpp"

#include <memory>

namespace t3::net {

Result<Url> parseUrl(std::string_view text) {
  T3_LET(curl, loadCurl());
  const std::unique_ptr<CURLU, decltype(curl->urlCleanup)> parsed(curl->url(), curl->urlCleanup);
  const auto part = [&](CURLUPart which, const std::string& before = "") {
    char* found = nullptr;
    curl->urlGet(parsed.get(), which, &found, 0);
    const std::unique_ptr<char, decltype(curl->free)> owned(found, curl->free);
    return found == nullptr ? "" : before + found;
  };
  const bool isUrl =
      curl->urlSet(parsed.get(), CURLUPART_URL, std::string(text).c_str(), CURLU_PATH_AS_IS) == CURLUE_OK;
  const std::string scheme = part(CURLUPART_SCHEME);
  // libcurl takes one to three slashes after the scheme, and stops at a NUL.
  if (!isUrl || (scheme != "http" && scheme != "https") || text.contains('\0') ||
      text.find_first_not_of(":/", scheme.size()) != scheme.size() + 3 ||
      !part(CURLUPART_USER, "@").empty()) {
    return invalid("The URL is not valid. Write it like http://127.0.0.1:3773 or https://example.com/path, "
                   "with no space or user name.");
  }
  const std::string host = part(CURLUPART_HOST);
  return Url{.secure = scheme == "https",
             .authority = host + part(CURLUPART_PORT, ":"),
             .host = host.starts_with('[') ? host.substr(1, host.size() - 2) : host,
             .target = part(CURLUPART_PATH) + part(CURLUPART_QUERY, "?")};
}

} // namespace t3::net
