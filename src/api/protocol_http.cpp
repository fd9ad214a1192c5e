#include "protocol_http.hpp"

#include "t3/t3compat/failures.hpp"

namespace t3::api {

void respondProtocolError(const HttpExchange& http, const Error& error, std::string_view reason) {
  const bool isAboutCredential =
      error.code == ErrorCode::Unauthenticated || error.code == ErrorCode::RateLimited;
  const auto [status, body] =
      t3compat::httpFailure(error, isAboutCredential && hasCredential(http) ? "invalid_credential" : reason);
  http.respondJson(body, status);
}

void respondWrongVersion(const HttpExchange& http, std::string_view advice) {
  http.respondJson({{"code", "orchestration_protocol_incompatible"},
                    {"message", fmt::format("This daemon speaks orchestration protocol 2. {}", advice)},
                    {"orchestrationProtocolVersion", 2}},
                   426);
}

Handled answerWithOperation(const HttpExchange& http, std::string_view name, Json arguments,
                            std::string_view reason, std::string_view only) {
  T3_CO_LET(session, authenticate(http));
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
    http.respondJson(only.empty() ? *result : member(*result, only));
  } else {
    answered = std::unexpected(result.error());
  }
  if (!answered && answered.error().code == ErrorCode::ScopeRequired) {
    const auto failure = t3compat::scopeFailure(answered.error(), missingScope(session.caller, operation));
    http.respondJson(failure.body, failure.status);
  } else if (!answered) {
    respondProtocolError(http, answered.error(), reason);
  }
  co_return Result<>();
}

} // namespace t3::api
