// Where things stand: `t3 ls`, `t3 report` and `t3 thread path`.

#include "../command.hpp"
#include "../inbox.hpp"
#include "../selection.hpp"
#include "../table.hpp"
#include "../thread_table.hpp"
#include "task_display.hpp"

#include "t3/contract/batches.hpp"

#include <fmt/format.h>

#include <thread>

namespace t3::cli {
namespace {

constexpr Int usualListed = 30;
constexpr Int usualReported = 3;
constexpr Duration watchPause = 1s;

T3_RECORD(LsFlags,
  (ThreadFilterFlags, filter, inlined)
  (bool, archived, flag("--archived", "List the archive instead"))
  (optional<Int>, limit, atLeast(1).flag("--limit COUNT", "The most to print. Default: 30 on a terminal, else all"))
  (bool, watch, flag("--watch", "Print it again whenever it changes")));

Exit watchListing(const Context& context, const ThreadFind::Args& args, optional<Int> limit) {
  for (string shown; std::ferror(stdout) == 0;) {
    const auto began = Clock::now();
    const Int room =
        context.drawsTables() ? std::max<Int>(static_cast<Int>(screenSize().rows) - 2, 1) : INT64_MAX;
    const auto found = findThreads(context, args, std::min(limit.value_or(room), room));
    // A daemon that restarts is soon back.
    if (!found && (shown.empty() || found.error().code != ErrorCode::Unavailable)) {
      return std::unexpected(found.error());
    }
    const string text = !found                   ? shown
                        : context.json           ? dumpJson(found->raw)
                        : found->threads.empty() ? "No thread matches.\n"
                                                 : drawThreads(found->threads);
    if (std::exchange(shown, text) != text) {
      printDrawing(context.drawsTables() ? "\033[H\033[J" : "");
      context.json ? printJson(found->raw) : printText(text + (context.drawsTables() ? "" : "\n"));
    }
    // A long list must not keep the daemon busy.
    std::this_thread::sleep_for(std::max<Clock::duration>(watchPause, 10 * (Clock::now() - began)));
  }
  return {};
}

void suggestAfterListing(const Context& context, const vector<ThreadSummary>& threads) {
  if (findBy(threads, core::WorkState::NeedsYou, &ThreadSummary::state) != nullptr) {
    context.printNext("See what needs you", {"inbox"});
  } else if (const ThreadSummary* ready = findBy(threads, core::WorkState::Ready, &ThreadSummary::state)) {
    context.printNext("Read a change", {"thread", "diff", shortId(ready->outline.threadId.value)});
  }
}

/// The batch's items that have not started have no thread to list.
void noteUnstarted(const Context& context, const ThreadFind::Args& args) {
  const auto& name = args.selection.batchId;
  if (!name || args.archived ||
      (!args.states.empty() && std::ranges::count(args.states, core::WorkState::Queued) == 0)) {
    return;
  }
  if (const auto shown = context.call<BatchShow>({.batchId = *name, .limit = 1});
      shown && shown->batch.unstarted > 0) {
    printNote("The batch has {} with no thread yet. `{}` lists all its items.",
              counted(static_cast<std::size_t>(shown->batch.unstarted), "item"),
              context.suggest({"batch", "show", *name}));
  }
}

Exit listStandings(const Context& context, const LsFlags& flags) {
  T3_LET(args, findArgsOf(context, flags.filter, true));
  args.archived = flags.archived;
  if (flags.watch) {
    return watchListing(context, args, flags.limit);
  }
  T3_LET(found,
         findThreads(context, args, flags.limit.value_or(context.drawsTables() ? usualListed : INT64_MAX)));
  if (context.json) {
    printJson(found.raw);
  } else if (found.threads.empty()) {
    printNote(narrows(flags.filter) || flags.archived
                  ? "No thread matches."
                  : "No threads yet. Start one with `t3 thread start . \"<task>\"`.");
  } else {
    printText(drawThreads(found.threads));
  }
  if (found.nextCursor) {
    printNote("There are older ones. Raise --limit, or add a filter such as --state.");
  }
  noteUnstarted(context, args);
  suggestAfterListing(context, found.threads);
  return {};
}

T3_RECORD(ReportFlags,
  (ScopeFlags, scope, inlined)
  (optional<Int>, limit, pageOf(100).flag("--limit COUNT", "The longest that each list may be. Default: what fits a screen, or 100 with --json")));

string describeTotals(const WorkReport::Result& report) {
  vector<string> counts;
  for (const std::string_view state : enumNames(core::WorkState{})) {
    if (const Int count = valueIn(report.counts, string(state)).value_or(0); count > 0) {
      counts.push_back(fmt::format("{} {}", count, replaced(state, "_", " ")));
    }
  }
  const string totals = fmt::format("{}{}{}{}", counted(report.total, "thread"),
                                    report.since ? " since " + describeLocalTime(*report.since) : "",
                                    counts.empty() ? "" : ": ", fmt::join(counts, ", "));
  const string cost = fmt::format(
      "Cost: {}{}{}", describeSpending(report.spending),
      report.spending.costIsEstimate ? ", where ~ is estimated from the setting `prices`" : "",
      report.unpriced > 0 ? fmt::format(", and {} of unknown cost", counted(report.unpriced, "thread")) : "");
  return wrapped(totals, screenSize().columns) + wrapped(cost, screenSize().columns);
}

/// The words of the `t3 ls` that has the report's threads in these states.
vector<string> listingOf(const ScopeFlags& scope, std::string_view states) {
  vector<string> words{"ls", "--state", string(states)};
  for (const auto& [name, value] : {std::pair("--since", scope.since), std::pair("--batch", scope.batchId),
                                    std::pair("--project", scope.projectId)}) {
    if (value) {
      words.insert(words.end(), {name, *value});
    }
  }
  for (const auto& [key, value] : scope.labels) {
    words.insert(words.end(), {"--label", value.empty() ? key : fmt::format("{}={}", key, value)});
  }
  if (!scope.projectId && !scope.batchId) {
    words.emplace_back("--all");
  }
  return words;
}

/// One of the report's lists.
struct ReportPart {
  std::string_view heading;
  /// Each is one or more whole lines.
  vector<string> entries;
  /// With those that are left out.
  Int count = 0;
  /// The command that lists them all.
  string listing;
};

string commandLineOf(const Context& context, const vector<string>& words) {
  return fmt::format("{:12}{}\n", "", plainLine(context.suggest(words)));
}

ReportPart haltedPart(const Context& context, const ReportFlags& flags, const WorkReport::Result& report) {
  const auto entryOf = [&](const HaltedBatch& batch) {
    const string text =
        fmt::format("{}, with {} left: {}", ellipsize(batch.title, 24),
                    counted(static_cast<std::size_t>(batch.unstarted), "item"), ellipsize(batch.reason, 140));
    return fmt::format("  {:10}{}{}", shortId(batch.batchId.value),
                       wrapped(text, screenSize().columns, 12).substr(12),
                       commandLineOf(context, batch.command));
  };
  auto entries = mapped(report.halted, entryOf);
  entries.resize(std::min(entries.size(), static_cast<std::size_t>(flags.limit.value_or(usualReported))));
  return {"Halted batches", std::move(entries), std::ssize(report.halted),
          context.suggest({"batch", "list"})};
}

/// The most pressing first.
vector<ReportPart> reportParts(const Context& context, const ReportFlags& flags,
                               const WorkReport::Result& report) {
  // `states` are as `--state` takes them.
  const auto part = [&](std::string_view heading, const vector<ReportLine>& lines, std::string_view states,
                        const std::function<string(const ReportLine&)>& detail) {
    ReportPart made{.heading = heading, .listing = context.suggest(listingOf(flags.scope, states))};
    for (const std::string_view state : split(states, ',')) {
      made.count += valueIn(report.counts, string(state)).value_or(0);
    }
    const auto rowOf = [&](const ReportLine& line) {
      return vector<string>{"  " + shortId(line.threadId.value), line.title, detail(line)};
    };
    const string table = drawTable({{}, {"", 20}, {"", 24}}, mapped(lines, rowOf));
    for (auto line = lines.begin(); const std::string_view row : linesIn(table)) {
      string& entry = made.entries.emplace_back(fmt::format("{}\n", row));
      if (&lines == &report.needsYou) {
        // What is to be approved must have been seen whole.
        const bool isCut = line->command.at(0) == "approve" && !row.ends_with(plainLine(line->reason));
        entry += commandLineOf(context, isCut ? vector<string>{"inbox"} : line->command);
      }
      ++line;
    }
    return made;
  };
  const auto outcome = [](const ReportLine& line) {
    return string(trim(describeChangeSize(line.changed) +
                       (line.checkVerdict ? fmt::format("  check {}", nameOf(*line.checkVerdict)) : "")));
  };
  const auto place = [](const ReportLine& line) {
    const auto landing = line.landing.value_or(core::LandingDigest{});
    return fmt::format("on {} as {:.10}", landing.target.value_or("its target"), landing.commit.value_or(""));
  };
  vector<ReportPart> parts{haltedPart(context, flags, report),
                           part("Needs you", report.needsYou, "needs_you", &ReportLine::reason),
                           part("Ready to review", report.ready, "ready", outcome),
                           part("Landed", report.landed, "landed", place),
                           part("Failed", report.failed, "failed,limited", &ReportLine::reason),
                           part("Costliest", report.costly, "",
                                [](const ReportLine& line) { return describeSpending(line.spending); })};
  std::erase_if(parts, [](const ReportPart& each) { return each.entries.empty(); });
  return parts;
}

string drawReportParts(const vector<ReportPart>& parts, bool withGaps) {
  string text;
  for (const ReportPart& part : parts) {
    const Int more = part.count - std::ssize(part.entries);
    text += fmt::format("{}{}{}\n{}", withGaps ? "\n" : "", part.heading,
                        more > 0 ? fmt::format(" ({} more: {})", more, plainLine(part.listing)) : "",
                        fmt::join(part.entries, ""));
  }
  return text;
}

/// First the blank lines go, and then the last entries of the longest lists. Each keeps one.
string drawToFit(const string& totals, vector<ReportPart> parts) {
  // Besides the next command and the shell's prompt.
  const Screen screen = isTerminal(stdout) ? screenSize() : Screen{.rows = 24};
  const auto fits = [&](const string& text) { return heightOf(text, screen.columns) + 2 <= screen.rows; };
  for (bool withGaps = true;; withGaps = false) {
    string text = totals + drawReportParts(parts, withGaps);
    const auto longest = std::ranges::max_element(parts.rbegin(), parts.rend(), {},
                                                  [](const ReportPart& part) { return part.entries.size(); });
    if (parts.empty() || fits(text) || (!withGaps && longest->entries.size() == 1)) {
      return text;
    }
    if (!withGaps) {
      longest->entries.pop_back();
    }
  }
}

Exit showReport(const Context& context, ReportFlags& flags) {
  if (!flags.scope.since && !flags.scope.batchId && flags.scope.labels.empty()) {
    flags.scope.since = "24h";
  }
  T3_LET(selection, selectionOf(flags.scope));
  T3_LET(report,
         context.call<WorkReport>({selection, flags.limit.value_or(context.json ? 100 : usualReported)}));
  if (context.json) {
    printJson(report.raw);
    return {};
  }
  const string totals = describeTotals(report);
  const auto parts = reportParts(context, flags, report);
  printText(flags.limit ? totals + drawReportParts(parts, true) : drawToFit(totals, parts));
  if (std::ranges::any_of(std::array{"working", "checking", "landing"},
                          [&](const char* state) { return valueIn(report.counts, state) > 0; })) {
    warnIfNoDaemon(context);
  }
  if (const auto& lines = report.ready.empty() ? report.failed : report.ready; !lines.empty()) {
    context.printNext("Next", lines.front().command);
  }
  return {};
}

T3_RECORD(PathFlags, (string, name, namesThread));

Exit printThreadPath(const Context& context, const PathFlags& flags) {
  T3_LET(thread, resolveThread(context, flags.name));
  if (!context.environment && !isFolder(thread.path)) {
    return invalid("The thread's folder, {}, is not there. For a worktree, `{}` brings it back.", thread.path,
                   context.suggest({"worktree", "restore", shortId(thread.threadId.value)}));
  }
  const Json found{
      {"threadId", thread.threadId.value}, {"path", thread.path}, {"branch", encode(thread.branch)}};
  context.json ? printJson(found) : printText(thread.path);
  return {};
}

} // namespace

Commands overviewCommands() {
  return {
      command<ThreadFind, listStandings>("ls", "List threads with their state, change, check and cost"),
      command<WorkReport, showReport>("report",
                                      "Sum up the last 24 hours: what needs you, landed, failed and cost"),
      command<ThreadResolve, printThreadPath>("thread path", "Print the folder that a thread works in"),
  };
}

} // namespace t3::cli
