#pragma once

#include "t3/base/files.hpp"

namespace t3::sandbox {

/// Makes `copy` like the SQLite database `source`, with the rows of no session but this one, if any.
Result<> copyOneSession(const Path& source, const Path& copy, const std::string& sessionId);

} // namespace t3::sandbox
