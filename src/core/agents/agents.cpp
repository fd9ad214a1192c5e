#include "../step.hpp"

namespace t3::core {

void Agents::drive() {
  AgentSetup wanted{run_->modelSelection, thread_.runtimeMode,
                    run_->interactionMode.value_or(thread_.interactionMode), folder(), thread_.sandbox};
  if (!agent_) {
    launch(std::move(wanted));
  } else if (agent_->setup != wanted) {
    stop();
  } else if (agentIs(AgentPhase::Ready) && control_.checkpointOrders.empty()) {
    if (agent_->lastTurnEndedAt && context_.wasAnsweredAfter(*agent_->lastTurnEndedAt)) {
      notice("The conversation went on elsewhere, as in a terminal, so the agent is started again to read "
             "it. Those turns are not shown here.");
      stop();
    } else {
      step_.turns.sendPrompt();
    }
  }
}

void Agents::launch(AgentSetup setup) {
  agent_ = Agent{
      .id = {context_.newId()}, .setup = std::move(setup), .deadline = context_.now + context_.agentStart};
  ++edit(launches_);
  const auto& native = conversation_->nativeThreadRef;
  const bool opensConversation = run_->ordinal == conversation_->firstRunOrdinal && run_->attempt == 1;
  if (!native && !opensConversation && thread_.latestRunStartedAt) {
    // The last agent ended before it had a conversation to resume.
    step_.messages.setNeedsHandoff(true);
  }
  addEffect(
      LaunchAgent{agent_->id, agent_->setup, native ? std::optional(native->nativeId) : std::nullopt, fork_});
}

void Agents::interrupt() {
  if (!runIs(RunStatus::Running)) {
    stop();
  } else if (agentIs(AgentPhase::Ready)) {
    agent_->phase = AgentPhase::Interrupting;
    agent_->deadline = context_.now + interruptGrace;
    step_.requests.closeAgents(RequestStatus::Cancelled);
    addEffect(InterruptTurn{});
  }
}

void Agents::stop() {
  if (agent_ && !agentIs(AgentPhase::Stopping)) {
    edit(agent_)->phase = AgentPhase::Stopping;
    agent_->deadline.reset();
    background_.clear();
    step_.requests.closeAgents(RequestStatus::Expired);
    addEffect(StopAgent{agent_->id});
  }
}

void Agents::apply(AgentReady /*event*/) {
  if (agentIs(AgentPhase::Starting)) {
    edit(agent_)->phase = AgentPhase::Ready;
    agent_->deadline.reset();
  }
}

void Agents::apply(ModelReported event) {
  if (!event.model.empty() && agent_->model != event.model) {
    edit(agent_)->model = std::move(event.model);
    if (runIs(RunStatus::Running)) {
      step_.turns.active().executedModel = agent_->model;
    }
  }
}

void Agents::apply(WindowsReported event) {
  constexpr std::size_t maxWindows = 16;
  event.windows.resize(std::min(event.windows.size(), maxWindows));
  addEffect(RecordWindows{agent_->setup.modelSelection.instanceId, std::move(event.windows)});
}

void Agents::apply(BackgroundChanged event) {
  constexpr std::size_t maxListedTasks = 20;
  constexpr std::size_t maxTaskCharacters = 160;
  if (agentIs(AgentPhase::Stopping)) {
    return;
  }
  event.tasks.resize(std::min(event.tasks.size(), maxListedTasks));
  for (BackgroundTask& task : event.tasks) {
    task = {ellipsize(task.taskId, maxTaskCharacters),
            ellipsize(oneLine(task.description), maxTaskCharacters), task.isSubagent};
    hasNewJob_ |= std::ranges::count(background_, task.taskId, &BackgroundTask::taskId) == 0;
  }
  edit(background_) = std::move(event.tasks);
}

void Agents::apply(const AwaitJobs& command) {
  edit(awaitedJobs_).insert(awaitedJobs_.end(), command.ids.begin(), command.ids.end());
  std::ranges::sort(awaitedJobs_);
  awaitedJobs_.erase(std::unique(awaitedJobs_.begin(), awaitedJobs_.end()), awaitedJobs_.end());
  std::erase_if(awaitedJobs_, [&](const std::string& id) {
    return std::ranges::count(background_, id, &BackgroundTask::taskId) == 0 ||
           (!command.waiting && std::ranges::count(command.ids, id) > 0);
  });
}

void Agents::apply(AgentFailed event) {
  if (!agentIs(AgentPhase::Stopping)) {
    step_.turns.coverBackground();
    stop();
    failOrRetry(std::move(event.failure));
  }
}

void Agents::apply(AgentExited input) {
  if (!agent_) {
    return;
  }
  step_.turns.coverBackground();
  const bool isHandled = agentIs(AgentPhase::Stopping) || step_.recovery.endLostRun(input);
  edit(agent_).reset();
  background_.clear();
  step_.requests.closeAgents(RequestStatus::Expired);
  if (control_.interruption) {
    step_.turns.finishInterruption();
  } else if (!isHandled) {
    failOrRetry(std::move(input.cause));
  }
  step_.timeline.closeTurn(ItemStatus::Interrupted);
}

void Agents::failOrRetry(Failure failure) {
  constexpr int maxLaunchesPerRun = 3;
  if (!state_.isWorking() || control_.interruption) {
    return;
  }
  const bool cannotResume =
      failure.code == FailureCode::ResumeFailed && (conversation_->nativeThreadRef || fork_);
  if (cannotResume) {
    fork_.reset();
    replaceConversation(true);
    emit(*run_);
  }
  // The agent never had the prompt, so another can be started without doing anything twice.
  const bool mayRetry = runIs(RunStatus::Starting) && launches_ < maxLaunchesPerRun;
  if (!mayRetry || (!cannotResume && failure.code != FailureCode::AgentLost)) {
    step_.recovery.failOrFallBack(std::move(failure));
  }
}

void Agents::apply(const AllocationChanged& input) {
  if (agentIs(AgentPhase::Starting) && input.waiting.has_value() != awaitsAllocation_.has_value()) {
    // The time to start is counted from the allocation.
    agent_->deadline = input.waiting ? std::nullopt : std::optional(context_.now + context_.agentStart);
    awaitsAllocation_ = input.waiting ? std::optional(true) : std::nullopt;
    notice(input.waiting ? "Waiting for an allocation: " + *input.waiting : "The allocation has come.");
  }
}

/// When an idle agent is stopped, and until when its new jobs count as unfinished work.
void Agents::setDeadlines() {
  // A job that outlives its turn by this long is taken for a server.
  constexpr Duration newJobTimeout = std::chrono::seconds(10);
  const bool needed =
      state_.isWorking() || hasBackground() || !std::ranges::all_of(state_.pendingRequests, &Request::isOwn);
  if (agentIs(AgentPhase::Ready) && needed == agent_->deadline.has_value()) {
    edit(agent_)->deadline = needed ? std::nullopt : std::optional(context_.now + context_.agentIdle);
  }
  if (!run_ && std::exchange(hasNewJob_, false)) {
    edit(jobsCountUntil_) = context_.now + newJobTimeout;
  }
  if (jobsCountUntil_ && (*jobsCountUntil_ <= context_.now || !hasBackground())) {
    edit(jobsCountUntil_).reset();
  }
}

void Agents::tick(const std::string& diagnosis) {
  if (!agent_ || !agent_->deadline || *agent_->deadline > context_.now) {
    return;
  }
  const bool neverStarted = agentIs(AgentPhase::Starting);
  stop();
  if (neverStarted) {
    failOrRetry(
        {FailureCode::StartTimeout,
         fmt::format("The agent did not start within {:g} s. {} Check that it runs in a terminal, then send "
                     "the message again.",
                     std::chrono::duration<double>(context_.agentStart).count(), diagnosis)});
  }
}

void Agents::recover() {
  if (agentIs(AgentPhase::Stopping)) {
    addEffect(StopAgent{agent_->id});
  }
  // The time without a daemon does not count against the agent, whose output from then is still unread.
  if (agent_ && agent_->deadline && !agentIs(AgentPhase::Interrupting)) {
    const Duration allowed = agentIs(AgentPhase::Starting) ? context_.agentStart : interruptGrace;
    edit(agent_)->deadline = std::max(*agent_->deadline, context_.now + allowed);
  }
}

void Agents::chooseConversation() {
  const std::string& instanceId = run_->modelSelection.instanceId;
  const bool hasHistory = *run_->firstItem > 0 || run_->attempt > 1;
  const bool fresh = run_->freshContext && run_->attempt == 1;
  const bool leftBehind = step_.checkpoints.takeFolderChange() && context_.provider(instanceId).staysInFolder;
  if (!conversation_ || fresh || leftBehind || conversation_->providerInstanceId != instanceId) {
    if (fork_ && (fresh || leftBehind || fork_->instanceId != instanceId)) {
      fork_.reset();
    }
    const bool rewound = std::exchange(rewound_, false);
    replaceConversation((conversation_ || thread_.forkedFrom || rewound) && hasHistory && !fresh && !fork_);
  }
  step_.turns.active().providerThreadId = conversation_->id;
}

void Agents::replaceConversation(bool withHandoff) {
  stop();
  step_.messages.setNeedsHandoff(withHandoff);
  contextWindow_.reset();
  openConversation(run_->modelSelection.instanceId, run_->ordinal);
  step_.turns.active().providerThreadId = conversation_->id;
}

void Agents::openConversation(const std::string& instanceId, std::int64_t firstRun,
                              std::optional<std::string> nativeId) {
  conversation_ = ProviderThread{.id = {context_.newId()},
                                 .driver = context_.provider(instanceId).driver,
                                 .providerInstanceId = instanceId,
                                 .appThreadId = thread_.id,
                                 .firstRunOrdinal = firstRun,
                                 .createdAt = context_.now,
                                 .updatedAt = context_.now};
  if (nativeId) {
    conversation_->nativeThreadRef = NativeRef{conversation_->driver, std::move(*nativeId)};
  }
  conversationId_ = conversation_->id;
  addEvent(ProviderThreadEvent{*conversation_});
  emit(ThreadChange::MetadataUpdated);
}

void Agents::apply(SessionBound event) {
  auto& native = conversation_->nativeThreadRef;
  // An agent that is stopping may belong to the conversation before this one.
  if (agentIs(AgentPhase::Stopping) || event.nativeId.empty() ||
      (native && native->nativeId == event.nativeId)) {
    return;
  }
  native = NativeRef{conversation_->driver, std::move(event.nativeId)};
  conversation_->updatedAt = context_.now;
  edit(fork_).reset();
  addEvent(ProviderThreadEvent{*conversation_});
}

void Agents::rewind(std::optional<NativeFork> fork, bool hasMessages) {
  conversation_.reset();
  conversationId_.reset();
  contextWindow_.reset();
  fork_ = std::move(fork);
  rewound_ = hasMessages;
}

void Agents::undoRewind(const Reversion& reversion) {
  conversation_ = reversion.providerThread;
  if (conversation_) {
    conversationId_ = conversation_->id;
  }
  fork_ = reversion.fork;
  rewound_ = reversion.rewound;
}

} // namespace t3::core
