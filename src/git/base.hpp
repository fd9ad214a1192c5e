#pragma once

#include "repository.hpp"

namespace t3::git {

/// The refs of the default branch, here and on the remote, as far as they exist. Nothing is fetched.
Result<Names> defaultRefs(const Repository& repository);

/// The remote that is most likely the project's home.
Result<OptionalName> homeRemote(const Repository& repository);

/// The ref of the branch on that remote, or on another if it tracks that. It need not exist.
Result<OptionalName> trackingRefOf(const Repository& repository, const std::string& branch);

} // namespace t3::git
