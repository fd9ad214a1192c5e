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

/// How much of a streaming item a client has.
T3_RECORD(SentText, (Int, ordinal) (std::size_t, bytes) (std::size_t, utf16Units));
T3_RECORD(FollowCursor, (core::Sequence, sequence, atLeast(0)) (vector<SentText>, streaming) (string, version));

/// The same subscription as a long poll, which a link can carry. Nothing is kept between two calls.
struct ThreadFollow {
  static constexpr Spec spec{"thread_follow",
                             "Gives a thread's snapshot, or waits for what has changed since a cursor.",
                             Right::Read, Agents::Links};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<FollowCursor>, cursor, about("That of the last answer."))
    (Int, timeoutMs, aWait, usualWaitMs));
  T3_RECORD(Result,
    (Json, thread, anyObject)
    (string, updates, about("An array of the items of orchestration.subscribeThread, with deltas. It is JSON "
                            "text, since a snapshot can have more values than a message may."))
    (FollowCursor, cursor)
    (bool, mayChange, about("Whether the caller may send to it.")));
};

Reply<ThreadFollow> followThread(Call& call, const ThreadFollow::Args& args);

} // namespace t3::t3compat
