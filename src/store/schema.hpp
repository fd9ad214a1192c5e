#pragma once

#include "database.hpp"

namespace t3::store {

/// The values of `threads.place`.
inline constexpr int inUse = 0;
inline constexpr int inArchive = 1;
inline constexpr int inBin = 2;

/// Throws StoreError unless the file is one that this t3d can open.
void checkHeader(const Path& file, std::string_view advice = "Pass another --base-dir.");

/// Opens the database for writing, at the current schema. It copies an older one first. Throws StoreError.
std::unique_ptr<Database> openMigrated(const Path& file);

} // namespace t3::store
