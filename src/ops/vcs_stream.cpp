#include "vcs_stream.hpp"

#include "projects.hpp"
#include "protocol/subscription.hpp"
#include "vcs_views.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>

namespace t3::ops {
namespace {

using core::ThreadChange;

class StatusStream;

/// For the loop's thread only.
std::set<StatusStream*> openStreams;

bool endsRun(const store::Batch& batch, const core::ThreadId& id) {
  return std::ranges::any_of(batch.events, [&](const core::Event& event) {
    const auto* change = std::get_if<core::RunEvent>(&event.change);
    return change != nullptr && event.threadId == id && core::isTerminal(change->run.status);
  });
}

class StatusStream final : public protocol::Subscription {
public:
  explicit StatusStream(const Call& call) : Subscription(call, std::nullopt), cwd_(call.text("cwd")) {
    openStreams.insert(this);
  }
  StatusStream(const StatusStream&) = delete;
  StatusStream& operator=(const StatusStream&) = delete;
  ~StatusStream() override { openStreams.erase(this); }

  Task<Result<std::optional<Piece>>> next() override {
    protocol::Values values;
    while (values.empty() && !cancelled_) {
      if (!std::exchange(stale_, false)) {
        co_await sleep();
        continue;
      }
      if (!sent_) {
        T3_CO_LET(folder, co_await folderOfProject(engine_, cwd_));
        cwd_ = folder.string();
      }
      auto now = co_await engine_.loop().offload(engine::Pool::Git, {}, [this] { return statusView(cwd_); });
      if (now) {
        addNews(std::move(*now), values);
      } else if (!sent_) {
        // Later the stream outlasts a failure: a worktree that was removed may come back.
        co_return std::unexpected(std::move(now.error()));
      }
    }
    co_return cancelled_ ? std::nullopt : std::optional(values.take());
  }

  /// May destroy this.
  void noteChangeIn(const Path& folder) {
    if (concerns(folder)) {
      stale_ = true;
      wake();
    }
  }

private:
  [[nodiscard]] bool concerns(const Path& folder) const {
    return !sent_ || liesIn(folder, sent_->top) || liesIn(sent_->top, folder);
  }

  void onCommit(const engine::SharedBatch& batch) override {
    for (const core::Event& event : batch->events) {
      const auto* change = std::get_if<core::ThreadEvent>(&event.change);
      if (change == nullptr || change->change == ThreadChange::Visited) {
        continue;
      }
      const core::Thread& thread = change->thread;
      const core::Project* project = engine_.findProject(thread.projectId);
      const bool midTurn =
          change->change == ThreadChange::Summary && thread.activeRunId && !endsRun(*batch, thread.id);
      stale_ = stale_ || (!midTurn && project != nullptr &&
                          concerns(thread.worktreePath.value_or(project->workspaceRoot)));
    }
    if (stale_) {
      wake();
    }
  }

  void addNews(StatusView now, protocol::Values& values) {
    if (!sent_) {
      values.add({{"_tag", "snapshot"}, {"local", now.local}, {"remote", now.remote}});
    }
    if (sent_ && sent_->local != now.local) {
      values.add({{"_tag", "localUpdated"}, {"local", now.local}});
    }
    if (sent_ && sent_->remote != now.remote) {
      values.add({{"_tag", "remoteUpdated"}, {"remote", now.remote}});
    }
    sent_ = std::move(now);
  }

  std::string cwd_;
  std::optional<StatusView> sent_;
  bool stale_ = true;
};

} // namespace

Opened subscribeVcsStatus(const Call& call, const Backlog& /*backlog*/) {
  return std::make_shared<StatusStream>(call);
}

void refreshVcsStreams(const Path& top) {
  // Waking one may close others.
  for (StatusStream* stream : std::set(openStreams)) {
    if (openStreams.contains(stream)) {
      stream->noteChangeIn(top);
    }
  }
}

} // namespace t3::ops
