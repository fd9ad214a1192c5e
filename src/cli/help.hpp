#pragma once

#include <string>

namespace t3::cli {

/// For `t3 --help`.
std::string overviewHelp();

/// For a group such as "thread".
std::string groupHelp(const std::string& group);

/// What follows a command's flags: the commands below it, and examples. It may be empty.
std::string helpFooter(const std::string& command);

} // namespace t3::cli
