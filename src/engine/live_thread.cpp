#include "live_thread.hpp"

#include "handoff.hpp"
#include "notifier.hpp"
#include "threads.hpp"

#include "t3/base/log.hpp"
#include "t3/base/random.hpp"
#include "t3/engine/attachments.hpp"

#include <algorithm>

namespace t3::engine {

using drivers::Conversation;
using drivers::Output;

LiveThread::LiveThread(Shared& shared, Threads& threads, core::ThreadId id, core::ThreadState state)
    : shared_(shared), threads_(threads), id_(std::move(id)), state_(std::move(state)), timer_(shared.loop) {}

void LiveThread::recover(std::optional<store::AgentCursor> cursor, std::vector<store::AgentInput> inputs) {
  if (const auto& known = state_.control.agent) {
    const Path folder = shared_.layout.agents() / known->id.value;
    if (shared_.mode == Engine::Mode::StoreOnly && process::keeperAlive(folder)) {
      return;
    }
    const drivers::Driver* driver = cursor ? drivers::findDriver(cursor->driver) : nullptr;
    auto conversation = driver != nullptr ? driver->restore(cursor->conversation).value_or(nullptr) : nullptr;
    if (!conversation) {
      followUps_.emplace_back(core::AgentSaid{
          core::AgentFailed{{core::FailureCode::AgentLost,
                             "This t3 cannot take over the running agent. Send a message to go on."}}});
    }
    agent_ = std::make_shared<AgentHost>(static_cast<Owner&>(*this), folder,
                                         std::move(cursor).value_or(store::AgentCursor{.id = known->id}),
                                         std::move(conversation));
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
                                                       provider->driver->traits().proposesPlans}
                                : core::ProviderTraits{instanceId};
              },
          .projectRoot = project != nullptr ? project->workspaceRoot : "",
          .online = shared_.online,
          .placeFree = threads_.hasPlaceFor(*this, *settings),
          .toolOutputBytes = limits.toolOutputBytes,
          .agentStart = limits.agentStart,
          .agentIdle = limits.agentIdle,
          .approvalRules = settings->approvalRules};
}

Result<core::Outcome> LiveThread::apply(std::vector<core::Input> inputs) {
  if (inputs.size() > 1) {
    core::ThreadState trial = state_;
    const core::Context now = context();
    for (const core::Input& input : inputs) {
      T3_TRY(core::decide(trial, input, now));
    }
  }
  core::Outcome outcome;
  for (core::Input& input : inputs) {
    T3_LET(latest, decideOne(std::move(input)));
    outcome = std::move(latest);
  }
  decideFollowUps();
  return outcome;
}

void LiveThread::report(core::Input input) {
  followUps_.push_back(std::move(input));
  decideFollowUps();
  commit();
}

Result<core::Outcome> LiveThread::decideOne(core::Input input) {
  const core::Context now = context();
  T3_LET(decided, core::decide(state_, std::move(input), now));
  for (core::Change& change : decided.changes) {
    events_.push_back({.occurredAt = now.now, .threadId = id_, .change = std::move(change)});
  }
  threads_.updatePlace(*this);
  const bool wasDeciding = std::exchange(deciding_, true);
  for (core::Effect& effect : decided.effects) {
    std::visit([this](auto& held) { carryOut(std::move(held)); }, effect);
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

void LiveThread::commit(store::Batch batch, Callback<Result<core::Sequence>> done) {
  store::ThreadWrite write = std::exchange(write_, {});
  write.id = id_;
  if (agent_ && agent_->hasUnsavedProgress()) {
    // The cursor says that all text before it is stored.
    followUps_.emplace_back(core::FlushText{});
    decideFollowUps();
  }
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
  batch.threads.push_back(std::move(write));
  std::ranges::move(std::exchange(events_, {}), std::back_inserter(batch.events));
  if (batch.threads.back().internals) {
    addNotifications(batch, state_.thread, *shared_.settings());
  }
  setTimer();

  ++commitsInFlight_;
  shared_.journal.commit(std::move(batch),
                         [weak = weak_from_this(), effects = std::exchange(afterCommit_, {}),
                          done = std::move(done)](Result<core::Sequence> result) mutable {
                           // After a failed commit the thread has been dropped, to be loaded again.
                           if (const auto self = weak.lock(); self && result) {
                             --self->commitsInFlight_;
                             for (Callback<>& effect : effects) {
                               effect();
                             }
                             self->threads_.releaseIfIdle(*self);
                           }
                           if (done) {
                             done(std::move(result));
                           }
                         });
}

void LiveThread::setTimer() {
  const auto deadline = state_.control.agent ? state_.control.agent->deadline : std::nullopt;
  if (deadline == std::exchange(timerDeadline_, deadline)) {
    return;
  }
  if (!deadline) {
    timer_.cancel();
    return;
  }
  timer_.set(*deadline - currentTime() + Duration(1), [this] {
    timerDeadline_.reset();
    report(core::Tick{agent_ ? agent_->diagnosis() : ""});
  });
}

void LiveThread::onAgentInput(core::Input input) {
  const auto* said = std::get_if<core::AgentSaid>(&input);
  if (const auto* delta = said != nullptr ? std::get_if<core::TextDelta>(&said->event) : nullptr) {
    textGrew_ = true;
    if (followUps_.empty() && core::appendText(state_, *delta) != nullptr) {
      return;
    }
  }
  followUps_.push_back(std::move(input));
  if (!deciding_) {
    decideFollowUps();
  }
}

void LiveThread::onAgentPause() {
  if (std::exchange(textGrew_, false)) {
    shared_.feed.publishText(id_);
  }
  if (!events_.empty() || !afterCommit_.empty() || agent_->hasUnsavedInputs()) {
    commit();
  } else {
    threads_.commitSoon(id_);
  }
}

void LiveThread::onAgentExit(core::Failure cause) {
  afterCommit_.emplace_back([&loop = shared_.loop, folder = agent_->folder()] {
    loop.offload(Pool::Chores, {}, [folder] { process::discardKeeper(folder); }, [] {});
  });
  agent_.reset();
  write_.agentEnded = true;
  report(core::AgentExited{std::move(cause)});
}

Callback<> LiveThread::withAgent(Callback<AgentHost&> action) {
  return [weak = std::weak_ptr(agent_), action = std::move(action)]() mutable {
    if (const auto agent = weak.lock()) {
      action(*agent);
    }
  };
}

void LiveThread::carryOut(core::StartTurn effect) {
  attach(effect.prompt, effect.attachments, shared_.layout);
  if (effect.handoffBefore) {
    effect.prompt.text =
        withHistory(*shared_.reader, id_, *effect.handoffBefore, std::move(effect.prompt.text));
  }
  agent_->tell([&](Conversation& conversation, Output& out) { conversation.startTurn(effect.prompt, out); });
}

void LiveThread::carryOut(core::SteerTurn effect) {
  attach(effect.prompt, effect.attachments, shared_.layout);
  agent_->tell([&](Conversation& conversation, Output& out) { conversation.steer(effect.prompt, out); });
}

void LiveThread::carryOut(core::InterruptTurn /*effect*/) {
  agent_->tell([](Conversation& conversation, Output& out) { conversation.interrupt(out); });
}

void LiveThread::carryOut(const core::AnswerAgent& effect) {
  agent_->tell([&](Conversation& conversation, Output& out) {
    conversation.respond(effect.key, effect.response, out);
  });
}

void LiveThread::carryOut(core::LaunchAgent effect) {
  using core::FailureCode;
  drivers::LaunchRequest request{std::move(effect.setup), std::move(effect.resumeId)};
  if (const auto& fork = effect.fork) {
    const auto source = shared_.reader->thread(state_.thread.forkedFrom->threadId);
    if (!fork->afterTurn && (!source || source->thread.runCount != fork->sourceRunCount)) {
      followUps_.emplace_back(core::AgentExited{
          {FailureCode::ResumeFailed, "The thread that this was forked from has gone on."}});
      return;
    }
    request = {std::move(request.setup), fork->nativeId, true, fork->afterTurn};
  }
  const auto providers = shared_.providers();
  auto command = providers->command(request);
  if (!command) {
    const bool missing = command.error().code == ErrorCode::ProviderUnavailable;
    followUps_.emplace_back(core::AgentExited{
        {missing ? FailureCode::NotInstalled : FailureCode::ModeRefused, command.error().message}});
    return;
  }
  if (!isFolder(command->cwd)) {
    followUps_.emplace_back(
        core::AgentExited{{FailureCode::WorkspacePreparationFailed,
                           fmt::format("The thread's folder {} is gone. Put it back, or start a new thread.",
                                       request.setup.cwd)}});
    return;
  }
  command->environment["T3CODE_THREAD_ID"] = id_.value;
  const Provider provider = *providers->find(request.setup.modelSelection.instanceId);
  agent_ =
      std::make_shared<AgentHost>(static_cast<Owner&>(*this), shared_.layout.agents() / effect.id.value,
                                  store::AgentCursor{.id = effect.id, .driver = provider.instance.driver},
                                  provider.driver->begin(request));
  afterCommit_.push_back(withAgent([&loop = shared_.loop, launch = std::move(*command)](AgentHost& agent) {
    agent.launch(loop, launch);
  }));
  agent_->tell([](Conversation& conversation, Output& out) { conversation.open(out); });
}

void LiveThread::carryOut(const core::StopAgent& /*effect*/) {
  afterCommit_.push_back(withAgent([](AgentHost& agent) { agent.stop(); }));
}

void LiveThread::carryOut(core::RecordWindows effect) {
  write_.windows.push_back(std::move(effect));
}

void LiveThread::carryOut(core::CopyItems effect) {
  write_.inherits = std::move(effect);
}

void LiveThread::carryOut(core::PrepareWorktree effect) {
  afterCommit_.emplace_back(
      [this, plan = std::move(effect.plan)] { threads_.prepareWorktree(state_.thread, plan); });
}

} // namespace t3::engine
