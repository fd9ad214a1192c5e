// Commands that a sandboxed agent asks to have run with the owner's rights.

#include "../step.hpp"

namespace t3::core {
namespace {

constexpr std::string_view outsideTool = "t3_run_outside";
constexpr std::ptrdiff_t maxUnheardCommands = 8;
constexpr std::size_t maxOutsideCommands = 16;

/// A rule that allows counts only if it names this tool. Others were written for commands in the sandbox.
std::optional<std::size_t> ruleForOutside(const std::vector<ApprovalRule>& rules,
                                          const RequestOpened& request, const Thread& thread,
                                          const AgentSetup& setup) {
  const bool mayWrite = thread.sandbox == Sandbox::Workspace &&
                        setup.interactionMode != InteractionMode::Plan &&
                        thread.interactionMode != InteractionMode::Plan;
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const ApprovalRule& rule = rules[index];
    const bool counts = rule.decision != Ruling::Allow || (mayWrite && rule.tool == outsideTool);
    if (counts && findRule({&rule, 1}, request, setup.cwd)) {
      return rule.decision == Ruling::Ask ? std::nullopt : std::optional(index);
    }
  }
  return std::nullopt;
}

} // namespace

bool Requests::mayRunOutside() const {
  return runIs(RunStatus::Running) && agentIs(AgentPhase::Ready) && !control_.interruption;
}

Result<> Requests::apply(RunOutside command) {
  if (thread_.sandbox == Sandbox::None) {
    return invalid("You are in no sandbox. Run the command with your own shell tool.");
  }
  if (!mayRunOutside()) {
    return fail(ErrorCode::ParentNotActive, "Your turn has ended. Make the call during a turn.");
  }
  if (std::ranges::count(outside_, command.id, &OutsideCommand::id) > 0) {
    return {};
  }
  if (std::ranges::count(outside_, false, &OutsideCommand::heard) >= maxUnheardCommands ||
      pending_.size() >= maxOpenItems) {
    return fail(ErrorCode::RateLimited,
                "Too many commands or requests are open. Repeat your earlier calls to get their results.");
  }
  if (outside_.size() >= maxOutsideCommands) {
    outside_.erase(std::ranges::find(outside_, true, &OutsideCommand::heard));
  }
  outside_.push_back({command.id, command.command, command.timeoutMs});
  // The agent wrote the reason. It is kept on one line, so that it cannot be mistaken for the command.
  RequestOpened request{
      .key = command.id.value,
      .kind = RequestKind::Command,
      .prompt = fmt::format("Run a command outside the sandbox, with all your rights.\nReason: {}\n\n{}",
                            oneLine(command.reason), command.command),
      .tool = std::string(outsideTool),
      .command = command.command};
  const auto rule = ruleForOutside(context_.approvalRules, request, thread_, control_.agent->setup);
  open({.id = command.id, .agentId = control_.agent->id, .isOutside = true}, std::move(request), rule);
  return {};
}

void Requests::settleOutside(const Request& request) {
  OutsideCommand* asked = findBy(outside_, request.id, &OutsideCommand::id);
  if (asked == nullptr) {
    return;
  }
  const Response response = request.response.value_or(Response{});
  asked->status = !request.response                       ? OutsideStatus::Cancelled
                  : response.decision < Decision::Decline ? OutsideStatus::Allowed
                                                          : OutsideStatus::Declined;
  asked->detail = ellipsize(response.feedback, 2000);
  if (asked->status == OutsideStatus::Allowed && response.decision != Decision::Accept) {
    notice("A command outside the sandbox is allowed only once. To allow more, add an approval rule with "
           "\"tool\": \"t3_run_outside\".");
  }
}

void Requests::driveOutside() {
  if (outside_.empty()) {
    return;
  }
  if (mayRunOutside()) {
    OutsideCommand* next = findBy(outside_, OutsideStatus::Allowed, &OutsideCommand::status);
    if (next != nullptr && context_.online && !control_.job && !control_.preparing) {
      step_.jobs.launch("Outside the sandbox", next->command, Duration(next->timeoutMs), true);
      next->status = OutsideStatus::Running;
      next->item = control_.job->item;
    }
    return;
  }
  // The turn is over, so no call is left to take a result.
  edit(outside_).clear();
  closeIf(RequestStatus::Cancelled, &Request::isOutside);
  if (control_.job && control_.job->isOutside) {
    step_.jobs.stop();
  }
}

void Requests::outsideEnded(const ShellJob& job, const JobEnded& ended) {
  if (OutsideCommand* found = findBy(outside_, std::optional(job.item), &OutsideCommand::item)) {
    found->status = job.timedOut     ? OutsideStatus::TimedOut
                    : ended.exitCode ? OutsideStatus::Exited
                                     : OutsideStatus::Failed;
    found->detail = ended.how;
  }
}

void Requests::apply(const OutsideHeard& input) {
  if (auto* found = findBy(outside_, input.id, &OutsideCommand::id); found != nullptr && found->hasEnded()) {
    edit(found)->heard = true;
    found->command.clear();
  }
}

} // namespace t3::core
