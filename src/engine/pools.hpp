#pragma once

#include "t3/engine/loop.hpp"

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

namespace t3::engine {

/// The threads behind `Loop::offload` and `Loop::runGit`. A thread, a queue or a lane exists only while it
/// has work, but for one spare thread.
class Pools {
public:
  /// A repository's queue may start its first job while fewer than this many run in all,
  static constexpr std::size_t maxRunning = 256;
  /// and more only while fewer than this many do. So a few busy repositories leave room for the others.
  static constexpr std::size_t maxRunningSideBySide = 64;
  static constexpr std::size_t maxQueued = 65'536;

  explicit Pools(Duration idleLife = std::chrono::seconds(5)) : idleLife_(idleLife) {}
  /// Waits for the jobs that are running, and drops the others.
  ~Pools();

  void submit(Placing placing, Callback<> work);
  [[nodiscard]] bool isFull(const std::string& queue);
  [[nodiscard]] std::size_t threadCount();

private:
  struct Job {
    Placing placing;
    Callback<> work;
  };

  struct Queue {
    std::deque<Job> waiting;
    std::size_t running = 0;
    /// With those that wait in a lane.
    std::size_t jobs = 0;
  };

  // These need the lock.
  void admit();
  void finish(const Placing& placing);

  void serve(std::list<std::thread>::iterator self);

  Duration idleLife_;
  std::mutex mutex_;
  std::condition_variable hasWork_;
  std::map<std::string, Queue> queues_;
  /// For each lane that has a job in a queue, those behind it.
  std::map<std::string, std::deque<Job>> lanes_;
  /// They count as running, and the next free thread takes them.
  std::deque<Job> admitted_;
  std::size_t running_ = 0;
  std::list<std::thread> threads_;
  bool closing_ = false;
};

} // namespace t3::engine
