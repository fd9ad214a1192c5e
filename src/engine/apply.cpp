#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace t3::engine {
namespace {

using namespace core;

constexpr std::size_t maxNamedPaths = 50;

struct Sides {
  Path parentTop;
  std::string savedRef;
  Checkpoint child;
  std::string childRef;
};

Result<Applied> merge(const Sides& sides) {
  // Someone may have gone on in the worktree. If that was removed, its last checkpoint stands in.
  T3_LET(theirs, isFolder(sides.child.checkout) ? git::capture(sides.child.checkout, sides.childRef)
                                                : git::Snapshot{sides.child.commit, sides.child.leftOut});
  T3_LET(ours, git::capture(sides.parentTop, sides.savedRef));
  T3_LET(merged, git::mergeSnapshots(sides.parentTop, sides.child.baseCommit, ours.commit, theirs.commit));
  if (const std::size_t count = merged.conflicts.size(); count > 0) {
    merged.conflicts.resize(std::min(count, maxNamedPaths));
    return invalid("Nothing was changed: {} file(s) conflict with yours: {}. Merge by hand from {}, or "
                   "delegate the work again.",
                   count, fmt::join(merged.conflicts, ", "), sides.child.checkout);
  }
  T3_LET(files, changesBetween(sides.parentTop, {ours.commit, merged.commit}));
  T3_TRY(git::restoreFiles(sides.parentTop, ours.commit, merged.commit));
  theirs.leftOut.resize(std::min(theirs.leftOut.size(), maxNamedPaths));
  std::ranges::transform(theirs.leftOut, theirs.leftOut.begin(), cleanUtf8);
  return Applied{std::move(files), std::move(theirs.leftOut)};
}

} // namespace

Task<Result<Applied>> applyChild(Engine& engine, store::ThreadRecord parent, ThreadId childId) {
  T3_CO_LET(child, co_await awaitCheckpoints(engine, childId));
  if (!child || child->thread.activeRunId) {
    co_return invalid("The task's thread is working again. Apply its changes once that has ended.");
  }
  if (child->thread.deletedAt) {
    co_return store::threadNotFound(childId.value);
  }
  if (!child->control.worktree) {
    co_return invalid(
        "The task worked in your checkout, so its changes are there already. There is nothing to apply.");
  }
  const auto& own = parent.control.lastCheckpoint;
  const auto& theirs = child->control.lastCheckpoint;
  if (!own || !theirs) {
    co_return invalid(
        "The task never began, or git could not read a checkout. Look at its branch, {}, instead.",
        child->control.worktree->branch);
  }
  const Sides sides{own->checkout, fmt::format("{}saved-{}", refFolderOf(parent.thread.id), randomUuid()),
                    *theirs, refFolderOf(childId) + "applied"};
  co_return co_await engine.loop().offload(Pool::Snapshots, own->checkout, [&] { return merge(sides); });
}

} // namespace t3::engine
