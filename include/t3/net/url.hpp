#pragma once

#include "t3/base/result.hpp"

namespace t3::net {

struct Url {
  bool secure = false;
  /// The host, and the port if one was written.
  std::string authority;
  /// An IPv6 address has no brackets.
  std::string host;
  /// Path and query.
  std::string target;
};

/// An http or https URL, as libcurl reads it. The error does not quote it, since it may hold a token.
Result<Url> parseUrl(std::string_view text);

} // namespace t3::net
