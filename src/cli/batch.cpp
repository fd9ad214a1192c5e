#include "batch.hpp"

#include "commands/task_display.hpp"
#include "inbox.hpp"
#include "lookup.hpp"
#include "run_display.hpp"
#include "table.hpp"
#include "thread_table.hpp"

#include <set>
#include <thread>

namespace t3::cli {
namespace {

using core::WorkState;

Int countOf(const BatchView& batch, WorkState state) {
  return valueIn(batch.counts, string(nameOf(state))).value_or(0);
}

vector<string> cellsOf(const BatchItemView& item, bool isAlternative) {
  const Int seconds = item.durationMs.value_or(0) / 1000;

  return {item.key,
          item.threadId
              ? shortId(item.threadId->value) + (item.environmentLabel ? " on " + *item.environmentLabel : "")
              : "",
          string(nameOf(item.state)),
          item.checkVerdict ? string(nameOf(*item.checkVerdict)) : "",
          describeChangeSize(item.changed),
          item.usage.costUsd || item.costUsd > 0
              ? describeSpending({item.costUsd, item.usage.costIsEstimate.value_or(false)})
              : "",
          !item.durationMs ? ""
          : seconds < 120  ? fmt::format("{}s", seconds)
                           : fmt::format("{}m", seconds / 60),
          isAlternative ? item.model.value_or("") : item.title,
          item.reason.value_or("")};
}

/// Such a key comes from the item's text, and tells a person nothing.
bool hasMadeUpKey(const vector<string>& cells) {
  constexpr std::size_t digits = 10;
  return std::min(cells.front().find_first_not_of("0123456789abcdef"), cells.front().size()) == digits;
}

/// Where the terminal is too narrow for all of it, each note goes below its row.
string drawItems(const TableRows& rows, bool areAlternatives) {
  const bool dropsKey = std::ranges::all_of(rows, hasMadeUpKey);
  vector<Column> columns{{"KEY", 10, dropsKey ? 4 : 0},
                         {"THREAD"},
                         {"STATE"},
                         {"CHECK"},
                         {"CHANGE", 0, 1},
                         {"COST"},
                         {"TIME", 0, 2},
                         {areAlternatives ? "MODEL" : "TITLE", dropsKey ? 24U : 12U},
                         {"NOTE"}};
  const std::size_t width = screenSize().columns;
  string whole = drawTable(columns, rows, SIZE_MAX);
  if (heightOf(whole, width) == rows.size() + 1) {
    return whole;
  }
  columns.pop_back();
  const string table = drawTable(columns, rows);
  string text;
  for (std::size_t at = 0; const std::string_view line : linesIn(table)) {
    text += fmt::format("{}\n{}", line,
                        at > 0 ? wrapped(ellipsize(rows[at - 1].back(), 2 * width), width, 4) : "");
    ++at;
  }
  return text;
}

/// The keys of the closed items that others still wait for.
vector<string> closedDependencies(const vector<BatchItemView>& items) {
  constexpr std::size_t most = 10;
  std::set<std::string_view> awaited;
  for (const BatchItemView& item : items) {
    if (item.state == WorkState::Queued) {
      awaited.insert(item.after.begin(), item.after.end());
    }
  }
  vector<string> keys;
  for (const BatchItemView& item : items) {
    if (item.state == WorkState::Closed && !item.isDone && awaited.contains(item.key) && keys.size() < most) {
      keys.push_back(item.key);
    }
  }
  return keys;
}

/// It goes on through a restart of the daemon.
Result<BatchView> followBatch(const Context& context, const string& name, Deadline deadline) {
  // How long to give a daemon that has gone to come back, before one is started.
  constexpr Duration daemonWait = 30s;
  T3_LET(first, context.call<BatchWait>({.batchId = name, .timeoutMs = 1}));
  BatchView batch = std::move(first);
  ProgressLine progress;
  const bool isShown = ProgressLine::possible();
  for (auto lastHeard = Clock::now() - daemonWait;
       !batch.outcome && deadline.value_or(Clock::time_point::max()) > Clock::now();) {
    progress.draw(isShown ? plainLine(trim(describeProgress(batch) + ". " + batch.reason.value_or(""))) : "");
    const Duration pace = isShown ? 1s : 20s;
    const auto left = deadline ? std::chrono::ceil<Duration>(*deadline - Clock::now()) : pace;
    const bool isLastTry = Clock::now() - lastHeard >= daemonWait;
    const auto asked = Clock::now();
    auto news = context.call<BatchWait>(
        {.batchId = batch.batchId.value, .timeoutMs = std::clamp(left, 1ms, pace).count()},
        isLastTry ? Needs::LastingDaemon : Needs::RunningDaemon);
    if (news) {
      batch = std::move(*news);
    } else if (news.error().code != ErrorCode::Unavailable || (isLastTry && context.noStart)) {
      return std::unexpected(news.error());
    } else {
      std::this_thread::sleep_for(100ms);
    }
    if (news || isLastTry || Clock::now() - asked > 1s) {
      lastHeard = Clock::now();
    }
  }
  return batch;
}

Result<vector<ModelChoice>> readAlternatives(const string& providers) {
  vector<ModelChoice> choices;
  for (const std::string_view entry : split(providers, ',')) {
    const std::size_t slash = entry.find('/');
    const string provider(trim(entry.substr(0, slash)));
    const auto model =
        slash == std::string_view::npos ? std::nullopt : std::optional(string(trim(entry.substr(slash + 1))));
    if (provider.empty() || model == "") {
      return invalid(
          "--on cannot be \"{}\". Write providers with commas between them, like claude,codex/gpt-5.",
          ellipsize(providers, 60));
    }
    choices.push_back({provider, model});
  }
  return choices;
}

} // namespace

string describeProgress(const BatchView& batch) {
  string text;
  for (const std::string_view name : enumNames(WorkState{})) {
    if (const Int count = valueIn(batch.counts, string(name)).value_or(0); count > 0) {
      text += fmt::format("{} {}, ", count, replaced(name, "_", " "));
    }
  }
  return text + describeSpending({batch.costUsd, batch.costIsEstimate}) +
         (batch.budgetUsd ? fmt::format(" of ${:g}", *batch.budgetUsd) : "");
}

Result<Answer<BatchShow::Result>> readBatch(const Context& context, const string& name) {
  BatchShow::Args args{.batchId = name, .limit = 2000};
  T3_LET(whole, context.call<BatchShow>(args));
  args.batchId = whole.batch.batchId.value;
  for (args.cursor = whole.nextCursor.optional(); args.cursor;) {
    T3_LET(page, context.call<BatchShow>(args));
    std::ranges::move(page.items, std::back_inserter(whole.items));
    std::ranges::move(page.raw["items"], std::back_inserter(whole.raw["items"]));
    args.cursor = page.nextCursor.optional();
  }
  whole.raw["nextCursor"] = nullptr;
  return std::move(whole);
}

void printBatch(const BatchShow::Result& shown, bool withAll) {
  constexpr Int screenful = 30;
  const BatchView& batch = shown.batch;
  const std::size_t width = screenSize().columns;
  printText(wrapped(
      fmt::format("Batch {} ({}): {}.", shortId(batch.batchId.value), batch.title, nameOf(batch.state)),
      width));
  printText(wrapped(describeProgress(batch) + ". " + batch.reason.value_or(""), width));
  TableRows rows;
  for (const BatchItemView& item : shown.items) {
    const bool wantsAttention = item.state >= WorkState::NeedsYou && item.state <= WorkState::Failed;
    if (withAll || batch.total <= screenful || (wantsAttention && std::ssize(rows) < screenful)) {
      rows.push_back(cellsOf(item, batch.hasAlternatives));
    }
  }
  if (!rows.empty()) {
    printText(drawItems(rows, batch.hasAlternatives));
  }
}

void adviseOnBatch(const Context& context, const BatchView& batch, const vector<BatchItemView>& items) {
  const string id = shortId(batch.batchId.value);
  const auto advise = [&](bool applies, vector<string> words, std::string_view what) {
    if (applies) {
      printNote("`{}` {}.", context.suggest(std::move(words)), what);
    }
  };
  const bool isHalted = batch.state == BatchStatus::Paused || batch.state == BatchStatus::Stopped;
  const bool hasReady = countOf(batch, WorkState::Ready) > 0;
  if (!batch.outcome) {
    warnIfNoDaemon(context);
  }
  advise(!batch.outcome, {"batch", "wait", id}, "follows it to its end");
  advise(countOf(batch, WorkState::NeedsYou) > 0, {"inbox"}, "shows what needs you");
  advise(countOf(batch, WorkState::Failed) > 0 && !batch.picked, {"batch", "retry", id},
         "starts the failed items again");
  vector<string> retry{"batch", "retry", id};
  const vector<string> closed = closedDependencies(items);
  retry.insert(retry.end(), closed.begin(), closed.end());
  advise(!closed.empty(), std::move(retry), "starts again what the queued items wait for");
  advise(isHalted && batch.unstarted > 0, {"batch", "resume", id}, "starts the items that are left");
  advise(batch.outcome && batch.isOverBudget && countOf(batch, WorkState::Queued) > 0,
         {"batch", "resume", id, "--budget",
          fmt::format("{:g}", core::raisedBudget(batch.budgetUsd.value_or(0), batch.costUsd))},
         "goes on with more");
  advise(hasReady && batch.hasAlternatives && !batch.picked, {"batch", "pick", "THREAD", "--land"},
         "keeps one, and discards the others");
  const bool offersChanges = hasReady && batch.outcome && !batch.hasAlternatives;
  advise(offersChanges && batch.hasWorktrees, {"land", "--all"}, "lands what is ready");
  advise(offersChanges && !batch.hasWorktrees, {"thread", "commit", "THREAD"}, "commits an item's change");
}

Result<optional<string>> findAlternative(const Context& context, const string& key) {
  T3_LET(listed, context.call<BatchList>());
  vector<string> threads;
  vector<string> places;
  for (const BatchView& batch : listed.batches) {
    if (!batch.hasAlternatives || batch.picked) {
      continue;
    }
    T3_LET(shown, context.call<BatchShow>({batch.batchId.value}));
    if (const auto* item = findBy(shown.items, key, &BatchItemView::key); item != nullptr && item->threadId) {
      threads.push_back(item->threadId->value);
      places.push_back(fmt::format("{} ({})", shortId(threads.back()), ellipsize(batch.title, 30)));
    }
  }
  if (threads.size() > 1) {
    return invalid("Several batches have an alternative {}. Name its thread: {}.", key, listOfNames(places));
  }
  return threads.empty() ? std::nullopt : optional(threads.front());
}

Exit awaitBatch(const Context& context, const string& name, Deadline deadline) {
  T3_LET(ended, followBatch(context, name, deadline));
  T3_LET(shown, readBatch(context, ended.batchId.value));
  context.json ? printJson(shown.raw) : printBatch(shown, false);
  adviseOnBatch(context, shown.batch, shown.items);
  return !ended.outcome                                      ? ExitCode::TimedOut
         : *ended.outcome == core::BatchOutcome::Succeeded   ? ExitCode::Success
         : *ended.outcome == core::BatchOutcome::NeedsPerson ? ExitCode::NeedsPerson
                                                             : ExitCode::Failure;
}

string describeRest(const AddedItems& read) {
  string text;
  for (const auto& [count, what] :
       {std::pair(read.updated, "updated"), std::pair(read.known - read.updated, "there already"),
        std::pair(read.closed, "ticked and closed"),
        std::pair(read.skipped - read.closed, "ticked and skipped")}) {
    text += count > 0 ? fmt::format(", {} {}", count, what) : "";
  }
  return text;
}

Exit reportStart(const Context& context, const Answer<AddedItems>& started, bool waits, Deadline deadline) {
  const string id = started.batchId.value().value;
  if (started.registeredProject) {
    printRegistered(*started.registeredProject);
  }
  printWarnings(started.raw);
  printNote("Batch {} ({}): {} added{}.{}", shortId(id), started.title,
            counted(static_cast<std::size_t>(started.added), "item"), describeRest(started),
            waits ? "" : fmt::format(" `{}` follows it.", context.suggest({"batch", "wait", shortId(id)})));
  return waits ? awaitBatch(context, id, deadline) : context.report(started.raw, id);
}

Exit startAlternatives(const Context& context, const Json& launch, const string& providers, bool waits,
                       Deadline deadline) {
  for (const char* name : {"--follow", "--generate-title", "--place"}) {
    if (std::ranges::count(context.given, name) > 0) {
      return invalid("--on starts several threads here, and {} is for one. Keep one of the two.", name);
    }
  }
  T3_LET(args, decode<BatchStart::Args>(launch));
  T3_LET(alternatives, readAlternatives(providers));
  args.alternatives = std::move(alternatives);
  if (launch.contains("maxCostUsd")) {
    args.caps.eachUsd = launch["maxCostUsd"].get<double>();
  }
  T3_LET(started, context.callOnce<BatchStart>(args));
  return reportStart(context, started, waits, deadline);
}

} // namespace t3::cli
