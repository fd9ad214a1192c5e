#include "t3/engine/intents.hpp"

#include "t3/base/random.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/git/swap.hpp"

namespace t3::engine {
namespace {

using namespace core;

constexpr int maxIntentWaits = 100;

Result<IntentEnd> endOf(const config::Layout& layout, const ThreadId& id, const FinishIntent& effect) {
  const Intent& intent = effect.intent;
  const Path record = layout.intents() / intent.id;
  if (intent.kind == IntentKind::Commit) {
    T3_TRY(git::finishCommit(record));
    return IntentEnd{};
  }
  if (intent.kind == IntentKind::Removal) {
    T3_LET(isGone,
           intent.done || !effect.worktree ? false : git::resumeRemoval(ownWorktree(id, *effect.worktree)));
    return IntentEnd{.worktreeIsGone = isGone};
  }
  T3_LET(end, git::finishSwap({intent.checkout, record},
                              intent.done ? git::SwapOutcome::Keep : git::SwapOutcome::Undo,
                              intent.rescueRef(id)));
  if (intent.done && intent.headMove) {
    T3_TRY(git::moveHead(intent.checkout, intent.headMove->from, intent.headMove->to));
  }
  return IntentEnd{std::move(end.kept), std::move(end.rescued)};
}

/// An agent may ask for several at once, and each then waits for the one before.
Async<Result<store::ThreadRecord>> storeIntent(Engine& engine, ThreadId id, Intent intent) {
  for (int waits = 0;; ++waits) {
    T3_CO_LET(free, co_await awaitThread(
                        engine, id, [](const ThreadState& state) { return !state.control.intent; },
                        std::chrono::minutes(5)));
    const ThreadState* live = engine.liveThread(id);
    if (free && live != nullptr && live->control.intent && waits < maxIntentWaits) {
      // Another has just been decided, and is not stored yet.
      co_await CommitWaiter(engine.feed(), engine.loop(), id, CommitWaiter::Text::Ignored,
                            std::chrono::seconds(1))
          .next();
      continue;
    }
    const BeginIntent input{intent};
    T3_CO_TRY(co_await engine.give(id, input));
    co_return free.value_or(store::ThreadRecord{});
  }
}

} // namespace

std::string laneOf(const Intent& intent) {
  return intent.kind == IntentKind::Removal ? intent.repository : intent.checkout;
}

IntentFinished finishIntent(const config::Layout& layout, const ThreadId& id, const FinishIntent& effect) {
  auto end = endOf(layout, id, effect);
  // A kill may have left a draft of its record.
  for (const Path& file : listFolder(layout.intents())) {
    if (file.has_extension() && file.stem() == effect.intent.id) {
      removeAll(file);
    }
  }
  return {effect.intent.id, end ? std::move(*end) : IntentEnd{.problem = end.error().message}};
}

Async<Result<IntentResult>> carryOutIntent(Engine& engine, ThreadId id, Intent intent, IntentWork work) {
  intent.id = randomUuid();
  T3_CO_LET(record, co_await storeIntent(engine, id, intent));
  const config::Layout& layout = engine.layout();
  auto command = co_await engine.loop().runGit(GitPool::Files, intent.repository, laneOf(intent),
                                               [&]() -> Result<Command> {
                                                 T3_TRY(makePrivateFolder(layout.intents()));
                                                 return work(intent, layout.intents() / intent.id);
                                               });
  Result<Accepted> accepted = std::unexpected(command ? Error{} : command.error());
  if (command) {
    command->threadId = id;
    command->reachesDeleted = intent.kind == IntentKind::Removal;
    if (command->inputs.empty() || command->inputs.front().as<IntentDone>() == nullptr) {
      command->inputs.emplace(command->inputs.begin(), IntentDone{intent.id});
    }
    accepted = co_await engine.dispatch(std::move(*command));
  }
  intent.done = accepted && !accepted->repeated;

  const FinishIntent effect{intent, record.control.worktree};
  T3_CO_LET(finished, co_await engine.loop().runGit(
                          GitPool::Files, intent.repository, laneOf(intent),
                          [&]() -> Result<IntentFinished> { return finishIntent(layout, id, effect); }));
  const std::string leftovers = describeLeftovers(id, intent, finished.end);
  // If this cannot be stored, the next daemon finds nothing left to do.
  std::ignore = co_await engine.give(id, std::move(finished));
  if (!accepted) {
    co_return fail(accepted.error().code, "{}{}{}", accepted.error().message, leftovers.empty() ? "" : " ",
                   leftovers);
  }
  IntentResult result{accepted->receipt.sequence};
  if (!leftovers.empty()) {
    result.warnings.push_back(leftovers);
  }
  co_return result;
}

Async<Result<FileResult>> changeFiles(Engine& engine, FileRequest request) {
  const Path& top = request.checkout.top;
  FileResult result;
  const IntentWork work = [&](const Intent& intent, const Path& record) -> Result<Command> {
    // With no earlier snapshot to lean on, it is exact in every file.
    T3_LET(now, git::capture(top));
    T3_LET(wanted, request.wanted(now.commit));
    result.saved = {intent.savedRef(request.threadId), now.commit, wanted};
    T3_LET(submodules, git::keepSnapshot(top, now.commit, result.saved.ref, git::Keep::AllSubmodules));
    T3_LET(more, intent.kind == IntentKind::Revert
                     ? git::keepSnapshot(top, wanted, result.saved.ref + "-after")
                     : std::vector<std::string>());
    submodules.insert(submodules.end(), more.begin(), more.end());
    T3_LET(files, git::swapFiles({top, record}, now.commit, wanted));
    result.files = statsOf(files);
    Command command = request.record(result.saved);
    command.inputs.emplace(command.inputs.begin(), IntentDone{intent.id, std::move(submodules)});
    return command;
  };
  const Intent intent{.kind = request.kind,
                      .checkout = top.string(),
                      .repository = request.checkout.commonDir.string(),
                      .headMove = request.headMove};
  T3_CO_LET(done, co_await carryOutIntent(engine, request.threadId, intent, work));
  result.intent = std::move(done);
  co_return result;
}

Async<Result<FileResult>> previewFiles(Engine& engine, FileRequest request) {
  const Path& top = request.checkout.top;
  co_return co_await engine.loop().runGit(GitPool::Files, top, top.string(), [&]() -> Result<FileResult> {
    T3_LET(now, git::capture(top));
    T3_LET(wanted, request.wanted(now.commit));
    T3_LET(files, git::previewSwap(top, now.commit, wanted));
    return FileResult{statsOf(files)};
  });
}

} // namespace t3::engine
