#include "../step.hpp"

#include "t3/base/codec_text.hpp"

namespace t3::core {
namespace {

constexpr std::size_t maxFindingCharacters = 1000;

std::string listOf(const std::vector<Finding>& findings) {
  return joined(findings, "\n", [](const Finding& finding) {
    return fmt::format("{}:{} ({}): {}", finding.path, finding.line, nameOf(finding.severity), finding.text);
  });
}

std::optional<ReviewReport> reportOf(const Run& run) {
  auto report = decodeText<ReviewReport>(run.output.value_or(""));
  if (!report || run.status != RunStatus::Completed) {
    return std::nullopt;
  }
  // Those that block come first, so that the cut hides none of them behind minor ones.
  std::ranges::sort(report->findings, {},
                    [](const Finding& each) { return std::tie(each.severity, each.path, each.line); });
  report->findings.resize(std::min(report->findings.size(), maxFindings));
  report->summary = ellipsize(report->summary, maxFindingCharacters);
  for (Finding& finding : report->findings) {
    finding.path = ellipsize(oneLine(finding.path), maxFindingCharacters / 10);
    finding.text = ellipsize(oneLine(finding.text), maxFindingCharacters);
  }
  return std::move(*report);
}

} // namespace

Result<> Reviews::apply(AddComment command) {
  if (comments_.size() >= maxComments) {
    return invalid("The thread has {} comments that were not sent, the limit. Send them first.", maxComments);
  }
  command.comment.createdAt = context_.now;
  edit(comments_).push_back(std::move(command.comment));
  return {};
}

Result<> Reviews::apply(const RemoveComments& command) {
  for (const std::string& id : command.ids) {
    if (findBy(comments_, id, &LineComment::id) == nullptr) {
      return invalid("The thread has no comment {}. It was sent or removed.", ellipsize(id, 40));
    }
  }
  std::erase_if(edit(comments_),
                [&](const LineComment& each) { return std::ranges::count(command.ids, each.id) > 0; });
  return {};
}

Result<> Reviews::apply(BeginReview command) {
  if (const auto& ticket = command.review.ticket) {
    T3_TRY(step_.landings.expect(*ticket, LandingStage::Review, LandingStage::Review));
  } else if (review_ && !review_->hasEnded()) {
    return invalid("Thread {} is reviewing that change already. Wait for it, or stop it.",
                   review_->reviewerId.value);
  }
  dropReviewer();
  edit(review_) = std::move(command.review);
  notice(fmt::format("Thread {} reviews the change.", review_->reviewerId.value));
  return {};
}

void Reviews::noteEnd(const Run& run) {
  if (!thread_.reviewOf || run.continued) {
    return;
  }
  // Any other run is a question that a person has put to the reviewer.
  if (run.outputSchema) {
    tell(*thread_.reviewOf, ReviewEnded{thread_.id, reportOf(run),
                                        run.failure ? run.failure->message : "The reviewer gave no report."});
  }
  // That ends its agent, and takes it out of the lists.
  if ((run.outputSchema || run.firstItem) && !thread_.archivedAt && !thread_.deletedAt) {
    tell(thread_.id, Organize{Arrangement::Archive});
  }
}

void Reviews::apply(ReviewEnded input) {
  if (!review_ || review_->reviewerId != input.reviewerId || review_->hasEnded()) {
    return;
  }
  edit(review_)->report = std::move(input.report);
  review_->problem = onlyIf(!review_->report, std::move(input.problem));
  const std::vector<Finding> findings = review_->report.value_or(ReviewReport{}).findings;
  const std::string verdict = review_->problem
                                  ? "The review failed. " + *review_->problem
                                  : fmt::format("The review has {}.", counted(findings.size(), "finding"));
  notice(trim(
      fmt::format("{} {}\n{}", verdict, review_->report.value_or(ReviewReport{}).summary, listOf(findings))));

  const std::int64_t ticket = review_->ticket.value_or(0);
  if (step_.landings.expect(ticket, LandingStage::Review, LandingStage::Review)) {
    if (review_->report && std::ranges::count(findings, Severity::Blocking, &Finding::severity) == 0) {
      step_.landings.enqueue();
    } else {
      std::ignore = step_.landings.apply(LandingFailed{
          ticket,
          {review_->report ? SetbackKind::Review : SetbackKind::Obstacle, verdict, listOf(findings)}});
    }
  } else if (review_->sendsBack && !findings.empty()) {
    const auto sent = step_.queue.sendNews(withoutMentions(
        "From t3, not from the user: another agent has reviewed your change. Fix what it is right about, and "
        "say why where it is not.\n<findings>\n" +
        listOf(findings) + "\n</findings>"));
    if (!sent) {
      notice("The findings were not sent to the agent. " + sent.error().message);
    }
  }
}

/// Its conversation holds the thread's task and change, and only the latest one is remembered.
void Reviews::dropReviewer() {
  if (review_) {
    tell(review_->reviewerId, Organize{Arrangement::Delete});
  }
}

bool Reviews::demandReport() {
  if (!thread_.reviewOf || !run_->outputSchema || run_->output || run_->attempt > 1) {
    return false;
  }
  step_.turns.retry(
      "You have not submitted your review. Call the t3_submit_output tool with JSON that fits this schema: " +
      *run_->outputSchema);
  return true;
}

void Reviews::dropAll() {
  comments_.clear();
  dropReviewer();
  review_.reset();
}

} // namespace t3::core
