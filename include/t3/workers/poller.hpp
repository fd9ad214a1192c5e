#pragma once

#include "t3/core/hook_request.hpp"
#include "t3/remote/code_host.hpp"
#include "t3/workflows/context.hpp"

#include <set>

namespace t3::workers {

/// Reads pull requests from their hosts, and gives their threads the news. It sleeps while none is open.
class PullRequestPoller final : engine::Observer {
public:
  using Depth = remote::CodeHost::Depth;

  explicit PullRequestPoller(engine::Engine& engine);

  /// Only in a daemon.
  void start();
  /// A request whose token and signature are good has reached some webhook task.
  void onHook(const core::HookRequest& request);

  Async<Result<core::PullRequestReading>> read(core::PullRequestId id, Depth depth);
  /// Reads these links of the thread, unless they are watched or known to be open, and stores what it finds.
  Async<bool> readFacts(core::ThreadId threadId, std::vector<core::PullRequestId> ids);

private:
  using Wanted = std::map<core::PullRequestId, Depth>;
  using Readings = std::map<core::PullRequestId, Result<core::PullRequestReading>>;

  void onCommit(const engine::SharedBatch& batch) override;
  void planPass(Time time);
  Async<bool> pass();
  Async<Readings> readAll(Wanted wanted);
  Async<bool> deliver(core::ThreadId threadId, const Readings& readings);
  [[nodiscard]] bool endedBy(const core::ThreadId& threadId, const core::PullRequestId& id,
                             const core::PullRequestReading& reading) const;
  Async<bool> linkBranch(core::ThreadId threadId);

  engine::Engine& engine_;
  std::unique_ptr<remote::CodeHost> host_ = remote::gitHub();
  engine::Timer timer_;
  bool passing_ = false;
  Time plannedAt_ = Time::max();
  Time watchedDueAt_;
  Time unwatchedDueAt_;
  bool hasWatches_ = false;
  /// Named by a webhook since the last pass.
  std::set<std::string> hookedRepositories_;
};

} // namespace t3::workers
