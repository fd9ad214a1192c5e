// A worktree's setup scripts. What they make is no part of the thread's change, so a snapshot is taken before
// and after them. The first setup begins at the base commit instead, so that it covers what hooks made too.

#include "../step.hpp"

namespace t3::core {

void Workspace::beginSetup() {
  if (scripts_.empty() || plan_->setupFrom || thread_.deletedAt) {
    runNextScript();
  } else if (std::ranges::none_of(control_.checkpointOrders, &CheckpointOrder::beginsSetup)) {
    step_.checkpoints.add({.turn = CheckpointOrder::noTurn, .folder = plan_->path, .beginsSetup = true});
  }
}

void Workspace::runNextScript() {
  constexpr Duration scriptTimeout = std::chrono::minutes(30);
  for (; !scripts_.empty() && scripts_.front().async == true; scripts_.erase(scripts_.begin())) {
    step_.scripts.launch(scripts_.front(), ScriptRole::Setup);
  }
  if (!scripts_.empty()) {
    step_.jobs.launch("Setup: " + scripts_.front().name, scripts_.front().command, scriptTimeout);
    return;
  }
  plan_->stage = WorktreeStage::Ready;
  plan_->setUp = true;
  plan_->isDown = false;
  finishPreparing();
}

void Workspace::scriptEnded(const std::optional<std::string>& problem, std::string_view output) {
  constexpr std::size_t quotedOutputBytes = 1200;
  if (scripts_.empty()) {
    // The setup was stopped. A message that came since then begins it again.
    prepare();
  } else if (!problem) {
    scripts_.erase(scripts_.begin());
    runNextScript();
  } else {
    const std::string_view tail = lastBytes(trim(output), quotedOutputBytes);
    apply(WorktreeFailed{
        fmt::format("The setup script \"{}\" {}.{} Fix it, then send a message to run it again.",
                    ellipsize(scripts_.front().name, 80), *problem,
                    tail.empty() ? "" : fmt::format(" Its output ends: \"{}\".", tail))});
  }
}

void Workspace::noteDown() {
  if (plan_) {
    edit(plan_)->isDown = true;
    plan_->setUp = false;
  }
}

void Workspace::dropTeardownScript() {
  if (plan_ && !plan_->teardown.empty()) {
    edit(plan_)->teardown.erase(plan_->teardown.begin());
  }
}

void Workspace::beginTeardownSpan() {
  if (plan_ && !plan_->teardown.empty() && !plan_->setupFrom && context_.folderExists(plan_->path)) {
    step_.checkpoints.add({.turn = CheckpointOrder::noTurn, .folder = plan_->path, .beginsSetup = true});
  }
}

void Workspace::closeSetup() {
  if (plan_ && plan_->setupFrom && !preparing_ && !control_.job &&
      control_.teardown != TeardownStage::UnderWay) {
    auto from = std::exchange(edit(plan_)->setupFrom, std::nullopt);
    step_.checkpoints.add(
        {.turn = CheckpointOrder::noTurn, .folder = folder(), .setupFrom = std::move(from)});
  }
}

void Workspace::noteSnapshot(const CheckpointOrder& order, const std::optional<Checkpoint>& checkpoint) {
  constexpr std::size_t maxSetups = 8;
  if (!plan_ || (!order.beginsSetup && !order.setupFrom)) {
    return;
  }
  const bool taken = checkpoint && !checkpoint->error;
  if (checkpoint && !taken && plan_->hasScripts) {
    notice("What the setup made counts as part of the change, since no snapshot was taken. " +
           *checkpoint->error);
  }
  if (order.beginsSetup && control_.teardown == TeardownStage::UnderWay) {
    plan_->setupFrom = taken ? std::optional(checkpoint->commit) : std::nullopt;
  } else if (order.beginsSetup && preparing_ && !control_.job && !scripts_.empty()) {
    plan_->setupFrom = taken ? std::optional(checkpoint->commit) : std::nullopt;
    runNextScript();
  } else if (order.setupFrom && taken && (plan_->setups.empty() || order.setupFrom != checkpoint->commit)) {
    if (plan_->setups.size() == maxSetups) {
      plan_->setups.erase(plan_->setups.begin() + 1);
    }
    plan_->setups.push_back({*order.setupFrom, checkpoint->commit});
  }
}

} // namespace t3::core
