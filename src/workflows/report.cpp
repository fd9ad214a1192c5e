#include "t3/base/text.hpp"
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
  const auto costOf = [](const ReportLine& line) { return line.spending.costUsd; };
  const auto count = [&](const core::Thread& thread) {
    const core::Usage used =
        thread.usage.value_or(core::Usage{}) - valueIn(earlier, thread.id).value_or(core::Usage{});
    const Int tokens = std::max<Int>(used.inputTokens + used.outputTokens, 0);
    const ReportLine line = reportLineOf(thread, used);
    ++report.total;
    ++report.counts[std::string(nameOf(thread.state))];
    report.tokens += tokens;
    report.unpriced += tokens > 0 && !used.costUsd ? 1 : 0;
    if (auto* list = listFor(report, thread.state); list != nullptr && list->size() < scope.limit) {
      list->push_back(line);
    }
    if (costOf(line) > 0) {
      report.spending.costUsd += *used.costUsd;
      report.spending.costIsEstimate |= line.spending.costIsEstimate;
      report.costly.insert(std::ranges::upper_bound(report.costly, costOf(line), std::greater(), costOf),
                           line);
      report.costly.resize(std::min(report.costly.size(), scope.limit));
    }
  };
  T3_TRY(store::visitThreads(reader, scope.filter, count));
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
