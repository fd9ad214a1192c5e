#pragma once

#include "t3/base/result.hpp"

#include <cstdint>

namespace t3::net {

struct Url {
  bool secure = false;
  /// Host and port as they were written.
  std::string authority;
  /// An IPv6 address has no brackets.
  std::string host;
  std::uint16_t port = 0;
  /// Path and query.
  std::string target;
};

/// An http or https URL. The error does not quote it, since it may hold a token.
Result<Url> parseUrl(std::string_view text);

} // namespace t3::net
