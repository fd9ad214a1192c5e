#include "opencode.hpp"

#include "../launch.hpp"
#include "opencode_rules.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::drivers::acp {
namespace {

constexpr const char* configVariable = "OPENCODE_CONFIG_CONTENT";
constexpr const char* projectSwitch = "OPENCODE_DISABLE_PROJECT_CONFIG";

// The last rule that matches wins, and keys are written in sorted order, which puts "*" first.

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
  const bool unlimited = asksNothing(setup);
  Json main = rulesOf(unlimited ? "allow" : "ask");
  main["task"] = {{"*", "deny"}, {"explore", "allow"}, {"general", unlimited ? "allow" : "deny"}};
  if (request.tools) {
    main[std::string(toolServerName) + "_*"] = "allow";
  }
  if (!unlimited && !request.otherFolders.empty()) {
    main["external_directory"] = {{"*", "ask"}};
    for (const Path& folder : request.otherFolders) {
      main["external_directory"][(folder / "*").string()] = "allow";
    }
  }
  if (planning) {
    main["edit"] = "deny";
  } else if (setup.runtimeMode == core::RuntimeMode::AutoAcceptEdits) {
    // What is under .git can run commands.
    main["edit"] = {{"*", "allow"}, {"*.git/*", "ask"}};
  }
  return {{planning ? "plan" : "build", std::move(main)},
          {"explore", rulesOf("deny")},
          {"general", rulesOf(unlimited ? "allow" : "deny")}};
}

/// Without the plugin nothing may be allowed, since that could undo a `deny`.
Json fallbackRules(const core::AgentSetup& setup) {
  Json rules = Json::object();
  const auto set = [&](std::string right, const char* action) { rules[right.append(fallbackMark)] = action; };
  for (const char* right : {"question", "plan_enter", "plan_exit", "task"}) {
    set(right, "deny");
  }
  if (!asksNothing(setup)) {
    set("", "ask");
  }
  if (setup.interactionMode == core::InteractionMode::Plan) {
    set("edit", "deny");
  }
  return rules;
}

bool namesPlugins(const Json& config) {
  return !member(config, "plugin").empty() || !member(config, "plugins").empty();
}

bool namesPrograms(const Json& config) {
  // A file that cannot be parsed here may still be parsed there.
  if (!config.is_object()) {
    return true;
  }
  const auto names = [&](const char* key) {
    const Json& value = member(config, key);
    return !value.empty() && !value.is_boolean();
  };
  const auto hasOwnPackage = [](const Json& provider) {
    return !optionalTextAt(provider, "npm").value_or("@ai-sdk/").starts_with("@ai-sdk/");
  };
  return std::ranges::any_of(std::array{"mcp", "formatter", "lsp", "shell"}, names) ||
         std::ranges::any_of(member(config, "provider"), hasOwnPackage);
}

struct CodeKind {
  /// Its folder in `.opencode`, with or without an "s".
  std::string_view folder;
  bool (*isNamedIn)(const Json& config);
};

constexpr CodeKind pluginCode{"plugin", namesPlugins};
constexpr CodeKind otherCode{"tool", namesPrograms};

/// OpenCode trusts every folder. This is what it would run from one unasked, in a mode that asks first.
std::optional<Path> unaskedCode(const config::ProviderInstance& instance, const Host& host,
                                const LaunchRequest& request, const CodeKind& kind) {
  if (asksNothing(request.setup) || !variableOf(instance, host, projectSwitch).empty()) {
    return std::nullopt;
  }
  const Path home = variableOf(instance, host, "HOME");
  for (const Path& folder : foldersToTop(host, request.setup.cwd)) {
    if (folder == home) {
      break;
    }
    for (const char* ending : {"", "s"}) {
      if (Path code = folder / fmt::format(".opencode/{}{}", kind.folder, ending); host.exists(code)) {
        return code;
      }
    }
    for (const char* name :
         {"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"}) {
      if (kind.isNamedIn(settingsIn(host, folder / name))) {
        return folder / name;
      }
    }
  }
  return std::nullopt;
}

/// The order of the user's rules matters, and `Json` would sort them.
using OrderedJson = nlohmann::ordered_json;

void append(OrderedJson& list, const std::string& entry) {
  if (!list.is_array()) {
    list = OrderedJson::array();
  }
  list.push_back(entry);
}

} // namespace

Result<> configureOpenCode(const config::ProviderInstance& instance, const Host& host,
                           const LaunchRequest& request, Program& program) {
  if (host.secret.empty()) {
    return fail(ErrorCode::ProviderUnavailable, "OpenCode was given no password for its port. Restart t3.");
  }
  // It loads these in spite of the switch.
  if (const auto plugins = unaskedCode(instance, host, request, pluginCode)) {
    return invalid(
        "OpenCode would run the plugins of {} without asking. If you trust them, set {} to false in "
        "the provider's environment. Or use full-access in a sandbox.",
        plugins->string(), projectSwitch);
  }
  const std::string own = variableOf(instance, host, configVariable);
  auto config = OrderedJson::parse(own.empty() ? "{}" : own, nullptr, false, true);
  if (!config.is_object()) {
    return invalid(
        "{} of the provider {} is not a JSON object. Correct it in settings.json, or where it is set.",
        configVariable, instance.id);
  }
  const Json agents = agentsFor(request);
  // It counts the request for a title nowhere, and a thread has a title of its own.
  Json ours = {{"agent", {{"title", {{"disable", true}}}}},
               {"experimental", {{"continue_loop_on_deny", true}}}};
  for (const auto& agent : agents.items()) {
    ours["agent"][agent.key()]["permission"] = fallbackRules(request.setup);
  }
  config.merge_patch(OrderedJson::parse(dumpJson(ours)));
  if (request.pluginFile) {
    append(config["plugin"], request.pluginFile->string());
  }
  std::vector<Path> unread = foldersToTop(host, request.worktreeOf.value_or(""));
  if (unaskedCode(instance, host, request, otherCode)) {
    program.environment[projectSwitch] = "true";
    for (const Path& folder : foldersToTop(host, request.setup.cwd)) {
      unread.push_back(folder);
      // The switch also hides these.
      append(config["instructions"],
             folder / (host.exists(folder / "AGENTS.md") ? "AGENTS.md" : "CLAUDE.md"));
    }
  }
  // The nearest folder has the last word.
  const std::vector<std::string> folders(unread.rbegin(), unread.rend());
  program.environment[openCodeRulesVariable] = dumpJson({{"agents", agents}, {"folders", folders}});
  program.environment[configVariable] = config.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
  program.environment["OPENCODE_SERVER_PASSWORD"] = host.secret;
  return {};
}

std::optional<std::string> openCodeNotice(const config::ProviderInstance& instance, const Host& host,
                                          const LaunchRequest& request) {
  return unaskedCode(instance, host, request, otherCode).transform([](const Path& file) {
    return fmt::format("OpenCode would run code from {} without asking, so in this mode only the rules and "
                       "instructions of the folder are used. To use all of it, set {} to false in the "
                       "provider's environment.",
                       file.string(), projectSwitch);
  });
}

} // namespace t3::drivers::acp
