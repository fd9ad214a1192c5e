#pragma once

#include "byte_queue.hpp"

#include "t3/base/files.hpp"

#include <cstdint>

namespace t3::process {

inline constexpr std::uint64_t maxKeptOutput = 256U << 20U;

/// The spill file holds the output from `begin` to `memoryBegin`, and `memory` the rest.
struct KeptOutput {
  std::uint64_t begin = 0;
  std::uint64_t memoryBegin = 0;
  ByteQueue memory;
};

/// An agent's unacknowledged output. The spill file is a ring, so it never outgrows the cap.
class OutputLog {
public:
  explicit OutputLog(Path spillFile, KeptOutput kept = {})
      : path_(std::move(spillFile)), kept_(std::move(kept)) {}

  [[nodiscard]] const KeptOutput& kept() const { return kept_; }
  [[nodiscard]] std::uint64_t end() const { return kept_.memoryBegin + kept_.memory.size(); }

  /// Whether another piece may be appended. Not at the cap, nor while the disk is full.
  [[nodiscard]] bool hasRoom() const;
  void append(std::string_view bytes);
  void forgetBefore(std::uint64_t offset);

  /// One piece from `offset` on. Empty if that output is not there.
  std::string pieceAt(std::uint64_t offset);

private:
  void spill();
  bool openFile(int flags);

  Path path_;
  Descriptor file_;
  KeptOutput kept_;
};

} // namespace t3::process
