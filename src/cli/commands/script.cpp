#include "../command.hpp"
#include "../inbox.hpp"
#include "../table.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/scripts.hpp"

namespace t3::cli {
namespace {

Exit listScripts(const Context& context, const ScriptList::Args& args) {
  T3_LET(found, context.call<ScriptList>(args));
  printWarnings(found.raw);
  if (context.drawsTables() && !found.scripts.empty()) {
    const auto row = [](const ScriptView& script) {
      return vector<string>{script.name, script.state, script.url.value_or(""), script.command};
    };
    printText(
        drawTable({{"NAME", 16}, {"STATE"}, {"ADDRESS"}, {"COMMAND", 20, 1}}, mapped(found.scripts, row)));
    return {};
  }
  const auto print = [](const ScriptView& script) {
    printLine("{}  {}  {}  {}", script.name, script.state, script.url.value_or("-"), script.command);
  };
  return context.list(found.raw["scripts"], found.scripts, print,
                      "No scripts. Add some to the project's t3.json.");
}

Exit runScript(const Context& context, const ScriptStart::Args& args) {
  T3_LET(started, context.call<ScriptStart>(args));
  const ScriptView& script = started.script;
  printWarnings(started.raw);
  if (script.state == "failed") {
    return fail(ErrorCode::OperationFailed, "{} {}. `t3 script logs {} {}` shows its output.", script.name,
                script.detail.value_or("failed"), shortId(started.threadId.value),
                quoteForShell(script.name));
  }
  if (context.json) {
    printJson(started.raw);
    return {};
  }
  printNote("{} {}.", script.name,
            started.alreadyRunning ? "is running already" : script.detail.value_or("has started"));
  if (script.url) {
    printLine(*script.url);
  }
  context.printNext("Its output", {"script", "logs", shortId(started.threadId.value), script.name});
  return {};
}

void printScriptLogs(const Context& /*context*/, const ScriptLogs::Result& logs) {
  writeText(stdout, logs.output);
  if (logs.script.detail) {
    printNote("{} {}.", logs.script.name,
              logs.script.state == "stopped" ? "was stopped" : *logs.script.detail);
  }
}

void printScriptsStopped(const Context& /*context*/, const ScriptEnd::Result& result) {
  printLine(result.stopped.empty() ? "Nothing was running."
                                   : fmt::format("Stopped {}.", listOfNames(result.stopped)));
}

} // namespace

Commands scriptCommands() {
  return {
      command<ScriptStart, runScript>("script run", "Start a script of the project, and print its address"),
      command<ScriptList, listScripts>("script list", "List a thread's scripts, and which of them run"),
      printing<ScriptLogs, printScriptLogs>("script logs", "Print the end of a script's output"),
      printing<ScriptEnd, printScriptsStopped>("script stop", "End a running script"),
  };
}

} // namespace t3::cli
