#pragma once

#include "workbench.hpp"

namespace t3::git {

/// Fails unless `ref` is a valid name under refs/t3/.
Result<> checkHiddenRef(const std::string& ref);

/// Sets a ref under refs/t3/ that nothing else is writing, and syncs it. What a crash left of it, or of the
/// refs beside it, is cleared away.
Result<> setHiddenRef(const Workbench& bench, const std::string& ref, const std::string& commit);

} // namespace t3::git
