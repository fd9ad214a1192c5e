// A thread that stands in for one on a linked machine. It has one run and no agent. What it owes that machine
// follows from its state: a start while the run has its message, the answers, and a stop once the run has
// ended here first.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {

Result<> Step::apply(RemoteHeard input) {
  RemoteWork& work = control_.remote.value();
  RemoteProgress& progress = input.progress;
  std::erase_if(work.answers, [&](const OwedAnswer& answer) {
    return std::ranges::count(input.answered, answer.requestId) > 0;
  });
  work.mayRun = work.mayRun && !isTerminal(progress.status);
  work.waitsForChildren = progress.waitsForChildren;
  dirty_ = true;
  if (std::exchange(thread_.remoteChild->problem, std::nullopt) && state_.activeRun) {
    on(Notice{fmt::format("{} answers again.", thread_.remoteChild->label)});
  }
  if (!state_.activeRun) {
    return {};
  }
  Run& run = *state_.activeRun;
  if (const auto message = std::exchange(run.message, std::nullopt)) {
    closeMessage(message->id, ItemStatus::Completed);
    run.startedAt = thread_.latestRunStartedAt = context_.now;
    emit(run);
  }
  chargeTurn(progress.usage);
  if (isTerminal(progress.status)) {
    finishRemoteRun(std::move(progress));
  } else {
    mirrorRequests(std::move(progress.requests));
    showRemoteStatus(progress.status < RunStatus::Running ? RunStatus::Starting : progress.status);
  }
  return {};
}

void Step::mirrorRequests(std::vector<RemoteRequest> requests) {
  const auto& pending = state_.pendingRequests;
  for (std::size_t index = pending.size(); index-- > 0;) {
    if (std::ranges::count(requests, pending[index].id, &RemoteRequest::id) == 0) {
      closeRequest(index, RequestStatus::Cancelled);
    }
  }
  for (RemoteRequest& request : requests) {
    const bool known = std::ranges::count(pending, request.id, &Request::id) > 0 ||
                       std::ranges::count(control_.remote->answers, request.id, &OwedAnswer::requestId) > 0;
    if (!known && pending.size() < maxOpenItems) {
      wake();
      addRequest({.kind = request.kind,
                  .prompt = std::move(request.text),
                  .questions = std::move(request.questions)},
                 {thread_.remoteChild->environmentId}, std::nullopt, std::move(request.id));
    }
  }
}

void Step::showRemoteStatus(RunStatus status) {
  if (std::exchange(state_.activeRun->status, status) != status) {
    emit(*state_.activeRun);
  }
}

void Step::finishRemoteRun(RemoteProgress progress) {
  Run& run = *state_.activeRun;
  closeRequests(RequestStatus::Expired);
  if (!trim(progress.reply).empty()) {
    const OpenItem& reply = addOpenItem(
        newItem(AssistantMessage{}, ItemStatus::Running, keepHeadAndTail(progress.reply, maxMessageBytes)));
    closeItem(reply.item.ordinal, ItemStatus::Completed);
  }

  run.verification = std::move(progress.verification);
  run.executedModel = std::move(progress.executedModel);
  run.output = std::move(progress.output);
  if (auto& task = control_.task) {
    task->output = run.output;
    task->remoteWorkspace = std::move(progress.workspace);
  }
  endRun(progress.status, std::move(progress.failure));
}

Result<> Step::apply(const RemoteUnreached& input) {
  RemoteChild& child = thread_.remoteChild.value();
  dirty_ = true;
  if (input.forGood) {
    control_.remote.emplace();
    child.problem.reset();
    if (state_.activeRun) {
      endRun(RunStatus::Failed, Failure{FailureCode::LinkLost, input.problem});
    }
  } else if (!std::exchange(child.problem, input.problem) && state_.activeRun) {
    on(Notice{input.problem + " The task is taken up again as soon as it answers."});
    showRemoteStatus(RunStatus::Waiting);
  }
  return {};
}

} // namespace t3::core
