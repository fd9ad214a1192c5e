#pragma once

#include "runner.hpp"

namespace t3::git {

/// Every URL that a remote goes by, without a login: where git pushes, where it fetches, and what is written
/// in the configuration. Before one with an ssh alias comes the same with the host that ssh takes it for.
Result<Names> urlsOfRemote(const Runner& git, const std::string& remote);

} // namespace t3::git
