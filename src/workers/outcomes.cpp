#include "t3/workers/outcomes.hpp"

#include "t3/base/log.hpp"
#include "t3/workers/scheduler.hpp"
#include "t3/workflows/run_chain.hpp"

namespace t3::workers {
namespace {

using namespace core;
using namespace std::chrono_literals;

constexpr std::int64_t perLook = 50;

/// Empty while the work goes on.
Result<std::optional<Run>> lastRunOf(store::Reader& reader, const Firing& firing) {
  const auto record = reader.thread(firing.threadId.value());
  if (!record && record.error().code == ErrorCode::ThreadNotFound) {
    return Run{.status = RunStatus::Cancelled,
               .failure = Failure{FailureCode::Stopped, "The thread was deleted."}};
  }
  T3_TRY(record);
  T3_LET(first, reader.run(record->thread.id, firing.runId.value()));
  T3_LET(chain, follow(reader, *record, std::move(first), Through::UsageLimits));
  return chain.isOver() ? std::optional(std::move(chain.runs.back())) : std::nullopt;
}

} // namespace

void Outcomes::start() {
  for (const ThreadId& id :
       store::threadsWithRunningFirings(engine_.lookup()).value_or(std::vector<ThreadId>{})) {
    lookSoon(id);
  }
}

void Outcomes::onCommit(const engine::SharedBatch& batch) {
  if (const auto& changes = batch->automation) {
    for (const Firing& firing : changes->firings) {
      if (firing.status == FiringStatus::Running) {
        lookSoon(*firing.threadId);
      }
    }
  }
  for (const Event& event : batch->events) {
    const auto* run = std::get_if<RunEvent>(&event.change);
    const auto* thread = std::get_if<ThreadEvent>(&event.change);
    if (((run != nullptr && isTerminal(run->run.status)) ||
         (thread != nullptr && !thread->thread.activeRunId)) &&
        followed_.contains(event.threadId)) {
      lookSoon(event.threadId);
    }
  }
}

void Outcomes::lookSoon(const ThreadId& id) {
  followed_.insert(id);
  changed_.insert(id);
  timer_.set(0ms, [this] { lookAtChanged(); });
}

void Outcomes::lookAtChanged() {
  for (const ThreadId& id : auto(changed_)) {
    if (!engine_.isOnline() || !beingLookedAt_.insert(id).second) {
      continue;
    }
    changed_.erase(id);
    spawn(lookAt(id), [this, id](const Result<>& looked) {
      beingLookedAt_.erase(id);
      if (!looked) {
        log::error("How a scheduled run in thread {} ended is not recorded yet. {}", id.value,
                   looked.error().message);
      } else if (changed_.contains(id)) {
        lookSoon(id);
      }
    });
  }
}

Async<Result<>> Outcomes::lookAt(ThreadId id) {
  T3_CO_LET(firings, store::runningFirings(engine_.lookup(), id, perLook));
  if (firings.empty()) {
    followed_.erase(id);
  }
  for (Firing& firing : firings) {
    T3_CO_LET(last, lastRunOf(engine_.lookup(), firing));
    if (last) {
      T3_CO_TRY(co_await record(std::move(firing), std::move(*last)));
      changed_.insert(id);
    }
  }
  co_return Result<>();
}

Async<Result<>> Outcomes::record(Firing firing, Run last) {
  const auto hold = co_await locks_.take(firing.scheduledTaskId);
  T3_CO_LET(task, store::schedule(engine_.lookup(), firing.scheduledTaskId));
  noteEnded(firing, last, currentTime());
  store::AutomationChanges changes;
  if (task && noteOutcome(*task, firing, last)) {
    changes.removed = task->id;
  } else {
    changes.saved = std::move(task);
  }
  changes.firings.push_back(std::move(firing));
  co_return co_await save(engine_, std::move(changes));
}

} // namespace t3::workers
