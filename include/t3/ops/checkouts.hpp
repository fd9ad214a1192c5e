#pragma once

// A folder's branches and git status.

#include "t3/contract/checkouts.hpp"
#include "t3/ops/handler.hpp"

namespace t3::ops {

Reply<RefList> readRefs(engine::Engine& engine, Path folder, RefQuery query);

struct CheckoutStatus {
  VcsStatus::Result status;
  /// The top of the checkout, or the folder itself if it is in none.
  Path top;
};

Async<Result<CheckoutStatus>> readStatus(engine::Engine& engine, Path folder);
/// The same, and those who follow the checkout look again.
Reply<VcsStatus> refreshStatus(engine::Engine& engine, Path folder);

} // namespace t3::ops
