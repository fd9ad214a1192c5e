#include "support/helpers.hpp"

#include "t3/auth/authority.hpp"
#include "t3/base/text.hpp"

#include <set>

namespace t3::auth {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using test::errorOf;
using test::must;

constexpr auto bearer = CredentialKind::BearerToken;
constexpr auto pairingCode = CredentialKind::PairingCode;
constexpr auto refused = ErrorCode::Unauthenticated;

template <class T>
T finish(Async<T> task) {
  std::optional<T> result;
  spawn(std::move(task), [&](T value) { result = std::move(value); });
  return std::move(result).value();
}

/// An authority on a clock that the test moves, and a store that it can break.
struct Fixture {
  Time now{days(20'000)};
  std::map<std::string, Credential> stored;
  int saves = 0;
  bool diskFull = false;
  std::optional<Authority> authority;

  Fixture() { restart(); }

  void restart(std::string ownerToken = "the owner's token") {
    authority.emplace(std::move(ownerToken), Authority::Backing{.load = [this] { return load(); },
                                                                .save =
                                                                    [this](store::CredentialChanges changes) {
                                                                      return save(std::move(changes));
                                                                    },
                                                                .now = [this] { return now; }});
  }

  [[nodiscard]] Result<std::vector<Credential>> load() const {
    std::vector<Credential> all;
    all.reserve(stored.size());
    for (const auto& [id, credential] : stored) {
      all.push_back(credential);
    }
    return all;
  }

  Async<Result<>> save(store::CredentialChanges changes) {
    if (diskFull) {
      co_return fail(ErrorCode::Unavailable, "The disk is full.");
    }
    ++saves;
    for (const Credential& credential : changes.saved) {
      stored[credential.id] = credential;
    }
    for (const std::string& id : changes.removedIds) {
      stored.erase(id);
    }
    co_return Result<>();
  }

  Result<Issued> issue(CredentialKind kind, std::optional<Duration> life = std::nullopt) {
    return finish(authority->issue(Caller::owner(), {.kind = kind, .scopes = {Scope::Read}, .life = life}));
  }

  Result<Issued> exchange(std::string code, std::string peer = "10.0.0.1") {
    return finish(authority->exchange(std::move(code), std::move(peer), bearer, std::nullopt, {}));
  }

  bool accepts(const Issued& session) { return authority->authenticate(session.secret, bearer).has_value(); }
};

TEST_CASE_METHOD(Fixture, "a session in use still works after 40 days, across restarts") {
  const Issued session = must(exchange(must(issue(pairingCode)).secret));
  for (int day = 0; day < 40; ++day) {
    now += days(1);
    restart();
    REQUIRE(accepts(session));
  }
  CHECK(stored.at(session.credential.id).expiresAt == now + days(30));
}

TEST_CASE_METHOD(Fixture, "traffic on an open socket keeps its session, and looking at it does not") {
  const std::string talking = must(issue(bearer)).credential.id;
  const std::string silent = must(issue(bearer)).credential.id;
  now += days(20);
  must(authority->use(talking));
  must(authority->peek(silent));
  now += days(20);
  CHECK(authority->use(talking).has_value());
  CHECK(errorOf(authority->use(silent)).code == refused);
}

TEST_CASE_METHOD(Fixture, "a session lapses after 30 idle days, and is then cleared away") {
  const Issued session = must(issue(bearer));
  now += days(30) - 1ms;
  REQUIRE(accepts(session));
  now += days(31);
  CHECK_FALSE(accepts(session));
  CHECK(must(authority->list(false)).empty());
  must(issue(bearer));
  CHECK_FALSE(stored.contains(session.credential.id));
}

TEST_CASE_METHOD(Fixture, "use does not move a fixed expiry") {
  const Issued session = must(issue(bearer, days(2)));
  now += days(2) - 1ms;
  REQUIRE(accepts(session));
  now += 1ms;
  CHECK_FALSE(accepts(session));
}

TEST_CASE_METHOD(Fixture, "a busy session is stored again once an hour") {
  const Issued session = must(issue(bearer));
  saves = 0;
  for (int minute = 0; minute < 180; ++minute) {
    now += 1min;
    REQUIRE(accepts(session));
  }
  CHECK(saves == 3);
}

TEST_CASE_METHOD(Fixture, "a code is good for 5 minutes, in any case and grouping") {
  const std::string early = must(issue(pairingCode)).secret;
  const std::string late = must(issue(pairingCode)).secret;
  now += 5min - 1ms;
  must(exchange(lowerAscii(early.substr(0, 4)) + "-" + early.substr(4, 4) + " " + early.substr(8) + "\n"));
  now += 1ms;
  CHECK(errorOf(exchange(late)).code == refused);
}

TEST_CASE_METHOD(Fixture, "a secret is good only as what it was issued for") {
  const Issued code = must(issue(pairingCode));
  const Issued token = must(issue(bearer));
  const Issued cookie = must(issue(CredentialKind::BrowserCookie));
  CHECK_FALSE(accepts(code));
  CHECK_FALSE(accepts(cookie));
  CHECK_FALSE(accepts({.secret = token.credential.hash}));
  CHECK_FALSE(accepts({.secret = token.credential.id}));
  CHECK_FALSE(authority->authenticate(token.secret, CredentialKind::BrowserCookie));
  CHECK_FALSE(authority->authenticate("the owner's token", CredentialKind::BrowserCookie));
  CHECK_FALSE(authority->use(code.credential.id));
  CHECK_FALSE(exchange(token.secret));
}

TEST_CASE_METHOD(Fixture, "ten wrong codes shut out that address alone, for a minute") {
  const std::string code = must(issue(pairingCode)).secret;
  for (int guess = 0; guess < 10; ++guess) {
    REQUIRE(errorOf(exchange("WRONG")).code == refused);
  }
  now += 59s;
  CHECK(errorOf(exchange(code)).code == ErrorCode::RateLimited);
  must(exchange(must(issue(pairingCode)).secret, "10.0.0.2"));
  now += 1s;
  must(exchange(code));
}

TEST_CASE_METHOD(Fixture, "changing address buys only so many guesses") {
  int judged = 0;
  for (int peer = 0; peer < 1000; ++peer) {
    judged += errorOf(exchange("WRONG", std::to_string(peer))).code == refused ? 1 : 0;
  }
  CHECK(judged == 256 + 10);
}

TEST_CASE_METHOD(Fixture, "a ticket is good for 5 minutes, while its session and the owner's token are") {
  const Issued session = must(issue(bearer));
  const std::string ticket = authority->issueTicket(callerOf(session.credential), TicketUse::Rpc).secret;
  now += 5min - 1ms;
  restart();
  REQUIRE(must(authority->redeemTicket(ticket, TicketUse::Rpc)).caller.id == session.credential.id);
  CHECK_FALSE(authority->redeemTicket(ticket, TicketUse::Media));

  SECTION("time") {
    now += 1ms;
  }
  SECTION("revoking") {
    must(finish(authority->revoke(session.credential.id, false)));
  }
  SECTION("another owner's token") {
    restart("a new token");
  }
  CHECK(errorOf(authority->redeemTicket(ticket, TicketUse::Rpc)).code == refused);
}

TEST_CASE_METHOD(Fixture, "a ticket that is cut or changed is refused") {
  const std::string ticket = authority->issueTicket(Caller::owner(), TicketUse::Any).secret;
  for (std::size_t at = 0; at < ticket.size(); ++at) {
    std::string changed = ticket;
    changed[at] = changed[at] == '9' ? '8' : '9';
    REQUIRE_FALSE(authority->redeemTicket(changed, TicketUse::Rpc));
    REQUIRE_FALSE(authority->redeemTicket(ticket.substr(0, at), TicketUse::Rpc));
  }
}

TEST_CASE_METHOD(Fixture, "what could not be stored has not happened") {
  const Issued code = must(issue(pairingCode));
  const Issued session = must(issue(bearer));
  diskFull = true;
  CHECK(errorOf(issue(bearer)).message == "The disk is full.");
  CHECK(errorOf(exchange(code.secret)).message == "The disk is full.");
  CHECK(errorOf(finish(authority->revoke(session.credential.id, false))).message == "The disk is full.");
  CHECK(must(authority->list(false)).size() == 1);
  now += 2min;
  diskFull = false;
  CHECK(accepts(session));
  must(exchange(code.secret));
}

TEST_CASE_METHOD(Fixture, "a session works while its new expiry cannot be stored") {
  const Issued session = must(issue(bearer));
  now += days(20);
  diskFull = true;
  REQUIRE(accepts(session));
  diskFull = false;
  REQUIRE(accepts(session));
  CHECK(stored.at(session.credential.id).expiresAt == now + days(30));
}

TEST_CASE_METHOD(Fixture, "a start of an id that fits several sessions revokes none") {
  std::set<char> starts;
  std::string start;
  do {
    start = must(issue(bearer)).credential.id.substr(0, 1);
  } while (starts.insert(start.front()).second);
  CHECK(errorOf(finish(authority->revoke(start, false))).code == ErrorCode::InvalidRequest);
  CHECK(stored.size() == starts.size() + 1);
}

TEST_CASE_METHOD(Fixture, "at the limit nothing more is issued, and a code can still be spent") {
  const Issued code = must(issue(pairingCode));
  while (stored.size() < maxCredentials) {
    const std::string id = std::to_string(stored.size());
    stored[id] = {.id = id, .kind = bearer, .hash = id, .expiresAt = now + days(1)};
  }
  restart();
  CHECK(errorOf(issue(bearer)).code == ErrorCode::TooLarge);
  must(exchange(code.secret));
  now += days(1);
  must(issue(bearer));
  CHECK(stored.size() == 2);
}

TEST_CASE("a status-only caller may only see status and launch, whatever its scopes") {
  const Caller caller{"id", allScopes(), true};
  CHECK(caller.may(Right::SeeStatus));
  CHECK(caller.may(Right::Launch));
  CHECK_FALSE(caller.may(
      GENERATE(Right::Read, Right::Operate, Right::SeeAccess, Right::ManageAccess, Right::Maintain)));
  CHECK_FALSE(Caller{"id", {Scope::Read}, true}.may(Right::Launch));
}

} // namespace
} // namespace t3::auth
