#include "watches.hpp"

#include "t3/base/hash.hpp"
#include "t3/core/untrusted.hpp"

#include <tuple>

namespace t3::core {
namespace {

constexpr std::int64_t maxFailedReads = 8;
constexpr std::int64_t maxRemarkWakes = 10;
constexpr std::size_t maxListed = 10;
constexpr std::size_t maxSeenRemarks = 200;
constexpr std::size_t maxRemarkCharacters = 2000;
constexpr std::size_t maxLogBytes = 4000;
constexpr Duration noChecksAfter = std::chrono::minutes(15);

std::string newsDigestOf(std::string_view id, std::string_view text) {
  return toHex(sha256(fmt::format("{} {}", id, text)).substr(0, 6));
}

/// Compares one reading with what a watch remembers.
class Comparison {
public:
  Comparison(Watch& watch, const PullRequestReading& reading, Time now, std::string_view markId)
      : watch_(watch), head_(watch.head), reading_(reading), activity_(reading.activity.value()), now_(now),
        markId_(markId) {}

  std::vector<std::string> run() {
    const bool pushed = head_.commit != reading_.headCommit;
    if (pushed) {
      head_ = {reading_.headCommit, now_};
    }
    const bool reran = compareFailures();
    compareProgress(reran);
    once(head_.toldConflict, reading_.conflicting, "conflicting: It conflicts with its base branch.");
    once(head_.toldRebase, reading_.needsRebase,
         "needs-rebase: It must be brought up to date with its base branch.");
    if (activity_.lastQueueRemoval > watch_.queueRemovalsAfter) {
      watch_.queueRemovalsAfter = *activity_.lastQueueRemoval;
      news_.emplace_back("merge-queue-removed: It was dropped from the merge queue, unmerged.");
    }
    const bool moved = pushed || !news_.empty();
    const bool remarked = compareRemarks();
    watch_.remarkWakes = moved ? 0 : watch_.remarkWakes + (remarked ? 1 : 0);
    return std::move(news_);
  }

private:
  [[nodiscard]] bool any(CheckResult result) const {
    return std::ranges::count(activity_.checks, result, &HostCheck::result) > 0;
  }

  void once(bool& told, bool holds, std::string_view text) {
    if (holds && !std::exchange(told, true)) {
      news_.emplace_back(text);
    }
  }

  void addList(std::string heading, const std::vector<std::string>& entries) {
    for (std::size_t index = 0; index < std::min(entries.size(), maxListed); ++index) {
      heading += "\n  - " + markUntrusted(entries[index], pullRequestMark, markId_);
    }
    heading += entries.size() > maxListed ? fmt::format("\n  - and {} more", entries.size() - maxListed) : "";
    news_.push_back(std::move(heading));
  }

  /// True if a failure has gone, and none has come.
  bool compareFailures() {
    const std::vector<std::string> known = std::exchange(head_.failedChecks, {});
    std::vector<std::string> fresh;
    for (const HostCheck& check : activity_.checks) {
      if (check.result == CheckResult::Failed &&
          std::ranges::count(known,
                             head_.failedChecks.emplace_back(newsDigestOf(check.attempt, check.name))) == 0) {
        std::string& entry = fresh.emplace_back(
            trim(ellipsize(oneLine(check.name), 200) + " " + ellipsize(oneLine(check.url), 300)));
        if (!check.logTail.empty()) {
          entry += replaced(fmt::format(" Its log ends:\n{}", lastBytes(check.logTail, maxLogBytes)), "\n",
                            "\n    ");
        }
      }
    }
    if (!fresh.empty()) {
      head_.hadFailure = true;
      addList("checks-failed: These checks failed or were cancelled.", fresh);
    }
    return fresh.empty() && head_.failedChecks.size() < known.size();
  }

  void compareProgress(bool reran) {
    const auto& checks = activity_.checks;
    const bool failed = any(CheckResult::Failed);
    const bool running = any(CheckResult::Pending) || any(CheckResult::AwaitingApproval);
    const bool hasRequired = std::ranges::any_of(checks, &HostCheck::required);
    const bool passed = !checks.empty() && std::ranges::all_of(checks, [&](const HostCheck& check) {
      return check.result == CheckResult::Passed || (hasRequired && !check.required);
    });
    if (passed && (!head_.toldPassed || (head_.owesOptionalChecks && !running && !failed))) {
      news_.emplace_back(
          running  ? "checks-passed: The required checks have passed. Optional ones are still running."
          : failed ? "checks-passed: The required checks have passed. An optional one has not."
                   : "checks-passed: All checks have passed.");
    }
    head_.toldPassed = passed;
    head_.owesOptionalChecks = passed && running;
    if ((head_.owesFinish || reran) && !running) {
      news_.push_back(fmt::format("checks-finished: All checks have ended, {} of them in failure.",
                                  head_.failedChecks.size()));
    }
    head_.owesFinish = head_.hadFailure && running;
    once(head_.toldApproval, any(CheckResult::AwaitingApproval),
         "checks-awaiting-approval: A person must approve its CI before that runs.");
    once(head_.toldNoChecks, checks.empty() && now_ - head_.seenAt >= noChecksAfter,
         "no-checks: Its head commit has had no check for 15 minutes.");
    head_.atRest = checks.empty() ? head_.toldNoChecks
                                  : !any(CheckResult::Pending) || any(CheckResult::AwaitingApproval);
    head_.checks = checks.empty() ? ChecksState::None
                   : failed       ? ChecksState::Failing
                   : running      ? ChecksState::Pending
                                  : ChecksState::Passing;
  }

  bool compareRemarks() {
    std::vector<Remark> remarks = activity_.remarks;
    std::ranges::sort(remarks, std::ranges::greater(),
                      [](const Remark& each) { return std::tie(each.changedAt, each.id); });
    const std::vector<std::string> known = std::exchange(watch_.seenRemarks, {});
    const Time oldUntil = watch_.remarksAfter;
    std::vector<std::string> fresh;
    for (const Remark& remark : remarks) {
      // Its id shows an edit further on.
      const std::string digest = newsDigestOf(remark.id, ellipsize(remark.text, 200));
      if (remark.changedAt > oldUntil && std::ranges::count(known, digest) == 0) {
        fresh.push_back(fmt::format("{}: {} ({})", ellipsize(oneLine(remark.author), 60),
                                    ellipsize(oneLine(remark.text), maxRemarkCharacters),
                                    ellipsize(oneLine(remark.url), 300)));
      }
      if (watch_.seenRemarks.size() < maxSeenRemarks) {
        watch_.seenRemarks.push_back(digest);
      } else {
        watch_.remarksAfter = std::max(watch_.remarksAfter, remark.changedAt);
      }
    }
    if (!fresh.empty()) {
      addList("remarks: New or edited comments and reviews, the latest first.", fresh);
    }
    return !fresh.empty();
  }

  Watch& watch_;
  HeadMemory& head_;
  const PullRequestReading& reading_;
  const PullRequestActivity& activity_;
  Time now_;
  std::string_view markId_;
  std::vector<std::string> news_;
};

} // namespace

std::vector<std::string> takeReport(PullRequestLink& link, const PullRequestReport& report, Time now,
                                    std::string_view markId) {
  if (!report.reading) {
    if (!link.watch || ++link.watch->failedReads < maxFailedReads) {
      return {};
    }
    link.watch.reset();
    return {fmt::format("unreadable: {} reads in a row failed, so the watch has ended. {}", maxFailedReads,
                        report.reading.error().message)};
  }
  link.facts = report.reading->facts;
  if (link.watch && !link.isOpen()) {
    link.watch.reset();
    const std::string text =
        fmt::format("{0}: It was {0}, and the watch has ended.", nameOf(link.facts->state));
    return report.endedByThread ? std::vector<std::string>() : std::vector{text};
  }
  if (!link.watch || !report.reading->activity) {
    return {};
  }
  link.watch->failedReads = 0;
  std::vector<std::string> news = Comparison(*link.watch, *report.reading, now, markId).run();
  if (link.watch->remarkWakes >= maxRemarkWakes) {
    link.watch.reset();
    news.push_back(fmt::format(
        "The watch has ended, after {} wakes in a row for comments alone. Watch it again if you need to.",
        maxRemarkWakes));
  }
  return news;
}

} // namespace t3::core
