#pragma once

// What a thread makes: tasks, and several threads at once.

#include "t3/contract/tasks.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

struct OpenedTask {
  core::TaskId id;
  /// Why it is where it is, if that was left to the daemon.
  std::optional<core::Placement> placement;
};

/// Here or on a linked machine.
Async<Result<OpenedTask>> openTask(Context& context, DelegateTask::Args args);

/// In the calling thread's checkout, all or none.
Async<Result<engine::Accepted>> launchAll(Context& context, const std::vector<NewThread>& threads);

/// One of the calling thread's tasks.
Result<core::DelegatedTask> ownTask(const Context& context, const core::TaskId& id);

/// Whether the thread may open another task. `dependencies` were open when they were last read.
Result<> checkRoom(engine::Engine& engine, const core::ThreadId& parent,
                   const std::vector<core::TaskId>& dependencies);

} // namespace t3::workflows
