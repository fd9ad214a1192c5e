#pragma once

#include "t3/core/pull_request.hpp"

namespace t3::core {

/// The kind of mark around what a pull request's host or its users wrote.
inline constexpr std::string_view pullRequestMark = "pull-request";

/// Takes a report into its link, whose watch it may end. Gives the news for the agent, an entry for each
/// kind.
std::vector<std::string> takeReport(PullRequestLink& link, const PullRequestReport& report, Time now,
                                    std::string_view markId);

} // namespace t3::core
