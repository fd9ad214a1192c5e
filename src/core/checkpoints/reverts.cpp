// The conversation's side of a revert. The caller has dealt with the files, and holds the checkout.

#include "../step.hpp"

namespace t3::core {

Result<> Checkpoints::apply(Revert command) {
  constexpr std::size_t maxUndoable = 10;
  T3_TRY(step_.workspace.apply(StopIdleAgent{}));
  if (reverts_.size() == maxUndoable) {
    reverts_.erase(reverts_.begin());
  }
  const Reversion& reversion = reverts_.emplace_back(Reversion{
      ++revertCount_, command.hiddenItems, std::move(command.saved), last_, state_.providerThread,
      control_.fork, control_.rewound, thread_.latestVisibleMessage.optional(), control_.restingStatus});
  if (command.checkpoint) {
    command.checkpoint->files.clear();
    last_ = std::move(command.checkpoint);
    turnIsOpen_ = false;
    savedForRevert_.reset();
    step_.checks.show(std::nullopt);
  }
  if (!command.laterRuns.empty()) {
    step_.agents.rewind(std::move(command.fork), command.lastMessage.has_value());
    step_.timeline.dropPlan();
    command.lastMessage ? step_.timeline.preview(*command.lastMessage) : step_.timeline.setPreview({});
    step_.turns.setRestingStatus(ThreadStatus::RolledBack);
    step_.turns.forgetFailure();
  }
  for (Run& run : command.laterRuns) {
    run.rollBack = {reversion.number, std::exchange(run.status, RunStatus::RolledBack)};
    addEvent(RunEvent{.run = std::move(run), .amended = true});
  }
  step_.messages.closeIf(ItemStatus::Failed,
                         [&](const PendingMessage& each) { return each.item >= command.firstHiddenItem; });
  hiddenItems_ += command.hiddenItems;
  addEffect(HideItems{reversion.number, command.firstHiddenItem});
  notice(fmt::format(
      "Reverted to {}.{}", command.turn == 0 ? "the start" : fmt::format("turn {}", command.turn),
      reversion.saved ? " The files from before are saved as " + reversion.saved->ref + "." : ""));
  emit(ThreadChange::Reverted);
  return {};
}

Result<> Checkpoints::apply(UndoRevert command) {
  T3_TRY(step_.workspace.apply(StopIdleAgent{}));
  if (std::exchange(edit(savedForRevert_), std::nullopt) || reverts_.empty()) {
    return {};
  }
  Reversion reversion = std::move(reverts_.back());
  reverts_.pop_back();
  step_.agents.undoRewind(reversion);
  step_.timeline.setPreview(std::move(reversion.preview));
  step_.turns.setRestingStatus(reversion.restingStatus);
  last_ = std::move(reversion.lastCheckpoint);
  hiddenItems_ -= reversion.hiddenItems;
  for (Run& run : command.runs) {
    run.status = std::exchange(run.rollBack, std::nullopt).value().status;
    addEvent(RunEvent{.run = std::move(run), .amended = true});
  }
  addEffect(HideItems{reversion.number});
  notice("The revert was undone.");
  emit(ThreadChange::Reverted);
  return {};
}

void Checkpoints::forgetReverts() {
  reverts_.clear();
  savedForRevert_.reset();
}

} // namespace t3::core
