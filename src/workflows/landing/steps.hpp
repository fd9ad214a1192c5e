#pragma once

// The steps of one thread's landing. Each is safe to repeat, and gives the thread its outcome. One that fails
// holds the landing.

#include "t3/git/confinement.hpp"
#include "t3/workflows/landing.hpp"

namespace t3::workflows {

// In the `detail` of a failed pinning.
/// The agent can put it right.
inline constexpr unsigned leftMarkers = 1U << 16U;
/// The options are at fault, and would be for any thread.
inline constexpr unsigned badOptions = 1U << 17U;

/// Reads the thread's change, and refuses one that cannot land. `together` are asked for with it.
Async<Result<core::PinnedChange>> pinChange(engine::Engine& engine, store::ThreadRecord record,
                                            core::LandingOptions options,
                                            std::optional<std::string> expectedChange = {},
                                            std::vector<core::ThreadId> together = {});

/// Starts the reviewer that the pinned change must satisfy.
Async<Result<>> reviewPinned(engine::Engine& engine, store::ThreadRecord record);

/// Stops a reviewer that is still in the worktree, ahead of a change to its files.
Async<Result<>> endReviewer(engine::Engine& engine, const store::ThreadRecord& record);

/// Merges the target into the worktree, and so sends the change back to its agent.
Async<Result<>> returnChange(engine::Engine& engine, store::ThreadRecord record);

/// Commits and pushes the change, and gives it a pull request.
Async<Result<>> publishChange(Services& services, store::ThreadRecord record);

/// For a pull request that is merged, closed or no longer watched.
Async<Result<>> concludePullRequest(Services& services, store::ThreadRecord record);

/// Sends a change back from its pull request. With no files, it is only behind.
core::Setback conflictWith(const std::string& target, const std::string& tip,
                           const std::vector<std::string>& files);

/// For a change of which some repositories have got their part. Their worktrees take that in, and what is
/// left is pinned again.
Async<Result<>> notePartlyLanded(engine::Engine& engine, store::ThreadRecord record,
                                 core::CommitSpan commits);

/// Removes the worktree of a change that has landed, or brings it up to date.
Async<Result<>> cleanUpLanded(engine::Engine& engine, store::ThreadRecord record);

/// While the result is given to a `git::HookGuard`, git's hooks and filters have the thread's rights.
std::optional<git::SandboxEntry> hookSandboxFor(engine::Engine& engine, const core::Thread& thread);

} // namespace t3::workflows
