#include "t3/engine/intents.hpp"

#include "t3/base/random.hpp"
#include "t3/base/ranges.hpp"
#include "t3/engine/changes.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/companions.hpp"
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

struct IntentStep {
  ThreadId threadId;
  Intent intent;
  IntentWork work;
  /// Set once the intent is stored.
  std::optional<Control> control;
};

/// Gives the command of the last step, with the inputs of the others.
Async<Result<Command>> takeSteps(Engine& engine, std::vector<IntentStep>& steps) {
  const config::Layout& layout = engine.layout();
  Command whole;
  for (IntentStep& step : steps) {
    Intent& intent = step.intent;
    intent.id = randomUuid();
    T3_CO_LET(record, co_await storeIntent(engine, step.threadId, intent));
    step.control = std::move(record.control);
    T3_CO_LET(command, co_await engine.loop().runGit(GitPool::Files, intent.repository, laneOf(intent),
                                                     [&]() -> Result<Command> {
                                                       T3_TRY(makePrivateFolder(layout.intents()));
                                                       return step.work(intent, layout.intents() / intent.id);
                                                     }));
    command.threadId = step.threadId;
    command.reachesDeleted = intent.kind == IntentKind::Removal;
    if (command.inputs.empty() || command.inputs.front().as<IntentDone>() == nullptr) {
      command.inputs.emplace(command.inputs.begin(), IntentDone{intent.id});
    }
    if (&step != &steps.front()) {
      command.others = std::move(whole.others);
      command.others.emplace_back(whole.threadId, std::move(whole.inputs));
    }
    whole = std::move(command);
  }
  co_return whole;
}

/// All their outcomes are stored in one commit, so all of them stay or all are undone.
Async<Result<IntentResult>> carryOutTogether(Engine& engine, std::vector<IntentStep> steps) {
  auto command = co_await takeSteps(engine, steps);
  Result<Accepted> accepted = std::unexpected(command ? Error{} : command.error());
  if (command) {
    accepted = co_await engine.dispatch(std::move(*command));
  }
  std::erase_if(steps, [](const IntentStep& step) { return !step.control; });
  std::vector<std::string> warnings;
  for (IntentStep& step : steps) {
    Intent& intent = step.intent;
    intent.done = accepted && !accepted->repeated;
    const FinishIntent effect{intent, step.control->worktree};
    T3_CO_LET(finished, co_await engine.loop().runGit(GitPool::Files, intent.repository, laneOf(intent),
                                                      [&]() -> Result<IntentFinished> {
                                                        return finishIntent(engine.layout(), step.threadId,
                                                                            effect);
                                                      }));
    if (std::string leftovers = describeLeftovers(step.threadId, intent, finished.end); !leftovers.empty()) {
      warnings.push_back(std::move(leftovers));
    }
    // If this cannot be stored, the next daemon finds nothing left to do.
    std::ignore = co_await engine.give(step.threadId, std::move(finished));
  }
  if (!accepted) {
    warnings.insert(warnings.begin(), accepted.error().message);
    co_return fail(accepted.error().code, "{}", joined(warnings, " ", std::identity()));
  }
  co_return IntentResult{accepted->receipt.sequence, std::move(warnings)};
}

/// Blocks. The companions come first, so the thread's own part records what they have saved too.
Result<Command> swapPart(const FileRequest& part, const Intent& intent, const Path& record,
                         FileResult& result) {
  const Path& top = part.checkout.top;
  // With no earlier snapshot to lean on, it is exact in every file.
  T3_LET(now, git::capture(top));
  T3_LET(wanted, part.wanted(now.commit));
  SavedFiles saved{intent.savedRef(part.threadId), now.commit, wanted};
  T3_LET(submodules, git::keepSnapshot(top, now.commit, saved.ref, git::Keep::AllSubmodules));
  T3_LET(more, intent.kind == IntentKind::Revert ? git::keepSnapshot(top, wanted, saved.ref + "-after")
                                                 : std::vector<std::string>());
  submodules.insert(submodules.end(), more.begin(), more.end());
  T3_LET(files, git::swapFiles({top, record}, now.commit, wanted));
  addPrefixed(result.files, part.prefix, statsOf(files));
  if (part.prefix.empty()) {
    saved.companions = std::move(result.saved.companions);
    result.saved = std::move(saved);
  } else {
    result.saved.companions.push_back(std::move(saved));
  }
  Command command = part.record(result.saved);
  command.inputs.emplace(command.inputs.begin(), IntentDone{intent.id, std::move(submodules)});
  return command;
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
  std::vector<IntentStep> steps;
  steps.push_back({std::move(id), std::move(intent), std::move(work)});
  return carryOutTogether(engine, std::move(steps));
}

Async<Result<FileResult>> changeFiles(Engine& engine, FileRequest request) {
  FileResult result;
  std::vector<IntentStep> steps;
  for (std::size_t at = 0; at <= request.companions.size(); ++at) {
    const FileRequest& part = at < request.companions.size() ? request.companions[at] : request;
    steps.push_back(
        {part.threadId,
         {.kind = request.kind,
          .checkout = part.checkout.top.string(),
          .repository = part.checkout.commonDir.string(),
          .headMove = part.headMove},
         [&](const Intent& intent, const Path& record) { return swapPart(part, intent, record, result); }});
  }
  T3_CO_LET(done, co_await carryOutTogether(engine, std::move(steps)));
  result.intent = std::move(done);
  co_return result;
}

Async<Result<FileResult>> previewFiles(Engine& engine, FileRequest request) {
  FileResult result;
  for (std::size_t at = 0; at <= request.companions.size(); ++at) {
    const FileRequest& part = at == 0 ? request : request.companions[at - 1];
    const Path& top = part.checkout.top;
    T3_CO_TRY(co_await engine.loop().runGit(GitPool::Files, top, top.string(), [&]() -> Result<> {
      T3_LET(now, git::capture(top));
      T3_LET(wanted, part.wanted(now.commit));
      T3_LET(files, git::previewSwap(top, now.commit, wanted));
      addPrefixed(result.files, part.prefix, statsOf(files));
      return {};
    }));
  }
  co_return result;
}

} // namespace t3::engine
