#pragma once

#include "t3/base/form.hpp"

namespace t3::net {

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
