// The worktrees of other repositories that lie beside a thread's own. Each has a thread that holds it.

#include "../step.hpp"

#include "t3/base/ranges.hpp"

namespace t3::core {

std::span<const Companion> Workspace::ownCompanions() const {
  return plan_ && !thread_.companionOf ? companionsOf(thread_) : std::span<const Companion>();
}

std::vector<ThreadId> Workspace::companionsAway() const {
  std::vector<ThreadId> away;
  for (const Companion& companion : companionsOf(thread_)) {
    if (!thread_.companionOf && !context_.isReady(companion.threadId)) {
      away.push_back(companion.threadId);
    }
  }
  return away;
}

void Workspace::apply(const CompanionPrepared& input) {
  if (!preparing_ || awaited_.empty() || awaited_.front() != input.id) {
    return;
  }
  edit(awaited_).erase(awaited_.begin());
  if (input.error) {
    const Companion* companion = findBy(thread_.companions.value(), input.id, &Companion::threadId);
    apply(WorktreeFailed{fmt::format("The worktree {} is not ready. {}", companion->place, *input.error)});
  } else {
    prepare();
  }
}

void Workspace::apply(const FollowLanding& input) {
  retarget(input.target);
  if (input.retired && plan_) {
    retire();
  }
}

void Scripts::tearDownCompanions() {
  const auto companions = step_.workspace.ownCompanions();
  if (!companions.empty() && !thread_.deletedAt && !context_.hasActiveSharer()) {
    for (const Companion& companion : companions) {
      tell(companion.threadId, TearDown{});
    }
  }
}

} // namespace t3::core
