#include "t3/workers/poller.hpp"

#include "t3/git/branches.hpp"
#include "t3/store/automation.hpp"

#include <algorithm>
#include <span>

namespace t3::workers {
namespace {

using namespace core;
using namespace std::chrono_literals;
using engine::Pool;

constexpr Duration watchedInterval = 2min;
constexpr Duration unwatchedInterval = 10min;
/// A push sets off many webhooks, which share one read.
constexpr Duration hookGatherTime = 250ms;
constexpr std::size_t maxHookedRepositories = 100;

/// Each once, in the order of the remotes.
std::vector<remote::RepositoryId> repositoriesAt(std::span<const std::vector<std::string>> remotes) {
  std::vector<remote::RepositoryId> found;
  for (const std::vector<std::string>& urls : remotes) {
    for (const std::string& url : urls) {
      if (const auto id = remote::parseRemoteUrl(url); id && std::ranges::count(found, *id) == 0) {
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
                  (command->input.contains("git push") || command->input.contains("gh pr create"));
         });
}

} // namespace

PullRequestPoller::PullRequestPoller(engine::Engine& engine)
    : Observer(engine.feed(), std::nullopt), engine_(engine), timer_(engine.loop()) {}

void PullRequestPoller::start() {
  // Otherwise a commit before the first pass would take an old watch for new, and put its read off.
  hasWatches_ =
      !store::threadsWithPullRequests(engine_.lookup(), false).value_or(std::vector<ThreadId>{}).empty();
  if (!store::threadsWithPullRequests(engine_.lookup(), true).value_or(std::vector<ThreadId>{}).empty()) {
    planPass(currentTime());
  }
}

void PullRequestPoller::onHook(const HookRequest& request) {
  const std::string repository = hasWatches_ ? host_->repositoryOfHook(request.headers, request.body) : "";
  if (!repository.empty() && hookedRepositories_.size() < maxHookedRepositories) {
    hookedRepositories_.insert(repository);
    planPass(currentTime() + hookGatherTime);
  }
}

void PullRequestPoller::onCommit(const engine::SharedBatch& batch) {
  for (const Event& event : batch->events) {
    if (const auto* change = std::get_if<RunEvent>(&event.change);
        change != nullptr && change->run.status == RunStatus::Completed) {
      engine_.loop().post([this, id = event.threadId] { spawn(linkBranch(id), [](bool) {}); });
    }
    const auto* change = std::get_if<ThreadEvent>(&event.change);
    if (change == nullptr || !change->thread.linkedPullRequests || change->thread.settledAt) {
      continue;
    }
    if (change->thread.linkedPullRequests->watchedCount > 0 && !std::exchange(hasWatches_, true)) {
      watchedDueAt_ = currentTime() + watchedInterval;
      planPass(watchedDueAt_);
    } else if (change->thread.linkedPullRequests->openCount > 0 && !passing_) {
      planPass(currentTime() + unwatchedInterval);
    }
  }
}

void PullRequestPoller::planPass(Time time) {
  plannedAt_ = std::min(plannedAt_, time);
  if (passing_ || plannedAt_ != time || time == Time::max() || !engine_.isOnline()) {
    return;
  }
  timer_.setAt(time, [this] {
    passing_ = true;
    plannedAt_ = Time::max();
    spawn(pass(), [this](bool /*done*/) {
      passing_ = false;
      planPass(plannedAt_);
    });
  });
}

Async<bool> PullRequestPoller::pass() {
  const Time now = currentTime();
  const bool watchedDue = watchedDueAt_ <= now;
  const bool unwatchedDue = unwatchedDueAt_ <= now;
  watchedDueAt_ = watchedDue ? now + watchedInterval : watchedDueAt_;
  unwatchedDueAt_ = unwatchedDue ? now + unwatchedInterval : unwatchedDueAt_;
  const std::set<std::string> hooked = std::exchange(hookedRepositories_, {});

  Wanted wanted;
  std::set<ThreadId> threads;
  bool anyOpen = false;
  bool anyWatched = false;
  const bool listed = (co_await engine_.read([&](store::Reader& reader) -> Result<> {
                        T3_LET(ids, store::threadsWithPullRequests(reader, true));
                        for (const ThreadId& id : ids) {
                          for (const PullRequestLink& link :
                               reader.thread(id).value_or(store::ThreadRecord{}).control.pullRequests) {
                            anyOpen = anyOpen || link.isOpen();
                            anyWatched = anyWatched || link.watch;
                            if (link.watch ? watchedDue || hooked.contains(link.id.repository)
                                           : unwatchedDue && link.isOpen()) {
                              wanted[link.id] = link.watch ? Depth::Activity : wanted[link.id];
                              threads.insert(id);
                            }
                          }
                        }
                        return {};
                      })).has_value();
  // A watch that began during that read is in none of it.
  hasWatches_ =
      anyWatched || !listed ||
      !store::threadsWithPullRequests(engine_.lookup(), false).value_or(std::vector<ThreadId>{}).empty();
  planPass(hasWatches_ ? watchedDueAt_ : anyOpen ? unwatchedDueAt_ : Time::max());

  Readings readings = co_await readAll(std::move(wanted));
  // Webhooks come in bursts, and would use up a watch's failed reads within seconds.
  std::erase_if(readings, [&](const auto& entry) { return !entry.second && !watchedDue; });
  for (const ThreadId& id : threads) {
    co_await deliver(id, readings);
  }
  co_return true;
}

Async<Result<PullRequestReading>> PullRequestPoller::read(PullRequestId id, Depth depth) {
  const auto settings = engine_.settings();
  co_return co_await engine_.loop().offload(Pool::PullRequests, id.url(),
                                            [&] { return host_->read(*settings, id, depth); });
}

Async<PullRequestPoller::Readings> PullRequestPoller::readAll(Wanted wanted) {
  Readings readings;
  if (!wanted.empty()) {
    co_await Completion<bool>([&](Callback<bool> done) {
      const auto finish = std::make_shared<Callback<bool>>(std::move(done));
      for (const auto& [id, depth] : wanted) {
        spawn(read(id, depth), [&, id, finish](Result<PullRequestReading> reading) {
          readings.emplace(id, std::move(reading));
          if (readings.size() == wanted.size()) {
            (*finish)(true);
          }
        });
      }
    });
  }
  co_return readings;
}

Async<bool> PullRequestPoller::readFacts(ThreadId threadId, std::vector<PullRequestId> ids) {
  Wanted wanted;
  for (const PullRequestLink& link :
       engine_.lookup().thread(threadId).value_or(store::ThreadRecord{}).control.pullRequests) {
    if (!(link.facts && link.isOpen()) && !link.watch && std::ranges::count(ids, link.id) > 0) {
      wanted[link.id] = Depth::Facts;
    }
  }
  const Readings readings = co_await readAll(std::move(wanted));
  co_return co_await deliver(std::move(threadId), readings);
}

Async<bool> PullRequestPoller::deliver(ThreadId threadId, const Readings& readings) {
  PullRequestsRead news;
  for (const PullRequestLink& link :
       engine_.lookup().thread(threadId).value_or(store::ThreadRecord{}).control.pullRequests) {
    const auto found = readings.find(link.id);
    // Waiting out a rate limit is no failure.
    if (found != readings.end() && (found->second || found->second.error().code != ErrorCode::RateLimited)) {
      news.reports.push_back({link.id, found->second,
                              found->second && link.watch && endedBy(threadId, link.id, *found->second)});
    }
  }
  if (news.reports.empty() || (!engine_.isOnline() && engine_.liveThread(threadId) != nullptr)) {
    co_return false;
  }
  engine::Command command{.threadId = std::move(threadId)};
  command.inputs.emplace_back(std::move(news));
  // What a thread refuses now stays news, and a later pass brings it again.
  co_return (co_await engine_.dispatch(std::move(command))).has_value();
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
                  command->exitCode.value_or(0) == 0 && host_->endsPullRequest(command->input, id) &&
                  item.startedAt - slack <= *reading.endedAt && *reading.endedAt <= item.updatedAt + slack;
         });
}

Async<bool> PullRequestPoller::linkBranch(ThreadId threadId) {
  const auto record = engine_.lookup().thread(threadId);
  // A shared checkout's branch is not one thread's.
  if (!engine_.isOnline() || !record || !record->thread.worktreePath ||
      std::ranges::any_of(record->control.pullRequests, [&](const PullRequestLink& link) {
        return link.facts && link.isOpen() && link.facts->headBranch == record->thread.branch.optional();
      })) {
    co_return false;
  }
  const auto settings = engine_.settings();
  const auto evidence =
      pushesFromSandbox(engine_, record->thread) ? git::Evidence::None : git::Evidence::TrackingRef;
  const auto found =
      co_await engine_.loop().offload(Pool::PullRequests, {}, [&]() -> Result<std::vector<PullRequestId>> {
        T3_LET(published, git::published(*record->thread.worktreePath, evidence));
        std::vector<PullRequestId> ids;
        if (!published) {
          return ids;
        }
        const std::span<const std::vector<std::string>> remotes = published->remoteUrls;
        for (const remote::RepositoryId& head : repositoriesAt(remotes.first(1))) {
          for (const remote::RepositoryId& base : repositoriesAt(remotes)) {
            if (ids.empty() && base.host == head.host) {
              ids = host_->findOpen(*settings, base, head, published->branch).value_or(ids);
            }
          }
        }
        return ids;
      });
  if (!found || found->empty()) {
    co_return false;
  }
  engine::Command command{.threadId = threadId};
  command.inputs.emplace_back(LinkPullRequests{*found, LinkSource::Branch});
  if (!co_await engine_.dispatch(std::move(command))) {
    co_return false;
  }
  co_return co_await readFacts(std::move(threadId), *found);
}

} // namespace t3::workers
