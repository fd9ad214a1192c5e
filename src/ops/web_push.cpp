#include "handlers.hpp"

#include "t3/contract/push.hpp"
#include "t3/engine/notifications.hpp"
#include "t3/workflows/push.hpp"

namespace t3::ops {
namespace {

Reply<PushKey> readPushKey(Call& call) {
  T3_CO_TRY(checkMayPush(call.services, call.caller.id));
  T3_CO_LET(key, co_await pushKey(call.engine));
  co_return PushKey::Result{std::move(key)};
}

Reply<PushSubscribe> addPushSubscription(Call& call, const PushSubscribe::Args& args) {
  T3_CO_TRY(checkMayPush(call.services, call.caller.id));
  T3_CO_TRY(co_await subscribeToPush(call.engine, call.caller.id, {args.endpoint, args.p256dh, args.auth}));
  co_return Nothing{};
}

Reply<PushUnsubscribe> removePushSubscription(Call& call) {
  T3_CO_TRY(co_await endPushSubscription(call.engine, call.caller.id));
  co_return Nothing{};
}

Reply<PushTest> sendTestPush(Call& call) {
  T3_CO_TRY(checkMayPush(call.services, call.caller.id));
  Json message = engine::pushMessage("t3d", "Push messages reach this device.");
  T3_CO_LET(sent, co_await sendPush(call.engine, call.caller.id, std::move(message)));
  co_return PushTest::Result{sent};
}

} // namespace

Handlers pushHandlers() {
  return {serve<PushKey, readPushKey>(), serve<PushSubscribe, addPushSubscription>(),
          serve<PushUnsubscribe, removePushSubscription>(), serve<PushTest, sendTestPush>()};
}

} // namespace t3::ops
