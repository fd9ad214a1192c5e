#include "../command_files.hpp"
#include "../launch.hpp"
#include "../makers.hpp"
#include "../translate.hpp"
#include "conversation.hpp"
#include "folder_settings.hpp"
#include "queries.hpp"

namespace t3::drivers {
namespace {

constexpr Cli claudeCli{.binary = "claude", .homeVariable = "CLAUDE_CONFIG_DIR", .defaultHome = ".claude"};

std::string permissionModeOf(const core::AgentSetup& setup) {
  if (setup.interactionMode == core::InteractionMode::Plan) {
    return "plan";
  }
  constexpr std::array modes = {"default", "acceptEdits", "auto", "bypassPermissions"};
  return modes.at(std::to_underlying(setup.runtimeMode));
}

// A value is joined to its flag so that it cannot be taken for another flag.
void addModel(Program& program, const core::ModelSelection& selection) {
  if (selection.model != core::defaultModel) {
    program.argv.push_back("--model=" + selection.model);
  }
  if (const auto effort = optionOf<std::string>(selection, "effort")) {
    program.argv.push_back("--effort=" + *effort);
  }
}

void addResume(Program& program, const LaunchRequest& request) {
  if (!request.resumeId) {
    return;
  }
  program.argv.push_back("--resume=" + *request.resumeId);
  if (request.fork) {
    program.argv.emplace_back("--fork-session");
    if (request.forkAfter) {
      program.argv.push_back("--resume-session-at=" + *request.forkAfter);
    }
  }
}

/// With no hooks, tools or MCP servers, and leaving no conversation behind.
Program sealedProgram(const config::ProviderInstance& instance) {
  Program program = claudeCli.program(instance, {"-p", R"(--settings={"disableAllHooks":true})"});
  program.argv.insert(program.argv.end(), {"--tools=", "--strict-mcp-config", "--permission-mode=dontAsk",
                                           "--no-session-persistence"});
  return program;
}

class ClaudeDriver final : public Driver {
public:
  [[nodiscard]] const Traits& traits() const override {
    static constexpr std::array<std::string_view, 4> models{"claude", "opus", "sonnet", "haiku"};
    static constexpr Traits traits{
        .name = "claudeAgent",
        .displayName = "Claude Code",
        .installHint = "Install it with `npm install -g @anthropic-ai/claude-code`.",
        .leastVersion = "2.1.358",
        .hasDefaultInstance = true,
        .pickedByDefault = true,
        .canSteer = true,
        .confirmsPrompts = true,
        .proposesPlans = true,
        .keepsTranscript = true,
        .modelPrefixes = models,
    };
    return traits;
  }

  [[nodiscard]] std::vector<OptionRule> options() const override {
    return {{"effort", OptionType::Text, {"low", "medium", "high", "xhigh", "max"}},
            {"fastMode", OptionType::Flag}};
  }

  [[nodiscard]] Result<Program> program(const config::ProviderInstance& instance, const Host& host,
                                        const LaunchRequest& request) const override {
    T3_TRY(checkOptions(request.setup.modelSelection, traits().displayName, options()));
    const std::string mode = permissionModeOf(request.setup);
    const bool bypassesAsRoot = host.isRoot && mode == "bypassPermissions";
    if (bypassesAsRoot && request.setup.sandbox == core::Sandbox::None) {
      return invalid("{}", claude::rootRefusal);
    }
    Program program = claudeCli.program(
        instance, {"-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose",
                   "--include-partial-messages", "--permission-prompt-tool=stdio"});
    program.argv.push_back("--permission-mode=" + mode);
    if (request.tools) {
      program.argv.emplace_back("--await-initialize");
      program.argv.push_back(fmt::format("--allowedTools=mcp__{}", toolServerName));
    }
    addModel(program, request.setup.modelSelection);
    for (const Path& folder : request.otherFolders) {
      program.argv.push_back("--add-dir=" + folder.string());
    }
    addResume(program, request);
    program.environment["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"] = "1";
    if (bypassesAsRoot) {
      program.environment["IS_SANDBOX"] = "1";
    }
    claude::applyFolderSettings(instance, host, request, program);
    return program;
  }

  [[nodiscard]] std::optional<std::string> startNotice(const config::ProviderInstance& instance,
                                                       const Host& host,
                                                       const LaunchRequest& request) const override {
    return claude::untrustedFile(instance, host, request).transform([&](const Path& file) {
      return fmt::format("Claude Code does not trust this project, so of {} and its other settings only the "
                         "deny and ask rules are used. To trust it, run claude once in {}.",
                         file.string(), request.worktreeOf.value_or(request.setup.cwd).string());
    });
  }

  [[nodiscard]] std::optional<Program> oneShot(const config::ProviderInstance& instance,
                                               const core::ModelSelection& selection) const override {
    Program program = sealedProgram(instance);
    addModel(program, selection);
    return program;
  }

  [[nodiscard]] SignInHints signInHints(const config::ProviderInstance& instance) const override {
    return {.variables = {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN",
                          "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"},
            .files = {claudeCli.fileInHome(instance, ".credentials.json")}};
  }

  [[nodiscard]] Program resumeCommand(const config::ProviderInstance& instance,
                                      const std::string& nativeId) const override {
    return claudeCli.bareProgram(instance, {"--resume", nativeId});
  }

  [[nodiscard]] std::optional<Program>
  terminalCommand(const config::ProviderInstance& instance, const std::string& prompt,
                  const std::optional<std::string>& model) const override {
    return claudeCli.terminalProgram(instance, prompt, model);
  }

  [[nodiscard]] Result<Catalogue> probe(const config::ProviderInstance& instance, const Host& /*host*/,
                                        ProviderIo& io) const override {
    Program program = sealedProgram(instance);
    program.argv.insert(program.argv.end(),
                        {"--input-format=stream-json", "--output-format=stream-json", "--verbose"});
    return claude::readCatalogue(program, io);
  }

  [[nodiscard]] Result<std::vector<NativeConversation>>
  listConversations(const config::ProviderInstance& instance, const Host& /*host*/, ProviderIo& io,
                    std::size_t limit, const std::optional<Path>& /*cwd*/) const override {
    return claude::listTranscripts(claudeCli.home(instance, io), io, limit);
  }

  [[nodiscard]] Result<NativeConversation> readConversation(const config::ProviderInstance& instance,
                                                            const Host& /*host*/, ProviderIo& io,
                                                            const std::string& nativeId,
                                                            const std::optional<Path>& /*cwd*/,
                                                            const MessageSink& each) const override {
    return claude::readTranscript(claudeCli.home(instance, io), io, nativeId, each);
  }

  [[nodiscard]] Result<std::vector<SlashCommand>> listCommands(const config::ProviderInstance& instance,
                                                               const Host& host, ProviderIo& io,
                                                               const Path& cwd) const override {
    const Path home = claudeCli.home(instance, io);
    CommandFolders places{{home / "skills", home / "commands"}};
    // Those of a folder that is not trusted are left out with its settings.
    if (!claude::untrustedFile(instance, host, {.setup = {.cwd = cwd}})) {
      places.addProject(host, cwd, {".claude/skills", ".claude/commands"});
    }
    return places.list(host, io);
  }

  [[nodiscard]] std::optional<Path> findTranscript(const config::ProviderInstance& instance, ProviderIo& io,
                                                   const std::string& nativeId) const override {
    const auto files = io.findFiles(claudeCli.home(instance, io) / "projects", nativeId + ".jsonl", 1);
    return files.empty() ? std::nullopt : std::optional(files.front().path);
  }

  [[nodiscard]] std::optional<Time> timeOfReply(std::string_view line) const override {
    return timeOfRow(line, "assistant");
  }

  [[nodiscard]] std::unique_ptr<Conversation> begin(const LaunchRequest& request) const override {
    return claude::converse({.permissionMode = permissionModeOf(request.setup),
                             .fastMode = optionOf<bool>(request.setup.modelSelection, "fastMode"),
                             .toolServer = request.tools});
  }

  [[nodiscard]] Result<std::unique_ptr<Conversation>> restore(std::string_view saved) const override {
    T3_LET(state, restoreState<claude::State>(saved));
    return claude::converse(std::move(state));
  }
};

} // namespace

const Driver& claudeDriver() {
  static const ClaudeDriver driver;
  return driver;
}

} // namespace t3::drivers
