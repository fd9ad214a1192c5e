#pragma once

// How the tools show records.

#include "t3/auth/caller.hpp"
#include "t3/base/json.hpp"
#include "t3/engine/engine.hpp"

namespace t3::ops {

std::string threadLink(const std::string& environmentId, const core::Thread& thread);
/// The agent wrote them, so they are part of the conversation.
std::vector<core::BackgroundTask> withoutDescriptions(std::vector<core::BackgroundTask> tasks);
/// Holds nothing of the conversation but its title.
Json threadSummary(const std::string& environmentId, const core::Thread& thread);
/// Without its scripts, for a caller that may see only status.
Json projectView(core::Project project, const auth::Caller& caller);
/// Where a thread works, and what its turns have changed there.
Json workspaceView(const store::ThreadRecord& record, const std::string& projectRoot);

Json runView(const core::Run& run);
/// `characters` of its text, from character `offset`.
Json itemView(const core::ThreadId& threadId, const core::TurnItem& item, std::size_t offset,
              std::size_t characters);
Json failureView(const core::Failure& failure);

/// A tool's command, file name, pattern or arguments.
std::optional<std::string> inputOf(const core::TurnItem& item);

/// What a caller should hear of along with its answer, such as broken settings.
std::vector<std::string> standingWarnings(engine::Engine& engine);

} // namespace t3::ops
