#pragma once

#include "t3/net/server.hpp"
#include "t3/ops/operations.hpp"

namespace t3::api {

/// Takes each HTTP request to its door.
class Router {
public:
  Router(ops::Services& services, std::string ownerToken)
      : services_(services), ownerToken_(std::move(ownerToken)) {}

  void handle(const std::shared_ptr<net::Exchange>& exchange);

private:
  ops::Services& services_;
  std::string ownerToken_;
};

} // namespace t3::api
