#include "t3/auth/authority.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

#include <iterator>

namespace t3::auth {
namespace {

constexpr std::string_view codeAlphabet = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
constexpr int guessesPerMinute = 10;
constexpr std::size_t peersTracked = 256;
constexpr std::size_t maxAuthorizations = 256;
/// An expiry is stored again only when it has moved this far, so that most calls write nothing.
constexpr Duration slideStep = 1h;

std::string randomCode() {
  std::string code = randomBytes(12);
  for (char& letter : code) {
    letter = codeAlphabet[static_cast<unsigned char>(letter) % codeAlphabet.size()];
  }
  return code;
}

/// People type codes in lower case, and in groups. A fingerprint after a dot is for the client alone.
std::string tidyCode(std::string code) {
  code.erase(std::min(code.find('.'), code.size()));
  std::erase_if(code, [](char letter) { return letter == '-' || trim({&letter, 1}).empty(); });
  for (char& letter : code) {
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  }
  return code;
}

std::unexpected<Error> notValid() {
  return fail(ErrorCode::Unauthenticated,
              "The credential is wrong, expired or revoked. Get a new one with `t3 pair`.");
}

Result<> checkCovers(const Caller& issuer, const Grant& grant) {
  for (const Scope scope : grant.scopes) {
    if (!issuer.has(scope)) {
      return fail(ErrorCode::CapabilityDenied, "You lack the scope {}, so you cannot hand it out.",
                  nameOf(scope));
    }
  }
  return {};
}

} // namespace

Grant mcpGrant(std::string_view access) {
  Grant grant{.kind = CredentialKind::McpToken,
              .scopes = {Scope::Read},
              .subject = "mcp-client",
              .life = sessionLife,
              .ceiling = enumFromName<core::RuntimeMode>(access)};
  if (grant.ceiling) {
    grant.scopes.push_back(Scope::Operate);
  }
  return grant;
}

Caller callerOf(const Credential& credential) {
  Caller caller{.id = credential.id, .statusOnly = credential.statusOnly};
  for (const std::string& name : credential.scopes) {
    if (const auto scope = enumFromName<Scope>(name)) {
      caller.scopes.push_back(*scope);
    }
  }
  if (credential.kind == CredentialKind::McpToken) {
    caller.ceiling = core::Powers{credential.ceiling.value_or(core::RuntimeMode::ApprovalRequired)};
    caller.linkOrigin = credential.link;
    caller.isLink = credential.link.has_value();
  }
  return caller;
}

Authority::Authority(std::string ownerToken, Backing backing)
    : ownerToken_(std::move(ownerToken)), backing_(std::move(backing)) {}

Result<> Authority::load() {
  if (loaded_) {
    return {};
  }
  T3_LET(stored, backing_.load());
  byId_.clear();
  idByHash_.clear();
  for (const Credential& credential : stored) {
    idByHash_[credential.hash] = credential.id;
    byId_[credential.id] = credential;
  }
  loaded_ = true;
  return {};
}

Async<Result<>> Authority::save(store::CredentialChanges changes) {
  Result<> saved = co_await backing_.save(std::move(changes));
  // After a failure the store is right, and memory is not.
  loaded_ = loaded_ && saved;
  co_return saved;
}

void Authority::saveLater(const Credential& credential) {
  spawn(save({.saved = {credential}}), [](const Result<>&) {});
}

Credential* Authority::findByHash(std::string_view secret, CredentialKind kind) {
  const auto id = idByHash_.find(toHex(sha256(secret)));
  Credential* found = id == idByHash_.end() ? nullptr : &byId_.at(id->second);
  return found != nullptr && found->kind == kind && found->expiresAt > backing_.now() ? found : nullptr;
}

Result<Session> Authority::authenticate(std::string_view secret, CredentialKind kind) {
  if (kind == CredentialKind::BearerToken && secretsEqual(secret, ownerToken_)) {
    return Session{Caller::owner()};
  }
  T3_TRY(load());
  const Credential* credential = findByHash(secret, kind);
  if (credential != nullptr) {
    return use(credential->id);
  }
  if (const auto stored = kind == CredentialKind::BearerToken ? backing_.storedOwnerToken() : std::nullopt;
      stored && secretsEqual(secret, *stored)) {
    ownerToken_ = *stored;
    return Session{Caller::owner()};
  }
  return notValid();
}

Result<Session> Authority::peek(const std::string& sessionId) {
  if (Caller owner = Caller::owner(); sessionId == owner.id) {
    return Session{std::move(owner)};
  }
  T3_TRY(load());
  const Time now = backing_.now();
  const auto found = byId_.find(sessionId);
  if (found == byId_.end() || found->second.kind == CredentialKind::PairingCode ||
      found->second.expiresAt <= now) {
    return notValid();
  }
  return Session{callerOf(found->second), found->second.kind, found->second.expiresAt};
}

Result<Session> Authority::use(const std::string& sessionId) {
  T3_LET(session, peek(sessionId));
  const Time lapse = backing_.now() + sessionLife;
  if (session.expiresAt && lapse - *session.expiresAt >= slideStep && byId_.at(sessionId).slides) {
    session.expiresAt = byId_.at(sessionId).expiresAt = lapse;
    saveLater(byId_.at(sessionId));
  }
  return std::move(session);
}

std::string Authority::sign(std::string_view text) const {
  return toHex(hmacSha256(ownerToken_, text));
}

// A ticket is signed and not stored, so any number cost nothing and a restart keeps them good.
Ticket Authority::issueTicket(const Caller& caller, TicketUse use) const {
  const Time expiresAt = backing_.now() + ticketLife;
  const std::string claims =
      fmt::format("{}.{}.{}", expiresAt.time_since_epoch().count(), nameOf(use), caller.id);
  return {claims + "." + sign(claims), expiresAt};
}

Result<Session> Authority::redeemTicket(std::string_view ticket, TicketUse use) {
  const std::size_t lastDot = ticket.rfind('.');
  std::string_view claims = ticket.substr(0, lastDot);
  if (lastDot == std::string_view::npos || !secretsEqual(ticket.substr(lastDot + 1), sign(claims))) {
    return notValid();
  }
  const std::int64_t expiry = leadingNumber<std::int64_t>(claims).value_or(0);
  claims.remove_prefix(claims.find('.') + 1);
  const auto allowed = enumFromName<TicketUse>(claims.substr(0, claims.find('.')));
  if (Time(Duration(expiry)) <= backing_.now() || (allowed != TicketUse::Any && allowed != use)) {
    return notValid();
  }
  return this->use(std::string(claims.substr(claims.find('.') + 1)));
}

void Authority::forget(const std::string& id, store::CredentialChanges& changes) {
  changes.removedIds.push_back(id);
  idByHash_.erase(byId_.at(id).hash);
  byId_.erase(changes.removedIds.back());
}

Result<Issued> Authority::mint(Grant grant, store::CredentialChanges& changes) {
  const Time now = backing_.now();
  for (auto entry = byId_.begin(); entry != byId_.end();) {
    if (const Credential& old = entry++->second; old.expiresAt <= now) {
      forget(old.id, changes);
    }
  }
  if (byId_.size() >= maxCredentials) {
    return fail(ErrorCode::TooLarge, "There are {} codes and sessions, the limit. Revoke some.",
                maxCredentials);
  }
  const bool isCode = grant.kind == CredentialKind::PairingCode;
  Issued issued{.secret = isCode ? randomCode() : randomToken()};
  issued.credential = {.id = randomUuid(),
                       .kind = grant.kind,
                       .hash = toHex(sha256(issued.secret)),
                       .subject = std::move(grant.subject),
                       .statusOnly = grant.statusOnly,
                       .client = std::move(grant.client),
                       .issuedAt = now,
                       .expiresAt = now + grant.life.value_or(isCode ? pairingLife : sessionLife),
                       .slides = !isCode && !grant.life,
                       .ceiling = grant.ceiling,
                       .link = std::move(grant.link)};
  for (const Scope scope : allScopes()) {
    if (std::ranges::find(grant.scopes, scope) != grant.scopes.end()) {
      issued.credential.scopes.emplace_back(nameOf(scope));
    }
  }
  idByHash_[issued.credential.hash] = issued.credential.id;
  byId_[issued.credential.id] = issued.credential;
  changes.saved.push_back(issued.credential);
  return issued;
}

Async<Result<Issued>> Authority::issue(Caller issuer, Grant grant) {
  T3_CO_TRY(checkCovers(issuer, grant));
  T3_CO_TRY(load());
  store::CredentialChanges changes;
  T3_CO_LET(issued, mint(std::move(grant), changes));
  T3_CO_TRY(co_await save(std::move(changes)));
  co_return issued;
}

Authority::Guesses& Authority::guessesOf(const std::string& peer) {
  const Time now = backing_.now();
  std::erase_if(guesses_, [&](const auto& entry) { return now - entry.second.since >= 1min; });
  // Past this many, further addresses share one allowance.
  const bool known = guesses_.size() < peersTracked || guesses_.contains(peer);
  return guesses_.try_emplace(known ? peer : "", Guesses{now}).first->second;
}

Result<Credential> Authority::findCode(std::string code, const std::string& peer) {
  T3_TRY(load());
  Guesses& guesses = guessesOf(peer);
  if (guesses.count >= guessesPerMinute) {
    return fail(ErrorCode::RateLimited, "Too many wrong codes. Wait a minute, then try again.");
  }
  const Credential* found = findByHash(tidyCode(std::move(code)), CredentialKind::PairingCode);
  if (found == nullptr) {
    ++guesses.count;
    return notValid();
  }
  return *found;
}

Async<Result<Issued>> Authority::exchange(std::string code, std::string peer, CredentialKind kind,
                                          std::optional<std::vector<Scope>> wanted,
                                          store::ClientInfo client) {
  T3_CO_LET(found, findCode(std::move(code), peer));
  Grant grant{kind, callerOf(found).scopes, found.statusOnly, std::move(client), "one-time-token"};
  // The name that its issuer gave is the one to trust.
  grant.client.label = found.client.label ? found.client.label : grant.client.label;
  if (wanted) {
    std::erase_if(grant.scopes,
                  [&](Scope scope) { return std::ranges::find(*wanted, scope) == wanted->end(); });
  }
  if (grant.scopes.empty()) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "The code grants none of those scopes. Ask for fewer, or get another code.");
  }
  store::CredentialChanges changes;
  forget(found.id, changes);
  T3_CO_LET(issued, mint(std::move(grant), changes));
  T3_CO_TRY(co_await save(std::move(changes)));
  co_return issued;
}

Async<Result<Issued>> Authority::exchangeFor(std::string code, std::string peer, Grant grant) {
  T3_CO_LET(found, findCode(std::move(code), peer));
  if (found.statusOnly) {
    co_return fail(ErrorCode::CapabilityDenied, "The code is status-only. Make one without --status-only.");
  }
  T3_CO_TRY(checkCovers(callerOf(found), grant));
  store::CredentialChanges changes;
  forget(found.id, changes);
  T3_CO_LET(issued, mint(std::move(grant), changes));
  T3_CO_TRY(co_await save(std::move(changes)));
  co_return issued;
}

Result<std::string> Authority::authorize(const Caller& approver, Grant grant, std::string binding) {
  T3_TRY(checkCovers(approver, grant));
  grant.statusOnly = approver.statusOnly;
  const Time now = backing_.now();
  std::erase_if(authorizations_, [&](const auto& entry) { return entry.second.expiresAt <= now; });
  if (authorizations_.size() >= maxAuthorizations) {
    return fail(ErrorCode::RateLimited, "Too many approvals are still unused. Try again in five minutes.");
  }
  std::string code = randomToken();
  authorizations_[sha256(code)] = {std::move(grant), std::move(binding), now + pairingLife};
  return code;
}

Async<Result<std::string>> Authority::authorizeByCode(std::string code, std::string peer, Grant grant,
                                                      std::string binding) {
  T3_CO_LET(found, findCode(std::move(code), peer));
  grant.client.label = found.client.label ? found.client.label : grant.client.label;
  T3_CO_LET(authorization, authorize(callerOf(found), std::move(grant), std::move(binding)));
  store::CredentialChanges changes;
  forget(found.id, changes);
  T3_CO_TRY(co_await save(std::move(changes)));
  co_return authorization;
}

Async<Result<Issued>> Authority::redeem(std::string authorizationCode, std::string binding) {
  auto entry = authorizations_.extract(sha256(authorizationCode));
  if (!entry || entry.mapped().expiresAt <= backing_.now() ||
      !secretsEqual(entry.mapped().binding, binding)) {
    co_return fail(
        ErrorCode::Unauthenticated,
        "The code is used or expired, or its client, redirect_uri or verifier differs. Authorize again.");
  }
  co_return co_await issue(Caller::owner(), std::move(entry.mapped().grant));
}

Result<std::vector<Credential>> Authority::list(bool codes) {
  T3_TRY(load());
  std::vector<Credential> found;
  for (const auto& [id, credential] : byId_) {
    if ((credential.kind == CredentialKind::PairingCode) == codes && credential.expiresAt > backing_.now()) {
      found.push_back(credential);
    }
  }
  std::ranges::sort(found, {}, &Credential::issuedAt);
  return found;
}

Async<Result<bool>> Authority::revoke(std::string id, bool code) {
  T3_CO_LET(candidates, list(code));
  std::erase_if(candidates, [&](const Credential& credential) { return !credential.id.starts_with(id); });
  if (candidates.size() > 1) {
    co_return invalid("Several ids start with \"{}\". Give more of it.", id);
  }
  if (candidates.empty()) {
    co_return false;
  }
  store::CredentialChanges changes;
  forget(candidates.front().id, changes);
  for (auto [entry, end] = connections_.equal_range(candidates.front().id); entry != end; ++entry) {
    entry->second();
  }
  T3_CO_TRY(co_await save(std::move(changes)));
  co_return true;
}

Authority::Connection::Connection(Authority& authority, const std::string& sessionId,
                                  std::function<void()> close)
    : authority_(authority), entry_(authority.connections_.emplace(sessionId, std::move(close))) {
  if (const auto found = authority_.byId_.find(sessionId); found != authority_.byId_.end()) {
    found->second.lastConnectedAt = authority_.backing_.now();
    authority_.saveLater(found->second);
  }
}

Authority::Connection::~Connection() {
  authority_.connections_.erase(entry_);
}

} // namespace t3::auth
