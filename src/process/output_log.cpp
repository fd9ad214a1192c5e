#include "output_log.hpp"

#include "frames.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace t3::process {
namespace {

constexpr std::size_t maxInMemory = 192U << 10U;

off_t positionOf(std::uint64_t offset) {
  return static_cast<off_t>(offset % maxKeptOutput);
}

std::uint64_t bytesBeforeWrap(std::uint64_t offset) {
  return maxKeptOutput - offset % maxKeptOutput;
}

} // namespace

bool OutputLog::hasRoom() const {
  return end() - kept_.begin + pieceBytes <= maxKeptOutput && kept_.memory.size() <= maxInMemory;
}

void OutputLog::append(std::string_view bytes) {
  kept_.memory.append(bytes);
  if (kept_.memory.size() > maxInMemory && end() - kept_.begin <= maxKeptOutput) {
    spill();
  }
}

void OutputLog::spill() {
  // The newest piece stays, because the last few bytes may never be acknowledged and would pin the file.
  while (kept_.memory.size() > pieceBytes && openFile(O_RDWR | O_CREAT)) {
    const std::string_view bytes = kept_.memory.view().substr(
        0, std::min<std::uint64_t>(kept_.memory.size() - pieceBytes, bytesBeforeWrap(kept_.memoryBegin)));
    const ssize_t count = pwrite(file_.get(), bytes.data(), bytes.size(), positionOf(kept_.memoryBegin));
    if (count <= 0) {
      return;
    }
    kept_.memory.drop(static_cast<std::size_t>(count));
    kept_.memoryBegin += static_cast<std::uint64_t>(count);
  }
}

void OutputLog::forgetBefore(std::uint64_t offset) {
  kept_.begin = std::clamp(offset, kept_.begin, end());
  if (kept_.begin < kept_.memoryBegin) {
    return;
  }
  kept_.memory.drop(kept_.begin - kept_.memoryBegin);
  kept_.memoryBegin = kept_.begin;
  if (file_) {
    unlink(path_.c_str());
    file_.reset();
  }
}

std::string OutputLog::pieceAt(std::uint64_t offset) {
  if (offset < kept_.begin || offset > end()) {
    return {};
  }
  if (offset >= kept_.memoryBegin) {
    return std::string(kept_.memory.view().substr(offset - kept_.memoryBegin, pieceBytes));
  }
  std::string piece(
      std::min<std::uint64_t>({pieceBytes, kept_.memoryBegin - offset, bytesBeforeWrap(offset)}), '\0');
  const ssize_t count =
      openFile(O_RDONLY) ? pread(file_.get(), piece.data(), piece.size(), positionOf(offset)) : 0;
  piece.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return piece;
}

bool OutputLog::openFile(int flags) {
  if (!file_) {
    file_.reset(open(path_.c_str(), flags | O_CLOEXEC, 0600));
  }
  return static_cast<bool>(file_);
}

} // namespace t3::process
