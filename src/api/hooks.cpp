#include "hooks.hpp"

#include "t3/api/router.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {

net::Response hookResponse(const workers::HookAnswer& answer) {
  net::Response response{answer.status,
                         {{"content-type", "application/json"},
                          {"cache-control", "no-store"},
                          {"x-t3-hook-outcome", std::string(answer.outcome)}},
                         dumpJson(answer.status == 202   ? Json{{"deliveryId", answer.deliveryId}}
                                  : answer.status == 200 ? Json{{"challenge", answer.challenge}}
                                                         : Json{{"error", answer.error}})};
  if (answer.status == 429 || answer.status == 503) {
    response.headers.emplace_back("retry-after", "60");
  }
  return response;
}

net::Response hookRefusal(int status, std::string_view error) {
  return hookResponse({.status = status, .outcome = error, .error = error});
}

net::Response hookNotFound() {
  return hookResponse({.status = 404, .outcome = "not_found", .error = "hook_not_found"});
}

std::optional<net::Response> refuseHookMethod(const net::Request& request) {
  if (request.method == "POST" || request.method == "GET" || request.method == "PUT" ||
      request.method == "PATCH") {
    return std::nullopt;
  }
  net::Response refusal = hookRefusal(405, "method_not_allowed");
  refusal.headers.emplace_back("allow", "GET, POST, PUT, PATCH");
  return refusal;
}

Pairs withoutCookies(Pairs headers) {
  std::erase_if(headers, [](const auto& header) { return header.first == "cookie"; });
  return headers;
}

net::BodyLimit hookBodyLimit(std::string_view pathPrefix) {
  return {std::string(pathPrefix), core::maxHookBodyBytes, hookRefusal(413, "body_too_large")};
}

void routeHook(ops::Services& services, const std::shared_ptr<net::Exchange>& exchange) {
  const net::Request& request = exchange->request();
  if (auto refusal =
          request.path.starts_with(workers::hooksPath) ? refuseHookMethod(request) : hookNotFound()) {
    exchange->respond(std::move(*refusal));
    return;
  }
  spawn(
      workers::receiveHook(*services.workers, {request.method, request.path, request.query,
                                               withoutCookies(request.headers), request.body, currentTime()}),
      [exchange](const workers::HookAnswer& answer) { exchange->respond(hookResponse(answer)); });
}

} // namespace t3::api
