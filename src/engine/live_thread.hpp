#pragma once

#include "agent_host.hpp"
#include "job_host.hpp"
#include "script_host.hpp"
#include "shared.hpp"
#include "transcript_watch.hpp"

namespace t3::engine {

class Threads;

/// A thread in memory: its state, its agent, and what has been decided since the last commit.
class LiveThread final : public std::enable_shared_from_this<LiveThread>, private AgentHost::Owner {
public:
  LiveThread(Shared& shared, Threads& threads, core::ThreadId id, core::ThreadState state);

  /// Takes up the agent and the effects of a thread that was just loaded.
  void recover(std::optional<store::AgentCursor> cursor, std::vector<store::AgentInput> inputs);

  /// Applies all of the inputs, or none. Nothing leaves the daemon until `commit`.
  Result<core::Outcome> apply(std::vector<core::Input> inputs);
  /// Says whether it would take them, and changes nothing.
  Result<> rehearse(const std::vector<core::Input>& inputs);

  /// Gives another thread an input, as part of the next commit.
  void tell(core::Tell tell) { tells_.push_back(std::move(tell)); }

  /// Applies an input that cannot be refused, and commits.
  void report(core::Input input);
  /// Adds what was decided here, and in each thread that this one tells something, to `transaction`. Commits
  /// that, then carries out the effects.
  void commit(store::Transaction transaction = {}, Callback<Result<core::Sequence>> done = {});

  [[nodiscard]] const core::ThreadId& id() const { return id_; }
  [[nodiscard]] const core::ThreadState& state() const { return state_; }
  [[nodiscard]] const AgentHost* agent() const { return agent_.get(); }
  [[nodiscard]] bool hasProcess() const { return agent_ || job_ || !scripts_.empty(); }
  [[nodiscard]] bool isCommitting() const { return commitsInFlight_ > 0; }

private:
  void onAgentInput(core::Input input) override;
  void onAgentPause() override;
  void onAgentInputTaken() override;
  void onAllocation(core::AllocationChanged change) override;
  void onAgentExit(core::AgentExited exit) override;

  core::Context context();
  std::optional<core::WorktreeOwner> worktreeOwner();
  bool sharesWorktree();
  bool hasActiveSharer();
  bool hasReadyWorktree(const core::ThreadId& id);
  /// It exists while that script runs in a folder that was made only for it.
  [[nodiscard]] Path standInMarkOf(const core::AgentId& id) const;
  Result<core::Outcome> decideOne(core::Input input);
  void decideFollowUps();
  std::vector<std::shared_ptr<LiveThread>> deliverTells();
  std::vector<Callback<>> addTo(store::Transaction& transaction);
  void setTimer();
  Result<process::Command> equip(process::Command command, const core::AgentId& id,
                                 const std::optional<Provider>& provider,
                                 const drivers::LaunchRequest& request);
  void showRefusedHosts();
  void hostJob(const core::ShellJob& job);
  void onJobInput(core::Input input);
  void hostScript(const core::ScriptRun& run);
  void onScriptEnd(core::ScriptEnded input);
  Callback<> withScript(const core::AgentId& id, Callback<JobHost&> action);
  void discardKeeperLater(Path folder);
  Callback<> withJob(Callback<JobHost&> action);
  Callback<> withAgent(Callback<AgentHost&> action);

  void carryOut(core::StartTurn effect);
  void carryOut(core::SteerTurn effect);
  void carryOut(core::InterruptTurn effect);
  void carryOut(const core::AnswerAgent& effect);
  void carryOut(core::LaunchAgent effect);
  void carryOut(const core::StopAgent& effect);
  void carryOut(core::PrepareWorktree effect);
  void carryOut(const core::LaunchJob& effect);
  void carryOut(core::StopJob effect);
  void carryOut(const core::LaunchScript& effect);
  void carryOut(const core::AdoptScript& effect);
  void carryOut(const core::StopScript& effect);
  void carryOut(core::Tell effect) { tell(std::move(effect)); }
  void carryOut(core::HideItems effect) { write_.hides = effect; }
  void carryOut(const core::NoteLimit& effect);
  void carryOut(core::DropAttachments effect);
  void carryOut(core::RecordWindows effect) { write_.windows.push_back(std::move(effect)); }
  void carryOut(core::RecordUsage effect) { write_.usage.push_back(std::move(effect)); }
  void carryOut(core::CopyItems effect) { write_.inherits = std::move(effect); }
  void carryOut(core::MovePaths effect) { write_.moves = std::move(effect.moves); }
  /// The rest are for `GitWork`.
  void carryOut(auto effect);

  Shared& shared_;
  Threads& threads_;
  core::ThreadId id_;
  core::ThreadState state_;
  std::shared_ptr<AgentHost> agent_;
  std::shared_ptr<JobHost> job_;
  std::map<core::AgentId, std::unique_ptr<ScriptHost>> scripts_;
  TranscriptWatch transcript_;
  Timer timer_;
  std::optional<Time> timerDeadline_;
  /// As of its last commit.
  bool awaitedOwnWork_;

  /// Inputs that arose while another was being applied.
  std::vector<core::Input> followUps_;
  bool deciding_ = false;
  bool textGrew_ = false;

  std::vector<core::Tell> tells_;
  std::vector<core::Event> events_;
  store::ThreadWrite write_;
  std::vector<Callback<>> afterCommit_;
  int commitsInFlight_ = 0;
};

} // namespace t3::engine
