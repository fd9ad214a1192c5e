#include "t3/workflows/locks.hpp"

#include <deque>
#include <map>

namespace t3::workflows {

struct Locks::Lines {
  engine::Loop& loop;
  /// A name is here while it is locked.
  std::map<std::string, std::deque<Callback<bool>>> waiting;

  void release(const std::string& id) {
    auto& line = waiting.at(id);
    if (line.empty()) {
      waiting.erase(id);
      return;
    }
    loop.post([next = std::move(line.front())]() mutable { next(true); });
    line.pop_front();
  }
};

Locks::Locks(engine::Loop& loop) : lines_(std::make_shared<Lines>(loop)) {}

Locks::~Locks() = default;

Async<Locks::Hold> Locks::take(std::string id, Place place) {
  if (const auto [line, isFree] = lines_->waiting.try_emplace(id); !isFree) {
    co_await Completion<bool>([&](Callback<bool> done) {
      line->second.insert(place == Place::First ? line->second.begin() : line->second.end(), std::move(done));
    });
  }
  // A holder may outlive the locks as the daemon exits.
  co_return Hold(lines_.get(), [weak = std::weak_ptr(lines_), id](void*) {
    if (const auto lines = weak.lock()) {
      lines->release(id);
    }
  });
}

} // namespace t3::workflows
