#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace t3::net {

using Pairs = std::vector<std::pair<std::string, std::string>>;

/// The first value under exactly this name.
std::optional<std::string_view> valueOf(const Pairs& pairs, std::string_view name);

/// Decodes a query string or a form body.
Pairs parseForm(std::string_view text);
std::string percentEncode(std::string_view text);
std::string percentDecode(std::string_view text);

struct Request {
  std::string method;
  /// As it was sent, without the query.
  std::string path;
  Pairs query;
  /// Names are in lower case.
  Pairs headers;
  std::string body;
  /// The sender's IP address.
  std::string peer;
  bool encrypted = false;
};

struct Response {
  int status = 200;
  Pairs headers;
  std::string body;
};

} // namespace t3::net
