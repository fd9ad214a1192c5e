#pragma once

// What a client must know to show a choice before it is made.

#include "t3/config/settings.hpp"
#include "t3/contract/common.hpp"

namespace t3::contract {

struct ThreadDefaultsRead {
  static constexpr Spec spec{"thread_defaults_read",
                             "Says where a project's new threads work, by the settings and its t3.json.",
                             Right::Read};
  T3_RECORD(Args, (optional<string>, projectId, namesProject));
  T3_RECORD(Result,
    (Nullable<config::ThreadEnvMode>, envMode, about("Null if neither says, which means local."))
    (bool, startsFromOrigin));
  static constexpr Needs needs = Needs::Store;
};

T3_RECORD(TurnView, (Int, turn) (string, text, about("The start of its message.")));

struct ThreadTurnList {
  static constexpr Spec spec{"thread_turn_list",
                             "Lists the turns that a thread can be reverted to, in the order that they ran.",
                             Right::Read, Agents::Links};
  using Args = OneThread;
  T3_RECORD(Result, (vector<TurnView>, turns));
  static constexpr Needs needs = Needs::Store;
};

T3_RECORD(GuestMessageView, (core::MessageId, id) (string, text) (vector<core::Attachment>, attachments));

struct GuestMessageList {
  static constexpr Spec spec{"guest_message_list",
                             "Lists the messages of a thread's guest that wait for its owner.", Right::Read};
  using Args = OneThread;
  T3_RECORD(Result, (vector<GuestMessageView>, messages));
  static constexpr Needs needs = Needs::Store;
};

} // namespace t3::contract
