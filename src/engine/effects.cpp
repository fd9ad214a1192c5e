// How a thread in memory carries out what the core has decided.

#include "live_thread.hpp"
#include "threads.hpp"

#include "t3/base/hash.hpp"
#include "t3/core/slash.hpp"
#include "t3/drivers/tool_rules.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/engine/commands.hpp"
#include "t3/engine/handoff.hpp"
#include "t3/engine/instructions.hpp"
#include "t3/engine/moves.hpp"
#include "t3/engine/sandbox.hpp"

namespace t3::engine {
namespace {

using drivers::Conversation;
using drivers::Output;

/// Does nothing if the host is gone by then.
template <class Host>
Callback<> with(const std::shared_ptr<Host>& host, Callback<Host&> action) {
  return [weak = std::weak_ptr(host), action = std::move(action)]() mutable {
    if (const auto alive = weak.lock()) {
      action(*alive);
    }
  };
}

Path tokenFileOf(const config::Layout& layout, const core::AgentId& id) {
  return layout.privateFolders() / id.value / "token";
}

std::optional<std::string> expandFor(Shared& shared, const core::ThreadState& state, std::string_view text) {
  const core::AgentSetup& setup = state.control.agent.value().setup;
  const auto providers = shared.providers();
  const auto provider = providers->find(setup.modelSelection.instanceId);
  const CommandSite site{setup.cwd, state.thread.worktreePath.value_or(setup.cwd),
                         variablesOf(shared.layout, state.thread)};
  return provider ? expandCommand(*providers, *provider, site, text) : std::nullopt;
}

Result<> writePlugin(const Path& file, std::string_view plugin) {
  if (plugin.empty()) {
    return {};
  }
  T3_TRY(makePrivateFolder(file.parent_path()));
  return replaceFile(file, plugin, Durability::Unsynced);
}

} // namespace

Callback<> LiveThread::withAgent(Callback<AgentHost&> action) {
  return with(agent_, std::move(action));
}

Callback<> LiveThread::withJob(Callback<JobHost&> action) {
  return with(job_, std::move(action));
}

void LiveThread::carryOut(core::StartTurn effect) {
  // An agent may be older than the policy.
  if (const auto allowed = shared_.providers()->checkPolicy(state_.control.agent.value().setup); !allowed) {
    followUps_.emplace_back(
        core::AgentSaid{core::AgentFailed{{core::FailureCode::ModeRefused, allowed.error().message}}});
    return;
  }
  std::string& text = effect.prompt.text;
  const std::string called = "/" + std::string(core::slashCallIn(text).value_or(core::SlashCall{}).name);
  const auto expanded = called != "/" ? expandFor(shared_, state_, text) : std::nullopt;
  if (expanded && expanded->empty()) {
    const core::Failure failure{
        core::FailureCode::PromptBlocked,
        fmt::format("{} has no prompt: its file is missing, broken, too large, or a link out of "
                    "the checkout. `t3 provider commands` lists those that there are.",
                    ellipsize(called, 80))};
    followUps_.emplace_back(
        core::AgentSaid{core::PromptSettled{effect.prompt.id, core::PromptFate::Blocked}});
    followUps_.emplace_back(core::AgentSaid{core::TurnEnded{core::TurnOutcome::Failed, failure}});
    return;
  }
  if (expanded) {
    text = core::asPlainText(*expanded);
  }
  shareAttachments(shared_.layout, state_.thread, effect.attachments);
  attach(effect.prompt, effect.attachments, shared_.layout);
  std::string history = effect.handoffBefore ? historyOf(*shared_.reader, id_, *effect.handoffBefore) : "";
  if (!history.empty() && (expanded || isFolder(called))) {
    text = history + "\nThe new message:\n\n" + text;
  } else if (!history.empty()) {
    followUps_.emplace_back(core::ReceiveTransfer{{.sourceThreadId = id_, .text = std::move(history)}});
  }
  agent_->tell([&](Conversation& conversation, Output& out) { conversation.startTurn(effect.prompt, out); });
}

void LiveThread::carryOut(core::SteerTurn effect) {
  shareAttachments(shared_.layout, state_.thread, effect.attachments);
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

/// Gives a process its credential and its sandbox. A job's token opens nothing, since no agent has its id.
Result<process::Command> LiveThread::equip(process::Command command, const core::AgentId& id,
                                           const std::optional<Provider>& provider,
                                           const drivers::LaunchRequest& request) {
  const core::Thread& thread = state_.thread;
  const bool confined = provider ? thread.sandbox != core::Sandbox::None : confinesCommands(thread);
  std::optional<ConfinedAgent> agent;
  if (provider && confined) {
    agent = {provider->instance, request.resumeId, request.fork};
    const auto inherited = provider->hasLauncher() ? daemonVariables() : variablesOf(shared_.layout, thread);
    for (const auto& [name, value] : command.environment) {
      if (!inherited.contains(name) || provider->instance.environment.contains(name)) {
        agent->ownVariables.push_back(name);
      }
    }
  }
  const Path folder = shared_.layout.privateFolders() / id.value;
  command.environment["T3CODE_THREAD_ID"] = id_.value;
  if (const auto first = provider && thread.worktreePath ? firstPortOf(shared_.layout, *thread.worktreePath)
                                                         : std::nullopt) {
    command.environment["T3_PORT_BASE"] = std::to_string(*first);
  }
  command.environment["T3CODE_HOME"] = shared_.layout.base.string();
  if (provider || confined || thread.createdBy != core::CreatedBy::User) {
    T3_TRY(makePrivateFolder(folder));
    const Path tokenFile = tokenFileOf(shared_.layout, id);
    T3_TRY(replaceFile(tokenFile, shared_.credentials.tokenOf(id), Durability::Unsynced));
    command.environment["T3_MCP_TOKEN_FILE"] = tokenFile.string();
    command.environment["T3_MCP_URL"] = shared_.toolsUrl(provider);
  }
  const auto settings = shared_.settings();
  if (settings->manageAgentMemory) {
    command.memory = {true, provider ? provider->instance.memoryMax : 0};
  }
  const std::string slice =
      fmt::format("app-t3code-agents-{:.12}.slice", toHex(sha256(shared_.layout.userdata().native())));
  if (confined) {
    command = confine({shared_.layout, *settings, shared_.projects, thread, folder, std::move(agent)},
                      std::move(command));
  }
  T3_LET(launched, provider ? Providers::throughLauncher(*provider, std::move(command)) : std::move(command));
  return process::inMemoryScope(std::move(launched), slice);
}

void LiveThread::carryOut(core::LaunchAgent effect) {
  using core::FailureCode;
  drivers::LaunchRequest request{std::move(effect.setup), std::move(effect.resumeId)};
  if (const auto& fork = effect.fork) {
    const auto sourceWentOn = [&] {
      const auto source = shared_.reader->thread(state_.thread.forkedFrom->threadId);
      return !source || source->thread.runCount != fork->sourceRunCount;
    };
    if (!fork->afterTurn && sourceWentOn()) {
      followUps_.emplace_back(core::AgentExited{
          {FailureCode::ResumeFailed, "The thread that this was forked from has gone on."}});
      return;
    }
    request = {std::move(request.setup), fork->nativeId, true, fork->afterTurn};
  }
  const auto providers = shared_.providers();
  if (const auto provider = providers->find(request.setup.modelSelection.instanceId);
      provider && !shared_.localOrigin.empty()) {
    request.tools = {shared_.toolsUrl(*provider),
                     Credentials::placeholderOf(effect.id),
                     instructionsFor(state_.thread),
                     provider->instance.launcher.program.value_or(providers->host().ownProgram),
                     shared_.layout.base.string(),
                     tokenFileOf(shared_.layout, effect.id).string(),
                     shared_.writingTools};
  }
  if (const core::Project* project = shared_.findProject(state_.thread.projectId);
      project != nullptr && state_.thread.worktreePath) {
    request.worktreeOf = project->workspaceRoot;
  }
  const Path pluginFile = shared_.layout.privateFolders() / effect.id.value / "given" / "plugin.mjs";
  request.pluginFile = pluginFile;
  std::ranges::copy(companionFolders(state_.thread), std::back_inserter(request.otherFolders));
  auto command = providers->command(request, variablesOf(shared_.layout, state_.thread));
  if (!command) {
    const bool missing = command.error().code == ErrorCode::ProviderUnavailable;
    followUps_.emplace_back(core::AgentExited{
        {missing ? FailureCode::NotInstalled : FailureCode::ModeRefused, command.error().message}});
    return;
  }
  if (!isFolder(command->cwd)) {
    followUps_.emplace_back(
        core::AgentExited{{FailureCode::WorkspacePreparationFailed,
                           folderIsGone(state_.thread, request.setup.cwd).error().message}});
    return;
  }
  const Provider provider = *providers->find(request.setup.modelSelection.instanceId);
  if (request.tools && drivers::mayHaveRulesForOwnTools(provider.instance, command->environment, request)) {
    request.tools->url += "?tools=all";
  }
  command = equip(std::move(*command), effect.id, provider, request);
  if (const auto written = writePlugin(pluginFile, provider.driver->traits().plugin); !written) {
    command = std::unexpected(written.error());
  }
  if (!command) {
    followUps_.emplace_back(core::AgentExited{{FailureCode::StartFailed, command.error().message}});
    return;
  }
  agent_ =
      std::make_shared<AgentHost>(static_cast<Owner&>(*this), shared_.layout.agents() / effect.id.value,
                                  store::AgentCursor{.id = effect.id, .driver = provider.instance.driver},
                                  provider.driver->begin(request), shared_.credentials.tokenOf(effect.id));
  afterCommit_.push_back(withAgent([&loop = shared_.loop, launch = std::move(*command)](AgentHost& agent) {
    agent.launch(loop, launch);
  }));
  agent_->tell([](Conversation& conversation, Output& out) { conversation.open(out); });
  if (auto notice = provider.driver->startNotice(provider.instance, providers->host(), request)) {
    followUps_.emplace_back(core::AgentSaid{core::Notice{std::move(*notice)}});
  }
}

void LiveThread::carryOut(const core::StopAgent& /*effect*/) {
  afterCommit_.push_back(withAgent([](AgentHost& agent) { agent.stop(); }));
}

void LiveThread::carryOut(const core::NoteLimit& effect) {
  const Time now = currentTime();
  shared_.limits[effect.instanceId] = {effect.instanceId, now,
                                       effect.resetAt.value_or(now + std::chrono::minutes(5))};
}

void LiveThread::carryOut(core::DropAttachments effect) {
  afterCommit_.emplace_back([&shared = shared_, files = std::move(effect.attachments)] {
    shared.loop.offload(
        Pool::Chores, {}, [layout = shared.layout, files] { dropAttachments(layout, files); }, [] {});
  });
}

void LiveThread::carryOut(core::PrepareWorktree effect) {
  if (effect.plan.stage == core::WorktreeStage::Removed) {
    // An idle agent of a thread that shares it would go on in the folder that was deleted.
    for (const auto& [id, other] : threads_.live()) {
      const core::ThreadState& state = other->state();
      if (id != id_ && state.thread.worktreePath.optional() == effect.plan.path &&
          other->agent() != nullptr && !state.isBusy()) {
        tell({id, core::StopIdleAgent{}});
      }
    }
  }
  afterCommit_.emplace_back([this, effect = std::move(effect)] {
    threads_.git().start(state_.thread, state_.control.subdirectory, effect);
  });
}

void LiveThread::carryOut(const core::LaunchJob& effect) {
  const core::Project* project = shared_.findProject(state_.thread.projectId);
  process::Command command = shellCommand(shared_.layout, effect.job.command, effect.job.cwd, project,
                                          state_.thread, shellOf(effect.job));
  command.environment["T3CODE_HOME"] = shared_.layout.base.string();
  auto equipped = effect.job.isOutside ? Result<process::Command>(std::move(command))
                                       : equip(std::move(command), effect.job.id, std::nullopt, {});
  if (!equipped) {
    followUps_.emplace_back(
        core::JobEnded{fmt::format("could not be started ({})", equipped.error().message)});
    return;
  }
  hostJob(effect.job);
  afterCommit_.push_back(withJob([launch = std::move(*equipped)](JobHost& job) { job.launch(launch); }));
}

void LiveThread::carryOut(core::StopJob /*effect*/) {
  afterCommit_.push_back(withJob([](JobHost& job) { job.stop(); }));
}

Callback<> LiveThread::withScript(const core::AgentId& id, Callback<JobHost&> action) {
  return [this, id, action = std::move(action)]() mutable {
    if (const auto found = scripts_.find(id); found != scripts_.end()) {
      action(found->second->job());
    }
  };
}

void LiveThread::carryOut(const core::LaunchScript& effect) {
  const core::ScriptRun& run = effect.run;
  // A project that is removed takes its threads along, whose teardowns still need its folder's name.
  const core::Project* project = findBy(shared_.projects, state_.thread.projectId, &core::Project::id);
  const std::string root = project != nullptr ? project->workspaceRoot : "";
  process::Command command = shellCommand(
      shared_.layout, run.script.command, workingFolder(state_.thread, state_.control, root), project,
      state_.thread, run.role == core::ScriptRole::Teardown ? Shell::Bash : Shell::Service);
  if (!state_.thread.worktreePath) {
    givePorts(command, shared_.layout, root);
  }
  auto equipped = equip(std::move(command), run.id, std::nullopt, {});
  if (!equipped) {
    followUps_.emplace_back(
        core::ScriptEnded{run.id, {fmt::format("could not be started ({})", equipped.error().message)}});
    return;
  }
  hostScript(run);
  afterCommit_.push_back(
      withScript(run.id, [launch = std::move(*equipped)](JobHost& job) { job.launch(launch); }));
}

// Attaching acknowledges the output so far, so it waits for the commit.
void LiveThread::carryOut(const core::AdoptScript& effect) {
  hostScript(effect.run);
  afterCommit_.push_back(withScript(effect.run.id, [](JobHost& job) { job.attach(); }));
}

void LiveThread::carryOut(const core::StopScript& effect) {
  afterCommit_.push_back(withScript(effect.id, [](JobHost& job) { job.stop(); }));
}

} // namespace t3::engine
