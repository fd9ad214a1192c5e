#pragma once

#include "t3/workers/runner.hpp"

namespace t3::workers {

/// Tells open threads which of them conflict, with their target or with each other. A job is a project. It
/// has no timer: only a change that moves, a landing or a list sets it off.
class ConflictWatch final : public Worker {
public:
  explicit ConflictWatch(Services& services);
  ~ConflictWatch() override;

  /// For a list of this project's threads, or of all. If someone has moved a target, it waits a moment for
  /// what follows from that.
  Async<Result<>> catchUp(std::optional<core::ProjectId> projectId);

private:
  struct Watched;

  void onCommit(const engine::SharedTransaction& transaction) override;
  void onCheckout(const Path& top) override;
  Async<Result<>> run(std::string id) override;
  void releaseLists();

  /// The projects that it has looked at since the daemon began.
  std::map<core::ProjectId, std::unique_ptr<Watched>> projects_;
  std::set<core::ProjectId> awaited_;
  std::vector<Callback<bool>> lists_;
  engine::Timer listTimer_;
};

} // namespace t3::workers
