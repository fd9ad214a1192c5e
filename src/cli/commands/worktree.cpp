#include "../command.hpp"
#include "../inbox.hpp"
#include "../table.hpp"

#include "t3/contract/worktrees.hpp"

namespace t3::cli {
namespace {

/// Like "512 B" or "1.5 MiB".
std::string describeSize(std::uint64_t bytes) {
  constexpr auto units = std::to_array<std::string_view>({"B", "KiB", "MiB", "GiB", "TiB"});
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < units.size(); ++unit) {
    size /= 1024;
  }
  return fmt::format("{:.{}f} {}", size, unit == 0 ? 0 : 1, units.at(unit));
}

Exit listWorktrees(const Context& context, const WorktreeList::Args& args) {
  T3_LET(found, context.listAll<WorktreeList>("worktrees", args));
  const auto print = [](const WorktreeView& entry) {
    printLine("{}  {:<10}  {:<8}  {:>10}  {}  {}", entry.threadId.value, entry.state, entry.threadState,
              describeSize(entry.bytes), entry.branch, entry.path);
  };
  std::uint64_t total = 0;
  TableRows rows;
  for (const WorktreeView& entry : found.worktrees) {
    total += entry.bytes;
    rows.push_back({shortId(entry.threadId.value), entry.state, entry.threadState, describeSize(entry.bytes),
                    describeAge(entry.updatedAt), entry.branch, entry.path});
  }
  if (context.drawsTables() && !rows.empty()) {
    printText(
        drawTable({{"THREAD"}, {"STATE"}, {"WORK"}, {"SIZE"}, {"IDLE"}, {"BRANCH", 24}, {"PATH", 40, 1}},
                  std::move(rows)));
  } else {
    context.list(found.raw["worktrees"], found.worktrees, print,
                 "No worktrees. `t3 thread start --new-worktree` makes one.");
  }
  if (!context.json && !found.worktrees.empty()) {
    printNote("{}, {} in all.", counted(found.worktrees.size(), "worktree"), describeSize(total));
  }
  return {};
}

void printRemoved(const Context& context, const WorktreeRemove::Result& removed) {
  printLine("Removed {}, which frees {}.", removed.path, describeSize(removed.freedBytes));
  printPaths("Set aside", removed.setAside);
  printPaths("Discarded", removed.discarded);
  if (removed.savedBranch) {
    printNote("Its uncommitted work is on branch {}.", *removed.savedBranch);
  } else if (!removed.savedRef.value_or("").empty()) {
    printNote("Its work is saved. The next message, or `{}`, brings it back.",
              context.suggest({"worktree", "restore", removed.threadId.value}));
  }
}

void printRestored(const Context& /*context*/, const WorktreeRestore::Result& restored) {
  printLine("Restored {} on branch {}.{}", restored.path, restored.branch,
            restored.ready ? "" : " Its setup is still running.");
}

void printPruned(const Context& /*context*/, const WorktreePrune::Result& pruned) {
  for (const core::PrunedWorktree& entry : pruned.removed) {
    printLine("{} {} ({}): {}", pruned.dryRun ? "Would remove" : "Removed", entry.path,
              describeSize(entry.bytes), entry.reason);
  }
  for (const core::PrunedWorktree& entry : pruned.kept) {
    printLine("{} {}, of thread {}: {}", pruned.dryRun ? "Would keep" : "Kept", entry.path,
              entry.threadId.value, entry.reason);
  }
  printLine(
      pruned.removed.empty() && pruned.freedBytes == 0
          ? "Nothing to remove."
          : fmt::format("{} {}.", pruned.dryRun ? "Would free" : "Freed", describeSize(pruned.freedBytes)));
}

Exit handOff(const Context& context, const WorktreeHandoff::Args& args) {
  T3_LET(moved, context.call<WorktreeHandoff>(args));
  context.report(moved.raw, fmt::format("Moved to worktree {} on branch {}, from {}.", moved.worktreePath,
                                        moved.branch, moved.baseRef.value_or("")));
  if (!context.json) {
    printNote("Uncommitted edits stay in the project's folder.");
  }
  if (moved.setupScript.status == "failed") {
    printNote("Warning: " + moved.setupScript.detail.value_or(""));
  }
  printWarnings(moved.raw);
  return {};
}

} // namespace

Commands worktreeCommands() {
  return {
      command<WorktreeList, listWorktrees>("worktree list",
                                           "List the worktrees that t3d made, with their disk use"),
      printing<WorktreeRemove, printRemoved>("worktree remove",
                                             "Save a thread's work, and remove its worktree"),
      printing<WorktreeRestore, printRestored>("worktree restore", "Bring a removed worktree back"),
      printing<WorktreePrune, printPruned>("worktree prune",
                                           "Remove the worktrees of threads that are done with"),
      command<handOff>("worktree handoff", "Move a thread into a new worktree"),
  };
}

} // namespace t3::cli
