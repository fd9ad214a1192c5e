#pragma once

#include "shared.hpp"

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
  void start(const core::Thread& thread, core::FinishIntent effect);
  void start(const core::Thread& thread, core::DropRefs effect);
  void start(const core::Thread& thread, core::ReleaseAttachments effect);

  [[nodiscard]] bool isIdle() const { return running_.empty(); }

private:
  /// What the work has to tell the thread besides its result.
  using Notices = std::shared_ptr<std::vector<std::string>>;

  enum class Kind { Prepare, Checkpoint, Inspect, Intent, Drop, Release };

  /// `failed` makes the input for an error.
  void run(const core::ThreadId& id, Kind kind, std::string lane, std::function<Result<core::Input>()> work,
           std::function<core::Input(const Error&)> failed, Notices notices = {});

  Shared& shared_;
  Threads& threads_;
  std::set<std::pair<core::ThreadId, Kind>> running_;
};

} // namespace t3::engine
