#include "authenticate.hpp"

#include "t3/base/text.hpp"
#include "t3/t3compat/methods.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::api {
namespace {

std::optional<std::string_view> sessionCookie(const HttpExchange& http) {
  const std::string start = t3compat::sessionCookieName(http.services) + "=";
  for (const std::string_view pair : split(http.header("cookie").value_or(""), ';')) {
    if (trim(pair).starts_with(start)) {
      return trim(pair).substr(start.size());
    }
  }
  return std::nullopt;
}

Result<auth::Session> sessionOfToken(const HttpExchange& http, Door door, std::string_view token) {
  if (http.hasThreadToken()) {
    if (door != Door::Rest && door != Door::Mcp) {
      return fail(ErrorCode::Unauthenticated,
                  "A thread's credential is good only on /mcp and POST /api/v1. For this, ask the user.");
    }
    T3_LET(caller, workflows::threadCaller(http.services.engine, token));
    return auth::Session{std::move(caller)};
  }
  auth::Authority& authority = http.services.authority;
  if (door == Door::Mcp) {
    if (auto session = authority.authenticate(token, auth::CredentialKind::McpToken)) {
      return session;
    }
  }
  return authority.authenticate(token, auth::CredentialKind::BearerToken);
}

Result<auth::Session> findSession(const HttpExchange& http, Door door, std::string_view sessionKey) {
  if (const auto ticket = valueOf(http.request().query, "wsTicket"); ticket && door == Door::Socket) {
    return http.services.authority.redeemTicket(*ticket, auth::TicketUse::Rpc);
  }
  if (const auto token = http.bearerToken()) {
    return sessionOfToken(http, door, *token);
  }
  if (door == Door::Mcp) {
    return fail(ErrorCode::Unauthenticated,
                "A token is needed. Sign in with OAuth, or send one from `t3 auth session issue --access`.");
  }
  const auto cookie = sessionCookie(http);
  if (!cookie) {
    return fail(ErrorCode::Unauthenticated,
                "A credential is needed. Send a token as Authorization: Bearer; `t3 pair` gives one.");
  }
  if (!http.isSameOrigin()) {
    return fail(ErrorCode::Unauthenticated,
                "A cookie counts only from the daemon's own origin. Use a bearer token.");
  }
  return http.services.authority.authenticate(fmt::format("{}{}", *cookie, sessionKey),
                                              auth::CredentialKind::BrowserCookie);
}

} // namespace

Result<auth::Session> authenticate(const HttpExchange& http, Door door,
                                   std::optional<std::string_view> sessionKey) {
  T3_LET(session, findSession(http, door, sessionKey.value_or(http.header("t3-session-key").value_or(""))));
  // The owner's commands and the daemon's agents are not clients, while they are on this machine.
  const bool isOwn = !session.expiresAt && !http.isRemote();
  T3_TRY(isOwn ? Result<>() : checkClient(http, session.kind));
  return std::move(session);
}

Result<> checkClient(const HttpExchange& http, auth::CredentialKind kind) {
  using config::ClientKind;
  const auto settings = http.services.engine.settings();
  const ClientKind client = http.isRemote()                               ? ClientKind::Remote
                            : kind == auth::CredentialKind::BrowserCookie ? ClientKind::LocalBrowser
                                                                          : ClientKind::Desktop;
  return settings->policy.allows(client) ? Result<>()
                                         : settings->policy.forbid(fmt::format("{} clients", nameOf(client)));
}

bool hasCredential(const HttpExchange& http) {
  return http.header("authorization") || sessionCookie(http);
}

} // namespace t3::api
