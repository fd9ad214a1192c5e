#include "t3/workflows/push.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/notifications.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

constexpr std::size_t maxPushSubscriptions = 32;
constexpr std::size_t maxPushFileBytes = 64U << 10U;

/// All work on the key and the subscriptions takes turns, off the loop.
Async<Result<>> withPushFiles(engine::Engine& engine, std::function<Result<>()> work) {
  return engine.loop().offload(engine::Pool::Chores, "push", std::move(work));
}

Result<std::string> loadPushKey(const config::Layout& layout) {
  const Path file = layout.secrets() / "push-key";
  if (!pathExists(file)) {
    T3_LET(made, remote::makePushKey());
    T3_TRY(replaceFile(file, made));
  }
  return readFile(file, maxPushFileBytes);
}

Result<remote::PushSubscription> readSubscription(const Path& file) {
  T3_LET(text, readFile(file, maxPushFileBytes));
  const Json stored = parseJson(text).value_or(Json());
  return remote::PushSubscription{textAt(stored, "endpoint"), textAt(stored, "p256dh"),
                                  textAt(stored, "auth")};
}

bool hasEndpoint(const Path& file, const std::string& endpoint) {
  const auto stored = readSubscription(file);
  return stored && stored->endpoint == endpoint;
}

Result<> removeSubscription(const Path& file) {
  std::error_code problem;
  fs::remove(file, problem);
  return problem ? fail(ErrorCode::Internal, "Cannot remove {}: {}.", file.string(), problem.message())
                 : Result<>();
}

Result<config::ClientKind> clientKindOf(auth::Authority& authority, const std::string& sessionId) {
  T3_LET(sessions, authority.list(false));
  const auto found = std::ranges::find(sessions, sessionId, &auth::Credential::id);
  return found == sessions.end() || found->client.remote == true ? config::ClientKind::Remote
         : found->kind == auth::CredentialKind::BrowserCookie    ? config::ClientKind::LocalBrowser
                                                                 : config::ClientKind::Desktop;
}

/// Null if it is not to be sent.
Result<Json> currentPush(Services& services, const std::string& sessionId,
                         const store::Notification& stored) {
  T3_TRY(checkMayPush(services, sessionId));
  T3_LET(session, services.authority.peek(sessionId));
  T3_LET(message, parseJson(stored.body));
  const auto threadId = optionalTextAt(message, "threadId");
  if (!threadId) {
    // A client that sees only status knows nothing of batches.
    const bool isRecent = currentTime() - stored.dueAt < remote::pushLife;
    return session.caller.may(auth::Right::Read) && isRecent ? message : Json();
  }
  T3_LET(record, services.engine.lookup().thread({*threadId}));
  const Json current = engine::pushMessageOf(record.thread, currentTime());
  return textAt(current, "body") == textAt(message, "body") ? current : Json();
}

} // namespace

Result<> checkMayPush(Services& services, const std::string& sessionId) {
  T3_LET(session, services.authority.peek(sessionId));
  if (!session.expiresAt) {
    return invalid("Push messages go to a paired browser. Turn them on in the app, under Settings.");
  }
  const auto settings = services.engine.settings();
  const config::Policy& policy = settings->policy;
  // A locked list says where notifications may go.
  if (policy.document && flagAt(member(member(*policy.document, "settings"), "notifications"), "locked")) {
    return policy.forbid("push messages");
  }
  if (policy.clients) {
    T3_LET(kind, clientKindOf(services.authority, sessionId));
    return policy.allows(kind) ? Result<>() : policy.forbid("push messages to this client");
  }
  return {};
}

Async<Result<std::string>> pushKey(engine::Engine& engine) {
  std::string found;
  T3_CO_TRY(co_await withPushFiles(engine, [&]() -> Result<> {
    T3_LET(key, loadPushKey(engine.layout()));
    T3_LET(half, remote::publicPushKey(key));
    found = std::move(half);
    return {};
  }));
  co_return found;
}

Async<Result<>> subscribeToPush(engine::Engine& engine, std::string sessionId,
                                remote::PushSubscription subscription) {
  co_return co_await withPushFiles(engine, [&]() -> Result<> {
    T3_LET(key, loadPushKey(engine.layout()));
    T3_TRY(remote::pushRequest(subscription, key, "", currentTime()));
    const Path folder = engine::pushFolder(engine.layout());
    std::size_t others = 0;
    for (const std::string& other : engine::pushSessions(engine.layout())) {
      if (other != sessionId && hasEndpoint(folder / other, subscription.endpoint)) {
        T3_TRY(removeSubscription(folder / other));
      } else if (other != sessionId) {
        ++others;
      }
    }
    if (others >= maxPushSubscriptions) {
      return fail(ErrorCode::TooLarge,
                  "{} browsers get push messages, which is the limit. Turn them off in one, or revoke it.",
                  maxPushSubscriptions);
    }
    const Json stored = {
        {"endpoint", subscription.endpoint}, {"p256dh", subscription.p256dh}, {"auth", subscription.auth}};
    T3_TRY(makePrivateFolder(folder));
    return replaceFile(folder / sessionId, dumpJson(stored));
  });
}

Async<Result<>> endPushSubscription(engine::Engine& engine, std::string sessionId) {
  return withPushFiles(engine, [file = engine::pushFolder(engine.layout()) / std::move(sessionId)] {
    return removeSubscription(file);
  });
}

Async<Result<bool>> sendPush(engine::Engine& engine, std::string sessionId, Json message) {
  const Path file = engine::pushFolder(engine.layout()) / sessionId;
  net::ClientRequest request;
  T3_CO_TRY(co_await withPushFiles(engine, [&]() -> Result<> {
    if (pathExists(file)) {
      T3_LET(subscription, readSubscription(file));
      T3_LET(key, loadPushKey(engine.layout()));
      T3_LET(made, remote::pushRequest(subscription, key, dumpJson(message), currentTime()));
      request = std::move(made);
    }
    return {};
  }));
  const std::string endpoint = request.url;
  if (endpoint.empty()) {
    co_return false;
  }
  T3_CO_LET(response, co_await engine.loop().http().fetch(std::move(request)));
  if (response.status == 404 || response.status == 410) {
    // The browser may have subscribed again meanwhile.
    T3_CO_TRY(co_await withPushFiles(
        engine, [&] { return hasEndpoint(file, endpoint) ? removeSubscription(file) : Result<>(); }));
    co_return false;
  }
  if (response.status / 100 != 2) {
    co_return fail(ErrorCode::Unavailable,
                   "The push service {} answered {}. If that lasts, turn push off and on in that browser.",
                   config::hostOf(endpoint), response.status);
  }
  co_return true;
}

Async<Result<>> sendStoredPush(Services& services, std::string sessionId, store::Notification stored) {
  auto message = currentPush(services, sessionId, stored);
  if (!message && message.error().code == ErrorCode::Internal) {
    co_return std::unexpected(message.error());
  }
  if (message && !message->is_null()) {
    T3_CO_TRY(co_await sendPush(services.engine, std::move(sessionId), std::move(*message)));
  }
  co_return Result<>();
}

} // namespace t3::workflows
