#pragma once

#include "../part.hpp"

namespace t3::core {

/// Where the thread works: its worktree from making to removal, and changes to its checkout.
class Workspace : public Part {
public:
  using Part::Part;
  void apply(BaseResolved input);
  void apply(const WorktreeMade& input);
  void apply(WorktreePopulated input);
  void apply(WorktreeFailed input);
  void apply(const CompanionPrepared& input);
  void apply(const FollowLanding& input);
  Result<> apply(MoveToWorktree command);
  Result<> apply(StopIdleAgent command);
  void apply(const WorktreeSaved& command);
  void apply(WorktreeRemoved command);
  void apply(ForgetWorktree command);
  Result<> apply(RestoreWorktree command);
  void apply(MovePaths command);
  Result<> apply(BeginIntent command);
  Result<> apply(const IntentDone& command);
  void apply(const IntentFinished& input);

  bool lacksWorktree();
  /// None for a companion, or for a thread that shares another's worktrees.
  [[nodiscard]] std::span<const Companion> ownCompanions() const;
  void beginPreparing();
  /// Asks for the next step of the preparation, if one is under way.
  void prepare();
  void stopPreparing();
  /// Tells the threads that wait for this one's worktree how its preparation has ended.
  void answerSharers();
  void scriptEnded(const std::optional<std::string>& problem, std::string_view output);
  void closeSetup();
  /// What a teardown does to the files is no part of the change either.
  void beginTeardownSpan();
  void noteSnapshot(const CheckpointOrder& order, const std::optional<Checkpoint>& checkpoint);
  void followBranch(const std::optional<std::string>& branch);
  [[nodiscard]] Result<> checkUpdate(const UpdateMetadata& command) const;
  void update(const UpdateMetadata& command);
  void retire() { plan_->retired = true; }
  /// What its setup started is gone, or about to be.
  void noteDown();
  /// The first of the teardown scripts is no longer owed.
  void dropTeardownScript();
  /// Its change is against this branch from now on.
  void retarget(const std::string& branch);
  /// No turn starts meanwhile.
  [[nodiscard]] bool isBeingChanged() const;
  void recover();

private:
  void emitMetadata();
  [[nodiscard]] std::vector<ThreadId> companionsAway() const;
  void renew();
  void finishPreparing();
  void finishMove();
  void beginSetup();
  void runNextScript();
  void stopUnfinishedSetup();

  Nullable<std::string>& branch_ = own().thread.branch;
  Nullable<std::string>& path_ = own().thread.worktreePath;
  std::string& subdirectory_ = own().control.subdirectory;
  std::optional<WorktreePlan>& plan_ = own().control.worktree;
  bool& preparing_ = own().control.preparing;
  std::optional<std::string>& error_ = own().control.preparationError;
  std::vector<Script>& scripts_ = own().control.setupScripts;
  std::optional<Move>& move_ = own().control.move;
  std::optional<Intent>& intent_ = own().control.intent;
  std::vector<ThreadId>& awaited_ = own().control.awaitedCompanions;
};

/// The one shell command that a thread may have running: a setup script, a check or an outside command.
class Jobs : public Part {
public:
  using Part::Part;
  void apply(const JobOutput& input);
  void apply(const JobEnded& input);

  void launch(std::string_view title, std::string command, Duration timeout, bool isOutside = false);
  void stop();
  void forgetTimeout() { job_->timedOut = false; }
  void tick();
  void recover();

private:
  std::optional<ShellJob>& job_ = own().control.job;
};

/// The scripts that run beside the thread's turns: those that a person starts, what a setup leaves running,
/// and the teardown.
class Scripts : public Part {
public:
  using Part::Part;
  Result<> apply(RunScript command);
  void apply(const StopScripts& command);
  void apply(TearDown command);
  void apply(SharerLeft input);
  void apply(const ScriptEnded& input);

  void launch(Script script, ScriptRole role);
  void adopt(const ShellJob& job, Script script, std::uint64_t outputOffset);
  /// The thread has settled or landed, or was archived or deleted.
  void windUp();
  void stopAll(ScriptStop cause = ScriptStop::Asked);
  void stopSetup();
  /// Ends what an earlier setup has left if another is to run. False until that and any teardown are over.
  bool makeWayForSetup();
  void drive();
  void tick();
  void recover();

private:
  const ScriptRun& add(ScriptRun run);
  void stop(ScriptRun& run, ScriptStop cause);
  void stopEach(ScriptRole role, bool onlyIfStopsOnSettle = false);
  [[nodiscard]] bool isRunning(ScriptRole role) const;
  [[nodiscard]] bool owesTeardown() const;
  void wantTeardown();
  void tearDownCompanions();
  void beginTeardown();
  void reportFailure(const ScriptRun& run, std::string_view output);

  std::vector<ScriptRun>& runs_ = own().control.scriptRuns;
  TeardownStage& teardown_ = own().control.teardown;
  int& launches_ = own().control.teardownLaunches;
};

} // namespace t3::core
