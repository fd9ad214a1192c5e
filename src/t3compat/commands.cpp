// The protocol's commands, decoded into the same inputs that the tools give.

#include "commands.hpp"

#include "projection.hpp"
#include "records.hpp"

#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/contract/validation.hpp"
#include "t3/store/tasks.hpp"
#include "t3/workflows/fork.hpp"
#include "t3/workflows/launch.hpp"
#include "t3/workflows/messages.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/revert.hpp"
#include "t3/workflows/rights.hpp"

#include <fmt/format.h>

#include <ranges>

namespace t3::t3compat {
namespace {

using Sequenced = Async<Result<Sequence>>;

/// A command id is the same command whichever session sends it, since a client may pair again.
engine::IdempotencyKey keyOf(const std::string& commandId) {
  return {"command " + commandId, true};
}

/// What every command has.
struct Addressed {
  engine::Engine& engine;
  ThreadId threadId;
  engine::IdempotencyKey key;
  OperationCaller operations;

  [[nodiscard]] engine::Command command() const { return {.threadId = threadId, .key = key}; }

  [[nodiscard]] Sequenced dispatch(engine::Command whole) const {
    T3_CO_LET(accepted, co_await engine.dispatch(std::move(whole)));
    co_return accepted.receipt.sequence;
  }

  [[nodiscard]] Sequenced give(Input input) const {
    engine::Command whole = command();
    whole.inputs.push_back(std::move(input));
    return dispatch(std::move(whole));
  }

  [[nodiscard]] Sequenced configure(Configure change) const {
    T3_CO_TRY(co_await checkConfiguration(engine, threadId, change));
    co_return co_await give(std::move(change));
  }
};

Origin originOf(const Source& source) {
  return {CreatedBy::User, source.creationSource};
}

Result<Launch> launchOf(engine::Engine& engine, const ThreadSetup& setup, std::optional<ThreadId> id,
                        engine::IdempotencyKey key) {
  if (engine.findProject(setup.projectId) == nullptr) {
    return fail(ErrorCode::ProjectNotFound, "There is no project {}. The shell lists the projects.",
                setup.projectId.value);
  }
  const auto& [instanceId, model, options] = setup.modelSelection;
  return Launch{.threadId = std::move(id),
                .projectId = setup.projectId.value,
                .title = setup.title,
                .origin = originOf(setup.source),
                .model = toCore(ModelChoice{instanceId, model, options}),
                .runtimeMode = setup.runtimeMode,
                .interactionMode = setup.interactionMode,
                .baseCheck = BaseCheck::Later,
                .key = std::move(key)};
}

Sequenced create(const Addressed& to, const CreateCommand& args) {
  T3_CO_LET(launch, launchOf(to.engine, args.setup, to.threadId, to.key));
  launch.strategy = {.type = args.worktreePath ? StrategyType::ExistingWorktree : StrategyType::Root,
                     .branch = args.branch,
                     .worktreePath = args.worktreePath};
  T3_CO_LET(launched, co_await launchThread(to.engine, std::move(launch)));
  co_return launched.accepted.receipt.sequence;
}

SendMode sendModeOf(const ThreadState* state, const SendCommand& args) {
  if (args.deliveryIntent == DeliveryIntent::Restart) {
    return state != nullptr && state->activeRun && state->activeRun->status == RunStatus::Running
               ? SendMode::Restart
               : SendMode::Queue;
  }
  const DispatchType type = args.dispatchMode.type;
  return args.deliveryIntent             ? SendMode::Auto
         : type == DispatchType::Steer   ? SendMode::Steer
         : type == DispatchType::Restart ? SendMode::Restart
                                         : SendMode::Queue;
}

/// A message answers its own thread's plan by itself. That of another thread is answered in the same commit.
Result<> answerPlan(engine::Engine& engine, const PlanReference& plan, engine::Command& command) {
  T3_LET(source, currentThread(engine, plan.threadId));
  const auto ordinal = ordinalOfPlan(plan.threadId, plan.planId);
  T3_LET(item, engine.lookup().item(plan.threadId, ordinal.value_or(-1)));
  if (!item || !(item->is<ProposedPlan>() || item->is<AssistantMessage>())) {
    return invalid("The thread has no such plan. Its projection lists them.");
  }
  const Thread& thread = source.thread;
  if (thread.id == command.threadId || !thread.hasActionableProposedPlan ||
      source.control.planItem != ordinal) {
    return {};
  }
  if (thread.activeRunId || !thread.latestRunId) {
    return invalid("The turn that proposed the plan has not ended. Wait for it, or stop it.");
  }
  command.others.emplace_back(thread.id, std::vector<Input>())
      .second.emplace_back(AnswerPlan{*thread.latestRunId});
  return {};
}

Sequenced send(const Addressed& to, const SendCommand& args) {
  T3_CO_LET(attachments, co_await readAttachments(to.engine, args.attachments));
  SendMessage command{.message = {args.messageId, args.text, originOf(args.source), std::move(attachments)},
                      .mode = sendModeOf(to.engine.liveThread(to.threadId), args),
                      .targetRunId = args.deliveryIntent ? std::nullopt : args.dispatchMode.targetRunId,
                      .modelSelection = toCore(args.modelSelection)};
  if (args.sourcePlanRef) {
    command.sourcePlanRef = {args.sourcePlanRef->threadId, args.sourcePlanRef->planId};
  }
  // A steer for a run that has ended becomes the next turn, but not one for a run that never was.
  if (command.targetRunId) {
    T3_CO_TRY(to.engine.lookup().run(to.threadId, *command.targetRunId));
  }
  if (command.modelSelection) {
    T3_CO_TRY(
        co_await checkConfiguration(to.engine, to.threadId, {.modelSelection = command.modelSelection}));
  }
  engine::Command whole = to.command();
  whole.inputs.emplace_back(std::move(command));
  T3_CO_TRY(args.sourcePlanRef ? answerPlan(to.engine, *args.sourcePlanRef, whole) : Result<>());
  co_return co_await to.dispatch(std::move(whole));
}

Sequenced respond(const Addressed& to, const RespondCommand& args) {
  T3_CO_LET(response, toCore(args.response));
  co_return co_await to.give(Respond{args.requestId, std::move(response)});
}

Sequenced interrupt(const Addressed& to, const InterruptCommand& args) {
  T3_CO_LET(run, to.engine.lookup().run(to.threadId, args.runId));
  // A run that is over must not take the one after it along.
  const bool holdsQueue = args.holdQueue && !isTerminal(run.status) && run.status != RunStatus::Queued;
  co_return co_await to.give(Interrupt{args.runId, args.reason, holdsQueue});
}

Sequenced edit(const Addressed& to, const EditCommand& args) {
  EditQueued command{args.runId, args.text};
  if (args.attachments) {
    T3_CO_LET(attachments, co_await readAttachments(to.engine, *args.attachments));
    command.attachments = std::move(attachments);
  }
  co_return co_await to.give(std::move(command));
}

Sequenced retry(const Addressed& to, const RetryCommand& args) {
  T3_CO_LET(run, to.engine.lookup().run(to.threadId, args.runId));
  if (!run.failure || run.failure->code != FailureCode::WorkspacePreparationFailed) {
    co_return invalid("That run did not fail while its workspace was prepared. Send a message instead.");
  }
  T3_CO_LET(asked, to.engine.lookup().item(run.threadId, run.firstItem.value()));
  Message again{{randomUuid()},
                asked.value().text,
                originOf(args.source),
                std::get<UserMessage>(asked->detail).attachments};
  co_return co_await to.give(SendMessage{.message = std::move(again)});
}

Sequenced updateMetadata(const Addressed& to, const MetadataCommand& args) {
  UpdateMetadata change{.title = args.title,
                        .branch = args.branch,
                        .worktreePath = args.worktreePath,
                        .expectedBranch = args.expectedBranch,
                        .expectedWorktreePath = args.expectedWorktreePath,
                        .expectedEmpty = args.expectedEmpty};
  T3_CO_LET(record, to.engine.lookup().thread(to.threadId));
  if (change.worktreePath && *change.worktreePath && *change.worktreePath != record.thread.worktreePath) {
    T3_CO_LET(project, projectByPrefix(to.engine, record.thread.projectId.value));
    WorkspaceStrategy strategy{.type = StrategyType::ExistingWorktree,
                               .worktreePath = change.worktreePath->optional()};
    T3_CO_LET(workspace,
              co_await planWorkspace(to.engine, project, std::move(strategy), "", BaseCheck::Later));
    change.worktreePath.emplace(workspace.worktreePath);
    change.subdirectory = workspace.subdirectory;
  }
  engine::Command whole = to.command();
  whole.inputs.emplace_back(std::move(change));
  if (args.limitRecovery && *args.limitRecovery) {
    const RecoveryChoice& choice = **args.limitRecovery;
    whole.inputs.emplace_back(ChooseLimitRecovery{choice.autoResume, choice.snooze});
    whole.guard = [runId = choice.runId](const ThreadState& state) {
      return state.control.limited && state.control.limited->runId == runId
                 ? Result<>()
                 : invalid("That run is not the one that waits for a usage limit. Read the thread again.");
    };
  } else if (args.limitRecovery && record.thread.limitRecovery) {
    whole.inputs.emplace_back(ChooseLimitRecovery{false, false});
  }
  co_return co_await to.dispatch(std::move(whole));
}

Sequenced pin(const Addressed& to, const PinCommand& args) {
  engine::Command whole = to.command();
  if (args.orderKey) {
    whole.inputs.emplace_back(FileThread{.pinOrderKey = args.orderKey});
  }
  whole.inputs.emplace_back(Organize{Arrangement::Pin});
  return to.dispatch(std::move(whole));
}

Sequenced setTag(const Addressed& to, const TagCommand& args) {
  FileThread change;
  (args.tagged.value_or(true) ? change.addTag : change.removeTag) = oneLine(args.tag);
  return to.give(std::move(change));
}

Sequenced detachSession(const Addressed& to, const DetachCommand& args) {
  if (args.providerSessionId != sessionId(to.threadId)) {
    co_return invalid("The thread has no such session. Its projection lists it.");
  }
  const ThreadState* state = to.engine.liveThread(to.threadId);
  if (state != nullptr && (state->isBusy() || state->control.preparing || state->control.task ||
                           !state->control.children.empty())) {
    co_return co_await to.give(Interrupt{.reason = args.reason, .holdQueue = true});
  }
  co_return co_await to.give(StopIdleAgent{});
}

Sequenced stopSubagent(const Addressed& to, const StopSubagentCommand& args) {
  T3_CO_LET(task, store::task(to.engine.lookup(), {args.subagentId}));
  if (!task || task->parentThreadId != to.threadId) {
    co_return invalid(
        "That is no task that the thread has delegated. To end one of the agent's own subagents, "
        "stop the thread.");
  }
  co_return co_await to.give(CancelChild{task->id});
}

Sequenced changePullRequest(const Addressed& to, std::string operation, const PullRequestCommand& args) {
  Json arguments = encode(args);
  arguments["threadId"] = to.threadId.value;
  T3_CO_TRY(co_await to.operations.run(std::move(operation), std::move(arguments)));
  // Those operations take no key, so the command's id is stored after them, with an input that changes
  // nothing.
  co_return co_await to.give(LinkPullRequests{});
}

template <auto Act>
Sequenced transfer(const Addressed& to, const ForkCommand& args) {
  T3_CO_LET(runId, readSourcePoint(to.engine, args.sourceThreadId, args.sourcePoint));
  Fork request{.source = args.sourceThreadId,
               .target = to.threadId,
               .runId = runId,
               .title = args.title,
               .origin = originOf(args.source),
               .key = to.key,
               .sideChat = args.sideChat};
  T3_CO_LET(receipt, co_await Act(to.engine, std::move(request)));
  co_return receipt.sequence;
}

Sequenced rollBack(const Addressed& to, const RollbackCommand& args) {
  const auto turn = turnOfCheckpoint(to.threadId, args.checkpointId);
  if (!turn) {
    co_return invalid("The thread has no such checkpoint. Its projection lists them.");
  }
  RevertRequest request{to.threadId, turn, args.restoreFiles, to.key};
  T3_CO_LET(reverted, co_await revertThread(to.engine, std::move(request)));
  co_return reverted.sequence;
}

struct CommandType {
  Json schema;
  /// The argument that names the thread.
  std::string_view target;
  /// Its arguments last as long as this.
  std::function<Result<std::function<Sequenced(const Addressed&)>>(const Call&)> read;
};

template <class Args>
CommandType commandOf(Sequenced (*run)(const Addressed&, const Args&), std::string_view target = "threadId") {
  codec::SchemaWalk walk;
  Json schema = codec::schemaOf<Args>({}, walk);
  codec::addMember(schema, target, codec::scalarSchema("string", anId), true);
  return {std::move(schema), target,
          [run](const Call& call) -> Result<std::function<Sequenced(const Addressed&)>> {
            T3_LET(args, argumentsOf<Args>(call));
            return [run, args = std::move(args)](const Addressed& to) { return run(to, args); };
          }};
}

template <Arrangement Action>
Sequenced organize(const Addressed& to, const Nothing& /*args*/) {
  return to.give(Organize{Action});
}

const std::map<std::string_view, CommandType>& commandTypes() {
  using To = const Addressed&;
  const auto setModel = [](To to, const auto& args) {
    return to.configure({.modelSelection = toCore(args.modelSelection)});
  };
  static const std::map<std::string_view, CommandType> types{
      {"thread.create", commandOf(create)},
      {"message.dispatch", commandOf(send)},
      {"runtime-request.respond", commandOf(respond)},
      {"thread.user-input.dismiss",
       commandOf<DismissCommand>([](To to, const auto& args) { return to.give(Respond{args.requestId}); })},
      {"run.interrupt", commandOf(interrupt)},
      {"thread.stop", commandOf<StopCommand>([](To to, const auto& args) {
         return to.give(Interrupt{.reason = args.reason, .holdQueue = true});
       })},
      {"queue.resume", commandOf<Nothing>([](To to, const auto&) { return to.give(ResumeQueue{}); })},
      {"queued-run.cancel",
       commandOf<RunCommand>([](To to, const auto& args) { return to.give(CancelQueued{args.runId}); })},
      {"queued-run.start",
       commandOf<RunCommand>([](To to, const auto& args) { return to.give(StartQueued{args.runId}); })},
      {"queued-run.edit", commandOf(edit)},
      {"queued-run.hold", commandOf<HoldCommand>([](To to, const auto& args) {
         return to.give(HoldQueued{args.runId, args.held});
       })},
      {"queued-run.reorder", commandOf<ReorderCommand>([](To to, const auto& args) {
         return to.give(ReorderQueued{args.runId, args.beforeRunId});
       })},
      {"queued-message.promote-to-steer", commandOf<PromoteCommand>([](To to, const auto& args) {
         return to.give(PromoteQueued{args.queuedRunId, args.targetRunId});
       })},
      {"prepared-run.retry", commandOf(retry)},
      {"thread.metadata.update", commandOf(updateMetadata)},
      {"thread.runtime-mode.set", commandOf<RuntimeModeCommand>([](To to, const auto& args) {
         return to.configure({.runtimeMode = args.runtimeMode});
       })},
      {"thread.interaction-mode.set", commandOf<InteractionModeCommand>([](To to, const auto& args) {
         return to.configure({.interactionMode = args.interactionMode});
       })},
      {"thread.model-selection.set", commandOf<ModelCommand>(setModel)},
      {"provider.switch", commandOf<ModelCommand>(setModel)},
      {"thread.archive", commandOf(organize<Arrangement::Archive>)},
      {"thread.unarchive", commandOf(organize<Arrangement::Unarchive>)},
      {"thread.delete", commandOf<DeleteCommand>([](To to, const auto& args) {
         return to.give(Organize{.action = Arrangement::Delete, .onlyIfUnused = args.onlyIfUnused});
       })},
      {"thread.settle", commandOf(organize<Arrangement::Settle>)},
      {"thread.unsettle", commandOf(organize<Arrangement::Unsettle>)},
      {"thread.pin", commandOf(pin)},
      {"thread.pin.reorder", commandOf<OrderCommand>([](To to, const auto& args) {
         return to.give(FileThread{.pinOrderKey = args.orderKey});
       })},
      {"thread.active.reorder", commandOf<OrderCommand>([](To to, const auto& args) {
         return to.give(FileThread{.activeOrderKey = args.orderKey});
       })},
      {"thread.tag.set", commandOf(setTag)},
      {"thread.auto-settle.set", commandOf<AutoSettleCommand>([](To to, const auto& args) {
         return to.give(FileThread{.autoSettles = args.enabled.value_or(true)});
       })},
      {"thread.unpin", commandOf(organize<Arrangement::Unpin>)},
      {"thread.snooze", commandOf<SnoozeCommand>([](To to, const auto& args) {
         return to.give(Organize{Arrangement::Snooze, args.snoozedUntil});
       })},
      {"thread.unsnooze", commandOf(organize<Arrangement::Unsnooze>)},
      {"thread.visit", commandOf<VisitCommand>([](To to, const auto& args) {
         return to.give(Organize{Arrangement::Visit, args.visitedAt});
       })},
      {"thread.mark-unread", commandOf(organize<Arrangement::MarkUnread>)},
      {"checkpoint.rollback", commandOf(rollBack)},
      {"thread.fork", commandOf<ForkCommand>(transfer<forkThread>, "targetThreadId")},
      {"thread.merge_back", commandOf<ForkCommand>(transfer<mergeBack>, "targetThreadId")},
      {"provider-session.detach", commandOf(detachSession)},
      {"subagent.stop", commandOf(stopSubagent)},
      {"thread.pull-request.link", commandOf<PullRequestCommand>([](To to, const auto& args) {
         return changePullRequest(to, "link_pull_request", args);
       })},
      {"thread.pull-request.unlink", commandOf<PullRequestCommand>([](To to, const auto& args) {
         return changePullRequest(to, "unlink_pull_request", args);
       })},
      {"thread.pull-request.watch", commandOf<WatchCommand>([](To to, const auto& args) {
         return changePullRequest(to, args.watching ? "watch_pull_request" : "unwatch_pull_request",
                                  args.pullRequest);
       })},
      {"thread.guest-share.close",
       commandOf<Nothing>([](To to, const auto&) { return to.give(SetShare{}); })},
      {"thread.guest-message.dismiss", commandOf<DismissGuestCommand>([](To to, const auto& args) {
         return to.give(SettleGuestMessage{args.guestMessageId});
       })},
  };
  return types;
}

/// A command that is refused stays refused, whatever has changed when it comes again.
template <class T>
Async<Result<T>> keepingRefusal(engine::Engine& engine, engine::IdempotencyKey key, Async<Result<T>> work) {
  Result<T> result = co_await work;
  if (!result && result.error().code != ErrorCode::BadArguments) {
    co_return std::unexpected(co_await engine.refuse(std::move(result.error()), std::move(key)));
  }
  co_return result;
}

Reply<DispatchCommand> dispatchCommand(Call& call, const DispatchCommand::Args& args) {

  const auto found = commandTypes().find(args.type);
  if (found == commandTypes().end()) {
    co_return fail(ErrorCode::BadArguments, "type must be one of {}.",
                   fmt::join(std::views::keys(commandTypes()), ", "));
  }
  const CommandType& type = found->second;
  T3_CO_TRY(validate(type.schema, call.arguments));
  resolveProviderNames(*call.engine.providers(), type.schema, call.arguments);
  T3_CO_LET(run, type.read(call));
  const Addressed to{
      call.engine, {textAt(call.arguments, type.target)}, keyOf(args.commandId), OperationCaller(call)};
  T3_CO_LET(earlier, co_await call.engine.recall(to.key));
  if (earlier && earlier->receipt.subjectId != to.threadId.value) {
    co_return invalid("That commandId was already used for something else. Use a new one.");
  }
  if (earlier) {
    co_return Acknowledged{earlier->receipt.sequence};
  }
  T3_CO_LET(sequence, co_await keepingRefusal(call.engine, to.key, run(to)));
  co_return Acknowledged{sequence};
}

Async<Result<Launched>> launchNow(engine::Engine& engine, const LaunchThread::Args& args) {
  T3_CO_LET(launch, launchOf(engine, args.setup, args.threadId, keyOf(args.commandId)));
  launch.reuse = args.reuseExistingThread;
  if (launch.reuse && !launch.threadId) {
    co_return invalid("reuseExistingThread needs the threadId of an empty thread.");
  }
  launch.generateTitle = args.generateTitle;
  launch.strategy = toCore(args.workspaceStrategy);
  if (const auto& first = args.initialMessage) {
    T3_CO_LET(attachments, co_await readAttachments(engine, first->attachments));
    launch.message = Message{first->messageId.value_or(MessageId{randomUuid()}), first->text, launch.origin,
                             std::move(attachments)};
  }
  co_return co_await launchThread(engine, std::move(launch));
}

Reply<LaunchThread> launch(Call& call, const LaunchThread::Args& args) {
  T3_CO_LET(launched,
            co_await keepingRefusal(call.engine, keyOf(args.commandId), launchNow(call.engine, args)));
  const auto& [receipt, repeated] = launched.accepted;
  const ThreadId threadId{receipt.subjectId};
  const SessionFacts facts = sessionFactsOf(call.engine, threadId);
  T3_CO_LET(snapshot, co_await call.engine.read([&](store::Reader& reader) {
    return threadSnapshot(reader, threadId, call.caller, facts);
  }));
  co_return LaunchThread::Result{threadId, std::move(snapshot["projection"]), repeated, receipt.sequence};
}

Reply<MutateProject> mutateProject(Call& call, const MutateProject::Args& args) {
  if (args.type == Mutation::Create && !args.change.workspaceRoot) {
    co_return fail(ErrorCode::BadArguments, "workspaceRoot is missing. Name the project's folder.");
  }
  const engine::IdempotencyKey key = keyOf(args.commandId);
  auto work = args.type == Mutation::Create   ? createProject(call.engine, args.projectId, args.change, key)
              : args.type == Mutation::Update ? updateProject(call.engine, args.projectId, args.change, key)
                                              : deleteProject(call.engine, args.projectId, args.force, key);
  T3_CO_LET(project, co_await keepingRefusal(call.engine, key, std::move(work)));
  if (project.id != args.projectId) {
    co_return invalid("That commandId was already used for something else. Use a new one.");
  }
  co_return std::move(project);
}

} // namespace

Json commandSchemas() {
  Json schemas = Json::object();
  for (const auto& [name, type] : commandTypes()) {
    schemas[name] = type.schema;
  }
  return schemas;
}

Handlers commandMethods() {
  return {serve<DispatchCommand, dispatchCommand>(), serve<LaunchThread, launch>(),
          serve<MutateProject, mutateProject>()};
}

} // namespace t3::t3compat
