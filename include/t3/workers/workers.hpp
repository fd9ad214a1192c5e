#pragma once

#include "t3/workers/follower.hpp"
#include "t3/workers/hook_budgets.hpp"
#include "t3/workers/outcomes.hpp"
#include "t3/workers/poller.hpp"
#include "t3/workers/relay_link.hpp"
#include "t3/workers/scheduler.hpp"

namespace t3::workers {

/// All that a daemon does unasked.
struct Workers {
  explicit Workers(workflows::Services& services);

  void start();

  workflows::Services& services;
  Scheduler scheduler{services.engine, *services.locks};
  Outcomes outcomes{services.engine, *services.locks};
  PullRequestPoller pullRequests{services.engine};
  RelayLink relay{*this};
  Follower follower{services.engine, *services.links};
  std::map<core::ScheduleId, HookBudgets> budgets;
};

} // namespace t3::workers
