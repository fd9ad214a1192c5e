#include "handlers.hpp"
#include "pull_request_views.hpp"

#include "t3/store/automation.hpp"
#include "t3/workers/poller.hpp"
#include "t3/workers/workers.hpp"
#include "t3/workflows/forge.hpp"
#include "t3/workflows/rights.hpp"

#include <algorithm>

namespace t3::ops {
namespace {

constexpr std::int64_t pageSize = 50;

Result<PullRequestId> namedPullRequest(const Call& call, const OnePullRequest& args) {
  T3_LET(written, args.url ? remote::parsePullRequestUrl(*args.url)
                           : remote::pullRequestId(args.host, args.repository, args.number.value_or(0)));
  return remote::locate(*call.engine.settings(), written);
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

/// Those in these states, or all. One that has never been read counts as open.
std::vector<PullRequestLink> linksInStates(const std::optional<std::vector<PullRequestState>>& states,
                                           const store::ThreadRecord& record) {
  std::vector<PullRequestLink> links = record.control.pullRequests;
  if (states) {
    std::erase_if(links, [&](const PullRequestLink& link) {
      return std::ranges::count(*states, link.facts.value_or(PullRequestFacts{}).state) == 0;
    });
  }
  return links;
}

Async<Result<>> addLinks(const Call& call, ThreadId threadId, std::vector<PullRequestId> ids) {
  T3_CO_TRY(co_await call.dispatch(LinkPullRequests{ids, sourceOf(call)}));
  // A link stands even if its host cannot be read now.
  std::ignore = co_await call.workers.pullRequests.readFacts(std::move(threadId), std::move(ids));
  co_return Result<>();
}

Reply<PullRequestAttach> linkOne(Call& call, const PullRequestAttach::Args& args) {
  T3_CO_LET(id, namedPullRequest(call, args));
  T3_CO_LET(record, namedThread(call));
  const auto before = linkOf(record, id);
  T3_CO_TRY(co_await addLinks(call, record.thread.id, std::vector(1, id)));
  PullRequestAttach::Result result{nameView(id), before.has_value()};
  if (!(before && before->watch) && !isDelegated(record.thread)) {
    result.next = "To be woken by its checks and comments, call watch_pull_request.";
  }
  co_return result;
}

Reply<PullRequestsAttach> linkMany(Call& call, const PullRequestsAttach::Args& args) {
  T3_CO_LET(record, namedThread(call));
  std::vector<PullRequestId> fresh;
  std::vector<PullRequestId> known;
  std::vector<std::string> invalidUrls;
  for (const std::string& url : args.urls) {
    const auto id = namedPullRequest(call, {.url = url});
    if (!id) {
      invalidUrls.push_back(url);
    } else if (auto& group = linkOf(record, *id) ? known : fresh; std::ranges::count(group, *id) == 0) {
      group.push_back(*id);
    }
  }
  std::vector<PullRequestId> all = known;
  all.insert(all.end(), fresh.begin(), fresh.end());
  T3_CO_TRY(co_await addLinks(call, record.thread.id, std::move(all)));
  co_return PullRequestsAttach::Result{groupedView(fresh), groupedView(known), fresh.size(),
                                       onlyIf(!invalidUrls.empty(), invalidUrls)};
}

Reply<PullRequestDetach> pullRequestUnlink(Call& call, const PullRequestDetach::Args& args) {
  T3_CO_LET(id, namedPullRequest(call, args));
  T3_CO_LET(record, namedThread(call));
  T3_CO_TRY(co_await call.dispatch(UnlinkPullRequests{std::vector(1, id)}));
  co_return PullRequestDetach::Result{nameView(id), linkOf(record, id).has_value()};
}

Reply<PullRequestsDetach> unlinkMany(Call& call, const PullRequestsDetach::Args& args) {
  T3_CO_LET(record, namedThread(call));
  const auto ids = mapped(linksInStates(args.states, record), &PullRequestLink::id);
  T3_CO_TRY(co_await call.dispatch(UnlinkPullRequests{ids}));
  co_return PullRequestsDetach::Result{groupedView(ids), ids.size(),
                                       record.control.pullRequests.size() - ids.size()};
}

Reply<PullRequestList> pullRequestList(Call& call, const PullRequestList::Args& args) {
  T3_CO_LET(record, call.thread());
  const std::vector<PullRequestLink> links = linksInStates(args.states, record);
  const std::int64_t start = std::min(args.cursor.value_or(0), std::ssize(links));
  const std::int64_t end = std::min(start + pageSize, std::ssize(links));
  auto result = listView({links.begin() + start, links.begin() + end}, record.control.pullRequests);
  result.nextCursor = onlyIf(end < std::ssize(links), end);
  co_return result;
}

Reply<PullRequestOverview> listAcrossThreads(Call& call, const PullRequestOverview::Args& args) {
  T3_CO_LET(projectId, call.projectToRead());
  co_return co_await call.engine.read([&](Reader& reader) -> Result<PullRequestOverview::Result> {
    T3_LET(ids, store::threadsWithPullRequests(reader, true));
    std::ranges::sort(ids);
    PullRequestOverview::Result result;
    const std::int64_t start = args.cursor.value_or(0);
    for (std::int64_t at = 0; const ThreadId& id : ids) {
      T3_LET(record, reader.thread(id));
      if (projectId.value_or(record.thread.projectId) != record.thread.projectId) {
        continue;
      }
      const auto open = linksInStates(std::vector{PullRequestState::Open}, record);
      for (PullRequestView& view : listView(open, record.control.pullRequests).pullRequests) {
        if (std::ssize(result.pullRequests) == pageSize) {
          result.nextCursor = at;
          return result;
        }
        if (at++ >= start) {
          result.pullRequests.push_back({id, record.thread.title, std::move(view)});
        }
      }
    }
    return result;
  });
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

Reply<PullRequestFollow> pullRequestWatch(Call& call, const PullRequestFollow::Args& args) {
  T3_CO_LET(id, namedPullRequest(call, args.pullRequest));
  T3_CO_LET(before, namedThread(call));
  T3_CO_TRY(checkMayWatch(call, before.thread));
  const auto reading =
      co_await call.workers.pullRequests.read(id, workers::PullRequestPoller::Depth::Activity);
  if (!reading && reading.error().code != ErrorCode::Unavailable &&
      reading.error().code != ErrorCode::RateLimited) {
    co_return std::unexpected(reading.error());
  }
  engine::Command command = call.command(before.thread.id);
  command.inputs.emplace_back(LinkPullRequests{std::vector(1, id), sourceOf(call)});
  command.inputs.emplace_back(
      WatchPullRequest{id, args.until, reading ? std::optional(*reading) : std::nullopt});
  T3_CO_TRY(co_await call.engine.dispatch(std::move(command)));
  T3_CO_LET(after, currentThread(call.engine, before.thread.id));
  const PullRequestLink link = linkOf(after, id).value_or(PullRequestLink{});
  WatchView result{nameView(id), link.watch.has_value(),
                   linkOf(before, id).value_or(PullRequestLink{}).watch.has_value(), adviseOn(link, reading)};
  if (!link.isOpen()) {
    result.state = link.facts->state;
  } else if (link.watch && link.facts) {
    result.checksState = link.watch->head.checks;
  }
  co_return result;
}

Reply<PullRequestUnfollow> unwatch(Call& call, const PullRequestUnfollow::Args& args) {
  T3_CO_LET(id, namedPullRequest(call, args));
  T3_CO_LET(record, namedThread(call));
  T3_CO_TRY(checkMayWatch(call, record.thread));
  T3_CO_TRY(co_await call.dispatch(UnwatchPullRequest{id}));
  co_return WatchView{nameView(id), false, linkOf(record, id).value_or(PullRequestLink{}).watch.has_value()};
}

} // namespace

Handlers pullRequestHandlers() {
  return {serve<PullRequestAttach, linkOne>(),           serve<PullRequestsAttach, linkMany>(),
          serve<PullRequestDetach, pullRequestUnlink>(), serve<PullRequestsDetach, unlinkMany>(),
          serve<PullRequestList, pullRequestList>(),     serve<PullRequestFollow, pullRequestWatch>(),
          serve<PullRequestUnfollow, unwatch>(),         serve<PullRequestOverview, listAcrossThreads>(),
          serve<PullRequestCreate, createPullRequest>(), serve<PullRequestMerge, mergePullRequest>()};
}

} // namespace t3::ops
