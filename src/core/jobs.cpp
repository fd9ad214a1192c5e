// The one shell command that a thread may have running.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr int maxJobLaunches = 3;

TurnItem& itemOfJob(ThreadState& state) {
  return std::ranges::find(state.openItems, state.control.job->item,
                           [](const OpenItem& open) { return open.item.ordinal; })
      ->item;
}

/// The daemon's own clock misleads if it was away. One that was lost gets its time anew.
void judgeTimeOf(ShellJob& job, const JobEnded& ended, Time now) {
  const bool wasStopped = !job.deadline && !job.timedOut;
  if (!wasStopped && job.timeoutMs && (ended.lost || ended.endedAt)) {
    job.launchedAt = ended.lost ? now : job.launchedAt;
    job.deadline = job.launchedAt + Duration(*job.timeoutMs);
    job.timedOut = !ended.lost && ended.endedAt > job.deadline;
  }
}

} // namespace

void Step::launchJob(std::string_view title, std::string command, Duration timeout, bool isOutside) {
  TurnItem& item = addOpenItem(newItem(CommandExecution{command}, ItemStatus::Running, {})).item;
  item.title = ellipsize(oneLine(title), maxTitleCharacters);
  control_.job = {.id = {context_.newId()},
                  .command = std::move(command),
                  .cwd = workingFolder(thread_, control_, context_.projectRoot),
                  .item = item.ordinal,
                  .deadline = context_.now + timeout,
                  .isCheck = !control_.preparing && !isOutside,
                  .launchedAt = context_.now,
                  .timeoutMs = timeout.count(),
                  .isOutside = isOutside};
  emit(item);
  decided_.effects.emplace_back(LaunchJob{*control_.job});
}

void Step::stopJob() {
  if (control_.job && std::exchange(control_.job->deadline, std::nullopt)) {
    dirty_ = true;
    decided_.effects.emplace_back(StopJob{});
  }
}

Result<> Step::apply(const JobOutput& input) {
  if (!control_.job) {
    return {};
  }
  control_.job->outputOffset = input.offset;
  TurnItem& item = itemOfJob(state_);
  item.text += input.text;
  if (const std::size_t half = context_.toolOutputBytes / 2; item.text.size() > context_.toolOutputBytes) {
    item.text =
        fmt::format("{}\n[… output cut …]\n{}", firstBytes(item.text, half), lastBytes(item.text, half));
  }
  item.updatedAt = context_.now;
  emit(item);
  return {};
}

Result<> Step::apply(const JobEnded& input) {
  if (!control_.job) {
    return {};
  }
  judgeTimeOf(*control_.job, input, context_.now);
  // One approval is for one run of a command.
  if (ShellJob& job = *control_.job;
      input.lost && job.deadline && !job.isOutside && job.launches < maxJobLaunches) {
    job.id = {context_.newId()};
    job.outputOffset = 0;
    ++job.launches;
    dirty_ = true;
    decided_.effects.emplace_back(LaunchJob{job});
    return {};
  }
  if (!control_.job->isOutside) {
    workEndedAt(input.endedAt);
  }
  TurnItem& item = itemOfJob(state_);
  std::get<CommandExecution>(item.detail).exitCode = input.exitCode;
  const std::string output = item.text;
  const ShellJob job = *std::exchange(control_.job, std::nullopt);
  const std::string problem = job.timedOut ? "ran out of time" : input.exitCode == 0 ? "" : input.how;
  closeItem(job.item, !job.deadline && !job.timedOut ? ItemStatus::Interrupted
                      : problem.empty()              ? ItemStatus::Completed
                                                     : ItemStatus::Failed);
  if (job.isOutside) {
    outsideEnded(job, input);
    prepare();
  } else if (!job.isCheck) {
    scriptEnded(problem, output);
  } else if (job.deadline || job.timedOut) {
    checkEnded(problem, input.exitCode, output);
  } else {
    prepare();
  }
  return {};
}

} // namespace t3::core
