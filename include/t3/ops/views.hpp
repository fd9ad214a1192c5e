#pragma once

// How results show records.

#include "t3/contract/server.hpp"
#include "t3/contract/thread_views.hpp"
#include "t3/ops/handler.hpp"

namespace t3::ops {

std::string threadLink(const std::string& environmentId, const core::Thread& thread);

/// The agent wrote them, so they are part of the conversation.
std::vector<core::BackgroundTask> withoutDescriptions(std::vector<core::BackgroundTask> tasks);

ThreadOutline threadOutline(const std::string& environmentId, const core::Thread& thread);
WorkOutcome workOutcome(const core::Thread& thread);
ThreadSummary threadSummary(const std::string& environmentId, const core::Thread& thread);
/// Without its scripts, for a caller that may see only status.
core::Project projectView(core::Project project, const auth::Caller& caller);
WorkspaceView workspaceView(const store::ThreadRecord& record, const std::string& projectRoot);
RunView runView(const core::Run& run);
/// `characters` of its text, from character `offset`.
ItemView itemView(const core::ThreadId& threadId, const core::TurnItem& item, std::size_t offset,
                  std::size_t characters);
FailureView failureView(const core::Failure& failure);
/// What was submitted, as JSON.
std::optional<Json> outputView(const std::optional<std::string>& output);
MachineView machineView(const engine::Engine& engine);

/// A tool's command, file name, pattern or arguments.
std::optional<std::string> inputOf(const core::TurnItem& item);

} // namespace t3::ops
