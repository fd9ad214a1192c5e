#include "t3/agent/scripted_agent.hpp"
#include "t3/cli/cli.hpp"
#include "t3/process/bubblewrap.hpp"
#include "t3/process/keeper.hpp"
#include "t3/process/linger.hpp"
#include "t3/sandbox/plan.hpp"
#include "t3/workflows/output_schema.hpp"

#include <string_view>

int main(int argc, char** argv) {
  const std::span commandLine(argv, static_cast<std::size_t>(argc));
  const std::string_view first = commandLine.size() > 1 ? commandLine[1] : "";
  // These run often or stay long, so they do not pay for a parser.
  if (first == "keep") {
    return t3::process::runKeeper(commandLine.subspan(2));
  }
  if (first == "confine") {
    return t3::sandbox::runConfine(commandLine.subspan(2));
  }
  if (first == "confined") {
    return t3::process::runConfined(commandLine.subspan(2));
  }
  if (first == "linger") {
    return t3::process::runLinger(commandLine.subspan(2));
  }
  if (first == "agent") {
    return t3::agent::runScriptedAgent();
  }
  if (first == "check-json") {
    return t3::workflows::runJsonCheck();
  }
  if (first == "--version") {
    return t3::cli::printVersion();
  }
  return t3::cli::run(commandLine);
}
