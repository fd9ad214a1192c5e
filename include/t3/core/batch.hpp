#pragma once

// A backlog that is worked through a few items at a time, or several attempts at one task.

#include "t3/core/backlog.hpp"
#include "t3/core/state.hpp"

#include <functional>
#include <map>

namespace t3::core {

inline constexpr std::int64_t failuresBeforePause = 5;

/// A provider instance that is given no new item for now.
struct ItemLimit {
  std::string instanceId;
  Time until;
};
T3_FIELDS(ItemLimit, instanceId, until)

/// All that a batch needs to know of an item's thread.
struct ItemProgress {
  WorkState state = WorkState::Queued;
  /// Something will happen to it without a person.
  bool goesOn = false;
  /// The items that come after it may start.
  bool isDone = false;
  Usage usage;
  /// The same for failures that have one cause. Empty for a stop.
  std::string cause;
  /// Why it has failed, or waits.
  std::string reason;
  std::optional<ItemLimit> limit;
  std::optional<ModelSelection> model;
  std::optional<DiffStat> changed;
  std::optional<Verdict> checkVerdict;
  /// The one that it has landed as.
  std::optional<std::string> commit;
  /// When its last run ended.
  std::optional<Time> finishedAt;
  /// It waits for a person or a usage limit with its work unfinished, so it will cost more.
  bool isMidway = false;
};
T3_FIELDS(ItemProgress, state, goesOn, isDone, usage, cause, reason, limit, model, changed, checkVerdict,
          commit, finishedAt, isMidway)

/// `failure` is that of its latest run.
ItemProgress progressOfItem(const Thread& thread, const Control& control, std::optional<FailureCode> failure);

/// The linked machine that has an item's thread.
struct ItemSite {
  std::string environmentId;
  std::string label;
  /// The project there.
  std::string projectId;
};
T3_FIELDS(ItemSite, environmentId, label, projectId)

/// Its message is stored beside it.
struct BatchItem {
  /// From 1, in the order of the file.
  std::int64_t number = 0;
  std::string key;
  std::string title;
  std::vector<std::string> after;
  /// How many of those have not been done.
  std::int64_t unmet = 0;
  std::optional<std::string> verify;
  std::optional<ModelRequest> model;
  bool fromStranger = false;
  std::int64_t attempts = 0;
  /// Set while it has a thread, if its launch was refused, and if it was ticked.
  std::optional<Time> startedAt;
  std::optional<ThreadId> threadId;
  std::optional<ItemSite> site;
  ItemProgress progress;
  /// That of its earlier attempts.
  double earlierCostUsd = 0;
  /// It has been done once, whatever has become of it since.
  bool wasDone = false;
  /// How often a later backlog has changed it.
  std::int64_t edits = 0;

  [[nodiscard]] bool canStart() const { return !startedAt && unmet == 0; }
  [[nodiscard]] double costUsd() const { return earlierCostUsd + progress.usage.costUsd.value_or(0); }
  /// A later backlog had it ticked.
  [[nodiscard]] bool isTicked() const { return !threadId && progress.state == WorkState::Closed; }
  /// It may still change without a new message.
  [[nodiscard]] bool isOpen() const {
    return threadId && (progress.goesOn || progress.state == WorkState::NeedsYou);
  }
};
T3_FIELDS(BatchItem, number, key, title, after, unmet, verify, model, fromStranger, attempts, startedAt,
          threadId, site, progress, earlierCostUsd, wasDone, edits)

struct RunningItem {
  std::int64_t number = 0;
  double costUsd = 0;
  /// Empty for this machine.
  std::string environmentId;
};
T3_FIELDS(RunningItem, number, costUsd, environmentId)

/// The sums of a batch's items, which change with each, so that nothing reads them all.
struct BatchTally {
  std::int64_t total = 0;
  /// By the name of the state.
  std::map<std::string, std::int64_t> states;
  std::int64_t unstarted = 0;
  std::int64_t startable = 0;
  std::int64_t goingOn = 0;
  std::int64_t done = 0;
  /// Those that take one of its places.
  std::vector<RunningItem> running;
  double costUsd = 0;
  bool costIsEstimate = false;
  /// Of the items that have used something and no longer work.
  std::int64_t samples = 0;
  double sampleCostUsd = 0;
  /// Of the items that wait midway.
  std::int64_t midway = 0;
  double midwayCostUsd = 0;

  [[nodiscard]] std::int64_t count(WorkState state) const;
};
T3_FIELDS(BatchTally, total, states, unstarted, startable, goingOn, done, running, costUsd, costIsEstimate,
          samples, sampleCostUsd, midway, midwayCostUsd)

/// The agent that started a batch. Its items get no more rights than it had.
struct BatchMaker {
  AgentSetup setup;
  Network network = Network::Open;
  std::optional<ThreadId> threadId;
  std::optional<Reach> reach;
  std::optional<LinkOrigin> linkOrigin;

  [[nodiscard]] Powers powers() const {
    return {setup.runtimeMode, setup.interactionMode, setup.sandbox, network};
  }
};
T3_FIELDS(BatchMaker, setup, network, threadId, reach, linkOrigin)

enum class BatchMode { Running, Paused, Stopped };
T3_ENUM_NAMES(BatchMode, "running", "paused", "stopped")

struct Batch {
  BatchId id;
  ProjectId projectId;
  std::string title;
  /// Its items are attempts at one task.
  bool hasAlternatives = false;
  /// The arguments of its items' launches, as JSON text.
  std::string launch;
  /// "auto" or a linked machine.
  std::optional<std::string> place;
  std::optional<BatchMaker> maker;
  std::int64_t jobs = 4;
  std::optional<double> budgetUsd;
  std::optional<double> eachUsd;
  Time createdAt;
  Time updatedAt;
  /// When it was last started or added to.
  Time addedAt;

  BatchMode mode = BatchMode::Running;
  /// Set if t3d paused it.
  std::optional<std::string> pausedReason;
  BatchTally tally;
  std::string repeatedFailure;
  std::int64_t failuresInARow = 0;
  /// The latest that one of its items has met on this machine.
  std::optional<ItemLimit> limit;
  /// No item starts before then, for that reason.
  std::optional<Time> postponedUntil;
  std::string postponedReason;
  /// The provider instance whose agents had no free place when an item with a deadline was last held back.
  std::optional<std::string> crowdedInstance;
  /// The key of the alternative that is kept.
  std::optional<std::string> picked;
  bool pickedHasFailed = false;
  /// It has yet to stop its threads, and after a pick to remove the others' worktrees.
  bool isWindingUp = false;
  /// Since when nothing can go on without a person or more budget.
  std::optional<Time> endedAt;

  /// Whether what is spent, and what the unfinished items will likely add, has reached the budget.
  [[nodiscard]] bool isOverBudget() const;
  /// How many items could start, leaving aside the time.
  [[nodiscard]] std::int64_t freePlaces() const;
  /// When its worker next has something to do, besides hearing of its threads.
  [[nodiscard]] std::optional<Time> dueAt() const;
};
T3_FIELDS(Batch, id, projectId, title, hasAlternatives, launch, place, maker, jobs, budgetUsd, eachUsd,
          createdAt, updatedAt, addedAt, mode, pausedReason, tally, repeatedFailure, failuresInARow, limit,
          postponedUntil, postponedReason, crowdedInstance, picked, pickedHasFailed, isWindingUp, endedAt)

struct BatchChanges {
  Batch batch;
  std::vector<BatchItem> items;
  /// Those of the new and the edited items, by their numbers.
  std::map<std::int64_t, std::string> messages;
  /// The items that were not added, since it has their keys.
  std::vector<std::string> known;
  /// How many items were closed, since they are ticked now.
  std::int64_t closed = 0;
  /// As they were, the items whose threads the batch no longer follows.
  std::vector<BatchItem> abandoned;
  std::vector<std::string> warnings;
  bool hasJustEnded = false;
};

/// A batch as it is stored. Each rule asks only for the items that it needs.
struct BatchState {
  Batch batch;
  std::function<Result<std::optional<BatchItem>>(const std::string& key)> item;
  /// The items that come after this one.
  std::function<Result<std::vector<BatchItem>>(const std::string& key)> dependents;
  /// Those that have failed, or were cut off by a usage limit with no end.
  std::function<Result<std::vector<BatchItem>>()> failed;
  std::function<Result<std::string>(const BatchItem& item)> message;
};

/// What is given replaces what the batch has.
struct BatchLimits {
  std::optional<std::int64_t> jobs;
  std::optional<double> budgetUsd;
  std::optional<double> eachUsd;
};

/// An item whose key the batch has is updated, or closed if it is ticked, unless it is at work or done. They
/// have been through `completeItems`.
struct AddItems {
  std::vector<BacklogItem> items;
  BatchLimits limits;
  std::vector<BacklogItem> ticked;
};

/// To be committed with its thread. Refused if the item may not start now.
struct StartItem {
  std::string key;
  ThreadId threadId;
  std::optional<ItemSite> site;
};

/// The item's launch was refused.
struct RefuseItem {
  std::string key;
  std::string reason;
};

struct ItemNews {
  std::string key;
  /// News of an earlier attempt is dropped.
  ThreadId threadId;
  ItemProgress progress;
};

struct HearItems {
  std::vector<ItemNews> news;
};

struct PostponeBatch {
  Time until;
  std::string reason;
  /// Set if it waits for a place among that instance's agents.
  std::optional<std::string> crowdedInstance;
};

struct PauseBatch {};

struct ResumeBatch {
  BatchLimits limits;
};

/// Queues these items again, or with none all that have failed, and resumes.
struct RetryItems {
  std::vector<std::string> keys;
  BatchLimits limits;
};

struct StopBatch {};

struct PickItem {
  std::string key;
};

struct BatchWoundUp {};

using BatchInput = std::variant<AddItems, StartItem, RefuseItem, HearItems, PostponeBatch, PauseBatch,
                                ResumeBatch, RetryItems, StopBatch, PickItem, BatchWoundUp>;

/// The caller commits the changes before it decides anything else about the batch.
Result<BatchChanges> decide(const BatchState& state, BatchInput input, Time now);

enum class BatchOutcome { Succeeded, NeedsPerson, Failed };
T3_ENUM_NAMES(BatchOutcome, "succeeded", "needs_person", "failed")

/// Nothing until it has ended.
std::optional<BatchOutcome> outcomeOf(const Batch& batch);

/// Why its waiting items do not start, unless that is only for want of a place.
std::optional<std::string> obstacleOf(const Batch& batch, Time now);

/// One to suggest for a batch that has reached its own.
double raisedBudget(double budgetUsd, double spentUsd);

/// Every state has an entry. The items that a stop has kept from starting are closed.
std::map<std::string, std::int64_t> countsOf(const Batch& batch);

} // namespace t3::core
