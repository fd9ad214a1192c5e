#pragma once

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/core/decide.hpp"

namespace t3::core {

class Step;

/// The status of an item or a thread that has the same name as a run's.
template <class Status>
Status statusAs(RunStatus status) {
  return enumFromName<Status>(nameOf(status)).value_or(Status::Cancelled);
}

/// What the parts share while one input is applied.
struct Draft {
  ThreadState& state;
  const Context& context;
  Decided decided;
  /// Something has changed since the thread's record was last emitted.
  bool dirty = false;
  /// A run made in this step that no event has shown yet.
  std::optional<RunId> unannounced;
};

/// One concern of a thread. It reads all of the state, but changes only the members that its class lists
/// with `own()`. To change any other, it calls the part that owns it.
class Part {
  Draft& draft_;

public:
  Part(Step& step, Draft& draft) : draft_(draft), step_(step) {}

protected:
  ThreadState& own() { return draft_.state; }
  /// Wraps a change that no event shows, so that the state is stored. One call covers all changes next to it.
  auto& edit(auto& member) {
    dirty_ = true;
    return member;
  }

  void emit(ThreadChange change);
  void emit(const Run& run, bool isNew = false);
  void emit(const TurnItem& item);
  void addEvent(Change change) { draft_.decided.changes.push_back(std::move(change)); }
  void addEffect(Effect effect) { draft_.decided.effects.push_back(std::move(effect)); }
  void tell(const ThreadId& threadId, Input input);
  void notice(std::string_view text, SystemNotice about = {});
  /// Counts this step as activity in the thread. Emitting a run or an item does that too.
  void touch() { edit(draft_.state.thread).updatedAt = context_.now; }
  [[nodiscard]] Message systemMessage(std::string text) const;

  [[nodiscard]] bool runIs(RunStatus status) const { return run_ && run_->status == status; }
  [[nodiscard]] bool agentIs(AgentPhase at) const { return control_.agent && control_.agent->phase == at; }
  /// No run is active or ready to start.
  [[nodiscard]] bool isIdle() const { return !run_ && state_.nextRun() == nullptr; }
  [[nodiscard]] bool hasBackground() const { return !thread_.pendingBackgroundTasks.empty(); }
  [[nodiscard]] std::string folder() const { return workingFolder(thread_, control_, context_.projectRoot); }

  Step& step_;
  const Context& context_ = draft_.context;
  const ThreadState& state_ = draft_.state;
  const Thread& thread_ = state_.thread;
  const Control& control_ = state_.control;
  const std::optional<Run>& run_ = state_.activeRun;
  const std::vector<Change>& events_ = draft_.decided.changes;
  Outcome& outcome_ = draft_.decided.outcome;
  bool& dirty_ = draft_.dirty;
  std::optional<RunId>& unannounced_ = draft_.unannounced;
};

} // namespace t3::core
