// What landing does to the thread's own worktree.

#include "steps.hpp"

#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/intents.hpp"
#include "t3/git/landing.hpp"
#include "t3/store/landings.hpp"
#include "t3/store/workspaces.hpp"

namespace t3::workflows {
namespace {

struct TipMerge {
  /// For each repository, from what its files are compared with to its tip. Only what differs from the first
  /// stays theirs.
  std::vector<git::Range> parts;
  std::function<std::vector<core::Input>(core::OpenConflicts conflicts)> outcome;
};

/// Blocks. Its `wanted` fills in `conflicts`.
Result<engine::FileRequest> planMerge(const store::ThreadRecord& record, const git::Range& merge,
                                      core::OpenConflicts& conflicts) {
  const Path top = record.control.worktree.value().path;
  T3_LET(checkout, git::locate(top));
  if (!checkout || checkout->top != top) {
    return invalid("{} is no longer a worktree. Bring it back with `t3 worktree restore`.", top.string());
  }
  T3_LET(head, git::resolveBase(top, {"HEAD"}));
  T3_LET(next, git::headWithTip(top, head.commit, merge.to));
  const auto wanted = [top, merge, &conflicts](const std::string& now) -> Result<std::string> {
    T3_LET(merged, git::mergeWithMarkers(top, merge.from, now, merge.to));
    conflicts.paths = std::move(merged.conflicts);
    conflicts.files = merged.commit;
    return std::move(merged.commit);
  };
  return engine::FileRequest{.threadId = record.thread.id,
                             .kind = core::IntentKind::Merge,
                             .checkout = *checkout,
                             .wanted = wanted,
                             .headMove = onlyIf(next != head.commit, core::HeadMove{head.commit, next})};
}

Async<Result<>> mergeTip(engine::Engine& engine, const store::ThreadRecord& record, TipMerge merge) {
  const core::WorktreePlan& plan = record.control.worktree.value();
  T3_CO_LET(hold, engine.holdCheckout(record.thread.id, plan.path));
  T3_CO_LET(holds, engine::holdCompanions(engine, record.thread));
  T3_CO_LET(holders, engine::companionRecords(engine.lookup(), record.thread));
  core::OpenConflicts conflicts;
  conflicts.companions.resize(holders.size());
  T3_CO_LET(request, co_await engine.loop().runGit(
                         engine::GitPool::Files, plan.repository, [&]() -> Result<engine::FileRequest> {
                           T3_LET(own, planMerge(record, merge.parts.front(), conflicts));
                           for (std::size_t at = 0; at < holders.size(); ++at) {
                             T3_LET(part,
                                    planMerge(holders[at], merge.parts.at(at + 1), conflicts.companions[at]));
                             part.prefix = engine::prefixOf(record.thread, at);
                             own.companions.push_back(std::move(part));
                           }
                           return std::move(own);
                         }));
  request.record = [&](const core::SavedFiles& /*saved*/) {
    engine::Command command;
    command.inputs = merge.outcome(conflicts);
    return command;
  };
  T3_CO_TRY(co_await engine::changeFiles(engine, std::move(request)));
  hold.reset();
  holds.clear();
  engine.feed().publishCheckout(plan.path);
  co_return Result<>();
}

/// Whether the worktree, or what was saved of it, has just the change that landed.
Async<Result<bool>> hasOnlyLanded(engine::Engine& engine, const core::ThreadId& id) {
  T3_CO_LET(record, engine.lookup().thread(id));
  T3_CO_LET(source, engine::changeSourceOf(engine.lookup(), record));
  co_return co_await engine.loop().runGit(engine::GitPool::Snapshots,
                                          record.control.worktree.value().repository, [&]() -> Result<bool> {
                                            T3_LET(current, engine::readChange(source));
                                            T3_LET(now, engine::idOf(current));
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
  T3_CO_LET(all, engine::companionRecords(engine.lookup(), record.thread));
  all.push_back(std::move(removed));
  std::vector<std::string> sideFolders;
  for (const store::ThreadRecord& each : all) {
    const git::OwnWorktree worktree = engine::ownWorktree(each.thread.id, each.control.worktree.value());
    // Such a thread's change is what it adds to this branch.
    T3_CO_LET(isBase, co_await engine.read([&](store::Reader& reader) {
      return store::isBaseOfOpenThread(reader, each.thread.projectId, worktree.branch);
    }));
    if (isSame) {
      T3_CO_TRY(co_await engine.loop().runGit(engine::GitPool::Files, worktree.repository,
                                              worktree.repository.string(),
                                              [&] { return git::dropLandedWorktree(worktree, isBase); }));
    }
    sideFolders.insert(sideFolders.end(), isFolder(worktree.sideFolder) ? 1 : 0,
                       worktree.sideFolder.string());
  }
  cleaned.retired = isSame;
  cleaned.leftWork = !isSame;
  cleaned.note = !isSame ? "Its worktree has edits that did not land. `t3 worktree restore` brings them back."
                 : !sideFolders.empty() ? fmt::format("Its files that git does not hold are in {}.",
                                                      joined(sideFolders, " and ", std::identity()))
                                        : "";
  co_return co_await engine.give(id, std::move(cleaned));
}

Async<Result<>> cleanUp(engine::Engine& engine, const store::ThreadRecord& record) {
  const auto& [thread, control] = record;
  const core::Landing& landing = *control.landing;
  const core::WorktreePlan& plan = control.worktree.value();
  const bool isThere = plan.stage != core::WorktreeStage::Removed && isFolder(plan.path);
  T3_CO_LET(sharers, engine::sharersOfAll(engine.lookup(), record));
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
  TipMerge merge{{{landing.change->files, control.landed.value().commits.commit}},
                 [&](const core::OpenConflicts& /*conflicts*/) { return std::vector<core::Input>{cleaned}; }};
  for (std::size_t at = 0; const core::PinnedChange& part : landing.change->companions) {
    merge.parts.push_back({part.files, control.landed.value().companions.at(at++).commits.commit});
  }
  co_return co_await mergeTip(engine, record, merge);
}

} // namespace

Async<Result<>> returnChange(engine::Engine& engine, store::ThreadRecord record) {
  const core::Landing& landing = record.control.landing.value();
  TipMerge merge{{{landing.change.value().base, landing.setback.value().tip.value()}},
                 [&](core::OpenConflicts conflicts) {
                   return std::vector<core::Input>{core::TargetMerged{landing.ticket, std::move(conflicts)}};
                 }};
  for (std::size_t at = 0; const core::PinnedChange& part : landing.change->companions) {
    merge.parts.push_back({part.base, landing.setback->companionTips.at(at++)});
  }
  const auto merged = co_await mergeTip(engine, record, merge);
  co_return merged ? merged
                   : fail(merged.error().code, "{} It could not go back to its agent. {}",
                          landing.setback->reason, merged.error().message);
}

Async<Result<>> notePartlyLanded(engine::Engine& engine, store::ThreadRecord record,
                                 core::CommitSpan commits) {
  const core::Landing& landing = record.control.landing.value();
  const core::PinnedChange& change = landing.change.value();
  const core::PartlyLanded part{landing.ticket, commits};
  TipMerge merge{{}, [&](const core::OpenConflicts& /*conflicts*/) {
                   return std::vector<core::Input>{
                       part, core::MoveInQueue{landing.ticket, core::LandingStage::Pinning}};
                 }};
  for (std::size_t at = 0; at <= change.companions.size(); ++at) {
    const core::PinnedChange& own = at == 0 ? change : change.companions[at - 1];
    const core::CommitSpan& span = at == 0 ? commits : commits.companions.at(at - 1);
    merge.parts.push_back(span.before != span.commit ? git::Range{own.files, span.commit}
                                                     : git::Range{own.head, own.head});
  }
  if (!change.isUndo && co_await mergeTip(engine, record, merge)) {
    co_return Result<>();
  }
  co_return co_await engine.give(record.thread.id, part);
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
