#pragma once

#include "../part.hpp"

namespace t3::core {

/// The delegated task that this thread works on, and the budgets of that task and of the thread's launch.
class Tasks : public Part {
public:
  using Part::Part;
  void apply(const DependencyEnded& input);
  void apply(StopTask input);
  Result<> apply(SubmitOutput command);
  void apply(const UsageSoFar& event);
  void apply(const UsageAdded& event);
  void apply(const UsageBelow& input);

  void open(DelegatedTask task, std::string prompt);
  void setRun(const RunId& id);
  void noteReply(const TurnItem& item);
  void noteRemoteResult(const RemoteProgress& progress);
  void noteEnd(const Run& run);
  /// Reminds the agent of the output that the task lacks. The second time, it fails the run.
  void demandOutput();
  void stopIfQueued(const Failure& cause);
  /// Ends the task if nothing is left of its work, and tells its parent.
  void settle();
  void tellParentOfRequests();
  /// `total` is for the whole turn, part of which may have been charged.
  void chargeTurn(const Usage& total);
  void resetCharge() { charged_ = {}; }
  void refundDowntime(std::optional<Time> workEndedAt);
  void enforceBudgets();
  void recover();

private:
  [[nodiscard]] Usage priced(Usage usage) const;
  void charge(const Usage& usage);
  void stop(Failure cause);
  void stopThread(const Failure& cause);

  std::optional<DelegatedTask>& task_ = own().control.task;
  std::optional<Budget>& budget_ = own().control.budget;
  Usage& charged_ = own().control.charged;
  std::optional<Usage>& used_ = own().thread.usage;
  std::optional<Time>& catchUpUntil_ = own().control.catchUpUntil;
  std::optional<Time>& refundedUntil_ = own().control.refundedUntil;
};

/// The tasks that this thread has delegated, and how its agent hears of them.
class Children : public Part {
public:
  using Part::Part;
  void apply(const TaskOpened& input);
  void apply(TaskAsked input);
  void apply(const TaskBlocked& input);
  void apply(const TaskEnded& input);
  void apply(const CancelChild& command);
  void apply(const Acknowledge& command);

  /// Those that are open, or whose results the agent has yet to hear.
  [[nodiscard]] std::int64_t pendingCount() const;
  void cancelAll(const Failure& cause);
  void deliverNews();

private:
  Child* find(const TaskId& id) { return findBy(children_, id, &Child::taskId); }
  void cancel(Child& child, Failure cause);
  void addNews(News news);

  std::vector<Child>& children_ = own().control.children;
  std::vector<News>& news_ = own().control.news;
  std::optional<Time>& wakeAt_ = own().control.wakeAt;
};

inline bool isPastCap(const Failure& cause) {
  return cause.code == FailureCode::DeadlineExceeded || cause.code == FailureCode::BudgetExceeded;
}

} // namespace t3::core
