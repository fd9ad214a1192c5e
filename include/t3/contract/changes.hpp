#pragma once

// A thread's change: reading it, taking it back and committing it.

#include "t3/contract/common.hpp"

namespace t3::contract {

T3_RECORD(DiffView,
  (string, diff) (bool, truncated) (vector<core::FileStat>, files) (Int, additions) (Int, deletions)
  (vector<string>, leftOut));

T3_RECORD(DiffOptions,
  (bool, ignoreWhitespace)
  (bool, statOnly, about("Leave the patch out."))
  (string, path, trimmed().about("Only this file or folder, from the checkout's top."), ""));

struct ThreadDiff {
  static constexpr Spec spec{
      "thread_diff", "Gives a thread's change as it is now, or one turn's, as a patch with statistics.",
      Right::Read, Agents::Shell};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<Int>, turn, atLeast(1).about("Only this turn: a run's ordinal."))
    (DiffOptions, options, inlined));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Nullable<Int>, turn) (DiffView, patch, inlined)
    (optional<string>, change) (optional<vector<string>>, warnings));
};

struct ThreadRevert {
  static constexpr Spec spec{
      "thread_revert",
      "Takes back a thread's turns after one, in its files and its conversation, or undoes that.",
      Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<Int>, toTurn, atLeast(0).about("The last turn to keep; 0 keeps none."))
    (bool, undo, about("Instead of toTurn. It works until another turn runs."))
    (bool, restoreFiles, about("False reverts the conversation alone."), true)
    (bool, force, about("Make all files as they were then, whoever has changed them since."))
    (bool, dryRun, about("Only list the files that would change."))
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Int, turn) (std::size_t, runsChanged) (Nullable<string>, savedRef)
    (core::Sequence, sequence) (bool, dryRun) (vector<core::FileStat>, files)
    (Int, fileCount) (Int, additions) (Int, deletions) (vector<string>, warnings));
};

T3_RECORD(Pushed, (string, remote) (string, branch) (string, commit));

struct ThreadCommit {
  static constexpr Spec spec{"thread_commit",
                             "Commits the change of a thread that is not working, as its diff shows it.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, message, trimmed(10'000).about("The thread's title by default."))
    (optional<string>, expectedChange,
      trimmed(64, 7).about("A diff's `change`. Nothing is committed if that has moved."))
    (bool, push, about("Then push the branch."))
    (bool, force,
      about("Also if the change is mixed with someone else's edits, or the check failed before a push.")));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Nullable<string>, commit) (Nullable<string>, branch)
    (Nullable<Pushed>, pushed)
    (vector<string>, leftOut) (Nullable<string>, change) (vector<string>, warnings));
};

struct ThreadPush {
  static constexpr Spec spec{
      "thread_push", "Pushes the branch of a thread's checkout, never over other commits.", Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (bool, force,
      about("Also if the thread's check failed, or the remote has another branch of that name.")));
  T3_RECORD(Result, (core::ThreadId, threadId) (Pushed, pushed, inlined));
};

} // namespace t3::contract
