// T3's scheduled tasks, over the operations for t3d's.

#include "subscription.hpp"

#include "t3/base/form.hpp"
#include "t3/base/text.hpp"
#include "t3/base/zone.hpp"
#include "t3/core/automation.hpp"
#include "t3/workers/hooks.hpp"

namespace t3::t3compat {
namespace {

T3_RECORD(ScheduledTaskName, (string, id, anId));

struct ListTasks {
  static constexpr Spec spec{.name = "scheduledTasks.list",
                             .summary = "Lists the scheduled tasks.",
                             .right = Right::Read,
                             .form = Form::Document};
  using Args = Nothing;
  using Result = Json;
};

struct SubscribeTasks {
  static constexpr Spec spec{.name = "scheduledTasks.subscribe",
                             .summary = "Follows the scheduled tasks.",
                             .right = Right::Read,
                             .form = Form::Subscription};
  using Args = Nothing;
  using Result = Json;
};

struct UpsertTask {
  static constexpr Spec spec{.name = "scheduledTasks.upsert",
                             .summary = "Makes or changes a scheduled task.",
                             .right = Right::Operate,
                             .form = Form::Method};
  T3_RECORD(Args,
    (optional<string>, id, anId) (bool, requireExisting) (optional<string>, commandId, anId)
    (string, title, aTitle) (string, prompt) (bool, enabled, any, true) (Json, schedule, anyObject)
    (ProjectId, projectId, anId) (Patch<string>, threadId, anId) (optional<ThreadMode>, threadMode)
    (WorkspaceChoice, workspaceStrategy) (WholeModelChoice, modelSelection) (RuntimeMode, runtimeMode)
    (InteractionMode, interactionMode));
  using Result = Json;
};

struct EnableTask {
  static constexpr Spec spec{.name = "scheduledTasks.setEnabled",
                             .summary = "Pauses or resumes a scheduled task.",
                             .right = Right::Operate,
                             .form = Form::Method};
  T3_RECORD(Args, (string, id, anId) (optional<bool>, enabled));
  using Result = Json;
};

struct RunTask {
  static constexpr Spec spec{.name = "scheduledTasks.runNow",
                             .summary = "Runs a scheduled task once now.",
                             .right = Right::Operate,
                             .form = Form::Method};
  using Args = ScheduledTaskName;
  using Result = Json;
};

struct DeleteTask {
  static constexpr Spec spec{.name = "scheduledTasks.delete",
                             .summary = "Deletes a scheduled task.",
                             .right = Right::Operate,
                             .form = Form::Method};
  using Args = ScheduledTaskName;
  using Result = ScheduledTaskName;
};

struct RotateToken {
  static constexpr Spec spec{.name = "scheduledTasks.rotateWebhookToken",
                             .summary = "Gives a webhook task a new URL.",
                             .right = Right::Operate,
                             .form = Form::Method};
  using Args = ScheduledTaskName;
  using Result = Json;
};

struct ListDeliveries {
  static constexpr Spec spec{.name = "scheduledTasks.listWebhookDeliveries",
                             .summary = "Lists the latest requests to a webhook task.",
                             .right = Right::Read,
                             .form = Form::Method};
  using Args = ScheduledTaskName;
  using Result = Json;
};

struct GetDelivery {
  static constexpr Spec spec{.name = "scheduledTasks.getWebhookDelivery",
                             .summary = "Gives one request to a webhook task.",
                             .right = Right::Read,
                             .form = Form::Method};
  T3_RECORD(Args, (string, id, anId) (string, deliveryId, anId));
  using Result = Json;
};

constexpr std::int64_t tasksPerPiece = 50;

/// The protocol must have a base for a worktree. No branch can have this name.
constexpr std::string_view defaultBase = "(default branch)";

/// The protocol has no schemes, so each is shown by where its digest is.
Json signatureRecord(const Json& signature) {
  constexpr auto schemes = std::to_array<std::array<std::string_view, 4>>({
      {"github", "x-hub-signature-256", "hex", "sha256="},
      {"stripe", "stripe-signature", "hex", "v1="},
      {"slack", "x-slack-signature", "hex", "v0="},
      {"standard-webhooks", "webhook-signature", "base64", "v1,"},
  });
  for (const auto& [scheme, header, encoding, prefix] : schemes) {
    if (textAt(signature, "scheme") == scheme) {
      return {{"header", header}, {"encoding", encoding}, {"prefix", prefix}};
    }
  }
  return {{"header", textAt(signature, "header")},
          {"encoding", textAt(signature, "encoding")},
          {"prefix", textAt(signature, "prefix")}};
}

Json triggerRecord(Json trigger) {
  if (arrayAt(trigger, "weekdays").empty()) {
    trigger.erase("weekdays");
  }
  if (member(trigger, "signature").is_object()) {
    trigger["signature"] = signatureRecord(trigger["signature"]);
  }
  return trigger;
}

/// The way back. A signature that a form returns as it was shown keeps its scheme.
Json triggerArgument(const Json& given, const Json& stored) {
  Json trigger = Json::object();
  for (const auto& [key, value] : given.items()) {
    // Only for these two does null say something else than absence.
    if (!value.is_null() || key == "signature" || key == "maxDeliveryAgeMinutes") {
      trigger[key] = value;
    }
  }
  const Json& signature = member(given, "signature");
  const Json& before = member(stored, "signature");
  if (before.contains("scheme") && signature.is_object() &&
      signatureRecord(signature) == signatureRecord(before)) {
    for (const char* key : {"header", "encoding", "prefix"}) {
      trigger["signature"].erase(key);
    }
    trigger["signature"]["scheme"] = before["scheme"];
  }
  return trigger;
}

bool isCron(const Json& trigger) {
  return textAt(trigger, "type") == Cron::type;
}

std::unexpected<Error> refuseCron() {
  return invalid("This protocol has no cron schedules. Use `t3 schedule` for them.");
}

/// From the view that the operations give.
Json taskRecord(const Json& view) {
  const std::string& id = textAt(view, "scheduledTaskId");
  Json record = {{"id", id},
                 {"prompt", trim(textAt(view, "prompt"))},
                 {"threadId", member(view, "boundThreadId")},
                 {"schedule", triggerRecord(member(view, "schedule"))}};
  for (const char* key :
       {"title", "enabled", "projectId", "threadMode", "workspaceStrategy", "modelSelection", "runtimeMode",
        "interactionMode", "createdBy", "creationSource", "createdAt", "updatedAt", "nextRunAt", "lastRunAt",
        "lastRunStatus", "lastRunError", "runCount"}) {
    record[key] = member(view, key);
  }
  if (Json& place = record["workspaceStrategy"];
      textAt(place, "type") == "worktree" && !place.contains("baseRef")) {
    place["baseRef"] = defaultBase;
  }
  if (const auto url = optionalTextAt(view, "webhookUrl")) {
    record["webhook"] = {
        {"path", fmt::format("{}{}{}", workers::hooksPath, id, url->substr(url->rfind('/')))},
        {"url", *url},
        {"hasSecret", textAt(view, "webhookSignature") == "set"}};
  }
  if (flagAt(view, "blockedByPolicy")) {
    record["blockedByPolicy"] = "This machine's policy allows no webhook tasks.";
  }
  return record;
}

Json taskResult(const Json& view) {
  return {{"task", taskRecord(view)}};
}

/// For a caller who may operate. Refuses a task that the protocol cannot show.
Async<Result<Json>> readTask(const OperationCaller& operations, std::string id) {
  const Json query = {{"scheduledTaskId", std::move(id)}, {"revealUrl", true}};
  T3_CO_LET(page, co_await operations.run("list_scheduled_tasks", query));
  Json view = std::move(page["tasks"][0]);
  if (isCron(member(view, "schedule"))) {
    co_return refuseCron();
  }
  co_return view;
}

/// The list, a page of tasks at a time.
class TaskListWriter {
public:
  explicit TaskListWriter(const Call& call) : operations_(call) {}

  Async<Result<Piece>> next() {
    const Json query = {{"cursor", cursor_.value_or(0)},
                        {"limit", tasksPerPiece},
                        {"revealUrl", operations_.may(Right::Operate)}};
    T3_CO_LET(page, co_await operations_.run("list_scheduled_tasks", query));
    std::string text = cursor_ ? " " : R"({"tasks":[)";
    written_ = cursor_ ? written_ : 0;
    for (const Json& view : page["tasks"]) {
      if (!isCron(member(view, "schedule"))) {
        text += (written_++ > 0 ? "," : "") + dumpJson(taskRecord(view));
      }
    }
    cursor_ = integerAt(page, "nextCursor");
    text += cursor_ ? "" : fmt::format(R"(],"timeZone":{}}})", dumpJson(localZoneName()));
    co_return Piece{std::move(text), !cursor_};
  }

  [[nodiscard]] bool isInList() const { return cursor_.has_value(); }
  /// The tasks of the latest list.
  [[nodiscard]] std::int64_t written() const { return written_; }

private:
  OperationCaller operations_;
  std::optional<std::int64_t> cursor_;
  std::int64_t written_ = 0;
};

class TaskListDocument final : public Stream {
public:
  explicit TaskListDocument(const Call& call) : writer_(call) {}

  Async<Result<std::optional<Piece>>> next() override { co_return co_await writer_.next(); }

private:
  TaskListWriter writer_;
};

/// Sends the list whole, at first and after a change. Changes that come meanwhile are merged.
class TaskSubscription final : public Subscription {
public:
  explicit TaskSubscription(const Call& call) : Subscription(call, std::nullopt), writer_(call) {}

  Async<Result<std::optional<Piece>>> next() override {
    // A list that has been begun is finished, since it is one message.
    while (!writer_.isInList()) {
      // After a list there is a pause of a millisecond for each task, so that a long one cannot fill the
      // loop.
      const auto pause = std::chrono::ceil<Duration>(sentAt_ + Duration(writer_.written()) - Clock::now());
      if (cancelled_) {
        co_return std::nullopt;
      }
      if (stale_ && pause <= Duration::zero()) {
        stale_ = false;
        break;
      }
      co_await sleep(onlyIf(stale_, pause));
    }
    T3_CO_LET(piece, co_await writer_.next());
    sentAt_ = Clock::now();
    co_return std::move(piece);
  }

private:
  /// Tasks are paused when their thread or project goes.
  static bool pausesTasks(const Event& event) {
    const auto* thread = std::get_if<ThreadEvent>(&event.change);
    const auto* project = std::get_if<ProjectEvent>(&event.change);
    return (thread != nullptr && thread->change == ThreadChange::Deleted) ||
           (project != nullptr && project->project.deletedAt);
  }

  void onCommit(const engine::SharedTransaction& transaction) override {
    const auto& changes = transaction->automation;
    if ((changes && (changes->saved || changes->removed)) ||
        std::ranges::any_of(transaction->events, pausesTasks)) {
      stale_ = true;
      wake();
    }
  }

  TaskListWriter writer_;
  bool stale_ = true;
  Clock::time_point sentAt_;
};

Opened listTasks(const Call& call, const Nothing& /*args*/, const Backlog& /*backlog*/) {
  return std::make_shared<TaskListDocument>(call);
}

Opened subscribeTasks(const Call& call, const Nothing& /*args*/, const Backlog& /*backlog*/) {
  return std::make_shared<TaskSubscription>(call);
}

/// The arguments of schedule_task. `stored` is null for a new task.
Json taskArguments(const UpsertTask::Args& args, const Json& stored) {
  Json arguments = {{"scheduledTaskId", encode(args.id)},
                    {"clientRequestId", encode(args.commandId)},
                    {"title", args.title},
                    {"prompt", args.prompt},
                    {"enabled", args.enabled},
                    {"schedule", triggerArgument(args.schedule, member(stored, "schedule"))},
                    {"projectId", args.projectId.value},
                    {"threadMode", encode(args.threadMode)}};
  if (args.threadId) {
    arguments["threadId"] = encode(*args.threadId);
  }
  const bool isBound =
      args.threadId ? args.threadId->has_value()
                    : member(stored, "boundThreadId").is_string() && args.threadMode != ThreadMode::NewThread;
  // The protocol always has these, and a task that is bound runs as its thread does.
  if (!isBound) {
    WorkspaceChoice place = args.workspaceStrategy;
    if (place.baseRef == defaultBase) {
      place.baseRef.reset();
    }
    arguments.update({{"workspaceStrategy", encode(place)},
                      {"modelSelection", encode(args.modelSelection)},
                      {"runtimeMode", nameOf(args.runtimeMode)},
                      {"interactionMode", nameOf(args.interactionMode)}});
  }
  return arguments;
}

Reply<UpsertTask> upsertTask(Call& call, const UpsertTask::Args& args) {
  if (isCron(args.schedule)) {
    co_return refuseCron();
  }
  const OperationCaller operations(call);
  Json stored;
  if (args.id || args.requireExisting) {
    T3_CO_LET(id, need(args.id, "id"));
    T3_CO_LET(view, co_await readTask(operations, id));
    stored = std::move(view);
  }
  T3_CO_LET(saved, co_await operations.run("schedule_task", taskArguments(args, stored)));
  // Only a new URL is in that answer.
  if (saved.contains("webhookSignature") && !saved.contains("webhookUrl")) {
    saved["webhookUrl"] = member(stored, "webhookUrl");
  }
  co_return taskResult(saved);
}

Reply<EnableTask> enableTask(Call& call, const EnableTask::Args& args) {
  const OperationCaller operations(call);
  T3_CO_LET(enabled, need(args.enabled, "enabled"));
  T3_CO_LET(stored, co_await readTask(operations, args.id));
  const Json change = {{"scheduledTaskId", args.id}, {"enabled", enabled}};
  T3_CO_LET(saved, co_await operations.run("schedule_task", change));
  saved["webhookUrl"] = member(stored, "webhookUrl");
  co_return taskResult(saved);
}

Reply<RunTask> runTask(Call& call, const ScheduledTaskName& args) {
  const OperationCaller operations(call);
  T3_CO_LET(before, co_await readTask(operations, args.id));
  const Json which = {{"taskId", args.id}};
  T3_CO_LET(firing, co_await operations.run("run_scheduled_task_now", which));
  // The task itself would not show this.
  if (textAt(firing, "status") == nameOf(FiringStatus::Skipped)) {
    co_return invalid("The run was skipped. {}", textAt(firing, "detail"));
  }
  const auto after = co_await readTask(operations, args.id);
  co_return taskResult(after ? *after : before);
}

Reply<DeleteTask> deleteTask(Call& call, const ScheduledTaskName& args) {
  const Json which = {{"scheduledTaskId", args.id}};
  T3_CO_LET(deleted, co_await OperationCaller(call).run("delete_scheduled_task", which));
  co_return ScheduledTaskName{textAt(deleted, "scheduledTaskId")};
}

Reply<RotateToken> rotateToken(Call& call, const ScheduledTaskName& args) {
  const Json which = {{"scheduledTaskId", args.id}};
  T3_CO_LET(view, co_await OperationCaller(call).run("hook_rotate", which));
  co_return taskResult(view);
}

Reply<ListDeliveries> listDeliveries(Call& call, const ScheduledTaskName& args) {
  const Json which = {{"scheduledTaskId", args.id}};
  T3_CO_LET(page, co_await OperationCaller(call).run("hook_deliveries", which));
  co_return Json{{"deliveries", std::move(page["deliveries"])}};
}

Reply<GetDelivery> getDelivery(Call& call, const GetDelivery::Args& args) {
  const Json which = {{"deliveryId", args.deliveryId}};
  T3_CO_LET(found, co_await OperationCaller(call).run("hook_deliveries", which));
  Json& delivery = found["delivery"];
  if (!textAt(delivery, "taskId").starts_with(args.id)) {
    co_return invalid("That delivery is another task's. List this task's deliveries.");
  }
  std::string query;
  for (const auto& [name, value] : member(delivery, "query").items()) {
    query += fmt::format("{}{}={}", query.empty() ? "" : "&", percentEncode(name),
                         percentEncode(value.get<std::string>()));
  }
  delivery["query"] = std::move(query);
  co_return Json{{"delivery", std::move(delivery)}};
}

} // namespace

Handlers scheduleMethods() {
  return {serveStream<ListTasks, listTasks>(), serveStream<SubscribeTasks, subscribeTasks>(),
          serve<UpsertTask, upsertTask>(),     serve<EnableTask, enableTask>(),
          serve<RunTask, runTask>(),           serve<DeleteTask, deleteTask>(),
          serve<RotateToken, rotateToken>(),   serve<ListDeliveries, listDeliveries>(),
          serve<GetDelivery, getDelivery>()};
}

} // namespace t3::t3compat
