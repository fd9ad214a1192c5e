// What a worktree's setup makes is no part of the thread's change, so there is a snapshot on either side of
// it. The first setup begins with the base commit, which takes in what hooks made too.

#include "step.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t maxSetups = 4;

} // namespace

void Step::beginSetup() {
  if (control_.setupScripts.empty() || control_.worktree->setupFrom || thread_.deletedAt) {
    runNextScript();
  } else if (std::ranges::none_of(control_.checkpointOrders, &CheckpointOrder::beginsSetup)) {
    orderCheckpoint(
        {.turn = CheckpointOrder::noTurn, .folder = control_.worktree->path, .beginsSetup = true});
  }
}

void Step::closeSetup() {
  if (auto& plan = control_.worktree; plan && plan->setupFrom && !control_.preparing && !control_.job) {
    dirty_ = true;
    orderCheckpoint({.turn = CheckpointOrder::noTurn,
                     .folder = workingFolder(thread_, control_, context_.projectRoot),
                     .setupFrom = std::exchange(plan->setupFrom, std::nullopt)});
  }
}

void Step::noteSetup(const CheckpointOrder& order, const std::optional<Checkpoint>& checkpoint) {
  auto& plan = control_.worktree;
  if (!plan || (!order.beginsSetup && !order.setupFrom)) {
    return;
  }
  const bool taken = checkpoint && !checkpoint->error;
  if (checkpoint && !taken && plan->hasScripts) {
    on(Notice{"What the setup made counts as part of the change, since no snapshot was taken. " +
              *checkpoint->error});
  }
  if (order.beginsSetup && control_.preparing && !control_.job && !control_.setupScripts.empty()) {
    plan->setupFrom = taken ? std::optional(checkpoint->commit) : std::nullopt;
    runNextScript();
  } else if (order.setupFrom && taken) {
    if (plan->setups.size() == maxSetups) {
      plan->setups.erase(plan->setups.begin() + 1);
    }
    plan->setups.push_back({*order.setupFrom, checkpoint->commit});
  }
}

} // namespace t3::core
