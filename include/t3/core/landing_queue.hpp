#pragma once

// The merge queue of one branch. It is the landings that are in it, so it has no record of its own: what it
// decides are inputs for their threads, which are committed together.

#include "t3/core/inputs.hpp"

namespace t3::core {

/// The most changes in one trial.
inline constexpr std::size_t maxTrialSize = 32;
/// How often a change is checked again because its target has moved.
inline constexpr std::int64_t maxRaces = 20;

struct QueueEntry {
  ThreadId threadId;
  /// Only changes with the same are checked together.
  std::string group;
  Landing landing;
};

/// In the order of their tickets.
using LandingQueue = std::vector<QueueEntry>;

/// Names the queue of a branch in that worktree's repository.
std::string queueFor(const std::string& branch, const WorktreePlan& worktree);
/// Names the queue that the thread is in, if it is in one.
std::optional<std::string> queueOf(const Control& control);

/// For a thread that is in a queue.
QueueEntry queueEntryOf(const Thread& thread, const Control& control);

/// Whether its landing has a step to be taken that is not the queue's.
bool landingIsDue(const Thread& thread, const Control& control);

/// The changes to put on the target's tip next, or those for which it is being moved.
std::vector<QueueEntry> nextTrial(const LandingQueue& queue);

/// What came of putting one change on the tip and the changes before it.
struct Placed {
  ThreadId threadId;
  std::int64_t ticket = 0;
  /// With neither of these it adds nothing.
  std::optional<CommitSpan> commits;
  std::optional<Setback> setback;
};

enum class TrialEvent {
  /// Its commits are made, and the check is about to run.
  Built,
  Passed,
  Failed,
  /// The target is at its last commit.
  Moved,
  /// Someone else has moved the target.
  Raced,
  /// It cannot be tried, or the target cannot be moved.
  Blocked,
};

struct TrialNews {
  TrialEvent event = TrialEvent::Built;
  std::vector<Placed> trial;
  /// For Failed and Blocked. For Moved, its reason is what people should know of that.
  Setback setback;
  /// For Blocked: it may be only one of the changes that is in the way.
  bool mayBeOne = false;
};

struct QueueDecision {
  std::vector<std::pair<ThreadId, Input>> inputs;
  /// Whether the trial goes on, to its check or to the move of the target.
  bool goesOn = false;
};

QueueDecision decide(const LandingQueue& queue, const TrialNews& news);

} // namespace t3::core
