#include "live_thread.hpp"

#include "fallback.hpp"
#include "threads.hpp"

#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/drivers/takeover.hpp"
#include "t3/engine/companions.hpp"
#include "t3/engine/notifications.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/store/belongings.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>
#include <deque>

namespace t3::engine {

LiveThread::LiveThread(Shared& shared, Threads& threads, core::ThreadId id, core::ThreadState state)
    : shared_(shared), threads_(threads), id_(std::move(id)), state_(std::move(state)), timer_(shared.loop),
      awaitedOwnWork_(awaitsOwnWork(state_.thread.waitsFor)) {}

void LiveThread::recover(std::optional<store::AgentCursor> cursor, std::vector<store::AgentInput> inputs) {
  const bool hasStarted = shared_.online || shared_.stopping;
  if (state_.control.job && hasStarted) {
    hostJob(*state_.control.job);
    job_->attach();
  }
  for (const core::ScriptRun& run : state_.control.scriptRuns) {
    if (run.isRunning() && hasStarted) {
      hostScript(run);
      scripts_.at(run.id)->job().attach();
    }
  }
  if (const auto& known = state_.control.agent) {
    const Path folder = shared_.layout.agents() / known->id.value;
    if (!hasStarted && process::keeperAlive(folder)) {
      return;
    }
    const drivers::Driver* driver = cursor ? drivers::findDriver(cursor->driver) : nullptr;
    auto conversation = driver != nullptr ? driver->restore(cursor->conversation).value_or(nullptr) : nullptr;
    if (!conversation) {
      followUps_.emplace_back(core::AgentSaid{
          core::AgentFailed{{core::FailureCode::AgentLost,
                             "This t3 cannot take over the running agent. Send a message to go on."}}});
    } else if (drivers::mayHaveMissedTools(*driver, *conversation)) {
      followUps_.emplace_back(core::AgentSaid{
          core::AgentFailed{{core::FailureCode::AgentLost,
                             "The daemon was down as the agent started. Send a message to go on."}}});
    }
    agent_ = std::make_shared<AgentHost>(static_cast<Owner&>(*this), folder,
                                         std::move(cursor).value_or(store::AgentCursor{.id = known->id}),
                                         std::move(conversation), shared_.credentials.tokenOf(known->id));
    transcript_.adopt(shared_, state_);
    agent_->attach(shared_.loop);
    agent_->saved(0, std::move(inputs));
  }
  if (state_.isActive()) {
    report(core::Recover{});
  }
}

core::Context LiveThread::context() {
  const auto settings = shared_.settings();
  const config::Limits& limits = settings->limits;
  const core::Project* project = shared_.findProject(state_.thread.projectId);
  return {.now = currentTime(),
          .newId = randomUuid,
          .provider =
              [this](const std::string& instanceId) {
                const auto provider = shared_.providers()->find(instanceId);
                return provider ? core::ProviderTraits{provider->instance.driver,
                                                       provider->driver->traits().canSteer,
                                                       provider->driver->traits().proposesPlans,
                                                       provider->driver->traits().staysInFolder,
                                                       provider->driver->traits().confirmsPrompts}
                                : core::ProviderTraits{instanceId};
              },
          .projectRoot = project != nullptr ? project->workspaceRoot : "",
          .online = shared_.online,
          .placeFree = threads_.hasPlaceFor(*this, *settings),
          .checkoutHeld = threads_.isHeld(state_),
          .folderExists = [](const std::string& path) { return isFolder(path); },
          .wasAnsweredAfter = [this](Time time) { return transcript_.hasReplyAfter(time); },
          .blockedOnWait = threads_.isBlocked(id_),
          .automaticTurns = limits.automaticTurns,
          .toolOutputBytes = limits.toolOutputBytes,
          .agentStart = limits.agentStart,
          .agentIdle = limits.agentIdle,
          .approvalRules = settings->approvalRules,
          .continuesAfterRestart = settings->continueThreadsAfterServerUpdate,
          .resumesAfterLimit = settings->autoResumeLimitedThreads || state_.thread.batch.has_value(),
          .snoozesAtLimit = settings->snoozeLimitedThreads,
          .settlesOnMerge = settings->autoSettleOnMerge,
          .fallback =
              [this](const std::vector<std::string>& exhausted) {
                return chooseFallback(shared_, state_.thread, exhausted);
              },
          .limitOf = [this](const std::string& instanceId) { return valueIn(shared_.limits, instanceId); },
          .priceOf =
              [this](const core::ModelSelection& model) {
                return config::priceOf(shared_.settings()->defaultsFor(state_.thread.projectId), model);
              },
          .worktreeOwner = [this] { return worktreeOwner(); },
          .sharesWorktree = [this] { return sharesWorktree(); },
          .hasActiveSharer = [this] { return hasActiveSharer(); },
          .isReady = [this](const core::ThreadId& id) { return hasReadyWorktree(id); },
          .belongings = [this] { return store::belongingsOf(*shared_.reader, id_); }};
}

std::optional<core::WorktreeOwner> LiveThread::worktreeOwner() {
  const auto& path = state_.thread.worktreePath;
  const auto stored = path && !state_.control.worktree
                          ? store::ownerOfWorktree(*shared_.reader, *path).value_or(std::nullopt)
                          : std::nullopt;
  if (!stored) {
    return std::nullopt;
  }
  const core::ThreadState* live = threads_.stateOf(stored->thread.id);
  const core::Control& control = live != nullptr ? live->control : stored->control;
  if (!control.worktree || control.worktree->path != *path) {
    return std::nullopt;
  }
  return core::WorktreeOwner{stored->thread.id,
                             control.preparing || control.worktree->isDown ||
                                 control.worktree->stage == core::WorktreeStage::Removed,
                             (live != nullptr ? live->thread : stored->thread).deletedAt.has_value()};
}

bool LiveThread::hasReadyWorktree(const core::ThreadId& id) {
  const auto isReady = [](const core::Control& control) {
    const auto& plan = control.worktree;
    return plan && plan->stage == core::WorktreeStage::Ready && !control.preparing && !plan->isDown &&
           isFolder(plan->path) && isFolder(plan->repository);
  };
  if (const core::ThreadState* live = threads_.stateOf(id)) {
    return isReady(live->control);
  }
  const auto stored = shared_.reader->loadThread(id).value_or(std::nullopt);
  return stored && isReady(stored->state.control);
}

bool LiveThread::sharesWorktree() {
  const auto sharers = usersOf(*shared_.reader, state_.thread);
  // If that cannot be told, nothing is given up.
  return !sharers || std::ranges::any_of(*sharers, [&](const core::ThreadId& id) {
    const core::ThreadState* live = threads_.stateOf(id);
    return live == nullptr || !live->thread.deletedAt;
  });
}

bool LiveThread::hasActiveSharer() {
  const auto isActive = [](const core::Thread& thread) {
    return !thread.settledAt && !thread.archivedAt && !thread.deletedAt;
  };
  const auto sharers = store::sharersOf(*shared_.reader, state_.thread.worktreePath.value_or(""), id_);
  return !sharers || std::ranges::any_of(*sharers, [&](const core::ThreadId& id) {
    if (const core::ThreadState* live = threads_.stateOf(id)) {
      return isActive(live->thread);
    }
    const auto stored = shared_.reader->thread(id);
    return stored && isActive(stored->thread);
  });
}

Result<> LiveThread::rehearse(const std::vector<core::Input>& inputs) {
  core::ThreadState trial = state_;
  const core::Context now = context();
  for (const core::Input& input : inputs) {
    T3_TRY(core::decide(trial, input, now));
  }
  return {};
}

Result<core::Outcome> LiveThread::apply(std::vector<core::Input> inputs) {
  T3_TRY(inputs.size() > 1 ? rehearse(inputs) : Result<>());
  core::Outcome outcome;
  for (core::Input& input : inputs) {
    T3_LET(latest, decideOne(std::move(input)));
    // An input that only follows a message up does not hide what that did.
    if (!outcome.messageId) {
      outcome = std::move(latest);
    }
  }
  decideFollowUps();
  return outcome;
}

void LiveThread::report(core::Input input) {
  followUps_.push_back(std::move(input));
  decideFollowUps();
  commit();
}

void LiveThread::carryOut(auto effect) {
  afterCommit_.emplace_back([this, effect = std::move(effect)] { threads_.git().start(state_, effect); });
}

Result<core::Outcome> LiveThread::decideOne(core::Input input) {
  const core::Context now = context();
  T3_LET(decided, core::decide(state_, std::move(input), now));
  for (core::Change& change : decided.changes) {
    events_.push_back({.occurredAt = now.now, .threadId = id_, .change = std::move(change)});
  }
  threads_.updatePlace(*this);
  transcript_.follow(shared_, state_);
  const bool wasDeciding = std::exchange(deciding_, true);
  for (core::Effect& effect : decided.effects) {
    effect.visit([this](auto& held) { carryOut(std::move(held)); });
  }
  deciding_ = wasDeciding;
  return std::move(decided.outcome);
}

void LiveThread::decideFollowUps() {
  while (!followUps_.empty()) {
    for (core::Input& input : std::exchange(followUps_, {})) {
      if (const auto result = decideOne(std::move(input)); !result) {
        log::warning("Thread {}: {}", id_.value, result.error().message);
      }
    }
  }
}

/// Gives all whose decisions must be committed together, this one first.
std::vector<std::shared_ptr<LiveThread>> LiveThread::deliverTells() {
  std::vector party{shared_from_this()};
  for (std::deque<LiveThread*> unsettled{this}; !unsettled.empty(); unsettled.pop_front()) {
    LiveThread& teller = *unsettled.front();
    if (teller.agent_ && teller.agent_->hasUnsavedProgress()) {
      // The cursor says that all text before it is stored.
      teller.followUps_.emplace_back(core::FlushText{});
      teller.decideFollowUps();
    }
    for (core::Tell& tell : std::exchange(teller.tells_, {})) {
      const auto told = threads_.load(tell.threadId);
      if (!told) {
        log::error("Thread {} cannot be loaded. {}", tell.threadId.value, told.error().message);
        continue;
      }
      if (std::ranges::find(party, *told) == party.end()) {
        party.push_back(*told);
      }
      (*told)->followUps_.push_back(std::move(tell.input));
      (*told)->decideFollowUps();
      unsettled.push_back(told->get());
    }
  }
  return party;
}

/// Gives what is to be done once the transaction is committed.
std::vector<Callback<>> LiveThread::addTo(store::Transaction& transaction) {
  store::ThreadWrite write = std::exchange(write_, {});
  write.id = id_;
  if (agent_ && agent_->hasUnsavedProgress()) {
    agent_->save(write);
    afterCommit_.push_back(
        withAgent([offset = write.cursor->outputOffset, inputs = write.inputs](AgentHost& agent) mutable {
          agent.saved(offset, std::move(inputs));
        }));
  }
  if (std::ranges::any_of(events_, [](const core::Event& event) {
        return std::holds_alternative<core::ThreadEvent>(event.change);
      })) {
    write.internals = store::ThreadInternals{state_.control, state_.activeRun, state_.isActive()};
  }
  transaction.threads.push_back(std::move(write));
  std::ranges::move(std::exchange(events_, {}), std::back_inserter(transaction.events));
  if (transaction.threads.back().internals) {
    addNotifications(transaction, state_.thread,
                     std::exchange(awaitedOwnWork_, awaitsOwnWork(state_.thread.waitsFor)),
                     *shared_.settings(), shared_.layout);
  }
  setTimer();
  ++commitsInFlight_;
  return std::exchange(afterCommit_, {});
}

void LiveThread::commit(store::Transaction transaction, Callback<Result<core::Sequence>> done) {
  std::vector<std::pair<std::weak_ptr<LiveThread>, std::vector<Callback<>>>> parts;
  for (const auto& thread : deliverTells()) {
    parts.emplace_back(thread, thread->addTo(transaction));
  }
  shared_.journal.commit(std::move(transaction), [parts = std::move(parts), done = std::move(done)](
                                                     Result<core::Sequence> result) mutable {
    for (auto& [weak, effects] : parts) {
      // After a failed commit the thread has been dropped, to be loaded again.
      if (const auto thread = weak.lock(); thread && result) {
        --thread->commitsInFlight_;
        for (Callback<>& effect : effects) {
          effect();
        }
        thread->threads_.releaseIfIdle(*thread);
      }
    }
    if (done) {
      done(std::move(result));
    }
  });
}

void LiveThread::setTimer() {
  const auto deadline = state_.deadline();
  if (deadline == std::exchange(timerDeadline_, deadline)) {
    return;
  }
  if (!deadline) {
    timer_.cancel();
    return;
  }
  const auto tick = [this] {
    timerDeadline_.reset();
    report(core::Tick{agent_ ? agent_->diagnosis() : ""});
  };
  // A limit lifts also while the machine sleeps.
  state_.control.limitHold ? timer_.setAt(*deadline, tick)
                           : timer_.set(*deadline - currentTime() + Duration(1), tick);
}

void LiveThread::onAgentInput(core::Input input) {
  const auto* said = input.as<core::AgentSaid>();
  if (const auto* delta = said != nullptr ? std::get_if<core::TextDelta>(&said->event) : nullptr) {
    textGrew_ = true;
    if (followUps_.empty() && core::appendText(state_, *delta) != nullptr) {
      return;
    }
  }
  if (said != nullptr && (std::holds_alternative<core::ItemUpdated>(said->event) ||
                          std::holds_alternative<core::TurnEnded>(said->event))) {
    showRefusedHosts();
  }
  followUps_.push_back(std::move(input));
  if (!deciding_) {
    decideFollowUps();
  }
}

void LiveThread::showRefusedHosts() {
  for (const std::string& host : takeRefusedHosts(shared_.layout, state_.thread)) {
    followUps_.emplace_back(core::AgentSaid{
        core::Notice{fmt::format("The sandbox refused to reach {0}. To allow that: t3 thread allow {1} {0}",
                                 host, id_.value),
                     host}});
  }
}

void LiveThread::onAgentPause() {
  const bool textGrew = std::exchange(textGrew_, false);
  if (textGrew) {
    shared_.feed.publishText(id_);
  }
  if (!events_.empty() || !afterCommit_.empty() || agent_->hasUnsavedInputs()) {
    agent_->pace(Duration(0));
    commit();
    return;
  }
  const Audience audience = shared_.feed.audienceOf(id_);
  if (textGrew) {
    agent_->pace(threads_.paceOfText(audience));
  }
  threads_.commitSoon(id_, audience);
}

// Stored at once, so that after a reboot it is known that the prompt had arrived.
void LiveThread::onAgentInputTaken() {
  if (state_.activeRun && state_.activeRun->status == core::RunStatus::Running) {
    commit();
  }
}

void LiveThread::onAllocation(core::AllocationChanged change) {
  if (change.waiting.has_value() != state_.thread.awaitsAllocation.has_value()) {
    report(std::move(change));
  }
}

void LiveThread::onAgentExit(core::AgentExited exit) {
  discardKeeperLater(agent_->folder());
  agent_.reset();
  write_.agentEnded = true;
  report(std::move(exit));
}

void LiveThread::hostJob(const core::ShellJob& job) {
  job_ = std::make_shared<JobHost>(
      shared_.loop, shared_.layout.agents() / job.id.value, job.outputOffset,
      [this](core::Input input) { onJobInput(std::move(input)); }, shellOf(job));
}

void LiveThread::onJobInput(core::Input input) {
  if (const auto* output = input.as<core::JobOutput>()) {
    afterCommit_.push_back(withJob([offset = output->offset](JobHost& job) { job.saved(offset); }));
  } else if (input.as<core::JobEnded>()->lingersFrom) {
    // One that is being stopped takes what it has left along, and reports that end.
    if (!state_.control.job.value().deadline) {
      return;
    }
    job_.reset();
  } else {
    discardKeeperLater(std::exchange(job_, nullptr)->folder());
    showRefusedHosts();
    const auto& job = state_.control.job;
    const core::OpenItem* shown = job ? state_.openItem(job->item) : nullptr;
    if (shown != nullptr && input.as<core::JobEnded>()->exitCode != 0 && !job->isOutside &&
        confinesCommands(state_.thread)) {
      followUps_.emplace_back(
          core::JobOutput{.text = adviceOnFailure(shown->item.text), .offset = job->outputOffset});
    }
  }
  report(std::move(input));
}

void LiveThread::hostScript(const core::ScriptRun& run) {
  scripts_[run.id] =
      std::make_unique<ScriptHost>(shared_.loop, shared_.layout, id_, run,
                                   [this](core::ScriptEnded input) { onScriptEnd(std::move(input)); });
}

void LiveThread::onScriptEnd(core::ScriptEnded input) {
  discardKeeperLater(shared_.layout.agents() / input.id.value);
  scripts_.erase(input.id);
  showRefusedHosts();
  input.outputTail += confinesCommands(state_.thread) ? adviceOnFailure(input.outputTail) : "";
  report(std::move(input));
}

void LiveThread::discardKeeperLater(Path folder) {
  afterCommit_.emplace_back([this, folder = std::move(folder)] { shared_.discardProcess(folder); });
}

} // namespace t3::engine
