// What landing does to the thread's own worktree.

#include "steps.hpp"

#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/intents.hpp"
#include "t3/git/landing.hpp"
#include "t3/store/landings.hpp"
#include "t3/store/workspaces.hpp"

namespace t3::workflows {
namespace {

struct TipMerge {
  /// What the worktree's files are compared with, so that only what differs from it stays theirs.
  std::string base;
  std::string tip;

  std::function<core::Input(core::OpenConflicts conflicts)> outcome;
};

Async<Result<>> mergeTip(engine::Engine& engine, const store::ThreadRecord& record, TipMerge merge) {
  const core::WorktreePlan& plan = record.control.worktree.value();
  const Path top = plan.path;
  T3_CO_LET(hold, engine.holdCheckout(record.thread.id, plan.path));
  engine::FileRequest request{.threadId = record.thread.id, .kind = core::IntentKind::Merge};
  T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Files, plan.repository, [&]() -> Result<> {
    T3_LET(checkout, git::locate(top));
    if (!checkout || checkout->top != top) {
      return invalid("{} is no longer a worktree. Bring it back with `t3 worktree restore`.", plan.path);
    }
    T3_LET(head, git::resolveBase(top, {"HEAD"}));
    T3_LET(next, git::headWithTip(top, head.commit, merge.tip));
    request.checkout = *checkout;
    request.headMove = onlyIf(next != head.commit, core::HeadMove{head.commit, next});
    return {};
  }));
  core::OpenConflicts conflicts;
  request.wanted = [&](const std::string& now) -> Result<std::string> {
    T3_LET(merged, git::mergeWithMarkers(top, merge.base, now, merge.tip));
    conflicts = {std::move(merged.conflicts), merged.commit};
    return std::move(merged.commit);
  };
  request.record = [&](const core::SavedFiles& /*saved*/) {
    engine::Command command;
    command.inputs.push_back(merge.outcome(conflicts));
    return command;
  };
  T3_CO_TRY(co_await engine::changeFiles(engine, std::move(request)));
  hold.reset();
  engine.feed().publishCheckout(top);
  co_return Result<>();
}

/// Whether the worktree, or what was saved of it, has just the change that landed.
Async<Result<bool>> hasOnlyLanded(engine::Engine& engine, const core::ThreadId& id) {
  T3_CO_LET(record, engine.lookup().thread(id));
  T3_CO_LET(source, engine::changeSourceOf(engine.lookup(), record));
  co_return co_await engine.loop().runGit(engine::GitPool::Snapshots,
                                          record.control.worktree.value().repository, [&]() -> Result<bool> {
                                            T3_LET(current, engine::readChange(source));
                                            T3_LET(now, git::changeId(current.folder, current.change));
                                            return now == record.control.landing.value().change.value().id;
                                          });
}

Async<Result<>> retireLanded(engine::Engine& engine, const store::ThreadRecord& record) {
  const core::ThreadId& id = record.thread.id;
  core::LandingCleaned cleaned{record.control.landing->ticket};
  if (!record.control.worktree->removedAt) {
    T3_CO_TRY(co_await engine::removeWorktree(engine, record, {.discardCaches = true}));
  }
  // Someone may have written there until it was saved.
  T3_CO_LET(isSame, co_await hasOnlyLanded(engine, id));
  T3_CO_LET(removed, engine.lookup().thread(id));
  const git::OwnWorktree worktree = engine::ownWorktree(id, removed.control.worktree.value());
  // Such a thread's change is what it adds to this branch.
  T3_CO_LET(isBase, co_await engine.read([&](store::Reader& reader) {
    return store::isBaseOfOpenThread(reader, record.thread.projectId, worktree.branch);
  }));
  if (isSame) {
    T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Files, worktree.repository,
                                            worktree.repository.string(),
                                            [&] { return git::dropLandedWorktree(worktree, isBase); }));
  }
  cleaned.retired = isSame;
  cleaned.leftWork = !isSame;
  cleaned.note = !isSame ? "Its worktree has edits that did not land. `t3 worktree restore` brings them back."
                 : isFolder(worktree.sideFolder) ? fmt::format("Its files that git does not hold are in {}.",
                                                               worktree.sideFolder.string())
                                                 : "";
  co_return co_await engine.give(id, std::move(cleaned));
}

Async<Result<>> cleanUp(engine::Engine& engine, const store::ThreadRecord& record) {
  const auto& [thread, control] = record;
  const core::Landing& landing = *control.landing;
  const core::WorktreePlan& plan = control.worktree.value();
  const bool isThere = plan.stage != core::WorktreeStage::Removed && isFolder(plan.path);
  T3_CO_LET(sharers, store::sharersOf(engine.lookup(), plan.path, thread.id));
  T3_CO_LET(isSame, co_await hasOnlyLanded(engine, thread.id));
  const bool stays = landing.options.keep || !sharers.empty();
  if (!stays && (isSame || !isThere)) {
    co_return co_await retireLanded(engine, record);
  }
  core::LandingCleaned cleaned{.ticket = landing.ticket,
                               .leftWork = !isSame,
                               .note = !isSame ? "Its worktree stays, since it has edits that did not land."
                                       : landing.options.keep
                                           ? ""
                                           : "Its worktree stays, since another thread works there."};
  if (!isThere) {
    co_return co_await engine.give(thread.id, cleaned);
  }
  const TipMerge merge{landing.change->files, landing.commit.value(),
                       [&](const core::OpenConflicts& /*conflicts*/) { return cleaned; }};
  co_return co_await mergeTip(engine, record, merge);
}

} // namespace

Async<Result<>> returnChange(engine::Engine& engine, store::ThreadRecord record) {
  const core::Landing& landing = record.control.landing.value();
  const TipMerge merge{landing.change.value().base, landing.setback.value().tip.value(),
                       [&](core::OpenConflicts conflicts) {
                         return core::TargetMerged{landing.ticket, std::move(conflicts)};
                       }};
  const auto merged = co_await mergeTip(engine, record, merge);
  co_return merged ? merged
                   : fail(merged.error().code, "{} It could not go back to its agent. {}",
                          landing.setback->reason, merged.error().message);
}

Async<Result<>> cleanUpLanded(engine::Engine& engine, store::ThreadRecord record) {
  core::LandingCleaned untouched{record.control.landing.value().ticket};
  if (!record.thread.deletedAt) {
    const auto cleaned = co_await cleanUp(engine, record);
    if (cleaned) {
      co_return cleaned;
    }
    // The change is on its branch whatever becomes of this.
    untouched.note = "Its worktree was not cleaned up. " + cleaned.error().message;
  }
  co_return co_await engine.give(record.thread.id, std::move(untouched));
}

} // namespace t3::workflows
