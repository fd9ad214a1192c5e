#include "../command.hpp"
#include "../input.hpp"

#include "t3/contract/pull_requests.hpp"
#include "t3/remote/code_host.hpp"

namespace t3::cli {
namespace {

/// Makes a URL of owner/name#12.
Result<> expandPullRequest(string& typed) {
  const std::size_t hash = typed.find('#');
  const auto number = parseNumber("", typed.substr(hash + 1), 0, INT64_MAX);
  const bool isShort = hash != string::npos && !typed.contains("/pull/") && number;
  T3_LET(id, isShort ? remote::pullRequestId("github.com", typed.substr(0, hash), *number)
                     : remote::parsePullRequestUrl(typed));
  typed = id.url();
  return {};
}

Exit linkPullRequests(const Context& context, PullRequestsAttach::Args& args) {
  for (string& url : args.urls) {
    T3_TRY(expandPullRequest(url));
  }
  T3_LET(result, context.call<PullRequestsAttach>(args));
  return context.report(result.raw,
                        fmt::format("Linked {}.", counted(result.linkedCount, "new pull request")));
}

Exit unlinkPullRequest(const Context& context, OnePullRequest& args) {
  T3_TRY(expandPullRequest(args.url.value()));
  T3_LET(result, context.call<PullRequestDetach>(args));
  return context.report(result.raw,
                        result.name.url + (result.wasLinked ? " is no longer linked." : " was not linked."));
}

void printPullRequest(const PullRequestView& link) {
  const bool isDraft = link.isDraft.value_or(false) && link.state.optional() == core::PullRequestState::Open;
  printLine("{}  {}{}{}{}  {}", link.name.url,
            isDraft      ? "draft"
            : link.state ? nameOf(*link.state)
                         : "unread",
            link.watching ? ", watched" : "", link.checksState ? ", checks " : "",
            link.checksState ? nameOf(*link.checksState) : "", link.title.value_or(""));
}

Exit listPullRequests(const Context& context, const PullRequestList::Args& args) {
  T3_LET(found, context.listAll<PullRequestList>("pullRequests", args));
  return context.list(found.raw["pullRequests"], found.pullRequests, printPullRequest,
                      "The thread has no pull request. Add one with `t3 pr link`.");
}

Exit watchPullRequest(const Context& context, PullRequestFollow::Args& args) {
  T3_TRY(expandPullRequest(args.pullRequest.url.value()));
  T3_LET(result, context.call<PullRequestFollow>(args));
  const string& url = result.name.url;
  return context.report(result.raw,
                        !result.watching ? fmt::format("{} is {}, so there is nothing to watch.", url,
                                                       result.state ? nameOf(*result.state) : "")
                        : result.checksState
                            ? fmt::format("Watching {}. Checks: {}.", url, nameOf(*result.checksState))
                            : fmt::format("Watching {}, which cannot be read just now.", url));
}

Exit unwatchPullRequest(const Context& context, OnePullRequest& args) {
  T3_TRY(expandPullRequest(args.url.value()));
  T3_LET(result, context.call<PullRequestUnfollow>(args));
  return context.report(
      result.raw, result.name.url + (result.wasWatching ? " is no longer watched." : " was not watched."));
}

} // namespace

Commands pullRequestCommands() {
  return {
      command<PullRequestsAttach, linkPullRequests>("pr link", "Link pull requests to a thread"),
      command<PullRequestDetach, unlinkPullRequest>("pr unlink", "Take a link away"),
      command<PullRequestList, listPullRequests>("pr list", "List a thread's pull requests"),
      command<PullRequestFollow, watchPullRequest>("pr watch",
                                                   "Wake a thread with the news of a pull request"),
      command<PullRequestUnfollow, unwatchPullRequest>("pr unwatch", "End a watch; the link stays"),
  };
}

} // namespace t3::cli
