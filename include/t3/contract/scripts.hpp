#pragma once

#include "t3/contract/common.hpp"

namespace t3::contract {

inline constexpr Rules namesScript = trimmed(256).about("A script's name, or its id.");

T3_RECORD(ScriptView,
  (string, name) (string, command)
  (string, state, about("idle, running, stopping, stopped, completed or failed."))
  (Nullable<core::ScriptRole>, role, about("What its latest run was for."))
  (Nullable<Time>, startedAt) (Nullable<Int>, exitCode)
  (Nullable<string>, detail, about("How it ended."))
  (Nullable<Int>, port, about("Its PORT, while it runs."))
  (Nullable<string>, url, about("Where it serves, if it listens on that port.")));

struct ScriptList {
  static constexpr Spec spec{"script_list",
                             "Lists the project's scripts, and which of them run for a thread.", Right::Read,
                             Agents::Shell};
  using Args = OneThread;
  T3_RECORD(Result, (core::ThreadId, threadId) (vector<ScriptView>, scripts) (vector<string>, warnings));
  static constexpr Needs needs = Needs::AnyDaemon;
};

struct ScriptStart {
  static constexpr Spec spec{
      "script_run",
      "Starts one of the project's scripts in a thread's folder, with that thread's rights and ports.",
      Right::Operate};
  T3_RECORD(Args, (optional<string>, threadId, namesThread) (string, name, namesScript.argument("name")));
  T3_RECORD(Result, (core::ThreadId, threadId) (ScriptView, script, inlined) (bool, alreadyRunning)
    (vector<string>, warnings));
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct ScriptLogs {
  static constexpr Spec spec{"script_logs",
                             "Gives the last 128 KiB of what a script's latest run has printed.", Right::Read,
                             Agents::Shell};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, name, namesScript.argument("[name]", "A script's name. Default: the one that started last")));
  T3_RECORD(Result, (core::ThreadId, threadId) (ScriptView, script, inlined) (string, output));
  static constexpr Needs needs = Needs::AnyDaemon;
};

struct ScriptEnd {
  static constexpr Spec spec{"script_stop", "Ends a thread's running script with all that it has started.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, name, namesScript.argument("[name]", "A script's name. Default: all that run")));
  T3_RECORD(Result, (core::ThreadId, threadId) (vector<string>, stopped));
};

} // namespace t3::contract
