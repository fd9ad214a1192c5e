#include "t3/api/router.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

int statusOf(ErrorCode code) {
  switch (code) {
  case ErrorCode::InvalidRequest:
  case ErrorCode::TargetRequired:
    return 400;
  case ErrorCode::Unauthenticated:
    return 401;
  case ErrorCode::CapabilityDenied:
    return 403;
  case ErrorCode::UnknownOperation:
  case ErrorCode::ProjectNotFound:
  case ErrorCode::ThreadNotFound:
  case ErrorCode::RunNotFound:
  case ErrorCode::RequestNotFound:
    return 404;
  case ErrorCode::ProjectNotEmpty:
  case ErrorCode::ThreadNotSendable:
  case ErrorCode::AlreadyRunning:
    return 409;
  case ErrorCode::TooLarge:
    return 413;
  case ErrorCode::ProviderUnavailable:
  case ErrorCode::ModelUnavailable:
    return 422;
  case ErrorCode::RateLimited:
    return 429;
  case ErrorCode::Unavailable:
    return 503;
  case ErrorCode::Internal:
    break;
  }
  return 500;
}

net::Response answer(const Result<Json>& result) {
  const Json failure =
      result ? Json() : Json{{"code", nameOf(result.error().code)}, {"message", result.error().message}};
  return {result ? 200 : statusOf(result.error().code),
          {{"content-type", "application/json"}},
          dumpJson(result ? *result : failure)};
}

} // namespace

void Router::handle(const std::shared_ptr<net::Exchange>& exchange) {
  constexpr std::string_view prefix = "/api/v1/";
  const net::Request& request = exchange->request();
  if (!request.path.starts_with(prefix) || request.method != "POST") {
    return exchange->respond(
        answer(fail(ErrorCode::UnknownOperation, "There is nothing here. Use POST /api/v1/<operation>.")));
  }
  if (!secretsEqual(net::valueOf(request.headers, "authorization").value_or(""), "Bearer " + ownerToken_)) {
    return exchange->respond(
        answer(fail(ErrorCode::Unauthenticated, "Send a valid token as Authorization: Bearer.")));
  }
  auto arguments = parseJson(trim(request.body).empty() ? "{}" : request.body);
  if (!arguments) {
    return exchange->respond(answer(arguments));
  }
  spawn(
      ops::call(services_, auth::Caller::owner(), request.path.substr(prefix.size()), std::move(*arguments)),
      [exchange](const Result<Json>& result) { exchange->respond(answer(result)); });
}

} // namespace t3::api
