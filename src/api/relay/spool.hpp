#pragma once

#include "t3/engine/loop.hpp"
#include "t3/remote/relay.hpp"

#include <deque>

namespace t3::api {

/// The requests that a relay holds: a file each, with a name that says all that is needed to choose among
/// them.
class Spool {
public:
  Spool(engine::Loop& loop, Path folder) : loop_(loop), folder_(std::move(folder)), expiry_(loop) {}

  /// Finds what an earlier relay left.
  Result<> load();

  /// Gives the request its id, and ends once it is on the disk. A full spool is TooLarge.
  Async<Result<std::string>> add(remote::HeldRequest request);
  void remove(const std::vector<std::string>& ids);
  /// The oldest few, less those of these tasks.
  Async<Result<std::vector<remote::HeldRequest>>> oldest(std::vector<std::string> skippedTasks);

  [[nodiscard]] std::int64_t size() const { return std::ssize(entries_); }

private:
  struct Entry {
    std::uint64_t number = 0;
    Time receivedAt;
    std::string taskDigest;
    std::string id;
    std::size_t bytes = 0;

    [[nodiscard]] std::string fileName() const;
  };

  void removeIf(const std::function<bool(const Entry&)>& isDone);
  void expire();

  engine::Loop& loop_;
  Path folder_;
  engine::Timer expiry_;
  std::deque<Entry> entries_;
  std::uint64_t lastNumber_ = 0;
  // These two count what is still being written, too.
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

} // namespace t3::api
