#include "../../src/engine/pools.hpp"
#include "support/helpers.hpp"

#include <future>
#include <semaphore>

namespace t3::engine {
namespace {

using namespace std::chrono_literals;

/// Holds jobs until it is destroyed.
struct Gate {
  ~Gate() { opener.set_value(); }

  Callback<> job() {
    return [reached = reached, open = open] {
      reached->release();
      open.wait();
    };
  }

  void awaitJobs(std::size_t count) const {
    for (; count > 0; --count) {
      REQUIRE(reached->try_acquire_for(60s));
    }
  }

  std::shared_ptr<std::counting_semaphore<>> reached = std::make_shared<std::counting_semaphore<>>(0);
  std::promise<void> opener;
  std::shared_future<void> open = opener.get_future();
};

TEST_CASE("A hundred slow repositories delay no other, on bounded threads that go when idle") {
  constexpr std::size_t slow = 100;
  Pools pools(1ms);
  {
    Gate gate;
    for (std::size_t job = 0; job < slow * 10; ++job) {
      pools.submit({.queue = std::to_string(job / 10), .isGit = true}, gate.job());
    }
    Gate other;
    pools.submit({.queue = "other", .isGit = true}, other.job());
    other.awaitJobs(1);
    gate.awaitJobs(slow);
    CHECK(pools.threadCount() <= Pools::maxRunningSideBySide + slow);
  }
  for (const auto end = std::chrono::steady_clock::now() + 60s;
       pools.threadCount() > 1 && std::chrono::steady_clock::now() < end;) {
    std::this_thread::yield();
  }
  CHECK(pools.threadCount() == 1);
}

TEST_CASE("A lane runs in order, also across queues, and takes one thread") {
  std::string order;
  Pools pools;
  Gate last;
  {
    Gate first;
    pools.submit({"one", "lane"}, first.job());
    for (const char letter : std::string("abcdef")) {
      pools.submit({letter % 2 == 0 ? "one" : "two", "lane"}, [&order, letter] { order += letter; });
    }
    pools.submit({"one", "lane"}, last.job());
    first.awaitJobs(1);
    CHECK(pools.threadCount() == 1);
  }
  last.awaitJobs(1);
  CHECK(order == "abcdef");
}

TEST_CASE("A queue that is full says so") {
  Pools pools;
  Gate gate;
  pools.submit({"queue", "lane"}, gate.job());
  for (std::size_t count = 2; count < Pools::maxQueued; ++count) {
    pools.submit({"queue", "lane"}, [] {});
  }
  CHECK_FALSE(pools.isFull("queue"));
  pools.submit({"queue", "lane"}, [] {});
  CHECK(pools.isFull("queue"));
  CHECK_FALSE(pools.isFull("other"));
}

} // namespace
} // namespace t3::engine
