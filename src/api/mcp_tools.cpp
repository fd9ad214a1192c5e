#include "mcp_tools.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

Json describeTool(const contract::Operation& tool) {
  return {{"name", tool.name},
          {"description", tool.forModels.empty() ? tool.summary : tool.forModels},
          {"inputSchema", tool.argumentSchema()},
          {"outputSchema", tool.resultSchema()},
          {"annotations",
           {{"readOnlyHint", tool.onlyReads()},
            {"destructiveHint", tool.isDestructive},
            {"openWorldHint", !tool.onlyReads()}}}};
}

Json asText(const Json& value) {
  const Json block = {{"type", "text"}, {"text", dumpJson(value)}};
  return Json::array({block});
}

std::string_view failureTag(std::string_view tool, ErrorCode code) {
  if (tool.contains("pull_request")) {
    return code == ErrorCode::PullRequestTarget     ? "PullRequestTargetInvalidError"
           : code == ErrorCode::PullRequestNotFound ? "PullRequestNotFoundError"
           : code == ErrorCode::PullRequestWatch    ? "PullRequestWatchError"
                                                    : "PullRequestOperationError";
  }
  return tool == "t3_worktree_handoff" || tool == "t3_worktree_status" ? "WorktreeMcpFailure"
                                                                       : "OrchestratorMcpFailure";
}

} // namespace

Json listTools(const ops::Services& services, const auth::Caller& caller) {
  Json tools = Json::array();
  for (const ops::Handler& tool : services.table.all()) {
    if (isOffered(services, tool) && (caller.threadId || tool.agents != contract::Agents::Thread)) {
      tools.push_back(describeTool(tool));
    }
  }
  return {{"tools", std::move(tools)}};
}

Async<Result<Json>> callTool(ops::Services& services, auth::Caller caller, std::string name, Json arguments) {
  if (!ops::isAgentTool(services, caller, name)) {
    co_return fail(ErrorCode::BadArguments, "There is no tool \"{}\". tools/list shows them.",
                   ellipsize(name, 80));
  }
  if (!arguments.is_object()) {
    co_return fail(ErrorCode::BadArguments, "params.arguments is not an object. Send one, or leave it out.");
  }
  // Arguments that do not fit the tool give a result too, since a model never sees a protocol error.
  auto outcome = co_await ops::call(services, std::move(caller), name, std::move(arguments));
  Json result;
  if (outcome) {
    result["content"] = asText(*outcome);
    result["structuredContent"] = std::move(*outcome);
  } else {
    result["content"] = asText({{"_tag", failureTag(name, outcome.error().code)},
                                {"code", nameOf(outcome.error().code)},
                                {"message", outcome.error().message}});
  }
  result["isError"] = !outcome;
  co_return result;
}

std::string_view serverInstructions(const auth::Caller& caller) {
  if (caller.threadId) {
    return "Tools of t3, which runs this conversation. Ordinary coding needs none of them. delegate_task "
           "gives work to another provider, another checkout or the background, and its end wakes you. "
           "t3_thread_launch and create_threads are for when the user asks for a thread. Others read and "
           "manage threads, projects and worktrees.";
  }
  return "Tools of t3, which runs coding agents in threads. Find a project with t3_project_list and a model "
         "with orchestrator_capabilities. Start work with t3_thread_launch, wait with t3_thread_wait, and "
         "read the answer with t3_thread_read. Only a person can approve what an agent asks to do.";
}

} // namespace t3::api
