#pragma once

// A thread's change: reading it, taking it back and committing it.

#include "t3/contract/common.hpp"

namespace t3::contract {

T3_RECORD(FileVersion,
  (string, version, about("It differs once the file's content or mode does."))
  (optional<string>, oldPath, about("Where a renamed file was.")));
T3_RECORD(FileContents, (optional<string>, beforeBase64) (optional<string>, afterBase64));

T3_RECORD(DiffView,
  (string, diff) (bool, truncated) (vector<core::FileStat>, files) (Int, additions) (Int, deletions)
  (vector<string>, leftOut)
  (optional<vector<FileVersion>>, versions, about("One for each of files.")) (optional<FileContents>, contents));

T3_RECORD(DiffOptions,
  (bool, ignoreWhitespace, flag("--ignore-whitespace", "Leave out changes of white space alone"))
  (bool, statOnly, about("Leave the patch out.").flag("--stat", "List the files and their line counts"))
  (string, path,
    trimmed().about("Only this file or folder, from the checkout's top.").flag("--path PATH"), "")
  (optional<string>, oldPath, about("With path: where the file was, so that it shows as renamed."))
  (bool, withVersions, about("Give each file's version, and the old path of a renamed one."))
  (bool, withContents, about("With the path of one changed file: give it before and after, up to 5 MiB each.")));

struct ThreadDiff {
  static constexpr Spec spec{
      "thread_diff", "Gives a thread's change as it is now, or one turn's, as a patch with statistics.",
      Right::Read, Agents::Shell};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<Int>, turn, atLeast(1).about("Only this turn: a run's ordinal.")
      .flag("--turn N", "Only what this turn changed; the first is 1"))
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
    (optional<Int>, toTurn, atLeast(0).about("The last turn to keep; 0 keeps none.").flag("--to-turn N"))
    (bool, undo, about("Instead of toTurn. It works until another turn runs.")
      .flag("--undo", "Take back the latest revert"))
    (bool, restoreFiles, about("False reverts the conversation alone.")
      .flag("--keep-files", "Revert only the conversation"), true)
    (bool, force, about("Make all files as they were then, whoever has changed them since.").flag("--force"))
    (bool, dryRun, about("Only list the files that would change.").flag("--dry-run"))
    (optional<string>, clientRequestId, keyFlag));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Int, turn) (std::size_t, runsChanged) (Nullable<string>, savedRef)
    (core::Sequence, sequence) (bool, dryRun) (vector<core::FileStat>, files)
    (Int, fileCount) (Int, additions) (Int, deletions) (vector<string>, warnings));
  static constexpr bool isSlow = true;
};

T3_RECORD(Pushed, (string, remote) (string, branch) (string, commit));

/// What was done in the worktree of another repository.
T3_RECORD(CompanionCommit, (string, place) (Nullable<string>, commit) (Nullable<string>, branch) (Nullable<Pushed>, pushed));

struct ThreadCommit {
  static constexpr Spec spec{"thread_commit",
                             "Commits the change of a thread that is not working, as its diff shows it.",
                             Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, message, trimmed(10'000).about("The thread's title by default.")
      .flag("-m,--message TEXT", "Or - for stdin. Default: the thread's title").as(Typed::Text))
    (optional<string>, expectedChange,
      trimmed(64, 7).about("A diff's `change`. Nothing is committed if that has moved.")
        .flag("--expected-change ID", "Refuse unless this is the `change` of `thread diff --json`"))
    (bool, push, about("Then push the branch.").flag("--push"))
    (bool, force,
      about("Also if the change is mixed with someone else's edits, or the check failed before a push.")
        .flag("--force")));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Nullable<string>, commit) (Nullable<string>, branch)
    (Nullable<Pushed>, pushed)
    (vector<string>, leftOut) (Nullable<string>, change) (vector<string>, warnings) (optional<vector<CompanionCommit>>, companions));
  static constexpr bool isSlow = true;
};

struct ThreadPush {
  static constexpr Spec spec{
      "thread_push", "Pushes the branch of a thread's checkout, never over other commits.", Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (bool, force,
      about("Also if the thread's check failed, or the remote has another branch of that name.")
        .flag("--force")));
  T3_RECORD(Result, (core::ThreadId, threadId) (Pushed, pushed, inlined) (optional<vector<CompanionCommit>>, companions));
  static constexpr bool isSlow = true;
};

} // namespace t3::contract
