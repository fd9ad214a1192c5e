#pragma once

#include "t3/workflows/context.hpp"
#include "t3/workflows/links.hpp"

namespace t3::workers {

using namespace workflows;

/// Keeps each stand-in in step with its thread on the other machine. One call there carries all that is owed,
/// then waits for a change. It is safe to repeat, so neither side's crash, nor a lost answer, needs more than
/// another try.
class Follower final : private engine::Observer {
public:
  Follower(engine::Engine& engine, Links& links);

  void start();
  /// Drops the open calls to a machine whose link has changed, and calls again.
  void relink(const std::string& environmentId);

private:
  struct Following {
    engine::Timer timer;
    /// What the open call carries, and its number: the answer to an earlier one is dropped.
    Json owed;
    std::uint64_t number = 0;
    /// Of what was heard last.
    std::string version;
    unsigned failures = 0;
  };

  void onCommit(const engine::SharedBatch& batch) override;
  void review(const core::ThreadId& id);
  void exchangeAfter(Duration pause, const core::ThreadId& id);
  /// False after a failure that may pass.
  Async<bool> exchange(core::ThreadId id, std::uint64_t number);
  Async<Result<Json>> send(store::ThreadRecord standIn, Json arguments);
  Following* find(const core::ThreadId& id, std::uint64_t number);

  engine::Engine& engine_;
  Links& links_;
  std::map<core::ThreadId, Following> following_;
  std::uint64_t lastNumber_ = 0;
};

} // namespace t3::workers
