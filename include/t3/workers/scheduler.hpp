#pragma once

#include "t3/engine/lone_job.hpp"
#include "t3/store/automation.hpp"
#include "t3/workflows/context.hpp"
#include "t3/workflows/locks.hpp"

namespace t3::workers {

using namespace workflows;

/// Turns slots that are due into firings, and sends the pending firings of each task in order. It has one
/// timer, for whatever is due first, and keeps no idle task in memory.
class Scheduler final : private engine::Observer {
public:
  Scheduler(engine::Engine& engine, ScheduleLocks& locks)
      : Observer(engine.feed(), std::nullopt), engine_(engine), locks_(locks) {}

  void start() { wake(); }

private:
  /// Why a firing sends nothing.
  struct Obstacle {
    core::FiringStatus status = core::FiringStatus::Skipped;
    std::string why;
  };

  /// A firing stays pending until its thread changes, or this time comes.
  struct Parking {
    core::ThreadId threadId;
    Time until = Time::max();
  };

  void onCommit(const engine::SharedBatch& batch) override;
  void wake();
  void startDue();
  Async<Result<>> work(core::ScheduleId id);
  Async<Result<>> takeSlots(core::ScheduleId id);

  // dispatch.cpp
  [[nodiscard]] std::optional<Parking> findParking(const core::Schedule& task,
                                                   const core::Firing& firing) const;
  Async<Result<>> send(core::Schedule task, core::Firing firing);
  Async<std::optional<Obstacle>> findObstacle(const core::Schedule& task, const core::Firing& firing);
  Async<std::optional<Obstacle>> runPrecheck(const core::Schedule& task, engine::LoneJob::Request request);

  engine::Engine& engine_;
  ScheduleLocks& locks_;
  /// Tasks that are being worked on, for ever, or that rest after a fault.
  std::map<core::ScheduleId, Time> busyUntil_;
  std::map<core::ScheduleId, Parking> parked_;
  std::map<core::ScheduleId, std::unique_ptr<engine::LoneJob>> prechecks_;
  engine::Timer timer_{engine_.loop()};
};

Async<Result<>> save(engine::Engine& engine, store::AutomationChanges changes);

} // namespace t3::workers
