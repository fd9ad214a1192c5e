// What a thread makes: tasks, and several threads at once.

#include "machines/machines.hpp"
#include "output.hpp"
#include "rights.hpp"
#include "target.hpp"
#include "tasks.hpp"
#include "views.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/git/git.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;
using namespace std::chrono_literals;
using store::ThreadRecord;

Task<Result<WorkspaceStrategy>> worktreeAtHead(Call& call, ThreadRecord own) {
  T3_CO_LET(project, call.project());
  const std::string folder = workingFolder(own.thread, own.control, project.workspaceRoot);
  T3_CO_LET(head, co_await call.engine.loop().offload(engine::Pool::Git, {},
                                                      [&] { return git::resolveBase(folder, {"HEAD"}); }));
  co_return WorkspaceStrategy{
      .type = StrategyType::Worktree, .baseRef = head.commit, .startFromOrigin = false};
}

Task<Result<SendMessage>> readBrief(Call& call, ThreadId parent) {
  T3_CO_TRY(checkPrompt(call.text("task")));
  T3_CO_LET(outputSchema, co_await readOutputSchema(call));
  const std::string& role = call.text("role");
  SendMessage brief{
      .message = call.message(
          (role.empty() || role == "general" ? "" : fmt::format("Your role in this task: {}.\n\n", role)) +
          call.text("task")),
      .outputSchema = outputSchema};
  const auto budget = readBudget(call).value_or(core::Budget{});
  brief.task = {.id = {randomUuid()},
                .parentThreadId = std::move(parent),
                .deadline = budget.deadline,
                .maxTokens = budget.maxTokens,
                .outputSchema = outputSchema};
  co_return brief;
}

Task<Result<engine::Command>> planTask(Call& call, ThreadRecord own,
                                       std::optional<std::string> environmentId) {
  T3_CO_TRY(checkRoom(call.engine, own.thread.id, {}));
  T3_CO_LET(brief, co_await readBrief(call, own.thread.id));
  std::string title = call.get<std::string>("title").value_or(ellipsize(firstLine(call.text("task")), 80));
  if (environmentId) {
    co_return co_await planRemoteTask(call, std::move(own), *environmentId, std::move(brief),
                                      std::move(title));
  }
  T3_CO_LET(launch, launchFor(call, own.thread, call.arguments));
  launch.title = std::move(title);
  launch.message = std::move(brief.message);
  launch.sandbox = call.get<Sandbox>("sandbox");
  launch.network = call.get<Network>("network");
  launch.check = call.get<Check>("verify");
  launch.outputSchema = std::move(brief.outputSchema);
  launch.task = std::move(brief.task);
  if (call.text("isolation") == "worktree") {
    T3_CO_LET(strategy, co_await worktreeAtHead(call, own));
    launch.strategy = std::move(strategy);
    launch.sharesCheckout = false;
  }
  T3_CO_LET(planned, co_await planLaunch(call.engine, std::move(launch)));
  co_return std::move(planned.command);
}

/// Ties the task to those that it follows, as they are stored now.
Result<engine::Command> withDependencies(const Call& call, engine::Command command) {
  SendMessage brief = *command.inputs.back().as<SendMessage>();
  std::vector<TaskId> open;
  std::optional<DelegatedTask> failed;
  for (const Json& given : arrayAt(call.arguments, "after")) {
    T3_LET(earlier, ownTask(call, {given.get<std::string>()}));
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
  command.guard = [&call, open, rights = std::move(command.guard)](const ThreadState& child) -> Result<> {
    T3_TRY(rights(child));
    return checkRoom(call.engine, *call.caller.threadId, open);
  };
  return command;
}

Task<Result<engine::Accepted>> openTask(Call& call, ThreadRecord own,
                                        std::optional<std::string> environmentId) {
  T3_CO_LET(planned, co_await planTask(call, own, std::move(environmentId)));
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), own.thread.id,
                               engine::CommitWaiter::Text::Ignored, 5s);
  for (;;) {
    T3_CO_LET(command, withDependencies(call, planned));
    auto accepted = co_await call.engine.dispatch(std::move(command));
    // The end of a task that it follows was decided, and is about to be stored.
    if (accepted || accepted.error().code != ErrorCode::Unavailable || !co_await commits.next()) {
      co_return accepted;
    }
  }
}

Reply delegate(Call& call) {
  T3_CO_LET(own, call.ownThread());
  T3_CO_LET(accepted, co_await call.engine.recall(call.key()));
  Json placement;
  if (!accepted) {
    T3_CO_LET(site, co_await chooseSite(call, own.thread));
    T3_CO_LET(opened, co_await openTask(call, own, site.environmentId));
    accepted = std::move(opened);
    placement = std::move(site.placement);
  }
  co_await awaitRemoteStart(call, {accepted->receipt.subjectId});

  std::optional<Duration> patience;
  if (call.text("mode") == "wait") {
    patience = std::max(call.timeout(), 1ms);
  }
  T3_CO_LET(view, co_await answerWithTask(call, accepted->receipt.outcome.taskId.value(), patience));
  if (!placement.is_null() && !accepted->repeated) {
    view["placement"] = std::move(placement);
  }
  co_return std::move(view);
}

Task<Result<engine::Accepted>> launchAll(Call& call, Thread own) {
  T3_CO_LET(earlier, co_await call.engine.recall(call.key()));
  if (earlier) {
    co_return *earlier;
  }
  std::optional<engine::Command> command;
  for (const Json& entry : arrayAt(call.arguments, "threads")) {
    T3_CO_LET(launch, launchFor(call, own, entry));
    if (const auto prompt = optionalTextAt(entry, "prompt")) {
      launch.message = call.message(*prompt);
    } else {
      launch.title = launch.title.value_or("New thread");
    }
    T3_CO_LET(planned, co_await planLaunch(call.engine, std::move(launch)));
    if (command) {
      command->others.emplace_back(planned.thread.id, std::move(planned.command.inputs));
    } else {
      command = std::move(planned.command);
    }
  }
  co_return co_await call.engine.dispatch(std::move(command).value());
}

Reply createThreads(Call& call) {
  T3_CO_LET(own, call.ownThread());
  T3_CO_LET(accepted, co_await launchAll(call, own.thread));
  std::vector<ThreadId> ids = accepted.receipt.otherIds;
  ids.insert(ids.begin(), {accepted.receipt.subjectId});
  Json threads = Json::array();
  for (const ThreadId& id : ids) {
    T3_CO_LET(record, call.engine.lookup().thread(id));
    const Thread& made = record.thread;
    threads.push_back({{"threadId", id.value},
                       {"link", threadLink(call.engine.environmentId(), made)},
                       {"runId", encode(made.latestRunId)},
                       {"status", nameOf(made.status)},
                       {"title", made.title},
                       {"createdBy", nameOf(made.createdBy)},
                       {"creationSource", nameOf(made.creationSource)},
                       {"providerInstanceId", made.providerInstanceId},
                       {"model", made.modelSelection.model}});
  }
  co_return Json{{"threads", std::move(threads)}};
}

Json delegateArguments() {
  using namespace schema;
  return object(withTarget(
      {required("task", anyText(), "The whole brief. The child sees nothing of your conversation."),
       optional("title", text(maxTitleCharacters)),
       optional("role", choice({"implementation", "research", "review", "design", "test", "general"})),
       optional("isolation", choice({"shared", "worktree"}),
                "shared, the default, is your checkout. worktree is a new one at your HEAD, without your "
                "uncommitted edits."),
       optional(
           "mode", choice({"async", "wait"}),
           "async, the default, returns at once. wait returns on a result, question, approval or timeout."),
       optional("timeoutMs", {{"type", "integer"}},
                "For wait: 30000 by default, 45000 at most. The task outlives it."),
       verifyArgument(), sandboxArgument(), networkArgument(), outputSchemaArgument(),
       optional("after", array(text(256), 0, 64),
                "Your tasks that must complete first. It gets their summaries."),
       deadlineArgument(), maxTokensArgument(), clientRequestId()}));
}

} // namespace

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

Operations delegateOperations() {
  using namespace schema;
  return {
      {"delegate_task",
       "Gives work to a child agent and wakes you with its result. For another provider or model, a separate "
       "checkout, or "
       "background work. Not for a thread that the user asked for, nor for what your own subagents or shell "
       "can do. "
       "Afterwards end your turn; do not poll.",
       Right::Operate, delegateArguments, delegate},
      {"create_threads",
       "Starts several separate conversations for the user in this checkout, all or none. Only for when the "
       "user asks for "
       "threads or chats; for parallel work of your own, use delegate_task.",
       Right::Operate,
       [] {
         return object(
             {required("threads", array(object(withTarget(
                                            {optional("prompt", anyText(), "Without one the thread is idle."),
                                             optional("title", text(maxTitleCharacters))})),
                                        1, 20)),
              clientRequestId()});
       },
       createThreads},
  };
}

} // namespace t3::ops
