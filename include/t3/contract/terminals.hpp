#pragma once

// A thread's terminals, and the pages of its servers.

#include "t3/contract/common.hpp"

namespace t3::contract {

inline constexpr Rules namesTerminal =
    trimmed(128).about("Any name, such as term-1. Each thread has its own.");
inline constexpr Rules terminalColumns = atLeast(1).upTo(1000);
inline constexpr Rules terminalRows = atLeast(1).upTo(500);
inline constexpr Rules terminalCursor = trimmed(64);
/// In the `detail` of an error: the terminal's shell has exited.
inline constexpr unsigned terminalNotRunning = 1;

enum class TerminalStatus { Running, Exited, Closed };
T3_ENUM_NAMES(TerminalStatus, "running", "exited", "closed")

T3_RECORD(TerminalView,
  (core::ThreadId, threadId)
  (string, terminalId)
  (string, cwd)
  (TerminalStatus, status)
  (Nullable<Int>, pid)
  (string, label, about("The program that runs there, or else the shell."))
  (bool, isBusy, about("Something runs besides the shell."))
  (Nullable<Int>, exitCode)
  (Nullable<Int>, exitSignal));

struct TerminalOpen {
  static constexpr Spec spec{"terminal_open",
                             "Starts the user's shell in a thread's folder, unless that terminal is running.",
                             Right::UseTerminal};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, terminalId, namesTerminal.about("Any name. Default: a new one, such as term-1."))
    (optional<string>, cwd, trimmed().about("A folder of a project. Default: the thread's."))
    (optional<Int>, cols, terminalColumns)
    (optional<Int>, rows, terminalRows)
    (Map<string>, env, about("Variables besides the thread's."))
    (bool, restart, about("End its shell, and start another."))
    (bool, forDraft, about("The thread need not exist yet. That takes its whole id, and cwd.")));
  T3_RECORD(Result,
    (TerminalView, terminal, inlined)
    (optional<string>, cursor, about("If it was started now: where its output begins.")));
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct TerminalList {
  static constexpr Spec spec{"terminal_list", "Lists the terminals of one thread, or of all.",
                             Right::UseTerminal};
  T3_RECORD(Args, (optional<string>, threadId, namesThread.argument("[thread]", "Default: all threads")));
  T3_RECORD(Result, (vector<TerminalView>, terminals));
  static constexpr Needs needs = Needs::Store;
};

struct TerminalRead {
  static constexpr Spec spec{"terminal_read",
                             "Gives a terminal's output after a cursor, and waits if there is none.",
                             Right::UseTerminal};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (string, terminalId, namesTerminal)
    (optional<string>, cursor, terminalCursor.about("That of the last answer. Without one it gives all that is kept."))
    (Int, timeoutMs, aWait, usualWaitMs));
  T3_RECORD(Result,
    (TerminalStatus, status)
    (string, data)
    (bool, startsOver, about("The data does not follow the cursor, and is all that is kept."))
    (string, cursor)
    (Nullable<Int>, exitCode)
    (Nullable<Int>, exitSignal));
  static constexpr Needs needs = Needs::RunningDaemon;
};

struct TerminalWrite {
  static constexpr Spec spec{"terminal_write", "Types in a terminal, sets its size, or clears its output.",
                             Right::UseTerminal};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (string, terminalId, namesTerminal)
    (optional<string>, data, about("Up to 65,536 characters."))
    (optional<Int>, cols, terminalColumns)
    (optional<Int>, rows, terminalRows)
    (bool, clear));
  using Result = Nothing;
  static constexpr Needs needs = Needs::RunningDaemon;
};

struct TerminalClose {
  static constexpr Spec spec{"terminal_close",
                             "Ends a terminal with all that runs in it, and forgets its output.",
                             Right::UseTerminal};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, terminalId, namesTerminal.argument("[terminal]", "Its name. Default: all of the thread's")));
  T3_RECORD(Result, (vector<string>, closed));
};

struct PreviewOpen {
  static constexpr Spec spec{
      "preview_open", "Serves a server on one of a thread's ports to this client, from another origin.",
      Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<Int>, port, atLeast(1).about("Default: the first that is listened on.")));
  T3_RECORD(Result,
    (Int, firstPort)
    (vector<Int>, listening, about("Those of its ten ports that have a server."))
    (optional<Int>, port, about("Absent, like the next two, if there is no server."))
    (optional<Int>, previewPort, about("The page is on this port of the daemon's host."))
    (optional<string>, path, about("Open this there within five minutes. Add &to=/path to start elsewhere.")));
  static constexpr Needs needs = Needs::LastingDaemon;
};

} // namespace t3::contract
