#pragma once

#include "t3/base/codec.hpp"

#include <string>
#include <vector>

namespace t3::engine {

/// What the daemon tells `t3 confine`, which then looks at the disk so that the event loop need not.
struct SandboxPlan {
  std::string base;
  std::string worktrees;
  std::string privateFolder;
  /// What it sees in the place of all attachments.
  std::string attachments;
  std::string checkout;
  bool writes = false;
  /// Empty for a setup script or a check.
  std::string driver;
  std::vector<std::string> stateDirs;
};
T3_FIELDS(SandboxPlan, base, worktrees, privateFolder, attachments, checkout, writes, driver, stateDirs)

} // namespace t3::engine
