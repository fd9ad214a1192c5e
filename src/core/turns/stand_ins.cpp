// A thread that stands in for one on a linked machine. It has one run and no agent. What it must still send
// that machine follows from its state: a start while the run has its message, the answers, and a stop if the
// run has ended here first.

#include "../step.hpp"

namespace t3::core {

void Turns::apply(RemoteHeard input) {
  RemoteWork& work = edit(remote_).value();
  RemoteProgress& progress = input.progress;
  std::erase_if(work.answers, [&](const OwedAnswer& answer) {
    return std::ranges::count(input.answered, answer.requestId) > 0;
  });
  work.mayRun = work.mayRun && !isTerminal(progress.status);
  work.waitsForChildren = progress.waitsForChildren;
  if (std::exchange(remoteChild_->problem, std::nullopt) && run_) {
    notice(fmt::format("{} answers again.", remoteChild_->label));
  }
  if (!run_) {
    return;
  }
  if (const auto message = std::exchange(active_->message, std::nullopt)) {
    step_.messages.close(message->id, ItemStatus::Completed);
    active_->startedAt = startedAt_ = context_.now;
    emit(*run_);
  }
  step_.tasks.chargeTurn(progress.usage);
  if (isTerminal(progress.status)) {
    finishRemote(std::move(progress));
  } else {
    step_.requests.mirror(std::move(progress.requests));
    setStatus(progress.status < RunStatus::Running ? RunStatus::Starting : progress.status);
  }
}

void Turns::finishRemote(RemoteProgress progress) {
  step_.requests.closeAgents(RequestStatus::Expired);
  if (!trim(progress.reply).empty()) {
    const TurnItem& reply = step_.timeline.open(AssistantMessage{}, ItemStatus::Running,
                                                keepHeadAndTail(progress.reply, maxMessageBytes));
    step_.timeline.close(reply.ordinal, ItemStatus::Completed);
  }
  step_.tasks.noteRemoteResult(progress);
  active_->verification = std::move(progress.verification);
  active_->executedModel = std::move(progress.executedModel);
  active_->output = std::move(progress.output);
  end(progress.status, std::move(progress.failure));
}

void Turns::apply(const RemoteUnreached& input) {
  RemoteChild& child = edit(remoteChild_).value();
  if (input.forGood) {
    remote_.emplace();
    child.problem.reset();
    if (run_) {
      fail(FailureCode::LinkLost, input.problem);
    }
  } else if (!std::exchange(child.problem, input.problem) && run_) {
    notice(input.problem + " The task is taken up again as soon as it answers.");
    setStatus(RunStatus::Waiting);
  }
}

} // namespace t3::core
