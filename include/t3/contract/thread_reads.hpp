#pragma once

// Finding, reading and waiting for threads.

#include "t3/contract/thread_views.hpp"

namespace t3::contract {

struct ThreadList {
  static constexpr Spec spec{
      "t3_thread_list",
      "Lists threads, newest first.",
      Right::SeeStatus,
      Agents::Any,
      Listing::OnSearch,
      "Lists the user's t3 conversations, newest first. Nothing to do with threads in code."};
  T3_RECORD(Args,
    (optional<string>, projectId, projectFlag)
    (bool, allProjects, flag("--all", "The threads of every project, and not only of this folder's"))
    (vector<core::ThreadStatus>, statuses)
    (optional<string>, titleContains, anId.about("Case does not matter."))
    (optional<bool>, settled)
    (optional<bool>, snoozed)
    (bool, includeSubagents, about("Also the threads of delegated tasks."), true)
    (bool, archived, about("List the archive instead.").flag("--archived"))
    (optional<Int>, cursor, aCursor)
    (Int, limit, pageOf(100), 10));
  T3_RECORD(Result,
    (Nullable<core::ProjectId>, projectId) (Nullable<core::ThreadId>, currentThreadId)
    (vector<ThreadSummary>, threads) (Nullable<Int>, nextCursor) (Int, total));
};

enum class ItemSet { Messages, Activity };
T3_ENUM_NAMES(ItemSet, "messages", "activity")

struct ThreadRead {
  static constexpr Spec spec{
      "t3_thread_read",
      "Reads a thread, its recent runs and a page of its items: the newest, unless a position is given.",
      Right::Read,
      Agents::Any,
      Listing::Always,
      "Reads a t3 conversation: its state, recent runs and a page of messages, the newest by default."};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (ItemSet, view, about("activity also has tool calls and reasoning."), ItemSet::Messages)
    (optional<Int>, afterPosition, atLeast(-1).about("-1 reads from the start."))
    (optional<Int>, beforePosition, atLeast(0))
    (Int, limit, pageOf(100), 10)
    (Int, runLimit, pageOf(50), 10)
    (Int, maxCharsPerItem, pageOf(20'000), 500)
    (optional<string>, itemId, trimmed().about("Read only this item."))
    (optional<Int>, textOffset, atLeast(0).about("With itemId: the character to go on from.")));
  T3_RECORD(Result,
    (ThreadDetail, thread) (vector<RunView>, recentRuns) (vector<ItemView>, items)
    (Nullable<Int>, nextPosition) (Nullable<Int>, earlierPosition) (bool, hasMore));
};

struct ThreadSummaryRead {
  static constexpr Spec spec{"thread_status",
                             "Gives a thread's state and title, and none of its conversation.",
                             Right::SeeStatus, Agents::Shell};
  using Args = OneThread;
  using Result = ThreadSummary;
};

T3_RECORD(SearchHit,
  (core::ThreadId, threadId) (core::ProjectId, projectId) (string, title) (string, link) (bool, archived)
  (string, source, about("title, user or assistant."))
  (optional<Nullable<string>>, snippet) (optional<Nullable<Time>>, messageCreatedAt));

struct ThreadSearch {
  static constexpr Spec spec{"t3_thread_search", "Finds threads by the words of their titles and messages.",
                             Right::Read, Agents::Any};
  T3_RECORD(Args,
    (string, query, anId.about("Each word must start a word of one title or message."))
    (optional<string>, projectId, projectFlag)
    (Int, limit, pageOf(100).flag("--limit COUNT", "The most threads to print"), 20));
  T3_RECORD(Result, (Nullable<core::ThreadId>, currentThreadId) (vector<SearchHit>, matches) (bool, hasMore));
};

enum class ExportFormat { Markdown, Json };
T3_ENUM_NAMES(ExportFormat, "markdown", "json")

struct ThreadExport {
  static constexpr Spec spec{"thread_export",
                             "Gives a whole thread as a document, in pieces of about 1 MiB to be joined.",
                             Right::Read};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (ExportFormat, format, flag("--format FORMAT", "What to print"), ExportFormat::Markdown)
    (optional<Int>, cursor, aCursor.about("The nextCursor of the piece before.")));
  T3_RECORD(Result, (core::ThreadId, threadId) (string, text) (Nullable<Int>, nextCursor));
};

inline constexpr Rules namesRun = anId.about("The latest by default.");
T3_RECORD(RunOutcome, (core::RunId, runId) (core::RunStatus, status));

struct ThreadWait {
  static constexpr Spec spec{
      "t3_thread_wait",
      "Waits until a run has ended. A question does not end the wait.",
      Right::SeeStatus,
      Agents::Any,
      Listing::OnSearch,
      "Waits up to 45 s for a conversation's run to end. Not for your own tasks, which wake you."};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<core::RunId>, runId, namesRun)
    (bool, untilDelegatedWorkSettled,
      about("Also wait for its tasks and background work, and the turns that these lead to."))
    (bool, untilOutput, about("Return as soon as it has submitted its structured output."))
    (Int, timeoutMs, aWait, usualWaitMs));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Nullable<core::RunId>, runId) (core::ThreadStatus, status) (bool, timedOut)
    (optional<Json>, output, anOutput) (optional<string>, next) (optional<RunOutcome>, resultRun));
  static constexpr Needs needs = Needs::LastingDaemon;
};

T3_RECORD(WatchedItem,
  (Int, position) (string, type) (core::ItemStatus, status) (Nullable<string>, title)
  (Nullable<string>, input)
  (string, text) (Int, textOffset) (optional<Int>, exitCode));
T3_RECORD(WatchedRequest,
  (core::RequestId, requestId) (core::ThreadId, threadId) (core::RequestKind, kind) (bool, isSecret)
  (string, text));

struct RunWatch {
  static constexpr Spec spec{
      "run_watch",
      "Waits for a thread to change, then gives a run's state, its result and what is new in it.",
      Right::Read, Agents::Shell};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (optional<core::RunId>, runId, namesRun)
    (core::Sequence, afterSequence, atLeast(0).about("The sequence of the last answer."), 0)
    (bool, followBackground, about("Go on to the turns that its background work leads to."), true)
    (bool, withItems, about("Also give the run's items, and answer when their text grows."))
    (Int, fromPosition, atLeast(0).about("The first item that is still wanted."), 0)
    (Map<Int>, textOffsets, about("The bytes of text that are known already, by position."))
    (Int, timeoutMs, aWait, usualWaitMs));
  T3_RECORD(Result,
    (core::ThreadId, threadId) (Nullable<core::RunId>, runId) (core::Sequence, sequence)
    (core::ThreadStatus, status)
    (bool, finished) (bool, queueHeld) (Nullable<string>, reply) (Nullable<string>, error)
    (Nullable<FailureView>, failure) (Nullable<core::Usage>, usage)
    (Nullable<core::Verification>, verification)
    (Json, output, anOutput) (WorkspaceView, workspace) (vector<WatchedRequest>, pendingRequests)
    (vector<WatchedItem>, items) (bool, hasMore) (vector<string>, warnings));
  static constexpr Needs needs = Needs::LastingDaemon;
};

} // namespace t3::contract
