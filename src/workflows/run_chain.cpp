#include "t3/workflows/run_chain.hpp"

namespace t3::workflows {
namespace {

using namespace core;

// An agent that keeps waking itself must not hold a waiter for ever.
constexpr std::int64_t maxRuns = 1000;

/// Each of these two adds the next run, and says whether there was one.
Result<bool> addSuccessor(store::Reader& reader, const store::ThreadRecord& record, Chain& chain) {
  const RunId id = chain.runs.back().id;
  auto next = reader.run(record.thread.id, successorOf(id));
  if (!next && next.error().code == ErrorCode::RunNotFound) {
    const auto& continuation = record.control.continuation;
    const auto& recovery = record.thread.limitRecovery;
    chain.open = (continuation && continuation->runId == id) ||
                 (recovery && recovery->autoResume && recovery->runId == id);
    return false;
  }
  T3_TRY(next);
  chain.runs.push_back(std::move(*next));
  return true;
}

Result<bool> addFollowUp(store::Reader& reader, const Thread& thread, Chain& chain) {
  const bool awaitsTasks = chain.runs.back().awaitsTasks;
  for (std::int64_t ordinal = chain.runs.back().ordinal + 1;; ++ordinal) {
    T3_LET(next, reader.runNumbered(thread.id, ordinal));
    const bool hasJobs = thread.waitsFor && !thread.pendingBackgroundTasks.empty();
    chain.open = !next && (hasJobs || (awaitsTasks && thread.pendingTaskCount > 0));
    if (!next || !(next->selfStarted || awaitsTasks)) {
      return false;
    }
    if (next->status != RunStatus::Cancelled || next->isWake) {
      chain.runs.push_back(std::move(*next));
      return true;
    }
  }
}

} // namespace

Result<std::vector<ThreadId>> askersWithin(store::Reader& reader, const Thread& top) {
  constexpr std::int64_t maxAskers = 1000;
  std::vector<ThreadId> ids{top.id};
  if (top.pendingTaskCount == 0) {
    return ids;
  }
  T3_LET(asking, reader.threadsNeeding(Attention::Request, currentTime(), maxAskers));
  for (const store::ThreadRecord& asker : asking) {
    Result<store::ThreadRecord> below = asker;
    while (below && below->control.task && below->control.task->parentThreadId != top.id) {
      below = reader.thread(below->control.task->parentThreadId);
    }
    if (below && below->control.task) {
      ids.push_back(asker.thread.id);
    }
  }
  return ids;
}

Result<Chain> follow(store::Reader& reader, const store::ThreadRecord& record, Run first, Through through) {
  Chain chain{{std::move(first)}};
  for (bool grew = true; grew && std::ssize(chain.runs) < maxRuns;) {
    const Run& last = chain.runs.back();
    const bool isLimited = last.failure && last.failure->code == FailureCode::UsageLimit;
    Result<bool> added = false;
    if ((last.continued && isTerminal(last.status)) || (isLimited && through == Through::UsageLimits)) {
      added = addSuccessor(reader, record, chain);
    } else if (last.status == RunStatus::Completed && through != Through::Restarts) {
      added = addFollowUp(reader, record.thread, chain);
    }
    T3_TRY(added);
    grew = *added;
  }
  return chain;
}

} // namespace t3::workflows
