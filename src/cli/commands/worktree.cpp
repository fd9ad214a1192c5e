#include "../input.hpp"
#include "../lookup.hpp"
#include "../message_options.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include <nlohmann/json.hpp>

#include <array>

namespace t3::cli {
namespace {

struct HandoffOptions {
  std::string thread;
  std::optional<std::string> branch;
  std::optional<std::string> base;
  bool noSetup = false;
  std::optional<std::string> message;
};

/// Like "512 B" or "1.5 MiB".
std::string describeSize(std::int64_t bytes) {
  constexpr auto units = std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB"});
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) {
    size /= 1024;
  }
  return fmt::format("{:.{}f} {}", size, unit == 0 ? 0 : 1, units.at(unit));
}

std::string sizeAt(const Json& object, std::string_view key) {
  return describeSize(integerAt(object, key).value_or(0));
}

Result<ExitCode> listWorktrees(const Context& context, const std::optional<std::string>& project) {
  Json arguments = Json::object();
  if (project) {
    T3_LET(found, findProject(context, *project));
    arguments["projectId"] = textAt(found, "id");
  }
  T3_LET(worktrees, listAll(context, "worktree_list", arguments, "worktrees"));
  if (context.json) {
    printJson(worktrees);
    return ExitCode::Success;
  }
  std::int64_t total = 0;
  for (const Json& entry : worktrees) {
    total += integerAt(entry, "bytes").value_or(0);
    printLine(fmt::format("{}  {:<10}  {:<8}  {:>10}  {}  {}", textAt(entry, "threadId"),
                          textAt(entry, "state"), textAt(entry, "threadState"), sizeAt(entry, "bytes"),
                          textAt(entry, "branch"), textAt(entry, "path")));
  }
  printNote(worktrees.empty()
                ? "No worktrees. `t3 thread start --new-worktree` makes one."
                : fmt::format("{}, {} in all.", counted(worktrees.size(), "worktree"), describeSize(total)));
  return ExitCode::Success;
}

Result<ExitCode> removeWorktree(const Context& context, const std::string& thread, bool discardIgnored) {
  T3_LET(removed, context.callChangingThreads("worktree_remove",
                                              {{"threadId", thread}, {"discardIgnored", discardIgnored}}));
  context.report(removed, fmt::format("Removed {}, which frees {}.", textAt(removed, "path"),
                                      sizeAt(removed, "freedBytes")));
  if (context.json) {
    return ExitCode::Success;
  }
  printPaths("Set aside", arrayAt(removed, "setAside"));
  printPaths("Discarded", arrayAt(removed, "discarded"));
  if (const auto branch = optionalTextAt(removed, "savedBranch")) {
    printNote(fmt::format("Its uncommitted work is on branch {}.", *branch));
  } else if (!textAt(removed, "savedRef").empty()) {
    printNote(fmt::format("Its work is saved. The next message, or `{}`, brings it back.",
                          context.suggest({"worktree", "restore", textAt(removed, "threadId")})));
  }
  return ExitCode::Success;
}

Result<ExitCode> restoreWorktree(const Context& context, const std::string& thread) {
  T3_LET(found, findThread(context, thread));
  T3_LET(restored, context.call("worktree_restore", {{"threadId", found.id}}, context.needingDaemon()));
  context.report(restored, fmt::format("Restored {} on branch {}.{}", textAt(restored, "path"),
                                       textAt(restored, "branch"),
                                       flagAt(restored, "ready") ? "" : " Its setup is still running."));
  printWarnings(restored);
  return ExitCode::Success;
}

Result<ExitCode> pruneWorktrees(const Context& context, bool dryRun) {
  T3_LET(pruned, context.callChangingThreads("worktree_prune", {{"dryRun", dryRun}}));
  if (context.json) {
    printJson(pruned);
    return ExitCode::Success;
  }
  const Json& removed = arrayAt(pruned, "removed");
  for (const Json& entry : removed) {
    printLine(fmt::format("{} {} ({}): {}", dryRun ? "Would remove" : "Removed", textAt(entry, "path"),
                          sizeAt(entry, "bytes"), textAt(entry, "reason")));
  }
  for (const Json& entry : arrayAt(pruned, "kept")) {
    printLine(fmt::format("{} {}, of thread {}: {}", dryRun ? "Would keep" : "Kept", textAt(entry, "path"),
                          textAt(entry, "threadId"), textAt(entry, "reason")));
  }
  printLine(removed.empty() && integerAt(pruned, "freedBytes").value_or(0) == 0
                ? "Nothing to remove."
                : fmt::format("{} {}.", dryRun ? "Would free" : "Freed", sizeAt(pruned, "freedBytes")));
  return ExitCode::Success;
}

Result<ExitCode> handOff(const Context& context, const HandoffOptions& options) {
  Json arguments{{"runSetupScript", !options.noSetup}};
  setIfGiven(arguments, "branch", options.branch);
  setIfGiven(arguments, "baseRef", options.base);
  if (options.message) {
    T3_LET(message, readMessage(*options.message));
    arguments["continuationPrompt"] = message;
  }
  T3_LET(found, findThread(context, options.thread));
  arguments["threadId"] = found.id;
  T3_LET(moved, context.call("t3_worktree_handoff", arguments, context.needingDaemon()));
  context.report(moved,
                 fmt::format("Moved to worktree {} on branch {}, from {}.", textAt(moved, "worktreePath"),
                             textAt(moved, "branch"), textAt(moved, "baseRef")));
  if (!context.json) {
    printNote("Uncommitted edits stay in the project's folder.");
  }
  if (const Json& setup = member(moved, "setupScript"); textAt(setup, "status") == "failed") {
    printNote("Warning: " + textAt(setup, "detail"));
  }
  printWarnings(moved);
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> worktreeListCommand(Parser& parser) {
  std::optional<std::string> project;
  parser.argument("project", project, "A project's id, or a path in it. Default: all projects");
  return parser.run([&](const Context& context) { return listWorktrees(context, project); });
}

Result<ExitCode> worktreeRemoveCommand(Parser& parser) {
  std::string thread;
  bool discardIgnored = false;
  parser.argument("thread", thread, threadHelp);
  parser.flag("--discard-ignored", discardIgnored, "Give up ignored files, but for 1 MiB of the smallest");
  return parser.run([&](const Context& context) { return removeWorktree(context, thread, discardIgnored); });
}

Result<ExitCode> worktreeRestoreCommand(Parser& parser) {
  std::string thread;
  parser.argument("thread", thread, threadHelp);
  return parser.run([&](const Context& context) { return restoreWorktree(context, thread); });
}

Result<ExitCode> worktreePruneCommand(Parser& parser) {
  bool dryRun = false;
  parser.flag("--dry-run", dryRun, "Say what would go, and remove nothing");
  return parser.run([&](const Context& context) { return pruneWorktrees(context, dryRun); });
}

Result<ExitCode> worktreeHandoffCommand(Parser& parser) {
  HandoffOptions options;
  parser.argument("thread", options.thread, threadHelp);
  parser.option("--branch NAME", options.branch, "The new worktree's branch");
  parser.option("--base REF", options.base, "A branch, tag or commit. Default: the project's current branch");
  parser.flag("--no-setup", options.noSetup, "Do not run the setup scripts");
  parser.option("--message TEXT", options.message, "The first turn in the worktree, or - for stdin");
  return parser.run([&](const Context& context) { return handOff(context, options); });
}

} // namespace t3::cli
