#pragma once

#include "t3/base/async.hpp"
#include "t3/base/result.hpp"
#include "t3/base/time.hpp"

#include <memory>
#include <vector>

namespace boost::asio {
class io_context;
}

namespace t3::net {
class Client;
}

namespace t3::engine {

/// Where work that blocks is done. Each pool has its own threads, started when first needed.
enum class Pool { Reads, Git, Snapshots, Network, Queries, Chores, PullRequests, Relay };

/// The event loop, which owns all state. Only `post` may be called from another thread.
class Loop {
public:
  Loop();
  ~Loop();

  boost::asio::io_context& io();
  /// For requests to other systems.
  net::Client& http();

  /// Until `stop`.
  void run();
  void stop();
  void post(Callback<> work);
  void onSignals(const std::vector<int>& signals, std::function<void(int)> handler);

  /// Runs `work` in a pool, then `done` on the loop. Jobs with the same lane, unless it is empty,
  /// run one at a time.
  void offload(Pool pool, const std::string& lane, Callback<> work, Callback<> done);

  /// The same for a coroutine. `work` returns a Result.
  template <class Work>
  auto offload(Pool pool, std::string lane, Work work) -> Async<decltype(work())> {
    using Value = decltype(work());
    std::optional<Value> value;
    co_await Completion<bool>([&](Callback<bool> done) {
      auto attempt = [&] {
        try {
          value.emplace(work());
        } catch (const std::exception& error) {
          value.emplace(fail(ErrorCode::Internal, "Internal fault: {}", error.what()));
        }
      };
      offload(pool, lane, attempt, [done = std::move(done)]() mutable { done(true); });
    });
    co_return std::move(*value);
  }

  /// Waits for the jobs that are running, and drops the others, all that is posted and all requests.
  void abandonWork();

private:
  friend class Timer;

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// Calls back once. Setting it again, cancelling it or destroying it drops the call.
class Timer {
public:
  explicit Timer(Loop& loop);
  ~Timer();

  void set(Duration delay, Callback<> callback);
  /// By the wall clock, also if that is set or the machine sleeps meanwhile.
  void setAt(Time time, Callback<> callback);
  void cancel();
  [[nodiscard]] bool isSet() const;

private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

} // namespace t3::engine
