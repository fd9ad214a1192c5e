#pragma once

// What `pr create`, `pr merge` and a landing through a pull request share.

#include "t3/workflows/forge.hpp"

namespace t3::workflows {

using ReadDepth = remote::CodeHost::Depth;

/// Runs `work(settings)` off the loop. Jobs with the same lane run one at a time.
template <class Work>
auto askHost(engine::Engine& engine, std::string lane, Work work)
    -> Async<decltype(work(*engine.settings()))> {
  const auto settings = engine.settings();
  co_return co_await engine.loop().offload(engine::Pool::PullRequests, lane, [&] { return work(*settings); });
}

/// For pushing or merging at once. An agent that lacks the grant is pointed to `thread_land`, which asks.
Result<> checkMayPublish(const Context& context, const core::Thread& thread, bool force);

/// Where a pull request from `branch` into `target` would be. Its words are still to be filled in.
Async<Result<remote::PullRequestDraft>> planPullRequest(engine::Engine& engine, Path folder,
                                                        std::string target, std::string branch);

struct FoundPullRequest {
  core::PullRequestId id;
  core::PullRequestReading reading;
  bool isNew = false;
};

/// An open one of that branch, and of those one into the target.
Async<Result<std::optional<FoundPullRequest>>> findPullRequest(engine::Engine& engine,
                                                               remote::PullRequestDraft draft);
Async<Result<FoundPullRequest>> openPullRequest(engine::Engine& engine, remote::PullRequestDraft draft);

/// Refuses one that goes into another branch.
Result<> checkTarget(const std::optional<FoundPullRequest>& found, const std::string& target);

/// A pull request would carry the commits of the local target that the remote lacks. Blocks.
Result<> checkBaseIsPushed(const Path& folder, const std::string& base, const std::string& tip,
                           const std::string& target);

/// From the agent's last reply, and the thread's check.
std::string describePullRequest(engine::Engine& engine, const store::ThreadRecord& record);

/// Old comments wake nobody, but a check that has failed by now still does.
core::WatchPullRequest watchFromNow(FoundPullRequest found);

struct MergeGate {
  enum State { Open, Waits, Shut };
  State state = Open;
  /// What follows the pull request's URL in a sentence.
  std::string reason;
};

/// What CI and reviews say of an open pull request. `seenAt` is since when it has had its head commit.
MergeGate mergeGateOf(const core::PullRequestReading& reading, Time seenAt, bool expectsCi, Time now);

/// Merges it, and gives the thread the outcome without waking it.
Async<Result<core::PullRequestFacts>> mergeAndRecord(engine::Engine& engine, core::ThreadId id,
                                                     remote::MergeOrder order);

} // namespace t3::workflows
