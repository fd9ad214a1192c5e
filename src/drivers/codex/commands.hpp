#pragma once

// The commands and prompts that Codex has only in its terminal interface.

#include "t3/drivers/driver.hpp"

namespace t3::drivers::codex {

std::vector<SlashCommand> ownCommands();
/// From the answer to `skills/list`, without those that are turned off.
void addSkills(std::vector<SlashCommand>& commands, const Json& listed);

// `home` is the CLI's configuration folder.
std::vector<SlashCommand> commandsInFiles(const Path& home, const Host& host, ProviderIo& io,
                                          const Path& cwd);
std::optional<std::string> expandPrompt(const Path& home, const Host& host, std::string_view text);

/// For one of its commands that nothing here serves.
std::optional<core::Failure> refusalOfCommand(std::string_view name);

/// Asks for a review in an ordinary turn.
std::string reviewPrompt(std::string_view instructions);

} // namespace t3::drivers::codex
