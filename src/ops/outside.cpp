// A sandboxed agent's way to have one command run with the owner's rights.

#include "handlers.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/contract/requests.hpp"
#include "t3/git/git.hpp"
#include "t3/workflows/rights.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

constexpr std::size_t maxOutsideOutputBytes = 16U << 10U;

/// An agent whose call was cut off makes it again, with any key or none, and must find the same command.
Async<Result<RequestId>> askToRunOutside(const Call& call, const RunOutsideSandbox::Args& args,
                                         store::ThreadRecord own) {
  const auto key = call.key();
  const RequestId id{key ? derivedId(key->value) : randomUuid()};
  const auto& known = own.control.outsideCommands;
  if (const auto open = std::ranges::find(known, args.command, &OutsideCommand::command);
      open != known.end() && std::ranges::count(known, id, &OutsideCommand::id) == 0) {
    co_return open->id;
  }
  T3_CO_TRY(co_await call.dispatch(RunOutside{id, args.command, args.reason, args.timeoutMs}));
  co_return id;
}

std::string noteOn(const OutsideCommand& command) {
  switch (command.status) {
  case OutsideStatus::Declined:
    return "It was not allowed, and did not run. Do not ask again, or work around it. " + command.detail;
  case OutsideStatus::TimedOut:
    return fmt::format("It was ended after {} ms. timeoutMs gives it more.", command.timeoutMs);
  case OutsideStatus::Failed:
    return fmt::format("It {}, and may have done part of its work. Find out before you repeat it.",
                       command.detail);
  case OutsideStatus::Cancelled:
    return "It was withdrawn or stopped, or belongs to an earlier turn. This call runs nothing.";
  default:
    return command.hasEnded() ? "" : "It has not ended. Repeat the call to wait on; the command runs once.";
  }
}

RunOutsideSandbox::Result outsideView(const OutsideCommand& command, const std::optional<TurnItem>& item) {
  const auto* ran = item ? std::get_if<CommandExecution>(&item->detail) : nullptr;
  const std::string note(trim(noteOn(command)));
  return {std::string(command.hasEnded() ? nameOf(command.status) : "pending"),
          ran != nullptr ? ran->exitCode : std::nullopt,
          item ? keepHeadAndTail(item->text, maxOutsideOutputBytes) : "", onlyIf(!note.empty(), note)};
}

/// Git outside must see what the sandbox has just committed, and the sandbox what the command has done.
Async<Result<>> syncCheckout(Call& call, const store::ThreadRecord& own) {
  T3_CO_LET(project, call.project());
  const Path folder = workingFolder(own.thread, own.control, project.workspaceRoot);
  std::ignore = co_await call.engine.loop().runGit(engine::GitPool::Lookups, folder,
                                                   [&] { return git::locate(folder); });
  co_return Result<>();
}

Reply<RunOutsideSandbox> runOutside(Call& call, const RunOutsideSandbox::Args& args) {
  T3_CO_LET(own, call.ownThread());
  const ThreadId& threadId = own.thread.id;
  // The shell would get less than the person has read.
  if (args.command.contains('\0')) {
    co_return invalid("command has a NUL character. Take it out.");
  }
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), threadId,
                               engine::CommitWaiter::Text::Ignored, Duration(RunOutsideSandbox::longestMs));
  T3_CO_TRY(co_await syncCheckout(call, own));
  T3_CO_LET(id, co_await askToRunOutside(call, args, own));
  const auto waiting = call.beginWait();
  for (bool inTime = true;; inTime = co_await commits.next()) {
    T3_CO_LET(now, currentThread(call.engine, threadId));
    const auto found = std::ranges::find(now.control.outsideCommands, id, &OutsideCommand::id);
    const OutsideCommand command = found != now.control.outsideCommands.end()
                                       ? *found
                                       : OutsideCommand{.status = OutsideStatus::Cancelled};
    T3_CO_LET(item, call.engine.lookup().item(threadId, command.item.value_or(-1)));
    const bool isStored = command.hasEnded() && (!command.item || (item && !isOpen(item->status)));
    if (isStored) {
      T3_CO_TRY(co_await syncCheckout(call, own));
    }
    const bool hears = !call.caller.isListening || call.caller.isListening();
    // It is not waited for: a result that is lost must stay due, so the two go out together.
    if (isStored && hears) {
      spawn(call.engine.dispatch({.threadId = threadId, .inputs = {OutsideHeard{id}}}),
            [](const Result<engine::Accepted>&) {});
    }
    if (isStored || !hears || !inTime) {
      co_return outsideView(command, item);
    }
  }
}

} // namespace

Handlers outsideHandlers() {
  return {serve<RunOutsideSandbox, runOutside>()};
}

} // namespace t3::ops
