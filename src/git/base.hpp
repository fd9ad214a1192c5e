#pragma once

#include "repository.hpp"

namespace t3::git {

/// The refs of the default branch, here and on the remote, as far as they exist. Nothing is fetched.
Result<Names> defaultRefs(const Repository& repository);

/// The remote that is most likely the project's home.
Result<OptionalName> homeRemote(const Repository& repository);

} // namespace t3::git
