#pragma once

// What keeps a restored backup from undoing revocations, or from being cleaned up at once. All of it blocks.

#include "t3/base/files.hpp"
#include "t3/base/time.hpp"

#include <vector>

namespace t3::store {

struct Revocations {
  std::int64_t endedSessions = 0;
  /// Their titles.
  std::vector<std::string> pausedHooks;
};

/// Takes from the unpacked database `restored` whatever access `current` no longer grants. If that is missing
/// or cannot be read, nothing is known to be still good, so every session ends and every hook is paused.
Result<Revocations> keepRevocations(const Path& restored, const Path& current);

Result<> noteRestore(const Path& database, Time time);
/// When this database came out of a backup. The epoch if it never did.
Time lastRestore(const Path& database);

} // namespace t3::store
