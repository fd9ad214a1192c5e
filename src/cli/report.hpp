#pragma once

#include "context.hpp"

namespace t3::cli {

/// Markdown on the state of this installation, with no secret, conversation or name of the home folder.
std::string makeReport(const Context& context);

} // namespace t3::cli
