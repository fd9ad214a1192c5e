#pragma once

#include "t3/core/ids.hpp"
#include "t3/engine/loop.hpp"

namespace t3::ops {

/// Whoever changes a task holds its lock from reading it until the commit, so the store is its only state.
class TaskLocks {
public:
  using Hold = std::shared_ptr<void>;
  enum class Place { Last, First };

  explicit TaskLocks(engine::Loop& loop);
  TaskLocks(const TaskLocks&) = delete;
  ~TaskLocks();

  Task<Hold> take(core::ScheduleId id, Place place = Place::Last);

private:
  struct Lines;
  std::shared_ptr<Lines> lines_;
};

} // namespace t3::ops
