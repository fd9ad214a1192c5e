// Commands that a sandboxed agent asks to have run with the owner's rights.

#include "step.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::core {
namespace {

constexpr std::string_view outsideTool = "t3_run_outside";
constexpr std::ptrdiff_t maxUnheardCommands = 8;
constexpr std::size_t maxOutsideCommands = 16;

} // namespace

bool Step::mayRunOutside() const {
  return state_.activeRun && state_.activeRun->status == RunStatus::Running && control_.agent &&
         control_.agent->phase == AgentPhase::Ready && !control_.interruption;
}

/// A rule that allows commands was written for an agent in its sandbox, unless it names this tool.
std::optional<std::size_t> Step::ruleForOutside(const RequestOpened& request) const {
  const AgentSetup& setup = control_.agent->setup;
  const bool mayWrite = thread_.sandbox == Sandbox::Workspace &&
                        setup.interactionMode != InteractionMode::Plan &&
                        thread_.interactionMode != InteractionMode::Plan;
  for (std::size_t index = 0; index < context_.approvalRules.size(); ++index) {
    const ApprovalRule& rule = context_.approvalRules[index];
    const bool counts = rule.decision != Ruling::Allow || (mayWrite && rule.tool == outsideTool);
    if (counts && findRule({&rule, 1}, request, setup.cwd)) {
      return rule.decision == Ruling::Ask ? std::nullopt : std::optional(index);
    }
  }
  return std::nullopt;
}

Result<> Step::apply(RunOutside command) {
  auto& all = control_.outsideCommands;
  if (thread_.sandbox == Sandbox::None) {
    return invalid("You are in no sandbox. Run the command with your own shell tool.");
  }
  if (!mayRunOutside()) {
    return fail(ErrorCode::ParentNotActive, "Your turn has ended. Make the call during a turn.");
  }
  if (std::ranges::count(all, command.id, &OutsideCommand::id) > 0) {
    return {};
  }
  if (std::ranges::count(all, false, &OutsideCommand::heard) >= maxUnheardCommands ||
      state_.pendingRequests.size() >= maxOpenItems) {
    return fail(ErrorCode::RateLimited,
                "Too many commands or requests are open. Repeat your earlier calls to get their results.");
  }
  if (all.size() >= maxOutsideCommands) {
    all.erase(std::ranges::find(all, true, &OutsideCommand::heard));
  }
  all.push_back({command.id, command.command, command.timeoutMs});
  // The reason is the agent's own words. On one line, it cannot pass for the command.
  RequestOpened request{
      .key = command.id.value,
      .kind = RequestKind::Command,
      .prompt = fmt::format("Run a command outside the sandbox, with all your rights.\nReason: {}\n\n{}",
                            oneLine(command.reason), command.command),
      .tool = std::string(outsideTool),
      .command = command.command};
  const auto rule = ruleForOutside(request);
  if (!rule) {
    wake();
  }
  addRequest(std::move(request), control_.agent->id, rule, std::move(command.id));
  return {};
}

void Step::settleOutside(const Request& request) {
  const auto asked = std::ranges::find(control_.outsideCommands, request.id, &OutsideCommand::id);
  if (asked == control_.outsideCommands.end()) {
    return;
  }
  const Response response = request.response.value_or(Response{});
  asked->status = !request.response                       ? OutsideStatus::Cancelled
                  : response.decision < Decision::Decline ? OutsideStatus::Allowed
                                                          : OutsideStatus::Declined;
  asked->detail = ellipsize(response.feedback, 2000);
  if (asked->status == OutsideStatus::Allowed && response.decision != Decision::Accept) {
    on(Notice{"A command outside the sandbox is allowed only once. To allow more, add an approval rule with "
              "\"tool\": \"t3_run_outside\"."});
  }
}

void Step::driveOutside() {
  auto& all = control_.outsideCommands;
  if (all.empty()) {
    return;
  }
  if (mayRunOutside()) {
    const auto next = std::ranges::find(all, OutsideStatus::Allowed, &OutsideCommand::status);
    if (next != all.end() && context_.online && !control_.job && !control_.preparing) {
      launchJob("Outside the sandbox", next->command, Duration(next->timeoutMs), true);
      next->status = OutsideStatus::Running;
      next->item = control_.job->item;
    }
    return;
  }
  // No call is left to take a result.
  all.clear();
  dirty_ = true;
  for (std::size_t index = state_.pendingRequests.size(); index-- > 0;) {
    if (state_.pendingRequests[index].isOutside) {
      closeRequest(index, RequestStatus::Cancelled);
    }
  }
  if (control_.job && control_.job->isOutside) {
    stopJob();
  }
}

void Step::outsideEnded(const ShellJob& job, const JobEnded& ended) {
  const auto own =
      std::ranges::find(control_.outsideCommands, std::optional(job.item), &OutsideCommand::item);
  if (own != control_.outsideCommands.end()) {
    own->status = job.timedOut     ? OutsideStatus::TimedOut
                  : ended.exitCode ? OutsideStatus::Exited
                                   : OutsideStatus::Failed;
    own->detail = ended.how;
  }
}

Result<> Step::apply(const OutsideHeard& input) {
  const auto own = std::ranges::find(control_.outsideCommands, input.id, &OutsideCommand::id);
  if (own != control_.outsideCommands.end() && own->hasEnded()) {
    own->heard = true;
    own->command.clear();
    dirty_ = true;
  }
  return {};
}

} // namespace t3::core
