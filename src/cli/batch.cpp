#include "batch.hpp"

#include "inbox.hpp"
#include "lookup.hpp"
#include "table.hpp"
#include "thread_table.hpp"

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

/// One line on a terminal, which is written over as the batch moves on.
class ProgressLine {
public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { show(""); }

  void show(const string& text) {
    if (isShown_ && std::exchange(text_, text) != text) {
      // Wrapping is off meanwhile, since a line that has wrapped cannot be written over.
      std::fputs(fmt::format("\r\x1b[K\x1b[?7l{}\x1b[?7h", plainLine(text)).c_str(), stderr);
    }
  }
  [[nodiscard]] bool isShown() const { return isShown_; }

private:
  bool isShown_ = isTerminal(stderr);
  string text_;
};

/// It goes on through a restart of the daemon.
Result<BatchView> followBatch(const Context& context, const string& name, Deadline deadline) {
  // How long to give a daemon that has gone to come back, before one is started.
  constexpr Duration daemonWait = 30s;
  T3_LET(first, context.call<BatchWait>({.batchId = name, .timeoutMs = 1}));
  BatchView batch = std::move(first);
  ProgressLine progress;
  for (auto lastHeard = Clock::now() - daemonWait;
       !batch.outcome && deadline.value_or(Clock::time_point::max()) > Clock::now();) {
    progress.show(string(trim(describeProgress(batch) + ". " + batch.reason.value_or(""))));
    const Duration pace = progress.isShown() ? 1s : 20s;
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
  printLine("Batch {} ({}): {}.", shortId(batch.batchId.value), batch.title, nameOf(batch.state));
  printLine(trim(describeProgress(batch) + ". " + batch.reason.value_or("")));
  TableRows rows;
  for (const BatchItemView& item : shown.items) {
    const bool wantsAttention = item.state >= WorkState::NeedsYou && item.state <= WorkState::Failed;
    if (withAll || batch.total <= screenful || (wantsAttention && std::ssize(rows) < screenful)) {
      rows.push_back(cellsOf(item, batch.hasAlternatives));
    }
  }
  if (!rows.empty()) {
    printText(drawTable({{"KEY", 10},
                         {"THREAD"},
                         {"STATE"},
                         {"CHECK", 0, batch.hasAlternatives ? 0 : 2},
                         {"CHANGE", 0, 1},
                         {"COST"},
                         {"TIME", 0, 3},
                         {batch.hasAlternatives ? "MODEL" : "TITLE", 12},
                         {"NOTE", 20}},
                        std::move(rows)));
  }
}

void adviseOnBatch(const Context& context, const BatchView& batch) {
  const string id = shortId(batch.batchId.value);
  const auto advise = [&](bool applies, vector<string> words, std::string_view what) {
    if (applies) {
      printNote("`{}` {}.", context.suggest(std::move(words)), what);
    }
  };
  const bool isHalted = batch.state == BatchStatus::Paused || batch.state == BatchStatus::Stopped;
  const bool hasReady = countOf(batch, WorkState::Ready) > 0;
  advise(!batch.outcome, {"batch", "wait", id}, "follows it to its end");
  advise(countOf(batch, WorkState::NeedsYou) > 0, {"inbox"}, "shows what needs you");
  advise(countOf(batch, WorkState::Failed) > 0 && !batch.picked, {"batch", "retry", id},
         "starts the failed items again");
  advise(isHalted, {"batch", "resume", id}, "starts the items that are left");
  advise(batch.outcome && batch.isOverBudget && countOf(batch, WorkState::Queued) > 0,
         {"batch", "resume", id, "--budget", fmt::format("{:g}", 2 * batch.budgetUsd.value_or(0))},
         "goes on with more");
  advise(hasReady && batch.hasAlternatives && !batch.picked, {"batch", "pick", "THREAD", "--land"},
         "keeps one, and discards the others");
  advise(hasReady && batch.outcome && !batch.hasAlternatives, {"land", "--all"}, "lands what is ready");
}

Exit awaitBatch(const Context& context, const string& name, Deadline deadline) {
  T3_LET(ended, followBatch(context, name, deadline));
  T3_LET(shown, readBatch(context, ended.batchId.value));
  context.json ? printJson(shown.raw) : printBatch(shown, false);
  adviseOnBatch(context, shown.batch);
  return !ended.outcome                                      ? ExitCode::TimedOut
         : *ended.outcome == core::BatchOutcome::Succeeded   ? ExitCode::Success
         : *ended.outcome == core::BatchOutcome::NeedsPerson ? ExitCode::NeedsPerson
                                                             : ExitCode::Failure;
}

Exit reportStart(const Context& context, const Answer<AddedItems>& started, bool waits, Deadline deadline) {
  const string id = started.batchId.value().value;
  if (started.registeredProject) {
    printRegistered(*started.registeredProject);
  }
  printWarnings(started.raw);
  printNote("Batch {} ({}): {} added{}{}.{}", shortId(id), started.title,
            counted(static_cast<std::size_t>(started.added), "item"),
            started.known > 0 ? fmt::format(", {} there already", started.known) : "",
            started.skipped > 0 ? fmt::format(", {} ticked and skipped", started.skipped) : "",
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
