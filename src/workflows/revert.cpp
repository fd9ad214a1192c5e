#include "t3/workflows/revert.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/intents.hpp"
#include "t3/store/workspaces.hpp"
#include "t3/workflows/workspace.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

using namespace core;
using engine::Engine;
using store::Reader;
using store::ThreadRecord;

/// How the files are to go back.
struct FilePlan {
  /// What they become by force.
  std::string snapshot;
  /// Otherwise each of these changes is merged in, in this order.
  std::vector<git::Range> steps;
  /// But these paths stay as they are.
  std::set<std::string> spared;
  std::vector<std::string> warnings;
  std::vector<FilePlan> companions;
};

struct Plan {
  /// One of the two.
  std::optional<Revert> revert;
  UndoRevert undo;
  std::size_t runsChanged = 0;
  std::optional<FilePlan> files;

  [[nodiscard]] engine::Command command(const RevertRequest& request,
                                        const std::optional<SavedFiles>& saved) const {
    engine::Command made{.threadId = request.threadId, .key = request.key};
    if (auto input = revert) {
      input->saved = saved;
      made.inputs.emplace_back(std::move(*input));
    } else {
      made.inputs.emplace_back(undo);
    }
    return made;
  }
};

/// Turns with nothing between are one step.
void addStepBack(std::vector<git::Range>& steps, const Checkpoint& end) {
  if (end.runId && end.parentCommit && !steps.empty() && steps.back().to == end.commit) {
    steps.back().to = *end.parentCommit;
  } else if (end.runId && end.parentCommit) {
    steps.push_back({end.commit, *end.parentCommit});
  }
}

/// From the end of each turn after `turn` to its start, the latest first.
Result<> addStepsBackTo(FilePlan& plan, Reader& reader, const ThreadRecord& record, std::int64_t turn) {
  std::optional<Checkpoint> checkpoint = record.control.lastCheckpoint;
  if (checkpoint && checkpoint->unsureTurn > turn) {
    return fail(ErrorCode::NeedsForce,
                "A checkpoint of turn {} is missing, so its edits cannot be told from anyone else's. --force "
                "makes the files as they were, whoever has changed them since.",
                *checkpoint->unsureTurn);
  }
  while (checkpoint && !(checkpoint->turn == turn && (checkpoint->runId || turn == 0))) {
    addStepBack(plan.steps, *checkpoint);
    for (std::size_t at = 0; const Checkpoint& part : checkpoint->companions) {
      addStepBack(plan.companions.at(at++).steps, part);
    }
    const auto parent = checkpoint->parentTurn;
    T3_LET(earlier, parent ? store::checkpointOf(reader, record.thread.id, *parent) : std::nullopt);
    checkpoint = std::move(earlier);
  }
  if (!checkpoint) {
    return fail(
        ErrorCode::NeedsForce,
        "The checkpoints since turn {} are not all there. --force makes the files as they were, whoever "
        "has changed them since.",
        turn);
  }
  return {};
}

Result<Checkpoint> checkpointToRestore(Reader& reader, const ThreadId& id, std::int64_t turn,
                                       const std::string& top) {
  T3_LET(checkpoint, store::checkpointOf(reader, id, turn));
  if (!checkpoint || checkpoint->error) {
    return invalid("Turn {} has no checkpoint{}. Revert the conversation alone with --keep-files.", turn,
                   top.empty() ? ", since the thread's folder is in no git repository" : "");
  }
  if (checkpoint->checkout != top) {
    return invalid("Turn {} worked in another checkout, {}. Revert the conversation alone with --keep-files.",
                   turn, checkpoint->checkout);
  }
  return std::move(*checkpoint);
}

Result<std::optional<NativeFork>> conversationUpTo(Reader& reader, const Run& run) {
  T3_LET(conversations, reader.providerThreads(run.threadId));
  const auto own = std::ranges::find(conversations, run.providerThreadId, &ProviderThread::id);
  if (own == conversations.end() || !own->nativeThreadRef || !run.nativeTurn) {
    return std::nullopt;
  }
  return NativeFork{own->providerInstanceId, own->nativeThreadRef->nativeId, run.nativeTurn};
}

Result<Plan> planRevert(Reader& reader, const ThreadRecord& record, const RevertRequest& request,
                        const std::string& top) {
  const Thread& thread = record.thread;
  Revert revert{.turn = *request.turn, .firstHiddenItem = thread.itemCount};
  T3_LET(runs, reader.recentRuns(thread.id, thread.runCount));
  std::int64_t lastKept = -1;
  if (revert.turn > 0) {
    const auto target = std::ranges::find(runs, revert.turn, &Run::ordinal);
    if (target == runs.end() || !target->lastItem || target->rollBack) {
      return invalid("Turn {} is not one of the thread's ended turns{}. 0 is its start.", revert.turn,
                     target != runs.end() && target->rollBack ? ": it was reverted, and --undo brings it back"
                                                              : "");
    }
    T3_LET(fork, conversationUpTo(reader, *target));
    revert.fork = std::move(fork);
    lastKept = *target->lastItem;
  }
  // The queue can be reordered, so "later" goes by the timeline and not by ordinals.
  for (Run& run : runs) {
    if (run.firstItem > lastKept && isTerminal(run.status) && !run.rollBack) {
      revert.firstHiddenItem = std::min(revert.firstHiddenItem, *run.firstItem);
      revert.laterRuns.push_back(std::move(run));
    }
  }
  T3_LET(hidden, store::visibleItemsFrom(reader, thread.id, revert.firstHiddenItem));
  T3_LET(kept, reader.items({.threadId = thread.id,
                             .last = revert.firstHiddenItem - 1,
                             .keepNewest = true,
                             .messagesOnly = true,
                             .limit = 1}));
  revert.hiddenItems = hidden;
  if (!kept.items.empty()) {
    revert.lastMessage = std::move(kept.items.front());
  }
  Plan plan{.runsChanged = revert.laterRuns.size()};
  if (request.restoreFiles) {
    T3_LET(checkpoint, checkpointToRestore(reader, thread.id, revert.turn, top));

    T3_LET(neighbours,
           request.force ? engine::Neighbours() : engine::neighboursOf(reader, thread, top, revert.turn));
    plan.files = {
        checkpoint.commit,
        {},
        std::move(neighbours.contested),
        std::move(neighbours.warnings),
        mapped(checkpoint.companions, [](const Checkpoint& part) { return FilePlan{part.commit}; })};
    T3_TRY(request.force ? Result<>() : addStepsBackTo(*plan.files, reader, record, revert.turn));
    std::set<std::string> leftOut(checkpoint.leftOut.begin(), checkpoint.leftOut.end());
    if (const auto& last = record.control.lastCheckpoint) {
      leftOut.insert(last->leftOut.begin(), last->leftOut.end());
    }
    if (!leftOut.empty()) {
      plan.files->warnings.push_back(
          fmt::format("Checkpoints leave these out, so they stay as they are now: {}.",
                      listOfNames({leftOut.begin(), leftOut.end()})));
    }
    revert.checkpoint = std::move(checkpoint);
  }
  plan.revert = std::move(revert);
  return plan;
}

Result<Plan> planUndo(Reader& reader, const ThreadRecord& record, const RevertRequest& request) {
  if (const auto& unfinished = record.control.savedForRevert) {
    return request.force
               ? Result<Plan>(Plan{.files = FilePlan{unfinished->commit}})
               : fail(ErrorCode::NeedsForce,
                      "A revert was left half done. Add --force to make the files as they were before it.");
  }
  if (record.control.reverts.empty()) {
    return invalid("There is no revert to undo: none was made, or a turn has run since. What earlier ones "
                   "saved is under {}.",
                   refFolderOf(record.thread.id));
  }
  const Reversion& latest = record.control.reverts.back();
  T3_LET(runs, reader.recentRuns(record.thread.id, record.thread.runCount));
  std::erase_if(runs, [&](const Run& run) { return !run.rollBack || run.rollBack->number != latest.number; });
  Plan plan{.runsChanged = runs.size()};
  plan.undo.runs = std::move(runs);
  if (const auto& saved = latest.saved) {
    const std::string left =
        saved->replacement ? *saved->replacement : record.control.lastCheckpoint.value().commit;
    plan.files = {saved->commit, {{left, saved->commit}}};
    plan.files->companions = mapped(saved->companions, [](const SavedFiles& part) {
      return FilePlan{part.commit, {{part.replacement.value(), part.commit}}};
    });
  }
  return plan;
}

Async<Result<std::optional<git::Checkout>>> checkoutOf(Engine& engine, ThreadRecord record) {
  T3_CO_LET(folder, existingFolderOf(engine, record));
  co_return co_await engine.loop().runGit(engine::GitPool::Lookups, folder,
                                          [&] { return git::locate(folder); });
}

/// Blocks.
Result<std::string> mergeSteps(const Path& top, std::string files, const FilePlan& plan,
                               const RevertRequest& request, const std::string& prefix,
                               std::vector<std::string>& warnings) {
  if (request.force) {
    return plan.snapshot;
  }
  std::set<std::string> conflicts;
  std::set<std::string> submodules;
  for (const git::Range& step : plan.steps) {
    T3_LET(wanted, git::withFilesOf(top, step.to, step.from, plan.spared));
    T3_LET(merge, git::mergeSnapshots(top, step.from, files, wanted, git::MergeOf::WorkingFiles));
    files = std::move(merge.commit);
    for (const std::string& path : merge.conflicts) {
      conflicts.insert(prefix + path);
    }
    submodules.insert(merge.submodulesLeft.begin(), merge.submodulesLeft.end());
  }
  if (!conflicts.empty()) {
    return fail(
        ErrorCode::NeedsForce,
        "Nothing was changed: later edits conflict with the {}, in {}. Take those back by hand, or add "
        "--force to make all files as they were{}.",
        request.turn ? "revert" : "undo", listOfNames({conflicts.begin(), conflicts.end()}),
        request.turn ? ", or --keep-files" : "");
  }
  if (!submodules.empty()) {
    warnings.push_back(fmt::format("These submodules were added or removed, and stay as they are: {}.",
                                   listOfNames({submodules.begin(), submodules.end()})));
  }
  return files;
}

Async<Result<Reverted>> revertFiles(Engine& engine, const RevertRequest& request, const Thread& thread,
                                    git::Checkout checkout, const Plan& plan) {
  Reverted reverted{.runsChanged = plan.runsChanged};
  reverted.warnings = plan.files->warnings;
  engine::FileRequest files{request.threadId, request.turn ? IntentKind::Revert : IntentKind::Undo, checkout};
  files.wanted = [&](const std::string& now) {
    return mergeSteps(checkout.top, now, *plan.files, request, "", reverted.warnings);
  };
  T3_CO_LET(holders, engine::companionRecords(engine.lookup(), thread));
  for (std::size_t at = 0; at < plan.files->companions.size(); ++at) {
    const WorktreePlan& worktree = holders.at(at).control.worktree.value();
    if (!pathExists(Path(worktree.path) / ".git")) {
      co_return invalid("The worktree {} is not there. Bring it back with `t3 worktree restore`.",
                        worktree.path);
    }
    engine::FileRequest& part = files.companions.emplace_back(holders[at].thread.id, files.kind);
    part.checkout = {.top = worktree.path, .commonDir = worktree.repository};
    part.prefix = engine::prefixOf(thread, at);
    part.wanted = [&, at, prefix = part.prefix](const std::string& now) {
      return mergeSteps(worktree.path, now, plan.files->companions[at], request, prefix, reverted.warnings);
    };
  }
  const auto holds =
      request.dryRun ? std::vector<std::shared_ptr<void>>() : engine::holdCompanions(engine, thread);
  T3_CO_TRY(holds);
  files.record = [&](const SavedFiles& saved) { return plan.command(request, saved); };
  const auto change = request.dryRun ? engine::previewFiles : engine::changeFiles;
  T3_CO_LET(changed, co_await change(engine, std::move(files)));
  reverted.sequence = changed.intent.sequence;
  reverted.savedRef = request.dryRun ? std::nullopt : std::optional(changed.saved.ref);
  reverted.files = std::move(changed.files);
  std::ranges::move(changed.intent.warnings, std::back_inserter(reverted.warnings));
  co_return reverted;
}

} // namespace

Async<Result<Reverted>> revertThread(Engine& engine, RevertRequest request) {
  T3_CO_LET(earlier, co_await engine.recall(request.dryRun ? std::nullopt : request.key));
  if (earlier) {
    co_return Reverted{earlier->receipt.sequence};
  }
  T3_CO_TRY(co_await engine::awaitCheckpoints(engine, request.threadId));
  T3_CO_LET(before, engine.lookup().thread(request.threadId));
  T3_CO_LET(checkout, co_await checkoutOf(engine, before));
  const std::string top = checkout ? checkout->top.string() : "";
  store::ThreadRecord record = std::move(before);
  std::shared_ptr<void> hold;
  if (!request.dryRun) {
    T3_CO_LET(held, engine.holdCheckout(request.threadId, request.restoreFiles || !request.turn ? top : ""));
    hold = std::move(held);
    T3_CO_LET(idle, co_await engine::stopIdleAgent(engine, request.threadId));
    record = std::move(idle);
  }
  T3_CO_LET(plan, co_await engine.read([&](Reader& reader) {
    return request.turn ? planRevert(reader, record, request, top) : planUndo(reader, record, request);
  }));
  if (plan.files && !checkout) {
    co_return invalid("The thread's folder is no longer in a git repository. Put that back first.");
  }
  if (plan.files) {
    co_return co_await revertFiles(engine, request, record.thread, *checkout, plan);
  }
  Reverted reverted{.runsChanged = plan.runsChanged};
  if (!request.dryRun) {
    T3_CO_LET(accepted, co_await engine.dispatch(plan.command(request, std::nullopt)));
    reverted.sequence = accepted.receipt.sequence;
  }
  co_return reverted;
}

} // namespace t3::workflows
