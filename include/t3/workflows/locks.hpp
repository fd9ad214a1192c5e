#pragma once

#include "t3/engine/loop.hpp"

namespace t3::workflows {

/// Lets coroutines take turns with whatever has a name.
class Locks {
public:
  using Hold = std::shared_ptr<void>;
  enum class Place { Last, First };

  explicit Locks(engine::Loop& loop);
  Locks(const Locks&) = delete;
  ~Locks();

  Async<Hold> take(std::string id, Place place = Place::Last);

private:
  struct Lines;
  std::shared_ptr<Lines> lines_;
};

} // namespace t3::workflows
