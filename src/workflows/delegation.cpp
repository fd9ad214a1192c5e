#include "t3/workflows/delegation.hpp"

#include "machines/remote_tasks.hpp"
#include "target.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/git/git.hpp"
#include "t3/store/tasks.hpp"
#include "t3/workflows/output_schema.hpp"
#include "t3/workflows/rights.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

using namespace core;
using store::ThreadRecord;

Async<Result<WorkspaceStrategy>> worktreeAtHead(Context& context, ThreadRecord own) {
  T3_CO_LET(project, context.project());
  const std::string folder = workingFolder(own.thread, own.control, project.workspaceRoot);
  T3_CO_LET(head, co_await context.engine.loop().runGit(engine::GitPool::Lookups, folder,
                                                        [&] { return git::resolveBase(folder, {"HEAD"}); }));
  co_return WorkspaceStrategy{
      .type = StrategyType::Worktree, .baseRef = head.commit, .startFromOrigin = false};
}

Async<Result<SendMessage>> readBrief(Context& context, const DelegateTask::Args& args, ThreadId parent) {
  T3_CO_TRY(checkPrompt(args.task));
  T3_CO_LET(outputSchema, co_await readOutputSchema(context.engine, args.setup.outputSchema));
  const TaskRole role = args.role.value_or(TaskRole::General);
  const std::string preface =
      role == TaskRole::General ? "" : fmt::format("Your role in this task: {}.\n\n", nameOf(role));
  SendMessage brief{.message = context.message(preface + args.task), .outputSchema = outputSchema};
  const auto budget = toCore(args.caps, currentTime()).value_or(core::Budget{});
  brief.task = {.id = {randomUuid()},
                .parentThreadId = std::move(parent),
                .deadline = budget.deadline,
                .maxTokens = budget.maxTokens,
                .maxCostUsd = budget.maxCostUsd,
                .outputSchema = outputSchema};
  co_return brief;
}

Async<Result<engine::Command>> planTask(Context& context, const DelegateTask::Args& args, ThreadRecord own,
                                        std::optional<std::string> environmentId) {
  T3_CO_TRY(checkRoom(context.engine, own.thread.id, {}));
  T3_CO_LET(brief, co_await readBrief(context, args, own.thread.id));
  std::string title = args.title.value_or(ellipsize(firstLine(args.task), 80));
  if (environmentId) {
    co_return co_await planRemoteTask(context, args.setup, std::move(own), *environmentId, std::move(brief),
                                      std::move(title));
  }
  T3_CO_LET(launch, launchFor(context, own.thread, args.setup.agent));
  launch.title = std::move(title);
  launch.message = std::move(brief.message);
  launch.sandbox = args.setup.confinement.sandbox;
  launch.network = args.setup.confinement.network;
  launch.check = toCore(args.setup.verify);
  launch.outputSchema = std::move(brief.outputSchema);
  launch.task = std::move(brief.task);
  if (args.setup.isolation == Isolation::Worktree) {
    T3_CO_LET(strategy, co_await worktreeAtHead(context, own));
    launch.strategy = std::move(strategy);
    launch.sharesCheckout = false;
  }
  T3_CO_LET(planned, co_await planLaunch(context.engine, std::move(launch)));
  co_return std::move(planned.command);
}

/// Ties the task to those that it follows, as they are stored now.
Result<engine::Command> withDependencies(const Context& context, const std::vector<TaskId>& after,
                                         engine::Command command) {
  SendMessage brief = *command.inputs.back().as<SendMessage>();
  std::vector<TaskId> open;
  std::optional<DelegatedTask> failed;
  for (const TaskId& id : after) {
    T3_LET(earlier, ownTask(context, id));
    if (earlier.completedAt && earlier.status == RunStatus::Completed) {
      brief.message.text += describeDependency(earlier);
    } else if (std::ranges::count(brief.task->after, earlier.id) == 0) {
      brief.task->after.push_back(earlier.id);
      if (earlier.completedAt) {
        failed = std::move(earlier);
      } else {
        open.push_back(earlier.id);
      }
    }
  }
  command.inputs.back() = std::move(brief);
  if (failed) {
    command.inputs.emplace_back(DependencyEnded{std::move(*failed)});
  }
  command.guard = [&context, open, rights = std::move(command.guard)](const ThreadState& child) -> Result<> {
    T3_TRY(rights(child));
    return checkRoom(context.engine, *context.caller.threadId, open);
  };
  return command;
}

Async<Result<engine::Accepted>> dispatchTask(Context& context, const std::vector<TaskId>& after,
                                             engine::Command planned) {
  engine::CommitWaiter commits(context.engine.feed(), context.engine.loop(), context.caller.threadId,
                               engine::CommitWaiter::Text::Ignored, 5s);
  for (;;) {
    T3_CO_LET(command, withDependencies(context, after, planned));
    auto accepted = co_await context.engine.dispatch(std::move(command));
    // The end of a task that it follows was decided, and is about to be stored.
    if (accepted || accepted.error().code != ErrorCode::Unavailable || !co_await commits.next()) {
      co_return accepted;
    }
  }
}

} // namespace

Async<Result<OpenedTask>> openTask(Context& context, DelegateTask::Args args) {
  T3_CO_LET(own, context.ownThread());
  T3_CO_LET(accepted, co_await context.engine.recall(context.key()));
  std::optional<Placement> placement;
  if (!accepted) {
    T3_CO_LET(site, co_await chooseSite(context, args.setup, own.thread));
    if (auto& target = args.setup.agent.target; target && !site.environmentId) {
      target->environmentId.reset();
    }
    T3_CO_LET(planned, co_await planTask(context, args, own, site.environmentId));
    T3_CO_LET(opened, co_await dispatchTask(context, args.after, std::move(planned)));
    accepted = std::move(opened);
    placement = accepted->repeated ? std::nullopt : std::move(site.placement);
  }
  co_await awaitRemoteStart(context, {accepted->receipt.subjectId});
  co_return OpenedTask{accepted->receipt.outcome.taskId.value(), std::move(placement)};
}

Async<Result<engine::Accepted>> launchAll(Context& context, const std::vector<NewThread>& threads) {
  T3_CO_LET(own, context.ownThread());
  T3_CO_LET(earlier, co_await context.engine.recall(context.key()));
  if (earlier) {
    co_return *earlier;
  }
  std::optional<engine::Command> command;
  for (const NewThread& entry : threads) {
    T3_CO_LET(launch, launchFor(context, own.thread, entry.agent));
    launch.title = entry.title;
    if (entry.prompt) {
      launch.message = context.message(*entry.prompt);
    } else {
      launch.title = launch.title.value_or("New thread");
    }
    T3_CO_LET(planned, co_await planLaunch(context.engine, std::move(launch)));
    if (command) {
      command->others.emplace_back(planned.thread.id, std::move(planned.command.inputs));
    } else {
      command = std::move(planned.command);
    }
  }
  co_return co_await context.engine.dispatch(std::move(command).value());
}

Result<DelegatedTask> ownTask(const Context& context, const TaskId& id) {
  if (!context.caller.threadId) {
    return needsThread(context.operation);
  }
  T3_LET(task, store::task(context.engine.lookup(), id));
  if (!task || task->parentThreadId != *context.caller.threadId) {
    return fail(ErrorCode::TaskNotFound,
                "You delegated no task \"{}\". Use a taskId from delegate_task or from a wake.", id.value);
  }
  return std::move(*task);
}

Result<> checkRoom(engine::Engine& engine, const ThreadId& parent, const std::vector<TaskId>& dependencies) {
  T3_LET(own, currentThread(engine, parent));
  const config::Limits limits = engine.settings()->limits;
  if (own.control.depth >= limits.delegationDepth) {
    return invalid("Tasks can be nested {} deep, and yours is at that limit. Do this work yourself.",
                   limits.delegationDepth);
  }
  if (own.control.children.size() >= limits.openChildren) {
    return invalid("You have {} open tasks, the limit. End your turn, and delegate more after a wake.",
                   limits.openChildren);
  }
  const auto isOpen = [&](const TaskId& id) {
    return std::ranges::count(own.control.children, id, &Child::taskId) > 0;
  };
  return std::ranges::all_of(dependencies, isOpen)
             ? Result<>()
             : fail(ErrorCode::Unavailable, "A task in `after` has only just ended. Make the call again.");
}

} // namespace t3::workflows
