#pragma once

// Filters and line-end conversion can lose bytes: nbstripout drops a notebook's outputs, and `text=auto` the
// difference between line ends.

#include "index_file.hpp"
#include "snapshot_notes.hpp"
#include "workbench.hpp"

namespace t3::git {

/// Stores the very bytes of the files that a checkout would not give back, and gives those blobs by path. It
/// looks only at the files that may have changed since `previous`, unless that is null.
Result<std::map<std::string, std::string>> storeRawFiles(const Workbench& bench, const IndexEntries& entries,
                                                         std::size_t idBytes, const SnapshotCommit* previous);

enum class Objects { OnlyName, Store };

/// The blobs of files' very bytes.
Result<Names> hashRaw(const Runner& git, const Path& folder, const Names& paths, Objects objects);

} // namespace t3::git
