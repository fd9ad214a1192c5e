// A sandboxed agent's way to have one command run with the owner's rights.

#include "rights.hpp"
#include "table.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/git/git.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;

constexpr std::size_t maxOutsideOutputBytes = 16U << 10U;
constexpr std::int64_t longestOutsideMs = 3'600'000;

/// An agent whose call was cut off makes it again, with any key or none, and must find the same command.
Task<Result<RequestId>> askToRunOutside(const Call& call, store::ThreadRecord own) {
  const auto key = call.key();
  const RequestId id{key ? derivedId(key->value) : randomUuid()};
  const auto& known = own.control.outsideCommands;
  if (const auto open = std::ranges::find(known, call.text("command"), &OutsideCommand::command);
      open != known.end() && std::ranges::count(known, id, &OutsideCommand::id) == 0) {
    co_return open->id;
  }
  engine::Command command = call.command(own.thread.id);
  command.inputs.emplace_back(
      RunOutside{id, call.text("command"), call.text("reason"), call.number("timeoutMs", 600'000)});
  T3_CO_TRY(co_await call.engine.dispatch(std::move(command)));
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

Json outsideView(const OutsideCommand& command, const std::optional<TurnItem>& item) {
  const auto* ran = item ? std::get_if<CommandExecution>(&item->detail) : nullptr;
  Json view = {{"status", command.hasEnded() ? nameOf(command.status) : "pending"},
               {"exitCode", ran != nullptr ? encode(ran->exitCode) : Json()},
               {"output", item ? keepHeadAndTail(item->text, maxOutsideOutputBytes) : ""}};
  if (const std::string note = noteOn(command); !note.empty()) {
    view["note"] = trim(note);
  }
  return view;
}

/// Git outside must see what the sandbox has just committed, and the sandbox what the command has done.
Task<Result<>> syncCheckout(Call& call, const store::ThreadRecord& own) {
  T3_CO_LET(project, call.project());
  const Path folder = workingFolder(own.thread, own.control, project.workspaceRoot);
  std::ignore =
      co_await call.engine.loop().offload(engine::Pool::Chores, {}, [&] { return git::locate(folder); });
  co_return Result<>();
}

Reply runOutside(Call& call) {
  T3_CO_LET(own, call.ownThread());
  const ThreadId& threadId = own.thread.id;
  // The shell would get less than the person has read.
  if (call.text("command").contains('\0')) {
    co_return invalid("command has a NUL character. Take it out.");
  }
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), threadId,
                               engine::CommitWaiter::Text::Ignored, Duration(longestOutsideMs));
  T3_CO_TRY(co_await syncCheckout(call, own));
  T3_CO_LET(id, co_await askToRunOutside(call, own));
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

Json outsideArguments() {
  using namespace schema;
  Json timeout = integer(1);
  timeout["maximum"] = longestOutsideMs;
  return object({required("command", text(8000), "Run by sh in your folder, with no input."),
                 required("reason", text(500), "Shown to the user."),
                 optional("timeoutMs", timeout, "600000 by default."), clientRequestId()});
}

} // namespace

Operations outsideOperations() {
  return {{"t3_run_outside",
           "Runs a command outside your sandbox, with the user's rights, once they allow it. Only for what "
           "the sandbox blocks.",
           Right::Operate, outsideArguments, runOutside}};
}

} // namespace t3::ops
