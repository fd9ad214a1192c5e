#pragma once

// A task for another machine, as its parent opens it.

#include "t3/contract/tasks.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

struct TaskSite {
  /// Empty for this machine.
  std::optional<std::string> environmentId;
  /// Why, if it was left to the daemon.
  std::optional<core::Placement> placement;
};

Async<Result<TaskSite>> chooseSite(Context& context, const TaskSetup& setup, core::Thread own);
/// The command that makes the stand-in for a task, once the other machine has said that it would take it.
Async<Result<engine::Command>> planRemoteTask(Context& context, const TaskSetup& setup,
                                              store::ThreadRecord own, std::string environmentId,
                                              core::SendMessage brief, std::string title);
/// Gives the other machine a moment to make its thread.
Async<bool> awaitRemoteStart(Context& context, core::ThreadId id);

} // namespace t3::workflows
