#pragma once

#include "t3/core/hook_request.hpp"
#include "t3/remote/code_host.hpp"
#include "t3/workers/runner.hpp"

#include <set>

namespace t3::workers {

/// Reads pull requests from their hosts, and gives their threads the news. It sleeps while none is open. The
/// job with no name is a pass over all that are due. One that is a thread's id looks for the pull request of
/// its branch. A landing that waits for a pull request has a job of its own, which reads and merges that.
class PullRequestPoller final : public Worker {
public:
  using Depth = remote::CodeHost::Depth;

  explicit PullRequestPoller(Services& services);

  /// A request whose token and signature are good has reached some webhook task.
  void onHook(const core::HookRequest& request);

  Async<Result<core::PullRequestReading>> read(core::PullRequestId id, Depth depth);
  /// Reads these links of the thread, unless they are watched or known to be open, and stores what it finds.
  Async<Result<>> readFacts(core::ThreadId threadId, std::vector<core::PullRequestId> ids);

private:
  using Wanted = std::map<core::PullRequestId, Depth>;
  using Readings = std::map<core::PullRequestId, Result<core::PullRequestReading>>;

  void onCommit(const engine::SharedTransaction& transaction) override;
  Async<Result<>> run(std::string id) override;
  Async<Result<>> pass();
  Async<Readings> readAll(Wanted wanted);
  Async<Result<>> deliver(core::ThreadId threadId, const Readings& readings);
  [[nodiscard]] bool endedBy(const core::ThreadId& threadId, const core::PullRequestId& id,
                             const core::PullRequestReading& reading) const;
  Async<Result<>> linkBranch(core::ThreadId threadId);
  Async<Result<>> tend(core::ThreadId threadId);

  remote::CodeHost& host_ = remote::codeHosts();
  Time watchedDueAt_;
  Time unwatchedDueAt_;
  /// True until the first pass knows. Otherwise a commit would take an old watch for new, and put its read
  /// off.
  bool hasWatches_ = true;
  /// Named by a webhook since the last pass.
  std::set<std::string> hookedRepositories_;
  /// Since when these landings have met a fault that may pass.
  std::map<core::ThreadId, Clock::time_point> faults_;
};

} // namespace t3::workers
