#pragma once

#include "t3/core/thread.hpp"

#include <deque>

namespace t3::core {

/// A worktree that t3d makes, or made, for a thread.
struct WorktreePlan {
  /// The repository's shared git folder.
  std::string repository;
  std::string path;
  std::string branch;
  /// Empty for the default branch.
  std::optional<std::string> baseRef;
  bool startFromOrigin = false;
  /// Known once the base is resolved. It is stored before the worktree is made.
  std::optional<std::string> baseCommit;
  bool fetched = false;
  bool made = false;
};
T3_FIELDS(WorktreePlan, repository, path, branch, baseRef, startFromOrigin, baseCommit, fetched, made)

enum class AgentPhase { Starting, Ready, Interrupting, Stopping };
T3_ENUM_NAMES(AgentPhase, "starting", "ready", "interrupting", "stopping")

/// A thread's agent process, from before its spawn until its whole tree is gone.
struct Agent {
  AgentId id;
  AgentSetup setup;
  AgentPhase phase = AgentPhase::Starting;
  /// When it has taken too long to start or to obey an interrupt, or has been idle long enough.
  std::optional<Time> deadline;
  std::optional<std::string> model;
};
T3_FIELDS(Agent, id, setup, phase, deadline, model)

/// What becomes of the active run once its agent is gone.
struct Interruption {
  Failure cause;
  /// Instead of ending, the run goes on with this.
  std::optional<Message> restartWith;
};
T3_FIELDS(Interruption, cause, restartWith)

/// The provider's conversation that a fork's first agent is to copy.
struct NativeFork {
  std::string instanceId;
  std::string nativeId;
  std::optional<std::string> afterTurn;
  /// Without `afterTurn` the copy is whole, which is right only while the source has had no more runs than
  /// this.
  std::int64_t sourceRunCount = 0;
};
T3_FIELDS(NativeFork, instanceId, nativeId, afterTurn, sourceRunCount)

/// What a thread stores besides its public records. Every effect that is owed follows from this and
/// from the open runs, so a daemon that starts can tell what to do again.
struct Control {
  std::optional<WorktreePlan> worktree;
  /// Where the project lies inside its repository, and so inside the thread's worktree.
  std::string subdirectory;
  std::optional<Agent> agent;
  std::optional<Interruption> interruption;
  /// The provider's conversation lacks the history, so the next prompt carries it.
  bool needsHandoff = false;
  /// Agents launched for the active run.
  int launches = 0;
  std::optional<NativeFork> fork;
  /// What its status is when nothing runs.
  ThreadStatus restingStatus = ThreadStatus::Idle;
  /// The item with the plan that awaits approval.
  std::optional<std::int64_t> planItem;
  /// The item that shows the message which last restarted a run.
  std::int64_t restartItem = 0;
};
T3_FIELDS(Control, worktree, subdirectory, agent, interruption, needsHandoff, launches, fork, restingStatus,
          planItem, restartItem)

struct OpenItem {
  TurnItem item;
  /// How much of its text has gone into events.
  std::size_t flushedBytes = 0;
  /// Of what came past the limit on a stored message, the size and the end.
  std::size_t overflowBytes = 0;
  std::string overflowTail;
};

/// All that deciding needs of a thread. Its history is not here.
struct ThreadState {
  Thread thread;
  Control control;
  std::optional<ProviderThread> providerThread;
  /// Preparing, starting or running.
  std::optional<Run> activeRun;
  /// In the order in which they will start.
  std::deque<Run> queue;
  std::vector<OpenItem> openItems;
  std::vector<Request> pendingRequests;

  /// Whether there is a process to look after, or work to begin.
  [[nodiscard]] bool isActive() const;
  /// Whether it counts against the limit on agents working at once.
  [[nodiscard]] bool isWorking() const;
  /// The queued run that only lacks a free place, if there is one.
  [[nodiscard]] const Run* nextRun() const;
  [[nodiscard]] const OpenItem* openItem(std::int64_t ordinal) const;
};

} // namespace t3::core
