#include "t3/base/text.hpp"
#include "t3/contract/batches.hpp"
#include "t3/store/batches.hpp"
#include "t3/store/thread_lists.hpp"
#include "t3/workflows/overview.hpp"

#include <cmath>

namespace t3::workflows {
namespace {

using core::WorkState;

std::string reasonLine(std::string_view text) {
  constexpr std::size_t mostCharacters = 300;
  return ellipsize(oneLine(firstCharacters(text, 4 * mostCharacters)), mostCharacters);
}

std::string idToType(const std::string& id) {
  return std::string(firstCharacters(id, 8));
}

/// Sums of fractions must not show as 0.30000000000000004.
double roundedDollars(double dollars) {
  return std::max(std::round(dollars * 1e6) / 1e6, 0.0);
}

ReportLine reportLineOf(const core::Thread& thread, const core::Usage& used) {
  ReportLine line{.threadId = thread.id,
                  .projectId = thread.projectId,
                  .title = thread.title,
                  .state = thread.state,
                  .reason = std::string(core::explain(thread)),
                  .spending = {roundedDollars(used.costUsd.value_or(0)), used.costIsEstimate.value_or(false)},
                  .changed = thread.changed,
                  .checkVerdict = thread.checkVerdict,
                  .landing = thread.landing};
  const std::string id = idToType(thread.id.value);
  if (thread.state == WorkState::Failed || thread.state == WorkState::Limited) {
    line.reason = reasonLine(thread.lastError.value_or(line.reason));
  }
  if (thread.state == WorkState::Limited && thread.usageLimitResetAt && !thread.waitsFor &&
      !core::resumeTime(thread)) {
    line.command = {"thread", "limit", id, "--resume"};
  } else if (thread.state != WorkState::Ready) {
    line.command = {"thread", "show", id};
  } else if (thread.batch && thread.batch->isAlternative) {
    line.command = {"batch", "show", idToType(thread.batch->batchId.value)};
  } else if (thread.worktreePath) {
    line.command = {"land", id};
  } else {
    line.command = {"thread", "commit", id};
  }
  return line;
}

/// Says what the thread needs, and how to give it that.
Result<> addNeed(store::Reader& reader, ReportLine& line) {
  T3_LET(record, reader.thread(line.threadId));
  T3_LET(requests, reader.pendingRequests(line.threadId));
  const core::Thread& thread = record.thread;
  if (!requests.empty()) {
    const core::Request& request = requests.front();
    T3_LET(item, reader.item(thread.id, request.itemOrdinal));
    const auto* asked = item ? std::get_if<core::UserInputRequest>(&item->detail) : nullptr;
    line.entryId = request.id.value;
    line.command = {asked != nullptr ? "answer" : "approve", idToType(request.id.value)};
    if (asked != nullptr && !asked->secret) {
      line.command.insert(line.command.end(), asked->questions.size(), "your answer");
    }
    const std::string text = asked != nullptr && !asked->questions.empty() ? asked->questions.front().question
                             : item                                        ? item->text
                                                                           : "";
    // Nobody should be led to allow a command of which they saw only a part.
    if (asked == nullptr && reasonLine(text) != trim(text)) {
      line.command = {"inbox"};
    }
    line.reason += ": " + reasonLine(text);
  } else if (thread.waitsFor == core::Awaited::TaskRequest) {
    line.command = {"inbox"};
  } else if (const auto& landing = record.control.landing;
             landing && landing->stage == core::LandingStage::Held) {
    line.reason += ": " + reasonLine(landing->reason);
    line.command = {"land", idToType(thread.id.value)};
  } else if (thread.hasActionableProposedPlan && thread.latestRunId) {
    line.entryId = thread.latestRunId->value;
    line.command = {"approve", idToType(*line.entryId)};
  }
  return {};
}

std::vector<ReportLine>* listFor(WorkReport::Result& report, WorkState state) {
  switch (state) {
  case WorkState::NeedsYou:
    return &report.needsYou;
  case WorkState::Ready:
    return &report.ready;
  case WorkState::Landed:
    return &report.landed;
  case WorkState::Failed:
  case WorkState::Limited:
    return &report.failed;
  default:
    return nullptr;
  }
}

double costOfLine(const ReportLine& line) {
  return line.spending.costUsd;
}

void addSpending(WorkReport::Result& report, const core::Usage& used) {
  const Int tokens = std::max<Int>(used.inputTokens + used.outputTokens, 0);
  report.tokens += tokens;
  report.unpriced += tokens > 0 && !used.costUsd ? 1 : 0;
  if (roundedDollars(used.costUsd.value_or(0)) > 0) {
    report.spending.costUsd += used.costUsd.value_or(0);
    report.spending.costIsEstimate |= used.costIsEstimate.value_or(false);
  }
}

void countState(WorkReport::Result& report, WorkState state) {
  ++report.total;
  ++report.counts[std::string(nameOf(state))];
}

void addToReport(WorkReport::Result& report, const ReportLine& line, const core::Usage& used,
                 std::size_t limit) {
  countState(report, line.state);
  addSpending(report, used);
  if (auto* list = listFor(report, line.state); list != nullptr && list->size() < limit) {
    list->push_back(line);
  }
  if (costOfLine(line) > 0) {
    report.costly.insert(
        std::ranges::upper_bound(report.costly, costOfLine(line), std::greater(), costOfLine), line);
    report.costly.resize(std::min(report.costly.size(), limit));
  }
}

void addIfHalted(WorkReport::Result& report, const core::Batch& batch) {
  constexpr std::size_t mostHalted = 100;
  const bool isPaused = batch.mode == core::BatchMode::Paused;
  if (batch.tally.unstarted == 0 || batch.mode == core::BatchMode::Stopped || !(isPaused || batch.endedAt) ||
      report.halted.size() == mostHalted) {
    return;
  }
  const bool hasFailures = batch.tally.count(WorkState::Failed) > 0;
  std::vector<std::string> command{"batch", "resume", idToType(batch.id.value)};
  if (batch.isOverBudget()) {
    command.insert(command.end(), {"--budget", fmt::format("{:g}", core::raisedBudget(batch.budgetUsd.value(),
                                                                                      batch.tally.costUsd))});
  } else if (hasFailures && (batch.pausedReason || !isPaused)) {
    command[1] = "retry";
  } else if (!isPaused) {
    command[1] = "show";
  }
  report.halted.push_back({batch.id, batch.title, batch.tally.unstarted,
                           reasonLine(obstacleOf(batch, currentTime()).value_or("It is paused.")),
                           std::move(command)});
}

bool batchFits(const core::Batch& batch, const store::ThreadFilter& filter) {
  const bool waits = batch.tally.unstarted > 0 && batch.mode != core::BatchMode::Stopped;
  if (filter.batchId.value_or(batch.id) != batch.id ||
      (filter.reach && filter.reach->projectId != batch.projectId) ||
      (batch.endedAt && batch.updatedAt < filter.since && !waits)) {
    return false;
  }
  const auto labels = decodeText<ItemSetup>(batch.launch).value_or(ItemSetup{}).labels;
  return std::ranges::all_of(filter.labels, [&](const auto& wanted) {
    return wanted.second.empty() ? labels.contains(wanted.first)
                                 : valueIn(labels, wanted.first) == wanted.second;
  });
}

/// Those that have not started, were refused, or run on another machine.
Result<> addItemsWithNoThread(store::Reader& reader, const core::Batch& batch, const ReportScope& scope,
                              WorkReport::Result& report) {
  T3_LET(items, store::batchItems(reader, batch.id, 0, batch.tally.total));
  for (const core::BatchItem& item : items) {
    const core::ItemProgress& progress = item.progress;
    const bool isOld = item.startedAt && !item.isOpen() &&
                       std::max(item.startedAt, progress.finishedAt) < scope.filter.since;
    if ((item.threadId && !item.site) || isOld) {
      continue;
    }
    const WorkState waiting = batch.mode == core::BatchMode::Stopped ? WorkState::Closed : WorkState::Queued;
    const ReportLine line{
        .threadId = item.threadId.value_or(core::ThreadId{}),
        .projectId = batch.projectId,
        .title = item.title,
        .state = item.startedAt ? progress.state : waiting,
        .reason = reasonLine((item.site ? fmt::format("On {}: ", item.site->label) : "") + progress.reason),
        .spending = {roundedDollars(progress.usage.costUsd.value_or(0)),
                     progress.usage.costIsEstimate.value_or(false)},
        .changed = progress.changed,
        .checkVerdict = progress.checkVerdict,
        .landing = onlyIf(progress.commit.has_value(),
                          core::LandingDigest{.stage = core::LandingStage::Landed,
                                              .since = progress.finishedAt.value_or(batch.updatedAt),
                                              .commit = progress.commit}),
        .command = {"batch", "show", idToType(batch.id.value)}};
    addToReport(report, line, progress.usage, scope.limit);
  }
  return {};
}

} // namespace

Result<WorkReport::Result> makeReport(store::Reader& reader, ReportScope scope) {
  scope.filter.withDelegated = false;
  scope.filter.archived.reset();
  const auto& since = scope.filter.since;
  T3_LET(earlier, since ? store::usageBefore(reader, *since) : std::map<core::ThreadId, core::Usage>());
  WorkReport::Result report{.since = since};
  for (const std::string_view state : enumNames(WorkState{})) {
    report.counts[std::string(state)] = 0;
  }
  const auto count = [&](const core::Thread& thread) {
    const core::Usage used =
        thread.usage.value_or(core::Usage{}) - valueIn(earlier, thread.id).value_or(core::Usage{});
    if (!thread.deletedAt) {
      addToReport(report, reportLineOf(thread, used), used, scope.limit);
      return;
    }
    // The money is spent all the same, and a batch still has the item.
    addSpending(report, used);
    if (thread.batch) {
      countState(report, WorkState::Closed);
    }
  };
  T3_TRY(store::visitThreads(reader, scope.filter, count));
  if (scope.withItems) {
    T3_LET(batches, store::batches(reader, scope.filter.projectId, std::nullopt, INT64_MAX));
    for (const core::Batch& batch : batches.rows) {
      if (batchFits(batch, scope.filter)) {
        T3_TRY(addItemsWithNoThread(reader, batch, scope, report));
        addIfHalted(report, batch);
      }
    }
  }
  report.spending.costUsd = roundedDollars(report.spending.costUsd);
  if (scope.withRequests) {
    for (ReportLine& line : report.needsYou) {
      // A damaged thread must not hide the others.
      std::ignore = addNeed(reader, line);
    }
  }
  return report;
}

} // namespace t3::workflows
