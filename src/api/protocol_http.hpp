#pragma once

// What the HTTP routes of T3's protocol have in common.

#include "authenticate.hpp"

namespace t3::api {

/// Answers with one of the protocol's errors. `reason` is used where the error's code does not
/// settle it; "invalid_credential" says that one was given in the query or the body.
void respondProtocolError(const HttpExchange& http, const Error& error,
                          std::string_view reason = "invalid_command");

void respondWrongVersion(const HttpExchange& http, std::string_view advice);

/// Authenticates, runs an operation, and answers with its error or its result, or `only` that member of it.
Handled answerWithOperation(const HttpExchange& http, std::string_view name, Json arguments,
                            std::string_view reason = "invalid_command", std::string_view only = {});

} // namespace t3::api
