#include "t3/contract/access.hpp"

#include "handlers.hpp"

#include "t3/net/certificate.hpp"
#include "t3/ops/qr_code.hpp"

namespace t3::ops {
namespace {

using auth::Credential;
using auth::CredentialKind;
using auth::Scope;

constexpr std::int64_t longestLifeMs = std::chrono::duration_cast<Duration>(std::chrono::years(100)).count();

Async<Result<auth::Issued>> issue(Call& call, const SessionIssue::Args& args, CredentialKind kind,
                                  std::vector<Scope> usualScopes) {
  const GrantChoice& choice = args.grant;
  if (choice.scopes && choice.scopes->empty()) {
    co_return invalid("scopes is empty. Name a scope, such as orchestration:read, or leave it out.");
  }
  if (args.access && choice.scopes) {
    co_return invalid("access and scopes both say what it may do. Keep one.");
  }
  const auto scopes = choice.scopes.value_or(choice.statusOnly ? std::vector{Scope::Read, Scope::Operate}
                                                               : std::move(usualScopes));
  auth::Grant grant =
      args.access ? auth::mcpGrant(*args.access) : auth::Grant{.kind = kind, .scopes = scopes};
  grant.statusOnly = choice.statusOnly;
  grant.client = {.label = choice.label};
  grant.subject = args.subject.value_or("cli-issued-session");
  if (choice.ttlMs) {
    grant.life = Duration(std::min(*choice.ttlMs, longestLifeMs));
  }
  co_return co_await call.services.authority.issue(call.caller, std::move(grant));
}

CodeView codeView(const Credential& code) {
  return {code.id, code.scopes, code.statusOnly, code.issuedAt, code.expiresAt, code.client.label};
}

SessionView sessionView(const Call& call, const Credential& session) {
  const std::string access(session.ceiling ? nameOf(*session.ceiling) : auth::readOnlyAccess);
  return {.sessionId = session.id,
          .method = session.kind,
          .scopes = session.scopes,
          .statusOnly = session.statusOnly,
          .subject = session.subject,
          .client = session.client,
          .connected = call.services.authority.isConnected(session.id),
          .issuedAt = session.issuedAt,
          .expiresAt = session.expiresAt,
          .lastConnectedAt = session.lastConnectedAt,
          .access = onlyIf(session.kind == CredentialKind::McpToken, access),
          .link = session.link};
}

/// Whether clients meet the daemon's self-signed certificate at this origin, and not a proxy's. Only with
/// that certificate is its origin on this machine plain HTTP while the one on the network is not.
bool showsOwnCertificate(const Daemon& daemon, std::string_view origin) {
  return daemon.origin().starts_with("http://") &&
         daemon.networkOrigin().value_or("").starts_with("https://") && origin.starts_with("https://") &&
         origin.ends_with(fmt::format(":{}", daemon.port()));
}

Reply<PairingCreate> createCode(Call& call, const PairingCreate::Args& args) {
  const SessionIssue::Args wanted{args};
  std::vector usual{Scope::Read, Scope::Operate};
  // Nobody hands out a scope that they lack, and an older session has only the first two.
  for (const Scope scope : {Scope::TerminalOperate, Scope::SourceControlWrite, Scope::FilesystemRead,
                            Scope::FilesystemWrite, Scope::SettingsWrite}) {
    usual.insert(usual.end(), call.caller.has(scope) ? 1 : 0, scope);
  }
  T3_CO_LET(issued, co_await issue(call, wanted, CredentialKind::PairingCode, std::move(usual)));
  PairingCreate::Result view{codeView(issued.credential), issued.secret};
  const Daemon& daemon = call.services.daemon;
  view.origin = call.engine.settings()->publicUrl.value_or(daemon.networkOrigin().value_or(daemon.origin()));
  if (showsOwnCertificate(daemon, *view.origin)) {
    const Path file = call.engine.layout().certificate();
    T3_CO_LET(pem, co_await call.engine.loop().offload(engine::Pool::Reads, {},
                                                       [&] { return readFile(file, 1U << 20U); }));
    T3_CO_LET(fingerprint, net::fingerprintOf(pem));
    view.credential = fmt::format("{}.{}", issued.secret, fingerprint);
  }
  co_return view;
}

Reply<SessionIssue> issueSession(Call& call, const SessionIssue::Args& args) {
  T3_CO_LET(issued, co_await issue(call, args, CredentialKind::BearerToken, call.caller.scopes));
  co_return SessionIssue::Result{sessionView(call, issued.credential), issued.secret};
}

Reply<PairingList> listCodes(Call& call) {
  T3_CO_LET(codes, call.services.authority.list(true));
  co_return PairingList::Result{mapped(codes, codeView)};
}

Reply<SessionList> listSessions(Call& call) {
  T3_CO_LET(sessions, call.services.authority.list(false));
  co_return SessionList::Result{
      mapped(sessions, [&](const Credential& each) { return sessionView(call, each); })};
}

template <bool Code>
Async<Result<Revoked>> revoke(Call& call, const OneCredential& args) {
  T3_CO_LET(revoked, co_await call.services.authority.revoke(args.id, Code));
  co_return Revoked{revoked};
}

Reply<QrCode> drawQrCode(Call& /*call*/, const QrCode::Args& args) {
  co_return QrCode::Result{qrRows(args.text)};
}

} // namespace

Handlers accessHandlers() {
  return {serve<PairingCreate, createCode>(),   serve<PairingList, listCodes>(),
          serve<PairingRevoke, revoke<true>>(), serve<SessionIssue, issueSession>(),
          serve<SessionList, listSessions>(),   serve<SessionRevoke, revoke<false>>(),
          serve<QrCode, drawQrCode>()};
}

} // namespace t3::ops
