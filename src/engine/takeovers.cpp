#include "t3/engine/takeovers.hpp"

#include "provider_io.hpp"

#include "t3/engine/checkouts.hpp"
#include "t3/engine/sandbox.hpp"
#include "t3/engine/scripts.hpp"
#include "t3/store/workspaces.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

constexpr std::size_t maxMessagesKept = 2000;
constexpr std::size_t maxBytesKept = 8U << 20U;
/// Of what a driver sets for its agent, these say how far the folder is trusted.
constexpr std::array trustVariables{"OPENCODE_DISABLE_PROJECT_CONFIG", "GEMINI_CLI_TRUST_WORKSPACE"};

/// A thread's CLI outside its turns. The checkout may hold hooks and settings that the agent wrote, so the
/// CLI gets the agent's sandbox and its trust of the folder, also when it only reads the conversation.
struct ThreadCli {
  std::shared_ptr<const Providers> providers;
  Provider provider;
  Path cwd;
  QuerySetting setting;
};

Result<ThreadCli> cliOf(Engine& engine, const store::ThreadRecord& record, const core::Takeover& takeover) {
  const core::Thread& thread = record.thread;
  ThreadCli cli{.providers = engine.providers(),
                .cwd = engine.folderOf(record),
                .setting = {variablesOf(engine.layout(), thread)}};
  T3_LET(provider, cli.providers->find(takeover.instanceId));
  cli.provider = std::move(provider);
  if (cli.provider.hasLauncher()) {
    return invalid("{} runs behind a launcher, so its conversation cannot be opened here.",
                   takeover.instanceId);
  }
  if (!isFolder(cli.cwd) ||
      (record.control.worktree && record.control.worktree->stage != core::WorktreeStage::Ready)) {
    return invalid(
        "The thread's folder is not there, or not set up. Bring it back with `t3 worktree restore`.");
  }
  drivers::LaunchRequest request{
      {{takeover.instanceId}, thread.runtimeMode, thread.interactionMode, cli.cwd, thread.sandbox}};
  if (const core::Project* project = engine.findProject(thread.projectId);
      project != nullptr && thread.worktreePath) {
    request.worktreeOf = project->workspaceRoot;
  }
  T3_LET(agent, cli.providers->command(request, cli.setting.variables));
  process::Environment own{{"T3CODE_HOME", engine.layout().base}};
  for (const char* name : trustVariables) {
    own.insert(agent.environment.extract(name));
  }
  if (const auto first =
          thread.worktreePath ? firstPortOf(engine.layout(), *thread.worktreePath) : std::nullopt) {
    own["T3_PORT_BASE"] = std::to_string(*first);
  }
  cli.setting.prepare =
      [layout = engine.layout(), settings = engine.settings(), projects = engine.projects(), thread, own,
       cwd = cli.cwd, inherited = cli.setting.variables,
       lent = ConfinedAgent{cli.provider.instance, takeover.nativeId}](process::Command command) {
        for (const auto& [name, value] : own) {
          command.environment[name] = value;
        }
        if (thread.sandbox == core::Sandbox::None) {
          return command;
        }
        ConfinedAgent confined = lent;
        for (const auto& [name, value] : command.environment) {
          if (!inherited.contains(name) || lent.instance.environment.contains(name)) {
            confined.ownVariables.push_back(name);
          }
        }
        command.environment["PWD"] = command.cwd = cwd;
        return confine({layout, *settings, projects, thread, {}, std::move(confined)}, std::move(command));
      };
  return cli;
}

/// After a teardown the setup runs again, as it does before any other turn. The worktree may be another
/// thread's.
Async<Result<>> setUpAgain(Engine& engine, const core::Thread& thread) {
  constexpr Duration timeout = std::chrono::minutes(30);
  T3_CO_LET(owner, store::ownerOfWorktree(engine.lookup(), thread.worktreePath.value_or("")));
  if (!owner || thread.archivedAt) {
    co_return Result<>();
  }
  const core::ThreadId id = owner->thread.id;
  const auto isAtRest = [](const core::ThreadState& state) {
    return !state.control.preparing && state.control.teardown != core::TeardownStage::UnderWay;
  };
  T3_CO_TRY(co_await awaitThread(engine, id, isAtRest, timeout));
  T3_CO_TRY(co_await awaitCheckpoints(engine, id));
  Command restore{.threadId = id};
  restore.inputs.emplace_back(core::RestoreWorktree{});
  restore.reachesDeleted = true;
  T3_CO_TRY(co_await engine.dispatch(std::move(restore)));
  T3_CO_LET(after, co_await awaitThread(engine, id, isAtRest, timeout));
  if (!after || !after->control.worktree || after->control.worktree->isDown ||
      after->control.worktree->stage != core::WorktreeStage::Ready) {
    const auto cause = after ? after->control.preparationError : std::nullopt;
    co_return fail(ErrorCode::OperationFailed, "The thread's worktree is not set up. {}",
                   cause.value_or("Attach it once `t3 worktree list` shows it as ready."));
  }
  // What the setup made is no part of the turn.
  T3_CO_TRY(co_await awaitCheckpoints(engine, id));
  co_return Result<>();
}

/// The flag that lets a terminal interface work in another folder too. Codex's ends it if it is read-only.
std::string_view folderFlagOf(std::string_view driver) {
  return driver == "claude" ? "--add-dir=" : driver == "gemini" ? "--include-directories=" : "";
}

Async<Result<>> askCli(Engine& engine, const ThreadCli& cli, Catalogues::ProviderQuery query) {
  const Path folder = engine.layout().runtime() / "empty";
  co_return co_await engine.loop().offload(Pool::Queries, {}, [&]() -> Result<> {
    T3_TRY(makePrivateFolder(folder));
    return query(cli.providers->host(cli.setting.variables),
                 *makeProviderIo(cli.providers, cli.provider, folder, cli.setting));
  });
}

Async<Result<>> readMessages(Engine& engine, const ThreadCli& cli, std::string nativeId,
                             drivers::MessageSink each) {
  co_return co_await askCli(engine, cli, [&](const drivers::Host& host, drivers::ProviderIo& io) -> Result<> {
    T3_TRY(cli.provider.driver->readConversation(cli.provider.instance, host, io, nativeId, cli.cwd, each));
    return {};
  });
}

/// The conversation that /clear or /new has begun, if one has. Only in a worktree of its own can that be told
/// from someone else's.
Async<std::optional<std::string>> laterConversation(Engine& engine, const ThreadCli& cli,
                                                    const store::ThreadRecord& record) {
  constexpr std::size_t maxLookedAt = 50;
  std::vector<drivers::NativeConversation> latest;
  if (record.control.worktree) {
    std::ignore =
        co_await askCli(engine, cli, [&](const drivers::Host& host, drivers::ProviderIo& io) -> Result<> {
          T3_LET(listed, cli.provider.driver->listConversations(cli.provider.instance, host, io, maxLookedAt,
                                                                cli.cwd));
          std::erase_if(listed, [&](const auto& each) { return realPath(each.cwd) != realPath(cli.cwd); });
          latest = std::move(listed);
          return {};
        });
  }
  if (latest.empty() || latest.front().updatedAt <= record.thread.attachedAt) {
    co_return std::nullopt;
  }
  const auto owner = engine.lookup().threadOfConversation(latest.front().nativeId);
  co_return onlyIf(owner && !*owner, latest.front().nativeId);
}

Async<Result<>> readNewMessages(Engine& engine, const store::ThreadRecord& record, core::HandBack& input,
                                LatestMessages& added) {
  const core::Takeover& takeover = record.control.takeover.value();
  const Time since = record.thread.attachedAt.value();
  T3_CO_LET(cli, cliOf(engine, record, takeover));
  // After a rewind the count is too high, but not every CLI keeps times.
  std::int64_t count = 0;
  T3_CO_TRY(co_await readMessages(engine, cli, takeover.nativeId,
                                  [&](bool fromUser, std::string text, std::optional<Time> time) {
                                    if (++count > takeover.knownMessages || time > since) {
                                      added.add(fromUser, std::move(text), time);
                                    }
                                  }));
  input.nativeId = co_await laterConversation(engine, cli, record);
  if (!input.nativeId) {
    co_return Result<>();
  }
  // A copy has the old messages too.
  const Time from = std::chrono::floor<std::chrono::seconds>(since);
  co_return co_await readMessages(engine, cli, *input.nativeId,
                                  [&](bool fromUser, std::string text, std::optional<Time> time) {
                                    if (time.value_or(from) >= from) {
                                      added.add(fromUser, std::move(text), time);
                                    }
                                  });
}

} // namespace

void LatestMessages::add(bool fromUser, std::string text, std::optional<Time> time) {
  bytes += kept.emplace_back(fromUser ? core::Role::User : core::Role::Assistant, std::move(text), time)
               .text.size();
  for (; kept.size() > maxMessagesKept || (bytes > maxBytesKept && kept.size() > 1); ++leftOut) {
    bytes -= kept.front().text.size();
    kept.pop_front();
  }
}

std::vector<core::ImportedMessage> LatestMessages::take() {
  return {std::move_iterator(kept.begin()), std::move_iterator(kept.end())};
}

Async<Result<TakenOver>> takeOver(Engine& engine, core::ThreadId threadId, std::string id,
                                  process::Environment terminal) {
  T3_CO_LET(stored, engine.lookup().loadThread(threadId));
  const core::ThreadState& before = stored.value().state;
  if (const auto& child = before.thread.remoteChild) {
    co_return invalid("That thread is on {}. Attach it on that machine.", child->label);
  }
  T3_CO_TRY(co_await engine.give(threadId, core::StopIdleAgent{}));
  const auto& conversation = before.providerThread;
  if (!conversation || !conversation->nativeThreadRef) {
    co_return invalid("The thread has no conversation at its provider yet. Send it a message first.");
  }
  core::Takeover takeover{id, conversation->providerInstanceId, conversation->nativeThreadRef->nativeId};
  T3_CO_LET(record, co_await stopIdleAgent(engine, threadId));
  T3_CO_LET(cli, cliOf(engine, record, takeover));
  drivers::Program program = cli.provider.driver->resumeCommand(cli.provider.instance, takeover.nativeId);
  if (program.argv.empty()) {
    co_return invalid("{} cannot open a conversation in a terminal. Go on with `t3 thread send`.",
                      cli.provider.driver->traits().displayName);
  }
  // Its shared server would do the work in other surroundings, and keep the conversation afterwards.
  if (cli.provider.instance.driver == "codex") {
    program.argv.emplace_back("--no-daemon");
  }
  if (const std::string_view flag = folderFlagOf(cli.provider.instance.driver); !flag.empty()) {
    for (const std::string& folder : core::companionFolders(record.thread)) {
      program.argv.push_back(std::string(flag) + folder);
    }
  }
  program.environment.merge(terminal);
  program.environment[takeoverVariable] = id;
  T3_CO_LET(command, cli.providers->locate(cli.provider, std::move(program), cli.cwd, cli.setting.variables));
  T3_CO_TRY(co_await setUpAgain(engine, record.thread));
  T3_CO_TRY(co_await readMessages(
      engine, cli, takeover.nativeId,
      [&](bool, const std::string&, std::optional<Time>) { ++takeover.knownMessages; }));

  Command begin{.threadId = threadId};
  begin.inputs.emplace_back(core::TakeOver{std::move(takeover)});
  begin.guard = [runs = record.thread.runCount](const core::ThreadState& state) {
    return state.thread.runCount == runs
               ? Result<>()
               : invalid("The thread has just got a message. Attach it once it is idle.");
  };
  T3_CO_TRY(co_await engine.dispatch(std::move(begin)));
  // Edits made before the first checkpoint would not be the turn's.
  T3_CO_LET(ready, co_await awaitCheckpoints(engine, threadId));
  if (!ready || !ready->control.takeover || ready->control.interruption) {
    co_return fail(ErrorCode::Unavailable,
                   "The thread was stopped, or its checkpoint is still being taken. Try again.");
  }
  co_return TakenOver{ready->thread.activeRunId.value_or(core::RunId{}),
                      cli.setting.prepare(std::move(command))};
}

Async<Result<>> handBack(Engine& engine, store::ThreadRecord record) {
  core::HandBack input{record.control.takeover.value().id};
  LatestMessages added;
  if (!record.thread.deletedAt) {
    if (const Result<> read = co_await readNewMessages(engine, record, input, added); !read) {
      input.problem = read.error().message;
    }
  }
  // The daemon's end has cut the reading short, and the next one does it again.
  if (!engine.isOnline()) {
    co_return Result<>();
  }
  input.messages = added.take();
  input.leftOut = added.leftOut;
  removeAll(takeoverLockOf(engine.layout(), input.id));
  co_return co_await engine.give(record.thread.id, std::move(input));
}

} // namespace t3::engine
