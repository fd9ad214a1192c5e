#include "t3/engine/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <map>

namespace t3::engine {

namespace asio = boost::asio;

namespace {

struct Workers {
  explicit Workers(Pool kind) : pool(kind == Pool::Reads ? 2 : 4) {}

  asio::thread_pool pool;
  std::map<std::string, asio::strand<asio::thread_pool::executor_type>> lanes;
};

} // namespace

struct Loop::Parts {
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> keepRunning{io.get_executor()};
  std::optional<asio::signal_set> signals;
  std::map<Pool, Workers> workers;
  bool abandoned = false;

  void awaitSignal(std::function<void(int)> handler) {
    signals->async_wait([this, handler = std::move(handler)](boost::system::error_code problem, int signal) {
      if (!problem) {
        handler(signal);
        awaitSignal(handler);
      }
    });
  }
};

Loop::Loop() : parts_(std::make_unique<Parts>()) {}

Loop::~Loop() = default;

asio::io_context& Loop::io() {
  return parts_->io;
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

void Loop::offload(Pool pool, const std::string& lane, Callback<> work, Callback<> done) {
  Workers& workers = parts_->workers.try_emplace(pool, pool).first->second;
  auto job = [this, work = std::move(work), done = std::move(done)]() mutable {
    work();
    post(std::move(done));
  };
  if (lane.empty()) {
    asio::post(workers.pool, std::move(job));
  } else {
    asio::post(workers.lanes.try_emplace(lane, workers.pool.get_executor()).first->second, std::move(job));
  }
}

void Loop::abandonWork() {
  parts_->workers.clear();
  parts_->abandoned = true;
  parts_->io.restart();
  parts_->io.poll();
  parts_->abandoned = false;
}

struct Timer::Parts {
  asio::steady_timer timer;
  Callback<> callback;
  /// A wait that has already ended cannot be cancelled, so each checks that it is still the latest.
  std::uint64_t generation = 0;
};

Timer::Timer(Loop& loop) : parts_(std::make_shared<Parts>(asio::steady_timer(loop.io()))) {}

Timer::~Timer() = default;

void Timer::set(Duration delay, Callback<> callback) {
  parts_->callback = std::move(callback);
  parts_->timer.expires_after(delay);
  parts_->timer.async_wait(
      [weak = std::weak_ptr(parts_), generation = ++parts_->generation](boost::system::error_code) {
        if (const auto parts = weak.lock(); parts && parts->generation == generation) {
          std::exchange(parts->callback, nullptr)();
        }
      });
}

void Timer::cancel() {
  ++parts_->generation;
  parts_->timer.cancel();
  parts_->callback = nullptr;
}

bool Timer::isSet() const {
  return static_cast<bool>(parts_->callback);
}

} // namespace t3::engine
