#pragma once

#include "t3/contract/pull_requests.hpp"

namespace t3::ops {

contract::PullRequestName nameView(const core::PullRequestId& id);

/// These of a thread's pull requests, and the stacks among all of them.
contract::PullRequestList::Result listView(const std::vector<core::PullRequestLink>& shown,
                                           const std::vector<core::PullRequestLink>& all);

std::vector<contract::PullRequestGroup> groupedView(const std::vector<core::PullRequestId>& ids);

} // namespace t3::ops
