#include "thread_table.hpp"

#include "inbox.hpp"
#include "table.hpp"

namespace t3::cli {
namespace {

string describeConflicts(const core::Conflicts& conflicts) {
  auto names = mapped(conflicts.threadIds, [](const core::ThreadId& id) { return shortId(id.value); });
  if (conflicts.withTarget) {
    names.insert(names.begin(), "target");
  }
  return fmt::format("{}", fmt::join(names, ","));
}

vector<string> threadRow(const ThreadSummary& thread) {
  const ThreadOutline& outline = thread.outline;
  const WorkOutcome& outcome = thread.outcome;
  const core::Usage usage = outcome.usage.value_or(core::Usage{});
  const bool hasEdits = !core::describeEdits(thread.checkEdits.value_or(core::CheckEditCounts{})).empty();
  return {shortId(outline.threadId.value),
          string(nameOf(thread.state)),
          outline.providerInstanceId + (outline.model == core::defaultModel ? "" : "/" + outline.model),
          describeChangeSize(outcome.changed),
          outcome.checkVerdict
              ? fmt::format("{}{}", nameOf(*outcome.checkVerdict), hasEdits ? ", edited" : "")
              : "",
          usage.costUsd ? describeSpending({*usage.costUsd, usage.costIsEstimate.value_or(false)}) : "",
          describeAge(thread.createdAt),
          outline.title,
          describeConflicts(outcome.conflicts.value_or(core::Conflicts{}))};
}

} // namespace

string describeSpending(const Spending& spending) {
  const bool isTiny = spending.costUsd > 0 && spending.costUsd < 0.005;
  return fmt::format("{}{}", spending.costIsEstimate ? "~" : "",
                     isTiny ? "<$0.01" : fmt::format("${:.2f}", spending.costUsd));
}

string describeChangeSize(const optional<core::DiffStat>& changed) {
  return changed ? fmt::format("+{} -{}", changed->additions, changed->deletions) : "";
}

string drawThreads(const vector<ThreadSummary>& threads) {
  return drawTable({{"ID"},
                    {"STATE"},
                    {"AGENT", 11, 5},
                    {"DIFF", 0, 3},
                    {"CHECK", 0, 1},
                    {"COST", 0, 2},
                    {"AGE", 0, 4},
                    {"TITLE", 18},
                    {"CONFLICTS", 9}},
                   mapped(threads, threadRow));
}

} // namespace t3::cli
