#include "t3/engine/loop.hpp"

#include "pools.hpp"

#include "t3/base/text.hpp"
#include "t3/net/client.hpp"
#include "t3/process/clock.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <set>

namespace t3::engine {

namespace asio = boost::asio;

namespace {

/// The shared git folder of the repository that holds `start`, or `start` itself. It only picks a queue, so a
/// few system calls on the loop will do.
Path repositoryHolding(const Path& start) {
  for (Path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
    Path entry = folder / ".git";
    if (isFolder(entry)) {
      return entry;
    }
    // It must not block on a pipe of that name.
    if (const Descriptor file(open(entry.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)); file) {
      const std::string link = readAll(file.get(), 8192).value_or("");
      const Path own = (folder / trim(std::string_view(link).substr(link.find(':') + 1))).lexically_normal();
      return own.parent_path().filename() == "worktrees" ? own.parent_path().parent_path() : own;
    }
    if (isFolder(folder / "objects") && pathExists(folder / "HEAD")) {
      return folder;
    }
  }
  return start;
}

} // namespace

struct Loop::Parts {
  /// For each timer that waits for a time of day, what sets it again. It outlives the timers that `io`'s
  /// handlers hold.
  std::map<const void*, std::function<void()>> alarms;
  /// That of every timer.
  std::set<Callback<>*> timerCallbacks;
  asio::io_context io{1};
  std::optional<asio::posix::stream_descriptor> clockWatch;
  std::optional<asio::signal_set> testClockSignal;
  asio::executor_work_guard<asio::io_context::executor_type> keepRunning{io.get_executor()};
  std::optional<asio::signal_set> signals;
  std::unique_ptr<Pools> pools;
  std::optional<net::Client> http;
  bool abandoned = false;

  void resetAlarms() {
    for (const auto& [timer, reset] : alarms) {
      reset();
    }
  }

  void awaitClockChange() {
    clockWatch->async_wait(asio::posix::stream_descriptor::wait_read,
                           [this](boost::system::error_code problem) {
                             if (!problem) {
                               process::clearClockChange(clockWatch->native_handle());
                               resetAlarms();
                               awaitClockChange();
                             }
                           });
  }

  void awaitTestClock() {
    testClockSignal->async_wait([this](boost::system::error_code problem, int /*signal*/) {
      if (!problem) {
        resetAlarms();
        awaitTestClock();
      }
    });
  }

  void awaitSignal(std::function<void(int)> handler) {
    signals->async_wait([this, handler = std::move(handler)](boost::system::error_code problem, int signal) {
      if (!problem) {
        handler(signal);
        awaitSignal(handler);
      }
    });
  }
};

Loop::Loop() : parts_(std::make_unique<Parts>()) {
  if (Descriptor watch = process::watchClock()) {
    parts_->clockWatch.emplace(parts_->io, watch.release());
    parts_->awaitClockChange();
  }
  if (hasTestClock()) {
    parts_->testClockSignal.emplace(parts_->io, SIGUSR2);
    parts_->awaitTestClock();
  }
}

Loop::~Loop() = default;

asio::io_context& Loop::io() {
  return parts_->io;
}

net::Client& Loop::http() {
  return parts_->http ? *parts_->http : parts_->http.emplace(parts_->io);
}

void Loop::run() {
  parts_->io.restart();
  parts_->io.run();
}

void Loop::stop() {
  parts_->io.stop();
}

void Loop::post(Callback<> work) {
  asio::post(parts_->io, [parts = parts_.get(), work = std::move(work)]() mutable {
    if (!parts->abandoned) {
      work();
    }
  });
}

void Loop::onSignals(const std::vector<int>& signals, std::function<void(int)> handler) {
  parts_->signals.emplace(parts_->io);
  for (const int signal : signals) {
    parts_->signals->add(signal);
  }
  parts_->awaitSignal(std::move(handler));
}

Placing Loop::placingOf(Pool pool, const std::string& lane) {
  const std::string name = fmt::format("pool {} ", std::to_underlying(pool));
  return {name, lane.empty() ? "" : name + lane, pool == Pool::Reads ? 2U : 4U};
}

Placing Loop::placingOf(GitPool pool, const Path& folder, const std::string& lane) {
  const std::string name = fmt::format("git {} ", std::to_underlying(pool));
  return {.queue = name + repositoryHolding(folder).string(),
          .lane = lane.empty() ? "" : name + lane,
          .isGit = true};
}

Result<> Loop::checkRoom(const Placing& placing) {
  if (parts_->pools && parts_->pools->isFull(placing.queue)) {
    return fail(ErrorCode::Unavailable, "{} jobs are waiting ahead of this one, the limit. Try again later.",
                Pools::maxQueued);
  }
  return {};
}

void Loop::submit(Placing placing, Callback<> work, Callback<> done) {
  if (!parts_->pools) {
    parts_->pools = std::make_unique<Pools>();
  }
  parts_->pools->submit(std::move(placing), [this, work = std::move(work), done = std::move(done)]() mutable {
    work();
    post(std::move(done));
  });
}

void Loop::offload(Pool pool, const std::string& lane, Callback<> work, Callback<> done) {
  submit(placingOf(pool, lane), std::move(work), std::move(done));
}

void Loop::abandonWork() {
  parts_->pools.reset();
  parts_->http.reset();
  parts_->abandoned = true;
  parts_->io.restart();
  parts_->io.poll();
  // Dropping one may destroy a coroutine, and with it timers.
  std::vector<Callback<>> dropped;
  for (Callback<>* callback : parts_->timerCallbacks) {
    dropped.push_back(std::exchange(*callback, nullptr));
  }
  dropped.clear();
  parts_->abandoned = false;
}

struct Timer::Parts : std::enable_shared_from_this<Timer::Parts> {
  explicit Parts(Loop::Parts& owner) : loop(owner), timer(owner.io) { loop.timerCallbacks.insert(&callback); }
  Parts(const Parts&) = delete;
  ~Parts() {
    loop.alarms.erase(this);
    loop.timerCallbacks.erase(&callback);
  }

  void wait(Duration delay) {
    timer.expires_after(delay);
    timer.async_wait([weak = weak_from_this(), awaited = ++generation](boost::system::error_code) {
      if (const auto parts = weak.lock(); parts && parts->generation == awaited && parts->callback) {
        parts->loop.alarms.erase(parts.get());
        std::exchange(parts->callback, nullptr)();
      }
    });
  }

  Loop::Parts& loop;
  asio::steady_timer timer;
  Callback<> callback;
  /// A wait that has already ended cannot be cancelled, so each checks that it is still the latest.
  std::uint64_t generation = 0;
};

Timer::Timer(Loop& loop) : parts_(std::make_shared<Parts>(*loop.parts_)) {}

Timer::~Timer() = default;

void Timer::set(Duration delay, Callback<> callback) {
  parts_->loop.alarms.erase(parts_.get());
  parts_->callback = std::move(callback);
  parts_->wait(delay);
}

void Timer::setAt(Time time, Callback<> callback) {
  // A longer wait would overflow the steady clock.
  static constexpr Duration longest = std::chrono::years(100);
  const auto wait = [parts = parts_.get(), time] {
    parts->wait(std::clamp(time - currentTime() + Duration(1), Duration(0), longest));
  };
  parts_->callback = std::move(callback);
  parts_->loop.alarms[parts_.get()] = wait;
  wait();
}

void Timer::cancel() {
  parts_->loop.alarms.erase(parts_.get());
  ++parts_->generation;
  parts_->timer.cancel();
  parts_->callback = nullptr;
}

bool Timer::isSet() const {
  return static_cast<bool>(parts_->callback);
}

} // namespace t3::engine
