#pragma once

// Web Push. Each of these is about the caller's own session, so seeing status is enough.

#include "t3/contract/common.hpp"

namespace t3::contract {

struct PushKey {
  static constexpr Spec spec{"push_key", "Gives the key with which a browser subscribes to push messages.",
                             Right::SeeStatus};
  using Args = Nothing;
  T3_RECORD(Result, (string, publicKey, about("The applicationServerKey, in base64url.")));
};

struct PushSubscribe {
  static constexpr Spec spec{
      "push_subscribe", "Sends this session a push message when a thread needs a person or a batch ends.",
      Right::SeeStatus};
  T3_RECORD(Args,
    (string, endpoint, trimmed(2048).about("An https URL at a browser's push service."))
    (string, p256dh, trimmed(100).about("The browser's public key, in base64url."))
    (string, auth, trimmed(100).about("Its authentication secret, in base64url.")));
  using Result = Nothing;
};

struct PushUnsubscribe {
  static constexpr Spec spec{"push_unsubscribe", "Ends this session's push messages.", Right::SeeStatus};
  using Args = Nothing;
  using Result = Nothing;
};

struct PushTest {
  static constexpr Spec spec{"push_test", "Sends this session a push message now.", Right::SeeStatus};
  using Args = Nothing;
  T3_RECORD(Result, (bool, sent, about("False if it has no subscription, or the push service has ended that.")));
};

} // namespace t3::contract
