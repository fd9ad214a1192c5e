#pragma once

#include "../part.hpp"

namespace t3::core {

/// The thread's agent: its process, its conversation at the provider, and its background work.
class Agents : public Part {
public:
  using Part::Part;
  void apply(AgentReady event);
  void apply(SessionBound event);
  void apply(ModelReported event);
  void apply(ContextFill event) { edit(contextWindow_) = event; }
  void apply(WindowsReported event);
  void apply(BackgroundChanged event);
  void apply(AgentFailed event);
  void apply(AgentExited input);
  void apply(const AllocationChanged& input);
  void apply(const AwaitJobs& command);

  /// Takes the next step towards an agent that has the active run's prompt.
  void drive();
  void interrupt();
  void stop();
  void noteTurnEnd() { edit(agent_)->lastTurnEndedAt = context_.now; }
  void resetLaunches() { launches_ = 0; }
  std::vector<Overflow>& overflows() { return agent_->overflows; }
  void setDeadlines();
  void tick(const std::string& diagnosis);
  void recover();

  /// Keeps the conversation for the active run, or opens a new one.
  void chooseConversation();
  void openConversation(const std::string& instanceId, std::int64_t firstRun,
                        std::optional<std::string> nativeId = {});
  void setFork(std::optional<NativeFork> fork) { fork_ = std::move(fork); }
  void rewind(std::optional<NativeFork> fork, bool hasMessages);
  void undoRewind(const Reversion& reversion);

private:
  void launch(AgentSetup setup);
  void replaceConversation(bool withHandoff);
  void failOrRetry(Failure failure);

  std::optional<Agent>& agent_ = own().control.agent;
  int& launches_ = own().control.launches;
  std::optional<bool>& awaitsAllocation_ = own().thread.awaitsAllocation;
  std::optional<ProviderThread>& conversation_ = own().providerThread;
  Nullable<ProviderThreadId>& conversationId_ = own().thread.activeProviderThreadId;
  std::optional<ContextFill>& contextWindow_ = own().thread.contextWindow;
  std::optional<NativeFork>& fork_ = own().control.fork;
  bool& rewound_ = own().control.rewound;
  std::vector<BackgroundTask>& background_ = own().thread.pendingBackgroundTasks;
  std::vector<std::string>& awaitedJobs_ = own().control.awaitedJobs;
  bool& hasNewJob_ = own().control.hasNewJob;
  std::optional<Time>& jobsCountUntil_ = own().control.jobsCountUntil;
};

} // namespace t3::core
