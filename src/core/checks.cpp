// What a turn must pass before its run counts as completed.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t storedTailBytes = 4000;
constexpr std::size_t toldBytes = 16U << 10U;
constexpr std::ptrdiff_t maxApprovedFiles = 512;

std::int64_t nextAttempt(const Run& run) {
  return (run.verification ? run.verification->attempts : 0) + 1;
}

std::string describeProtected(const std::vector<ProtectedFile>& files) {
  std::vector<std::string> paths;
  std::string diffs;
  for (const ProtectedFile& file : files) {
    paths.push_back(file.path);
    diffs += file.diff;
  }
  const bool isWhole =
      std::ranges::none_of(files, [](const ProtectedFile& file) { return file.diff.empty(); });
  return fmt::format("The work changes files that its check relies on: {}. Approve to let the check count "
                     "with them.{}\n\n{}",
                     listOfNames(paths), isWhole ? "" : " `t3 thread diff` has those that are not shown.",
                     diffs);
}

} // namespace

CheckEditCounts countEdits(const std::vector<CheckEdit>& edits) {
  const auto count = [&](EditKind kind) { return std::ranges::count(edits, kind, &CheckEdit::kind); };
  return {count(EditKind::TestDeleted), count(EditKind::TestShortened), count(EditKind::BuildChanged)};
}

std::string describeEdits(const CheckEditCounts& counts) {
  std::string text;
  const auto add = [&](std::string_view verb, std::int64_t count, std::string_view kind) {
    if (count > 0) {
      text +=
          fmt::format("{}{} {} {} file{}", text.empty() ? "" : ", ", verb, count, kind, count > 1 ? "s" : "");
    }
  };
  add("deletes", counts.testsDeleted, "test");
  add("shortens", counts.testsShortened, "test");
  add("touches", counts.buildFilesChanged, "build");
  return text;
}

void Step::judgeTurn() {
  auto& task = control_.task;
  const bool lacksOutput = task && task->outputSchema && !task->output;
  control_.checkOwed = (control_.check || lacksOutput) && hasWorkOut(thread_, control_);
  if (control_.checkOwed || (!control_.check && !lacksOutput)) {
    endRun(RunStatus::Completed, std::nullopt);
  } else if (!lacksOutput) {
    control_.checking = true;
    control_.leaveBy.reset();
    state_.activeRun->status = RunStatus::Waiting;
    emit(*state_.activeRun);
  } else if (!std::exchange(task->remindedOfOutput, true)) {
    tryAgain("You have not submitted your result. Call the t3_submit_output tool with JSON that fits this "
             "schema: " +
             *task->outputSchema);
  } else {
    endRun(RunStatus::Failed,
           Failure{FailureCode::EmptyResult, "The agent ended without submitting the output that was asked "
                                             "for. Read its reply, or send it a message."});
  }
}

void Step::driveCheck() {
  if (!context_.online) {
    return;
  }
  // The work that it waited for has ended without bringing another turn.
  if (control_.checkOwed && !state_.activeRun && state_.nextRun() == nullptr &&
      !hasWorkOut(thread_, control_)) {
    beginOwnRun();
    orderStart();
    judgeTurn();
  }
  if (!control_.checking || control_.job || control_.preparing ||
      std::ranges::any_of(state_.pendingRequests, &Request::isForCheck)) {
    return;
  }
  const Check& check = *control_.check;
  auto& progress = control_.checkProgress;
  if (!check.approved) {
    askForCheck("Run this command to check the work", check.command, RequestKind::Command);
  } else if (progress && progress->cleared) {
    launchJob("Check", check.command, Duration(check.timeoutMs));
  } else if ((!progress || progress->inspection.empty()) && control_.checkpointOrders.empty()) {
    (progress ? *progress : progress.emplace()).inspection = context_.newId();
    dirty_ = true;
    inspectChange();
  }
}

/// No approval rule sees it.
void Step::askForCheck(std::string title, std::string text, RequestKind kind) {
  wake();
  addRequest({.kind = kind, .prompt = std::move(text), .background = true}, {}, std::nullopt);
  TurnItem& item = state_.openItems.back().item;
  item.title = std::move(title);
  emit(item);
}

void Step::inspectChange() {
  if (const auto& progress = control_.checkProgress; progress && !progress->inspection.empty()) {
    decided_.effects.emplace_back(InspectChange{progress->inspection});
  }
}

Result<> Step::apply(ChangeInspected input) {
  auto& progress = control_.checkProgress;
  // One that was begun for an earlier attempt has kept the wanted one from starting.
  if (!progress || progress->inspection != input.id) {
    inspectChange();
    return {};
  }
  dirty_ = true;
  progress->inspection.clear();
  progress->protectsFiles = input.protectsFiles;
  progress->edits = std::move(input.edits);
  std::erase_if(input.changed, [&](const ProtectedFile& file) {
    return std::ranges::count(control_.approvedFiles, file.digest) > 0;
  });
  for (const ProtectedFile& file : input.changed) {
    progress->shown.push_back(file.digest);
  }
  if (input.problem) {
    askForCheck("Trust the check all the same",
                fmt::format("t3d cannot tell whether the files of the check were changed. {}\nApprove to let "
                            "the check count all the same: {}",
                            *input.problem, control_.check->command),
                RequestKind::FileChange);
  } else if (!input.changed.empty()) {
    askForCheck("Accept this change to the check", describeProtected(input.changed), RequestKind::FileChange);
  } else {
    clearChange();
  }
  return {};
}

void Step::clearChange() {
  CheckProgress& progress = *control_.checkProgress;
  progress.cleared = true;
  if (progress.pass) {
    endCheck(*progress.pass);
    endRun(RunStatus::Completed, std::nullopt);
  }
}

void Step::answerCheck(const Response& response) {
  const bool accepts = response.decision < Decision::Decline;
  const bool isForCommand = !control_.check->approved;
  if (isForCommand && accepts) {
    control_.check->approved = true;
  } else if (isForCommand) {
    control_.checking = false;
    endRun(RunStatus::Failed,
           Failure{FailureCode::VerificationFailed,
                   fmt::format("The user did not allow the check command, so the work is unchecked. {}",
                               response.feedback)});
  } else if (!accepts) {
    endCheck({Verdict::Failed, nextAttempt(*state_.activeRun)});
    endRun(RunStatus::Failed,
           Failure{FailureCode::VerificationFailed,
                   fmt::format("The user did not accept the change to the check's protected files, so the "
                               "work is unchecked. Have the agent put them back. {}",
                               response.feedback)});
  } else if (const auto shown = std::exchange(control_.checkProgress->shown, {}); shown.empty()) {
    clearChange();
  } else {
    // Another inspection follows, since the files may have changed while the person read.
    auto& approved = control_.approvedFiles;
    approved.insert(approved.end(), shown.begin(), shown.end());
    approved.erase(approved.begin(), approved.end() - std::min(std::ssize(approved), maxApprovedFiles));
  }
}

void Step::endCheck(Verification verification) {
  verification.edits = std::exchange(control_.checkProgress, std::nullopt).value_or(CheckProgress{}).edits;
  state_.activeRun->verification = std::move(verification);
  control_.checking = false;
}

/// `problem` is empty if it passed.
void Step::checkEnded(const std::string& problem, std::optional<std::int64_t> exitCode,
                      std::string_view output) {
  if (!control_.checking) {
    return;
  }
  const std::int64_t attempts = nextAttempt(*state_.activeRun);
  Verification verification{problem.empty() ? Verdict::Passed : Verdict::Failed, attempts, exitCode,
                            std::string(lastBytes(output, storedTailBytes))};
  // The agent's code has run meanwhile, and may have rewritten a script.
  if (auto& progress = control_.checkProgress; problem.empty() && progress && progress->protectsFiles) {
    progress->pass = std::move(verification);
    progress->cleared = false;
    return;
  }
  endCheck(std::move(verification));
  if (problem.empty()) {
    endRun(RunStatus::Completed, std::nullopt);
  } else if (attempts <= control_.check->retries) {
    tryAgain(withoutMentions(fmt::format("The work is not done: its check {}. Find the cause and fix it, "
                                         "without weakening the check. It runs again when "
                                         "you end your turn.\n<command>{}</command>\n<output>\n{}\n</output>",
                                         problem, control_.check->command,
                                         keepHeadAndTail(trim(output), toldBytes))));
  } else {
    endRun(RunStatus::Failed,
           Failure{
               FailureCode::VerificationFailed,
               fmt::format(
                   "The check {}, on attempt {} of {}. Its output ends: \"{}\". Send a message to try again.",
                   problem, attempts, attempts, lastBytes(trim(output), 600))});
  }
}

void Step::stopChecking() {
  if (!std::exchange(control_.checking, false)) {
    return;
  }
  control_.checkProgress.reset();
  if (auto& job = control_.job; job && job->isCheck) {
    job->timedOut = false;
    stopJob();
  }
  const auto& pending = state_.pendingRequests;
  if (const auto own = std::ranges::find_if(pending, &Request::isForCheck); own != pending.end()) {
    closeRequest(static_cast<std::size_t>(own - pending.begin()), RequestStatus::Cancelled);
  }
}

/// Gives the same run another turn, so that whoever waits for it hears only how it ends.
void Step::tryAgain(std::string text) {
  Run& run = *state_.activeRun;
  ++run.attempt;
  run.message = Message{{context_.newId()}, std::move(text), {CreatedBy::System, CreationSource::Server}};
  control_.leaveBy.reset();
  control_.restartItem = thread_.itemCount;
  showMessage(*run.message, InputIntent::Steer);
  requeue();
}

Result<> Step::apply(SubmitOutput command) {
  if (!state_.activeRun || state_.activeRun->id != command.runId) {
    return fail(ErrorCode::ParentNotActive,
                "That run has ended. Submit the output during the turn that is asked for it.");
  }
  if (control_.task && control_.task->outputSchema) {
    control_.task->output = command.output;
  }
  state_.activeRun->output = std::move(command.output);
  emit(*state_.activeRun);
  return {};
}

} // namespace t3::core
