#pragma once

// Backlogs that are worked through a few items at a time, and several attempts at one task.

#include "t3/contract/landing.hpp"
#include "t3/contract/operation.hpp"
#include "t3/core/batch.hpp"

namespace t3::contract {

inline constexpr Int maxJobs = 1000;
inline constexpr Int maxAlternatives = 20;
inline constexpr Rules namesBatch = anId.about("Its id, a unique start of that, or last.")
                                        .argument("batch", "Its id, the start of that, or last");
inline constexpr Rules namesBatchOrLast = namesBatch.argument(
    "[batch]", "Its id, or the start of it. Default: the last that was started or added to");

// clang-format off
/// How each item is launched. The names are those of t3_thread_launch.
T3_RECORD(ItemSetup,
  (optional<ModelChoice>, modelSelection)
  (optional<core::RuntimeMode>, runtimeMode, runtimeModeFlag)
  (optional<core::InteractionMode>, interactionMode)
  (optional<WorkspaceChoice>, workspaceStrategy, about("By default each gets a new worktree, from the default branch as it then is."))
  (optional<Verify>, verify, aCheck)
  (bool, noVerify, about("Skip the project's default check.").flag("--no-verify"))
  (optional<string>, preset, anId.flag("--preset NAME", "A launch saved in the settings or t3.json; other flags come first"))
  (Map<string>, labels, flag("--label KEY=VALUE", "A label for each item's thread, like sprint=12"))
  (LandsWhenDone, landing, inlined)
  (optional<core::LandingGrant>, grant, about("What its agents may do unasked.")
                                            .flag("--grant RIGHT", "Let its agents land, or also push, without your approval"))
  (optional<Int>, deadlineMs, atLeast(1).about("Stop an item this long after it has started.").flag("--deadline DURATION").as(Typed::Duration))
  (optional<Int>, maxTokens, atLeast(1).about("For each item, not the whole batch: stop it once it has used this many.").flag("--max-tokens COUNT"))
  (Confinement, confinement, inlined)
  (vector<AttachmentName>, attachments, someAttachments)
  (optional<Json>, outputSchema, anOutputSchema.flag("--output-schema FILE", "A JSON Schema for each item's result")));

T3_RECORD(BatchCaps,
  (optional<Int>, jobs, atLeast(1).upTo(maxJobs).about("How many items work at once. A new batch has 4.").flag("--jobs COUNT"))
  (optional<double>, budgetUsd, atLeast(0).about("Start no item once the batch has cost, or will likely cost, this much.").flag("--budget USD"))
  (optional<double>, eachUsd, atLeast(0).about("Stop an item once it has cost this much.").flag("--each USD")));

T3_RECORD(NewItem,
  (optional<string>, key, trimmed(core::maxKeyCharacters).about("By default it comes from the message."))
  (optional<string>, title, aTitle)
  (string, message, any)
  (vector<string>, after, trimmed(core::maxKeyCharacters).about("The keys of the items that must be done first."))
  (optional<string>, verify, trimmed(65536).about("Its own check.")));

/// One of the first three.
T3_RECORD(ItemSource,
  (optional<string>, backlog, about("A Markdown list, plain lines, or JSON Lines of items."))
  (vector<NewItem>, items, about("Instead of backlog.").entries(0, core::maxBatchItems))
  (optional<string>, issues, trimmed(200).about("Instead: the open issues with this label, as untrusted text.")
                                 .flag("--issues LABEL", "Instead of a file: the forge's open issues with this label"))
  (bool, dryRun, about("Only show how the items were read.").flag("--dry-run")));

T3_RECORD(ReadItem, (NewItem, item, inlined) (Nullable<Int>, line) (bool, isNew));

T3_RECORD(AddedItems,
  (Nullable<core::BatchId>, batchId, about("Null for a dry run of a new batch."))
  (string, title)
  (Int, added)
  (Int, known, about("Items that the batch had already."))
  (Int, updated, about("Those of them that were edited."))
  (Int, closed, about("Items that the batch had yet to do, and that are ticked now."))
  (Int, skipped, about("Items that were ticked."))
  (Int, total)
  (optional<vector<ReadItem>>, items, about("For a dry run."))
  (optional<core::Project>, registeredProject));

enum class BatchStatus { Running, Paused, Stopped, Ended };
T3_ENUM_NAMES(BatchStatus, "running", "paused", "stopped", "ended")

T3_RECORD(BatchView,
  (core::BatchId, batchId)
  (string, title)
  (core::ProjectId, projectId)
  (BatchStatus, state)
  (Nullable<core::BatchOutcome>, outcome, about("Set once nothing can go on without a person or more budget."))
  (Nullable<string>, reason, about("Why its waiting items do not start."))
  (Int, total)
  (Map<Int>, counts, about("Its items, by their state."))
  (Int, unstarted, about("Items that have yet to start, and so have no thread."))
  (double, costUsd)
  (bool, costIsEstimate)
  (bool, isOverBudget)
  (Int, jobs)
  (Nullable<double>, budgetUsd)
  (Nullable<double>, eachUsd)
  (bool, lands)
  (bool, hasWorktrees)
  (bool, hasAlternatives)
  (Nullable<string>, picked, about("The key of the alternative that was kept."))
  (Time, createdAt)
  (Time, updatedAt)
  (Nullable<Time>, endedAt));

T3_RECORD(BatchItemView,
  (string, key)
  (string, title)
  (Nullable<core::ThreadId>, threadId)
  (core::WorkState, state)
  (Nullable<string>, reason)
  (double, costUsd, about("With that of its earlier attempts."))
  (core::Usage, usage)
  (vector<string>, after)
  (Int, attempts)
  (bool, isDone, about("The items that come after it may start."))
  (Nullable<string>, providerInstanceId)
  (Nullable<string>, model)
  (Nullable<core::Verdict>, checkVerdict)
  (Nullable<core::DiffStat>, changed)
  (Nullable<string>, commit)
  (Nullable<Time>, startedAt)
  (Nullable<Int>, durationMs, about("Until its last run ended."))
  (Nullable<string>, environmentId, about("The linked machine that has its thread."))
  (Nullable<string>, environmentLabel));

struct BatchStart {
  static constexpr Spec spec{"batch_start", "Works through a backlog a few items at a time, each in a thread and a worktree of its own. With "
                             "alternatives, it makes several attempts at one task. Its end does not wake you.", Right::Operate, Agents::Local};
  T3_RECORD(Args,
    (optional<string>, projectId, namesProject)
    (optional<string>, projectPath, trimmed().about("Instead of projectId: an absolute path, which is registered if it is in no project."))
    (ItemSource, source, inlined)
    (optional<string>, message, about("With alternatives: the task."))
    (vector<ModelChoice>, alternatives, about("Instead of a backlog: one attempt at message on each.").entries(0, maxAlternatives))
    (optional<string>, title, aTitle.about("The backlog's first heading by default.").flag("--title TITLE"))
    (BatchCaps, caps, inlined)
    (ItemSetup, setup, inlined)
    (optional<string>, place, anId.about("auto spreads the items over the linked machines. Or the one to use.").flag("--place MACHINE"))
    (optional<Map<string>>, variables, ownVariables)
    (optional<string>, clientRequestId, repeatKey.about("A call with the same value adds only the new items to the same batch.")
                                            .flag("--key KEY", "Starting it again with this key adds only what is new")));
  using Result = AddedItems;
  static Needs needs(const Args& args) { return args.source.dryRun && !args.source.issues ? Needs::Store : Needs::LastingDaemon; }
  static constexpr bool isSlow = true;
};

struct BatchAdd {
  static constexpr Spec spec{"batch_add", "Adds items to a batch. Those whose keys it has are updated, unless they are at work or done.", Right::Operate, Agents::Local};
  T3_RECORD(Args, (string, batchId, namesBatch) (ItemSource, source, inlined) (optional<string>, clientRequestId, repeatKey));
  using Result = AddedItems;
  static Needs needs(const Args& args) { return args.source.dryRun && !args.source.issues ? Needs::Store : Needs::LastingDaemon; }
  static constexpr bool isSlow = true;
};

struct BatchList {
  static constexpr Spec spec{"batch_list", "Lists the batches, newest first.", Right::Read, Agents::Any};
  T3_RECORD(Args,
    (optional<string>, projectId, projectArgument)
    (optional<Int>, cursor, aCursor)
    (Int, limit, pageOf(500).flag("--limit COUNT", "How many of the newest"), 50));
  T3_RECORD(Result, (vector<BatchView>, batches) (Nullable<Int>, nextCursor));
};

struct BatchShow {
  static constexpr Spec spec{"batch_show", "Gives a batch, and a page of its items in their order.", Right::Read, Agents::Any};
  T3_RECORD(Args,
    (string, batchId, namesBatchOrLast, "last")
    (optional<Int>, cursor, aCursor)
    (Int, limit, pageOf(2000), 200));
  T3_RECORD(Result, (BatchView, batch, inlined) (vector<BatchItemView>, items) (Nullable<Int>, nextCursor));
};

struct BatchWait {
  static constexpr Spec spec{"batch_wait", "Waits until nothing in a batch can go on without a person or more budget. It then has an outcome.", Right::Read, Agents::Any};
  T3_RECORD(Args,
    (string, batchId, namesBatchOrLast, "last")
    (optional<Time>, changedSince, about("Its last updatedAt. Instead, return as soon as it has changed since."))
    (Int, timeoutMs, aWait, usualWaitMs));
  using Result = BatchView;
};

T3_RECORD(OneBatch, (string, batchId, namesBatch));

struct BatchPause {
  static constexpr Spec spec{"batch_pause", "Has a batch start no more items. Those that are running go on.", Right::Operate, Agents::Local};
  using Args = OneBatch;
  using Result = BatchView;
};

struct BatchResume {
  static constexpr Spec spec{"batch_resume", "Has a batch start items again, with a new budget or number of jobs if given.", Right::Operate, Agents::Local};
  T3_RECORD(Args, (string, batchId, namesBatch) (BatchCaps, caps, inlined));
  using Result = BatchView;
  static constexpr Needs needs = Needs::LastingDaemon;
};

struct BatchRetry {
  static constexpr Spec spec{"batch_retry", "Starts a batch's failed items again, each in a new thread, and archives their old threads.", Right::Operate, Agents::Local};
  T3_RECORD(Args,
    (string, batchId, namesBatch)
    (vector<string>, keys, trimmed(core::maxKeyCharacters).entries(0, 1000).about("Only these items, failed or not, by their keys or their threads' ids.").argument("[keys]"))
    (BatchCaps, caps, inlined)
    (optional<string>, clientRequestId, repeatKey));
  T3_RECORD(Result, (BatchView, batch, inlined) (Int, retried));
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

struct BatchStop {
  static constexpr Spec spec{.name = "batch_stop", .summary = "Stops a batch's running items, and starts no more. Their threads and worktrees stay.",
                             .right = Right::Operate, .agents = Agents::Local, .isDestructive = true};
  using Args = OneBatch;
  using Result = BatchView;
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

struct BatchPick {
  static constexpr Spec spec{.name = "batch_pick",
                             .summary = "Keeps one of a batch's alternatives. The others are archived, and their worktrees and branches "
                                        "are removed, with their work saved under hidden refs.",
                             .right = Right::Operate, .agents = Agents::Local, .isDestructive = true};
  T3_RECORD(Args,
    (optional<string>, threadId, namesThread)
    (bool, land, about("Land it too.").flag("--land"))
    (bool, push, about("Land it, and push the target.").flag("--push"))
    (bool, force, about("Land it also if it failed or changed its check.").flag("--force"))
    (optional<string>, clientRequestId, keyFlag));
  T3_RECORD(Result, (BatchView, batch, inlined) (core::ThreadId, threadId));
  static constexpr Needs needs = Needs::LastingDaemon;
  static constexpr bool isSlow = true;
};

/// All that it takes to launch one item, here or on a linked machine.
T3_RECORD(ItemLaunch,
  (ItemSetup, setup)
  (string, projectId, anId)
  (core::BatchPlace, place)
  (string, title, aTitle)
  (string, message, any)
  (optional<double>, maxCostUsd)
  (bool, needsCost)
  (bool, fromStranger)
  (bool, landsUnasked, about("A person started the batch. It counts only over a link with full access.")));

struct LinkItem {
  static constexpr Spec spec{"link_item", "For a linked daemon: starts or stops an item of its batch, then waits for a change.", Right::Read, Agents::OnlyLinks};
  T3_RECORD(Args,
    (core::ThreadId, itemThreadId, anId)
    (optional<ItemLaunch>, launch)
    (bool, stop)
    (string, version, about("That of the last answer."), "")
    (Int, timeoutMs, aWait, usualWaitMs));
  T3_RECORD(Result, (core::ItemProgress, progress) (string, version));
  /// A link that was made read-only can still follow and stop what it started.
  static bool writes(const Args& args) { return args.launch.has_value(); }
};
// clang-format on

} // namespace t3::contract
