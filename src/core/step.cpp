#include "step.hpp"

#include <tuple>

namespace t3::core {
namespace {

template <class Owner, class Kind>
concept Applies = requires(Owner& owner, Kind& input) { owner.apply(std::move(input)); };

template <class Kind, class... Owners>
Result<> applyInOneOf(Kind& input, Owners&... owners) {
  static_assert((Applies<Owners, Kind> + ...) == 1, "Exactly one part must apply each input.");
  using Fits = boost::mp11::mp_list<std::bool_constant<Applies<Owners, Kind>>...>;
  auto& owner = std::get<boost::mp11::mp_find<Fits, std::true_type>::value>(std::tie(owners...));
  if constexpr (std::is_void_v<decltype(owner.apply(std::move(input)))>) {
    owner.apply(std::move(input));
    return {};
  } else {
    return owner.apply(std::move(input));
  }
}

} // namespace

Result<Decided> decide(ThreadState& state, Input input, const Context& context) {
  return Step(state, context).run(std::move(input));
}

Result<> Step::route(auto& input) {
  return applyInOneOf(input, *this, life, queue, messages, turns, recovery, takeovers, agents, timeline,
                      requests, workspace, jobs, scripts, checkpoints, checks, tasks, children, watches,
                      landings, reviews);
}

Result<Decided> Step::run(Input input) {
  T3_TRY(input.visit([this](auto& held) { return route(held); }));
  // Each part now does what follows from the new state.
  requests.driveOutside();
  workspace.closeSetup();
  turns.advance();
  children.deliverNews();
  checks.drive();
  tasks.enforceBudgets();
  tasks.settle();
  landings.drive();
  // The last three may have ended a run, put one back in the queue, or let go of the worktree.
  requests.driveOutside();
  turns.advance();
  agents.setDeadlines();
  landings.drive();
  watches.settleIfMerged();
  workspace.answerSharers();
  workspace.closeSetup();
  scripts.drive();
  checkpoints.take();
  checkpoints.dropRefsIfDeleted();
  turns.releaseBackgroundRun();
  tasks.tellParentOfRequests();
  life.emitIfChanged();
  return std::move(draft_.decided);
}

void Step::apply(AgentSaid input) {
  if (std::holds_alternative<TurnEnded>(input.event)) {
    tasks.refundDowntime(input.saidBy);
  }
  if (draft_.state.control.agent || std::holds_alternative<Notice>(input.event)) {
    std::visit([this](auto& event) { std::ignore = route(event); }, input.event);
  }
}

void Step::apply(const Tick& input) {
  life.tick();
  jobs.tick();
  scripts.tick();
  turns.tick();
  agents.tick(input.agentDiagnosis);
}

void Step::apply(Recover /*input*/) {
  workspace.recover();
  checks.inspect();
  tasks.recover();
  life.releaseAttachments();
  checkpoints.recover();
  jobs.recover();
  scripts.recover();
  agents.recover();
}

void Part::emit(ThreadChange change) {
  step_.life.summarize();
  dirty_ = false;
  addEvent(ThreadEvent{change, thread_});
}

void Part::emit(const Run& run, bool isNew) {
  if (unannounced_ == run.id) {
    unannounced_.reset();
    isNew = true;
  }
  touch();
  addEvent(RunEvent{isNew, run});
}

void Part::emit(const TurnItem& item) {
  touch();
  addEvent(ItemEvent{item});
}

void Part::tell(const ThreadId& threadId, Input input) {
  dirty_ = true;
  // A parent on another machine has no id here, and asks for news instead.
  if (!threadId.value.empty()) {
    addEffect(Tell{threadId, std::move(input)});
  }
}

void Part::notice(std::string_view text, SystemNotice about) {
  constexpr std::size_t maxNoticeBytes = 4096;
  // Nobody reads a companion's conversation.
  if (thread_.companionOf && !thread_.deletedAt) {
    tell(*thread_.companionOf, AgentSaid{Notice{fmt::format("In {}: {}", context_.projectRoot, text)}});
  }
  step_.timeline.addClosed(std::move(about), ItemStatus::Completed, keepHeadAndTail(text, maxNoticeBytes));
}

Message Part::systemMessage(std::string text) const {
  return {{context_.newId()}, std::move(text), {CreatedBy::System, CreationSource::Server}};
}

} // namespace t3::core
