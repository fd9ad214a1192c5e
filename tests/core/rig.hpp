#pragma once

#include "support/helpers.hpp"

#include "t3/core/decide.hpp"

#include <map>

namespace t3::core {

/// One thread with a clock and ids of its own. After every input it checks what must always hold,
/// including that the records which the events give are the same as the state.
class Rig {
public:
  explicit Rig(std::optional<WorktreePlan> worktree = std::nullopt);
  Rig(const Rig&) = delete;

  Result<Outcome> attempt(Input input);
  Outcome give(Input input) { return test::must(attempt(std::move(input))); }
  ErrorCode refusalOf(Input input) { return test::errorOf(attempt(std::move(input))).code; }

  /// The text is the message's id too.
  static SendMessage message(const std::string& text, SendMode mode = SendMode::Queue);
  RunId send(const std::string& text, SendMode mode = SendMode::Queue);
  void hear(AgentEvent event) { give(AgentSaid{std::move(event)}); }
  /// Sends a message to a thread with no agent, and brings its run to Running in conversation "native".
  RunId begin(const std::string& text);
  void finishTurn(const std::string& reply = "done");
  void exit(FailureCode code = FailureCode::AgentExited) { give(AgentExited{{code, "It ended."}}); }
  void wait(Duration time);

  /// The effect of this kind that the last input had, or null.
  template <class Kind>
  [[nodiscard]] const Kind* effect() const {
    for (const Effect& each : effects) {
      if (const auto* found = each.as<Kind>()) {
        return found;
      }
    }
    return nullptr;
  }

  template <class Kind>
  [[nodiscard]] const Kind& required() const {
    const Kind* found = effect<Kind>();
    REQUIRE(found != nullptr);
    return *found;
  }

  /// "completed", or the status and the cause, as in "failed: agent_exited".
  [[nodiscard]] std::string status(const RunId& id) const;
  /// The texts of the queued messages, with spaces between.
  [[nodiscard]] std::string queued() const;

  /// Answers the oldest order with a checkpoint of these files.
  void takeCheckpoint(std::vector<FileStat> files = {});

  /// Whether checkpoints are answered at once, as for a folder that is in no repository.
  bool skipsCheckpoints = true;
  /// Whether a check's inspections are answered at once, as for a change that touches nothing of it.
  bool skipsInspections = true;
  ThreadState state;
  Context context;
  std::vector<Effect> effects;
  /// The text of every prompt and steer that an agent was given.
  std::vector<std::string> prompts;

  // As a store would have them.
  std::map<RunId, Run> runs;
  std::map<std::int64_t, TurnItem> items;
  std::map<RequestId, Request> requests;
  std::map<TaskId, DelegatedTask> tasks;
  std::map<std::int64_t, Checkpoint> checkpoints;

private:
  Result<Outcome> step(Input input);
  void record(const std::vector<Change>& changes);
  void checkState() const;
  void checkRecords() const;

  ThreadState stored_;
  int lastId_ = 0;
};

} // namespace t3::core
