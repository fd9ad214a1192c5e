#include "t3/workflows/batches.hpp"

#include "makers.hpp"

#include "t3/process/heap.hpp"
#include "t3/store/batches.hpp"

namespace t3::workers {
namespace {

/// Keeps each batch in step with its threads, and starts its items. A job is a batch.
class Batches final : public Worker {
public:
  explicit Batches(Services& services)
      : Worker(services, {.name = "runner of batches", .longestPause = 10s}) {}

private:
  void onCommit(const engine::SharedTransaction& transaction) override {
    const auto isOfItem = [](const Event& event) {
      const auto* change = std::get_if<ThreadEvent>(&event.change);
      return change != nullptr && change->thread.batch;
    };
    if (transaction->batch || std::ranges::any_of(transaction->events, isOfItem)) {
      wake();
    }
    // Reading a long backlog takes tens of megabytes, which are free again once its call is answered.
    constexpr std::size_t manyItems = 500;
    if (transaction->batch &&
        transaction->batch->items.size() + transaction->batch->known.size() >= manyItems) {
      trimTimer_.set(500ms, [] { process::trimHeap(); });
    }
  }

  Result<std::vector<store::Due>> due(std::int64_t limit) override {
    return store::dueBatches(engine_.lookup(), limit);
  }

  Async<Result<>> run(std::string id) override { return advanceBatch(services_, {std::move(id)}); }

  engine::Timer trimTimer_{engine_.loop()};
};

/// Follows the items that run on linked machines. A job is one call about one of their threads.
class RemoteItems final : public Worker {
public:
  explicit RemoteItems(Services& services)
      : Worker(services, {.name = "follower of remote items", .atOnce = 128, .longestPause = 5s}) {}

private:
  void onCommit(const engine::SharedTransaction& transaction) override {
    if (transaction->batch && transaction->batch->batch.place) {
      wake();
    }
  }

  // Those that were asked least lately come first, so that all get their turn when there are many.
  Result<std::vector<store::Due>> due(std::int64_t /*limit*/) override {
    T3_LET(open, store::remoteItemThreads(engine_.lookup(), maxBatchItems));
    std::map<std::string, Heard> kept;
    for (store::Due& each : open) {
      each.at = (kept[each.id] = std::move(heard_[each.id])).at;
    }
    heard_ = std::move(kept);
    std::ranges::sort(open, {}, &store::Due::at);
    return std::move(open);
  }

  Async<Result<>> run(std::string id) override {
    heard_[id].at = currentTime();
    T3_CO_LET(version, co_await followRemoteItem(services_, {id}, heard_[id].version));
    heard_[id].version = std::move(version);
    co_return Result<>();
  }

  struct Heard {
    std::string version;
    Time at;
  };
  std::map<std::string, Heard> heard_;
};

} // namespace

std::unique_ptr<Worker> makeBatches(Services& services) {
  return std::make_unique<Batches>(services);
}

std::unique_ptr<Worker> makeRemoteItems(Services& services) {
  return std::make_unique<RemoteItems>(services);
}

} // namespace t3::workers
