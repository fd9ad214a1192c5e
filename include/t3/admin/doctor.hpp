#pragma once

// What `t3 doctor` looks at. It needs no daemon, and goes on past what is broken.

#include "t3/daemon/client.hpp"

namespace t3::admin {

enum class Verdict { Ok, Fixed, Warning, Problem };
T3_ENUM_NAMES(Verdict, "ok", "fixed", "warning", "problem")

struct Finding {
  std::string check;
  Verdict status = Verdict::Ok;
  /// Unless all is well, it ends with how to fix it.
  std::string message;
};
T3_FIELDS(Finding, check, status, message)

/// With `fix` it fixes what it can without losing anything.
std::vector<Finding> checkUp(const daemon::Client& client, bool fix);

std::string describe(const Finding& finding);

} // namespace t3::admin
