#include "../step.hpp"

#include "t3/base/ranges.hpp"

namespace t3::core {
namespace {

constexpr std::size_t storedTailBytes = 4000;
constexpr std::size_t toldBytes = 16U << 10U;
constexpr std::ptrdiff_t maxApprovedFiles = 512;

std::int64_t nextAttempt(const Run& run) {
  return (run.verification ? run.verification->attempts : 0) + 1;
}

/// The latest async setup script that is running.
const ScriptRun* asyncSetupOf(const Control& control) {
  const auto found =
      std::find_if(control.scriptRuns.rbegin(), control.scriptRuns.rend(), [](const ScriptRun& run) {
        return run.role == ScriptRole::Setup && run.script.async == true && run.isRunning();
      });
  return found != control.scriptRuns.rend() ? &*found : nullptr;
}

std::string describeProtected(const std::vector<ProtectedFile>& files) {
  std::vector<std::string> paths;
  std::string diffs;
  for (const ProtectedFile& file : files) {
    paths.push_back(file.path);
    diffs += file.diff;
  }
  const bool isWhole = std::ranges::count(files, std::string(), &ProtectedFile::diff) == 0;
  return fmt::format("The work changes files that its check relies on: {}. Approve to let the check count "
                     "with them.{}\n\n{}",
                     listOfNames(paths), isWhole ? "" : " `t3 thread diff` has those that are not shown.",
                     diffs);
}

} // namespace

std::optional<Duration> pauseBeforeRecheck(Duration sinceScriptBegan) {
  constexpr Duration shortest = std::chrono::seconds(2);
  constexpr Duration installTime = std::chrono::seconds(90);
  return onlyIf(sinceScriptBegan < installTime,
                std::min(std::max(sinceScriptBegan, shortest), installTime - sinceScriptBegan));
}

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

void Checks::show(const std::optional<Verification>& verification) {
  verdict_ = verification ? std::optional(verification->status) : std::nullopt;
  edits_ = verification && !verification->edits.empty() ? std::optional(countEdits(verification->edits))
                                                        : std::nullopt;
}

void Checks::apply(SetCheck command) {
  const bool wasChecking = checking_;
  stop();
  edit(check_) = std::move(command.check);
  checking_ = wasChecking;
}

Result<> Checks::apply(RunCheck /*command*/) {
  if (!check_ || control_.remote) {
    return invalid("The thread has no check on this machine. Give it one with --verify.");
  }
  if (!isIdle() || step_.life.awaited() || context_.checkoutHeld || step_.workspace.isBeingChanged() ||
      thread_.archivedAt) {
    return invalid("The thread is working, landing or archived. Its check runs when it is none of these.");
  }
  if (control_.preparing || !context_.folderExists(folder())) {
    return invalid("The thread's worktree is not there. Bring it back with `t3 worktree restore`.");
  }
  step_.life.reactivate();
  step_.turns.beginOwnRun();
  step_.turns.active().onlyChecks = true;
  step_.checkpoints.orderStart();
  checking_ = true;
  step_.turns.setStatus(RunStatus::Waiting);
  outcome_ = {run_->id, run_->status};
  return {};
}

void Checks::judgeTurn() {
  if (step_.reviews.demandReport()) {
    return;
  }
  const auto& task = control_.task;
  const bool lacksOutput = task && task->outputSchema && !task->output;
  const bool plans = control_.agent && control_.agent->setup.interactionMode == InteractionMode::Plan;
  const bool isChecked = check_ && !(check_->isDefault && plans);
  owed_ = (isChecked || lacksOutput) && hasWorkOut(thread_, control_);
  if (owed_ || (!isChecked && !lacksOutput)) {
    step_.turns.end(RunStatus::Completed);
  } else if (lacksOutput) {
    step_.tasks.demandOutput();
  } else {
    checking_ = true;
    step_.turns.setLeaveBy(std::nullopt);
    step_.turns.setStatus(RunStatus::Waiting);
  }
}

void Checks::drive() {
  if (!context_.online) {
    return;
  }
  // The check was put off for tasks or background work, which has now ended without another turn.
  if (owed_ && isIdle() && !hasWorkOut(thread_, control_)) {
    step_.turns.beginOwnRun();
    step_.checkpoints.orderStart();
    judgeTurn();
  }
  if (!checking_ || control_.job || control_.preparing ||
      std::ranges::any_of(state_.pendingRequests, &Request::isForCheck)) {
    return;
  }
  if (progress_ && progress_->recheckAt) {
    if (progress_->recheckAt > context_.now && asyncSetupOf(control_) != nullptr) {
      return;
    }
    edit(progress_).reset();
  }
  if (!check_->approved) {
    step_.requests.askForCheck("Run this command to check the work", check_->command, RequestKind::Command);
  } else if (progress_ && progress_->cleared) {
    const ScriptRun* setup = asyncSetupOf(control_);
    progress_->pauseMs =
        (setup != nullptr ? pauseBeforeRecheck(context_.now - setup->startedAt) : std::nullopt)
            .transform(&Duration::count);
    step_.jobs.launch("Check", check_->command, Duration(check_->timeoutMs));
  } else if ((!progress_ || progress_->inspection.empty()) && control_.checkpointOrders.empty()) {
    edit(progress_ ? *progress_ : progress_.emplace()).inspection = context_.newId();
    inspect();
  }
}

void Checks::inspect() {
  if (progress_ && !progress_->inspection.empty()) {
    addEffect(InspectChange{progress_->inspection});
  }
}

void Checks::apply(ChangeInspected input) {
  // This one was for an earlier attempt. The current one could not start while it ran.
  if (!progress_ || progress_->inspection != input.id) {
    inspect();
    return;
  }
  edit(progress_)->inspection.clear();
  progress_->protectsFiles = input.protectsFiles;
  progress_->edits = std::move(input.edits);
  std::erase_if(input.changed,
                [&](const ProtectedFile& file) { return std::ranges::count(approved_, file.digest) > 0; });
  for (const ProtectedFile& file : input.changed) {
    progress_->shown.push_back(file.digest);
  }
  if (input.problem) {
    std::string text = fmt::format("t3d cannot tell whether the files of the check were changed. {}\nApprove "
                                   "to let the check count all the same: {}",
                                   *input.problem, check_->command);
    step_.requests.askForCheck("Trust the check all the same", std::move(text), RequestKind::FileChange);
  } else if (!input.changed.empty()) {
    step_.requests.askForCheck("Accept this change to the check", describeProtected(input.changed),
                               RequestKind::FileChange);
  } else {
    clearChange();
  }
}

void Checks::clearChange() {
  progress_->cleared = true;
  if (progress_->pass) {
    end(*progress_->pass);
    step_.turns.end(RunStatus::Completed);
  }
}

void Checks::answer(const Response& response) {
  const bool accepts = response.decision < Decision::Decline;
  if (!check_->approved && accepts) {
    check_->approved = true;
  } else if (!check_->approved) {
    checking_ = false;
    step_.turns.fail(FailureCode::VerificationFailed,
                     "The user did not allow the check command, so the work is unchecked. " +
                         response.feedback);
  } else if (!accepts) {
    end({Verdict::Failed, nextAttempt(*run_)});
    step_.turns.fail(FailureCode::VerificationFailed,
                     fmt::format("The user did not accept the change to the check's protected files, so the "
                                 "work is unchecked. Have the agent put them back. {}",
                                 response.feedback));
  } else if (const auto shown = std::exchange(progress_->shown, {}); shown.empty()) {
    clearChange();
  } else {
    // Another inspection follows, since the files may have changed while the person read.
    approved_.insert(approved_.end(), shown.begin(), shown.end());
    approved_.erase(approved_.begin(), approved_.end() - std::min(std::ssize(approved_), maxApprovedFiles));
  }
}

void Checks::end(Verification verification) {
  verification.edits = std::exchange(progress_, std::nullopt).value_or(CheckProgress{}).edits;
  step_.turns.active().verification = std::move(verification);
  checking_ = false;
}

void Checks::commandEnded(const std::optional<std::string>& problem, std::optional<std::int64_t> exitCode,
                          std::string_view output) {
  if (!checking_) {
    return;
  }
  if (problem && progress_ && progress_->pauseMs) {
    edit(progress_)->recheckAt = context_.now + Duration(*progress_->pauseMs);
    return;
  }
  const std::int64_t attempts = nextAttempt(*run_);
  Verification verification{problem ? Verdict::Failed : Verdict::Passed, attempts, exitCode,
                            std::string(lastBytes(output, storedTailBytes))};
  // The check has run the agent's code, which may have rewritten a protected file. So it is inspected again.
  if (!problem && progress_ && progress_->protectsFiles) {
    progress_->pass = std::move(verification);
    progress_->cleared = false;
    return;
  }
  end(std::move(verification));
  if (!problem) {
    step_.turns.end(RunStatus::Completed);
  } else if (attempts <= check_->retries && !run_->onlyChecks) {
    step_.turns.retry(withoutMentions(fmt::format(
        "The work is not done: its check {}. Find the cause and fix it, without weakening the check. It runs "
        "again when you end your turn.\n<command>{}</command>\n<output>\n{}\n</output>",
        *problem, check_->command, keepHeadAndTail(trim(output), toldBytes))));
  } else {
    step_.turns.fail(
        FailureCode::VerificationFailed,
        fmt::format(
            "The check {}, on attempt {} of {}. Its output ends: \"{}\". Send a message to try again.",
            *problem, attempts, attempts, lastBytes(trim(output), 600)));
  }
}

void Checks::stop() {
  if (std::exchange(checking_, false)) {
    progress_.reset();
    if (control_.job && control_.job->isCheck) {
      step_.jobs.forgetTimeout();
      step_.jobs.stop();
    }
    step_.requests.closeIf(RequestStatus::Cancelled, &Request::isForCheck);
  }
}

} // namespace t3::core
