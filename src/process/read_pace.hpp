#pragma once

#include "agent_tree.hpp"

namespace t3::process {

/// Says when a keeper may leave its agent's output in the pipe, so that one wake-up carries many small
/// writes.
class ReadPace {
public:
  explicit ReadPace(Duration interval) : interval_(interval) {}

  /// Each interval is slept through only if the one before brought little, so a full pipe holds an agent up
  /// once.
  void noteRead(std::size_t bytes, Moment now) {
    constexpr std::size_t trickleBytes = 16U << 10U;
    bytes_ += bytes;
    if (now >= intervalEnd_) {
      resting_ = std::exchange(bytes_, 0) < trickleBytes;
      intervalEnd_ = now + interval_;
    }
  }

  void wake() { resting_ = false; }

  /// Empty if output is to be read now.
  [[nodiscard]] std::optional<Moment> restsUntil(Moment now) const {
    return resting_ && now < intervalEnd_ ? std::optional(intervalEnd_) : std::nullopt;
  }

private:
  Duration interval_;
  Moment intervalEnd_;
  std::size_t bytes_ = 0;
  bool resting_ = false;
};

} // namespace t3::process
