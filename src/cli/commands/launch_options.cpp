#include "launch_options.hpp"

#include "../endpoint.hpp"
#include "../message_options.hpp"

#include "t3/base/text.hpp"
#include "t3/core/modes.hpp"
#include "t3/process/command.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace t3::cli {

void WorktreeOptions::declare(Parser& parser) {
  parser.flag("--new-worktree", isNew, "Work in a new worktree, from the default branch, fetched");
  parser.option("--worktree REF", ref, "Work in a new worktree, from this branch, tag or commit");
  parser.flag("--from-origin", fromOrigin, "Fetch first, and start from the remote's REF");
  parser.option("--branch NAME", branch, "The new worktree's branch");
}

Result<> WorktreeOptions::addTo(Json& arguments) const {
  if (ref && isNew) {
    return invalid("--worktree and --new-worktree both say where the worktree starts. Keep one.");
  }
  if (!ref && !isNew) {
    if (branch || fromOrigin) {
      return invalid("{} is for a new worktree. Add --worktree <ref> or --new-worktree.",
                     branch ? "--branch" : "--from-origin");
    }
    return {};
  }
  Json& strategy = arguments["workspaceStrategy"];
  strategy["type"] = "worktree";
  setIfGiven(strategy, "baseRef", ref);
  setIfGiven(strategy, "branch", branch);
  // Plain --new-worktree leaves it to the setting.
  if (ref || fromOrigin) {
    strategy["startFromOrigin"] = fromOrigin;
  }
  return {};
}

void SafeguardOptions::declare(Parser& parser) {
  parser.option("--verify COMMAND", verify,
                "A check that must pass; the agent gets two tries to fix a failure");
  parser.option("--sandbox KIND", sandbox, "What the kernel lets it write: none, workspace or read-only");
  parser.option("--network KIND", network, "Which hosts its sandbox can reach: open, listed or none");
}

Result<> SafeguardOptions::addTo(Json& arguments) const {
  if (sandbox && !enumFromName<core::Sandbox>(*sandbox)) {
    return invalid("--sandbox cannot be \"{}\". Use one of: {}.", ellipsize(*sandbox, 40),
                   fmt::format("{}", fmt::join(enumNames(core::Sandbox{}), ", ")));
  }
  setIfGiven(arguments, "sandbox", sandbox);
  if (network && !enumFromName<core::Network>(*network)) {
    return invalid("--network cannot be \"{}\". Use one of: open, listed, none.", ellipsize(*network, 40));
  }
  setIfGiven(arguments, "network", network);
  if (verify) {
    arguments["verify"]["command"] = *verify;
  }
  return {};
}

void addOwnVariables(const Context& context, Json& arguments) {
  if (!context.environment && !inAgentShell(context.layout)) {
    arguments["variables"] = process::currentEnvironment();
  }
}

} // namespace t3::cli
