#pragma once

// What a provider's own terminal interface has: its slash commands, and itself.

#include "t3/contract/common.hpp"
#include "t3/drivers/provider_query.hpp"

namespace t3::contract {

T3_RECORD(SlashCommandView,
  (string, name, about("Without the slash.")) (string, description) (drivers::CommandKind, kind)
  (optional<string>, hint, about("What may follow it.")));

struct ProviderCommands {
  static constexpr Spec spec{
      "provider_commands",
      "Lists the commands, prompts and skills that a message may begin with, after a slash.", Right::Read};
  T3_RECORD(Args,
    (optional<string>, provider,
     anId.about("The instance. Default: the thread's, or a new thread's.").argument("[instance]"))
    (optional<string>, threadId,
     anId.about("Also those in this thread's folder.").flag("--thread THREAD"))
    (optional<string>, projectId, projectFlag.about("Also those of this project.")));
  T3_RECORD(Result, (vector<SlashCommandView>, commands));
};

struct ThreadAttach {
  static constexpr Spec spec{
      "thread_attach",
      "For `t3 thread attach`: holds an idle thread while the caller holds a lock, and gives the "
      "command that opens its conversation in a terminal.",
      Right::Maintain};
  using Variables = std::map<string, string>;
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (string, lock, trimmed(64).about("The name of its file in runtime/attached."))
    (optional<Variables>, variables, about("Those that describe the terminal.")));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (core::RunId, runId) (vector<string>, argv) (Variables, environment) (string, cwd));
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

} // namespace t3::contract
