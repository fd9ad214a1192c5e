#include "../powers.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/base/zone.hpp"
#include "t3/core/hook_request.hpp"
#include "t3/engine/records.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/store/automation.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/locks.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"
#include "t3/workflows/schedules.hpp"
#include "t3/workflows/secret_files.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

using namespace core;

using ScheduleArgs = ScheduleTask::Args;

constexpr std::int64_t maxTasks = 20'000;

/// The first that is given of the arguments for the threads that a task launches.
std::optional<std::string> firstOfSetup(const ScheduleArgs& args) {
  const Json given = encode(args.setup);
  const auto found =
      std::find_if(given.begin(), given.end(), [](const Json& value) { return !value.is_null(); });
  return found == given.end() ? std::nullopt : std::optional(found.key());
}

std::optional<std::string> inSignature(const ScheduleArgs& args, std::string_view name) {
  return args.schedule ? optionalTextAt(member(*args.schedule, "signature"), name) : std::nullopt;
}

Result<> readTexts(const ScheduleArgs& args, const Schedule* before, Schedule& task) {
  if (before == nullptr && !(args.prompt && args.schedule)) {
    return fail(ErrorCode::BadArguments,
                "A new task needs prompt and schedule. To change one, give scheduledTaskId.");
  }
  task.prompt = args.prompt.value_or(task.prompt);
  T3_TRY(checkPrompt(task.prompt));
  task.title =
      oneLine(args.title.value_or(before != nullptr ? task.title : ellipsize(firstLine(task.prompt), 80)));
  return {};
}

Result<> readTiming(const ScheduleArgs& args, const Schedule* before, Schedule& task) {
  if (args.schedule) {
    T3_LET(trigger,
           readTrigger(*args.schedule, before != nullptr ? &before->trigger : nullptr, localZoneName()));
    task.trigger = std::move(trigger);
  }
  task.enabled = args.enabled.value_or(task.enabled);
  T3_TRY(retime(task, before, currentTime()));
  if (task.webhook() == nullptr) {
    task.token.clear();
    return {};
  }
  task.token = task.token.empty() ? std::string(hookTokenPrefix) + randomToken() : task.token;
  return checkTemplate(task.prompt);
}

/// The thread that the call binds the task to, or leaves it bound to.
Result<std::optional<ThreadId>> chooseThread(const Context& context, const ScheduleArgs& args,
                                             const Schedule* before) {
  if (args.threadId) {
    return !*args.threadId ? Result<std::optional<ThreadId>>() : context.threadId();
  }
  const auto bind = args.bindToCurrentThread;
  if (bind == true && !context.caller.threadId) {
    return invalid("bindToCurrentThread is for an agent in a thread. From outside, give threadId.");
  }
  if (bind || args.threadMode == ThreadMode::NewThread) {
    return bind == true ? context.caller.threadId : std::nullopt;
  }
  if (before != nullptr || !context.caller.threadId) {
    return before != nullptr ? before->threadId : std::nullopt;
  }
  T3_LET(own, context.ownThread());
  T3_LET(project, context.project());
  return own.thread.projectId == project.id ? context.caller.threadId : std::nullopt;
}

Result<> readBinding(const Context& context, const ScheduleArgs& args, const Schedule* before,
                     Schedule& task) {
  T3_LET(threadId, chooseThread(context, args, before));
  const bool unbinds = !threadId && task.threadId;
  const ThreadMode usual = unbinds                                                ? ThreadMode::NewThread
                           : threadId && task.threadMode == ThreadMode::NewThread ? ThreadMode::Continue
                                                                                  : task.threadMode;
  task.threadId = threadId;
  task.threadMode = args.threadMode.value_or(usual);
  if (task.threadMode == ThreadMode::NewThread && threadId) {
    return invalid("threadMode new_thread binds no thread. Leave one of the two out.");
  }
  if (const auto fresh = args.freshSession; fresh && task.threadMode != ThreadMode::NewThread) {
    task.threadMode = *fresh ? ThreadMode::FreshSession : ThreadMode::Continue;
  }
  if (args.projectId || (before == nullptr && !threadId)) {
    T3_LET(project, context.project());
    task.projectId = project.id;
  }
  return {};
}

void takeSetup(Schedule& task, const Thread& thread) {
  task.projectId = thread.projectId;
  task.modelSelection = thread.modelSelection;
  task.runtimeMode = thread.runtimeMode;
  task.interactionMode = thread.interactionMode;
  task.sandbox = thread.sandbox;
  task.network = thread.network;
}

Result<> checkBound(const Context& context, const ScheduleArgs& args, Schedule& task) {
  T3_LET(bound, currentThread(context.engine, *task.threadId));
  T3_TRY(checkMayChange(context.engine, context.caller, bound.thread));
  if (args.projectId && task.projectId != bound.thread.projectId) {
    return invalid("The task's thread is in another project. Leave projectId out, or unbind the task.");
  }
  if (const auto name = firstOfSetup(args)) {
    return invalid(
        "A task that is bound to a thread runs as that thread does. Leave {} out, or unbind the task.",
        *name);
  }
  takeSetup(task, bound.thread);
  return {};
}

/// Plans a launch that is never made, so that whatever would refuse each run refuses the save instead.
Async<Result<>> checkLaunch(const Context& context, const ScheduleArgs& args, const Schedule* before,
                            Schedule& task) {
  const LaunchSetup& setup = args.setup;
  T3_CO_LET(callers, readVariables(context, args.variables));
  auto variables = callers ? callers : engine::loadVariables(context.engine.layout(), task.id.value);
  Launch launch{.projectId = task.projectId.value,
                .title = task.title,
                .isForWebhook = task.webhook() != nullptr,
                .variables = std::move(variables),
                .baseCheck = BaseCheck::Later,
                .caller = context.caller};
  if (before != nullptr) {
    launch.model = {task.modelSelection.instanceId, task.modelSelection.model, task.modelSelection.options};
    launch.runtimeMode = task.runtimeMode;
    launch.interactionMode = task.interactionMode;
    launch.sandbox = task.sandbox;
    launch.network = setup.confinement.sandbox == Sandbox::None ? Network::Open : task.network;
  }
  const auto given = []<class T>(const std::optional<T>& value, std::optional<T>& place) {
    place = value ? value : place;
  };
  launch.model = toCore(setup.modelSelection).value_or(launch.model);
  given(setup.runtimeMode, launch.runtimeMode);
  given(setup.interactionMode, launch.interactionMode);
  given(setup.confinement.sandbox, launch.sandbox);
  given(setup.confinement.network, launch.network);
  task.caps = setup.noCaps == true ? LaunchCaps{} : task.caps;
  given(setup.caps.deadlineMs, task.caps.deadlineMs);
  given(setup.caps.maxTokens, task.caps.maxTokens);
  given(setup.caps.maxCostUsd, task.caps.maxCostUsd);
  launch.budget =
      toCore(Caps{task.caps.deadlineMs, task.caps.maxTokens, task.caps.maxCostUsd}, currentTime());
  if (launch.budget && task.threadMode != ThreadMode::NewThread) {
    co_return invalid("A budget or a deadline is for the new thread of each run, and this task keeps one "
                      "thread. Leave out one of the two.");
  }
  task.check = setup.verify ? toCore(setup.verify->optional()) : task.check;

  const bool hasOwn =
      before != nullptr && before->projectId == task.projectId && !(before->threadId && !task.threadId);
  launch.strategy = hasOwn ? std::optional(task.workspaceStrategy) : std::nullopt;
  given(toCore(setup.workspaceStrategy), launch.strategy);
  const bool isForStrangers = launch.isForWebhook && !namesMode(context.engine, task.projectId, launch);
  if (!launch.strategy && args.inProjectFolder && !isForStrangers) {
    launch.strategy = WorkspaceStrategy{};
  } else if (!launch.strategy) {
    T3_CO_LET(project, projectByPrefix(context.engine, task.projectId.value));
    launch.strategy = {.type = StrategyType::Worktree, .startFromOrigin = true};
    if (!co_await planWorkspace(context.engine, std::move(project), launch.strategy, task.title,
                                BaseCheck::Later)) {
      launch.strategy = WorkspaceStrategy{};
      // Only a worktree would keep their agent out of the user's own files.
      if (isForStrangers && !launch.sandbox && engine::probeSandbox()) {
        launch.sandbox = Sandbox::ReadOnly;
      }
    }
  } else if (launch.strategy->type == StrategyType::Worktree) {
    if (launch.strategy->branch && task.threadMode == ThreadMode::NewThread) {
      co_return invalid("Each run needs a branch of its own. Leave workspaceStrategy.branch out.");
    }
    launch.baseCheck =
        launch.strategy->baseRef && setup.workspaceStrategy ? BaseCheck::Now : BaseCheck::Later;
  }
  task.workspaceStrategy = *launch.strategy;
  T3_CO_LET(planned, co_await planLaunch(context.engine, std::move(launch)));
  takeSetup(task, planned.thread);
  co_return Result<>();
}

Result<> readPrecheck(const Context& context, const ScheduleArgs& args, const Schedule* before,
                      Schedule& task) {
  if (args.precheck) {
    task.precheck = args.precheck->transform([](const std::string& command) { return Precheck{command}; });
  }
  if (!task.precheck) {
    return {};
  }
  // An approval is for one command in one place.
  if (before != nullptr && before->precheck && before->precheck->command == task.precheck->command &&
      before->projectId == task.projectId && before->threadId == task.threadId &&
      before->sandbox == task.sandbox && before->network == task.network &&
      before->runtimeMode >= task.runtimeMode) {
    task.precheck = before->precheck;
    return {};
  }
  T3_LET(project, projectByPrefix(context.engine, task.projectId.value));
  task.precheck->approved = needsNoApproval(context.engine, project, context.caller, task.precheck->command);
  return {};
}

Async<Result<>> readSecret(const Context& context, const ScheduleArgs& args, Schedule& task) {
  SecretFiles& files = *context.services.secrets;
  if (task.webhook() == nullptr || !task.webhook()->signature) {
    task.secretFile.reset();
    co_return Result<>();
  }
  const auto typed = inSignature(args, "secret");
  const auto reference = inSignature(args, "secretRef");
  if ((typed && reference) || (!typed && !reference && !task.secretFile)) {
    co_return invalid("schedule.signature needs one of secret and secretRef. An agent gets a secretRef from "
                      "request_secret.");
  }
  if (!args.schedule) {
    co_return Result<>();
  }
  T3_CO_LET(secret, typed       ? Result<std::string>(*typed)
                    : reference ? files.read(*reference)
                                : files.readSigning(*task.secretFile));
  // A pasted secret often brings a line end along.
  secret = std::string(trim(secret));
  if (secret.empty() || secret.size() > maxSecretBytes) {
    co_return invalid("The signing secret is blank, or over 64 KiB. Give the one that the sender has.");
  }
  T3_CO_TRY(checkSigningSecret(*task.webhook()->signature, secret));
  if (typed || reference) {
    T3_CO_LET(name, co_await files.saveSigning(task.id, std::move(secret)));
    task.secretFile = std::move(name);
  }
  co_return Result<>();
}

Async<Result<>> edit(const Context& context, const ScheduleArgs& args, const Schedule* before,
                     Schedule& task) {
  T3_CO_TRY(readTexts(args, before, task));
  T3_CO_TRY(readTiming(args, before, task));
  T3_CO_TRY(readBinding(context, args, before, task));
  // The threads that it launches could read their project.
  T3_CO_TRY(task.threadId ? Result<>() : checkReach(context.caller, task.projectId));
  if (task.enabled && !task.threadId && context.engine.findProject(task.projectId) == nullptr) {
    co_return invalid(
        "The task's project was removed. Add its folder again with `t3 project add`, or give the "
        "task another projectId.");
  }
  if (task.threadId) {
    T3_CO_TRY(checkBound(context, args, task));
  } else if (before == nullptr || before->threadId || args.projectId || args.threadMode ||
             firstOfSetup(args) || args.setup.verify ||
             (context.caller.ceiling && (args.prompt || args.precheck))) {
    T3_CO_TRY(co_await checkLaunch(context, args, before, task));
  }
  T3_CO_TRY(readPrecheck(context, args, before, task));
  task.trusted = task.trusted && isUnlimited(context.caller);
  T3_CO_TRY(co_await readSecret(context, args, task));
  T3_CO_LET(variables, readVariables(context, args.variables));
  T3_CO_TRY(variables ? engine::saveVariables(context.engine.layout(), task.id.value, *variables)
                      : Result<>());
  T3_CO_TRY(co_await saveEdit(context, before, task));
  context.services.secrets->spend(inSignature(args, "secretRef").value_or(""));
  co_return Result<>();
}

} // namespace

Async<Result<LockedTask>> lockToChange(const Context& context, std::string prefix) {
  T3_CO_LET(named, store::scheduleByPrefix(context.engine.lookup(), prefix));
  auto hold = co_await context.services.locks->take(named.id.value);
  T3_CO_LET(task, store::scheduleByPrefix(context.engine.lookup(), named.id.value));
  T3_CO_TRY(checkReach(context.caller, task));
  T3_CO_TRY(checkWithin(task.powers(), context.caller));
  if (context.caller.reach && task.sandbox == Sandbox::Workspace && !task.threadId &&
      task.workspaceStrategy.type != StrategyType::Worktree &&
      task.creatorThreadId != context.caller.reach->threadId) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "That task's threads can write in a checkout that may not be yours. Ask the user.");
  }
  if (task.threadId && context.caller.ceiling) {
    T3_CO_LET(bound, currentThread(context.engine, *task.threadId));
    T3_CO_TRY(checkMayChange(context.engine, context.caller, bound.thread));
  }
  co_return LockedTask{std::move(hold), std::move(task)};
}

Async<Result<>> saveEdit(const Context& context, const Schedule* before, Schedule& task) {
  T3_CO_TRY(checkLive(context.engine, context.caller));
  SaveSchedule input{task};
  T3_CO_LET(changes,
            co_await engine::changeSchedule(context.engine, task.id, std::move(input), context.key()));
  task = std::move(changes.saved).value();
  if (before != nullptr && before->secretFile != task.secretFile) {
    context.services.secrets->removeSigning(before->secretFile);
  }
  co_return Result<>();
}

Async<Result<SavedSchedule>> saveSchedule(Context& context, const ScheduleArgs& args) {
  const auto key = context.key();
  Locks::Hold twins;
  if (key) {
    twins = co_await context.services.locks->take(key->value);
  }
  const bool isNew = !args.scheduledTaskId;
  T3_CO_LET(earlier, co_await context.engine.recall(key));
  if (earlier) {
    T3_CO_LET(task, store::scheduleByPrefix(context.engine.lookup(), earlier->receipt.subjectId));
    co_return SavedSchedule{task, isNew};
  }
  if (isNew) {
    T3_CO_LET(count, store::scheduleCount(context.engine.lookup()));
    if (count >= maxTasks) {
      co_return invalid("There are {} scheduled tasks, the limit. Delete some first.", maxTasks);
    }
    Schedule task{.id = {randomUuid()},
                  .origin = context.origin(),
                  .creatorThreadId = context.caller.threadId,
                  .createdAt = currentTime()};
    T3_CO_TRY(co_await edit(context, args, nullptr, task));
    co_return SavedSchedule{task, true};
  }
  T3_CO_LET(locked, co_await lockToChange(context, *args.scheduledTaskId));
  Schedule task = locked.task;
  T3_CO_TRY(co_await edit(context, args, &locked.task, task));
  co_return SavedSchedule{task, task.token != locked.task.token};
}

} // namespace t3::workflows
