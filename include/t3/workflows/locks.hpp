#pragma once

#include "t3/core/ids.hpp"
#include "t3/engine/loop.hpp"

namespace t3::workflows {

/// Whoever changes a task holds its lock from reading it until the commit, so the store is its only state.
class ScheduleLocks {
public:
  using Hold = std::shared_ptr<void>;
  enum class Place { Last, First };

  explicit ScheduleLocks(engine::Loop& loop);
  ScheduleLocks(const ScheduleLocks&) = delete;
  ~ScheduleLocks();

  Async<Hold> take(core::ScheduleId id, Place place = Place::Last);

private:
  struct Lines;
  std::shared_ptr<Lines> lines_;
};

} // namespace t3::workflows
