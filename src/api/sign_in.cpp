// The routes by which a client gets a credential.

#include "doors.hpp"
#include "protocol_http.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/t3compat/desktop.hpp"
#include "t3/t3compat/methods.hpp"

#include <fmt/format.h>

namespace t3::api {
namespace {

using auth::CredentialKind;
using auth::Scope;

constexpr std::string_view accessTokenType = "urn:ietf:params:oauth:token-type:access_token";
constexpr std::size_t maxClientTextCharacters = 256;

Json sessionRecord(const auth::Session& session) {
  std::vector<Scope> listed = session.caller.scopes;
  std::erase_if(listed, [](Scope scope) { return scope > Scope::RelayWrite; });
  std::vector<Scope> permissions = session.caller.scopes;
  std::erase(permissions, Scope::RelayConfigure);
  Json record = {{"authenticated", true},
                 {"scopes", encode(listed)},
                 {"permissions", encode(permissions)},
                 {"statusOnly", session.caller.statusOnly},
                 {"sessionMethod", nameOf(session.kind)}};
  if (session.expiresAt) {
    record["expiresAt"] = formatTime(*session.expiresAt);
  }
  return record;
}

/// Unknown names are dropped.
std::vector<Scope> parseScopes(std::string_view text) {
  std::vector<Scope> scopes;
  const std::string words = oneLine(text);
  for (const std::string_view word : split(words, ' ')) {
    if (const auto scope = enumFromName<Scope>(word)) {
      scopes.push_back(*scope);
    }
  }
  return scopes;
}

store::ClientInfo clientOf(const Pairs& form) {
  const auto field = [&](std::string_view name) -> std::optional<std::string> {
    const std::string text = oneLine(cleanUtf8(firstBytes(valueOf(form, name).value_or(""), 4096)));
    return text.empty() ? std::nullopt : std::optional(ellipsize(text, maxClientTextCharacters));
  };
  const std::string type = field("client_device_type").value_or("");
  const bool known = type == "desktop" || type == "mobile" || type == "tablet" || type == "bot";
  return {field("client_label"), field("client_os"), known ? type : "unknown"};
}

Result<> checkTokenForm(const Pairs& form) {
  const std::array<std::pair<std::string_view, std::string_view>, 3> fixed{{
      {"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
      {"subject_token_type", "urn:t3:params:oauth:token-type:environment-bootstrap"},
      {"requested_token_type", accessTokenType},
  }};
  for (const auto& [name, value] : fixed) {
    if (valueOf(form, name) != value) {
      return invalid("The form's {} must be {}.", name, value);
    }
  }
  if (!valueOf(form, "subject_token")) {
    return invalid("The form's subject_token must be a pairing code. `t3 pair` makes one.");
  }
  return {};
}

Async<Result<auth::Issued>> pairClient(const HttpExchange& http, std::string code, CredentialKind kind,
                                       std::optional<std::vector<auth::Scope>> wanted,
                                       store::ClientInfo client) {
  T3_CO_TRY(checkClient(http, kind));
  client.remote = http.isRemote() ? std::optional(true) : std::nullopt;
  wanted = wanted.transform(t3compat::withImpliedScopes);
  if (const auto* desktop = t3compat::desktopOf(http.services);
      desktop != nullptr && desktop->accepts(code, currentTime())) {
    auth::Grant grant{kind, t3compat::desktopScopes(), false, std::move(client), "desktop-bootstrap"};
    std::erase_if(grant.scopes,
                  [&](Scope scope) { return wanted && std::ranges::count(*wanted, scope) == 0; });
    if (grant.scopes.empty()) {
      co_return fail(ErrorCode::CapabilityDenied, "The token grants none of those scopes. Ask for others.");
    }
    co_return co_await http.services.authority.issue(auth::Caller::owner(), std::move(grant));
  }
  co_return co_await http.services.authority.exchange(std::move(code), http.request().peer, kind,
                                                      std::move(wanted), std::move(client));
}

} // namespace

Handled describeSession(const HttpExchange& http, std::string_view) {
  const auto session = authenticate(http);
  Json record = session ? sessionRecord(*session) : Json{{"authenticated", false}};
  record["auth"] = t3compat::authInfo(http.services);
  http.respondJson(record);
  co_return Result<>();
}

Handled exchangeToken(const HttpExchange& http, std::string_view) {
  constexpr std::size_t maxFormBytes = 64U << 10U;
  const Pairs form = parseForm(std::string_view(http.request().body).substr(0, maxFormBytes));
  T3_CO_TRY(checkTokenForm(form));
  const std::string_view scope = trim(valueOf(form, "scope").value_or(""));
  const auto wanted = scope.empty() ? std::nullopt : std::optional(parseScopes(scope));
  if (wanted && wanted->empty()) {
    respondProtocolError(
        http, invalid("scope names no known scope. Use orchestration:read, or leave it out.").error(),
        "invalid_scope");
    co_return Result<>();
  }
  const auto issued = co_await pairClient(http, std::string(*valueOf(form, "subject_token")),
                                          CredentialKind::BearerToken, wanted, clientOf(form));
  if (!issued) {
    respondProtocolError(http, issued.error(), "invalid_credential");
    co_return Result<>();
  }
  http.respondJson({{"access_token", issued->secret},
                    {"issued_token_type", accessTokenType},
                    {"token_type", "Bearer"},
                    {"expires_in", std::chrono::floor<std::chrono::seconds>(auth::sessionLife).count()},
                    {"scope", fmt::format("{}", fmt::join(issued->credential.scopes, " "))}});
  co_return Result<>();
}

Handled startBrowserSession(const HttpExchange& http, std::string_view) {
  // Anyone can send this, so it is kept small.
  constexpr std::size_t maxBodyBytes = 4096;
  if (!http.isSameOrigin()) {
    respondProtocolError(
        http, {ErrorCode::Unauthenticated, "A cookie is only for the daemon's own origin. Use /oauth/token."},
        "invalid_credential");
    co_return Result<>();
  }
  const Json body =
      http.request().body.size() > maxBodyBytes ? Json() : parseJson(http.request().body).value_or(Json());
  const auto code = optionalTextAt(body, "credential");
  const auto label = optionalTextAt(body, "label");
  if (!code) {
    co_return invalid("Send a pairing code as JSON: {{\"credential\": \"...\"}}.");
  }
  const auto issued =
      co_await pairClient(http, *code, CredentialKind::BrowserCookie, std::nullopt,
                          {.label = label ? std::optional(ellipsize(oneLine(*label), 80)) : std::nullopt});
  if (!issued) {
    respondProtocolError(http, issued.error(), "invalid_credential");
    co_return Result<>();
  }
  // The new cookie replaces this one, which nothing could then use.
  if (const auto old = authenticate(http); old && old->kind == CredentialKind::BrowserCookie) {
    T3_CO_TRY(co_await http.services.authority.revoke(old->caller.id, false));
  }
  // A browser sends a host's cookies to all its ports. So the app has the secret split, and keeps the second
  // half in its local storage, which no other port can read.
  const std::string_view secret = issued->secret;
  const std::size_t inCookie = flagAt(body, "split") ? secret.size() / 2 : secret.size();
  const bool secure = http.request().encrypted || http.header("origin").value_or("").starts_with("https://");
  // The browser keeps it as long as it can, since the session's expiry moves with use.
  const std::string cookie = fmt::format("{}={}; HttpOnly; SameSite=Lax; Path=/; Max-Age=34560000{}",
                                         t3compat::sessionCookieName(http.services),
                                         secret.substr(0, inCookie), secure ? "; Secure" : "");
  const auth::Credential& credential = issued->credential;
  Json record = sessionRecord({auth::callerOf(credential), credential.kind, credential.expiresAt});
  if (inCookie < secret.size()) {
    record["sessionKey"] = secret.substr(inCookie);
  }
  http.respondJson(record, 200, {{"set-cookie", cookie}});
  co_return Result<>();
}

Handled issueTicket(const HttpExchange& http, std::string_view use) {
  T3_CO_LET(session, authenticate(http));
  const auto known = use.empty() ? auth::TicketUse::Any : enumFromName<auth::TicketUse>(use);
  if (!known) {
    co_return invalid("A ticket is for rpc or media. Leave the suffix out for both.");
  }
  const auth::Ticket ticket = http.services.authority.issueTicket(session.caller, *known);
  http.respondJson({{"ticket", ticket.secret}, {"expiresAt", formatTime(ticket.expiresAt)}});
  co_return Result<>();
}

Handled createPairingCode(const HttpExchange& http, std::string_view) {
  Json arguments = (co_await http.jsonBody()).value_or(Json());
  if (arguments.is_object()) {
    // The protocol ignores unknown keys, which the operation refuses.
    const Json& schema = http.services.table.find("auth_pairing_create")->argumentSchema();
    for (auto entry = arguments.begin(); entry != arguments.end();) {
      entry = schema["properties"].contains(entry.key()) ? std::next(entry) : arguments.erase(entry);
    }
  }
  const bool namesScopes = arguments.contains("scopes");
  const auto session = authenticate(http);
  if (const auto named = decode<std::vector<Scope>>(member(arguments, "scopes")); named && session) {
    for (const Scope scope : t3compat::withImpliedScopes(*named)) {
      if (session->caller.has(scope) && std::ranges::count(*named, scope) == 0) {
        arguments["scopes"].push_back(nameOf(scope));
      }
    }
  }
  co_return co_await answerWithOperation(http, "auth_pairing_create", std::move(arguments),
                                         namesScopes ? "invalid_scope" : "invalid_command");
}

} // namespace t3::api
