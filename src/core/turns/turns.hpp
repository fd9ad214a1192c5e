#pragma once

#include "../part.hpp"

namespace t3::core {

/// The active run, from leaving the queue until its end, and how the latest run ended.
class Turns : public Part {
public:
  using Part::Part;
  void apply(const Interrupt& command);
  void apply(TurnBegan event);
  void apply(TurnEnded event);
  void apply(RemoteHeard input);
  void apply(const RemoteUnreached& input);

  /// For a part to note its own findings, such as the reply or the check's verdict. Never for the status.
  Run& active() { return *active_; }
  /// Begins the next run if it can, and drives the agent of a run that is starting.
  void advance();
  void sendPrompt();
  /// Begins a run that has no message.
  void beginOwnRun();
  void coverBackground();
  void setStatus(RunStatus status);
  void requeue();
  void retry(std::string text);
  void addUsage(const Usage& usage);
  /// When the running turn is interrupted, since the thread has moved to its worktree.
  void setLeaveBy(std::optional<Time> time) { leaveBy_ = time; }
  void tick();

  void interrupt(Interruption interruption);
  void finishInterruption();
  /// Interrupts the active run, or else stops the idle agent.
  void stop(Failure cause) { run_ ? interrupt({std::move(cause)}) : stopIdle(std::move(cause)); }
  void stopIdle(Failure cause);
  /// Records a run that only says that the work which earlier runs left open was stopped.
  void recordCutOff(const Failure& cause);

  /// The run may first wait for its checkpoint.
  void end(RunStatus status, std::optional<Failure> failure = {});
  void fail(FailureCode code, std::string why) { end(RunStatus::Failed, Failure{code, std::move(why)}); }
  /// Fails a run that has completed and waits for its checkpoint, or the one that is next in the queue.
  void failWaiting(Failure failure);
  void failNext(const Failure& failure);
  void finishWaiting();
  void recordEnd(Run& run, Ending ending);
  void releaseBackgroundRun();
  void setError(std::string message) { error_ = std::move(message); }
  void forgetFailure();
  void setRestingStatus(ThreadStatus status) { restingStatus_ = status; }
  void answerRemote(OwedAnswer answer) { remote_->answers.push_back(std::move(answer)); }

private:
  void beginNext();
  void complete();
  void finish(Ending ending);
  void finishRemote(RemoteProgress progress);

  std::optional<Run>& active_ = own().activeRun;
  std::optional<Run>& backgroundRun_ = own().control.backgroundRun;
  std::optional<Interruption>& interruption_ = own().control.interruption;
  std::optional<Ending>& ending_ = own().control.ending;
  std::int64_t& restartItem_ = own().control.restartItem;
  std::optional<Time>& leaveBy_ = own().control.leaveBy;
  ThreadStatus& restingStatus_ = own().control.restingStatus;
  std::optional<RemoteWork>& remote_ = own().control.remote;
  std::optional<RemoteChild>& remoteChild_ = own().thread.remoteChild;
  std::optional<Time>& startedAt_ = own().thread.latestRunStartedAt;
  std::optional<Time>& completedAt_ = own().thread.latestRunCompletedAt;
  std::optional<std::string>& error_ = own().thread.lastError;
  std::optional<FailureClass>& errorClass_ = own().thread.lastErrorClass;
  std::optional<Time>& limitResetAt_ = own().thread.usageLimitResetAt;
};

/// The time in which a person has the conversation, in the provider's own terminal interface. It is a run
/// with no message, which waits for them. So all that waits for a turn waits for it, and its edits are that
/// turn's.
class Takeovers : public Part {
public:
  using Part::Part;
  Result<> apply(TakeOver command);
  Result<> apply(HandBack command);

private:
  void takeIn(HandBack command);

  std::optional<Takeover>& takeover_ = own().control.takeover;
  std::optional<Time>& attachedAt_ = own().thread.attachedAt;
};

/// Going on with a run that a restart or a provider's usage limit has cut off.
class Recovery : public Part {
public:
  using Part::Part;
  void apply(DaemonStopping input);
  Result<> apply(ChooseLimitRecovery command);
  void apply(ResumeAfterLimit input);

  bool endLostRun(const AgentExited& exit);
  void beginContinuation();
  void dropContinuation() { dirty_ |= std::exchange(continuation_, std::nullopt).has_value(); }
  bool holdForLimit(const Run* next);
  /// Fails the active run, unless it has met a limit and another provider can take it.
  void failOrFallBack(Failure failure);
  void noteEnd(const Run& run);
  void forgetLimit();
  void forgetResumes() { fruitlessResumes_ = 0; }
  /// Nothing starts by itself after this.
  void cancel();

private:
  [[nodiscard]] bool mayContinue() const;
  Unfinished markContinued();
  void addSuccessor(Unfinished unfinished, bool unprompted);
  bool fallBack(const Failure& failure);
  void choose(bool autoResume, bool snooze);

  std::optional<Unfinished>& continuation_ = own().control.continuation;
  std::optional<Unfinished>& limited_ = own().control.limited;
  std::int64_t& fruitlessResumes_ = own().control.fruitlessResumes;
  std::optional<KnownLimit>& hold_ = own().control.limitHold;
  std::optional<LimitRecovery>& choice_ = own().thread.limitRecovery;
};

} // namespace t3::core
