#pragma once

// What an outside MCP client asks of OAuth, checked.

#include "t3/base/json.hpp"
#include "t3/net/http.hpp"

#include <string>
#include <vector>

namespace t3::api {

/// Anyone may register, so a registration is not stored: the client's id spells it out.
struct OAuthClient {
  std::string name;
  std::vector<std::string> redirectUris;

  static Result<OAuthClient> fromMetadata(const Json& metadata);
  static Result<OAuthClient> fromId(std::string_view id);

  [[nodiscard]] Json metadata() const;
  [[nodiscard]] std::string id() const;
};

struct AuthorizationRequest {
  OAuthClient client;
  std::string redirectUri;
  /// All that the request for the token must repeat or prove.
  std::string binding;
  std::string access;
  std::optional<std::string> state;

  static Result<AuthorizationRequest> read(const Pairs& fields, const std::string& origin);
};

/// The binding that a request for a token proves.
Result<std::string> provenBinding(const Pairs& form);

} // namespace t3::api
