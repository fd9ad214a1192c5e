#pragma once

#include "../part.hpp"

namespace t3::core {

/// The pull requests that are linked to the thread, and the watches that bring their news to its agent.
class Watches : public Part {
public:
  using Part::Part;
  Result<> apply(const LinkPullRequests& command);
  void apply(const UnlinkPullRequests& command);
  Result<> apply(const WatchPullRequest& command);
  void apply(const UnwatchPullRequest& command) { end(command.id); }
  Result<> apply(const PullRequestsRead& input);

  void endAll() { end(std::nullopt); }
  void settleIfMerged();

private:
  void end(const std::optional<PullRequestId>& only);
  void setLinks(std::vector<PullRequestLink> links);

  std::vector<PullRequestLink>& links_ = own().control.pullRequests;
  std::vector<PullRequestId>& unlinked_ = own().control.unlinkedPullRequests;
  std::optional<Time>& endedAt_ = own().control.pullRequestsEndedAt;
  std::optional<PullRequestDigest>& digest_ = own().thread.linkedPullRequests;
};

/// The kind of mark around what a pull request's host or its users wrote.
inline constexpr std::string_view pullRequestMark = "pull-request";

/// Updates a link from a report, which may end its watch. Gives the news for the agent, one entry a kind.
std::vector<std::string> takeReport(PullRequestLink& link, const PullRequestReport& report, Time now,
                                    std::string_view markId);

} // namespace t3::core
