#pragma once

// The head of an HTTP message, for the server and the client alike.

#include "t3/base/text.hpp"
#include "t3/net/http.hpp"

#include <cstdint>

namespace t3::net {

inline constexpr std::uint32_t maxHeadBytes = 32U << 10U;

/// Of bytes that are read but not yet parsed. Beast throws on a trailer field of 64 KiB.
inline constexpr std::size_t maxUnparsedBytes = 60U << 10U;

/// Whether the text may be a method or a header's name.
bool isToken(std::string_view text);

/// One line for each header. Control characters in a value become spaces. Headers with a bad name
/// are left out, as are those that frame the message, which are the transport's to write.
std::string headerLines(const Pairs& headers);

/// Beast's fields, with the names in lower case.
template <class Fields>
Pairs headersOf(const Fields& fields) {
  Pairs headers;
  for (const auto& field : fields) {
    headers.emplace_back(lowerAscii(field.name_string()), field.value());
  }
  return headers;
}

} // namespace t3::net
