#include "../launch.hpp"
#include "../makers.hpp"
#include "commands.hpp"
#include "conversation.hpp"
#include "queries.hpp"

#include "t3/base/text.hpp"

namespace t3::drivers {
namespace {

constexpr Cli codexCli{.binary = "codex", .homeVariable = "CODEX_HOME", .defaultHome = ".codex"};

Path codexHome(const config::ProviderInstance& instance, const Host& host) {
  const Path moved =
      instance.homePath.value_or(variableOf(instance, host, std::string(codexCli.homeVariable)));
  return moved.empty() ? Path(variableOf(instance, host, "HOME")) / codexCli.defaultHome : moved;
}

class CodexDriver final : public Driver {
public:
  [[nodiscard]] const Traits& traits() const override {
    static constexpr std::array<std::string_view, 2> models{"gpt-", "codex"};
    static constexpr Traits traits{.name = "codex",
                                   .displayName = "Codex",
                                   .installHint = "Install it with `npm install -g @openai/codex`.",
                                   .leastVersion = "0.177.3",
                                   .hasDefaultInstance = true,
                                   .pickedByDefault = true,
                                   .canSteer = true,
                                   .confirmsPrompts = true,
                                   .proposesPlans = true,
                                   .modelPrefixes = models};
    return traits;
  }

  // Which efforts and tiers there are depends on the model, so Codex judges the values.
  [[nodiscard]] std::vector<OptionRule> options() const override {
    return {{.id = "reasoningEffort"}, {.id = "serviceTier"}};
  }

  [[nodiscard]] Result<Program> program(const config::ProviderInstance& instance, const Host& /*host*/,
                                        const LaunchRequest& request) const override {
    T3_TRY(checkOptions(request.setup.modelSelection, traits().displayName, options()));
    return codexCli.program(instance, {"app-server"});
  }

  [[nodiscard]] std::optional<Program> oneShot(const config::ProviderInstance& instance,
                                               const core::ModelSelection& selection) const override {
    Program program = codexCli.program(
        instance, {"exec", "--ephemeral", "--skip-git-repo-check", "--sandbox=read-only", "--color=never"});
    if (selection.model != core::defaultModel) {
      program.argv.push_back("--model=" + selection.model);
    }
    if (const auto effort = optionOf<std::string>(selection, "reasoningEffort")) {
      program.argv.push_back("--config=model_reasoning_effort=" + dumpJson(*effort));
    }
    program.argv.emplace_back("-");
    return program;
  }

  // The app server takes no key from the environment, unless config.toml names a provider that does.
  [[nodiscard]] SignInHints signInHints(const config::ProviderInstance& instance) const override {
    return {
        .files = {codexCli.fileInHome(instance, "auth.json"), codexCli.fileInHome(instance, "config.toml")}};
  }

  [[nodiscard]] Program resumeCommand(const config::ProviderInstance& instance,
                                      const std::string& nativeId) const override {
    return codexCli.bareProgram(instance, {"resume", nativeId});
  }

  [[nodiscard]] std::optional<Program>
  terminalCommand(const config::ProviderInstance& instance, const std::string& prompt,
                  const std::optional<std::string>& model) const override {
    return codexCli.terminalProgram(instance, prompt, model);
  }

  [[nodiscard]] Result<Catalogue> probe(const config::ProviderInstance& instance, const Host& /*host*/,
                                        ProviderIo& io) const override {
    T3_LET(catalogue, codex::readCatalogue(codexCli.program(instance, {"app-server"}), io));
    // It prints "codex-cli 1.2.3".
    const std::string printed = io.run(codexCli.bareProgram(instance, {"--version"})).value_or("");
    if (const std::string_view line = firstLine(printed); !line.empty()) {
      catalogue.version = line.substr(line.rfind(' ') + 1);
    }
    return std::move(catalogue);
  }

  [[nodiscard]] Result<std::vector<NativeConversation>>
  listConversations(const config::ProviderInstance& instance, const Host& /*host*/, ProviderIo& io,
                    std::size_t limit, const std::optional<Path>& /*cwd*/) const override {
    return codex::listThreads(codexCli.program(instance, {"app-server"}), io, limit);
  }

  [[nodiscard]] Result<NativeConversation> readConversation(const config::ProviderInstance& instance,
                                                            const Host& /*host*/, ProviderIo& io,
                                                            const std::string& nativeId,
                                                            const std::optional<Path>& /*cwd*/,
                                                            const MessageSink& each) const override {
    return codex::readThread(codexCli.program(instance, {"app-server"}), io, nativeId, each);
  }

  [[nodiscard]] Result<std::vector<SlashCommand>> listCommands(const config::ProviderInstance& instance,
                                                               const Host& host, ProviderIo& io,
                                                               const Path& cwd) const override {
    return codex::commandsInFiles(codexHome(instance, host), host, io, cwd);
  }

  [[nodiscard]] std::optional<std::string> expandCommand(const config::ProviderInstance& instance,
                                                         const Host& host, const Path& /*cwd*/,
                                                         std::string_view text) const override {
    return codex::expandPrompt(codexHome(instance, host), host, text);
  }

  [[nodiscard]] std::unique_ptr<Conversation> begin(const LaunchRequest& request) const override {
    return codex::converse({.setup = request.setup,
                            .threadId = request.resumeId.value_or(""),
                            .fork = request.fork,
                            .forkAfter = request.forkAfter,
                            .toolServer = request.tools,
                            .writableRoots = {request.otherFolders.begin(), request.otherFolders.end()}});
  }

  [[nodiscard]] Result<std::unique_ptr<Conversation>> restore(std::string_view saved) const override {
    T3_LET(state, restoreState<codex::State>(saved));
    return codex::converse(std::move(state));
  }
};

} // namespace

const Driver& codexDriver() {
  static const CodexDriver driver;
  return driver;
}

} // namespace t3::drivers
