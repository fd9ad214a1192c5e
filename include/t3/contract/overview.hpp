#pragma once

// Where things stand, across threads.

#include "t3/contract/common.hpp"
#include "t3/contract/thread_views.hpp"

namespace t3::contract {

T3_RECORD(ThreadSelection,
  (optional<string>, projectId, namesProject.about("Every project by default."))
  (optional<Time>, since, about("Those that have worked since this ISO 8601 time, and those that are unfinished."))
  (optional<string>, batchId, anId.about("A batch's id, or a unique start of it."))
  (Map<string>, labels, about("Each must match. An empty value matches any.")));

struct ThreadFind {
  static constexpr Spec spec{
      "thread_find", "Lists threads by state, time, batch or label, newest first, without tasks and reviews.",
      Right::SeeStatus, Agents::Any};
  T3_RECORD(Args,
    (ThreadSelection, selection, inlined)
    (vector<core::WorkState>, states)
    (bool, archived, about("List the archive instead."))
    (optional<Int>, cursor, aCursor.about("The nextCursor of the page before."))
    (Int, limit, pageOf(500), 20));
  T3_RECORD(Result,
    (vector<ThreadSummary>, threads) (Nullable<Int>, nextCursor)
    (Map<string>, branches, about("By a thread's id: its worktree's.")));
};

enum class NamedBy { Last, Folder, Id, Branch, Title };
T3_ENUM_NAMES(NamedBy, "last", "folder", "id", "branch", "title")

struct ThreadResolve {
  static constexpr Spec spec{"thread_resolve",
                             "Finds the thread that a name or a folder means, and says where it works.",
                             Right::Read, Agents::Shell};
  T3_RECORD(Args,
    (optional<string>, name, anId.about("last, the start of an id, a worktree's branch, or words of a title."))
    (optional<string>, path, trimmed().about("Instead: an absolute path inside its worktree.")));
  T3_RECORD(Result, (core::ThreadId, threadId) (string, title) (NamedBy, by) (string, path) (Nullable<string>, branch));
};

T3_RECORD(Spending,
  (double, costUsd)
  (bool, costIsEstimate, about("Some of it comes from the setting `prices`.")));

T3_RECORD(ReportLine,
  (core::ThreadId, threadId) (core::ProjectId, projectId) (string, title) (core::WorkState, state)
  (string, reason, about("What it needs or why it failed, in one line."))
  (Spending, spending, inlined)
  (optional<core::DiffStat>, changed) (optional<core::Verdict>, checkVerdict) (optional<core::LandingDigest>, landing)
  (optional<string>, entryId, about("Its request or plan in the inbox."))
  (vector<string>, command, about("The words after `t3` that deal with it.")));

T3_RECORD(HaltedBatch,
  (core::BatchId, batchId) (string, title)
  (Int, unstarted, about("Its items that have yet to start."))
  (string, reason, about("Why they do not."))
  (vector<string>, command, about("The words after `t3` that go on with it.")));

struct WorkReport {
  static constexpr Spec spec{"report",
                             "Sums up threads: how many are in each state, their cost, and those that need a "
                             "person, are ready, have landed, have failed or cost most.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args,
    (ThreadSelection, selection, inlined)
    (Int, limit, pageOf(100).about("The longest that each list may be."), 5));
  T3_RECORD(Result,
    (Nullable<Time>, since)
    (Map<Int>, counts, about("By state. Tasks and reviews count in the cost of their thread, and not here."))
    (Int, total)
    (Spending, spending, inlined)
    (Int, tokens, about("Not counting cached input."))
    (Int, unpriced, about("Threads that have used tokens of no known cost."))
    (vector<ReportLine>, needsYou) (vector<ReportLine>, ready) (vector<ReportLine>, landed)
    (vector<ReportLine>, failed, about("Also those that a usage limit has stopped."))
    (vector<ReportLine>, costly)
    (vector<HaltedBatch>, halted, about("The newest batches that start no more items by themselves.")));
};

} // namespace t3::contract
