#pragma once

#include "t3/core/decide.hpp"

namespace t3::core {

/// One input being applied to one thread. Each `apply` checks all that it needs before it changes
/// anything. The members are defined in the file that each group names.
class Step {
public:
  Step(ThreadState& state, const Context& context)
      : state_(state), thread_(state.thread), control_(state.control), context_(context) {}

  Result<Decided> run(Input input);

private:
  // step.cpp: recording changes
  void emit(ThreadChange change);
  void emit(const Run& run);
  void emit(const TurnItem& item);
  void emitMetadata();
  void summarize();

  // thread_life.cpp
  Result<> apply(CreateThread command);
  Result<> apply(InheritHistory command);
  Result<> apply(AdoptConversation command);
  Result<> apply(ReceiveTransfer command);
  Result<> apply(UpdateMetadata command);
  Result<> apply(Configure command);
  Result<> apply(Organize command);

  void selectModel(ModelSelection selection);
  [[nodiscard]] Result<> checkMetadata(const UpdateMetadata& command) const;
  void closeDown(const Failure& cause);
  void wake();

  // deletion.cpp
  Result<> apply(AttachmentsReleased input);
  Result<> deleteThread(bool onlyIfUnused);
  void noteAttachments(const std::vector<Attachment>& attachments);
  void releaseAttachments();

  // paths.cpp
  Result<> apply(MovePaths command);

  // queue.cpp: messages on their way to the agent
  Result<> apply(SendMessage command);
  Result<> apply(ResumeQueue command);
  Result<> apply(const CancelQueued& command);
  Result<> apply(EditQueued command);
  Result<> apply(const ReorderQueued& command);
  Result<> apply(const StartQueued& command);
  Result<> apply(const PromoteQueued& command);
  Result<Delivery> chooseDelivery(const SendMessage& command) const;
  Result<std::size_t> findQueued(const RunId& id) const;
  [[nodiscard]] bool canSteer() const;
  RunId addRun(Message message, bool freshContext, std::optional<RunId> chosenId = {});
  void enqueue(SendMessage command);
  void requeue();
  void steer(Message message, InputIntent intent, bool isWake = false);
  void moveQueued(std::size_t from, std::size_t to);
  void cancelQueued(std::size_t index, std::string why, FailureCode code = FailureCode::Stopped);
  void holdQueue();

  // delivery.cpp: messages that no agent has taken yet
  void on(const PromptSettled& event);
  PendingMessage& showMessage(const Message& message, InputIntent intent);
  void closeMessages(const std::function<bool(const PendingMessage&)>& which, ItemStatus status);
  void closeMessage(const MessageId& id, ItemStatus status);
  void carryMessages(StartTurn& start);
  void noteWork();
  void lapseMessage(const MessageId& id);
  void lapseOpeningMessages();
  void returnSteers();

  // runs.cpp: the active run
  Result<> apply(const Interrupt& command);
  Result<> apply(Recover input);

  void on(TurnEnded event);
  void advance();
  void forgetFailure();
  void completeTurn();
  void beginNextRun();
  bool breaksLoop(const Run& run);
  void startTurn();
  void interrupt(Interruption interruption);
  void finishInterruption();
  void endRun(RunStatus status, std::optional<Failure> failure);
  void finishRun(Ending ending);
  void finishWaiting();

  // continuation.cpp: runs that a restart cuts off
  Result<> apply(DaemonStopping input);
  [[nodiscard]] bool mayContinue() const;
  Unfinished markContinued();
  bool continueLostRun(const AgentExited& exit);
  void beginContinuation();
  void addSuccessor(Unfinished unfinished, bool unprompted);

  // limits.cpp: usage limits
  bool holdForLimit(const Run* next);
  Result<> apply(ChooseLimitRecovery command);
  Result<> apply(ResumeAfterLimit input);
  void failRun(Failure failure);
  bool fallBack(const Failure& failure);
  void noteLimit(const Run& run);
  void setLimitRecovery(bool autoResume, bool snooze);
  void dropRecovery();

  // watches.cpp: pull requests
  Result<> apply(const LinkPullRequests& command);
  Result<> apply(const UnlinkPullRequests& command);
  Result<> apply(const WatchPullRequest& command);
  Result<> apply(const UnwatchPullRequest& command);
  Result<> apply(const PullRequestsRead& input);
  void setLinks(std::vector<PullRequestLink> links);
  void endWatches();
  void settleIfMerged();

  // worktrees.cpp
  Result<> apply(MoveToWorktree command);
  Result<> apply(StopIdleAgent command);
  Result<> apply(const WorktreeSaved& command);
  Result<> apply(WorktreeRemoved command);
  Result<> apply(ForgetWorktree command);
  Result<> apply(RestoreWorktree command);
  Result<> apply(BaseResolved input);
  Result<> apply(WorktreeMade input);
  Result<> apply(WorktreePopulated input);
  Result<> apply(WorktreeFailed input);
  bool lacksWorktree();
  bool lacksSharedWorktree();
  void answerSharers();
  void followBranch(const std::optional<std::string>& branch);
  void finishPreparing();
  void beginPreparing();
  void stopPreparing();
  void prepare();
  void finishMove();
  void runNextScript();
  void scriptEnded(const std::string& problem, std::string_view output);

  // jobs.cpp: shell commands
  Result<> apply(const JobOutput& input);
  Result<> apply(const JobEnded& input);
  void launchJob(std::string_view title, std::string command, Duration timeout, bool isOutside = false);
  void stopJob();

  // checkpoints.cpp
  Result<> apply(CheckpointTaken input);
  Result<> apply(RefsDropped input);
  void orderStart();
  bool orderEnd(const Run& run, RunStatus status);
  void orderCheckpoint(CheckpointOrder order);
  void takeCheckpoint();
  void checkpointFailed(const CheckpointOrder& order, const std::string& error);
  void judgeMerge(const Checkpoint& checkpoint);
  void recordCheckpoint(const CheckpointOrder& order, Checkpoint checkpoint);
  void noteRepository(const std::string& repository);
  [[nodiscard]] DropRefs owedDrop() const;
  void dropRefsIfDeleted();

  // checks.cpp: what a turn must pass
  void judgeTurn();
  void driveCheck();
  void askForCheck(std::string title, std::string text, RequestKind kind);
  void inspectChange();
  Result<> apply(ChangeInspected input);
  void clearChange();
  void endCheck(Verification verification);
  void answerCheck(const Response& response);
  void checkEnded(const std::string& problem, std::optional<std::int64_t> exitCode, std::string_view output);
  void stopChecking();
  void tryAgain(std::string text);
  Result<> apply(SubmitOutput command);

  // outside.cpp: commands that a sandboxed agent may run only with approval
  Result<> apply(RunOutside command);
  Result<> apply(const OutsideHeard& input);
  [[nodiscard]] bool mayRunOutside() const;
  [[nodiscard]] std::optional<std::size_t> ruleForOutside(const RequestOpened& request) const;
  void settleOutside(const Request& request);
  void driveOutside();
  void outsideEnded(const ShellJob& job, const JobEnded& ended);

  // work_state.cpp
  [[nodiscard]] std::int64_t pendingTasks() const;
  [[nodiscard]] std::optional<Awaited> awaitedNow() const;
  [[nodiscard]] WorkState stateNow() const;
  void tellParentOfRequests();
  Result<> apply(const TaskBlocked& input);

  // budgets.cpp
  void catchUp();
  void workEndedAt(std::optional<Time> endedAt);
  void on(const UsageSoFar& event);
  void chargeTurn(const Usage& total);
  Result<> apply(const UsageBelow& input);
  void enforceBudgets();
  void stopThread(Failure cause);

  // tasks.cpp: the child's side
  Result<> apply(const DependencyEnded& input);
  Result<> apply(StopTask input);
  Result<> apply(const AwaitJobs& command);
  void tell(const ThreadId& threadId, Input input);
  void openTask(DelegatedTask task, std::string prompt);
  void noteForTask(const Run& run);
  void stopTask(Failure cause);
  void settleTask();

  // wakes.cpp: the parent's side
  Result<> apply(const TaskOpened& input);
  Result<> apply(TaskAsked input);
  Result<> apply(const TaskEnded& input);
  Result<> apply(const CancelChild& command);
  Result<> apply(const Acknowledge& command);
  void cancelChild(Child& child, Failure cause);
  void cancelChildren(const Failure& cause);
  void addNews(News news);
  void deliverNews();

  // stand_ins.cpp: a task that another machine does
  Result<> apply(RemoteHeard input);
  Result<> apply(const RemoteUnreached& input);
  void mirrorRequests(std::vector<RemoteRequest> requests);
  void showRemoteStatus(RunStatus status);
  void finishRemoteRun(RemoteProgress progress);

  // shares.cpp: a guest
  Result<> apply(SetShare command);
  Result<> apply(ClaimShare command);
  Result<> apply(GuestWrote command);
  Result<> apply(const SettleGuestMessage& command);
  void endShare();

  // intents.cpp
  Result<> apply(BeginIntent command);
  Result<> apply(const IntentDone& command);
  Result<> apply(const IntentFinished& input);
  void recoverIntent();

  // setups.cpp: telling what a worktree's setup made
  void beginSetup();
  void closeSetup();
  void noteSetup(const CheckpointOrder& order, const std::optional<Checkpoint>& checkpoint);

  // reverts.cpp
  Result<> apply(Revert command);
  Result<> apply(UndoRevert command);
  void amend(Run run);

  // agents.cpp: the agent process
  Result<> apply(const Tick& input);
  Result<> apply(AgentSaid input);
  Result<> apply(AgentExited input);
  Result<> apply(const AllocationChanged& input);
  void on(AgentReady event);
  void on(SessionBound event);
  void on(ModelReported event);
  void on(AgentFailed event);
  [[nodiscard]] AgentSetup wantedSetup() const;
  void driveAgent();
  void launchAgent();
  void stopAgent();
  void noteFolderBeforeMove();
  void chooseProviderThread();
  void openProviderThread(bool withHandoff);
  void newProviderThread(const std::string& instanceId, std::int64_t firstRunOrdinal);
  void agentFailed(Failure failure);

  // background.cpp
  void on(BackgroundChanged event);
  void on(TurnBegan event);
  void on(ContextFill event);
  void on(WindowsReported event);
  void on(const UsageAdded& event);
  void beginOwnRun();
  void accountForBackground();
  void stopIdleAgent(Failure cause);
  void timeJobs();
  void keepIdleDeadline();

  // timeline.cpp: items
  Result<> apply(FlushText input);
  Result<> apply(AgentFault input);
  void on(TextDelta event);
  void on(const TextEnded& event);
  void on(ItemUpdated event);
  void on(const OutputDelta& event);
  void on(const Notice& event);
  TurnItem newItem(ItemDetail detail, ItemStatus status, std::string text);
  void addClosedItem(ItemDetail detail, ItemStatus status, std::string text);
  OpenItem& addOpenItem(TurnItem item);
  void takeOutput(OpenItem& open) const;
  void closeItem(std::int64_t ordinal, ItemStatus status);
  void closeItems(ItemStatus status);
  void preview(const TurnItem& item, Role role);

  // requests.cpp
  Result<> apply(Respond command);
  Result<> apply(AnswerPlan command);
  Result<> apply(AskSecret command);
  Result<> apply(const ExpireSecret& command);
  void closeSecretRequests();
  void closeLinkRequests();
  Result<> settleSecret(std::size_t index, Respond command);
  void on(RequestOpened event);
  void answerByRule(std::size_t rule);
  void on(const RequestWithdrawn& event);
  void addRequest(RequestOpened event, AgentId agentId, std::optional<std::size_t> rule,
                  std::optional<RequestId> chosenId = {});
  void closeRequest(std::size_t index, RequestStatus status);
  void closeRequests(RequestStatus status);

  ThreadState& state_;
  Thread& thread_;
  Control& control_;
  const Context& context_;
  Decided decided_;
  /// Something has changed since the thread's record was last emitted.
  bool dirty_ = false;
  /// The oldest order is to be carried out, once this step has had its say on it.
  bool takesCheckpoint_ = false;
  /// A run made in this step that no event has shown yet.
  std::optional<RunId> unannounced_;
};

} // namespace t3::core
