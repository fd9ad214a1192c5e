#include "../rights.hpp"
#include "../table.hpp"
#include "poller.hpp"
#include "views.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

using namespace core;

constexpr std::int64_t pageSize = 50;

Result<PullRequestId> namedPullRequest(const Call& call) {
  if (call.arguments.contains("url")) {
    return remote::parsePullRequestUrl(call.text("url"));
  }
  return remote::pullRequestId(call.get<std::string>("host").value_or("github.com"), call.text("repository"),
                               call.number("number", 0));
}

Result<store::ThreadRecord> namedThread(const Call& call) {
  T3_LET(id, call.threadId());
  return currentThread(call.engine, id);
}

std::optional<PullRequestLink> linkOf(const store::ThreadRecord& record, const PullRequestId& id) {
  const auto found = std::ranges::find(record.control.pullRequests, id, &PullRequestLink::id);
  return found == record.control.pullRequests.end() ? std::nullopt : std::optional(*found);
}

LinkSource sourceOf(const Call& call) {
  return call.caller.ceiling ? LinkSource::Agent : LinkSource::Manual;
}

/// Those in the states that the call names, or all. One that has never been read counts as open.
std::vector<PullRequestLink> linksInStates(const Call& call, const store::ThreadRecord& record) {
  std::vector<PullRequestLink> links = record.control.pullRequests;
  if (const auto states = call.get<std::vector<PullRequestState>>("states")) {
    std::erase_if(links, [&](const PullRequestLink& link) {
      return std::ranges::count(*states, link.facts.value_or(PullRequestFacts{}).state) == 0;
    });
  }
  return links;
}

Task<Result<>> addLinks(const Call& call, ThreadId threadId, std::vector<PullRequestId> ids) {
  T3_CO_TRY(co_await call.dispatch(LinkPullRequests{ids, sourceOf(call)}));
  // A link stands even if its host cannot be read now.
  co_await call.services.pullRequests->readFacts(std::move(threadId), std::move(ids));
  co_return Result<>();
}

Reply link(Call& call) {
  T3_CO_LET(id, namedPullRequest(call));
  T3_CO_LET(record, namedThread(call));
  const auto before = linkOf(record, id);
  T3_CO_TRY(co_await addLinks(call, record.thread.id, std::vector(1, id)));
  Json result = identityView(id);
  result["alreadyLinked"] = before.has_value();
  if (!(before && before->watch) && !isDelegated(record.thread)) {
    result["next"] = "To be woken by its checks and comments, call watch_pull_request.";
  }
  co_return result;
}

Reply linkMany(Call& call) {
  T3_CO_LET(record, namedThread(call));
  std::vector<PullRequestId> fresh;
  std::vector<PullRequestId> known;
  Json result = Json::object();
  for (const Json& url : arrayAt(call.arguments, "urls")) {
    const auto id = remote::parsePullRequestUrl(url.get<std::string>());
    if (!id) {
      result["invalidUrls"].push_back(url);
    } else if (auto& group = linkOf(record, *id) ? known : fresh; std::ranges::count(group, *id) == 0) {
      group.push_back(*id);
    }
  }
  std::vector<PullRequestId> all = known;
  all.insert(all.end(), fresh.begin(), fresh.end());
  T3_CO_TRY(co_await addLinks(call, record.thread.id, std::move(all)));
  result.update(
      {{"linked", groupedView(fresh)}, {"alreadyLinked", groupedView(known)}, {"linkedCount", fresh.size()}});
  co_return result;
}

Reply pullRequestUnlink(Call& call) {
  T3_CO_LET(id, namedPullRequest(call));
  T3_CO_LET(record, namedThread(call));
  T3_CO_TRY(co_await call.dispatch(UnlinkPullRequests{std::vector(1, id)}));
  Json result = identityView(id);
  result["wasLinked"] = linkOf(record, id).has_value();
  co_return result;
}

Reply unlinkMany(Call& call) {
  T3_CO_LET(record, namedThread(call));
  std::vector<PullRequestId> ids;
  std::ranges::transform(linksInStates(call, record), std::back_inserter(ids), &PullRequestLink::id);
  T3_CO_TRY(co_await call.dispatch(UnlinkPullRequests{ids}));
  co_return Json{{"unlinked", groupedView(ids)},
                 {"unlinkedCount", ids.size()},
                 {"remaining", record.control.pullRequests.size() - ids.size()}};
}

Reply pullRequestList(Call& call) {
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(record, call.engine.lookup().thread(id));
  const std::vector<PullRequestLink> links = linksInStates(call, record);
  const std::int64_t start = call.number("cursor", 0, std::ssize(links));
  const std::int64_t end = std::min(start + pageSize, std::ssize(links));
  Json result = linksView({links.begin() + start, links.begin() + end}, record.control.pullRequests);
  result["nextCursor"] = end < std::ssize(links) ? Json(end) : Json();
  co_return result;
}

Result<> checkMayWatch(const Call& call, const Thread& target) {
  T3_TRY(checkMayChange(call.engine, call.caller, target));
  T3_LET(caller, currentThread(call.engine, call.caller.threadId.value_or(target.id)));
  if (isDelegated(target) || isDelegated(caller.thread)) {
    return fail(
        ErrorCode::PullRequestWatch,
        "A delegated task cannot watch or unwatch. Link the pull request, and name it in your result.");
  }
  return {};
}

std::string adviseOn(const PullRequestLink& link, const Result<PullRequestReading>& reading) {
  if (!link.watch) {
    return "It has ended, so there is nothing to watch.";
  }
  if (!reading) {
    return reading.error().message + " t3 keeps trying. End your turn: its news will wake you.";
  }
  const HeadMemory& head = link.watch->head;
  return fmt::format(
      "{}{}{}{}End your turn: its news will wake you. A wake is no permission to merge.",
      head.checks == ChecksState::Failing   ? "A check has failed already, and no wake will say so. "
      : head.checks == ChecksState::Passing ? "Its checks have passed already, and no wake will say so. "
                                            : "",
      head.toldApproval ? "Its CI needs a person's approval. " : "",
      reading->conflicting ? "It conflicts with its base branch. " : "",
      reading->needsRebase ? "It is behind its base branch. " : "");
}

Reply pullRequestWatch(Call& call) {
  T3_CO_LET(id, namedPullRequest(call));
  T3_CO_LET(before, namedThread(call));
  T3_CO_TRY(checkMayWatch(call, before.thread));
  const auto reading = co_await call.services.pullRequests->read(id, PullRequestPoller::Depth::Activity);
  if (!reading && reading.error().code != ErrorCode::Unavailable &&
      reading.error().code != ErrorCode::RateLimited) {
    co_return std::unexpected(reading.error());
  }
  engine::Command command = call.command(before.thread.id);
  command.inputs.emplace_back(LinkPullRequests{std::vector(1, id), sourceOf(call)});
  command.inputs.emplace_back(
      WatchPullRequest{id, call.get<WatchUntil>("until"), reading ? std::optional(*reading) : std::nullopt});
  T3_CO_TRY(co_await call.engine.dispatch(std::move(command)));
  T3_CO_LET(after, currentThread(call.engine, before.thread.id));
  const PullRequestLink link = linkOf(after, id).value_or(PullRequestLink{});
  Json result = identityView(id);
  result.update({{"watching", link.watch.has_value()},
                 {"wasWatching", linkOf(before, id).value_or(PullRequestLink{}).watch.has_value()},
                 {"next", adviseOn(link, reading)}});
  if (!link.isOpen()) {
    result["state"] = nameOf(link.facts->state);
  } else if (link.watch && link.facts) {
    result["checksState"] = nameOf(link.watch->head.checks);
  }
  co_return result;
}

Reply unwatch(Call& call) {
  T3_CO_LET(id, namedPullRequest(call));
  T3_CO_LET(record, namedThread(call));
  T3_CO_TRY(checkMayWatch(call, record.thread));
  T3_CO_TRY(co_await call.dispatch(UnwatchPullRequest{id}));
  Json result = identityView(id);
  result.update({{"watching", false},
                 {"wasWatching", linkOf(record, id).value_or(PullRequestLink{}).watch.has_value()}});
  co_return result;
}

Json targetArguments(std::vector<schema::Property> more) {
  using namespace schema;
  more.insert(more.begin(), {threadId(), optional("url", text(2048), "Or else repository and number."),
                             optional("repository", text(256), "owner/name"), optional("number", integer(1)),
                             optional("host", text(256), "github.com by default.")});
  return object(std::move(more));
}

Json onlyTarget() {
  return targetArguments({});
}

} // namespace

Operations pullRequestOperations() {
  using namespace schema;
  return {
      {"link_pull_request", "Links a GitHub pull request to a thread. Do so for each one that you open.",
       Right::Operate, onlyTarget, link},
      {"link_pull_requests", "Links several pull requests to a thread.", Right::Operate,
       [] { return object({threadId(), required("urls", array(text(2048), 1, maxPullRequestLinks))}); },
       linkMany},
      {"unlink_pull_request", "Takes a pull request's link away, and ends its watch.", Right::Operate,
       onlyTarget, pullRequestUnlink},
      {"unlink_pull_requests", "Takes away the links of all of a thread's pull requests in these states.",
       Right::Operate,
       [] { return object({threadId(), required("states", array(choice<PullRequestState>(), 1, 3))}); },
       unlinkMany},
      {"list_thread_pull_requests",
       "Lists a thread's pull requests as last read. Their titles are other people's text.", Right::Read,
       [] {
         return object({threadId(), optional("states", array(choice<PullRequestState>(), 1, 3)),
                        optional("cursor", integer(0))});
       },
       pullRequestList},
      {"watch_pull_request",
       "Links a pull request, and wakes the thread when its checks end, it gets comments or conflicts, or it "
       "is merged or closed. End your turn after this; do not poll.",
       Right::Operate,
       [] {
         return targetArguments({optional("until", choice<WatchUntil>(),
                                          "How long the thread counts as working. checks by default.")});
       },
       pullRequestWatch},
      {"unwatch_pull_request", "Ends a watch. The link stays.", Right::Operate, onlyTarget, unwatch},
  };
}

} // namespace t3::ops
