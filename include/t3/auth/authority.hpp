#pragma once

#include "t3/auth/caller.hpp"
#include "t3/base/async.hpp"
#include "t3/store/credential.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace t3::auth {

using store::Credential;
using store::CredentialKind;

inline constexpr Duration pairingLife = std::chrono::minutes(5);
inline constexpr Duration ticketLife = std::chrono::minutes(5);
inline constexpr Duration sessionLife = std::chrono::days(30);
inline constexpr std::size_t maxCredentials = 10'000;

/// What a new credential is to be.
struct Grant {
  CredentialKind kind = CredentialKind::BearerToken;
  std::vector<Scope> scopes;
  bool statusOnly = false;
  store::ClientInfo client;
  std::string subject;
  /// A session without one lapses after 30 days of no use.
  std::optional<Duration> life;
  std::optional<core::RuntimeMode> ceiling;
  std::optional<core::LinkOrigin> link;
};

inline constexpr std::string_view readOnlyAccess = "read-only";

/// What an outside agent may be given: read-only, then the runtime modes.
inline constexpr auto accessNames = [] {
  std::array<std::string_view, enumNames(core::RuntimeMode{}).size() + 1> names{readOnlyAccess};
  std::ranges::copy(enumNames(core::RuntimeMode{}), names.begin() + 1);
  return names;
}();
/// The grant of an McpToken. `access` is one of those names.
Grant mcpGrant(std::string_view access);

struct Issued {
  Credential credential;
  /// Shown this once.
  std::string secret;
};

struct Session {
  Caller caller;
  CredentialKind kind = CredentialKind::BearerToken;
  /// Empty for the owner.
  std::optional<Time> expiresAt;
};

struct Ticket {
  std::string secret;
  Time expiresAt;
};

enum class TicketUse { Any, Rpc, Media };
T3_ENUM_NAMES(TicketUse, "any", "rpc", "media")

/// Knows every credential. For the loop's thread only.
class Authority {
public:
  struct Backing {
    std::function<Result<std::vector<Credential>>()> load;
    std::function<Async<Result<>>(store::CredentialChanges)> save;
    std::function<Time()> now = currentTime;
    /// What the owner's token file holds now. A command writes a new one if it was deleted.
    std::function<std::optional<std::string>()> storedOwnerToken = [] { return std::nullopt; };
  };

  Authority(std::string ownerToken, Backing backing);

  /// A token or a cookie's value. Each use counts against the session's lapsing.
  Result<Session> authenticate(std::string_view secret, CredentialKind kind);
  /// The same for a session that is already known, such as an open socket's.
  Result<Session> use(const std::string& sessionId);
  /// Looks without that counting as use.
  Result<Session> peek(const std::string& sessionId);

  [[nodiscard]] Ticket issueTicket(const Caller& caller, TicketUse use) const;
  Result<Session> redeemTicket(std::string_view ticket, TicketUse use);

  /// Hex digits that only this data directory can make for the text.
  [[nodiscard]] std::string sign(std::string_view text) const;

  /// Nobody hands out a scope that they lack.
  Async<Result<Issued>> issue(Caller issuer, Grant grant);

  /// Spends a pairing code on a session. `wanted` can only narrow its scopes. A peer that guesses
  /// is RateLimited; asking for nothing that the code grants is CapabilityDenied, and spends nothing.
  Async<Result<Issued>> exchange(std::string code, std::string peer, CredentialKind kind,
                                 std::optional<std::vector<Scope>> wanted, store::ClientInfo client);

  /// Spends a pairing code on exactly this session, if the code covers it.
  Async<Result<Issued>> exchangeFor(std::string code, std::string peer, Grant grant);

  /// OAuth's authorization code for a grant that `approver` agrees to. It is kept in memory, and is
  /// good once, for five minutes, with the same `binding`.
  Result<std::string> authorize(const Caller& approver, Grant grant, std::string binding);
  /// The same on the strength of a pairing code, which is spent only if it covers the grant.
  Async<Result<std::string>> authorizeByCode(std::string code, std::string peer, Grant grant,
                                             std::string binding);
  Async<Result<Issued>> redeem(std::string authorizationCode, std::string binding);

  /// Codes, or else sessions, that have not expired; oldest first.
  Result<std::vector<Credential>> list(bool codes);
  /// By id or by a unique start of one. False if there is none. Closes its connections.
  Async<Result<bool>> revoke(std::string id, bool code);

  /// Stands for an open socket while it lives.
  class Connection {
  public:
    Connection(Authority& authority, const std::string& sessionId, std::function<void()> close);
    Connection(const Connection&) = delete;
    ~Connection();

  private:
    Authority& authority_;
    std::multimap<std::string, std::function<void()>>::iterator entry_;
  };

  [[nodiscard]] bool isConnected(const std::string& sessionId) const {
    return connections_.contains(sessionId);
  }
  [[nodiscard]] std::size_t connectionCount() const { return connections_.size(); }

private:
  struct Guesses {
    Time since;
    int count = 0;
  };

  struct Authorization {
    Grant grant;
    std::string binding;
    Time expiresAt;
  };

  Result<> load();
  Result<Credential> findCode(std::string code, const std::string& peer);
  Credential* findByHash(std::string_view secret, CredentialKind kind);
  Result<Issued> mint(Grant grant, store::CredentialChanges& changes);
  void forget(const std::string& id, store::CredentialChanges& changes);
  Async<Result<>> save(store::CredentialChanges changes);
  void saveLater(const Credential& credential);
  Guesses& guessesOf(const std::string& peer);

  std::string ownerToken_;
  Backing backing_;
  bool loaded_ = false;
  std::map<std::string, Credential> byId_;
  std::map<std::string, std::string> idByHash_;
  std::multimap<std::string, std::function<void()>> connections_;
  std::map<std::string, Guesses> guesses_;
  /// By the hash of their codes.
  std::map<std::string, Authorization> authorizations_;
};

Caller callerOf(const Credential& credential);

} // namespace t3::auth
