#include "params.hpp"

#include "../launch.hpp"

namespace t3::drivers::codex {
namespace {

struct Rights {
  std::string_view approvalPolicy;
  std::string_view sandbox;
  std::string_view reviewer;
};

constexpr std::array rightsByRuntimeMode = {
    // Every command and change asks. Codex runs an approved command in the sandbox, and retries it outside
    // only if it fails at once, so under "read-only" a slower one could not write at all.
    Rights{"untrusted", "workspace-write", "user"},
    Rights{"on-request", "workspace-write", "user"},
    Rights{"on-request", "workspace-write", "auto_review"},
    Rights{"never", "danger-full-access", "user"},
};

bool plans(const State& state) {
  return state.setup.interactionMode == core::InteractionMode::Plan;
}

// Codex's plan mode only instructs the model; the sandbox makes it hold.
void addSandbox(const State& state, const Rights& rights, Json& params) {
  if (!plans(state) && !state.profile.empty()) {
    params["permissions"] = state.profile;
  } else if (plans(state) && !state.readOnlyProfile.is_null()) {
    params["permissions"] = "t3-plan";
    params["config"]["permissions.t3-plan"] = state.readOnlyProfile;
  } else {
    params["sandbox"] = plans(state) ? "read-only" : rights.sandbox;
  }
}

} // namespace

Json initializeParams() {
  return {{"clientInfo", {{"name", "t3d"}, {"version", "1"}}}, {"capabilities", {{"experimentalApi", true}}}};
}

std::string_view threadMethod(const State& state) {
  if (state.threadId.empty()) {
    return "thread/start";
  }
  return state.fork ? "thread/fork" : "thread/resume";
}

Json threadParams(const State& state) {
  const Rights& rights = rightsByRuntimeMode.at(std::to_underlying(state.setup.runtimeMode));
  Json params = {{"approvalPolicy", rights.approvalPolicy}, {"approvalsReviewer", rights.reviewer}};
  addSandbox(state, rights, params);
  if (!state.writableRoots.empty()) {
    params["config"]["sandbox_workspace_write.writable_roots"] = state.writableRoots;
  }
  if (state.setup.modelSelection.model != core::defaultModel) {
    params["model"] = state.setup.modelSelection.model;
  }
  if (const auto& server = state.toolServer) {
    params["developerInstructions"] = server->instructions;
    // A dotted key leaves the user's own servers alone. One that is not required may miss the first turn.
    params["config"][fmt::format("mcp_servers.{}", toolServerName)] = {
        {"url", server->url},
        {"http_headers", {{"Authorization", authorizationOf(*server)}}},
        {"required", state.failedConnections < maxToolConnections},
        {"default_tools_approval_mode", "approve"},
        {"tool_timeout_sec", toolTimeout.count()}};
  }
  // A new thread takes the folder of the process. To name it would make Codex trust it for good.
  if (!state.threadId.empty()) {
    params["cwd"] = state.setup.cwd;
    params["threadId"] = state.threadId;
    params["excludeTurns"] = true;
    if (state.fork && state.forkAfter) {
      params["lastTurnId"] = *state.forkAfter;
    }
  }
  return params;
}

Json messageParams(const State& state, const core::Prompt& prompt) {
  Json input = Json::array();
  for (const core::PromptImage& image : prompt.images) {
    input.push_back(
        {{"type", "image"}, {"url", fmt::format("data:{};base64,{}", image.mimeType, image.base64)}});
  }
  if (!prompt.text.empty() || input.empty()) {
    input.push_back({{"type", "text"}, {"text", prompt.text}});
  }
  Json params = {{"threadId", state.threadId}, {"input", std::move(input)}};
  if (!prompt.id.empty()) {
    params["clientUserMessageId"] = prompt.id;
  }
  return params;
}

Json turnParams(const State& state, const core::Prompt& prompt) {
  const core::ModelSelection& selection = state.setup.modelSelection;
  const auto effort = optionOf<std::string>(selection, "reasoningEffort");
  Json params = messageParams(state, prompt);
  // The mode outlasts a resume, so it is always sent. Its settings replace the thread's.
  params["collaborationMode"] = {{"mode", plans(state) ? "plan" : "default"},
                                 {"settings",
                                  {{"model", state.model},
                                   {"reasoning_effort", encode(effort ? effort : state.effort)},
                                   {"developer_instructions", nullptr}}}};
  if (const auto tier = optionOf<std::string>(selection, "serviceTier")) {
    params["serviceTier"] = *tier;
  }
  return params;
}

} // namespace t3::drivers::codex
