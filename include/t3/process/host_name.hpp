#pragma once

#include <string>

namespace t3::process {

/// This machine's, in the case that it was given in.
std::string hostName();

} // namespace t3::process
