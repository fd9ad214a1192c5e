#pragma once

#include "t3/core/hook_budgets.hpp"
#include "t3/core/ids.hpp"

#include <map>
#include <memory>

namespace t3::contract {
struct FailingWorker;
}

namespace t3::workflows {
class Services;
}

namespace t3::workers {

class ConflictWatch;
class PullRequestPoller;
class RelayLink;
class Worker;

/// All that a daemon does unasked.
struct Workers {
private:
  std::vector<std::unique_ptr<Worker>> all_;

public:
  explicit Workers(workflows::Services& services);
  ~Workers();

  /// Nothing runs before this, or once the engine is stopping.
  void start();
  [[nodiscard]] std::vector<contract::FailingWorker> failing() const;

  workflows::Services& services;
  PullRequestPoller& pullRequests;
  RelayLink& relay;
  ConflictWatch& conflicts;
  std::map<core::ScheduleId, core::HookBudgets> budgets;
};

} // namespace t3::workers
