// The protocol's commands, decoded into the same inputs that the tools give.

#include "../arguments.hpp"
#include "../attachments.hpp"
#include "../fork.hpp"
#include "../launch.hpp"
#include "../projects.hpp"
#include "../revert.hpp"
#include "../thread_commands.hpp"
#include "projection.hpp"

#include "t3/base/random.hpp"

namespace t3::ops {
namespace {

using namespace core;
using namespace schema;
using Properties = std::vector<Property>;
using Sequenced = Task<Result<Sequence>>;

/// A command id is the same command whichever session sends it, since a client may pair again.
engine::IdempotencyKey keyOf(const Call& call) {
  return {"command " + call.text("commandId"), true};
}

ThreadId commandTarget(const Call& call) {
  return {call.text(call.text("type") == "thread.fork" || call.text("type") == "thread.merge_back"
                        ? "targetThreadId"
                        : "threadId")};
}

Origin originOf(const Call& call) {
  return {CreatedBy::User, call.get<CreationSource>("creationSource").value_or(CreationSource::Web)};
}

Property id(std::string_view name) {
  return required(name, text(256));
}

Property source() {
  return optional("creationSource", choice<CreationSource>());
}

Properties withModes(Properties properties) {
  properties.insert(properties.end(), {id("projectId"), required("title", text(maxTitleCharacters)), source(),
                                       required("modelSelection", modelSelection(true)),
                                       optional("runtimeMode", choice<RuntimeMode>()),
                                       required("interactionMode", choice<InteractionMode>())});
  return properties;
}

Result<Launch> launchOf(const Call& call) {
  if (call.engine.findProject({call.text("projectId")}) == nullptr) {
    return fail(ErrorCode::ProjectNotFound, "There is no project {}. The shell lists the projects.",
                call.text("projectId"));
  }
  return Launch{.threadId = call.get<ThreadId>("threadId"),
                .projectId = call.text("projectId"),
                .title = call.text("title"),
                .origin = originOf(call),
                .model = *call.get<engine::ModelWish>("modelSelection"),
                .runtimeMode = call.get<RuntimeMode>("runtimeMode"),
                .interactionMode = call.get<InteractionMode>("interactionMode"),
                .baseCheck = BaseCheck::Later,
                .key = keyOf(call)};
}

Sequenced give(Call& call, Input input) {
  engine::Command command{.threadId = commandTarget(call), .key = keyOf(call)};
  command.inputs.push_back(std::move(input));
  T3_CO_LET(accepted, co_await call.engine.dispatch(std::move(command)));
  co_return accepted.receipt.sequence;
}

Sequenced createCommand(Call& call) {
  T3_CO_LET(launch, launchOf(call));
  const auto path = call.get<std::string>("worktreePath");
  launch.strategy = {.type = path ? StrategyType::ExistingWorktree : StrategyType::Root,
                     .branch = call.get<std::string>("branch"),
                     .worktreePath = path};
  T3_CO_LET(launched, co_await launchThread(call.engine, std::move(launch)));
  co_return launched.accepted.receipt.sequence;
}

SendMode sendModeOf(const Call& call) {
  const std::string& type = textAt(member(call.arguments, "dispatchMode"), "type");
  const std::string& intent = call.text("deliveryIntent");
  const ThreadState* state = call.engine.liveThread(commandTarget(call));
  if (intent == "restart") {
    return state != nullptr && state->activeRun && state->activeRun->status == RunStatus::Running
               ? SendMode::Restart
               : SendMode::Queue;
  }
  return !intent.empty()            ? SendMode::Auto
         : type == "steer_active"   ? SendMode::Steer
         : type == "restart_active" ? SendMode::Restart
                                    : SendMode::Queue;
}

Sequenced sendCommand(Call& call) {
  T3_CO_LET(attachments, co_await readAttachments(call.engine, call.arguments));
  const auto target = optionalTextAt(member(call.arguments, "dispatchMode"), "targetRunId");
  SendMessage command{
      .message = {{call.text("messageId")}, call.text("text"), originOf(call), std::move(attachments)},
      .mode = sendModeOf(call),
      .targetRunId =
          target && !call.arguments.contains("deliveryIntent") ? std::optional(RunId{*target}) : std::nullopt,
      .modelSelection = call.get<ModelSelection>("modelSelection")};
  // A steer for a run that has ended becomes the next turn, but not one for a run that never was.
  if (command.targetRunId) {
    T3_CO_TRY(call.engine.lookup().run(commandTarget(call), *command.targetRunId));
  }
  if (command.modelSelection) {
    T3_CO_TRY(co_await checkConfiguration(call.engine, commandTarget(call),
                                          {.modelSelection = command.modelSelection}));
  }
  co_return co_await give(call, std::move(command));
}

Sequenced respondCommand(Call& call) {
  T3_CO_LET(response,
            call.text("type") == "thread.user-input.dismiss" ? Response{} : readResponse(call.arguments));
  co_return co_await give(call, Respond{{call.text("requestId")}, std::move(response)});
}

Sequenced interruptCommand(Call& call) {
  Interrupt command{call.get<RunId>("runId"), call.get<std::string>("reason"), call.flag("holdQueue")};
  T3_CO_LET(run, call.engine.lookup().run(commandTarget(call), *command.runId));
  // A run that is over must not take the one after it along.
  command.holdQueue = command.holdQueue && !isTerminal(run.status) && run.status != RunStatus::Queued;
  co_return co_await give(call, std::move(command));
}

Sequenced editCommand(Call& call) {
  T3_CO_LET(attachments, co_await readAttachments(call.engine, call.arguments));
  EditQueued command{{call.text("runId")}, call.text("text")};
  if (call.arguments.contains("attachments")) {
    command.attachments = std::move(attachments);
  }
  co_return co_await give(call, std::move(command));
}

Sequenced retry(Call& call) {
  T3_CO_LET(run, call.engine.lookup().run(commandTarget(call), {call.text("runId")}));
  if (!run.failure || run.failure->code != FailureCode::WorkspacePreparationFailed) {
    co_return invalid("That run did not fail while its workspace was prepared. Send a message instead.");
  }
  T3_CO_LET(asked, call.engine.lookup().item(run.threadId, run.firstItem.value()));
  Message again{
      {randomUuid()}, asked.value().text, originOf(call), std::get<UserMessage>(asked->detail).attachments};
  co_return co_await give(call, SendMessage{.message = std::move(again)});
}

Sequenced updateMetadata(Call& call) {
  const auto given = [&](std::string_view name) {
    std::optional<Nullable<std::string>> value;
    if (call.arguments.contains(name)) {
      value.emplace(call.get<std::string>(name));
    }
    return value;
  };
  UpdateMetadata change{.title = call.get<std::string>("title"),
                        .branch = given("branch"),
                        .worktreePath = given("worktreePath"),
                        .expectedBranch = given("expectedBranch"),
                        .expectedWorktreePath = given("expectedWorktreePath"),
                        .expectedEmpty = call.flag("expectedEmpty")};
  T3_CO_LET(record, call.engine.lookup().thread(commandTarget(call)));
  if (change.worktreePath && *change.worktreePath && *change.worktreePath != record.thread.worktreePath) {
    T3_CO_LET(project, projectByPrefix(call.engine, record.thread.projectId.value));
    WorkspaceStrategy strategy{.type = StrategyType::ExistingWorktree,
                               .worktreePath = change.worktreePath->optional()};
    T3_CO_LET(workspace,
              co_await planWorkspace(call.engine, project, std::move(strategy), "", BaseCheck::Later));
    change.worktreePath.emplace(workspace.worktreePath);
    change.subdirectory = workspace.subdirectory;
  }
  co_return co_await give(call, std::move(change));
}

Sequenced configureCommand(Call& call) {
  const std::string& type = call.text("type");
  Configure change;
  if (type == "thread.runtime-mode.set") {
    change.runtimeMode = call.get<RuntimeMode>("runtimeMode");
  } else if (type == "thread.interaction-mode.set") {
    change.interactionMode = call.get<InteractionMode>("interactionMode");
  } else {
    change.modelSelection = call.get<ModelSelection>("modelSelection");
  }
  T3_CO_TRY(co_await checkConfiguration(call.engine, commandTarget(call), change));
  co_return co_await give(call, std::move(change));
}

template <Arrangement Action>
Sequenced organizeCommand(Call& call) {
  const auto time = decode<std::optional<Time>>(
      member(call.arguments, Action == Arrangement::Snooze ? "snoozedUntil" : "visitedAt"));
  if (!time) {
    co_return fail(ErrorCode::BadArguments, "{}", time.error().message);
  }
  co_return co_await give(call, Organize{Action, *time});
}

Sequenced fork(Call& call) {
  T3_CO_LET(runId, readSourcePoint(call.engine, {call.text("sourceThreadId")}, call.arguments));
  Fork request{.source = {call.text("sourceThreadId")},
               .target = commandTarget(call),
               .runId = runId,
               .title = call.get<std::string>("title"),
               .origin = originOf(call),
               .key = keyOf(call)};
  const auto act = call.text("type") == "thread.fork" ? forkThread : mergeBack;
  T3_CO_LET(receipt, co_await act(call.engine, std::move(request)));
  co_return receipt.sequence;
}

Sequenced rollBack(Call& call) {
  const auto turn = turnOfCheckpoint(commandTarget(call), call.text("checkpointId"));
  if (!turn) {
    co_return invalid("The thread has no such checkpoint. Its projection lists them.");
  }
  RevertRequest request{commandTarget(call), turn, flagAt(call.arguments, "restoreFiles", true), keyOf(call)};
  T3_CO_LET(reverted, co_await revertThread(call.engine, std::move(request)));
  co_return reverted.sequence;
}

struct CommandType {
  Json schema;
  Sequenced (*run)(Call&);
};

const std::map<std::string_view, CommandType>& commandTypes() {
  const auto of = [](Properties properties, Sequenced (*run)(Call&)) {
    properties.push_back(id("threadId"));
    return CommandType{object(std::move(properties)), run};
  };
  const auto dispatchMode = [] {
    return object({required("type", choice({"start_immediately", "queue_after_active", "steer_active",
                                            "restart_active", "defer_start"})),
                   optional("targetRunId", text(256))});
  };
  static const std::map<std::string_view, CommandType> types{
      {"thread.create",
       of(withModes({optional("branch", text(1024)), optional("worktreePath", text())}), createCommand)},
      {"message.dispatch",
       of({id("messageId"), required("text", anyText()), attachmentsArgument(), source(),
           required("dispatchMode", dispatchMode()), optional("modelSelection", modelSelection(true)),
           optional("deliveryIntent", choice({"auto", "steer", "restart"}))},
          sendCommand)},
      {"runtime-request.respond", of({id("requestId"), optional("decision", choice<Decision>()),
                                      optional("feedback", anyText()), optional("answers", object({}))},
                                     respondCommand)},
      {"thread.user-input.dismiss", of({id("requestId")}, respondCommand)},
      {"run.interrupt",
       of({id("runId"), optional("reason", anyText()), optional("holdQueue", boolean())}, interruptCommand)},
      {"thread.stop", of({optional("reason", anyText())},
                         [](Call& call) {
                           return give(
                               call, Interrupt{.reason = call.get<std::string>("reason"), .holdQueue = true});
                         })},
      {"queue.resume", of({}, [](Call& call) { return give(call, ResumeQueue{}); })},
      {"queued-run.cancel",
       of({id("runId")}, [](Call& call) { return give(call, CancelQueued{{call.text("runId")}}); })},
      {"queued-run.start",
       of({id("runId")}, [](Call& call) { return give(call, StartQueued{{call.text("runId")}}); })},
      {"queued-run.edit", of({id("runId"), required("text", anyText()), attachmentsArgument()}, editCommand)},
      {"queued-run.reorder", of({id("runId"), optional("beforeRunId", text(256))},
                                [](Call& call) {
                                  return give(call, ReorderQueued{{call.text("runId")},
                                                                  call.get<RunId>("beforeRunId")});
                                })},
      {"queued-message.promote-to-steer",
       of({id("queuedRunId"), id("targetRunId")},
          [](Call& call) {
            return give(call, PromoteQueued{{call.text("queuedRunId")}, call.get<RunId>("targetRunId")});
          })},
      {"prepared-run.retry", of({id("runId")}, retry)},
      {"thread.metadata.update",
       of({optional("title", text(maxTitleCharacters)), optional("branch", nullable(text(1024))),
           optional("worktreePath", nullable(text())), optional("expectedBranch", nullable(text(1024))),
           optional("expectedWorktreePath", nullable(text())), optional("expectedEmpty", boolean())},
          updateMetadata)},
      {"thread.runtime-mode.set", of({required("runtimeMode", choice<RuntimeMode>())}, configureCommand)},
      {"thread.interaction-mode.set",
       of({required("interactionMode", choice<InteractionMode>())}, configureCommand)},
      {"thread.model-selection.set",
       of({required("modelSelection", modelSelection(true))}, configureCommand)},
      {"provider.switch", of({required("modelSelection", modelSelection(true))}, configureCommand)},
      {"thread.archive", of({}, organizeCommand<Arrangement::Archive>)},
      {"thread.unarchive", of({}, organizeCommand<Arrangement::Unarchive>)},
      {"thread.delete", of({optional("onlyIfUnused", boolean())},
                           [](Call& call) {
                             return give(call, Organize{.action = Arrangement::Delete,
                                                        .onlyIfUnused = call.flag("onlyIfUnused")});
                           })},
      {"thread.settle", of({}, organizeCommand<Arrangement::Settle>)},
      {"thread.unsettle", of({}, organizeCommand<Arrangement::Unsettle>)},
      {"thread.pin", of({}, organizeCommand<Arrangement::Pin>)},
      {"thread.unpin", of({}, organizeCommand<Arrangement::Unpin>)},
      {"thread.snooze", of({required("snoozedUntil", isoTime())}, organizeCommand<Arrangement::Snooze>)},
      {"thread.unsnooze", of({}, organizeCommand<Arrangement::Unsnooze>)},
      {"thread.visit", of({required("visitedAt", isoTime())}, organizeCommand<Arrangement::Visit>)},
      {"thread.mark-unread", of({}, organizeCommand<Arrangement::MarkUnread>)},
      {"checkpoint.rollback",
       of({id("scopeId"), id("checkpointId"), optional("restoreFiles", boolean())}, rollBack)},
      {"thread.fork",
       {object({id("sourceThreadId"), id("targetThreadId"), required("sourcePoint", sourcePointSchema()),
                optional("title", text(maxTitleCharacters)), source()}),
        fork}},
      {"thread.merge_back",
       {object({id("sourceThreadId"), id("targetThreadId"), required("sourcePoint", sourcePointSchema()),
                source()}),
        fork}},
  };
  return types;
}

/// A command that is refused stays refused, whatever has changed when it comes again.
template <class T>
Task<Result<T>> keepingRefusal(Call& call, Task<Result<T>> work) {
  Result<T> result = co_await work;
  if (!result && result.error().code != ErrorCode::BadArguments) {
    co_return std::unexpected(co_await call.engine.refuse(std::move(result.error()), keyOf(call)));
  }
  co_return result;
}

Reply dispatchCommand(Call& call) {
  const CommandType& type = commandTypes().at(call.text("type"));
  T3_CO_TRY(validate(type.schema, call.arguments));
  resolveProviderNames(*call.engine.providers(), type.schema, call.arguments);
  T3_CO_LET(earlier, co_await call.engine.recall(keyOf(call)));
  if (earlier && earlier->receipt.subjectId != commandTarget(call).value) {
    co_return invalid("That commandId was already used for something else. Use a new one.");
  }
  if (earlier) {
    co_return Json{{"sequence", earlier->receipt.sequence}};
  }
  T3_CO_LET(sequence, co_await keepingRefusal(call, type.run(call)));
  co_return Json{{"sequence", sequence}};
}

Task<Result<Launched>> launchNow(Call& call) {
  T3_CO_LET(launch, launchOf(call));
  launch.reuse = call.flag("reuseExistingThread");
  if (launch.reuse && !launch.threadId) {
    co_return invalid("reuseExistingThread needs the threadId of an empty thread.");
  }
  launch.generateTitle = call.flag("generateTitle");
  launch.strategy = call.get<WorkspaceStrategy>("workspaceStrategy");
  if (const Json& first = member(call.arguments, "initialMessage"); first.is_object()) {
    T3_CO_LET(attachments, co_await readAttachments(call.engine, first));
    launch.message = Message{{optionalTextAt(first, "messageId").value_or(randomUuid())},
                             textAt(first, "text"),
                             launch.origin,
                             std::move(attachments)};
  }
  co_return co_await launchThread(call.engine, std::move(launch));
}

Reply launch(Call& call) {
  T3_CO_LET(launched, co_await keepingRefusal(call, launchNow(call)));
  const ThreadId threadId{launched.accepted.receipt.subjectId};
  T3_CO_LET(snapshot, co_await call.engine.read([&](store::Reader& reader) {
    return protocol::threadSnapshot(reader, threadId, call.caller);
  }));
  co_return Json{{"threadId", threadId.value},
                 {"projection", std::move(snapshot["projection"])},
                 {"resumed", launched.accepted.repeated},
                 {"sequence", launched.accepted.receipt.sequence}};
}

Task<Result<Project>> mutateNow(Call& call) {
  const ProjectId projectId{call.text("projectId")};
  T3_CO_LET(change, readProjectChange(call.arguments));
  if (call.text("type") == "project.update") {
    co_return co_await updateProject(call.engine, projectId, std::move(change), keyOf(call));
  }
  if (call.text("type") == "project.delete") {
    co_return co_await deleteProject(call.engine, projectId, call.flag("force"), keyOf(call));
  }
  if (!change.workspaceRoot) {
    co_return fail(ErrorCode::BadArguments, "workspaceRoot is missing. Name the project's folder.");
  }
  co_return co_await createProject(call.engine, projectId, std::move(change), keyOf(call));
}

Reply mutateProject(Call& call) {
  T3_CO_LET(project, co_await keepingRefusal(call, mutateNow(call)));
  if (project.id.value != call.text("projectId")) {
    co_return invalid("That commandId was already used for something else. Use a new one.");
  }
  co_return encode(project);
}

Json commandArguments() {
  std::vector<std::string_view> names;
  for (const auto& [name, type] : commandTypes()) {
    names.push_back(name);
  }
  return object({required("type", choice(names)), id("commandId")});
}

Json launchMethodArguments() {
  return object(
      withModes({id("commandId"), required("workspaceStrategy", workspaceStrategySchema()),
                 optional("threadId", text(256)), optional("reuseExistingThread", boolean()),
                 optional("generateTitle", boolean()),
                 optional("initialMessage", object({required("text", anyText()), attachmentsArgument(),
                                                    optional("messageId", text(256))}))}));
}

Json mutationArguments() {
  return object({required("type", choice({"project.create", "project.update", "project.delete"})),
                 id("commandId"), id("projectId"), optional("title", text(512)),
                 optional("workspaceRoot", text()), optional("createWorkspaceRootIfMissing", boolean()),
                 optional("defaultModelSelection", nullable(modelSelection(true))),
                 optional("scripts", scripts()), optional("force", boolean())});
}

} // namespace

Json commandSchemas() {
  Json schemas = Json::object();
  for (const auto& [name, type] : commandTypes()) {
    schemas[std::string(name)] = type.schema;
  }
  return schemas;
}

Operations commandMethods() {
  return {
      {"orchestration.dispatchCommand", "Gives a thread a command.", Right::Operate, commandArguments,
       dispatchCommand, Form::Method},
      {"orchestration.launchThread", "Makes a thread and starts its first run.", Right::Launch,
       launchMethodArguments, launch, Form::Method},
      {"projects.mutate", "Creates, changes or deletes a project.", Right::Operate, mutationArguments,
       mutateProject, Form::Method},
  };
}

} // namespace t3::ops
