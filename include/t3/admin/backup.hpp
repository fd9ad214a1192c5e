#pragma once

#include "t3/daemon/client.hpp"
#include "t3/store/restore.hpp"

namespace t3::admin {

/// Writes all the data to one file, also while a daemon runs, and gives its size.
Result<std::uintmax_t> backUp(const config::Layout& layout, const Path& file, bool replaces);

struct Restored {
  /// Where the data that was there is now, if there was any.
  std::optional<Path> previous;
  store::Revocations revocations;
};

Result<Restored> restore(const daemon::Client& client, const Path& file);

} // namespace t3::admin
