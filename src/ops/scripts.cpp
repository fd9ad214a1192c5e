#include "t3/contract/scripts.hpp"

#include "handlers.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/checkouts.hpp"
#include "t3/engine/scripts.hpp"
#include "t3/engine/setup.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"
#include "t3/workflows/workspace.hpp"

namespace t3::ops {
namespace {

/// Only a daemon that lasts knows whether a script is still running.
Result<ThreadRecord> threadWithScripts(const Call& call) {
  T3_LET(record, call.thread());
  if (record.control.runsScripts() && !call.engine.isOnline()) {
    return engine::scriptsNeedDaemon();
  }
  return std::move(record);
}

Async<Result<std::vector<Script>>> projectScripts(const Call& call, const ThreadRecord& record) {
  T3_CO_LET(project, projectByPrefix(call.engine, record.thread.projectId.value));
  const config::ThreadDefaults defaults = call.engine.settings()->defaultsFor(project.id);
  const Path folder = call.engine.folderOf(record);
  T3_CO_LET(setup, co_await call.engine.loop().offload(
                       engine::Pool::Chores, {}, [&] { return engine::setupOf(project, defaults, folder); }));
  co_return std::move(setup.all);
}

/// The project's, and then those that have run and are no longer among them. A t3.json that is broken must
/// not keep a script from being stopped.
Async<std::vector<Script>> knownScripts(Call& call, const ThreadRecord& record) {
  auto read = co_await projectScripts(call, record);
  if (!read) {
    call.warnings.push_back(read.error().message);
  }
  std::vector<Script> scripts = std::move(read).value_or(std::vector<Script>());
  for (const ScriptRun& run : record.control.scriptRuns) {
    if (findBy(scripts, run.script.name, &Script::name) == nullptr) {
      scripts.push_back(run.script);
    }
  }
  co_return scripts;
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
const ScriptRun* latestRunOf(const Control& control, const std::string& name) {
  const ScriptRun* latest = nullptr;
  for (const ScriptRun& run : control.scriptRuns) {
    if (run.script.name == name && (latest == nullptr || run.isRunning() || !latest->isRunning())) {
      latest = &run;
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

ScriptView scriptView(const Call& call, const ThreadRecord& record, const Script& script) {
  const ScriptRun* run = latestRunOf(record.control, script.name);
  if (run == nullptr) {
    return {.name = script.name, .command = script.command, .state = "idle"};
  }
  ScriptView view{.name = script.name,
                  .command = run->isRunning() ? run->script.command : script.command,
                  .state = stateOfScript(*run),
                  .role = run->role,
                  .startedAt = run->startedAt,
                  .exitCode = run->exitCode,
                  .detail = run->end};
  const std::string checkout = record.thread.worktreePath.value_or(call.engine.folderOf(record));
  if (const auto port = run->isRunning() && run->role != ScriptRole::Teardown
                            ? engine::firstPortOf(call.engine.layout(), checkout)
                            : std::nullopt) {
    view.port = Int{*port};
    view.url = fmt::format("http://localhost:{}", *port);
  }
  return view;
}

Reply<ScriptList> listScripts(Call& call) {
  T3_CO_LET(record, threadWithScripts(call));
  const std::vector<Script> scripts = co_await knownScripts(call, record);
  co_return ScriptList::Result{
      record.thread.id, mapped(scripts, [&](const Script& each) { return scriptView(call, record, each); })};
}

Reply<ScriptStart> startScript(Call& call, const ScriptStart::Args& args) {
  T3_CO_LET(before, call.thread());
  T3_CO_TRY(folderOfThread(call.engine, before));
  T3_CO_LET(scripts, co_await projectScripts(call, before));
  T3_CO_LET(script, scriptNamed(scripts, args.name));
  const ScriptRun* earlier = latestRunOf(before.control, script.name);
  const RunScript input{script};
  T3_CO_TRY(co_await call.dispatch(before.thread.id, input));
  T3_CO_LET(after, call.engine.lookup().thread(before.thread.id));
  co_return ScriptStart::Result{after.thread.id, scriptView(call, after, script),
                                earlier != nullptr && earlier->isRunning()};
}

Reply<ScriptLogs> scriptLogs(Call& call, const ScriptLogs::Args& args) {
  T3_CO_LET(record, threadWithScripts(call));
  const auto& runs = record.control.scriptRuns;
  if (!args.name && runs.empty()) {
    co_return invalid("No script has run beside this thread. Start one with `t3 script run`.");
  }
  const std::vector<Script> scripts = co_await knownScripts(call, record);
  T3_CO_LET(script, args.name ? scriptNamed(scripts, *args.name) : runs.back().script);
  const ScriptRun* run = latestRunOf(record.control, script.name);
  if (run == nullptr) {
    co_return invalid("The script \"{}\" has no log. {}", ellipsize(oneLine(script.name), 80),
                      script.runOnWorktreeCreate ? "What a setup prints is in the thread's conversation."
                                                 : "Start it with `t3 script run`.");
  }
  co_return ScriptLogs::Result{record.thread.id, scriptView(call, record, script),
                               engine::readScriptLog(call.engine.layout(), record.thread.id, *run)};
}

Reply<ScriptEnd> stopScripts(Call& call, const ScriptEnd::Args& args) {
  T3_CO_LET(record, threadWithScripts(call));
  const std::vector<Script> scripts = co_await knownScripts(call, record);
  T3_CO_LET(script, args.name ? scriptNamed(scripts, *args.name) : Script{});
  StopScripts input;
  ScriptEnd::Result result{record.thread.id};
  for (const ScriptRun& run : record.control.scriptRuns) {
    if (run.isRunning() && (!args.name || run.script.name == script.name)) {
      input.ids.push_back(run.id);
      result.stopped.push_back(run.script.name);
    }
  }
  T3_CO_TRY(co_await call.dispatch(record.thread.id, input));
  const auto haveEnded = [&input](const ThreadState& state) {
    return std::ranges::none_of(state.control.scriptRuns, [&](const ScriptRun& run) {
      return run.isRunning() && std::ranges::count(input.ids, run.id) > 0;
    });
  };
  T3_CO_LET(ended,
            co_await engine::awaitThread(call.engine, record.thread.id, haveEnded, std::chrono::minutes(1)));
  if (!ended) {
    co_return fail(ErrorCode::OperationFailed,
                   "The script has not ended yet. `t3 script list` shows when it has.");
  }
  co_return result;
}

} // namespace

Handlers scriptHandlers() {
  return {serve<ScriptList, listScripts>(), serve<ScriptStart, startScript>(),
          serve<ScriptLogs, scriptLogs>(), serve<ScriptEnd, stopScripts>()};
}

} // namespace t3::ops
