// What a turn must pass before its run counts as completed.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::size_t storedTailBytes = 4000;
constexpr std::size_t toldBytes = 16U << 10U;

} // namespace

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
  if (!control_.checking || control_.job || control_.preparing) {
    return;
  }
  const Check& check = *control_.check;
  if (check.approved) {
    launchJob("Check", check.command, Duration(check.timeoutMs));
  } else if (std::ranges::none_of(state_.pendingRequests, &Request::isForCheck)) {
    askForCheck();
  }
}

void Step::askForCheck() {
  wake();
  addRequest({.kind = RequestKind::Command, .prompt = control_.check->command, .background = true}, {},
             std::nullopt);
  TurnItem& item = state_.openItems.back().item;
  item.title = "Run this command to check the work";
  emit(item);
}

void Step::answerCheck(const Response& response) {
  control_.check->approved = response.decision < Decision::Decline;
  if (!control_.check->approved) {
    control_.checking = false;
    endRun(RunStatus::Failed,
           Failure{FailureCode::VerificationFailed,
                   fmt::format("The user did not allow the check command, so the work is unchecked. {}",
                               response.feedback)});
  }
}

/// `problem` is empty if it passed.
void Step::checkEnded(const std::string& problem, std::optional<std::int64_t> exitCode,
                      std::string_view output) {
  if (!std::exchange(control_.checking, false)) {
    return;
  }
  Run& run = *state_.activeRun;
  const std::int64_t attempts = (run.verification ? run.verification->attempts : 0) + 1;
  run.verification = {problem.empty() ? Verdict::Passed : Verdict::Failed, attempts, exitCode,
                      std::string(lastBytes(output, storedTailBytes))};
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
