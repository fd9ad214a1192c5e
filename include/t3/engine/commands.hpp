#pragma once

// A provider's slash commands, prompts and skills.

#include "t3/engine/engine.hpp"

namespace t3::engine {

/// Where a thread works. Both are empty for no project.
struct CommandSite {
  Path cwd;
  /// All that its agent may have written. No link leads a read out of it.
  Path checkout;
  process::Environment variables = daemonVariables();
};

/// Those in files are read anew. The CLI's own come from its catalogue, so nothing runs in the project.
Async<Result<std::vector<drivers::SlashCommand>>> listCommands(Engine& engine, Provider provider,
                                                               CommandSite site);

/// Those of the catalogue that the files do not have, after those. Sorted by name.
std::vector<drivers::SlashCommand> mergeCommands(std::vector<drivers::SlashCommand> inFiles,
                                                 const std::vector<drivers::SlashCommand>& told);

/// Nothing unless the driver must expand this message, and "" if it cannot.
std::optional<std::string> expandCommand(const Providers& providers, const Provider& provider,
                                         const CommandSite& site, std::string_view text);

} // namespace t3::engine
