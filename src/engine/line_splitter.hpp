#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace t3::engine {

inline constexpr std::size_t maxAgentLineBytes = 64U << 20U;

/// Cuts a byte stream into lines, and knows the offset from which it could start again.
class LineSplitter {
public:
  LineSplitter(std::size_t maxLineBytes, std::uint64_t offset, bool skipping)
      : maxLineBytes_(maxLineBytes), offset_(offset), skipping_(skipping) {}

  /// Calls `onLine(std::string_view)` for each whole line, and `onSkipped()` once for each that is skipped.
  template <class OnLine, class OnSkipped>
  void feed(std::string_view bytes, OnLine onLine, OnSkipped onSkipped) {
    while (!bytes.empty()) {
      const std::size_t end = bytes.find('\n');
      const bool whole = end != std::string_view::npos;
      const std::string_view piece = bytes.substr(0, end);
      bytes.remove_prefix(piece.size() + (whole ? 1 : 0));
      if (!skipping_ && (partial_.size() + piece.size() > maxLineBytes_ || isBanned())) {
        skipping_ = true;
        offset_ += std::exchange(partial_, {}).size();
        onSkipped();
      }
      if (skipping_) {
        offset_ += piece.size() + (whole ? 1 : 0);
        skipping_ = !whole;
      } else if (!whole) {
        partial_ += piece;
      } else if (partial_.empty()) {
        offset_ += piece.size() + 1;
        onLine(piece);
      } else {
        const std::string line = std::move(partial_.append(piece));
        partial_ = {};
        offset_ += line.size() + 1;
        onLine(line);
      }
    }
  }

  /// If the first line of `bytes` ends there and is longer than `leastBytes`, takes it from them without a
  /// copy.
  std::optional<std::string> takeLongLine(std::string_view& bytes, std::size_t leastBytes) {
    const std::size_t end = bytes.find('\n');
    if (skipping_ || end == std::string_view::npos || partial_.size() + end <= leastBytes ||
        partial_.size() + end > maxLineBytes_) {
      return std::nullopt;
    }
    partial_.append(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
    offset_ += partial_.size() + 1;
    return std::exchange(partial_, {});
  }

  /// The lines that start at these offsets are skipped too.
  void ban(std::set<std::uint64_t> offsets) { banned_ = std::move(offsets); }
  [[nodiscard]] bool isBanned() const { return banned_.contains(offset_); }

  /// The start of the line that is not whole yet.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] bool skipping() const { return skipping_; }
  [[nodiscard]] std::size_t partialBytes() const { return partial_.size(); }

private:
  std::size_t maxLineBytes_;
  std::uint64_t offset_;
  bool skipping_;
  std::string partial_;
  std::set<std::uint64_t> banned_;
};

} // namespace t3::engine
