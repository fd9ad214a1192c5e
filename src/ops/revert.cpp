#include "revert.hpp"

#include "table.hpp"
#include "workspace.hpp"

#include "t3/engine/checkouts.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using engine::Engine;
using engine::Pool;
using store::Reader;
using store::ThreadRecord;

struct Plan {
  Input input;
  std::size_t runsChanged = 0;
  /// The snapshot to put the files back to.
  std::optional<std::string> files;
};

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

Result<Plan> planRevert(Reader& reader, const Thread& thread, const RevertRequest& request,
                        const std::string& top) {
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
  Plan plan{.input = Revert{}, .runsChanged = revert.laterRuns.size()};
  if (request.restoreFiles) {
    T3_LET(checkpoint, checkpointToRestore(reader, thread.id, revert.turn, top));
    plan.files = checkpoint.commit;
    revert.checkpoint = std::move(checkpoint);
  }
  plan.input = std::move(revert);
  return plan;
}

Result<Plan> planUndo(Reader& reader, const ThreadRecord& record) {
  if (const auto& unfinished = record.control.savedForRevert) {
    return Plan{.input = UndoRevert{}, .files = unfinished->commit};
  }
  if (record.control.reverts.empty()) {
    return invalid("There is no revert to undo: none was made, or a turn has run since. What earlier ones "
                   "saved is under {}.",
                   refFolderOf(record.thread.id));
  }
  const Reversion& latest = record.control.reverts.back();
  T3_LET(runs, reader.recentRuns(record.thread.id, record.thread.runCount));
  std::erase_if(runs, [&](const Run& run) { return !run.rollBack || run.rollBack->number != latest.number; });
  const std::size_t count = runs.size();
  return Plan{UndoRevert{std::move(runs)}, count,
              latest.saved ? std::optional(latest.saved->commit) : std::nullopt};
}

Task<Result<std::optional<git::Checkout>>> checkoutOf(Engine& engine, ThreadRecord record) {
  T3_CO_LET(folder, existingFolderOf(engine, record));
  co_return co_await engine.loop().offload(Pool::Git, {}, [&] { return git::locate(folder); });
}

/// Saves the files as they are, and gives where.
Task<Result<std::string>> replaceFiles(Engine& engine, const RevertRequest& request, git::Checkout checkout,
                                       std::string wanted) {
  SavedFiles saved{
      fmt::format("{}saved-{}", refFolderOf(request.threadId), currentTime().time_since_epoch().count())};
  T3_CO_LET(snapshot, co_await engine.loop().offload(Pool::Git, {},
                                                     [&] { return git::capture(checkout.top, saved.ref); }));
  saved.commit = snapshot.commit;
  if (request.turn) {
    engine::Command command{.threadId = request.threadId,
                            .inputs = {BeginRevert{saved, checkout.commonDir.string()}}};
    T3_CO_TRY(co_await engine.dispatch(std::move(command)));
  }
  T3_CO_TRY(co_await engine.loop().offload(
      Pool::Git, {}, [&] { return git::restoreFiles(checkout.top, saved.commit, wanted); }));
  co_return saved.ref;
}

/// A restore that fails puts the files back itself, so an undo must not take it for a revert.
Task<Result<>> forgetAttempt(Engine& engine, ThreadId id) {
  T3_CO_LET(record, engine.lookup().thread(id));
  if (record.control.savedForRevert) {
    engine::Command command{.threadId = id, .inputs = {UndoRevert{}}};
    T3_CO_TRY(co_await engine.dispatch(std::move(command)));
  }
  co_return Result<>{};
}

Reply revert(Call& call) {
  T3_CO_LET(id, call.threadId());
  RevertRequest request{id, call.get<std::int64_t>("toTurn"), flagAt(call.arguments, "restoreFiles", true),
                        call.key()};
  if (request.turn.has_value() == call.flag("undo")) {
    co_return invalid("Give either toTurn or undo.");
  }
  T3_CO_LET(reverted, co_await revertThread(call.engine, request));
  T3_CO_LET(record, call.engine.lookup().thread(id));
  T3_CO_LET(runs, co_await call.engine.read([&](Reader& reader) {
    return reader.recentRuns(id, request.turn ? 0 : record.thread.runCount);
  }));
  const auto latest =
      std::ranges::find_if(runs, [](const Run& run) { return run.lastItem && !run.rollBack; });
  co_return Json{{"threadId", id.value},
                 {"turn", request.turn.value_or(latest != runs.end() ? latest->ordinal : 0)},
                 {"runsChanged", reverted.runsChanged},
                 {"savedRef", encode(reverted.savedRef)},
                 {"sequence", reverted.sequence}};
}

} // namespace

Task<Result<Reverted>> revertThread(Engine& engine, RevertRequest request) {
  T3_CO_LET(earlier, co_await engine.recall(request.key));
  if (earlier) {
    co_return Reverted{earlier->receipt.sequence};
  }
  T3_CO_LET(before, engine.lookup().thread(request.threadId));
  T3_CO_LET(checkout, co_await checkoutOf(engine, before));
  const std::string top = checkout ? checkout->top.string() : "";
  const auto hold = engine.holdCheckout(request.threadId, request.restoreFiles || !request.turn ? top : "");
  T3_CO_TRY(hold);
  T3_CO_LET(record, co_await engine::vacate(engine, request.threadId));
  T3_CO_LET(plan, co_await engine.read([&](Reader& reader) {
    return request.turn ? planRevert(reader, record.thread, request, top) : planUndo(reader, record);
  }));

  Reverted reverted{.runsChanged = plan.runsChanged};
  if (plan.files && !checkout) {
    co_return invalid("The thread's folder is no longer in a git repository. Put that back first.");
  }
  if (plan.files) {
    const auto ref = co_await replaceFiles(engine, request, *checkout, *plan.files);
    if (!ref && request.turn && !record.control.savedForRevert) {
      T3_CO_TRY(co_await forgetAttempt(engine, request.threadId));
    }
    T3_CO_TRY(ref);
    reverted.savedRef = *ref;
  }
  engine::Command command{.threadId = request.threadId, .key = request.key};
  command.inputs.push_back(std::move(plan.input));
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(command)));
  reverted.sequence = accepted.receipt.sequence;
  co_return reverted;
}

Operations revertOperations() {
  using namespace schema;
  return {{"thread_revert",
           "Puts a thread's files and conversation back to a turn, saving them first, or undoes that.",
           Right::Operate,
           [] {
             return object(
                 {threadId(), optional("toTurn", integer(0), "The last turn to keep; 0 keeps none."),
                  optional("undo", boolean(), "Instead of toTurn. It works until another turn runs."),
                  optional("restoreFiles", boolean(), "False reverts the conversation alone."),
                  clientRequestId()});
           },
           revert}};
}

} // namespace t3::ops
