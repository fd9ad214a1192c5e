#include "branch.hpp"

#include "steps.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/core/landing_queue.hpp"

namespace t3::workflows {
namespace {

git::History historyOf(core::LandStrategy strategy) {
  return strategy == core::LandStrategy::Rebase  ? git::History::Rebase
         : strategy == core::LandStrategy::Merge ? git::History::Merge
                                                 : git::History::Squash;
}

} // namespace

TrialBranch::TrialBranch(engine::Engine& engine, Site given, const core::Landing& landing, QueueWork& work)
    : site(std::move(given)), candidate(engine, site.candidate, site.record, site.project, work),
      move{.repository = site.record.control.worktree->repository,
           .branch = site.change.target,
           .record =
               engine.layout().intents() /
               ("landing-" + toHex(sha256(core::queueFor(site.change.target, *site.record.control.worktree)))
                                 .substr(0, 16)),
           .rescueRef = fmt::format("{}rescued-{}", refFolderOf(site.record.thread.id), landing.ticket)},
      engine_(engine), sandbox_(hookSandboxFor(engine, site.record.thread)),
      pushes_(landing.options.push && !isBystander()) {}

Result<> TrialBranch::read(const std::vector<std::string>& bases) {
  T3_TRY(!isBystander() && pathExists(move.record) ? git::finishFastForward(move.record) : "");
  T3_LET(hooks, git::hooksOf(site.project.workspaceRoot));
  T3_LET(tips, git::readTips(move.repository, move.branch, pushes_ ? git::Reach::Remote : git::Reach::Local,
                             bases));
  hooks_ = hooks;
  move.from = tips.local;
  move.to = start = tips.start;
  return {};
}

Result<std::optional<core::Setback>> TrialBranch::put(const core::PinnedChange& change,
                                                      core::LandStrategy strategy) {
  T3_LET(stacked, git::stackChange({move.repository,
                                    onlyIf(hooks_.beforeCommit, candidate.path()),
                                    {change.base, change.files},
                                    change.head,
                                    change.message,
                                    historyOf(strategy)},
                                   move.to));
  if (stacked.commit) {
    move.to = *stacked.commit;
    return std::nullopt;
  }
  if (stacked.refusal) {
    return core::Setback{core::SetbackKind::Check,
                         fmt::format("{}A git hook refused its commit on {}.", site.where, change.target),
                         *stacked.refusal};
  }
  return onlyIf(
      !stacked.conflicts.empty(),
      core::Setback{core::SetbackKind::Conflict, fmt::format("{}It conflicts with {} in {}.", site.where,
                                                             change.target, listOfNames(stacked.conflicts))});
}

Result<bool> TrialBranch::isUnmoved() {
  T3_LET(tips, git::readTips(move.repository, move.branch, pushes_ ? git::Reach::Remote : git::Reach::Local,
                             {site.change.base}));
  return tips.local == move.from && tips.start == start;
}

// The change is on the remote by now, so nothing that stops this holds it.
std::string TrialBranch::followPush() {
  constexpr int maxTries = 3;
  Result<git::FastForwarded> moved;
  for (int tries = 0; tries < maxTries && moved && !moved->moved; ++tries) {
    move.from = git::localTip(move.repository, move.branch).value_or(move.from);
    if (move.from && git::isAncestor(move.repository, move.to, *move.from) == true) {
      return "";
    }
    moved = move.from && git::isAncestor(move.repository, *move.from, move.to) != true
                ? invalid("It has gained commits of its own. Run git pull on it.")
                : git::fastForward(move);
  }
  checkout = moved ? moved->checkout : std::nullopt;
  return moved && moved->moved ? moved->note
                               : fmt::format("It is pushed, but the local {} lacks it. {}", move.branch,
                                             moved ? "Run git pull on it." : moved.error().message);
}

Result<std::optional<std::string>> TrialBranch::advance() {
  if (!pushes_) {
    auto moved = git::fastForward(move);
    isObstructed = !moved;
    T3_TRY(moved);
    checkout = moved->checkout;
    return onlyIf(moved->moved, moved->note);
  }
  const Result<> isFree = git::checkCanFastForward(move);
  isObstructed = !isFree;
  T3_TRY(isFree);
  T3_LET(local, git::localTip(move.repository, move.branch));
  T3_LET(pushed, local == move.from ? git::pushTip(move, onlyIf(hasPushHook(), candidate.path())) : false);
  return pushed ? std::optional(followPush()) : std::nullopt;
}

Result<std::optional<std::string>> TrialBranch::resume() {
  T3_LET(left, git::finishFastForward(move.record));
  T3_LET(isHere, git::branchHas(move, git::Reach::Local));
  T3_LET(isThere, !isHere && pushes_ ? git::branchHas(move, git::Reach::Remote) : false);
  return isThere ? followPush() : onlyIf(isHere, left);
}

} // namespace t3::workflows
