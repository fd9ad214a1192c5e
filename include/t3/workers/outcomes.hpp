#pragma once

#include "t3/engine/engine.hpp"
#include "t3/workflows/context.hpp"
#include "t3/workflows/locks.hpp"

#include <set>

namespace t3::core {
struct Firing;
}

namespace t3::workers {

using namespace workflows;

/// Follows the runs that firings have started, and records how each ended. All of it follows from what is
/// stored, so a crash loses nothing.
class Outcomes final : private engine::Observer {
public:
  Outcomes(engine::Engine& engine, ScheduleLocks& locks)
      : Observer(engine.feed(), std::nullopt), engine_(engine), locks_(locks) {}

  void start();

private:
  void onCommit(const engine::SharedBatch& batch) override;
  void lookSoon(const core::ThreadId& id);
  void lookAtChanged();
  Async<Result<>> lookAt(core::ThreadId id);
  Async<Result<>> record(core::Firing firing, core::Run last);

  engine::Engine& engine_;
  ScheduleLocks& locks_;
  std::set<core::ThreadId> followed_;
  std::set<core::ThreadId> changed_;
  std::set<core::ThreadId> beingLookedAt_;
  engine::Timer timer_{engine_.loop()};
};

} // namespace t3::workers
