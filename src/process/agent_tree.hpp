#pragma once

#include "descendants.hpp"

#include "t3/process/command.hpp"

#include <array>
#include <functional>

namespace t3::process {

using Moment = Clock::time_point;

/// The keeper's ends of an agent's standard streams. None of them blocks.
struct AgentPipes {
  Descriptor input;
  Descriptor output;
  Descriptor errors;
};

/// An agent and all that it starts. They must be the only descendants of this process, which must
/// have one thread.
class AgentTree {
public:
  Result<AgentPipes> start(const Command& command, TreeMark mark);
  /// The same with these as the agent's standard streams.
  Result<> start(const Command& command, TreeMark mark, const std::array<int, 3>& streams);

  /// Starts to end the tree: SIGTERM now, and SIGKILL after `grace`. The agent's own exit does the same.
  void stop(Duration grace = std::chrono::seconds(2));
  /// The same after `delay`, unless it has ended by then.
  void stopAfter(Duration delay);
  /// Reaps, and carries a stop forward. To be called on SIGCHLD and at `nextCheck`. If a signal from
  /// elsewhere has killed the agent, it calls `onKilled` before it ends the others.
  void check(const std::function<void()>& onKilled = [] {});

  [[nodiscard]] std::optional<Moment> nextCheck() const;
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] int pid() const { return pid_; }
  [[nodiscard]] std::optional<ExitStatus> status() const { return status_; }
  [[nodiscard]] std::optional<Time> exitedAt() const { return exitedAt_; }
  /// As in AgentExit.
  [[nodiscard]] std::optional<std::uint64_t> outOfMemory() const { return outOfMemory_; }

private:
  void weigh();

  int pid_ = 0;
  bool ended_ = true;
  int killsLeft_ = 40;
  std::optional<Moment> nextCheck_;
  std::optional<Moment> stopAt_;
  std::optional<ExitStatus> status_;
  std::optional<Time> exitedAt_;
  std::uint64_t maxBytes_ = 0;
  std::optional<Moment> nextWeighing_;
  std::uint64_t kernelKillsAtStart_ = 0;
  std::optional<std::uint64_t> outOfMemory_;
};

/// Ignores broken pipes and full files, and has the signals that concern a keeper arrive through the result.
Descriptor takeOverSignals();

/// For `poll`.
int millisecondsUntil(std::optional<Moment> deadline);

} // namespace t3::process
