#include "../command.hpp"
#include "../inbox.hpp"
#include "../input.hpp"

#include "t3/contract/forge.hpp"
#include "t3/remote/code_host.hpp"

namespace t3::cli {
namespace {

/// Makes a URL of owner/name#12.
Result<> expandPullRequest(string& typed) {
  const std::size_t hash = typed.find('#');
  const auto number = parseNumber("", typed.substr(hash + 1), 0, INT64_MAX);
  const bool isShort = hash != string::npos && std::ranges::count(typed, '/') < 2 && number;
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

string describeLink(const PullRequestView& link) {
  const bool isDraft = link.isDraft.value_or(false) && link.state.optional() == core::PullRequestState::Open;
  return fmt::format("{}  {}{}{}{}  {}", link.name.url,
                     isDraft      ? "draft"
                     : link.state ? nameOf(*link.state)
                                  : "unread",
                     link.watching ? ", watched" : "", link.checksState ? ", checks " : "",
                     link.checksState ? nameOf(*link.checksState) : "", link.title.value_or(""));
}

T3_RECORD(PullRequestListFlags,
  (optional<string>, threadId, anId.argument("[thread]", "Default: the open ones of all threads"))
  (optional<string>, projectId, projectFlag));

Exit listPullRequests(const Context& context, const PullRequestListFlags& flags) {
  if (!flags.threadId) {
    T3_LET(all, context.listAll<PullRequestOverview>("pullRequests", {flags.projectId}));
    const auto print = [](const ThreadPullRequest& each) {
      printLine("{}  {}", shortId(each.threadId.value), describeLink(each.pullRequest));
    };
    return context.list(all.raw["pullRequests"], all.pullRequests, print,
                        "No thread has an open pull request. `t3 pr create` opens one.");
  }
  if (flags.projectId) {
    return invalid("Give a thread or --project, and not both.");
  }
  T3_LET(found, context.listAll<PullRequestList>("pullRequests", {flags.threadId}));
  return context.list(
      found.raw["pullRequests"], found.pullRequests,
      [](const PullRequestView& link) { printLine(describeLink(link)); },
      "The thread has no pull request. Open one with `t3 pr create`, or add one with `t3 pr link`.");
}

void printOpenedPullRequest(const Context& /*context*/, const PullRequestCreate::Result& result) {
  printLine(result.name.url);
  printNote("{} from {} into {}, at {:.10}.{}", result.created ? "Opened" : "It was open already",
            result.headBranch, result.baseBranch, result.headCommit,
            result.watching ? " Its checks and comments will wake the thread." : "");
}

Exit mergeThreadPullRequest(const Context& context, PullRequestMerge::Args& args) {
  T3_TRY(args.url ? expandPullRequest(*args.url) : Result<>());
  T3_LET(result, context.call<PullRequestMerge>(args));
  return context.report(result.raw,
                        result.name.url + (result.merged ? " is merged." : " is in its host's merge queue."));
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
      printing<PullRequestCreate, printOpenedPullRequest>(
          "pr create", "Commit and push a thread's change, and open its pull request"),
      command<PullRequestMerge, mergeThreadPullRequest>("pr merge", "Merge a thread's pull request now"),
      command<PullRequestsAttach, linkPullRequests>("pr link", "Link pull requests to a thread"),
      command<PullRequestDetach, unlinkPullRequest>("pr unlink", "Take a link away"),
      command<PullRequestList, listPullRequests>("pr list",
                                                 "List a thread's pull requests, or the open ones of all"),
      command<PullRequestFollow, watchPullRequest>("pr watch",
                                                   "Wake a thread with the news of a pull request"),
      command<PullRequestUnfollow, unwatchPullRequest>("pr unwatch", "End a watch; the link stays"),
  };
}

} // namespace t3::cli
