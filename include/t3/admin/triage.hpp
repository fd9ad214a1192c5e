#pragma once

#include "t3/daemon/client.hpp"

namespace t3::admin {

/// Writes Markdown on the state of this installation, with no secret, conversation or name of the home
/// folder.
Result<Path> writeReport(const daemon::Client& client);

struct TriageAgent {
  std::string name;
  process::Command command;
};

/// The installed agents whose ids start so, each set to look into the report in a terminal.
Result<std::vector<TriageAgent>> findTriageAgents(const config::Layout& layout, const Path& report,
                                                  std::string_view id,
                                                  const std::optional<std::string>& model);

} // namespace t3::admin
