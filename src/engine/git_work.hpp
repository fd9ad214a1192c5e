#pragma once

#include "shared.hpp"

#include "t3/git/git.hpp"

#include <atomic>
#include <set>

namespace t3::engine {

class Threads;

/// Carries out the threads' effects on git and files off the loop, and reports back. Each is safe to do
/// twice, and one that a thread has under way already is not started again.
class GitWork {
public:
  GitWork(Shared& shared, Threads& threads) : shared_(shared), threads_(threads) {}

  void start(const core::Thread& thread, const std::string& subdirectory, core::PrepareWorktree effect);
  void start(const core::ThreadState& state, core::TakeCheckpoint effect);
  void start(const core::ThreadState& state, const core::InspectChange& effect);
  void start(const core::ThreadState& state, core::FinishIntent effect);
  void start(const core::ThreadState& state, core::DropRefs effect);
  void start(const core::ThreadState& state, core::ReleaseAttachments effect);

  /// See `Engine::resolvePlan`.
  Async<Result<git::Base>> resolve(Path checkout, core::WorktreePlan plan);

  [[nodiscard]] bool isIdle() const { return running_.empty(); }

private:
  /// What the work has to tell the thread besides its result.
  using Notices = std::shared_ptr<std::vector<std::string>>;

  enum class Kind { Prepare, Checkpoint, Inspect, Intent, Drop, Release };

  struct Fetch {
    Path checkout;
    /// Once it has, it may miss what is pushed, so later launches share the next one.
    std::shared_ptr<std::atomic<bool>> hasBegun = std::make_shared<std::atomic<bool>>();
    std::vector<Callback<Result<git::Base>>> waiting{};
  };

  Async<Result<git::Base>> fetchBase(const Path& checkout, const core::WorktreePlan& plan);
  Async<Result<core::Input>> resolveAsInput(Path checkout, core::WorktreePlan plan);

  /// `failed` makes the input for an error.
  void run(const core::ThreadId& id, Kind kind, Async<Result<core::Input>> work,
           std::function<core::Input(const Error&)> failed, Notices notices = {});

  Shared& shared_;
  Threads& threads_;
  std::set<std::pair<core::ThreadId, Kind>> running_;
  /// Those under way, by repository and base. Each belongs to its job, so that a loop which ends frees it.
  std::map<std::string, std::weak_ptr<Fetch>> fetches_;
};

} // namespace t3::engine
