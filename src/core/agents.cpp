#include "step.hpp"

namespace t3::core {
namespace {

constexpr int maxLaunchesPerRun = 3;

} // namespace

AgentSetup Step::wantedSetup() const {
  return {state_.activeRun->modelSelection, thread_.runtimeMode,
          state_.activeRun->interactionMode.value_or(thread_.interactionMode),
          workingFolder(thread_, state_.control, context_.projectRoot), thread_.sandbox};
}

void Step::driveAgent() {
  const auto& agent = state_.control.agent;
  if (!agent) {
    launchAgent();
  } else if (agent->setup != wantedSetup()) {
    stopAgent();
  } else if (agent->phase == AgentPhase::Ready && control_.checkpointOrders.empty()) {
    if (agent->lastTurnEndedAt && context_.wasAnsweredAfter(*agent->lastTurnEndedAt)) {
      on(Notice{"The conversation went on elsewhere, as in a terminal, so the agent is started again to read "
                "it. Those turns are not shown here."});
      stopAgent();
    } else {
      startTurn();
    }
  }
}

void Step::launchAgent() {
  const Agent& agent = state_.control.agent.emplace(Agent{
      .id = {context_.newId()}, .setup = wantedSetup(), .deadline = context_.now + context_.agentStart});
  ++state_.control.launches;
  dirty_ = true;
  const auto& native = state_.providerThread->nativeThreadRef;
  const Run& run = *state_.activeRun;
  const bool opensConversation = run.ordinal == state_.providerThread->firstRunOrdinal && run.attempt == 1;
  if (!native && !opensConversation && thread_.latestRunStartedAt) {
    // The last agent ended before it had a conversation to resume.
    state_.control.needsHandoff = true;
  }
  decided_.effects.emplace_back(LaunchAgent{
      agent.id, agent.setup, native ? std::optional(native->nativeId) : std::nullopt, state_.control.fork});
}

void Step::stopAgent() {
  auto& agent = state_.control.agent;
  if (agent && agent->phase != AgentPhase::Stopping) {
    agent->phase = AgentPhase::Stopping;
    agent->deadline.reset();
    thread_.pendingBackgroundTasks.clear();
    dirty_ = true;
    closeRequests(RequestStatus::Expired);
    decided_.effects.emplace_back(StopAgent{agent->id});
  }
}

/// A fork or an import has a conversation from that folder before it has had a turn.
void Step::noteFolderBeforeMove() {
  if (control_.turnFolder.empty() && (state_.providerThread || control_.fork)) {
    control_.turnFolder = workingFolder(thread_, control_, context_.projectRoot);
  }
}

void Step::chooseProviderThread() {
  Run& run = *state_.activeRun;
  const auto& current = state_.providerThread;
  const bool hasHistory = *run.firstItem > 0 || run.attempt > 1;
  const bool fresh = run.freshContext && run.attempt == 1;
  const bool moved = std::exchange(control_.folderMoved, false) ||
                     (!control_.turnFolder.empty() &&
                      control_.turnFolder != workingFolder(thread_, control_, context_.projectRoot));
  const bool leftBehind = moved && context_.provider(run.modelSelection.instanceId).staysInFolder;
  if (!current || fresh || leftBehind || current->providerInstanceId != run.modelSelection.instanceId) {
    auto& fork = state_.control.fork;
    if (fork && (fresh || leftBehind || fork->instanceId != run.modelSelection.instanceId)) {
      fork.reset();
    }
    const bool rewound = std::exchange(control_.rewound, false);
    openProviderThread((current || thread_.forkedFrom || rewound) && hasHistory && !fresh && !fork);
  }
  run.providerThreadId = state_.providerThread->id;
}

void Step::openProviderThread(bool withHandoff) {
  stopAgent();
  Run& run = *state_.activeRun;
  newProviderThread(run.modelSelection.instanceId, run.ordinal);
  run.providerThreadId = state_.providerThread->id;
  state_.control.needsHandoff = withHandoff;
  thread_.contextWindow.reset();
  decided_.changes.emplace_back(ProviderThreadEvent{*state_.providerThread});
  emit(ThreadChange::MetadataUpdated);
}

void Step::newProviderThread(const std::string& instanceId, std::int64_t firstRunOrdinal) {
  state_.providerThread = ProviderThread{.id = {context_.newId()},
                                         .driver = context_.provider(instanceId).driver,
                                         .providerInstanceId = instanceId,
                                         .appThreadId = thread_.id,
                                         .firstRunOrdinal = firstRunOrdinal,
                                         .createdAt = context_.now,
                                         .updatedAt = context_.now};
  thread_.activeProviderThreadId = state_.providerThread->id;
}

Result<> Step::apply(AgentSaid input) {
  if (std::holds_alternative<TurnEnded>(input.event)) {
    workEndedAt(input.saidBy);
  }
  if (state_.control.agent || std::holds_alternative<Notice>(input.event)) {
    std::visit([this](auto& event) { on(std::move(event)); }, input.event);
  }
  return {};
}

void Step::on(AgentReady /*event*/) {
  Agent& agent = *state_.control.agent;
  if (agent.phase == AgentPhase::Starting) {
    agent.phase = AgentPhase::Ready;
    agent.deadline.reset();
    dirty_ = true;
  }
}

void Step::on(SessionBound event) {
  ProviderThread& bound = *state_.providerThread;
  // An agent on its way out may belong to the conversation before this one.
  if (state_.control.agent->phase == AgentPhase::Stopping || event.nativeId.empty() ||
      (bound.nativeThreadRef && bound.nativeThreadRef->nativeId == event.nativeId)) {
    return;
  }
  bound.nativeThreadRef = NativeRef{bound.driver, std::move(event.nativeId)};
  bound.updatedAt = context_.now;
  state_.control.fork.reset();
  dirty_ = true;
  decided_.changes.emplace_back(ProviderThreadEvent{bound});
}

void Step::on(ModelReported event) {
  Agent& agent = *state_.control.agent;
  if (event.model.empty() || agent.model == event.model) {
    return;
  }
  agent.model = std::move(event.model);
  dirty_ = true;
  if (state_.activeRun && state_.activeRun->status == RunStatus::Running) {
    state_.activeRun->executedModel = agent.model;
  }
}

void Step::on(AgentFailed event) {
  if (state_.control.agent->phase != AgentPhase::Stopping) {
    accountForBackground();
    stopAgent();
    agentFailed(std::move(event.failure));
  }
}

Result<> Step::apply(AgentExited input) {
  if (!state_.control.agent) {
    return {};
  }
  const bool expected = state_.control.agent->phase == AgentPhase::Stopping;
  accountForBackground();
  const bool isHandled = expected || continueLostRun(input);
  state_.control.agent.reset();
  thread_.pendingBackgroundTasks.clear();
  dirty_ = true;
  closeRequests(RequestStatus::Expired);
  if (state_.control.interruption) {
    finishInterruption();
  } else if (!isHandled) {
    agentFailed(std::move(input.cause));
  }
  closeItems(ItemStatus::Interrupted);
  return {};
}

Result<> Step::apply(const AllocationChanged& input) {
  auto& agent = control_.agent;
  if (!agent || agent->phase != AgentPhase::Starting ||
      input.waiting.has_value() == thread_.awaitsAllocation.has_value()) {
    return {};
  }
  // The time to start is counted from the allocation.
  agent->deadline = input.waiting ? std::nullopt : std::optional(context_.now + context_.agentStart);
  thread_.awaitsAllocation = input.waiting ? std::optional(true) : std::nullopt;
  on(Notice{input.waiting ? "Waiting for an allocation: " + *input.waiting : "The allocation has come."});
  return {};
}

void Step::agentFailed(Failure failure) {
  if (!state_.isWorking() || state_.control.interruption) {
    return;
  }
  const bool mayRetry =
      state_.activeRun->status == RunStatus::Starting && state_.control.launches < maxLaunchesPerRun;
  if (failure.code == FailureCode::ResumeFailed &&
      (state_.providerThread->nativeThreadRef || state_.control.fork)) {
    state_.control.fork.reset();
    openProviderThread(true);
    emit(*state_.activeRun);
    if (mayRetry) {
      return;
    }
  }
  // The agent never had the prompt, so another can be started without doing anything twice.
  if (failure.code == FailureCode::AgentLost && mayRetry) {
    return;
  }
  failRun(std::move(failure));
}

Result<> Step::apply(const Tick& input) {
  if (control_.share && control_.share->expiresAt <= context_.now) {
    endShare();
  }
  if (auto& job = control_.job; job && job->deadline && *job->deadline <= context_.now) {
    job->timedOut = true;
    stopJob();
  }
  if (control_.leaveBy && *control_.leaveBy <= context_.now) {
    control_.leaveBy.reset();
    dirty_ = true;
    if (!control_.interruption) {
      interrupt({.cause = {FailureCode::Stopped, "The thread has moved to its worktree."}});
    }
  }
  const auto& agent = state_.control.agent;
  if (!agent || !agent->deadline || *agent->deadline > context_.now) {
    return {};
  }
  const bool neverStarted = agent->phase == AgentPhase::Starting;
  stopAgent();
  if (neverStarted) {
    agentFailed(
        {FailureCode::StartTimeout,
         fmt::format("The agent did not start within {:g} s. {} Check that it runs in a terminal, then send "
                     "the message again.",
                     std::chrono::duration<double>(context_.agentStart).count(), input.agentDiagnosis)});
  }
  return {};
}

} // namespace t3::core
