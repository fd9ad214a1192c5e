// OAuth's code flow, by which an outside agent gets a token for /mcp.

#include "consent_page.hpp"
#include "doors.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

/// Anyone can send these requests, so they are kept small.
constexpr std::size_t maxOAuthBodyBytes = 16U << 10U;

std::string_view bodyOf(const HttpExchange& http) {
  return std::string_view(http.request().body).substr(0, maxOAuthBodyBytes);
}

void refuseOAuth(const HttpExchange& http, std::string_view code, std::string_view description) {
  http.respondJson({{"error", code}, {"error_description", description}}, 400);
}

void sendBack(const HttpExchange& http, const AuthorizationRequest& request, std::string_view name,
              std::string_view value) {
  std::string location =
      fmt::format("{}{}{}={}&iss={}", request.redirectUri, request.redirectUri.contains('?') ? '&' : '?',
                  name, value, percentEncode(http.origin()));
  if (request.state) {
    location += "&state=" + percentEncode(*request.state);
  }
  http.respond({303, {{"location", std::move(location)}}});
}

Async<Result<std::string>> approve(const HttpExchange& http, const AuthorizationRequest& request,
                                   const Pairs& form) {
  T3_CO_TRY(checkClient(http, auth::CredentialKind::McpToken));
  std::string code(trim(valueOf(form, "code").value_or("")));
  auth::Authority& authority = http.services.authority;
  auth::Grant grant = auth::mcpGrant(request.access);
  grant.client = {.label = request.client.name, .deviceType = "bot"};
  if (!code.empty()) {
    co_return co_await authority.authorizeByCode(std::move(code), http.request().peer, std::move(grant),
                                                 request.binding);
  }
  const auto session = authenticate(http, Door::Http, valueOf(form, "sessionKey"));
  if (!session || session->kind != auth::CredentialKind::BrowserCookie) {
    co_return fail(ErrorCode::Unauthenticated, "This browser is not signed in. Enter a code from `t3 pair`.");
  }
  co_return authority.authorize(session->caller, std::move(grant), request.binding);
}

} // namespace

Handled describeResource(const HttpExchange& http, std::string_view) {
  http.respondJson({{"resource", http.origin() + "/mcp"},
                    {"resource_name", "t3d"},
                    {"authorization_servers", Json::array({http.origin()})},
                    {"bearer_methods_supported", Json::array({"header"})}});
  co_return Result<>();
}

Handled describeAuthorizationServer(const HttpExchange& http, std::string_view) {
  const std::string origin = http.origin();
  http.respondJson({{"issuer", origin},
                    {"authorization_endpoint", origin + "/oauth/mcp/authorize"},
                    {"token_endpoint", origin + "/oauth/mcp/token"},
                    {"registration_endpoint", origin + "/oauth/mcp/register"},
                    {"response_types_supported", Json::array({"code"})},
                    {"grant_types_supported", Json::array({"authorization_code"})},
                    {"code_challenge_methods_supported", Json::array({"S256"})},
                    {"token_endpoint_auth_methods_supported", Json::array({"none"})},
                    {"authorization_response_iss_parameter_supported", true}});
  co_return Result<>();
}

Handled registerClient(const HttpExchange& http, std::string_view) {
  const auto metadata = parseJson(bodyOf(http));
  const auto client = OAuthClient::fromMetadata(metadata.value_or(Json()));
  if (!metadata) {
    refuseOAuth(http, "invalid_client_metadata",
                "The body is not JSON of under 16 KiB. Send the client's metadata.");
  } else if (!client) {
    refuseOAuth(http, "invalid_redirect_uri", client.error().message);
  } else {
    Json record = client->metadata();
    record["client_id"] = client->id();
    record["token_endpoint_auth_method"] = "none";
    record["grant_types"].push_back("authorization_code");
    record["response_types"].push_back("code");
    http.respondJson(record, 201);
  }
  co_return Result<>();
}

// A bad request gets a page and no redirect: anyone may register any address to send people to.
Handled askConsent(const HttpExchange& http, std::string_view) {
  const auto request = AuthorizationRequest::read(http.request().query, http.origin());
  http.respond(request ? consentPage(*request, std::nullopt) : refusalPage(request.error()));
  co_return Result<>();
}

Handled takeConsent(const HttpExchange& http, std::string_view) {
  const Pairs form = parseForm(bodyOf(http));
  // The person's choice comes first, and so outweighs the client's wish.
  Pairs fields = http.request().query;
  fields.emplace(fields.begin(), "access", valueOf(form, "access").value_or(auth::readOnlyAccess));
  const auto request = http.isSameOrigin()
                           ? AuthorizationRequest::read(fields, http.origin())
                           : invalid("The form came from another site. Start again from your client.");
  if (!request) {
    http.respond(refusalPage(request.error()));
  } else if (valueOf(form, "decision") != "approve") {
    sendBack(http, *request, "error", "access_denied");
  } else if (const auto code = co_await approve(http, *request, form)) {
    sendBack(http, *request, "code", *code);
  } else {
    http.respond(consentPage(*request, code.error()));
  }
  co_return Result<>();
}

Handled issueMcpToken(const HttpExchange& http, std::string_view) {
  const Pairs form = parseForm(bodyOf(http));
  if (valueOf(form, "grant_type") != "authorization_code") {
    refuseOAuth(http, "unsupported_grant_type", "grant_type must be authorization_code. Authorize again.");
    co_return Result<>();
  }
  const auto binding = provenBinding(form);
  if (!binding) {
    refuseOAuth(http, "invalid_request", binding.error().message);
    co_return Result<>();
  }
  const auto issued =
      co_await http.services.authority.redeem(std::string(valueOf(form, "code").value_or("")), *binding);
  if (!issued && issued.error().code == ErrorCode::Unauthenticated) {
    refuseOAuth(http, "invalid_grant", issued.error().message);
    co_return Result<>();
  }
  T3_CO_TRY(issued);
  http.respondJson({{"access_token", issued->secret},
                    {"token_type", "Bearer"},
                    {"expires_in", std::chrono::floor<std::chrono::seconds>(auth::sessionLife).count()},
                    {"scope", fmt::format("{}", fmt::join(issued->credential.scopes, " "))}});
  co_return Result<>();
}

} // namespace t3::api
