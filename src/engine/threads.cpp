#include "threads.hpp"

#include "t3/base/log.hpp"
#include "t3/engine/sandbox.hpp"

#include <algorithm>

namespace t3::engine {
namespace {

/// With so many agents at work, waking for each delta is most of what t3d costs.
constexpr std::size_t crowdSize = 64;
/// Agents that wait for a person still take memory, so only this many times the limit give up their places.
constexpr std::size_t askersPerPlace = 4;
constexpr std::size_t fewestAskers = 32;
/// A command that comes during a round waits for one slice of it.
constexpr int threadsPerSlice = 24;
constexpr Duration slicePause = 10ms;

} // namespace

// The keeper holds text until it is stored, so only a watcher has a reason to hurry.
Threads::Threads(Shared& shared)
    : shared_(shared), placeTimer_(shared.loop),
      watchedRound_{.shortestWait = 50ms, .timer = Timer(shared.loop)},
      unwatchedRound_{.shortestWait = 500ms, .timer = Timer(shared.loop)}, reloadTimer_(shared.loop) {
  shared_.journal.onFailure([this](const Error& error) { recoverFromFailure(error); });
}

Result<std::shared_ptr<LiveThread>> Threads::load(const core::ThreadId& id) {
  if (const auto found = live_.find(id); found != live_.end()) {
    return found->second;
  }
  T3_LET(found, shared_.reader->loadThread(id));
  store::StoredThread stored = std::move(found).value_or(store::StoredThread{});
  auto thread = std::make_shared<LiveThread>(shared_, *this, id, std::move(stored.state));
  live_.emplace(id, thread);
  noteWorking(*thread);
  thread->recover(std::move(stored.cursor), std::move(stored.inputs));
  return thread;
}

Result<> Threads::loadActive() {
  T3_LET(ids, shared_.reader->activeThreads());
  // Those at work come first, so that the ones that wait see their places taken and their checkouts held.
  std::ranges::partition(ids, [&](const core::ThreadId& id) {
    const auto record = shared_.reader->thread(id);
    return record && (record->thread.activeRunId || record->control.intent);
  });
  for (const core::ThreadId& id : ids) {
    if (const auto thread = load(id); !thread) {
      log::error("Thread {} cannot be loaded. {}", id.value, thread.error().message);
    }
  }
  return {};
}

bool Threads::report(const core::ThreadId& id, core::Input input) {
  const auto thread = load(id);
  if (!thread) {
    log::error("Thread {} cannot be loaded. {}", id.value, thread.error().message);
  } else if ((*thread)->state().thread.id == id) {
    (*thread)->report(std::move(input));
    return true;
  } else {
    releaseIfIdle(**thread);
  }
  return false;
}

const core::ThreadState* Threads::stateOf(const core::ThreadId& id) const {
  const auto found = live_.find(id);
  return found == live_.end() ? nullptr : &found->second->state();
}

void Threads::releaseIfIdle(const LiveThread& thread) {
  if (!thread.state().isActive() && !thread.isCommitting()) {
    if (thread.state().thread.deletedAt) {
      shared_.loop.offload(
          Pool::Chores, {}, [layout = shared_.layout, id = thread.id().value] { dropSandbox(layout, id); },
          [] {});
    }
    live_.erase(core::ThreadId(thread.id()));
  }
}

void Threads::dropAll() {
  live_.clear();
  working_.clear();
  asking_.clear();
  waiting_.clear();
  orphans_.clear();
}

void Threads::recoverFromFailure(const Error& error) {
  log::error("A commit failed, so the threads are loaded again. {}", error.message);
  dropAll();
  if (auto projects = shared_.reader->projects()) {
    shared_.projects = std::move(*projects);
  }
  reloadSoon();
}

// Meanwhile the keepers hold what their agents write.
void Threads::reloadSoon() {
  reloadTimer_.set(1s, [this] {
    if (shared_.online && !loadActive()) {
      reloadSoon();
    }
  });
}

bool Threads::hasRoom(const LiveThread& thread, const config::Settings& settings) const {
  const core::ThreadState& state = thread.state();
  const std::string& instanceId =
      state.queue.empty() ? state.thread.providerInstanceId : state.queue.front().modelSelection.instanceId;
  // Every decision asks, so those at work are gone through only for an instance's own limit.
  std::set<core::ThreadId> placeless(blocked_.begin(), blocked_.end());
  placeless.insert(thread.id());
  const std::size_t mostAskers =
      std::max<std::size_t>(fewestAskers, askersPerPlace * settings.limits.workingAgents);
  std::ranges::copy_n(asking_.begin(), static_cast<std::ptrdiff_t>(std::min(asking_.size(), mostAskers)),
                      std::inserter(placeless, placeless.end()));
  const std::size_t atWork =
      working_.size() - static_cast<std::size_t>(std::ranges::count_if(
                            placeless, [&](const core::ThreadId& id) { return working_.contains(id); }));
  if (atWork >= settings.limits.workingAgents || isHeld(state)) {
    return false;
  }
  const auto instance =
      std::ranges::find(settings.providerInstances, instanceId, &config::ProviderInstance::id);
  const auto isOnInstance = [&](const auto& entry) {
    return entry.second == instanceId && !placeless.contains(entry.first);
  };
  return instance == settings.providerInstances.end() || atWork < instance->maxConcurrent ||
         std::cmp_less(std::ranges::count_if(working_, isOnInstance), instance->maxConcurrent);
}

// One that waits for its own provider lets those of other providers pass.
const LiveThread* Threads::firstWithRoom(const config::Settings& settings) const {
  for (const core::ThreadId& id : waiting_) {
    if (const LiveThread& waiter = *live_.at(id); hasRoom(waiter, settings)) {
      return &waiter;
    }
  }
  return nullptr;
}

bool Threads::hasPlaceFor(const LiveThread& thread, const config::Settings& settings) const {
  // Between two of its own runs, a thread goes behind those that are waiting.
  if ((working_.contains(thread.id()) && !waiting_.empty()) || !hasRoom(thread, settings)) {
    return false;
  }
  const LiveThread* first = firstWithRoom(settings);
  return first == nullptr || first == &thread;
}

bool Threads::noteWorking(const LiveThread& thread) {
  const core::ThreadState& state = thread.state();
  if (!state.isWorking()) {
    asking_.erase(thread.id());
    return working_.erase(thread.id()) > 0;
  }
  working_[thread.id()] = state.activeRun->modelSelection.instanceId;
  if (state.pendingRequests.empty()) {
    asking_.erase(thread.id());
    return false;
  }
  return asking_.insert(thread.id()).second;
}

void Threads::updatePlace(const LiveThread& thread) {
  if (const auto& intent = thread.state().control.intent; intent && intent->orphaned) {
    orphans_[thread.id()] = intent->checkout;
  } else if (orphans_.erase(thread.id()) > 0) {
    wakeHeld();
  }
  bool changed = noteWorking(thread);
  const auto place = std::ranges::find(waiting_, thread.id());
  const core::Control& control = thread.state().control;
  const bool waits = thread.state().nextRun() != nullptr && !control.limitHold &&
                     !(control.landing && control.landing->holdsWorktree());
  if (waits != (place != waiting_.end())) {
    changed = true;
    if (waits) {
      // A batch's items go behind all other threads.
      const auto isItem = [&](const core::ThreadId& id) {
        return live_.at(id)->state().thread.batch.has_value();
      };
      waiting_.insert(thread.state().thread.batch ? waiting_.end() : std::ranges::find_if(waiting_, isItem),
                      thread.id());
    } else {
      waiting_.erase(place);
    }
  }
  if (changed && !waiting_.empty() && shared_.online) {
    placeTimer_.set(0ms, [this] { fillPlaces(); });
  }
}

// The thread that starts leaves the line, which brings the next call.
void Threads::fillPlaces() {
  if (const LiveThread* next = firstWithRoom(*shared_.settings())) {
    report(core::ThreadId(next->id()), core::Tick{});
  }
}

Duration Threads::paceOfText(Audience audience) const {
  return working_.size() >= crowdSize && !audience.live && !audience.stored ? 250ms : 0ms;
}

void Threads::commitSoon(const core::ThreadId& id, Audience audience) {
  Round& round = audience.stored ? watchedRound_ : unwatchedRound_;
  round.next.insert(id);
  if (!round.timer.isSet()) {
    beginSoon(round);
  }
}

// The more agents stream, the less often each is stored, which keeps the rows per second under a ceiling.
void Threads::beginSoon(Round& round) {
  round.timer.set(std::clamp(Duration(working_.size()), round.shortestWait, 1000ms), [this, &round] {
    round.due = std::exchange(round.next, {});
    commitSlice(round);
  });
}

void Threads::commitSlice(Round& round) {
  for (int count = 0; count < threadsPerSlice && !round.due.empty(); ++count) {
    const auto found = live_.find(round.due.extract(round.due.begin()).value());
    if (found != live_.end() && found->second->agent() != nullptr &&
        found->second->agent()->hasUnsavedProgress()) {
      found->second->commit();
    }
  }
  if (!round.due.empty()) {
    round.timer.set(slicePause, [this, &round] { commitSlice(round); });
  } else if (!round.next.empty()) {
    beginSoon(round);
  }
}

bool Threads::worksIn(const core::ThreadState& state, const std::string& top) const {
  const core::Control& control = state.control;
  const auto worktree = control.worktree ? control.worktree->path : state.thread.worktreePath.optional();
  if (!state.thread.companionOf && std::ranges::count(companionFolders(state.thread), top) > 0) {
    return true;
  }
  // A turn may still go on in the project's folder after its thread has moved.
  if (worktree && (*worktree == top || !(control.move || control.leaveBy))) {
    return *worktree == top;
  }
  const core::Project* project = shared_.findProject(state.thread.projectId);
  return project != nullptr && !top.empty() && liesIn(project->workspaceRoot, top);
}

std::shared_ptr<void> Threads::block(const core::ThreadId& id) {
  blocked_.insert(id);
  placeTimer_.set(0ms, [this] { fillPlaces(); });
  return std::shared_ptr<void>(this, [this, id](void*) {
    blocked_.erase(blocked_.find(id));
    // News that the call did not bring may now be steered in.
    shared_.loop.post([this, id] {
      if (const auto found = live_.find(id);
          found != live_.end() && !found->second->state().control.news.empty()) {
        report(id, core::Tick{});
      }
    });
  });
}

bool Threads::isHeld(const core::ThreadState& state) const {
  const auto holdsIt = [&](const auto& held) {
    return held.first == state.thread.id || worksIn(state, held.second);
  };
  return std::ranges::any_of(held_, holdsIt) || std::ranges::any_of(orphans_, holdsIt);
}

bool Threads::isChangingFiles() const {
  return !held_.empty() || std::ranges::any_of(live_, [](const auto& entry) {
    return entry.second->state().control.intent.has_value();
  });
}

void Threads::wakeHeld() {
  releaseTimer_.set(0ms, [this] {
    for (const core::ThreadId& id : auto(waiting_)) {
      report(id, core::Tick{});
    }
  });
}

Result<std::shared_ptr<void>> Threads::hold(const core::ThreadId& holder, const std::string& top) {
  for (const auto& [id, thread] : live_) {
    const core::ThreadState& state = thread->state();
    if ((state.isBusy() || state.control.preparing) && (id == holder || worksIn(state, top))) {
      return invalid("Thread {} is working in that checkout. Wait, or stop it with `t3 thread stop`.",
                     id.value);
    }
  }
  const auto isSame = [&](const auto& held) { return !top.empty() && held.second == top; };
  if (std::ranges::any_of(held_, isSame) || std::ranges::any_of(orphans_, isSame) ||
      !held_.emplace(holder, top).second) {
    return fail(ErrorCode::Unavailable,
                "Another revert or removal is changing that checkout. Try again in a moment.");
  }
  return std::shared_ptr<void>(this, [this, holder](void*) {
    held_.erase(holder);
    wakeHeld();
  });
}

} // namespace t3::engine
