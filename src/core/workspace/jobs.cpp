#include "../step.hpp"

namespace t3::core {
namespace {

constexpr int maxJobLaunches = 3;

/// Goes by the keeper's time of exit, since the daemon may have been away. A lost job's time starts again.
void judgeTimeOf(ShellJob& job, const JobEnded& ended, Time now) {
  const bool wasStopped = !job.deadline && !job.timedOut;
  if (!wasStopped && job.timeoutMs && (ended.lost || ended.endedAt)) {
    job.launchedAt = ended.lost ? now : job.launchedAt;
    job.deadline = job.launchedAt + Duration(*job.timeoutMs);
    job.timedOut = !ended.lost && ended.endedAt > job.deadline;
  }
}

} // namespace

void Jobs::launch(std::string_view title, std::string command, Duration timeout, bool isOutside) {
  TurnItem& item = step_.timeline.open(CommandExecution{command}, ItemStatus::Running);
  item.title = ellipsize(oneLine(title), maxTitleCharacters);
  job_ = {.id = {context_.newId()},
          .command = std::move(command),
          .cwd = folder(),
          .item = item.ordinal,
          .deadline = context_.now + timeout,
          .isCheck = !control_.preparing && !isOutside,
          .launchedAt = context_.now,
          .timeoutMs = timeout.count(),
          .isOutside = isOutside};
  emit(item);
  addEffect(LaunchJob{*job_});
}

void Jobs::stop() {
  if (job_ && job_->deadline) {
    edit(job_)->deadline.reset();
    addEffect(StopJob{});
  }
}

void Jobs::tick() {
  if (job_ && job_->deadline && *job_->deadline <= context_.now) {
    job_->timedOut = true;
    stop();
  }
}

void Jobs::recover() {
  if (job_ && !job_->deadline) {
    addEffect(StopJob{});
  }
}

void Jobs::apply(const JobOutput& input) {
  if (job_) {
    job_->outputOffset = input.offset;
    TurnItem& item = *step_.timeline.find(job_->item);
    item.text = limitOutput(std::move(item.text) + input.text, context_.toolOutputBytes);
    item.updatedAt = context_.now;
    emit(item);
  }
}

void Jobs::apply(const JobEnded& input) {
  if (!job_) {
    return;
  }
  judgeTimeOf(*job_, input, context_.now);
  // An outside command is not launched again, since its approval was for one run.
  if (input.lost && job_->deadline && !job_->isOutside && job_->launches < maxJobLaunches) {
    edit(job_)->id = {context_.newId()};
    job_->outputOffset = 0;
    ++job_->launches;
    addEffect(LaunchJob{*job_});
    return;
  }
  const ShellJob job = *std::exchange(job_, std::nullopt);
  if (!job.isOutside) {
    step_.tasks.refundDowntime(input.endedAt);
  }
  TurnItem& item = *step_.timeline.find(job.item);
  std::get<CommandExecution>(item.detail).exitCode = input.exitCode;
  const std::string output = item.text;
  const bool wasStopped = !job.deadline && !job.timedOut;
  const bool failed = job.timedOut || input.exitCode != 0;
  const auto problem = failed ? std::optional(job.timedOut ? "ran out of time" : input.how) : std::nullopt;
  step_.timeline.close(job.item, wasStopped ? ItemStatus::Interrupted
                                 : failed   ? ItemStatus::Failed
                                            : ItemStatus::Completed);
  if (job.isOutside) {
    step_.requests.outsideEnded(job, input);
    step_.workspace.prepare();
  } else if (!job.isCheck) {
    if (input.lingersFrom) {
      step_.scripts.adopt(job, control_.setupScripts.at(0), *input.lingersFrom);
    }
    step_.workspace.scriptEnded(problem, output);
  } else if (!wasStopped) {
    step_.checks.commandEnded(problem, input.exitCode, output);
  } else {
    step_.workspace.prepare();
  }
}

} // namespace t3::core
