// `t3 thread diff`, `revert`, `commit` and `push`.

#include "../input.hpp"
#include "../message_options.hpp"
#include "../output.hpp"
#include "commands.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

#include <cstdint>

namespace t3::cli {
namespace {

constexpr std::uint64_t maxTurn = INT32_MAX;

struct DiffOptions {
  std::string thread;
  std::optional<std::string> turn;
  std::optional<std::string> path;
  bool stat = false;
  bool ignoreWhitespace = false;
};

struct RevertOptions {
  std::string thread;
  std::optional<std::string> toTurn;
  bool keepFiles = false;
  bool undo = false;
  bool force = false;
  bool dryRun = false;
  std::optional<std::string> key;
};

struct CommitOptions {
  std::string thread;
  std::optional<std::string> message;
  std::optional<std::string> expectedChange;
  bool push = false;
  bool force = false;
};

std::string describeLines(const Json& change) {
  return fmt::format("+{} -{}", integerAt(change, "additions").value_or(0),
                     integerAt(change, "deletions").value_or(0));
}

void printStatistics(const Json& diff) {
  const Json& files = arrayAt(diff, "files");
  for (const Json& file : files) {
    printLine(
        fmt::format("{:<9} {:<13} {}", textAt(file, "kind"), describeLines(file), textAt(file, "path")));
  }
  if (!files.empty()) {
    printLine(fmt::format("{} changed, {}", counted(files.size(), "file"), describeLines(diff)));
  }
}

Result<ExitCode> showDiff(const Context& context, const DiffOptions& options) {
  Json arguments{{"threadId", options.thread},
                 {"statOnly", options.stat},
                 {"ignoreWhitespace", options.ignoreWhitespace}};
  setIfGiven(arguments, "path", options.path);
  if (options.turn) {
    T3_LET(turn, parseNumber("--turn", *options.turn, maxTurn, 1));
    arguments["turn"] = turn;
  }
  T3_LET(diff, context.call("thread_diff", arguments, WithoutDaemon::UseStore));
  if (context.json) {
    printJson(diff);
    return ExitCode::Success;
  }
  if (options.stat) {
    printStatistics(diff);
  } else {
    writeText(stdout, textAt(diff, "diff"));
  }
  if (arrayAt(diff, "files").empty()) {
    printNote("No file has changed.");
  }
  if (textAt(diff, "diff").contains("\uFFFD")) {
    printNote("Warning: Bytes that are not UTF-8 are shown as U+FFFD, so this patch may not be exact.");
  }
  printPaths("Left out, as too large, ignored before, or a repository of its own", arrayAt(diff, "leftOut"));
  printWarnings(diff);
  // A script must not take a part of the patch for the whole.
  if (flagAt(diff, "truncated")) {
    return fail(ErrorCode::TooLarge, "The diff is too long, and was cut. Narrow it with --path or --turn.");
  }
  return ExitCode::Success;
}

Result<Json> revertArguments(const RevertOptions& options) {
  if (options.undo == options.toTurn.has_value()) {
    return invalid("Give either --to-turn <n>, where 0 is before the first turn, or --undo.");
  }
  if (options.undo && options.keepFiles) {
    return invalid("--undo brings back all that the revert took. Leave out --keep-files.");
  }
  if (options.force && options.keepFiles) {
    return invalid("--force is about the files, which --keep-files leaves alone. Give only one.");
  }
  Json arguments{{"threadId", options.thread}, {"force", options.force}, {"dryRun", options.dryRun}};
  setIfGiven(arguments, "clientRequestId", options.key);
  if (options.undo) {
    arguments["undo"] = true;
    return arguments;
  }
  T3_LET(turn, parseNumber("--to-turn", *options.toTurn, maxTurn));
  arguments.update({{"toTurn", turn}, {"restoreFiles", !options.keepFiles}});
  return arguments;
}

Result<ExitCode> revert(const Context& context, const RevertOptions& options) {
  T3_LET(arguments, revertArguments(options));
  T3_LET(result, context.callChangingThreads("thread_revert", arguments));
  if (options.dryRun && !context.json) {
    printStatistics(result);
    printNote(fmt::format("Nothing was changed. This would {} {} and change {}.",
                          options.undo ? "bring back" : "take back",
                          counted(integerAt(result, "runsChanged").value_or(0), "turn"),
                          counted(integerAt(result, "fileCount").value_or(0), "file")));
    printWarnings(result);
    return ExitCode::Success;
  }
  const std::int64_t turn = integerAt(result, "turn").value_or(0);
  const std::string place = turn == 0 ? "before its first turn" : fmt::format("at turn {}", turn);
  context.report(result, fmt::format("{} The thread is {}{}.", options.undo ? "Undone." : "Reverted.", place,
                                     options.keepFiles ? ", with its files as they were" : ""));
  if (!context.json && !options.undo) {
    printNote(fmt::format("Until its next turn, `{}` brings it all back.",
                          context.suggest({"thread", "revert", textAt(result, "threadId"), "--undo"})));
  }
  printWarnings(result);
  return ExitCode::Success;
}

std::string describePush(const Json& pushed) {
  return fmt::format("Pushed {} to {}, at {:.10}.", textAt(pushed, "branch"), textAt(pushed, "remote"),
                     textAt(pushed, "commit"));
}

Result<ExitCode> commit(const Context& context, const CommitOptions& options) {
  Json arguments{{"threadId", options.thread}, {"push", options.push}, {"force", options.force}};
  setIfGiven(arguments, "expectedChange", options.expectedChange);
  if (options.message) {
    T3_LET(message, readArgument(*options.message, 1U << 20U));
    if (trim(message).empty()) {
      return invalid("The commit message is blank. Write one, or leave out -m.");
    }
    arguments["message"] = message;
  }
  T3_LET(result, context.call("thread_commit", arguments, WithoutDaemon::UseStore));
  const std::string& made = textAt(result, "commit");
  std::string line = made.empty() ? "There is nothing to commit."
                                  : fmt::format("Committed {:.10} on {}.", made,
                                                optionalTextAt(result, "branch").value_or("a detached HEAD"));
  if (const Json& pushed = member(result, "pushed"); pushed.is_object()) {
    line += ' ' + describePush(pushed);
  }
  context.report(result, line);
  printWarnings(result);
  printPaths(
      "Not committed, as too large, ignored before, or a repository of its own (`git add` takes one in)",
      arrayAt(result, "leftOut"));
  return ExitCode::Success;
}

} // namespace

Result<ExitCode> threadDiffCommand(Parser& parser) {
  DiffOptions options;
  parser.argument("thread", options.thread, threadHelp);
  parser.option("--turn N", options.turn, "Only what this turn changed; the first is 1");
  parser.option("--path PATH", options.path, "Only this file or folder, from the checkout's top");
  parser.flag("--stat", options.stat, "List the files and their line counts, with no patch");
  parser.flag("--ignore-whitespace", options.ignoreWhitespace, "Leave out changes of white space alone");
  return parser.run([&](const Context& context) { return showDiff(context, options); });
}

Result<ExitCode> threadRevertCommand(Parser& parser) {
  RevertOptions options;
  parser.argument("thread", options.thread, threadHelp);
  parser.option("--to-turn N", options.toTurn, "The last turn to keep; 0 for none");
  parser.flag("--keep-files", options.keepFiles, "Revert only the conversation");
  parser.flag("--undo", options.undo, "Take back the latest revert");
  parser.flag("--force", options.force, "Make all files as they were then, whoever has changed them since");
  parser.flag("--dry-run", options.dryRun, "Only list the files that would change");
  parser.option("--key KEY", options.key, "Repeating the command with this key changes nothing more");
  return parser.run([&](const Context& context) { return revert(context, options); });
}

Result<ExitCode> threadCommitCommand(Parser& parser) {
  CommitOptions options;
  parser.argument("thread", options.thread, threadHelp);
  parser.option("-m,--message TEXT", options.message, "Or - for stdin. Default: the thread's title");
  parser.flag("--push", options.push, "Then push the branch");
  parser.option("--expected-change ID", options.expectedChange,
                "Refuse unless this is the `change` of `thread diff --json`");
  parser.flag("--force", options.force,
              "Also if the change is mixed with other edits, or the check failed before a push");
  return parser.run([&](const Context& context) { return commit(context, options); });
}

Result<ExitCode> threadPushCommand(Parser& parser) {
  std::string thread;
  bool force = false;
  parser.argument("thread", thread, threadHelp);
  parser.flag("--force", force,
              "Also after a failed check, or onto a name that is taken. It overwrites no commit.");
  return parser.run([&](const Context& context) -> Result<ExitCode> {
    T3_LET(pushed,
           context.call("thread_push", {{"threadId", thread}, {"force", force}}, WithoutDaemon::UseStore));
    context.report(pushed, describePush(pushed));
    return ExitCode::Success;
  });
}

} // namespace t3::cli
