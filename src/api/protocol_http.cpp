#include "protocol_http.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

void respondTagged(const HttpExchange& http, int status, std::string_view tag, std::string_view code,
                   const Error& error, Json more) {
  more.update(
      {{"_tag", tag}, {"code", code}, {"message", error.message}, {"traceId", toHex(randomBytes(16))}});
  http.respondJson(more, status);
}

} // namespace

void respondProtocolError(const HttpExchange& http, const Error& error, std::string_view reason) {
  const auto because = [](std::string_view why) { return Json{{"reason", why}}; };
  switch (error.code) {
  case ErrorCode::Unauthenticated:
  case ErrorCode::RateLimited: {
    const bool gaveOne = http.hasCredential() || reason == "invalid_credential";
    respondTagged(http, error.code == ErrorCode::RateLimited ? 429 : 401, "EnvironmentAuthInvalidError",
                  "auth_invalid", error, because(gaveOne ? "invalid_credential" : "missing_credential"));
    break;
  }
  case ErrorCode::ThreadNotFound:
    respondTagged(http, 404, "EnvironmentResourceNotFoundError", "not_found", error,
                  because("thread_not_found"));
    break;
  case ErrorCode::Internal:
  case ErrorCode::Unavailable:
    respondTagged(http, 500, "EnvironmentInternalError", "internal_error", error, because("internal_error"));
    break;
  default:
    respondTagged(http, 400, "EnvironmentRequestInvalidError", "invalid_request", error,
                  because(error.code == ErrorCode::ProjectNotEmpty    ? "project_not_empty"
                          : error.code == ErrorCode::CapabilityDenied ? "scope_not_granted"
                          : reason == "invalid_credential"            ? "invalid_command"
                                                                      : reason));
  }
}

void respondWrongVersion(const HttpExchange& http, std::string_view advice) {
  http.respondJson({{"code", "orchestration_protocol_incompatible"},
                    {"message", fmt::format("This daemon speaks orchestration protocol 2. {}", advice)},
                    {"orchestrationProtocolVersion", 2}},
                   426);
}

Handled answerWithOperation(const HttpExchange& http, std::string_view name, Json arguments,
                            std::string_view reason) {
  T3_CO_LET(session, http.authenticate());
  const ops::Handler& operation = *http.services.table.find(name);
  Result<> answered;
  if (operation.form == contract::Form::Document) {
    const auto document = ops::open(http.services, session.caller, operation, std::move(arguments), nullptr);
    if (document) {
      answered = co_await http.respondDocument(*document);
    } else {
      answered = std::unexpected(document.error());
    }
  } else if (auto result =
                 co_await ops::call(http.services, session.caller, operation, std::move(arguments))) {
    http.respondJson(*result);
  } else {
    answered = std::unexpected(result.error());
  }
  if (!answered && answered.error().code == ErrorCode::ScopeRequired) {
    respondTagged(http, 403, "EnvironmentScopeRequiredError", "insufficient_scope", answered.error(),
                  {{"requiredScope", nameOf(missingScope(session.caller, operation))}});
  } else if (!answered) {
    respondProtocolError(http, answered.error(), reason);
  }
  co_return Result<>();
}

} // namespace t3::api
