#include "../makers.hpp"
#include "../saved_state.hpp"
#include "../translate.hpp"
#include "commands.hpp"
#include "conversation.hpp"
#include "gemini.hpp"
#include "own_tools.hpp"
#include "queries.hpp"

#include <fmt/format.h>

#include <deque>

namespace t3::drivers {
namespace {

class AcpDriver final : public Driver {
public:
  explicit AcpDriver(const acp::Preset& preset) : preset_(preset) {}

  [[nodiscard]] const Traits& traits() const override { return preset_.traits; }

  [[nodiscard]] Result<Program> program(const config::ProviderInstance& instance, const Host& host,
                                        const LaunchRequest& request) const override {
    T3_TRY(checkMode(request.setup));
    // To pass over it would run the agent with the wrong account.
    if (instance.homePath && preset_.homeVariable.empty()) {
      return fail(ErrorCode::ProviderUnavailable,
                  "The provider {} takes no config.homePath. Set the agent's own variables in its "
                  "environment instead.",
                  instance.id);
    }
    Program program = preset_.binary.empty() ? Program{.argv = instance.command}
                                             : withArguments(instance, preset_.arguments);
    if (request.tools) {
      program.environment[acp::ownProgramVariable] = request.tools->program;
    }
    if (preset_.dialect == acp::Dialect::Scripted) {
      program.argv = {host.ownProgram, "agent"};
      return program;
    }
    if (program.argv.empty()) {
      return fail(ErrorCode::ProviderUnavailable,
                  "The provider {} has no command. Set its config.command in settings.json.", instance.id);
    }
    program.argv.insert(program.argv.end(), instance.launchArgs.begin(), instance.launchArgs.end());
    if (preset_.configure != nullptr) {
      T3_TRY(preset_.configure(instance, host, request, program));
    }
    return program;
  }

  [[nodiscard]] std::optional<std::string> startNotice(const config::ProviderInstance& instance,
                                                       const Host& host,
                                                       const LaunchRequest& request) const override {
    return preset_.startNotice == nullptr ? std::nullopt : preset_.startNotice(instance, host, request);
  }

  [[nodiscard]] std::optional<Program> oneShot(const config::ProviderInstance&,
                                               const core::ModelSelection&) const override {
    return std::nullopt;
  }

  [[nodiscard]] SignInHints signInHints(const config::ProviderInstance&) const override {
    return preset_.signInHints;
  }

  [[nodiscard]] Program resumeCommand(const config::ProviderInstance& instance,
                                      const std::string& nativeId) const override {
    return aboutConversation(instance, preset_.resumeArguments, nativeId);
  }

  [[nodiscard]] Result<Catalogue> probe(const config::ProviderInstance& instance, const Host& host,
                                        ProviderIo& io) const override {
    T3_LET(agent, program(instance, host, {}));
    std::string leftOver;
    auto catalogue = acp::probe({preset_, agent, io}, leftOver);
    if (!leftOver.empty() && !preset_.deleteArguments.empty()) {
      Program deletion = aboutConversation(instance, preset_.deleteArguments, leftOver);
      deletion.environment = agent.environment;
      std::ignore = io.run(deletion);
    }
    return catalogue;
  }

  [[nodiscard]] Result<std::vector<NativeConversation>>
  listConversations(const config::ProviderInstance& instance, const Host& host, ProviderIo& io,
                    std::size_t limit, const std::optional<Path>& cwd) const override {
    T3_LET(agent, program(instance, host, {}));
    return acp::listConversations({preset_, agent, io}, limit, cwd);
  }

  [[nodiscard]] Result<NativeConversation> readConversation(const config::ProviderInstance& instance,
                                                            const Host& host, ProviderIo& io,
                                                            const std::string& nativeId,
                                                            const std::optional<Path>& cwd,
                                                            const MessageSink& each) const override {
    T3_LET(agent, program(instance, host, {}));
    return acp::readConversation({preset_, agent, io}, nativeId, cwd, each);
  }

  [[nodiscard]] Result<std::vector<SlashCommand>> listCommands(const config::ProviderInstance& instance,
                                                               const Host& host, ProviderIo& io,
                                                               const Path& cwd) const override {
    return acp::commandsInFiles(preset_.dialect, instance, host, io, cwd);
  }

  [[nodiscard]] std::optional<std::string> expandCommand(const config::ProviderInstance& instance,
                                                         const Host& host, const Path& cwd,
                                                         std::string_view text) const override {
    return preset_.dialect == acp::Dialect::Gemini ? acp::expandGeminiCommand(instance, host, cwd, text)
                                                   : std::nullopt;
  }

  // Only Gemini CLI's preset asks for these two.
  [[nodiscard]] std::optional<Path> findTranscript(const config::ProviderInstance& instance, ProviderIo& io,
                                                   const std::string& nativeId) const override {
    return acp::findGeminiTranscript(withArguments(instance, {}), io, nativeId);
  }

  [[nodiscard]] std::optional<Time> timeOfReply(std::string_view line) const override {
    return timeOfRow(line, "gemini");
  }

  [[nodiscard]] std::unique_ptr<Conversation> begin(const LaunchRequest& request) const override {
    acp::State state{.setup = request.setup,
                     .dialect = preset_.dialect,
                     .presetMode = valueIn(preset_.modes, request.setup.runtimeMode).value_or(""),
                     .sessionId = request.resumeId.value_or(""),
                     .fork = request.fork,
                     .forkIsPartial = request.fork && request.forkAfter.has_value()};
    if (const auto& tools = request.tools) {
      state.toolServer = {.url = tools->url, .token = tools->token};
      state.relay = acp::relayOf(*tools);
      state.instructions = request.resumeId ? "" : acp::instructionsOf(*tools, preset_.dialect);
    }
    return acp::makeConversation(preset_, std::move(state));
  }

  [[nodiscard]] Result<std::unique_ptr<Conversation>> restore(std::string_view saved) const override {
    T3_LET(state, restoreState<acp::State>(saved));
    return acp::makeConversation(preset_, std::move(state));
  }

private:
  [[nodiscard]] Result<> checkMode(const core::AgentSetup& setup) const {
    if (preset_.modes.empty() || preset_.modes.contains(setup.runtimeMode)) {
      return {};
    }
    const auto names = mapped(preset_.modes, [](const auto& mode) { return nameOf(mode.first); });
    return invalid("{} cannot work in the mode {}. Choose one of: {}.", traits().displayName,
                   nameOf(setup.runtimeMode), fmt::join(names, ", "));
  }

  [[nodiscard]] Program withArguments(const config::ProviderInstance& instance,
                                      std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), instance.binaryPath.value_or(std::string(preset_.binary)));
    Program program{.argv = std::move(arguments)};
    if (instance.homePath && !preset_.homeVariable.empty()) {
      program.environment.emplace(preset_.homeVariable, *instance.homePath);
    }
    return program;
  }

  [[nodiscard]] Program aboutConversation(const config::ProviderInstance& instance,
                                          std::vector<std::string> arguments, const std::string& id) const {
    if (arguments.empty()) {
      return {};
    }
    arguments.push_back(id);
    return withArguments(instance, std::move(arguments));
  }

  const acp::Preset& preset_;
};

} // namespace

std::vector<const Driver*> acpDrivers() {
  static const std::deque<AcpDriver> drivers(acp::presets().begin(), acp::presets().end());
  return mapped(drivers, [](const Driver& driver) { return &driver; });
}

} // namespace t3::drivers
