#pragma once

#include "t3/contract/common.hpp"

namespace t3::contract {

T3_RECORD(WorktreeView,
  (core::ThreadId, threadId) (core::ProjectId, projectId) (string, title)
  (string, path) (string, branch) (string, baseCommit)
  (string, state, about("preparing, ready, unfinished, removed or missing."))
  (string, threadState, about("active, settled, archived or deleted."))
  (std::uint64_t, bytes) (Time, updatedAt));

struct WorktreeList {
  static constexpr Spec spec{"worktree_list", "Lists the worktrees that t3d made, with their disk use.",
                             Right::Read, Agents::Shell};
  T3_RECORD(Args,
    (optional<string>, projectId, projectArgument) (optional<Int>, cursor, aCursor)
    (Int, limit, pageOf(100), 50));
  T3_RECORD(Result, (vector<WorktreeView>, worktrees) (Nullable<Int>, nextCursor));
  static constexpr bool isSlow = true;
};

struct WorktreeRemove {
  static constexpr Spec spec{
      "worktree_remove", "Saves the work in a thread's worktree, then removes the folder.", Right::Operate};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (bool, discardIgnored, about("Give up ignored files, but for 1 MiB of the smallest.")
      .flag("--discard-ignored")));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (string, path) (string, branch) (Nullable<string>, savedRef)
    (Nullable<string>, savedBranch)
    (vector<string>, setAside) (vector<string>, discarded) (std::uint64_t, freedBytes));
  static constexpr bool isSlow = true;
};

struct WorktreeRestore {
  static constexpr Spec spec{
      "worktree_restore", "Brings a thread's worktree back, or runs its failed setup again.", Right::Operate};
  using Args = OneThread;
  T3_RECORD(Result,
    (core::ThreadId, threadId) (string, path) (string, branch) (bool, ready) (vector<string>, warnings));
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

struct WorktreePrune {
  static constexpr Spec spec{
      "worktree_prune",
      "Removes the worktrees of deleted, archived and settled threads, and those that storageCleanup names.",
      Right::Operate};
  T3_RECORD(Args, (bool, dryRun, about("Only say what would go.").flag("--dry-run")));
  T3_RECORD(Result,
    (bool, dryRun) (vector<core::PrunedWorktree>, removed) (vector<core::PrunedWorktree>, kept)
    (std::uint64_t, freedBytes));
  static constexpr bool isSlow = true;
};

struct WorktreeStatus {
  static constexpr Spec spec{"t3_worktree_status",
                             "Says whether this thread works in a worktree, and in which.", Right::Read,
                             Agents::Thread};
  using Args = OneThread;
  T3_RECORD(Result,
    (bool, attached) (Nullable<string>, worktreePath) (Nullable<string>, branch)
    (string, projectWorkspaceRoot) (bool, defaultStartFromOrigin));
};

T3_RECORD(HandoffStep, (string, status) (optional<string>, detail));

struct WorktreeHandoff {
  static constexpr Spec spec{"t3_worktree_handoff",
                             "Moves this thread into a new git worktree, keeping its conversation. End the "
                             "turn afterwards; continuationPrompt "
                             "starts the next one there.",
                             Right::Operate, Agents::Thread};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<string>, branch, trimmed(1024).about("The branch to make.").flag("--branch NAME"))
    (optional<string>, baseRef,
      trimmed(1024).about("The project's current branch by default.")
      .flag("--base REF", "A branch, tag or commit. Default: the project's current branch"))
    (optional<bool>, startFromOrigin, about("Fetch first, and start from the remote's branch."))
    (bool, runSetupScript, flag("--no-setup", "Do not run the setup scripts"), true)
    (optional<string>, continuationPrompt, trimmed(core::maxPromptCharacters).about("What is left to do.")
      .flag("--message TEXT", "The first turn in the worktree, or - for stdin").as(Typed::Message)));
  T3_RECORD(Result,
    (string, worktreePath) (string, branch) (Nullable<string>, baseRef) (Nullable<string>, baseCommit)
    (bool, startedFromOrigin) (HandoffStep, setupScript) (HandoffStep, continuation) (string, note));
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

} // namespace t3::contract
