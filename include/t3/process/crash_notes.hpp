#pragma once

// Empty files that tell the next process which input the last one died over, so that it need not die too.

#include "t3/base/files.hpp"

#include <cstdint>
#include <set>

namespace t3::process {

/// The numbers of the notes in a folder.
std::set<std::uint64_t> crashNotesIn(const Path& folder);

/// Leaves a note if this thread crashes, or an exception passes, while it lives. Until then it makes no
/// system call. They do not nest.
class CrashWatch {
public:
  /// `folder` must outlive it.
  CrashWatch(const Path& folder, std::uint64_t number);
  CrashWatch(const CrashWatch&) = delete;
  CrashWatch& operator=(const CrashWatch&) = delete;
  ~CrashWatch();
};

/// A note that is written at once, so it is also left when the kernel kills the process for want of memory.
/// Destroying it removes it, unless an exception does that.
class CrashNote {
public:
  CrashNote(Path folder, std::uint64_t number);
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;
  ~CrashNote();

private:
  Path folder_;
  std::uint64_t number_;
};

} // namespace t3::process
