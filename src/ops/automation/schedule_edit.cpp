// Making and patching a task.

#include "../launch.hpp"
#include "../powers.hpp"
#include "../projects.hpp"
#include "../rights.hpp"
#include "automation.hpp"
#include "schedules.hpp"
#include "secrets.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/base/zone.hpp"
#include "t3/core/hook_request.hpp"
#include "t3/engine/sandbox.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;

constexpr std::int64_t maxTasks = 20'000;

bool hasAny(const Call& call, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return call.arguments.contains(name); });
}

const Json& givenSignature(const Call& call) {
  return member(member(call.arguments, "schedule"), "signature");
}

Result<> readTexts(const Call& call, const Schedule* before, Schedule& task) {
  if (before == nullptr && !(call.arguments.contains("prompt") && call.arguments.contains("schedule"))) {
    return fail(ErrorCode::BadArguments,
                "A new task needs prompt and schedule. To change one, give scheduledTaskId.");
  }
  task.prompt = call.get<std::string>("prompt").value_or(task.prompt);
  T3_TRY(checkPrompt(task.prompt));
  task.title = oneLine(call.get<std::string>("title").value_or(
      before != nullptr ? task.title : ellipsize(firstLine(task.prompt), 80)));
  return {};
}

Result<> readTiming(const Call& call, const Schedule* before, Schedule& task) {
  if (call.arguments.contains("schedule")) {
    T3_LET(trigger, readTrigger(call.arguments["schedule"], before != nullptr ? &before->trigger : nullptr,
                                localZoneName()));
    task.trigger = std::move(trigger);
  }
  task.enabled = flagAt(call.arguments, "enabled", task.enabled);
  if (before == nullptr || task.trigger != before->trigger || task.enabled != before->enabled) {
    reschedule(task, currentTime());
    task.failuresInARow = 0;
    task.pausedReason = task.enabled ? std::nullopt : task.pausedReason;
    if (const auto* once = std::get_if<Once>(&task.trigger);
        once != nullptr && task.enabled && !task.nextRunAt) {
      return invalid("runAt, {}, has passed. Give a time in the future.", formatTime(once->runAt));
    }
  }
  if (task.webhook() == nullptr) {
    task.token.clear();
    return {};
  }
  task.token = task.token.empty() ? std::string(hookTokenPrefix) + randomToken() : task.token;
  return checkTemplate(task.prompt);
}

/// The thread that the call binds the task to, or leaves it bound to.
Result<std::optional<ThreadId>> chooseThread(const Call& call, const Schedule* before) {
  if (call.arguments.contains("threadId")) {
    return call.arguments["threadId"].is_null() ? Result<std::optional<ThreadId>>() : call.threadId();
  }
  const auto bind = call.get<bool>("bindToCurrentThread");
  if (bind == true && !call.caller.threadId) {
    return invalid("bindToCurrentThread is for an agent in a thread. From outside, give threadId.");
  }
  if (bind || call.get<ThreadMode>("threadMode") == ThreadMode::NewThread) {
    return bind == true ? call.caller.threadId : std::nullopt;
  }
  if (before != nullptr || !call.caller.threadId) {
    return before != nullptr ? before->threadId : std::nullopt;
  }
  T3_LET(own, call.ownThread());
  T3_LET(project, call.project());
  return own.thread.projectId == project.id ? call.caller.threadId : std::nullopt;
}

Result<> readBinding(const Call& call, const Schedule* before, Schedule& task) {
  T3_LET(threadId, chooseThread(call, before));
  const bool unbinds = !threadId && task.threadId;
  const ThreadMode usual = unbinds                                                ? ThreadMode::NewThread
                           : threadId && task.threadMode == ThreadMode::NewThread ? ThreadMode::Continue
                                                                                  : task.threadMode;
  task.threadId = threadId;
  task.threadMode = call.get<ThreadMode>("threadMode").value_or(usual);
  if (task.threadMode == ThreadMode::NewThread && threadId) {
    return invalid("threadMode new_thread binds no thread. Leave one of the two out.");
  }
  if (const auto fresh = call.get<bool>("freshSession"); fresh && task.threadMode != ThreadMode::NewThread) {
    task.threadMode = *fresh ? ThreadMode::FreshSession : ThreadMode::Continue;
  }
  if (call.arguments.contains("projectId") || (before == nullptr && !threadId)) {
    T3_LET(project, call.project());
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

Result<> checkBound(const Call& call, Schedule& task) {
  T3_LET(bound, currentThread(call.engine, *task.threadId));
  T3_TRY(checkMayChange(call.engine, call.caller, bound.thread));
  if (call.arguments.contains("projectId") && task.projectId != bound.thread.projectId) {
    return invalid("The task's thread is in another project. Leave projectId out, or unbind the task.");
  }
  for (const std::string_view name : {"modelSelection", "runtimeMode", "interactionMode", "sandbox",
                                      "network", "verify", "workspaceStrategy"}) {
    if (!member(call.arguments, name).is_null()) {
      return invalid(
          "A task that is bound to a thread runs as that thread does. Leave {} out, or unbind the task.",
          name);
    }
  }
  takeSetup(task, bound.thread);
  return {};
}

/// Plans a launch that is never made, so that whatever would refuse each run refuses the save instead.
Task<Result<>> checkLaunch(const Call& call, const Schedule* before, Schedule& task) {
  T3_CO_LET(callers, readVariables(call));
  auto variables = callers ? callers : engine::loadVariables(call.engine.layout(), task.id.value);
  Launch launch{.projectId = task.projectId.value,
                .title = task.title,
                .isForWebhook = task.webhook() != nullptr,
                .variables = std::move(variables),
                .baseCheck = BaseCheck::Later,
                .caller = call.caller};
  if (before != nullptr) {
    launch.model = {task.modelSelection.instanceId, task.modelSelection.model, task.modelSelection.options};
    launch.runtimeMode = task.runtimeMode;
    launch.interactionMode = task.interactionMode;
    launch.sandbox = task.sandbox;
    launch.network = call.get<Sandbox>("sandbox") == Sandbox::None ? Network::Open : task.network;
  }
  const auto given = [&]<class T>(std::string_view name, std::optional<T>& value) {
    value = call.arguments.contains(name) ? call.get<T>(name) : value;
  };
  launch.model = call.get<engine::ModelWish>("modelSelection").value_or(launch.model);
  given("runtimeMode", launch.runtimeMode);
  given("interactionMode", launch.interactionMode);
  given("sandbox", launch.sandbox);
  given("network", launch.network);
  given("verify", task.check);

  const bool hasOwn =
      before != nullptr && before->projectId == task.projectId && !(before->threadId && !task.threadId);
  launch.strategy = hasOwn ? std::optional(task.workspaceStrategy) : std::nullopt;
  given("workspaceStrategy", launch.strategy);
  const bool isForStrangers = launch.isForWebhook && !namesMode(call.engine, task.projectId, launch);
  if (!launch.strategy && call.flag("inProjectFolder") && !isForStrangers) {
    launch.strategy = WorkspaceStrategy{};
  } else if (!launch.strategy) {
    T3_CO_LET(project, projectByPrefix(call.engine, task.projectId.value));
    launch.strategy = {.type = StrategyType::Worktree, .startFromOrigin = true};
    if (!co_await planWorkspace(call.engine, std::move(project), launch.strategy, task.title,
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
    launch.baseCheck = launch.strategy->baseRef && call.arguments.contains("workspaceStrategy")
                           ? BaseCheck::Now
                           : BaseCheck::Later;
  }
  task.workspaceStrategy = *launch.strategy;
  T3_CO_LET(planned, co_await planLaunch(call.engine, std::move(launch)));
  takeSetup(task, planned.thread);
  co_return Result<>();
}

Result<> readPrecheck(const Call& call, const Schedule* before, Schedule& task) {
  if (call.arguments.contains("precheck")) {
    const auto command = call.get<std::string>("precheck");
    task.precheck = command ? std::optional(Precheck{*command}) : std::nullopt;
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
  T3_LET(project, projectByPrefix(call.engine, task.projectId.value));
  task.precheck->approved = needsNoApproval(call.engine, project, call.caller, task.precheck->command);
  return {};
}

Task<Result<>> readSecret(const Call& call, Schedule& task) {
  SecretFiles& files = call.services.automation->secrets;
  if (task.webhook() == nullptr || !task.webhook()->signature) {
    task.secretFile.reset();
    co_return Result<>();
  }
  const auto typed = optionalTextAt(givenSignature(call), "secret");
  const auto reference = optionalTextAt(givenSignature(call), "secretRef");
  if ((typed && reference) || (!typed && !reference && !task.secretFile)) {
    co_return invalid("schedule.signature needs one of secret and secretRef. An agent gets a secretRef from "
                      "request_secret.");
  }
  if (!call.arguments.contains("schedule")) {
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

Task<Result<>> edit(const Call& call, const Schedule* before, Schedule& task) {
  T3_CO_TRY(readTexts(call, before, task));
  T3_CO_TRY(readTiming(call, before, task));
  T3_CO_TRY(readBinding(call, before, task));
  // The threads that it launches could read their project.
  T3_CO_TRY(task.threadId ? Result<>() : checkReach(call.caller, task.projectId));
  if (task.enabled && !task.threadId && call.engine.findProject(task.projectId) == nullptr) {
    co_return invalid(
        "The task's project was removed. Add its folder again with `t3 project add`, or give the "
        "task another projectId.");
  }
  if (task.threadId) {
    T3_CO_TRY(checkBound(call, task));
  } else if (before == nullptr || before->threadId ||
             hasAny(call, {"projectId", "modelSelection", "runtimeMode", "interactionMode", "sandbox",
                           "network", "verify", "workspaceStrategy", "threadMode"}) ||
             (call.caller.ceiling && hasAny(call, {"prompt", "precheck"}))) {
    T3_CO_TRY(co_await checkLaunch(call, before, task));
  }
  T3_CO_TRY(readPrecheck(call, before, task));
  task.trusted = task.trusted && isUnlimited(call.caller);
  T3_CO_TRY(co_await readSecret(call, task));
  T3_CO_LET(variables, readVariables(call));
  T3_CO_TRY(variables ? engine::saveVariables(call.engine.layout(), task.id.value, *variables) : Result<>());
  T3_CO_TRY(co_await saveEdit(call, before, task));
  call.services.automation->secrets.spend(textAt(givenSignature(call), "secretRef"));
  co_return Result<>();
}

} // namespace

Reply scheduleTask(Call& call) {
  const auto key = call.key();
  TaskLocks::Hold twins;
  if (key) {
    twins = co_await call.services.automation->locks.take({key->value});
  }
  const bool isNew = !call.arguments.contains("scheduledTaskId");
  T3_CO_LET(earlier, co_await call.engine.recall(key));
  if (earlier) {
    T3_CO_LET(task, store::scheduleByPrefix(call.engine.lookup(), earlier->receipt.subjectId));
    co_return scheduleView(call.services, task, isNew ? Url::Shown : Url::Hidden);
  }
  if (isNew) {
    T3_CO_LET(count, store::scheduleCount(call.engine.lookup()));
    if (count >= maxTasks) {
      co_return invalid("There are {} scheduled tasks, the limit. Delete some first.", maxTasks);
    }
    Schedule task{.id = {randomUuid()},
                  .origin = call.origin(),
                  .creatorThreadId = call.caller.threadId,
                  .createdAt = currentTime()};
    T3_CO_TRY(co_await edit(call, nullptr, task));
    co_return scheduleView(call.services, task, Url::Shown);
  }
  T3_CO_LET(locked, co_await lockToChange(call, call.text("scheduledTaskId")));
  Schedule task = locked.task;
  T3_CO_TRY(co_await edit(call, &locked.task, task));
  co_return scheduleView(call.services, task, task.token != locked.task.token ? Url::Shown : Url::Hidden);
}

Json scheduleTaskArguments() {
  using namespace schema;
  Property verify = verifyArgument();
  verify.schema = nullable(std::move(verify.schema));
  return object(
      {optional("scheduledTaskId", text(256), "Changes only the given fields of this task."),
       optional("prompt", anyText(),
                "Sent at each run. For a webhook, {{body.a.b}}, {{headers.name}} and {{query.name}} take the "
                "request's values."),
       optional(
           "schedule", object({}),
           R"(One of {type:"interval",everyMs} (60000 or more), {type:"fixed_time",timeOfDay:"09:00",weekdays?:[0-6, 0 is Sunday],timeZone?}, )"
           R"({type:"once",runAt:ISO}, {type:"cron",expression,timeZone?}, or {type:"webhook", )"
           R"(signature?:{scheme:github|stripe|slack|standard-webhooks (or header,encoding:hex|base64,prefix), secretRef}, )"
           R"(filters?:[{path:"body.action",op:equals|notEquals|startsWith|in|exists,value}], )"
           R"(dedupe?:{replayKey?,coalesceKey?,coalesceWindowSeconds?}, maxDeliveryAgeMinutes?}.)"),
       optional("title", text(maxTitleCharacters), "The prompt's first line by default."),
       projectId(),
       optional("enabled", boolean(), "False pauses it."),
       optional("bindToCurrentThread", boolean(),
                "Runs are messages to your thread: the default in your own project. Otherwise each launches "
                "a thread."),
       optional("threadId", nullable(text(256)), "Bind it to this thread instead. Null unbinds it."),
       optional("freshSession", boolean(),
                "Each run in the bound thread starts without the earlier conversation."),
       optional("threadMode", choice<ThreadMode>(),
                "With no thread, the last two make one at the first run and keep it."),
       optional("precheck", nullable(text(65536)),
                "A shell command. The run is skipped unless it exits with 0."),
       optional("modelSelection", modelSelection(false),
                "This and the rest are for the threads that it launches."),
       optional("runtimeMode", choice<RuntimeMode>()),
       optional("interactionMode", choice<InteractionMode>()),
       optional("workspaceStrategy", workspaceStrategySchema(),
                "A new worktree from the remote's default branch by default."),
       optional("inProjectFolder", boolean(),
                "Makes the project's folder the default, but for a webhook that names no mode."),
       std::move(verify),
       sandboxArgument(),
       networkArgument(),
       variablesArgument(),
       clientRequestId()});
}

} // namespace t3::ops
