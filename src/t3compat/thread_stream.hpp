#pragma once

#include "subscription.hpp"

namespace t3::t3compat {

struct SubscribeThread {
  static constexpr Spec spec{.name = "orchestration.subscribeThread",
                             .summary = "Follows a thread.",
                             .right = Right::Read,
                             .form = Form::Subscription};
  T3_RECORD(Args,
    (core::ThreadId, threadId, anId)
    (bool, t3dDeltas, about("Send growing text as deltas."))
    (Resumption, resumption, inlined));
  using Result = Json;
};

Opened subscribeThread(const Call& call, const SubscribeThread::Args& args, const Backlog& backlog);

} // namespace t3::t3compat
