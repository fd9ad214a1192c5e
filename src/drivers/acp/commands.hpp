#pragma once

// The slash commands of ACP agents.

#include "state.hpp"

namespace t3::drivers::acp {

/// Those in files, where it is known which the agent reads.
std::vector<SlashCommand> commandsInFiles(Dialect dialect, const config::ProviderInstance& instance,
                                          const Host& host, ProviderIo& io, const Path& cwd);

/// Gemini CLI has the user's commands and skills only in its terminal interface.
std::optional<std::string> expandGeminiCommand(const config::ProviderInstance& instance, const Host& host,
                                               const Path& cwd, std::string_view text);

/// From `available_commands_update`. A skill may have the name of a built-in, and a later release may serve
/// one.
void noteCommands(State& state, const Json& update);
/// Whether the agent may take this for one of its commands.
bool isCommandOf(const State& state, std::string_view text);
/// For a command that the agent has only in its terminal interface, or that would give it more than the
/// thread's mode does.
std::optional<core::Failure> refusalOfCommand(const State& state, std::string_view text);
/// OpenCode takes all that starts with a slash for a command, and runs what it expands without asking.
std::string textForOpenCode(const State& state, std::string text);

} // namespace t3::drivers::acp
