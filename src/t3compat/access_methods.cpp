// Pairing codes and sessions, as T3's settings list them.

#include "subscription.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/access.hpp"

namespace t3::t3compat {
namespace {

struct GetPairingLinks {
  static constexpr Spec spec{.name = "t3d.getPairingLinks",
                             .summary = "Lists the pairing codes that are still good.",
                             .right = Right::SeeAccess,
                             .form = Form::Method};
  using Args = Nothing;
  using Result = Json;
};

struct GetClients {
  static constexpr Spec spec{.name = "t3d.getClients",
                             .summary = "Lists the sessions.",
                             .right = Right::SeeAccess,
                             .form = Form::Method};
  using Args = Nothing;
  using Result = Json;
};

struct RevokeClient {
  static constexpr Spec spec{.name = "t3d.revokeClient",
                             .summary = "Revokes a session that is not the caller's.",
                             .right = Right::ManageAccess,
                             .form = Form::Method};
  T3_RECORD(Args, (string, sessionId, anId));
  using Result = Revoked;
};

struct RevokeOtherClients {
  static constexpr Spec spec{.name = "t3d.revokeOtherClients",
                             .summary = "Revokes every session but the caller's.",
                             .right = Right::ManageAccess,
                             .form = Form::Method};
  using Args = Nothing;
  T3_RECORD(Result, (Int, revokedCount));
};

struct SubscribeAccess {
  static constexpr Spec spec{.name = "subscribeAuthAccess",
                             .summary = "Follows the pairing codes and sessions.",
                             .right = Right::SeeAccess,
                             .form = Form::Subscription};
  using Args = Nothing;
  using Result = Json;
};

/// What a code and a session have in common.
Json credentialRecord(const auth::Credential& credential) {
  std::vector<auth::Scope> scopes = auth::callerOf(credential).scopes;
  std::erase_if(scopes, [](auth::Scope scope) { return scope > auth::Scope::RelayWrite; });
  return {{"subject", credential.subject},
          {"scopes", encode(scopes)},
          {"expiresAt", formatTime(credential.expiresAt)}};
}

void addName(Json& record, std::string_view key, const std::optional<std::string>& name) {
  if (name && !trim(*name).empty()) {
    record[key] = trim(*name);
  }
}

Result<Json> pairingLinkRecords(auth::Authority& authority) {
  T3_LET(codes, authority.list(true));
  Json records = Json::array();
  for (const auth::Credential& code : codes) {
    Json& record = records.emplace_back(credentialRecord(code));
    // The protocol wants the code itself, of which only a hash is kept.
    record.update({{"id", code.id}, {"credential", "not-stored"}, {"createdAt", formatTime(code.issuedAt)}});
    addName(record, "label", code.client.label);
  }
  return records;
}

Result<Json> clientRecords(auth::Authority& authority, const auth::Caller& caller) {
  using auth::CredentialKind;
  T3_LET(sessions, authority.list(false));
  Json records = Json::array();
  for (const auth::Credential& session : sessions) {
    const bool isCookie = session.kind == CredentialKind::BrowserCookie;
    Json& record = records.emplace_back(credentialRecord(session));
    record.update({{"sessionId", session.id},
                   {"method", nameOf(isCookie ? session.kind : CredentialKind::BearerToken)},
                   {"issuedAt", formatTime(session.issuedAt)},
                   {"lastConnectedAt", encode(session.lastConnectedAt)},
                   {"connected", authority.isConnected(session.id)},
                   {"current", session.id == caller.id}});
    record["client"]["deviceType"] = session.client.deviceType;
    addName(record["client"], "label", session.client.label);
    addName(record["client"], "os", session.client.os);
  }
  return records;
}

/// Sends both lists whole, at first and after a change of either.
class AccessSubscription final : public Subscription {
public:
  explicit AccessSubscription(const Call& call)
      : Subscription(call, std::nullopt), authority_(call.services.authority) {}

  Async<Result<std::optional<Piece>>> next() override {
    while (!cancelled_ && !std::exchange(stale_, false)) {
      co_await sleep();
    }
    if (cancelled_) {
      co_return std::nullopt;
    }
    // The change may have been the end of this very session.
    T3_CO_TRY(authority_.peek(caller_.id));
    T3_CO_LET(links, pairingLinkRecords(authority_));
    T3_CO_LET(clients, clientRecords(authority_, caller_));
    Json snapshot = {{"version", 1}, {"revision", ++revision_}, {"type", "snapshot"}};
    snapshot["payload"] = {{"pairingLinks", std::move(links)}, {"clientSessions", std::move(clients)}};
    co_return Piece{dumpJson(snapshot)};
  }

private:
  void onCommit(const engine::SharedTransaction& transaction) override {
    if (!transaction->credentials.saved.empty() || !transaction->credentials.removedIds.empty()) {
      stale_ = true;
      wake();
    }
  }

  auth::Authority& authority_;
  bool stale_ = true;
  std::int64_t revision_ = 0;
};

Reply<GetPairingLinks> getPairingLinks(Call& call) {
  T3_CO_LET(links, pairingLinkRecords(call.services.authority));
  co_return Json{{"pairingLinks", std::move(links)}};
}

Reply<GetClients> getClients(Call& call) {
  T3_CO_LET(clients, clientRecords(call.services.authority, call.caller));
  co_return Json{{"clientSessions", std::move(clients)}};
}

Reply<RevokeClient> revokeClient(Call& call, const RevokeClient::Args& args) {
  if (call.caller.id.starts_with(args.sessionId)) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "That is your own session. Revoke it from another client, or with `t3 auth`.");
  }
  T3_CO_LET(revoked, co_await call.services.authority.revoke(args.sessionId, false));
  co_return Revoked{revoked};
}

Reply<RevokeOtherClients> revokeOtherClients(Call& call) {
  T3_CO_LET(sessions, call.services.authority.list(false));
  RevokeOtherClients::Result result;
  for (const auth::Credential& session : sessions) {
    if (session.id != call.caller.id) {
      T3_CO_LET(revoked, co_await call.services.authority.revoke(session.id, false));
      result.revokedCount += revoked ? 1 : 0;
    }
  }
  co_return result;
}

Opened subscribeAccess(const Call& call, const Nothing& /*args*/, const Backlog& /*backlog*/) {
  return std::make_shared<AccessSubscription>(call);
}

} // namespace

Handlers accessMethods() {
  return {serve<GetPairingLinks, getPairingLinks>(), serve<GetClients, getClients>(),
          serve<RevokeClient, revokeClient>(), serve<RevokeOtherClients, revokeOtherClients>(),
          serveStream<SubscribeAccess, subscribeAccess>()};
}

} // namespace t3::t3compat
