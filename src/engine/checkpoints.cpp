#include "checkpoints.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/companions.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

using namespace core;

constexpr std::size_t maxListedFiles = 500;
constexpr std::size_t maxListedPaths = 20;

std::vector<std::string> firstPaths(std::vector<std::string> paths) {
  paths.resize(std::min(paths.size(), maxListedPaths));
  return mapped(paths, cleanUtf8);
}

Checkpoint blankCheckpoint(const ThreadId& id, const CheckpointOrder& order) {
  return {.turn = order.turn,
          .runId = order.runId,
          .ref = fmt::format("{}{}-{}", refFolderOf(id), order.isRecord() ? "turn" : "before", order.turn),
          .checkout = order.folder};
}

class CheckpointMaker {
public:
  CheckpointMaker(const ThreadId& id, const TakeCheckpoint& effect,
                  const std::optional<WorktreeSource>& worktree, CheckpointTaken& taken)
      : refFolder_(refFolderOf(id)), order_(effect.order), checkpoint_(*taken.checkpoint),
        repositories_(taken.submoduleRepositories),
        parent_(effect.parent && effect.parent->checkout == checkpoint_.checkout ? &*effect.parent : nullptr),
        worktree_(worktree && worktree->path == checkpoint_.checkout ? &*worktree : nullptr) {}

  Result<> run() {
    T3_LET(snapshot, git::capture(checkpoint_.checkout,
                                  parent_ != nullptr ? std::optional(parent_->commit) : std::nullopt));
    checkpoint_.baseCommit = checkpoint_.commit = snapshot.commit;
    checkpoint_.leftOut = firstPaths(std::move(snapshot.leftOut));
    checkpoint_.unmerged = firstPaths(std::move(snapshot.unmerged));
    // One that is the same as its parent is held by the parent's ref.
    if (order_.isRecord() ||
        (order_.hasTurn() && (parent_ == nullptr || parent_->commit != snapshot.commit))) {
      T3_TRY(keep(snapshot.commit, checkpoint_.ref));
    }
    if (order_.beginsSetup || order_.setupFrom) {
      T3_TRY(keep(snapshot.commit, refFolder_ + "setup-" + snapshot.commit.substr(0, 12)));
    }
    if (!order_.hasTurn() || (parent_ == nullptr && !order_.runId)) {
      return {};
    }
    // The start of the turn failed, or someone has deleted its snapshot. The last commit is the best guess.
    if (parent_ == nullptr || !follow(*parent_)) {
      const std::string start = snapshot.head.value_or(snapshot.commit);
      return follow({.turn = order_.turn,
                     .checkout = checkpoint_.checkout,
                     .commit = start,
                     .baseCommit = start,
                     .unsureTurn = order_.turn});
    }
    return {};
  }

private:
  Result<> keep(const std::string& commit, const std::string& ref) {
    T3_LET(submodules, git::keepSnapshot(checkpoint_.checkout, commit, ref));
    repositories_.insert(repositories_.end(), submodules.begin(), submodules.end());
    return {};
  }

  Result<> follow(const Checkpoint& parent) {
    const Path top = checkpoint_.checkout;
    const std::string& commit = checkpoint_.commit;
    const bool isOwnWork = order_.runId && !order_.usedNoTools;
    checkpoint_.parentTurn = parent.runId || parent.turn == 0 ? parent.turn : parent.parentTurn;
    T3_LET(start, isOwnWork ? git::withIncoming(top, {parent.commit, commit}) : commit);
    T3_TRY(isOwnWork && start != parent.commit ? keep(start, refFolder_ + "start-" + start.substr(0, 12))
                                               : Result<>());
    checkpoint_.parentCommit = start;
    checkpoint_.mixed = parent.mixed;
    checkpoint_.unsureTurn = parent.unsureTurn;
    checkpoint_.baseCommit = parent.baseCommit;
    checkpoint_.total = parent.total;
    if (worktree_ == nullptr && start != parent.commit) {
      T3_LET(base, baseAfterOthers(parent, start));
      T3_TRY(base.commit == start ? Result<>()
                                  : keep(base.commit, refFolder_ + "base-" + base.commit.substr(0, 12)));
      checkpoint_.baseCommit = base.commit;
      std::set<std::string> mixed(parent.mixed.begin(), parent.mixed.end());
      mixed.insert(base.conflicts.begin(), base.conflicts.end());
      checkpoint_.mixed = firstPaths({mixed.begin(), mixed.end()});
    }
    if (!order_.runId) {
      return {};
    }
    T3_LET(files, changesBetween(top, {*checkpoint_.parentCommit, commit}));
    T3_LET(range, worktree_ != nullptr ? worktreeRange(top, *worktree_, commit)
                                       : git::Range{checkpoint_.baseCommit, commit});
    T3_LET(all,
           range.from == checkpoint_.parentCommit && range.to == commit ? files : changesBetween(top, range));
    checkpoint_.baseCommit = range.from;
    checkpoint_.total = totalOf(all);
    checkpoint_.files = std::move(files);
    checkpoint_.files.resize(std::min(checkpoint_.files.size(), maxListedFiles));
    return {};
  }

  std::string refFolder_;
  const CheckpointOrder& order_;
  Checkpoint& checkpoint_;
  std::vector<std::string>& repositories_;
  const Checkpoint* parent_;
  const WorktreeSource* worktree_;
};

CheckpointTaken takePart(const ThreadId& id, const TakeCheckpoint& effect,
                         const std::optional<WorktreeSource>& worktree) {
  const auto found = git::locate(effect.order.folder);
  if (!found) {
    return failedCheckpoint(id, effect.order, found.error());
  }
  const std::optional<git::Checkout>& checkout = *found;
  // The root of a bare layout has no working files.
  if (!checkout || checkout->top == checkout->commonDir) {
    return {effect.order.turn};
  }
  CheckpointTaken taken{effect.order.turn, blankCheckpoint(id, effect.order), checkout->branch};
  taken.checkpoint->checkout = checkout->top.string();
  taken.checkpoint->repository = checkout->commonDir.string();
  if (const auto made = CheckpointMaker(id, effect, worktree, taken).run(); !made) {
    taken.checkpoint->error = made.error().message;
  }
  return taken;
}

void addCompanion(Checkpoint& whole, const std::string& prefix, Checkpoint part) {
  addPrefixed(whole.files, prefix, std::exchange(part.files, {}));
  whole.files.resize(std::min(whole.files.size(), maxListedFiles));
  addPrefixed(whole.leftOut, prefix, part.leftOut);
  addPrefixed(whole.unmerged, prefix, part.unmerged);
  whole.unsureTurn = std::max(whole.unsureTurn, part.unsureTurn);
  // The start of a turn has the total of the checkpoint before it.
  if (whole.runId) {
    whole.total.files += part.total.files;
    whole.total.additions += part.total.additions;
    whole.total.deletions += part.total.deletions;
  }
  whole.companions.push_back(std::move(part));
}

} // namespace

CheckpointTaken failedCheckpoint(const ThreadId& id, const CheckpointOrder& order, const Error& error) {
  CheckpointTaken taken{order.turn, blankCheckpoint(id, order)};
  taken.checkpoint->error = error.message;
  return taken;
}

CheckpointTaken takeCheckpoint(const ThreadId& id, const TakeCheckpoint& effect,
                               const std::optional<WorktreeSource>& worktree,
                               const std::vector<CompanionSite>& companions) {
  CheckpointTaken whole = takePart(id, effect, worktree);
  for (std::size_t at = 0;
       at < companions.size() && effect.order.hasTurn() && whole.checkpoint && !whole.checkpoint->error;
       ++at) {
    const CompanionSite& site = companions[at];
    TakeCheckpoint theirs{effect.order};
    theirs.order.folder = site.folder;
    theirs.order.beginsSetup = false;
    theirs.order.setupFrom.reset();
    if (effect.parent && at < effect.parent->companions.size()) {
      theirs.parent = effect.parent->companions[at];
    }
    CheckpointTaken part = takePart(id, theirs, site.worktree);
    if (!part.checkpoint || part.checkpoint->error || part.checkpoint->checkout != site.folder) {
      whole.checkpoint->error =
          fmt::format("In {}: {}", site.prefix,
                      part.checkpoint.value_or(Checkpoint{}).error.value_or("It is no longer a worktree."));
      break;
    }
    part.submoduleRepositories.push_back(part.checkpoint->repository);
    std::ranges::move(part.submoduleRepositories, std::back_inserter(whole.submoduleRepositories));
    addCompanion(*whole.checkpoint, site.prefix, std::move(*part.checkpoint));
  }
  return whole;
}

} // namespace t3::engine
