// The world's batches. The real worker starts their items, in the project's folder.

#include "t3/workflows/batches.hpp"

#include "world.hpp"

#include "t3/store/batches.hpp"

namespace t3::simulation {

using namespace core;
using test::must;

std::vector<BatchItem> World::itemsOf(const Batch& batch) {
  return must(store::batchItems(store(), batch.id, 0, maxBatchItems));
}

std::vector<Batch> World::batches() {
  return must(store::batches(store(), std::nullopt, std::nullopt, 100)).rows;
}

std::vector<ThreadId> World::allThreads() {
  std::vector<ThreadId> all = threads;
  for (ThreadId& id : must(store().activeThreads())) {
    if (std::ranges::count(threads, id) == 0) {
      all.push_back(std::move(id));
    }
  }
  return all;
}

/// A start is sent with all the items so far, as when a person starts a file again that has grown.
Async<Result<>> World::changeBatch(std::size_t choice) {
  constexpr std::size_t mostItems = 8;
  workflows::Context context{*services_,
                             *engine_,
                             auth::Caller::owner(),
                             "batch_start",
                             {.projectId = "project", .clientRequestId = "key"}};
  if (choice < 5) {
    contract::BatchStart::Args args{
        .projectId = "project",
        .caps = {.jobs = 2},
        .setup = {.modelSelection = contract::ModelChoice{"fake"},
                  .runtimeMode = RuntimeMode::ApprovalRequired,
                  .workspaceStrategy = contract::WorkspaceChoice{StrategyType::Root}}};
    itemsWritten_ = std::min(itemsWritten_ + 1 + below(2), mostItems);
    for (std::size_t number = 0; number < itemsWritten_; ++number) {
      args.source.items.push_back({.key = fmt::format("item-{}", number),
                                   .message = fmt::format("Answer message-of-item-{}", number)});
      if (number % 3 == 2) {
        args.source.items.back().after = {fmt::format("item-{}", number - 2)};
      }
    }
    T3_CO_LET(started, co_await workflows::startBatch(context, args));
    itemsAcknowledged = std::max(itemsAcknowledged, std::ssize(args.source.items));
    co_return started.total >= std::ssize(args.source.items) ? Result<>()
                                                             : fail(ErrorCode::Internal, "An item was lost.");
  }
  context.given.clientRequestId.reset();
  const contract::OneBatch last{"last"};
  const contract::BatchResume::Args resume{"last"};
  const contract::BatchRetry::Args retry{"last"};
  if (choice == 5) {
    T3_CO_TRY(co_await workflows::pauseBatch(context, last));
  } else if (choice == 6) {
    // Its answer waits for agents, which only further steps of the world end.
    spawn(stopBatch(), [](const auto&) {});
  } else if (choice < 9) {
    T3_CO_TRY(co_await workflows::retryBatch(context, retry));
  } else {
    T3_CO_TRY(co_await workflows::resumeBatch(context, resume));
  }
  co_return Result<>();
}

Async<bool> World::stopBatch() {
  workflows::Context context{*services_, *engine_, auth::Caller::owner(), "batch_stop"};
  const contract::OneBatch last{"last"};
  co_return (co_await workflows::stopBatch(context, last)).has_value();
}

void World::stepBatch() {
  ++unanswered_;
  spawn(changeBatch(below(12)), [this](const Result<>& result) {
    --unanswered_;
    if (!result && result.error().code == ErrorCode::Internal) {
      machine_.faults.push_back(result.error().message);
    }
  });
}

} // namespace t3::simulation
