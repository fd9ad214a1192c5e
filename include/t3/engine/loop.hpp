#pragma once

#include "t3/base/async.hpp"
#include "t3/base/files.hpp"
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

/// Where work that blocks is done. Each pool runs a few jobs at once, and never waits for another.
enum class Pool { Reads, Queries, Chores, PullRequests, Relay };

/// The same for git. Every repository has these to itself.
enum class GitPool {
  /// Runs no hook or filter, and reaches no remote.
  Lookups,
  Files,
  Snapshots,
  Network,
};

/// Where one job waits.
struct Placing {
  std::string queue;
  std::string lane;
  /// How many of the queue's jobs may run at once.
  std::size_t width = 4;
  bool isGit = false;
};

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

  /// The same for a coroutine. `work` returns a Result. It fails if the pool has too much waiting.
  template <class Work>
  auto offload(Pool pool, const std::string& lane, Work work) {
    return runAt(placingOf(pool, lane), std::move(work));
  }

  /// The same in a pool of the repository that holds `folder`, so that no repository waits for another.
  template <class Work>
  auto runGit(GitPool pool, const Path& folder, const std::string& lane, Work work) {
    return runAt(placingOf(pool, folder, lane), std::move(work));
  }

  template <class Work>
  auto runGit(GitPool pool, const Path& folder, Work work) {
    return runAt(placingOf(pool, folder, {}), std::move(work));
  }

  /// Waits for the jobs that are running, and drops the others, all that is posted and all requests.
  void abandonWork();

private:
  friend class Timer;

  static Placing placingOf(Pool pool, const std::string& lane);
  static Placing placingOf(GitPool pool, const Path& folder, const std::string& lane);
  [[nodiscard]] Result<> checkRoom(const Placing& placing);
  void submit(Placing placing, Callback<> work, Callback<> done);

  template <class Work>
  auto runAt(Placing placing, Work work) -> Async<decltype(work())> {
    T3_CO_TRY(checkRoom(placing));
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
      submit(std::move(placing), attempt, [done = std::move(done)]() mutable { done(true); });
    });
    co_return std::move(*value);
  }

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
