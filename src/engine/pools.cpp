#include "pools.hpp"

#include "t3/base/log.hpp"

namespace t3::engine {

Pools::~Pools() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  hasWork_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

void Pools::submit(Placing placing, Callback<> work) {
  const std::scoped_lock lock(mutex_);
  Queue& queue = queues_[placing.queue];
  ++queue.jobs;
  const bool isBehind = !placing.lane.empty() && !lanes_.try_emplace(placing.lane).second;
  std::deque<Job>& line = isBehind ? lanes_.at(placing.lane) : queue.waiting;
  line.push_back({std::move(placing), std::move(work)});
  admit();
}

bool Pools::isFull(const std::string& queue) {
  const std::scoped_lock lock(mutex_);
  const auto found = queues_.find(queue);
  return found != queues_.end() && found->second.jobs >= maxQueued;
}

std::size_t Pools::threadCount() {
  const std::scoped_lock lock(mutex_);
  return threads_.size();
}

void Pools::admit() {
  for (auto& [name, queue] : queues_) {
    while (!queue.waiting.empty()) {
      const Placing& next = queue.waiting.front().placing;
      if (queue.running >= next.width ||
          (next.isGit && running_ >= (queue.running == 0 ? maxRunning : maxRunningSideBySide))) {
        break;
      }
      admitted_.push_back(std::move(queue.waiting.front()));
      queue.waiting.pop_front();
      ++queue.running;
      ++running_;
      hasWork_.notify_one();
    }
  }
  while (threads_.size() < running_ && !closing_) {
    const auto slot = threads_.emplace(threads_.end());
    try {
      *slot = std::thread([this, slot] { serve(slot); });
    } catch (const std::system_error& error) {
      threads_.erase(slot);
      log::warning("No thread can be started, so work waits for one that is busy: {}.", error.what());
      return;
    }
  }
}

void Pools::finish(const Placing& placing) {
  if (const auto lane = lanes_.find(placing.lane); lane != lanes_.end() && lane->second.empty()) {
    lanes_.erase(lane);
  } else if (lane != lanes_.end()) {
    Job& next = lane->second.front();
    queues_.at(next.placing.queue).waiting.push_back(std::move(next));
    lane->second.pop_front();
  }
  Queue& queue = queues_.at(placing.queue);
  --queue.running;
  --running_;
  if (--queue.jobs == 0) {
    queues_.erase(placing.queue);
  }
  admit();
}

void Pools::serve(std::list<std::thread>::iterator self) {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (!admitted_.empty()) {
      Job job = std::move(admitted_.front());
      admitted_.pop_front();
      lock.unlock();
      std::exchange(job.work, nullptr)();
      lock.lock();
      finish(job.placing);
    } else if (threads_.size() == 1) {
      hasWork_.wait(lock);
    } else if (!hasWork_.wait_for(lock, idleLife_, [this] { return closing_ || !admitted_.empty(); }) &&
               threads_.size() > 1) {
      self->detach();
      threads_.erase(self);
      return;
    }
  }
}

} // namespace t3::engine
