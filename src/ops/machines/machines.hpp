#pragma once

// What the rest of the operations need of other machines.

#include "../table.hpp"

namespace t3::ops {

// forward.cpp
/// Has the machine that `environmentId` names answer the call.
Reply forward(Call& call);

// environments.cpp
/// Makes the link that an agent asked for, with the user's answers, and gives the input that says so.
Task<Result<core::Input>> grantLink(const Call& call, core::RequestId id, core::SecretPrompt prompt);
/// Null for any other operation.
Json machineResultSchema(std::string_view operation);

// remote_tasks.cpp
struct TaskSite {
  /// Empty for this machine.
  std::optional<std::string> environmentId;
  /// Why, if it was left to the daemon.
  Json placement;
};

Task<Result<TaskSite>> chooseSite(Call& call, core::Thread own);
/// The command that makes the stand-in for a task, once the other machine has said that it would take it.
Task<Result<engine::Command>> planRemoteTask(Call& call, store::ThreadRecord own, std::string environmentId,
                                             core::SendMessage brief, std::string title);
/// Gives the other machine a moment to make its thread.
Task<bool> awaitRemoteStart(Call& call, core::ThreadId id);

} // namespace t3::ops
