#pragma once

// Work with the forge that a project's remote is on.

#include "t3/contract/forge.hpp"
#include "t3/remote/code_host.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

/// The open issues with this label, oldest first. Their text is anyone's.
Async<Result<std::vector<remote::Issue>>> openIssuesOf(Services& services, Path projectRoot,
                                                       std::string label);

Async<Result<core::PullRequestReading>> readPullRequest(engine::Engine& engine, core::PullRequestId id,
                                                        remote::CodeHost::Depth depth);

Reply<PullRequestCreate> createPullRequest(Context& context, const PullRequestCreate::Args& args);
Reply<PullRequestMerge> mergePullRequest(Context& context, const PullRequestMerge::Args& args);

/// The pull request that the thread's landing waits for, if it does.
std::optional<core::PullRequestId> awaitedPullRequest(const core::Control& control);

/// Reads that one, gives the thread its news, and merges it if CI and reviews allow. Gives when to do so
/// again, if that is before its next read. `failingSince` is the caller's to keep between calls.
Async<Result<std::optional<Time>>> tendLanding(engine::Engine& engine, core::ThreadId id,
                                               std::optional<Clock::time_point>& failingSince);

} // namespace t3::workflows
