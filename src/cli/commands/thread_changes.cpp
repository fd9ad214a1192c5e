#include "../command.hpp"

#include "t3/contract/changes.hpp"

namespace t3::cli {
namespace {

void printStatistics(const vector<core::FileStat>& files, Int additions, Int deletions) {
  for (const core::FileStat& file : files) {
    printLine("{:<9} {:<13} {}", file.kind, fmt::format("+{} -{}", file.additions, file.deletions),
              file.path);
  }
  if (!files.empty()) {
    printLine("{} changed, +{} -{}", counted(files.size(), "file"), additions, deletions);
  }
}

Exit showDiff(const Context& context, const ThreadDiff::Args& args) {
  T3_LET(result, context.call<ThreadDiff>(args));
  if (context.json) {
    printJson(result.raw);
    return {};
  }
  const DiffView& patch = result.patch;
  args.options.statOnly ? printStatistics(patch.files, patch.additions, patch.deletions)
                        : writeText(stdout, patch.diff);
  if (patch.files.empty()) {
    printNote("No file has changed.");
  }
  if (patch.diff.contains("\uFFFD")) {
    printNote("Warning: Bytes that are not UTF-8 are shown as U+FFFD, so this patch may not be exact.");
  }
  printPaths("Left out, as too large, ignored before, or a repository of its own", patch.leftOut);
  printWarnings(result.raw);
  // A script must not take a part of the patch for the whole.
  if (patch.truncated) {
    return fail(ErrorCode::TooLarge, "The diff is too long, and was cut. Narrow it with --path or --turn.");
  }
  return {};
}

Exit revertThread(const Context& context, const ThreadRevert::Args& args) {
  if (args.undo == args.toTurn.has_value()) {
    return invalid("Give either --to-turn <n>, where 0 is before the first turn, or --undo.");
  }
  if (args.undo && !args.restoreFiles) {
    return invalid("--undo brings back all that the revert took. Leave out --keep-files.");
  }
  if (args.force && !args.restoreFiles) {
    return invalid("--force is about the files, which --keep-files leaves alone. Give only one.");
  }
  T3_LET(result, context.call<ThreadRevert>(args));
  if (context.json) {
    printJson(result.raw);
  } else if (args.dryRun) {
    printStatistics(result.files, result.additions, result.deletions);
    printNote("Nothing was changed. This would {} {} and change {}.", args.undo ? "bring back" : "take back",
              counted(result.runsChanged, "turn"), counted(result.fileCount, "file"));
  } else {
    printLine("{} The thread is {}{}.", args.undo ? "Undone." : "Reverted.",
              result.turn == 0 ? "before its first turn" : fmt::format("at turn {}", result.turn),
              args.restoreFiles ? "" : ", with its files as they were");
    if (!args.undo) {
      printNote("Until its next turn, `{}` brings it all back.",
                context.suggest({"thread", "revert", result.threadId.value, "--undo"}));
    }
  }
  printWarnings(result.raw);
  return {};
}

string describePush(const Pushed& pushed) {
  return fmt::format("Pushed {} to {}, at {:.10}.", pushed.branch, pushed.remote, pushed.commit);
}

string describeCommit(const CompanionCommit& made) {
  const string line = made.commit.value_or("").empty() ? "There is nothing to commit."
                                                       : fmt::format("Committed {:.10} on {}.", *made.commit,
                                                                     made.branch.value_or("a detached HEAD"));
  return made.pushed ? line + ' ' + describePush(*made.pushed) : line;
}

Exit commitThread(const Context& context, const ThreadCommit::Args& args) {
  T3_LET(result, context.call<ThreadCommit>(args));
  string lines = describeCommit({"", result.commit, result.branch, result.pushed});
  for (const CompanionCommit& made : result.companions.value_or(vector<CompanionCommit>())) {
    lines += fmt::format(" In {}: {}", made.place, describeCommit(made));
  }
  context.report(result.raw, lines);
  printWarnings(result.raw);
  printPaths(
      "Not committed, as too large, ignored before, or a repository of its own (`git add` takes one in)",
      result.leftOut);
  return {};
}

void printPush(const Context& /*context*/, const ThreadPush::Result& result) {
  printLine(describePush(result.pushed));
  for (const CompanionCommit& each : result.companions.value_or(vector<CompanionCommit>())) {
    printLine("In {}: {}", each.place,
              each.pushed ? describePush(*each.pushed) : "There is nothing to push.");
  }
}

} // namespace

Commands changeCommands() {
  return {
      command<ThreadDiff, showDiff>("thread diff", "Print what a thread, or one of its turns, has changed"),
      command<revertThread>("thread revert",
                            "Take back a thread's later turns, in files and conversation, or undo that"),
      command<commitThread>("thread commit", "Commit a thread's change"),
      printing<ThreadPush, printPush>("thread push", "Push a thread's branch"),
  };
}

} // namespace t3::cli
