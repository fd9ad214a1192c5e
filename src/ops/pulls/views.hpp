#pragma once

#include "t3/base/json.hpp"
#include "t3/core/thread.hpp"

namespace t3::ops {

/// `host`, `repository`, `number` and `url`.
Json identityView(const core::PullRequestId& id);

/// These of a thread's links, as `pullRequests`, and the stacks among all of them, as `chains`.
Json linksView(const std::vector<core::PullRequestLink>& shown,
               const std::vector<core::PullRequestLink>& all);

/// `[{host, repository, numbers}]`.
Json groupedView(const std::vector<core::PullRequestId>& ids);

/// Adds a thread's pull requests to its summary.
void addPullRequests(Json& summary, const core::Thread& thread);

/// Null for an operation that is not about pull requests.
Json pullRequestResultSchema(std::string_view operation);

} // namespace t3::ops
