#include "copilot.hpp"
#include "gemini.hpp"
#include "opencode.hpp"
#include "opencode_rules.hpp"
#include "preset.hpp"
#include "taps.hpp"

namespace t3::drivers::acp {
namespace {

using enum Capability;
using core::RuntimeMode;

Preset openCode() {
  static const std::string plugin = std::string(openCodeTap).append(openCodeRules);
  return {.traits = {.name = "opencode",
                     .displayName = "OpenCode",
                     .installHint = "Install it with `npm install -g opencode-ai`.",
                     .leastVersion = "1.19.5",
                     .hasDefaultInstance = true,
                     .pickedByDefault = true,
                     .staysInFolder = true,
                     .plugin = plugin},
          .binary = "opencode",
          .arguments = {"acp"},
          .resumeArguments = {"--session"},
          .deleteArguments = {"session", "delete"},
          // The rights are in its configuration.
          .modes = {{RuntimeMode::ApprovalRequired, "build"},
                    {RuntimeMode::AutoAcceptEdits, "build"},
                    {RuntimeMode::FullAccess, "build"}},
          .dialect = Dialect::OpenCode,
          .signInHints = {.variables = {"OPENCODE_API_KEY", "OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT"},
                          .files = {".local/share/opencode/auth.json", ".config/opencode/opencode.json",
                                    ".config/opencode/opencode.jsonc"}},
          .signInAdvice = "Sign in with: opencode auth login",
          .optionsVaryByModel = true,
          .capabilities = {Subagents, Cost, ContextFill},
          .configure = configureOpenCode,
          .startNotice = openCodeNotice};
}

Preset gemini() {
  static constexpr std::array prefixes = {geminiModelPrefix};
  return {
      .traits = {.name = "gemini",
                 .displayName = "Gemini CLI",
                 .installHint = "Install it with `npm install -g @google/gemini-cli`.",
                 .leastVersion = "0.72.0",
                 .hasDefaultInstance = true,
                 .pickedByDefault = true,
                 .keepsTranscript = true,
                 .modelPrefixes = prefixes},
      .binary = "gemini",
      .arguments = {"--acp"},
      .resumeArguments = {"--resume"},
      .homeVariable = geminiHomeVariable,
      .modes = {{RuntimeMode::ApprovalRequired, "default"},
                {RuntimeMode::AutoAcceptEdits, "autoEdit"},
                {RuntimeMode::FullAccess, "yolo"}},
      .dialect = Dialect::Gemini,
      .signInHints = {.variables = {"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"},
                      .files = {".gemini/oauth_creds.json", ".gemini/google_accounts.json", ".gemini/.env"}},
      .signInAdvice = "Run gemini once to sign in, or set GEMINI_API_KEY.",
      .capabilities = {Subagents, ContextFill},
      .configure = configureGemini,
      .findConversations = findGeminiConversations};
}

Preset copilot() {
  return {.traits = {.name = "copilot",
                     .displayName = "GitHub Copilot CLI",
                     .installHint = "Install it with `npm install -g @github/copilot`.",
                     .leastVersion = "1.0.102"},
          .binary = "copilot",
          .arguments = {"--acp"},
          .resumeArguments = {"--resume"},
          .dialect = Dialect::Copilot,
          .signInAdvice = "Sign in with: copilot login",
          .countsAllTurns = true,
          .capabilities = {Subagents, ContextFill},
          .configure = configureCopilot};
}

Preset scripted() {
  return {.traits = {.name = "scripted",
                     .displayName = "Scripted agent",
                     .installHint = "It is part of t3, so install t3 again.",
                     .hasDefaultInstance = true,
                     .proposesPlans = true},
          .arguments = {"agent"},
          .dialect = Dialect::Scripted,
          .optionsVaryByModel = true,
          .capabilities = {Questions, Subagents, Cost, ContextFill, UsageWindows}};
}

/// An agent of which only the command is known.
Preset plain(std::string_view name, std::string_view displayName, std::string_view binary,
             std::vector<std::string> arguments) {
  return {.traits = {.name = name,
                     .displayName = displayName,
                     .installHint = binary.empty()
                                        ? "Install the agent, or correct config.command in settings.json."
                                        : "Install the agent, or set config.binaryPath in settings.json."},
          .binary = binary,
          .arguments = std::move(arguments)};
}

Preset hermes() {
  Preset preset = plain("hermes", "Hermes", "hermes", {"acp"});
  preset.countsAllTurns = true;
  return preset;
}

} // namespace

const std::vector<Preset>& presets() {
  static const std::vector<Preset> all = {
      openCode(),
      gemini(),
      plain("cursor", "Cursor", "cursor-agent", {"acp"}),
      plain("grok", "Grok", "grok", {"agent", "stdio"}),
      hermes(),
      plain("goose", "Goose", "goose", {"acp"}),
      copilot(),
      plain("acp", "ACP agent", "", {}),
      scripted(),
  };
  return all;
}

} // namespace t3::drivers::acp
