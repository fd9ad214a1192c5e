#include "opencode.hpp"

#include "t3/base/json.hpp"

#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

constexpr const char* configVariable = "OPENCODE_CONFIG_CONTENT";

// The last rule that matches wins, and keys are written in sorted order, which puts "*" first.
// OpenCode merges these key by key with the user's, so each right that matters is named.

Json rulesOf(std::string_view action) {
  // Neither a question nor a change of mode reaches an ACP client.
  Json rules = {{"question", "deny"}, {"plan_enter", "deny"}, {"plan_exit", "deny"}, {"task", "deny"}};
  for (const char* right : {"*", "bash", "doom_loop", "edit", "external_directory", "webfetch"}) {
    rules[right] = action;
  }
  for (const char* right : {"glob", "grep", "list", "read", "todowrite"}) {
    rules[right] = "allow";
  }
  if (action != "allow") {
    rules["read"] = {{"*", "allow"}, {"*.env", action}, {"*.env.*", action}};
  }
  return rules;
}

/// A subagent's request is never forwarded, so only subagents that never ask may run.
Json agentsFor(const LaunchRequest& request) {
  const core::AgentSetup& setup = request.setup;
  const bool planning = setup.interactionMode == core::InteractionMode::Plan;
  const bool unlimited = !planning && setup.runtimeMode == core::RuntimeMode::FullAccess;
  Json main = rulesOf(unlimited ? "allow" : "ask");
  main["task"] = {{"*", "deny"}, {"explore", "allow"}, {"general", unlimited ? "allow" : "deny"}};
  if (request.tools) {
    main[std::string(toolServerName) + "_*"] = "allow";
  }
  if (planning) {
    main["edit"] = "deny";
  } else if (setup.runtimeMode == core::RuntimeMode::AutoAcceptEdits) {
    // What is under .git can run commands.
    main["edit"] = {{"*", "allow"}, {"*.git/*", "ask"}};
  }
  return {{planning ? "plan" : "build", {{"permission", std::move(main)}}},
          {"explore", {{"permission", rulesOf("deny")}}},
          {"general", {{"permission", rulesOf(unlimited ? "allow" : "deny")}}}};
}

} // namespace

Result<> configureOpenCode(const config::ProviderInstance& instance, const Host& host,
                           const LaunchRequest& request, Program& program) {
  if (host.secret.empty()) {
    return fail(ErrorCode::ProviderUnavailable, "OpenCode was given no password for its port. Restart t3.");
  }
  const auto own = instance.environment.find(configVariable);
  auto config = parseJson(own == instance.environment.end() || own->second.empty() ? "{}" : own->second);
  if (!config || !config->is_object()) {
    return invalid("{} of the provider {} is not a JSON object. Correct it in settings.json.", configVariable,
                   instance.id);
  }
  const Json agents = agentsFor(request);
  for (const auto& agent : agents.items()) {
    config->merge_patch({{"agent", {{agent.key(), {{"permission", nullptr}}}}}});
  }
  config->merge_patch({{"agent", agents}, {"experimental", {{"continue_loop_on_deny", true}}}});
  // It counts the request for a title nowhere, and a thread has a title of its own.
  config->merge_patch({{"agent", {{"title", {{"disable", true}}}}}});
  if (request.pluginFile) {
    Json plugins = arrayAt(*config, "plugin");
    plugins.push_back(request.pluginFile->string());
    (*config)["plugin"] = std::move(plugins);
  }
  program.environment[configVariable] = dumpJson(*config);
  program.environment["OPENCODE_SERVER_PASSWORD"] = host.secret;
  return {};
}

} // namespace t3::drivers::acp
