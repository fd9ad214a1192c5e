#pragma once

#include "locks.hpp"

#include "t3/engine/engine.hpp"

#include <set>

namespace t3::core {
struct Firing;
}

namespace t3::ops {

/// Follows the runs that firings have started, and records how each ended. All of it follows from what is
/// stored, so a crash loses nothing.
class Outcomes final : private engine::Observer {
public:
  Outcomes(engine::Engine& engine, TaskLocks& locks)
      : Observer(engine.feed(), std::nullopt), engine_(engine), locks_(locks) {}

  void start();

private:
  void onCommit(const engine::SharedBatch& batch) override;
  void lookSoon(const core::ThreadId& id);
  void lookAtChanged();
  Task<Result<>> lookAt(core::ThreadId id);
  Task<Result<>> record(core::Firing firing, core::Run last);

  engine::Engine& engine_;
  TaskLocks& locks_;
  std::set<core::ThreadId> followed_;
  std::set<core::ThreadId> changed_;
  std::set<core::ThreadId> beingLookedAt_;
  engine::Timer timer_{engine_.loop()};
};

} // namespace t3::ops
