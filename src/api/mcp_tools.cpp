#include "mcp_tools.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/tools.hpp"
#include "t3/t3compat/failures.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

contract::Operations offeredTo(const ToolSet& set) {
  contract::Operations tools;
  for (const ops::Handler& tool : set.services.table.all()) {
    if (isOffered(set.services, tool) && (set.caller.threadId || tool.agents != contract::Agents::Thread)) {
      tools.push_back(&tool);
    }
  }
  return tools;
}

Json toolResult(std::string_view tool, Result<Json> outcome) {
  const std::string text =
      outcome ? dumpJson(*outcome) : dumpJson(t3compat::toolFailure(tool, outcome.error()));
  Json result = {{"isError", !outcome}};
  result["content"].push_back({{"type", "text"}, {"text", text}});
  if (outcome) {
    result["structuredContent"] = std::move(*outcome);
  }
  return result;
}

} // namespace

Json ToolSet::list() const {
  return hasFinder ? shortToolList(offeredTo(*this)) : wholeToolList(offeredTo(*this));
}

// Arguments that do not fit a tool give a result too, since a model never sees a protocol error.
Async<Result<Json>> ToolSet::call(std::string name, Json arguments) const {
  const bool isFinder = hasFinder && name == contract::ToolFinder::spec.name;
  if (!isFinder && !ops::isAgentTool(services, caller, name)) {
    co_return fail(ErrorCode::BadArguments, "There is no tool \"{}\". tools/list shows them.",
                   ellipsize(name, 80));
  }
  if (!arguments.is_object()) {
    co_return fail(ErrorCode::BadArguments, "params.arguments is not an object. Send one, or leave it out.");
  }
  if (isFinder) {
    auto args = contract::readFinderArguments(std::move(arguments));
    if (!args) {
      co_return toolResult(name, std::unexpected(args.error()));
    }
    if (!args->arguments) {
      co_return toolResult(name, findTools(offeredTo(*this), *args));
    }
    if (!ops::isAgentTool(services, caller, args->name)) {
      co_return toolResult(name, invalid("There is no tool \"{}\". Search with query.", args->name));
    }
    name = std::move(args->name);
    arguments = std::move(*args->arguments);
  }
  auto outcome = co_await ops::call(services, caller, name, std::move(arguments));
  co_return toolResult(name, std::move(outcome));
}

std::string_view serverInstructions(const auth::Caller& caller) {
  if (caller.threadId) {
    return "Tools of t3, which runs this conversation. Ordinary coding needs none of them. delegate_task "
           "gives work to another provider, another checkout or the background, and its end wakes you. "
           "t3_thread_launch and create_threads are for when the user asks for a thread. Others read and "
           "manage threads, projects and worktrees. Find and call any that is not listed with t3_tools.";
  }
  return "Tools of t3, which runs coding agents in threads. Find a project with t3_project_list and a model "
         "with orchestrator_capabilities. Start work with t3_thread_launch, wait with t3_thread_wait, and "
         "read the answer with t3_thread_read. Only a person can approve what an agent asks to do.";
}

} // namespace t3::api
