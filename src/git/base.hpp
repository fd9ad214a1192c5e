#pragma once

#include "repository.hpp"

namespace t3::git {

/// The refs of the default branch, here and on the remote, as far as they exist. Nothing is fetched.
Result<Names> defaultRefs(const Repository& repository);

/// A local default branch that tracks a branch of another remote than the home one, perhaps of another name.
struct ForkedDefault {
  std::string local;
  std::string remote;
  std::string branch;
};
Result<std::optional<ForkedDefault>> forkedDefault(const Repository& repository);

/// What a local branch is called on that remote. Only such a default branch has another name.
Result<std::string> nameOnRemote(const Repository& repository, const std::string& remote,
                                 const std::string& branch);

/// The remote that is most likely the project's home.
Result<OptionalName> homeRemote(const Repository& repository);

/// The ref of the branch on that remote, or on another if it tracks that. It need not exist.
Result<OptionalName> trackingRefOf(const Repository& repository, const std::string& branch);

} // namespace t3::git
