#pragma once

#include "state.hpp"

#include "t3/drivers/driver.hpp"

namespace t3::drivers::acp {

/// What is known of one ACP agent beyond what it says itself.
struct Preset {
  Traits traits;
  /// Empty if the instance's `command` gives the program.
  std::string_view binary;
  std::vector<std::string> arguments;
  /// Before the id of a conversation: to open it in a terminal, and to delete it.
  std::vector<std::string> resumeArguments;
  std::vector<std::string> deleteArguments;
  /// The variable that `homePath` sets. Without one, that setting is refused.
  std::string_view homeVariable;
  /// Its mode for each runtime mode, without those that it cannot honour. If there are none at all,
  /// the mode is chosen from what the session offers.
  std::map<core::RuntimeMode, std::string> modes;
  Dialect dialect = Dialect::Standard;
  SignInHints signInHints;
  std::string_view signInAdvice = "Sign in with the agent's own command.";
  /// Choosing a model changes only the session, so a probe may try each to learn its options.
  bool optionsVaryByModel = false;
  /// The tokens in the answer to a prompt are those of all turns of the process.
  bool countsAllTurns = false;
  /// Those that its handshake does not show.
  std::vector<Capability> capabilities;
  /// Adds to its arguments and environment.
  Result<> (*configure)(const config::ProviderInstance&, const Host&, const LaunchRequest&,
                        Program&) = nullptr;
  std::optional<std::string> (*startNotice)(const config::ProviderInstance&, const Host&,
                                            const LaunchRequest&) = nullptr;
  /// Stands in for session/list.
  std::vector<NativeConversation> (*findConversations)(const Program&, ProviderIo&,
                                                       std::size_t limit) = nullptr;
};

/// In the order in which they are picked by default.
const std::vector<Preset>& presets();

} // namespace t3::drivers::acp
