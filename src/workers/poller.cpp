#include "t3/workers/poller.hpp"

#include "t3/git/branches.hpp"
#include "t3/workflows/forge.hpp"

#include <algorithm>
#include <span>

namespace t3::workers {
namespace {

using namespace core;
using engine::Pool;

constexpr Duration watchedInterval = 2min;
constexpr Duration unwatchedInterval = 10min;
/// A push sets off many webhooks, which share one read.
constexpr Duration hookGatherTime = 250ms;
constexpr std::size_t maxHookedRepositories = 100;
constexpr std::string_view landingJob = "landing of ";

/// Each once, in the order of the remotes.
std::vector<remote::RepositoryId> repositoriesAt(const config::Settings& settings,
                                                 std::span<const std::vector<std::string>> remotes) {
  std::vector<remote::RepositoryId> found;
  for (const std::vector<std::string>& urls : remotes) {
    for (const std::string& url : urls) {
      if (const auto id = remote::repositoryAt(settings, {url}); id && std::ranges::count(found, *id) == 0) {
        found.push_back(*id);
      }
    }
  }
  return found;
}

bool pushesFromSandbox(engine::Engine& engine, const Thread& thread) {
  if (thread.sandbox == Sandbox::None) {
    return false;
  }
  const auto page = engine.lookup().items({.threadId = thread.id, .keepNewest = true, .withoutOutput = true});
  return page && std::ranges::any_of(page->items, [](const TurnItem& item) {
           const auto* command = std::get_if<CommandExecution>(&item.detail);
           return command != nullptr &&
                  (command->input.contains("git push") || command->input.contains("gh pr create") ||
                   command->input.contains("glab mr create"));
         });
}

/// A deleted thread has none.
Result<std::vector<PullRequestLink>> pullRequestsOf(store::Reader& reader, const ThreadId& id) {
  const auto record = reader.thread(id);
  if (!record && record.error().code != ErrorCode::ThreadNotFound) {
    return std::unexpected(record.error());
  }
  return record ? record->control.pullRequests : std::vector<PullRequestLink>();
}

} // namespace

PullRequestPoller::PullRequestPoller(Services& services) : Worker(services, {.name = "pull-request poller"}) {
  plan("");
}

void PullRequestPoller::onHook(const HookRequest& request) {
  const std::string repository = hasWatches_ ? host_.repositoryOfHook(request.headers, request.body) : "";
  if (!repository.empty() && hookedRepositories_.size() < maxHookedRepositories) {
    hookedRepositories_.insert(repository);
    plan("", currentTime() + hookGatherTime);
  }
}

void PullRequestPoller::onCommit(const engine::SharedTransaction& transaction) {
  for (const Event& event : transaction->events) {
    if (const auto* change = std::get_if<RunEvent>(&event.change);
        change != nullptr && change->run.status == RunStatus::Completed) {
      plan(event.threadId.value);
    }
    const auto* change = std::get_if<ThreadEvent>(&event.change);
    if (change == nullptr || !change->thread.linkedPullRequests || change->thread.settledAt) {
      continue;
    }
    if (change->thread.landing && change->thread.landing->stage == LandingStage::PullRequest) {
      plan(std::string(landingJob) + event.threadId.value);
    }
    if (change->thread.linkedPullRequests->watchedCount > 0 && !std::exchange(hasWatches_, true)) {
      watchedDueAt_ = currentTime() + watchedInterval;
      plan("", watchedDueAt_);
    } else if (change->thread.linkedPullRequests->openCount > 0) {
      plan("", currentTime() + unwatchedInterval);
    }
  }
}

Async<Result<>> PullRequestPoller::run(std::string id) {
  return id.empty()                   ? pass()
         : id.starts_with(landingJob) ? tend({id.substr(landingJob.size())})
                                      : linkBranch({std::move(id)});
}

Async<Result<>> PullRequestPoller::tend(ThreadId threadId) {
  auto failingSince = valueIn(faults_, threadId);
  T3_CO_LET(next, co_await tendLanding(engine_, threadId, failingSince));
  faults_.erase(threadId);
  if (failingSince) {
    faults_[threadId] = *failingSince;
  }
  if (next) {
    plan(std::string(landingJob) + threadId.value, *next);
  }
  co_return Result<>();
}

Async<Result<>> PullRequestPoller::pass() {
  const Time now = currentTime();
  const bool watchedDue = watchedDueAt_ <= now;
  const bool unwatchedDue = unwatchedDueAt_ <= now;
  const std::set<std::string> hooked = hookedRepositories_;
  T3_CO_LET(ids, store::threadsWithPullRequests(engine_.lookup(), true));
  if (ids.empty()) {
    hasWatches_ = false;
    hookedRepositories_.clear();
    co_return Result<>();
  }

  Result<> outcome;
  Wanted wanted;
  std::set<ThreadId> threads;
  std::vector<ThreadId> landings;
  bool anyOpen = false;
  T3_CO_TRY(co_await engine_.read([&](store::Reader& reader) -> Result<> {
    for (const ThreadId& id : ids) {
      const auto record = reader.thread(id);
      keepFault(outcome, record);
      for (const PullRequestLink& link :
           record ? record->control.pullRequests : std::vector<PullRequestLink>()) {
        anyOpen = anyOpen || link.isOpen();
        const bool isDue =
            link.watch ? watchedDue || hooked.contains(link.id.repository) : unwatchedDue && link.isOpen();
        if (isDue && awaitedPullRequest(record->control) == link.id) {
          landings.push_back(id);
        } else if (isDue) {
          wanted[link.id] = link.watch ? Depth::Activity : wanted[link.id];
          threads.insert(id);
        }
      }
    }
    return {};
  }));
  // Read afresh, since a watch may have begun meanwhile.
  T3_CO_LET(watching, store::threadsWithPullRequests(engine_.lookup(), false));
  hasWatches_ = !watching.empty();
  watchedDueAt_ = watchedDue ? now + watchedInterval : watchedDueAt_;
  unwatchedDueAt_ = unwatchedDue ? now + unwatchedInterval : unwatchedDueAt_;
  std::erase_if(hookedRepositories_,
                [&](const std::string& repository) { return hooked.contains(repository); });
  plan("", hasWatches_ ? watchedDueAt_ : anyOpen ? unwatchedDueAt_ : Time::max());

  for (const ThreadId& id : landings) {
    plan(std::string(landingJob) + id.value);
  }
  Readings readings = co_await readAll(std::move(wanted));
  // Webhooks come in bursts, and would use up a watch's failed reads within seconds.
  std::erase_if(readings, [&](const auto& entry) { return !entry.second && !watchedDue; });
  for (const ThreadId& id : threads) {
    // What a thread refuses now stays news, and a later pass brings it again.
    keepFault(outcome, co_await deliver(id, readings));
  }
  co_return outcome;
}

Async<Result<PullRequestReading>> PullRequestPoller::read(PullRequestId id, Depth depth) {
  return readPullRequest(engine_, std::move(id), depth);
}

Async<PullRequestPoller::Readings> PullRequestPoller::readAll(Wanted wanted) {
  auto reads = mapped(wanted, [this](const auto& each) { return read(each.first, each.second); });
  auto results = co_await gather(std::move(reads));
  Readings readings;
  for (const auto& [id, depth] : wanted) {
    readings.emplace(id, std::move(results[readings.size()]));
  }
  co_return readings;
}

Async<Result<>> PullRequestPoller::readFacts(ThreadId threadId, std::vector<PullRequestId> ids) {
  Wanted wanted;
  T3_CO_LET(links, pullRequestsOf(engine_.lookup(), threadId));
  for (const PullRequestLink& link : links) {
    if (!(link.facts && link.isOpen()) && !link.watch && std::ranges::count(ids, link.id) > 0) {
      wanted[link.id] = Depth::Facts;
    }
  }
  const Readings readings = co_await readAll(std::move(wanted));
  co_return co_await deliver(std::move(threadId), readings);
}

Async<Result<>> PullRequestPoller::deliver(ThreadId threadId, const Readings& readings) {
  PullRequestsRead news;
  T3_CO_LET(links, pullRequestsOf(engine_.lookup(), threadId));
  for (const PullRequestLink& link : links) {
    const auto found = readings.find(link.id);
    // Waiting out a rate limit is no failure.
    if (found != readings.end() && (found->second || found->second.error().code != ErrorCode::RateLimited)) {
      news.reports.push_back({link.id, found->second,
                              found->second && link.watch && endedBy(threadId, link.id, *found->second)});
    }
  }
  if (news.reports.empty() || (!engine_.isOnline() && engine_.liveThread(threadId) != nullptr)) {
    co_return Result<>();
  }
  co_return co_await engine_.give(std::move(threadId), std::move(news));
}

bool PullRequestPoller::endedBy(const ThreadId& threadId, const PullRequestId& id,
                                const PullRequestReading& reading) const {
  // The host's clock is not ours.
  constexpr Duration slack = 30s;
  if (!reading.endedAt) {
    return false;
  }
  const auto page = engine_.lookup().items({.threadId = threadId, .keepNewest = true, .withoutOutput = true});
  return page && std::ranges::any_of(page->items, [&](const TurnItem& item) {
           const auto* command = std::get_if<CommandExecution>(&item.detail);
           return command != nullptr && item.status == ItemStatus::Completed &&
                  command->exitCode.value_or(0) == 0 && host_.endsPullRequest(command->input, id) &&
                  item.startedAt - slack <= *reading.endedAt && *reading.endedAt <= item.updatedAt + slack;
         });
}

Async<Result<>> PullRequestPoller::linkBranch(ThreadId threadId) {
  Result<> outcome;
  const auto record = engine_.lookup().thread(threadId);
  keepFault(outcome, record);
  // A shared checkout's branch is not one thread's.
  if (!record || !record->thread.worktreePath ||
      std::ranges::any_of(record->control.pullRequests, [&](const PullRequestLink& link) {
        return link.facts && link.isOpen() && link.facts->headBranch == record->thread.branch.optional();
      })) {
    co_return outcome;
  }
  const auto settings = engine_.settings();
  const Path folder = *record->thread.worktreePath;
  const auto evidence =
      pushesFromSandbox(engine_, record->thread) ? git::Evidence::None : git::Evidence::TrackingRef;
  const auto published = co_await engine_.loop().runGit(engine::GitPool::Lookups, folder,
                                                        [&] { return git::published(folder, evidence); });
  // A worktree may be gone by now, and most remotes are on no host that can be asked. The next turn looks
  // again.
  if (!published || !*published) {
    co_return outcome;
  }
  T3_CO_LET(
      found,
      co_await engine_.loop().offload(Pool::PullRequests, {}, [&]() -> Result<std::vector<PullRequestId>> {
        std::vector<PullRequestId> ids;
        const std::span<const std::vector<std::string>> remotes = (*published)->remoteUrls;
        for (const remote::RepositoryId& head : repositoriesAt(*settings, remotes.first(1))) {
          for (const remote::RepositoryId& base : repositoriesAt(*settings, remotes)) {
            if (!ids.empty() || base.host != head.host) {
              continue;
            }
            for (const std::int64_t number : host_.findOpen(*settings, base, head, (*published)->branch)
                                                 .value_or(std::vector<std::int64_t>())) {
              if (const auto id = remote::locate(*settings, PullRequestId{base.host, base.name, number});
                  id && number > 0) {
                ids.push_back(*id);
              }
            }
          }
        }
        return ids;
      }));
  if (!found.empty()) {
    engine::Command command{.threadId = threadId};
    command.inputs.emplace_back(LinkPullRequests{found, LinkSource::Branch});
    keepFault(outcome, co_await engine_.dispatch(std::move(command)));
    keepFault(outcome, co_await readFacts(std::move(threadId), found));
  }
  co_return outcome;
}

} // namespace t3::workers
