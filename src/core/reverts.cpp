// The conversation's side of a revert. The caller has dealt with the files, and holds the checkout.

#include "step.hpp"

namespace t3::core {
namespace {

constexpr std::size_t maxUndoable = 10;

} // namespace

void Step::amend(Run run) {
  decided_.changes.emplace_back(RunEvent{.run = std::move(run), .amended = true});
}

Result<> Step::apply(Revert command) {
  T3_TRY(apply(StopIdleAgent{}));
  if (control_.reverts.size() == maxUndoable) {
    control_.reverts.erase(control_.reverts.begin());
  }
  const Reversion& reversion = control_.reverts.emplace_back(
      Reversion{++control_.revertCount, command.hiddenItems, std::move(command.saved),
                control_.lastCheckpoint, state_.providerThread, control_.fork, control_.rewound,
                thread_.latestVisibleMessage.optional(), control_.restingStatus});
  if (command.checkpoint) {
    command.checkpoint->files.clear();
    control_.lastCheckpoint = std::move(command.checkpoint);
    control_.turnIsOpen = false;
    control_.savedForRevert.reset();
    thread_.checkEdits.reset();
  }
  if (!command.laterRuns.empty()) {
    state_.providerThread.reset();
    thread_.activeProviderThreadId.reset();
    thread_.contextWindow.reset();
    thread_.hasActionableProposedPlan = false;
    thread_.latestVisibleMessage.reset();
    if (const auto& last = command.lastMessage) {
      preview(*last, last->is<UserMessage>() ? Role::User : Role::Assistant);
    }
    control_.fork = std::move(command.fork);
    control_.rewound = command.lastMessage.has_value();
    control_.restingStatus = ThreadStatus::RolledBack;
    forgetFailure();
  }
  for (Run& run : command.laterRuns) {
    run.rollBack = {reversion.number, std::exchange(run.status, RunStatus::RolledBack)};
    amend(std::move(run));
  }
  closeMessages([&](const PendingMessage& each) { return each.item >= command.firstHiddenItem; },
                ItemStatus::Failed);
  control_.hiddenItems += command.hiddenItems;
  decided_.effects.emplace_back(HideItems{reversion.number, command.firstHiddenItem});
  on(Notice{fmt::format(
      "Reverted to {}.{}", command.turn == 0 ? "the start" : fmt::format("turn {}", command.turn),
      reversion.saved ? " The files from before are saved as " + reversion.saved->ref + "." : "")});
  emit(ThreadChange::Reverted);
  return {};
}

Result<> Step::apply(UndoRevert command) {
  T3_TRY(apply(StopIdleAgent{}));
  dirty_ = true;
  if (std::exchange(control_.savedForRevert, std::nullopt) || control_.reverts.empty()) {
    return {};
  }
  Reversion reversion = std::move(control_.reverts.back());
  control_.reverts.pop_back();
  state_.providerThread = std::move(reversion.providerThread);
  if (state_.providerThread) {
    thread_.activeProviderThreadId = state_.providerThread->id;
  }
  thread_.latestVisibleMessage = std::move(reversion.preview);
  control_.lastCheckpoint = std::move(reversion.lastCheckpoint);
  control_.fork = std::move(reversion.fork);
  control_.rewound = reversion.rewound;
  control_.restingStatus = reversion.restingStatus;
  control_.hiddenItems -= reversion.hiddenItems;
  for (Run& run : command.runs) {
    run.status = std::exchange(run.rollBack, std::nullopt).value().status;
    amend(std::move(run));
  }
  decided_.effects.emplace_back(HideItems{reversion.number});
  on(Notice{"The revert was undone."});
  emit(ThreadChange::Reverted);
  return {};
}

} // namespace t3::core
