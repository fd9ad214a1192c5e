#include "schedules.hpp"

#include "../rights.hpp"
#include "../views.hpp"
#include "automation.hpp"
#include "relay_link.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/ops/hooks.hpp"

namespace t3::ops {
namespace {

using namespace core;
using store::Reader;

constexpr std::int64_t maxPendingByHand = 20;

std::string webhookUrl(const Services& services, const Schedule& task) {
  const std::string path = fmt::format("{}{}/{}", hooksPath, task.id.value, task.token);
  if (const auto publicUrl = services.engine.settings()->publicUrl) {
    return *publicUrl + path;
  }
  if (auto relayed = services.relay->urlOf(path)) {
    return std::move(*relayed);
  }
  if (services.daemon != nullptr) {
    return services.daemon->origin() + path;
  }
  // The next daemon takes the port that the last one had.
  return fmt::format("http://127.0.0.1:{}{}",
                     trim(readFile(services.engine.layout().lastPort(), 16).value_or("3773")), path);
}

Reply scheduleList(Call& call) {
  const bool reveals = call.flag("revealUrl");
  if (reveals && (call.caller.ceiling || !call.caller.may(Right::Operate))) {
    co_return fail(
        call.caller.ceiling ? ErrorCode::CapabilityDenied : ErrorCode::ScopeRequired,
        "Only a person who may operate sees a webhook's URL again. Use hook_rotate for a new one.");
  }
  store::Page<Schedule> page;
  if (call.arguments.contains("scheduledTaskId")) {
    T3_CO_LET(task, store::scheduleByPrefix(call.engine.lookup(), call.text("scheduledTaskId")));
    page.rows.push_back(std::move(task));
  } else {
    T3_CO_LET(projectId, call.projectToRead());
    if (!projectId && call.caller.threadId) {
      T3_CO_LET(project, call.project());
      projectId = project.id;
    }
    T3_CO_LET(found, co_await call.engine.read([&](Reader& reader) {
      return store::schedules(reader, projectId, call.number("cursor", 0), call.number("limit", 1000, 1000));
    }));
    page = std::move(found);
  }
  Json result = {{"tasks", Json::array()}, {"nextCursor", encode(page.nextCursor)}};
  for (const Schedule& task : page.rows) {
    result["tasks"].push_back(scheduleView(call.services, task, reveals ? Url::Shown : Url::Hidden));
  }
  co_return result;
}

Reply scheduleDelete(Call& call) {
  T3_CO_LET(locked, co_await lockToChange(call, call.text("scheduledTaskId")));
  T3_CO_TRY(co_await save(call.engine, {.removed = locked.task.id}));
  engine::dropSandbox(call.engine.layout(), locked.task.id.value);
  call.services.automation->secrets.removeSigning(locked.task.secretFile);
  call.services.automation->budgets.erase(locked.task.id);
  co_return Json{{"scheduledTaskId", locked.task.id.value}, {"deleted", true}};
}

Task<Result<Firing>> fireByHand(const Call& call) {
  T3_CO_TRY(call.daemon());
  T3_CO_LET(locked, co_await lockToChange(call, call.text("taskId")));
  if (locked.task.webhook() != nullptr) {
    co_return invalid(
        "A webhook task runs only for a request. Try one with `t3 hook test`, or use `t3 hook redeliver`.");
  }
  const auto key = call.key();
  Firing firing{.id = key ? derivedId(key->value + " " + locked.task.id.value) : randomUuid(),
                .scheduledTaskId = locked.task.id,
                .kind = FiringKind::Manual,
                .slot = currentTime()};
  T3_CO_LET(earlier, store::firing(call.engine.lookup(), firing.id));
  T3_CO_LET(waiting, store::pendingFiringCount(call.engine.lookup(), locked.task.id));
  if (!earlier && waiting >= maxPendingByHand) {
    co_return fail(ErrorCode::RateLimited, "{} runs of the task are waiting to be sent. Try again later.",
                   waiting);
  }
  if (earlier) {
    co_return *earlier;
  }
  store::AutomationChanges changes{.firings = {firing}};
  T3_CO_TRY(co_await save(call.engine, std::move(changes)));
  co_return firing;
}

Reply runNow(Call& call) {
  T3_CO_LET(firing, co_await fireByHand(call));
  engine::CommitWaiter commits(call.engine.feed(), call.engine.loop(), std::nullopt,
                               engine::CommitWaiter::Text::Ignored, std::chrono::seconds(45));
  do {
    T3_CO_LET(stored, store::firing(call.engine.lookup(), firing.id));
    firing = stored.value_or(firing);
    if (firing.status != FiringStatus::Pending) {
      break;
    }
  } while (co_await commits.next());
  T3_CO_LET(task, store::scheduleByPrefix(call.engine.lookup(), firing.scheduledTaskId.value));
  Json result = {
      {"taskId", task.id.value},
      {"threadId", encode(firing.threadId)},
      {"runId", encode(firing.runId)},
      {"status", nameOf(firing.status)},
      {"detail", encode(firing.detail)},
      {"lastRunStatus", firing.status == FiringStatus::Pending ? "running" : nameOf(task.lastRunStatus)},
      {"lastRunError", encode(task.lastRunError)},
      {"runCount", task.runCount},
      {"nextRunAt", encode(task.nextRunAt)}};
  if (const auto record = call.engine.lookup().thread(firing.threadId.value_or(ThreadId{}))) {
    result["link"] = threadLink(call.engine.environmentId(), record->thread);
  }
  co_return result;
}

Reply scheduleHistory(Call& call) {
  if (call.caller.reach && !call.arguments.contains("scheduledTaskId")) {
    co_return fail(ErrorCode::TargetRequired,
                   "From a sandbox, scheduledTaskId is needed. list_scheduled_tasks shows your project's.");
  }
  co_return co_await call.engine.read([&](Reader& reader) -> Result<Json> {
    auto id = call.get<ScheduleId>("scheduledTaskId");
    const auto task = id ? store::scheduleByPrefix(reader, id->value) : Schedule{};
    id = id && task ? task->id : id;
    T3_LET(page,
           store::history(reader, id, call.get<std::int64_t>("cursor"), call.number("limit", 50, 1000)));
    // The history of a task that is gone is still there under its whole id.
    if (!task && page.rows.empty()) {
      return std::unexpected(task.error());
    }
    for (Firing& firing : page.rows) {
      firing.prompt.reset();
      firing.windowKey.reset();
    }
    return Json{{"runs", encode(page.rows)}, {"nextCursor", encode(page.nextCursor)}};
  });
}

/// It names the command too, so that a person approves only the one that they saw.
std::string approvalIdOf(const Schedule& task) {
  return derivedId(
      fmt::format("{} {} {}", task.id.value, task.projectId.value, task.precheck.value().command));
}

} // namespace

schema::Property scheduledTaskId(bool isRequired) {
  return (isRequired ? schema::required : schema::optional)("scheduledTaskId", schema::text(256),
                                                            "Or a unique start of it.");
}

Json scheduleView(const Services& services, const Schedule& task, Url url) {
  Json view = {{"scheduledTaskId", task.id.value},
               {"title", task.title},
               {"prompt", task.prompt},
               {"enabled", task.enabled},
               {"projectId", task.projectId.value},
               {"boundThreadId", encode(task.threadId)},
               {"freshSession", task.threadMode == ThreadMode::FreshSession},
               {"threadMode", nameOf(task.threadMode)},
               {"schedule", encode(task.trigger)},
               {"description", describeTrigger(task.trigger)},
               {"modelSelection", encode(task.modelSelection)},
               {"runtimeMode", nameOf(task.runtimeMode)},
               {"interactionMode", nameOf(task.interactionMode)},
               {"sandbox", nameOf(task.sandbox)},
               {"network", nameOf(task.network)},
               {"workspaceStrategy", encode(task.workspaceStrategy)},
               {"verify", encode(task.check)},
               {"precheck", task.precheck ? Json(task.precheck->command) : Json()},
               {"precheckApproved", !task.precheck || task.precheck->approved},
               {"pausedReason", encode(task.pausedReason)},
               {"nextRunAt", encode(task.nextRunAt)},
               {"lastRunAt", encode(task.lastRunAt)},
               {"lastRunStatus", nameOf(task.lastRunStatus)},
               {"lastRunError", encode(task.lastRunError)},
               {"runCount", task.runCount},
               {"createdBy", nameOf(task.origin.createdBy)},
               {"creationSource", nameOf(task.origin.creationSource)},
               {"createdAt", formatTime(task.createdAt)},
               {"updatedAt", formatTime(task.updatedAt)}};
  if (task.check) {
    view["verify"].erase("approved");
  }
  if (task.webhook() != nullptr) {
    view["webhookSignature"] = task.secretFile ? "set" : "none";
    if (!services.engine.settings()->policy.webhookTasks) {
      view["blockedByPolicy"] = true;
    }
    if (url == Url::Shown) {
      view["webhookUrl"] = webhookUrl(services, task);
    }
  }
  return view;
}

Task<Result<LockedTask>> lockToChange(const Call& call, std::string prefix) {
  T3_CO_LET(named, store::scheduleByPrefix(call.engine.lookup(), prefix));
  auto hold = co_await call.services.automation->locks.take(named.id);
  T3_CO_LET(task, store::scheduleByPrefix(call.engine.lookup(), named.id.value));
  T3_CO_TRY(checkReach(call.caller, task));
  T3_CO_TRY(checkWithin(task.powers(), call.caller));
  if (call.caller.reach && task.sandbox == Sandbox::Workspace && !task.threadId &&
      task.workspaceStrategy.type != StrategyType::Worktree &&
      task.creatorThreadId != call.caller.reach->threadId) {
    co_return fail(ErrorCode::CapabilityDenied,
                   "That task's threads can write in a checkout that may not be yours. Ask the user.");
  }
  if (task.threadId && call.caller.ceiling) {
    T3_CO_LET(bound, currentThread(call.engine, *task.threadId));
    T3_CO_TRY(checkMayChange(call.engine, call.caller, bound.thread));
  }
  co_return LockedTask{std::move(hold), std::move(task)};
}

Task<Result<>> saveEdit(const Call& call, const Schedule* before, Schedule& task) {
  task.updatedAt = currentTime();
  ++task.revision;
  auto changes = std::make_shared<store::AutomationChanges>(store::AutomationChanges{.saved = task});
  const bool pauses = before != nullptr && before->enabled && !task.enabled;
  const bool retimes = before != nullptr && before->trigger != task.trigger &&
                       (before->webhook() == nullptr || task.webhook() == nullptr);
  if (pauses || retimes) {
    T3_CO_LET(pending, store::pendingFirings(call.engine.lookup(), task.id));
    for (Firing& firing : pending) {
      closeFiring(firing, FiringStatus::Skipped,
                  pauses ? "The task was paused." : "The task was given another schedule.", task.updatedAt);
    }
    changes->firings = std::move(pending);
  }
  T3_CO_TRY(checkLive(call.engine, call.caller));
  T3_CO_TRY(co_await call.engine.saveAutomation(std::move(changes), call.key(), task.id.value));
  if (before != nullptr && before->secretFile != task.secretFile) {
    call.services.automation->secrets.removeSigning(before->secretFile);
  }
  co_return Result<>();
}

Result<Json> precheckEntries(Reader& reader) {
  T3_LET(tasks, store::schedulesAwaitingApproval(reader));
  Json entries = Json::array();
  for (const Schedule& task : tasks) {
    entries.push_back({{"id", approvalIdOf(task)},
                       {"kind", "approval"},
                       {"scheduledTaskId", task.id.value},
                       {"threadId", encode(task.threadId ? task.threadId : task.creatorThreadId)},
                       {"projectId", task.projectId.value},
                       {"title", "Precheck of " + task.title},
                       {"text", task.precheck.value().command},
                       {"link", ""},
                       {"createdAt", formatTime(task.updatedAt)}});
  }
  return entries;
}

Reply respondToPrecheck(const Call& call) {
  T3_CO_LET(tasks, store::schedulesAwaitingApproval(call.engine.lookup()));
  std::erase_if(tasks,
                [&](const Schedule& task) { return !approvalIdOf(task).starts_with(call.text("id")); });
  if (tasks.empty()) {
    co_return Json();
  }
  if (tasks.size() > 1) {
    co_return invalid("Several entries start with \"{}\". Give more of the id.", call.text("id"));
  }
  const std::string id = approvalIdOf(tasks.front());
  if (call.text("action") == "answer") {
    co_return invalid("{} is not a question. Approve or deny it.", id);
  }
  T3_CO_LET(locked, co_await lockToChange(call, tasks.front().id.value));
  Schedule task = locked.task;
  if (!task.precheck || approvalIdOf(task) != id) {
    co_return fail(ErrorCode::RequestNotFound, "The task's precheck has changed. Look at `t3 inbox` again.");
  }
  task.precheck->approved = call.text("action") == "approve";
  if (!task.precheck->approved) {
    task.enabled = false;
    task.nextRunAt.reset();
    task.pausedReason = std::string(
        trim("The user did not allow its precheck. " + ellipsize(oneLine(call.text("reason")), 2000)));
  }
  T3_CO_TRY(co_await saveEdit(call, &locked.task, task));
  co_return Json{{"id", id},
                 {"kind", "approval"},
                 {"scheduledTaskId", task.id.value},
                 {"threadId", encode(task.threadId ? task.threadId : task.creatorThreadId)},
                 {"runId", nullptr},
                 {"sequence", call.engine.load().sequence}};
}

Operations scheduleOperations() {
  using namespace schema;
  return {
      {"schedule_task",
       "Makes or changes a task that sends a prompt at set times, or when a webhook arrives. It does not run "
       "it now.",
       Right::Operate, scheduleTaskArguments, scheduleTask},
      {"list_scheduled_tasks",
       "Lists scheduled and webhook tasks: your project's, or from outside a thread all.", Right::Read,
       [] {
         return object({projectId(), scheduledTaskId(false), optional("cursor", integer(0)),
                        optional("limit", integer(1)),
                        optional("revealUrl", boolean(), "For a person: also give each webhook's URL.")});
       },
       scheduleList},
      {"delete_scheduled_task", "Deletes a scheduled or webhook task. Its threads stay.", Right::Operate,
       [] { return object({scheduledTaskId(true)}); }, scheduleDelete},
      {"run_scheduled_task_now", "Runs a scheduled task once now, and answers when its message is sent.",
       Right::Operate,
       [] { return object({required("taskId", text(256), "The scheduledTaskId."), clientRequestId()}); },
       runNow},
      {"schedule_history",
       "Lists the slots and deliveries of one scheduled task, or of all, with how each really ended. Newest "
       "first.",
       Right::Read,
       [] {
         return object({scheduledTaskId(false), optional("cursor", integer(0)),
                        optional("limit", integer(1), "50 by default.")});
       },
       scheduleHistory},
  };
}

} // namespace t3::ops
