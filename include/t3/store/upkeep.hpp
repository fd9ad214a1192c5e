#pragma once

// Work on a whole database. All of it blocks, for as long as the file is large.

#include "t3/store/reader.hpp"

#include <set>

namespace t3::store {

struct Health {
  /// SQLite's first complaint.
  std::optional<std::string> damage;
  std::int64_t bytes = 0;
  std::int64_t freeBytes = 0;
  /// Those that a message or a queued run has.
  std::set<std::string> attachmentIds;
};

/// Safe beside a daemon. A file that t3d would refuse is an error.
Result<Health> examine(const Path& database);
/// Gives free pages back to the disk. The caller holds the lock.
Result<> compact(const Path& database);

/// Makes `backup`: one commit of the database, with these files in it under their paths relative to the
/// database's folder. Safe beside a daemon.
Result<> writeBackup(const Path& database, const std::vector<Path>& files, const Path& backup);
/// Checks a backup, and lays it out again as `database` and the files beside it, in a folder that is empty.
Result<> unpackBackup(const Path& backup, const Path& database);

/// Up to `limit` of the threads that were archived before this time.
Result<std::vector<core::ThreadId>> archivedBefore(Reader& reader, Time time, std::int64_t limit);

} // namespace t3::store
