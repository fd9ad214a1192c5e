#include "t3/net/url.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <charconv>

namespace t3::net {

Result<Url> parseUrl(std::string_view text) {
  const std::size_t schemeEnd = text.find("://");
  const std::string scheme = lowerAscii(text.substr(0, schemeEnd));
  if (schemeEnd == std::string_view::npos || (scheme != "http" && scheme != "https")) {
    return invalid("The URL has no known scheme. Start it with http:// or https://.");
  }
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' ' || byte == 0x7F; })) {
    return invalid("The URL holds a space or a control character. Percent-encode it.");
  }
  text = text.substr(0, text.find('#')).substr(schemeEnd + 3);
  const std::string_view authority = text.substr(0, text.find_first_of("/?"));
  const std::string_view target = text.substr(authority.size());
  Url url{.secure = scheme == "https", .authority = std::string(authority)};
  url.target = (target.starts_with('/') ? "" : "/") + std::string(target);
  url.port = url.secure ? 443 : 80;

  std::string_view host = authority;
  if (const std::size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    const char* end = host.data() + host.size();
    const auto [stop, problem] = std::from_chars(host.data() + colon + 1, end, url.port);
    if (problem != std::errc{} || stop != end || url.port == 0) {
      return invalid("The URL has a bad port. Give a number from 1 to 65535.");
    }
    host = host.substr(0, colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  url.host = bracketed ? host.substr(1, host.size() - 2) : host;
  if (url.host.empty() || url.host.find_first_of(bracketed ? "@[]" : "@[]:") != std::string::npos) {
    return invalid("The URL has a bad host. Write it like http://127.0.0.1:3773, with no user name.");
  }
  return url;
}

} // namespace t3::net
