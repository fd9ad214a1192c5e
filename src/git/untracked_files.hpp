#pragma once

#include "backend.hpp"
#include "index_file.hpp"

namespace t3::git {

struct UntrackedFiles {
  Names taken;
  Names leftOut;
};

/// Applies the limits of snapshots.hpp to what `git ls-files --others` listed.
UntrackedFiles chooseUntracked(const Path& top, const IndexEntries& tracked, const Names& listed);

} // namespace t3::git
