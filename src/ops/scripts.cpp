#include "t3/contract/scripts.hpp"

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/scripts.hpp"
#include "t3/engine/setup.hpp"
#include "t3/store/workspaces.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::ops {
namespace {

/// How long a start waits to see whether its command fails at once.
constexpr Duration scriptStartGrace{750};

struct SharedRun {
  ThreadId threadId;
  ScriptRun run;
  /// It is the script that a setup waits for, whose output is in the conversation.
  bool holdsSetup = false;
};

/// A thread and the scripts of its worktree. Threads that share one share its ports, and so its scripts.
struct ScriptSite {
  ThreadRecord record;
  engine::Setup setup;
  /// Oldest first.
  std::vector<SharedRun> runs;
};

Async<Result<engine::Setup>> projectScripts(const Call& call, const ThreadRecord& record) {
  T3_CO_LET(project, projectByPrefix(call.engine, record.thread.projectId.value));
  const config::ThreadDefaults defaults = call.engine.settings()->defaultsFor(project.id);
  const Path folder = call.engine.folderOf(record);
  co_return co_await call.engine.loop().offload(engine::Pool::Chores, {},
                                                [&] { return engine::setupOf(project, defaults, folder); });
}

Result<> readRuns(const Call& call, ScriptSite& site) {
  store::Reader& reader = call.engine.lookup();
  const Thread& thread = site.record.thread;
  std::vector ids{thread.id};
  if (thread.worktreePath) {
    T3_LET(sharers, store::sharersOf(reader, *thread.worktreePath, thread.id));
    ids.insert(ids.end(), sharers.begin(), sharers.end());
    // Its services outlive its deletion while another thread works there.
    T3_LET(owner, store::ownerOfWorktree(reader, *thread.worktreePath));
    if (owner && std::ranges::count(ids, owner->thread.id) == 0) {
      ids.push_back(owner->thread.id);
    }
  }
  site.runs.clear();
  const auto add = [&](SharedRun shared) {
    const auto isLater = [&](const SharedRun& other) { return other.run.startedAt > shared.run.startedAt; };
    const auto place = std::ranges::find_if(site.runs, isLater);
    site.runs.insert(place, std::move(shared));
  };
  for (const ThreadId& id : ids) {
    T3_LET(stored, reader.loadThread(id));
    if (!stored) {
      continue;
    }
    const Control& control = stored->state.control;
    // Only a daemon that lasts knows whether a script is still running.
    if (control.runsScripts() && !call.engine.isOnline()) {
      return engine::scriptsNeedDaemon();
    }
    for (const ScriptRun& run : control.scriptRuns) {
      add({id, run});
    }
    const auto& job = control.job;
    if (const Script* script = job && !job->isCheck && !job->isOutside
                                   ? findBy(site.setup.scripts, job->command, &Script::command)
                                   : nullptr) {
      add({id, {job->id, *script, ScriptRole::Setup, job->launchedAt}, true});
    }
  }
  return {};
}

/// Its scripts are the project's, and then those that have run and are no longer among them. A t3.json that
/// is broken must not keep a script from being stopped.
Async<Result<ScriptSite>> knownScripts(Call& call) {
  T3_CO_LET(record, call.thread());
  auto read = co_await projectScripts(call, record);
  if (!read) {
    call.warnings.push_back(read.error().message);
  }
  ScriptSite site{std::move(record), std::move(read).value_or(engine::Setup())};
  T3_CO_TRY(readRuns(call, site));
  for (const SharedRun& shared : site.runs) {
    if (findBy(site.setup.all, shared.run.script.name, &Script::name) == nullptr) {
      site.setup.all.push_back(shared.run.script);
    }
  }
  co_return std::move(site);
}

Result<Script> scriptNamed(const std::vector<Script>& scripts, const std::string& name) {
  const auto folded = [](const Script& script) { return foldCase(script.name); };
  for (const Script* found : {findBy(scripts, name, &Script::name), findBy(scripts, name, &Script::id),
                              findBy(scripts, foldCase(name), folded)}) {
    if (found != nullptr) {
      return *found;
    }
  }
  const auto names =
      mapped(scripts, [](const Script& script) { return ellipsize(oneLine(script.name), 60); });
  return invalid("There is no script \"{}\". {}", ellipsize(oneLine(name), 80),
                 scripts.empty() ? "Add it to the scripts of t3.json."
                                 : fmt::format("The project has: {}.", listOfNames(names)));
}

/// One that is running comes before a later one that has ended.
const SharedRun* latestRunOf(const ScriptSite& site, const std::string& name) {
  const SharedRun* latest = nullptr;
  for (const SharedRun& each : site.runs) {
    if (each.run.script.name == name &&
        (latest == nullptr || each.run.isRunning() || !latest->run.isRunning())) {
      latest = &each;
    }
  }
  return latest;
}

std::string stateOfScript(const ScriptRun& run) {
  if (run.isRunning()) {
    return run.stop ? "stopping" : "running";
  }
  return run.stop && run.stop != ScriptStop::TimedOut ? "stopped"
         : !run.stop && run.exitCode == 0             ? "completed"
                                                      : "failed";
}

ScriptView scriptView(const Call& call, const ScriptSite& site, const Script& script) {
  const SharedRun* latest = latestRunOf(site, script.name);
  if (latest == nullptr) {
    return {.name = script.name, .command = script.command, .state = "idle"};
  }
  const ScriptRun* run = &latest->run;
  ScriptView view{.name = script.name,
                  .command = run->isRunning() ? run->script.command : script.command,
                  .state = stateOfScript(*run),
                  .role = run->role,
                  .startedAt = run->startedAt,
                  .exitCode = run->exitCode,
                  .detail = run->end};
  const std::string checkout = site.record.thread.worktreePath.value_or(call.engine.folderOf(site.record));
  if (const auto port = run->isRunning() && run->role != ScriptRole::Teardown
                            ? engine::firstPortOf(call.engine.layout(), checkout)
                            : std::nullopt) {
    view.port = Int{*port};
    view.url = fmt::format("http://localhost:{}", *port);
  }
  return view;
}

/// False if the time runs out first.
Async<Result<bool>> awaitScriptEnd(const Call& call, const SharedRun& shared, Duration timeout) {
  const auto hasEnded = [id = shared.run.id](const ThreadState& state) {
    const ScriptRun* run = findBy(state.control.scriptRuns, id, &ScriptRun::id);
    return run == nullptr || !run->isRunning();
  };
  T3_CO_LET(ended, co_await engine::awaitThread(call.engine, shared.threadId, hasEnded, timeout));
  co_return ended.has_value();
}

Reply<ScriptList> listScripts(Call& call) {
  T3_CO_LET(site, co_await knownScripts(call));
  co_return ScriptList::Result{site.record.thread.id, mapped(site.setup.all, [&](const Script& each) {
                                 return scriptView(call, site, each);
                               })};
}

Reply<ScriptStart> startScript(Call& call, const ScriptStart::Args& args) {
  T3_CO_LET(record, call.thread());
  T3_CO_TRY(folderOfThread(call.engine, record));
  T3_CO_LET(setup, co_await projectScripts(call, record));
  T3_CO_LET(script, scriptNamed(setup.all, args.name));
  ScriptSite site{record, std::move(setup)};
  T3_CO_TRY(readRuns(call, site));
  if (std::ranges::count(site.setup.withPreviewUrl, script.name) > 0) {
    call.warnings.emplace_back(
        "Its previewUrl is not used, since each worktree has ports of its own. Have it listen on $PORT.");
  }
  if (const SharedRun* earlier = latestRunOf(site, script.name);
      earlier != nullptr && earlier->run.isRunning()) {
    if (earlier->run.stop) {
      co_return fail(ErrorCode::Unavailable, "The script is being stopped. Try again in a moment.");
    }
    co_return ScriptStart::Result{record.thread.id, scriptView(call, site, script), true};
  }
  const RunScript input{script};
  T3_CO_TRY(co_await call.dispatch(record.thread.id, input));
  T3_CO_TRY(readRuns(call, site));
  if (const SharedRun* started = latestRunOf(site, script.name)) {
    T3_CO_TRY(co_await awaitScriptEnd(call, *started, scriptStartGrace));
    T3_CO_TRY(readRuns(call, site));
  }
  co_return ScriptStart::Result{record.thread.id, scriptView(call, site, script), false};
}

Reply<ScriptLogs> scriptLogs(Call& call, const ScriptLogs::Args& args) {
  T3_CO_LET(site, co_await knownScripts(call));
  if (!args.name && site.runs.empty()) {
    co_return invalid("No script has run beside this thread. Start one with `t3 script run`.");
  }
  T3_CO_LET(script, args.name ? scriptNamed(site.setup.all, *args.name) : site.runs.back().run.script);
  const SharedRun* latest = latestRunOf(site, script.name);
  if (latest == nullptr || latest->holdsSetup) {
    co_return invalid("The script \"{}\" has no log. {}", ellipsize(oneLine(script.name), 80),
                      script.runOnWorktreeCreate ? "What a setup prints is in the thread's conversation."
                                                 : "Start it with `t3 script run`.");
  }
  co_return ScriptLogs::Result{site.record.thread.id, scriptView(call, site, script),
                               engine::readScriptLog(call.engine.layout(), latest->threadId, latest->run)};
}

Reply<ScriptEnd> stopScripts(Call& call, const ScriptEnd::Args& args) {
  T3_CO_LET(site, co_await knownScripts(call));
  T3_CO_LET(script, args.name ? scriptNamed(site.setup.all, *args.name) : Script{});
  std::erase_if(site.runs, [&](const SharedRun& each) {
    return !each.run.isRunning() || (args.name && each.run.script.name != script.name);
  });
  if (const SharedRun* awaited = findBy(site.runs, true, &SharedRun::holdsSetup)) {
    co_return invalid("The worktree's setup is waiting for \"{}\". End the setup with `t3 thread stop {}`.",
                      ellipsize(oneLine(awaited->run.script.name), 80), awaited->threadId.value);
  }
  ScriptEnd::Result result{site.record.thread.id};
  for (const SharedRun& each : site.runs) {
    engine::Command command{.threadId = each.threadId};
    command.inputs.emplace_back(StopScripts{{each.run.id}});
    command.reachesDeleted = true;
    T3_CO_TRY(co_await call.engine.dispatch(std::move(command)));
    result.stopped.push_back(each.run.script.name);
  }
  for (const SharedRun& each : site.runs) {
    T3_CO_LET(ended, co_await awaitScriptEnd(call, each, std::chrono::minutes(1)));
    if (!ended) {
      co_return fail(ErrorCode::OperationFailed,
                     "The script has not ended yet. `t3 script list` shows when it has.");
    }
  }
  co_return result;
}

} // namespace

Handlers scriptHandlers() {
  return {serve<ScriptList, listScripts>(), serve<ScriptStart, startScript>(),
          serve<ScriptLogs, scriptLogs>(), serve<ScriptEnd, stopScripts>()};
}

} // namespace t3::ops
