#include "acp_driver.hpp"

#include "../saved_state.hpp"
#include "conversation.hpp"

namespace t3::drivers {
namespace {

class AcpDriver : public Driver {
public:
  [[nodiscard]] const Traits& traits() const override {
    static constexpr Traits traits{.name = "acp",
                                   .displayName = "ACP agent",
                                   .installHint =
                                       "Install the agent, or correct config.command in settings.json."};
    return traits;
  }

  [[nodiscard]] Result<Program> program(const config::ProviderInstance& instance, const Host&,
                                        const LaunchRequest&) const override {
    if (instance.command.empty()) {
      return fail(ErrorCode::ProviderUnavailable,
                  "The provider {} has no command. Set its config.command in settings.json.", instance.id);
    }
    Program program{.argv = instance.command};
    program.argv.insert(program.argv.end(), instance.launchArgs.begin(), instance.launchArgs.end());
    return program;
  }

  [[nodiscard]] std::optional<Program> oneShot(const config::ProviderInstance&,
                                               const core::ModelSelection&) const override {
    return std::nullopt;
  }

  [[nodiscard]] SignInHints signInHints(const config::ProviderInstance&) const override { return {}; }

  [[nodiscard]] Program resumeCommand(const config::ProviderInstance&, const std::string&) const override {
    return {};
  }

  [[nodiscard]] Result<Catalogue> probe(const config::ProviderInstance&, const Host&,
                                        Errands&) const override {
    return Catalogue{};
  }

  [[nodiscard]] Result<std::vector<NativeConversation>>
  listConversations(const config::ProviderInstance&, const Host&, Errands&, std::size_t) const override {
    return std::vector<NativeConversation>{};
  }

  [[nodiscard]] Result<NativeConversation> readConversation(const config::ProviderInstance&, const Host&,
                                                            Errands&, const std::string& nativeId,
                                                            const std::optional<Path>&,
                                                            const MessageSink&) const override {
    return fail(ErrorCode::ThreadNotFound, "The agent has no conversation {}.", nativeId);
  }

  [[nodiscard]] std::unique_ptr<Conversation> begin(const LaunchRequest& request) const override {
    return acp::makeConversation({.setup = request.setup, .sessionId = request.resumeId.value_or("")});
  }

  [[nodiscard]] Result<std::unique_ptr<Conversation>> restore(std::string_view saved) const override {
    T3_LET(state, restoreState<acp::State>(saved));
    return acp::makeConversation(std::move(state));
  }
};

class ScriptedDriver final : public AcpDriver {
public:
  [[nodiscard]] const Traits& traits() const override {
    static constexpr Traits traits{.name = "scripted",
                                   .displayName = "Scripted agent",
                                   .installHint = "It is part of t3, so install t3 again.",
                                   .hasDefaultInstance = true};
    return traits;
  }

  [[nodiscard]] Result<Program> program(const config::ProviderInstance&, const Host& host,
                                        const LaunchRequest&) const override {
    return Program{.argv = {host.ownProgram, "agent"}};
  }
};

} // namespace

const Driver& acpDriver() {
  static const AcpDriver driver;
  return driver;
}

const Driver& scriptedDriver() {
  static const ScriptedDriver driver;
  return driver;
}

} // namespace t3::drivers
