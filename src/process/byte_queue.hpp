#pragma once

#include <string>
#include <string_view>

namespace t3::process {

/// Bytes that come in at the back and leave at the front. It shrinks again after a burst.
class ByteQueue {
public:
  /// Valid until the queue changes.
  [[nodiscard]] std::string_view view() const { return std::string_view(bytes_).substr(front_); }
  [[nodiscard]] std::size_t size() const { return bytes_.size() - front_; }
  [[nodiscard]] bool empty() const { return size() == 0; }

  void append(std::string_view bytes) { bytes_ += bytes; }

  void drop(std::size_t count) {
    front_ += count;
    if (front_ < size()) {
      return;
    }
    bytes_.erase(0, front_);
    front_ = 0;
    if (bytes_.capacity() > keptCapacity) {
      bytes_.shrink_to_fit();
    }
  }

  void clear() { drop(size()); }

private:
  static constexpr std::size_t keptCapacity = 16U << 10U;

  std::string bytes_;
  std::size_t front_ = 0;
};

} // namespace t3::process
