#pragma once

// Errors in the shapes that T3's clients decode.

#include "t3/ops/operations.hpp"

#include <nlohmann/json.hpp>

namespace t3::t3compat {

/// The text of an MCP tool's failure.
Json toolFailure(std::string_view tool, const Error& error);

/// What is needed of a socket's request to answer its failure.
class MethodFailure {
public:
  MethodFailure(const ops::Handler& method, const auth::Caller& caller, const Json& payload);

  /// The error that the method declares. Nothing where the protocol wants a Die.
  [[nodiscard]] std::optional<Json> of(const Error& error) const;

private:
  std::string_view tag_;
  auth::Scope scope_;
  /// What that error has, whatever went wrong.
  Json fields_;
};

/// The declared error of a method of T3's that t3d does not have. Nothing for a name that T3 lacks too.
std::optional<Json> lackedMethodFailure(std::string_view method, const Json& payload);

struct HttpFailure {
  int status;
  Json body;
};

/// The `reason` for a route whose only refusal is that of the caller's own session.
inline constexpr std::string_view ownSessionReason = "current_session_revoke_not_allowed";

/// `reason` is used where the error's code does not settle it. "invalid_credential" says that one was given.
HttpFailure httpFailure(const Error& error, std::string_view reason);
HttpFailure scopeFailure(const Error& error, auth::Scope required);

} // namespace t3::t3compat
