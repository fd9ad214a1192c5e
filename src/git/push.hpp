#pragma once

#include "repository.hpp"
#include "runner.hpp"

namespace t3::git {

Result<std::string> remoteToPush(const Repository& repository, const Runner& git, const std::string& branch);

struct PushTarget {
  std::string remote;
  std::string branch;
  std::string commit;
};

/// Does what git leaves out of a push while it runs no hooks. The pre-push hook runs in `hooksIn`.
Result<> preparePush(const Runner& git, const Path& commonDir, const PushTarget& target,
                     const std::optional<Path>& hooksIn);

} // namespace t3::git
