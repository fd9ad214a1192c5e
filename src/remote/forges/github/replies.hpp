#pragma once

// What is kept of GitHub's replies. Each function is a Rest::Digest.

#include "t3/base/json.hpp"

namespace t3::remote::replies {

Json pullRequest(const Json& reply);
Json numbers(const Json& reply);
Json login(const Json& reply);
Json issues(const Json& reply);
/// Of a merge that was asked for: {status, message}.
Json mergeProgress(const Json& reply);

// Lists of {name, source, suite, attempt, result, url}. Of one name and source, a higher attempt replaces a
// lower. A check that is a job of Actions has its id as `job`.
Json checkRuns(const Json& reply);
Json statuses(const Json& reply);
Json workflowRuns(const Json& reply);
/// Without those that say nothing of the commit.
Json checkSuites(const Json& reply);

// Lists of the names of required checks.
Json branchRequirements(const Json& reply);
Json ruleRequirements(const Json& reply);

/// Of comments or reviews: a list of `remarkDigest`s, each with its verdict.
Json remarks(const Json& reply);
/// A list of times.
Json queueRemovals(const Json& reply);

} // namespace t3::remote::replies
