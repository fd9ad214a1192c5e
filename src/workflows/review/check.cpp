// Changing a thread's check, and running it with no turn.

#include "t3/engine/checkouts.hpp"
#include "t3/engine/setup.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/review.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::workflows {
namespace {

/// For a thread that has none.
Async<Result<core::Check>> fallbackCheck(engine::Engine& engine, const store::ThreadRecord& record) {
  T3_CO_LET(project, projectByPrefix(engine, record.thread.projectId.value));
  const config::ThreadDefaults defaults = engine.settings()->defaultsFor(project.id);
  const auto baseRef = record.control.worktree ? record.control.worktree->baseRef : std::nullopt;
  T3_CO_LET(check, co_await engine.loop().runGit(engine::GitPool::Lookups, project.workspaceRoot, [&] {
    return engine::projectCheck(defaults, project.workspaceRoot, baseRef);
  }));
  if (!check) {
    co_return invalid(
        "Neither the thread nor its project has a check. Give one with --verify, or set defaultVerify.");
  }
  co_return std::move(*check);
}

} // namespace

Result<> addCheckChange(const Context& context, const Verify& verify, engine::Command& command) {
  T3_LET(record, currentThread(context.engine, command.threadId));
  T3_LET(project, projectByPrefix(context.engine, record.thread.projectId.value));
  core::Check check = toCore(verify);
  const auto& before = record.control.check;
  check.approved = (before && before->approved && before->command == check.command) ||
                   needsNoApproval(context.engine, project, context.caller, check.command);
  if (context.caller.ceiling) {
    // Nothing can tell whether one command proves as much as another.
    command.guard = [wanted = check.command,
                     rights = std::move(command.guard)](const core::ThreadState& state) -> Result<> {
      T3_TRY(rights(state));
      return !state.control.check || state.control.check->command == wanted
                 ? Result<>()
                 : fail(ErrorCode::CapabilityDenied, "The thread has a check, and only a person may replace "
                                                     "it. Leave out verify, or ask the user.");
    };
  }
  command.inputs.emplace_back(core::SetCheck{std::move(check)});
  return {};
}

Reply<ThreadCheck> checkAgain(Context& context, const ThreadCheck::Args& args) {
  engine::Engine& engine = context.engine;
  T3_CO_LET(id, context.threadId());
  T3_CO_TRY(co_await engine::awaitCheckpoints(engine, id));
  T3_CO_LET(record, engine.lookup().thread(id));
  const bool takesDefault = !args.verify && !record.control.check;
  engine::Command command = context.command(id);
  command.guard = [takesDefault,
                   rights = std::move(command.guard)](const core::ThreadState& state) -> Result<> {
    if (state.thread.state == core::WorkState::Landing) {
      return invalid(
          "The thread is being landed, which checks it. Wait, or cancel that with `t3 land cancel`.");
    }
    if (takesDefault && state.control.check) {
      return invalid("The thread has just been given a check. Run the command again.");
    }
    return rights ? rights(state) : Result<>();
  };
  if (args.verify) {
    T3_CO_TRY(addCheckChange(context, *args.verify, command));
  } else if (takesDefault) {
    T3_CO_LET(check, co_await fallbackCheck(engine, record));
    command.inputs.emplace_back(core::SetCheck{std::move(check)});
  }
  command.inputs.emplace_back(core::RunCheck{});
  T3_CO_LET(accepted, co_await engine.dispatch(std::move(command)));
  co_return ThreadCheck::Result{id, accepted.receipt.outcome.runId.value(),
                                accepted.receipt.outcome.status.value()};
}

} // namespace t3::workflows
