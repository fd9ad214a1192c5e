#include "table.hpp"

#include "t3/base/text.hpp"
#include "t3/net/certificate.hpp"

namespace t3::ops {
namespace {

using auth::Credential;
using auth::CredentialKind;
using auth::Scope;

constexpr std::int64_t longestLifeMs = std::chrono::duration_cast<Duration>(std::chrono::years(100)).count();

Task<Result<auth::Issued>> issue(Call& call, CredentialKind kind, std::vector<Scope> usualScopes) {
  // An argument that was meant to narrow a grant must not be passed over.
  T3_CO_TRY(call.refuseUnknown("Narrow a credential with scopes, statusOnly or ttlMs."));
  const bool statusOnly = call.flag("statusOnly");
  auth::Grant grant{.kind = kind,
                    .scopes = call.get<std::vector<Scope>>("scopes").value_or(
                        statusOnly ? std::vector{Scope::Read, Scope::Operate} : usualScopes),
                    .statusOnly = statusOnly,
                    .client = {.label = call.get<std::string>("label")},
                    .subject = call.get<std::string>("subject").value_or("cli-issued-session")};
  if (grant.scopes.empty()) {
    co_return invalid("scopes is empty. Name a scope, such as orchestration:read, or leave it out.");
  }
  if (const auto access = call.get<std::string>("access")) {
    if (call.arguments.contains("scopes")) {
      co_return invalid("access and scopes both say what it may do. Keep one.");
    }
    auth::Grant forMcp = auth::mcpGrant(*access);
    forMcp.statusOnly = statusOnly;
    forMcp.client = grant.client;
    forMcp.subject = grant.subject;
    grant = std::move(forMcp);
  }
  if (call.arguments.contains("ttlMs")) {
    grant.life = Duration(call.number("ttlMs", 0, longestLifeMs));
  }
  co_return co_await call.services.authority.issue(call.caller, std::move(grant));
}

Json codeView(const Credential& code) {
  Json view = {{"id", code.id},
               {"scopes", code.scopes},
               {"statusOnly", code.statusOnly},
               {"createdAt", formatTime(code.issuedAt)},
               {"expiresAt", formatTime(code.expiresAt)}};
  if (code.client.label) {
    view["label"] = *code.client.label;
  }
  return view;
}

Json sessionView(const Call& call, const Credential& session) {
  Json view = {{"sessionId", session.id},
               {"method", nameOf(session.kind)},
               {"scopes", session.scopes},
               {"statusOnly", session.statusOnly},
               {"subject", session.subject},
               {"client", encode(session.client)},
               {"connected", call.services.authority.isConnected(session.id)},
               {"issuedAt", formatTime(session.issuedAt)},
               {"expiresAt", formatTime(session.expiresAt)},
               {"lastConnectedAt", encode(session.lastConnectedAt)}};
  if (session.kind == CredentialKind::McpToken) {
    view["access"] = session.ceiling ? nameOf(*session.ceiling) : auth::readOnlyAccess;
  }
  if (session.link) {
    view["link"] = encode(session.link);
  }
  return view;
}

/// Whether clients meet the daemon's self-signed certificate at this origin, and not a proxy's. Only with
/// that certificate is its origin on this machine plain HTTP while the one on the network is not.
bool showsOwnCertificate(const Daemon& daemon, std::string_view origin) {
  return daemon.origin().starts_with("http://") &&
         daemon.networkOrigin().value_or("").starts_with("https://") && origin.starts_with("https://") &&
         origin.ends_with(fmt::format(":{}", daemon.port()));
}

Reply createCode(Call& call) {
  T3_CO_LET(issued, co_await issue(call, CredentialKind::PairingCode, {Scope::Read, Scope::Operate}));
  Json view = codeView(issued.credential);
  view["credential"] = issued.secret;
  if (const Daemon* daemon = call.services.daemon) {
    const std::string origin =
        call.engine.settings()->publicUrl.value_or(daemon->networkOrigin().value_or(daemon->origin()));
    view["origin"] = origin;
    if (showsOwnCertificate(*daemon, origin)) {
      const Path file = call.engine.layout().certificate();
      T3_CO_LET(pem, co_await call.engine.loop().offload(engine::Pool::Reads, {},
                                                         [&] { return readFile(file, 1U << 20U); }));
      T3_CO_LET(fingerprint, net::fingerprintOf(pem));
      view["credential"] = fmt::format("{}.{}", issued.secret, fingerprint);
    }
  }
  co_return view;
}

Reply issueSession(Call& call) {
  T3_CO_LET(issued, co_await issue(call, CredentialKind::BearerToken, call.caller.scopes));
  Json view = sessionView(call, issued.credential);
  view["token"] = issued.secret;
  co_return view;
}

template <bool Codes>
Reply credentialList(Call& call) {
  T3_CO_LET(credentials, call.services.authority.list(Codes));
  Json views = Json::array();
  for (const Credential& credential : credentials) {
    views.push_back(Codes ? codeView(credential) : sessionView(call, credential));
  }
  co_return Json{{Codes ? "codes" : "sessions", std::move(views)}};
}

template <bool Code>
Reply revoke(Call& call) {
  T3_CO_LET(revoked, co_await call.services.authority.revoke(call.text("id"), Code));
  co_return Json{{"revoked", revoked}};
}

Json grantArguments(bool session) {
  using namespace schema;
  std::vector<Property> properties{
      optional("scopes", array(choice<Scope>()),
               session ? "All of yours by default." : "Read and operate by default."),
      optional("statusOnly", boolean(),
               "It may launch threads and see their state and title, never their conversation."),
      optional("ttlMs", integer(1),
               session ? "Without it the session lapses after 30 idle days." : "5 minutes by default."),
      optional("label", text(256))};
  if (session) {
    properties.push_back(optional("subject", text(256)));
    properties.push_back(
        optional("access", choice(auth::accessNames()),
                 "Makes it an outside agent's: for /mcp only, for 30 days, and with this ceiling."));
  }
  return object(std::move(properties));
}

Json idArgument() {
  return schema::object({schema::required("id", schema::text(256), "Or a unique start of it.")});
}

} // namespace

Operations accessOperations() {
  return {
      {"auth_pairing_create", "Makes a one-time pairing code.", Right::ManageAccess,
       [] { return grantArguments(false); }, createCode},
      {"auth_pairing_list", "Lists the pairing codes that are still good.", Right::SeeAccess, noArguments,
       credentialList<true>},
      {"auth_pairing_revoke", "Revokes a pairing code.", Right::ManageAccess, idArgument, revoke<true>},
      {"auth_session_issue", "Issues a bearer token.", Right::ManageAccess,
       [] { return grantArguments(true); }, issueSession},
      {"auth_session_list", "Lists the sessions.", Right::SeeAccess, noArguments, credentialList<false>},
      {"auth_session_revoke", "Revokes a session, and closes its sockets.", Right::ManageAccess, idArgument,
       revoke<false>},
  };
}

} // namespace t3::ops
